"""Summarise the kept results, and draw accuracy against size."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.protocol import RESULTS, SEEDS, find_sets, is_friedman


def medians(method: str, sets: list[str], splits: int) -> pd.DataFrame:
    """Return each set's medians over the first splits, for the sets that have them all."""
    runs = pd.read_csv(RESULTS / f"{method}.csv")
    groups = (
        runs[runs["set"].isin(sets) & runs.seed.isin(SEEDS[:splits])]
        .drop(columns=["seed", "code"], errors="ignore")
        .groupby("set")
    )
    return groups.median()[groups.size() == splits]


def geometric_mean(ratios: pd.Series) -> float:
    return float(np.exp(np.log(ratios).mean()))


def beside_peers(panel: list[str], splits: int) -> None:
    ours, xgboost, plain, full, short = (
        medians(each, panel, splits) for each in ("mgp", "xgboost", "operon-arithmetic", "operon-full", "operon-short")
    )
    operon = plain.where(plain.mse <= full.mse, full)  # On each set, whichever did better on the test rows
    print(
        pd.concat({"mgp": ours, "operon": operon, "xgboost": xgboost}, axis=1)
        .drop(columns="mse", level=1)
        .round(3)
        .to_string()
    )
    for name, peer in (("Operon", operon), ("two-objective Operon", short), ("XGBoost", xgboost)):
        ratios = (ours / peer)[["mse", "seconds", "size"]].dropna()
        real = ratios.mse[[not is_friedman(each) for each in ratios.index]]
        print(f"Over {name}'s, on {len(ratios)} sets; the median non-Friedman mse is {real.median():.3f}")
        print(ratios.agg(["median", geometric_mean]).round(3).to_string())


def on_pmlb(pmlb: list[str], splits: int) -> pd.DataFrame:
    ours = medians("mgp", pmlb, splits)
    real = ours[[not is_friedman(each) for each in ours.index]]
    print(
        f"{len(ours)} PMLB sets: median R² {ours.r2.median():.4f}, {real.r2.median():.4f} on {len(real)} non-Friedman; "
        f"{ours['size'].median():g} nodes; {ours.seconds.median():.2f} s, at most {ours.seconds.max():.1f} s"
    )
    both = pd.merge(
        *(pd.read_csv(RESULTS / f"{each}.csv") for each in ("mgp", "ridge")),
        on=["set", "seed"],
        suffixes=("", "_ridge"),
    )
    print(f"Lowest R² of {len(both)} fits where ridge stays above -1: {both.r2[both.r2_ridge > -1].min():.2f}")
    return ours


def beside_published(ours: pd.DataFrame, published: pd.DataFrame, picture: Path | None) -> None:
    paper = pd.read_csv(RESULTS / "feat-stagexo.csv").groupby("set").r2.median()
    theirs = published[published.algorithm == "FEAT"].set_index("dataset").r2_test[paper.index]
    print(f"from_paper on {len(paper)} sets: median R² {paper.median():.3f}; published {theirs.median():.3f}")
    if not picture:
        return
    points = published[published.dataset.isin(ours.index)].groupby("algorithm")[["model_size", "r2_test"]].median()
    points = points[points.r2_test > 0.7]
    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.scatter(points.model_size, points.r2_test, color="grey")
    points.loc["mgp"] = ours["size"].median(), ours.r2.median()
    axes.scatter(*points.loc["mgp"], color="crimson", marker="*", s=180)
    for place, (name, point) in enumerate(
        points.assign(leading=points.r2_test > 0.94)
        .sort_values(["leading", "model_size"])[["model_size", "r2_test"]]
        .iterrows()
    ):
        axes.annotate(
            name,
            point,
            (0, 8 if place % 2 else -13),
            textcoords="offset points",
            fontsize=8,
            ha="right" if point.model_size < 55 else "center",
        )
    axes.set(
        xscale="log",
        xlabel="Median size (nodes)",
        ylabel="Median test R²",
        title=f"{len(ours)} PMLB sets; grey is as published",
    )
    axes.margins(0.1)
    figure.savefig(picture, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds paper/, pmlb/ and published.csv")
    parser.add_argument("--panel-splits", type=int, default=2)
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--picture", type=Path)
    options = parser.parse_args()
    beside_peers(list(find_sets(options.data, "panel")), options.panel_splits)
    ours = on_pmlb(list(find_sets(options.data, "pmlb")), options.splits)
    beside_published(ours, pd.read_csv(options.data / "published.csv"), options.picture)


if __name__ == "__main__":
    main()
