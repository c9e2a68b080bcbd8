"""What each of the 2020 paper's experiments prints and draws."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.protocol import IMAGES, is_friedman
from mgp.comparison import Comparison


def _show(title, table, spec="{:.3g}"):
    print(f"\n{title}\n{table.to_string(float_format=spec.format, na_rep='')}")


def _tests(comparison, *measures):
    print(comparison)
    for measure in measures:
        _show(f"Adjusted p of {measure}", comparison.wilcoxon(measure), "{:.2g}")
    _show("Mean ranks", pd.DataFrame({each: comparison.ranks(each).mean() for each in ("r2", *measures)}))


def crossovers(comparison):
    _tests(comparison, "correlation", "seconds")
    for measure in ("r2", "correlation"):
        _show(measure, comparison.medians(measure), "{:.3f}")
        comparison.plot_tables(measure).savefig(IMAGES / f"crossovers-{measure}.png", dpi=75)


def variants(comparison):
    _tests(comparison, "size", "correlation", "seconds")
    real = comparison.runs[~comparison.runs.table.map(is_friedman)]
    _show(f"The {real.table.nunique()} sets that are not Friedman's", Comparison(real).summary())
    comparison.plot().savefig(IMAGES / "variants.png", dpi=75)


def schemes(comparison):
    _tests(comparison, "size", "seconds")
    comparison.plot().savefig(IMAGES / "schemes.png", dpi=75)


def _by_settings(comparison):
    """Return each fit's settings, and its test error over the median of all the fits on that split."""
    runs = comparison.runs
    names = runs.method.str.split()
    settings = pd.DataFrame([dict(pair.split("=") for pair in name[1:]) for name in names], runs.index)
    errors = 1 - runs.r2.fillna(-np.inf)
    relative = errors / errors.groupby([runs.table, runs.split]).transform("median")
    return settings.assign(crossover=names.str[0], table=runs.table, error=relative)


def _marginals(fits, settings, picture):
    figure = Figure(figsize=(5 * len(settings), 3.4), layout="constrained")
    for axes, setting in zip(figure.subplots(1, len(settings), sharey=True), settings, strict=True):
        errors = fits.groupby([setting, "crossover"]).error
        _show("Median relative error", errors.median().unstack().assign(all=fits.groupby(setting).error.median()))
        _show(
            "Best on each table", fits.groupby(["table", setting]).error.median().unstack().idxmin(axis=1).to_frame().T
        )
        values = sorted(fits[setting].dropna().unique())
        for place, (name, own) in enumerate(fits.groupby("crossover")):
            axes.boxplot(
                [own.error[own[setting] == value] for value in values],
                positions=np.arange(len(values)) + (place - 1) / 4,
                widths=0.2,
                label=name,
                patch_artist=True,
                manage_ticks=False,
                showfliers=False,
                boxprops={"facecolor": f"C{place}", "alpha": 0.7},
                medianprops={"color": "black"},
            )
        axes.set(xticks=range(len(values)), xticklabels=values, xlabel=setting)
    figure.axes[0].set_ylabel("Test MSE over the split's median")
    figure.axes[-1].legend(frameon=False, ncols=3)
    figure.savefig(IMAGES / picture, dpi=90)


def sweeps(comparison):
    fits = _by_settings(comparison)
    _marginals(fits[fits.softmax.isna()], ["crossover_rate", "feedback"], "sweeps.png")
    at_a_quarter = fits[fits.feedback == "0.25"].fillna({"softmax": "False"})
    _show("Median relative error", at_a_quarter.groupby(["softmax", "crossover"]).error.median().unstack())


def grid(comparison):
    _marginals(
        _by_settings(comparison), ["crossover_rate", "feedback", "feature_crossover_rate", "softmax"], "grid.png"
    )
    _show("The best settings", comparison.summary().head(10))
