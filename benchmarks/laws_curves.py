"""Look for the accepted formula of small measured tables, and of NIST's curves, on the front of a default fit."""

import argparse
import re
import time
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.kept import completed
from benchmarks.laws_problems import Problem, generator, is_law, parsed, read_table, values
from mgp import FeatRegressor, FormulaRegressor
from mgp.model.formula import Formula
from mgp.program.constants import count_constants
from mgp.search.default import DefaultMethod


def _fitted(X: pd.DataFrame, y: pd.Series, seed: int) -> tuple[FeatRegressor, dict[str, object]]:
    start = time.process_time()
    model = FeatRegressor(random_state=seed).fit(X, y)
    return model, {"seconds": round(time.process_time() - start, 2), "chosen": _text(model.formula_)}


def _text(formula: Formula) -> str:
    return str(replace(formula, digits=4))[:160]


def measured(folder: Path, formulas: dict[str, str], problem: str, seed: int) -> dict[str, object]:
    """A member of the front counts if it passes as the accepted law, on the rows and on others near them."""
    X = pd.read_csv(folder / f"{problem}.csv", dtype=float)
    y, law = X.pop("target"), parsed(formulas[problem], list(X))
    if "c0" in formulas[problem]:
        law = FormulaRegressor(formulas[problem], random_state=0).fit(X, y).to_sympy()
    nearby = X * generator(problem, seed).uniform(0.97, 1.03, X.shape)
    is_finite = np.isfinite(values(law, X) + values(law, nearby))  # As written, Planck's overflows on a few rows.
    accepted = Problem(problem, law, X[is_finite], values(law, X[is_finite]), nearby[is_finite])
    model, row = _fitted(X, y, seed)
    found = [each for each in model.front_ if is_law(each.to_sympy(), accepted)]
    return {"solved": bool(found), "is_chosen": model.formula_ in found} | row


def nist(folder: Path, formulas: dict[str, str], problem: str, seed: int) -> dict[str, object]:
    """A member counts if it has no more constants than NIST's formula, and at most 1.02 times its sum of squares."""
    certified = pd.read_csv(folder / "certified.csv").query("name == @problem")
    table = pd.read_csv(folder / f"{problem}.dat", skiprows=60, sep=r"\s+", header=None)
    X, y = table.iloc[:, 1:].add_prefix("x").astype(float), np.log(table[0]) if problem == "Nelson" else table[0]
    model, row = _fitted(X, y, seed)
    short = [each for each in model.front_ if count_constants(each.expressions[0]) <= len(certified)]
    ratios = [float(np.square(each.predict(X) - y).sum() / certified.rss.iloc[0]) for each in short]
    best = short[int(np.argmin(ratios))]
    return {
        "solved": min(ratios) <= 1.02,
        "ratio": round(min(ratios), 3),
        "best": _text(best),
        "noise": model.noise_,
    } | row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with measured/ and nist/")
    parser.add_argument("suite", choices=("measured", "nist"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="a pattern that the problems' names must have")
    parser.add_argument("--results", type=Path, default=Path(__file__).parent / "results" / "laws")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    DefaultMethod().compile()

    folder = options.folder / options.suite
    formulas = {entry["name"]: entry["formula"] for entry in read_table(folder / "formulas.tsv")}
    cases = [{"problem": name, "seed": options.seed} for name in formulas if re.search(options.only, name)]
    measure = partial(measured if options.suite == "measured" else nist, folder, formulas)
    table = completed(options.results / f"{options.suite}.csv", cases, measure).merge(pd.DataFrame(cases))
    print(f"{table.solved.sum()} of {len(table)}, in a median of {table.seconds.median():.1f} s")


if __name__ == "__main__":
    main()
