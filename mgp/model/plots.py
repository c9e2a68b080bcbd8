"""Pictures of a fitted model. Each function returns a Matplotlib figure, and touches no global state."""

from typing import Protocol

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter
from numpy.typing import ArrayLike
from sklearn.metrics import confusion_matrix

from mgp.model import scores
from mgp.model.drawing import BLUE, MOST_POINTS, RED, canvas, dots
from mgp.model.drawing import plain as plain
from mgp.model.formula import Formula
from mgp.model.response import curve as curve
from mgp.model.response import effects as effects
from mgp.rows import fixed_sample


class Fitted(Protocol):
    formula_: Formula
    front_: list[Formula]
    rivals_: list[Formula]
    history_: list[tuple[int, float]]
    n_evaluations_: int


def front(model: Fitted, X: ArrayLike | None = None, y: ArrayLike | None = None) -> Figure:
    """Error against size along the front, as in Figure 17 of La Cava and Moore. Given rows, on those too."""
    formulas, is_regression = model.front_, model.formula_.classes is None
    figure, axes = canvas("Error against size", "Size (nodes)", "Mean squared error" if is_regression else "Log loss")
    curves = {"Training rows": [each.training_error for each in formulas]}
    if X is not None and y is not None:
        curves["These rows"] = [scores.loss(each, scores.Sample.of(X, y)) for each in formulas]
    for (label, errors), colour in zip(curves.items(), (RED, BLUE), strict=False):
        axes.plot([each.size for each in formulas], errors, "o-", color=colour, markersize=4, linewidth=1, label=label)
    chosen = model.formula_
    axes.plot(chosen.size, chosen.training_error, "s", color="black", markersize=11, fillstyle="none", label="Chosen")
    axes.set(xscale="log", yscale="log" if 0 < min(map(min, curves.values())) < np.inf else "linear")
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}", minor_formatter=NullFormatter())
    axes.legend(frameon=False)
    return figure


def predicted(model: Fitted, X: ArrayLike, y: ArrayLike) -> Figure:
    """Predicted against actual values; for a classifier, the confusion matrix."""
    formula, actual = model.formula_, np.asarray(y)
    figure, axes = canvas("Predicted against actual", f"Actual {formula.target}", f"Predicted {formula.target}")
    values = formula.predict(X)
    if formula.classes is None:
        shown = fixed_sample(len(actual), MOST_POINTS)
        axes.scatter(actual[shown], values[shown], color=BLUE, **dots(len(shown)))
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
    figure, axes = canvas("Residuals", f"Predicted {formula.target}", "Actual − predicted")
    values = formula.predict(X)
    shown = fixed_sample(len(values), MOST_POINTS)
    axes.scatter(values[shown], (np.asarray(y) - values)[shown], color=BLUE, **dots(len(shown)))
    axes.axhline(0, color="grey", linewidth=1)
    return figure


def calibration(trial: scores.Trial) -> Figure:
    """How often what a classifier gave a chance came true, with Wilson's 90% limits."""
    assert trial.classes is not None
    event = trial.classes[1] if len(trial.classes) == 2 else "the predicted class"
    figure, axes = canvas("Calibration", f"Chance given to {event}", "Share that came true")
    said, seen, counts = scores.calibration(trial, trial.predicted)
    prior = 1.645**2 / counts
    middle, margin = (seen + prior / 2) / (1 + prior), np.sqrt(prior * seen * (1 - seen) + prior**2 / 4) / (1 + prior)
    axes.vlines(said, middle - margin, middle + margin, color=BLUE, linewidth=1)
    axes.plot(said, seen, "o", color=BLUE)
    axes.plot([0, 1], [0, 1], color="grey", linewidth=1)
    return figure


def progress(model: Fitted) -> Figure:
    """The least training error found so far, of a model of any size."""
    figure, axes = canvas("Progress of the search", "Evaluations", "Least training error (share of variance)")
    if model.history_:
        evaluations, errors = zip(*model.history_, (model.n_evaluations_, model.history_[-1][1]), strict=True)
        axes.step(evaluations, np.maximum(errors, 1e-16), where="post", color=BLUE)
        axes.set(xscale="log", yscale="log")
    return figure
