"""Pictures of a fitted model. Each function returns a Matplotlib figure, and touches no global state."""

import warnings
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter
from numpy.typing import ArrayLike
from sklearn.metrics import confusion_matrix

from mgp.model.formula import Formula
from mgp.program.expression import evaluate
from mgp.rows import fixed_sample
from mgp.tables.inputs import Definition, InputWarning

_BLUE, _RED = "#2b6cb0", "#c53030"
_MOST_POINTS, _MOST_PANELS, _ROWS_FOR_EFFECTS = 3000, 12, 300


class Fitted(Protocol):
    formula_: Formula
    front_: list[Formula]
    history_: list[tuple[int, float]]
    n_evaluations_: int


def plain(text: object) -> str:
    """Shorten a user's text, and keep Matplotlib from reading it as mathematics."""
    text = str(text)
    return (text if len(text) <= 40 else f"{text[:39]}…").replace("$", r"\$")


def _canvas(title: str, xlabel: str, ylabel: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(5.6, 3.8), layout="constrained")
    axes = figure.subplots()
    axes.set(title=title, xlabel=plain(xlabel), ylabel=plain(ylabel))
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def front(model: Fitted, X: ArrayLike | None = None, y: ArrayLike | None = None) -> Figure:
    """Error against size along the front, as in Figure 17 of La Cava and Moore. Given rows, on those too."""
    formulas, is_regression = model.front_, model.formula_.classes is None
    figure, axes = _canvas("Error against size", "Size (nodes)", "Mean squared error" if is_regression else "Log loss")
    curves = {"Training rows": [each.training_error for each in formulas]}
    if X is not None and y is not None:
        curves["These rows"] = [_error(each, X, np.asarray(y)) for each in formulas]
    for (label, errors), colour in zip(curves.items(), (_RED, _BLUE), strict=False):
        axes.plot([each.size for each in formulas], errors, "o-", color=colour, markersize=4, linewidth=1, label=label)
    chosen = model.formula_
    axes.plot(chosen.size, chosen.training_error, "s", color="black", markersize=11, fillstyle="none", label="Chosen")
    axes.set(xscale="log", yscale="log" if min(map(min, curves.values())) > 0 else "linear")
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}", minor_formatter=NullFormatter())
    axes.legend(frameon=False)
    return figure


def _error(formula: Formula, X: ArrayLike, y: np.ndarray) -> float:
    if formula.classes is None:
        return float(np.mean((formula.predict(X) - y) ** 2))
    chances = (formula.predict_proba(X) * (y[:, None] == formula.labels)).sum(axis=1)
    return float(-np.log(np.maximum(chances, 1e-15)).mean())


def predicted(model: Fitted, X: ArrayLike, y: ArrayLike) -> Figure:
    """Predicted against actual values; for a classifier, the confusion matrix."""
    formula, actual = model.formula_, np.asarray(y)
    figure, axes = _canvas("Predicted against actual", f"Actual {formula.target}", f"Predicted {formula.target}")
    values = formula.predict(X)
    if formula.classes is None:
        shown = fixed_sample(len(actual), _MOST_POINTS)
        axes.scatter(actual[shown], values[shown], s=10, color=_BLUE, alpha=0.5, linewidths=0)
        axes.axline((float(actual[0]),) * 2, slope=1, color="grey", linewidth=1)
        return figure
    labels = np.union1d(actual, values)
    counts = confusion_matrix(actual, values, labels=labels).T
    axes.imshow(counts, cmap="Blues", vmin=0, vmax=1.6 * counts.max(), origin="lower", aspect="auto")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(range(len(labels)), list(map(plain, labels)))
    for row, column in np.argwhere(counts):
        axes.text(column, row, counts[row, column], ha="center", va="center")
    return figure


def residuals(model: Fitted, X: ArrayLike, y: ArrayLike) -> Figure:
    formula = model.formula_
    if formula.classes is not None:
        raise ValueError("A classifier has no residuals; `predicted` draws its confusion matrix")
    figure, axes = _canvas("Residuals", f"Predicted {formula.target}", "Actual − predicted")
    values = formula.predict(X)
    shown = fixed_sample(len(values), _MOST_POINTS)
    axes.scatter(values[shown], (np.asarray(y) - values)[shown], s=10, color=_BLUE, alpha=0.5, linewidths=0)
    axes.axhline(0, color="grey", linewidth=1)
    return figure


def effects(model: Fitted, X: ArrayLike) -> Figure:
    """Partial dependence: the mean output as one input moves and the others stay as they are, strongest first."""
    formula = model.formula_
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        columns = formula.inputs.encode(X, formula.definitions)
    curves = [(each, *_dependence(formula, columns, index)) for index, each in formula.definitions.items()]
    curves = sorted(curves, key=lambda curve: -np.nan_to_num(np.ptp(curve[2], axis=0).max()))[:_MOST_PANELS]
    across = min(max(len(curves), 1), 4)
    down = max(-(-len(curves) // across), 1)
    figure = Figure(figsize=(0.8 + 2.6 * across, 0.5 + 2.3 * down), layout="constrained")
    figure.suptitle("Effect of each input" if curves else "The formula is a constant")
    panels = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for axes, curve in zip(panels, curves, strict=False):
        _draw_effect(axes, *curve, [label for label, _ in formula.labelled])
    for axes in panels[len(curves) :]:
        axes.set_visible(False)
    if curves and len(formula.expressions) > 1:
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=across, frameon=False)
    elif curves:
        panels[0].set_ylabel(plain(formula.labelled[0][0]))
    return figure


def _dependence(formula: Formula, columns: dict[int, np.ndarray], moved: int) -> tuple[np.ndarray, np.ndarray]:
    definition, rows = formula.definitions[moved], fixed_sample(len(columns[moved]), _ROWS_FOR_EFFECTS)
    distinct = np.unique(columns[moved]) if definition.kind == "number" else np.array([0.0, 1.0])
    low, high = np.quantile(columns[moved], [0.01, 0.99])
    grid = distinct if len(distinct) <= 50 else np.linspace(low, high, 50)
    setting: dict[int, Any] = {index: np.tile(values[rows], len(grid)) for index, values in columns.items()}
    for index, other in formula.definitions.items():
        if other.column == definition.column and other.kind != "number":  # A row has only one category at a time.
            setting[index] = np.zeros(len(grid) * len(rows))
    setting[moved] = grid.repeat(len(rows))
    outputs = [evaluate(each, setting, len(grid) * len(rows)).reshape(len(grid), -1) for each in formula.expressions]
    return grid, np.mean(outputs, axis=2).T


def _draw_effect(
    axes: Axes, definition: Definition, grid: np.ndarray, means: np.ndarray, labels: Sequence[str]
) -> None:
    for values, label in zip(means.T, labels, strict=True):
        axes.plot(grid, values, "o-" if len(grid) <= 10 else "-", label=plain(label))
    if definition.kind != "number":
        axes.set_xticks([0, 1], ["no", "yes"])
    axes.set_xlabel(plain(definition.name))
    axes.spines[["top", "right"]].set_visible(False)


def progress(model: Fitted) -> Figure:
    """The least training error found so far, of a model of any size."""
    figure, axes = _canvas("Progress of the search", "Evaluations", "Least training error (share of variance)")
    if model.history_:
        evaluations, errors = zip(*model.history_, (model.n_evaluations_, model.history_[-1][1]), strict=True)
        axes.step(evaluations, np.maximum(errors, 1e-16), where="post", color=_BLUE)
        axes.set(xscale="log", yscale="log")
    return figure
