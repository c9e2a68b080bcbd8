"""Pictures of performance models. Each function draws on `axes`, or on a new figure, and returns the axes."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import dendrogram

from mgp.performance.accuracy import rse
from mgp.performance.analysis import system_tree
from mgp.performance.scores import MEASURES


def plot_predictions(actual: ArrayLike, predicted: ArrayLike, axes: Axes | None = None) -> Axes:
    """Predicted against actual performance, as in Figure 1 of Graff, Poli and Flores (2013)."""
    error, axes = rse(actual, predicted), axes or _new_axes()
    axes.scatter(actual, predicted, s=12, alpha=0.5, linewidths=0)
    ends = [np.min([actual, predicted]), np.max([actual, predicted])]
    axes.plot(ends, ends, color="black", linewidth=0.8)
    axes.text(0.04, 0.96, f"RSE {error:.2f}", transform=axes.transAxes, verticalalignment="top")
    axes.locator_params(nbins=6)
    axes.set(xlabel="Actual", ylabel="Predicted", aspect="equal")
    return axes


def plot_ranking(ranking: pd.DataFrame, axes: Axes | None = None) -> Axes:
    """Draw the table of `Advisor.rank`, with the advised system on top."""
    axes, measure, places = axes or _new_axes(), ranking.columns[0], np.arange(len(ranking))
    axes.hlines(places, ranking.low, ranking.high, color="silver", linewidth=3)
    axes.plot(ranking[measure], places, "o")
    axes.set_yticks(places, ranking.index, parse_math=False)
    axes.set(xlabel=f"Predicted {MEASURES[measure]}", ylim=(len(ranking) - 0.5, -0.5))
    return axes


def plot_groups(performance: pd.DataFrame, axes: Axes | None = None) -> Axes:
    """Draw `system_tree`."""
    tree, axes = system_tree(performance), axes or _new_axes()
    dendrogram(tree, labels=list(performance.columns), orientation="right", leaf_font_size=10, ax=axes)
    pyplot.setp(axes.get_yticklabels(), parse_math=False)
    axes.set(xlabel="Root mean square difference in performance")
    return axes


def plot_learning_curves(curves: Mapping[str, pd.Series], axes: Axes | None = None) -> Axes:
    """Draw results of `learning_curve`, by name. An RSE over 1, worse than guessing the mean, is off the top."""
    axes = axes or _new_axes()
    lines = [axes.plot(curve.index, curve, "o-")[0] for curve in curves.values()]
    sizes = sorted({size for curve in curves.values() for size in curve.index})
    axes.set(xscale="log", xlabel="Training problems", ylabel="Cross-validated RSE")
    axes.set_ylim(min(0, *(curve.min() for curve in curves.values())), 1)
    axes.set_xticks(sizes, list(map(str, sizes)))
    axes.xaxis.set_minor_locator(NullLocator())
    pyplot.setp(axes.legend(lines, list(curves)).get_texts(), parse_math=False)
    return axes


def _new_axes() -> Axes:
    return pyplot.subplots(layout="constrained")[1]
