"""Plots of the best error against evaluations. They touch no global state."""

import math
import warnings
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from mgp.model.drawing import plain
from mgp.studies.statistics import check_one_study, quartiles
from mgp.tables.cells import listed

MOST_PANELS = 60
_POINTS = 200
_LINES = ("solid", "dashed", "dotted", "dashdot")
_NEGLIGIBLE = 1e-9  # An error this far under the usual one is an exact fit, which a logarithmic axis cannot show.


def check_panels(count: int) -> None:
    if count > MOST_PANELS:
        raise ValueError(f"A plot holds at most {MOST_PANELS} problems, and there are {count:,}. Choose some of them")


def plot_convergence(runs: pd.DataFrame) -> Figure:
    """Give each problem a panel, with each system's median curve and a band from its first quartile to its third.

    `runs` are a study's results with their details. A run that has ended keeps its last error.
    """
    check_one_study(runs)
    drawn = _with_curves(runs)
    problems, systems = list(drawn.groupby("problem", sort=False)), drawn.system.unique().tolist()
    check_panels(len(problems))
    styles: dict[str, Any] = {
        name: {"color": f"C{at % 10}", "linestyle": _LINES[at // 10 % 4]} for at, name in enumerate(systems)
    }
    across = min(len(problems), 2 if len(problems) == 4 else 3 if len(problems) <= 9 else 4)
    down, labels = math.ceil(len(problems) / across), [plain(name, 80) for name in systems]
    width = max(5.5, 0.4 + 3.3 * across)
    legend_columns = max(1, int(width / (0.8 + 0.08 * max(map(len, labels)))))
    figure = Figure((width, 0.5 + 2.6 * down + 0.22 * math.ceil(len(systems) / legend_columns)), layout="constrained")
    for place, (name, own) in enumerate(problems):
        axes = figure.add_subplot(down, across, place + 1)
        _panel(axes, own, styles)
        axes.set_title(plain(name), fontsize=11)
        axes.set(
            xlabel="Evaluations" * (place + across >= len(problems)), ylabel="Training error" * (not place % across)
        )
    handles = [Line2D([], [], **style) for style in styles.values()]
    figure.legend(handles, labels, loc="outside lower center", ncols=legend_columns, frameon=False)
    return figure


def _with_curves(runs: pd.DataFrame) -> pd.DataFrame:
    has_curve = runs.get("curve", runs.system).map(lambda curve: isinstance(curve, np.ndarray)).astype(bool)
    if not has_curve.any():
        raise ValueError("No run has a curve. A system must return one, and the results must have their details")
    if len(lacking := runs.system[~has_curve]):
        warnings.warn(
            f"{len(lacking):,} runs have no curve, and are left out: {listed(lacking.unique())}", stacklevel=4
        )
    return runs[has_curve]


def _on_grid(runs: pd.DataFrame, end: int) -> tuple[np.ndarray, np.ndarray]:
    """Return evenly spaced numbers of evaluations, and a row of errors at them for each run."""
    at = np.unique(np.linspace(0, end, _POINTS + 1).round().clip(1))
    errors = [np.append(np.inf, curve["error"])[curve["evaluation"].searchsorted(at, "right")] for curve in runs.curve]
    return at, np.array(errors)


def _panel(axes: Axes, runs: pd.DataFrame, styles: dict[str, dict[str, Any]]) -> None:
    last_changes = runs.curve.map(lambda curve: curve["evaluation"].max(initial=1))
    ends, shown = runs.evaluations.fillna(last_changes).groupby(runs.system).max(), []
    # A line ends with its system's budget, which is unknown if every run stopped at a solution.
    ends[runs.success.fillna(False).groupby(runs.system).all()] = ends.max()
    for system, own in runs.groupby("system", sort=False):
        at, errors = _on_grid(own, ends[system])
        # The best of the first few random individuals can be any size, and would squeeze all the rest.
        start = int(len(at) > 2 and at[1] > 2)
        low, median, high = bands = np.ma.masked_invalid(quartiles(errors)[:, start:])
        axes.plot(at[start:], median, drawstyle="steps-post", **styles[str(system)])
        axes.fill_between(
            at[start:], low, high, step="post", color=styles[str(system)]["color"], alpha=0.15, linewidth=0
        )
        shown.append(bands.compressed())
    _scale(axes, np.concatenate(shown))
    axes.set_xlim(0, ends.max())
    axes.xaxis.set(major_locator=MaxNLocator(5, integer=True, steps=[1, 2, 5]), major_formatter=EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)


def _scale(axes: Axes, errors: np.ndarray) -> None:
    """Use a logarithmic axis where errors span more than a factor of 20, with zero at its foot if they get there."""
    if not errors.any() or errors.min() < 0:
        return
    above_zero = errors[errors > _NEGLIGIBLE * np.quantile(errors[errors > 0], 0.99, method="lower")]
    if above_zero.max() > 20 * above_zero.min():
        if len(above_zero) == len(errors):
            axes.set_yscale("log")
        else:
            foot = 10 ** math.floor(math.log10(above_zero.min()))
            axes.set_yscale("symlog", linthresh=foot, linscale=0.5)
            axes.set_ylim(-foot / 5, 1.3 * above_zero.max())
