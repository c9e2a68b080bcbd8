"""Pictures of how a formula responds to its columns: its curve through the data, and each column's mean effect."""

import math
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from mgp.model.display import category_name, short
from mgp.model.drawing import BLUE, MOST_POINTS, canvas, dots, plain
from mgp.model.formula import Formula
from mgp.rows import fixed_sample
from mgp.tables.inputs import Definition, InputWarning
from mgp.tables.time_text import EPOCH
from mgp.tables.times import Clock

if TYPE_CHECKING:
    from mgp.model.plots import Fitted

_MOST_PANELS, _ROWS_FOR_EFFECTS, _MOST_CATEGORIES, _MOST_CURVES, _MOST_BANDS = 12, 300, 12, 20, 4
_STEPS_OF_A_CURVE, _STEPS_OF_AN_EFFECT, _STEPS_OF_DATES = 500, 50, 500
_LEVEL = 0.9


def has_curve(formula: Formula) -> bool:
    """Say whether the formula has one output, and one or two columns, not all of them text."""
    columns = {each.column for each in formula.definitions.values()}
    return len(formula.expressions) == 1 and len(columns) <= 2 and bool(columns - formula.inputs.categories.keys())


def curve(model: "Fitted", X: ArrayLike, y: ArrayLike, sigma: ArrayLike | None = None) -> Figure:
    """The rows, the formula, and the band for a new observation. A second column gives several curves."""
    formula = _with_durations_as_numbers(model.formula_)
    if not has_curve(formula):
        raise ValueError("A curve needs a formula of one or two columns, not both text, and at most two classes")
    table, actual = _cells(model.formula_, X), np.asarray(y)
    numbers = [name for name in table if name not in formula.inputs.categories]
    # A column of a few values is best for the colours, and otherwise the one that matters less.
    along = max(numbers, key=lambda name: (min(table[name].nunique(), 6), _dependence(formula, table, name)[2]))
    second = next((name for name in table if name != along), None)
    label = formula.target if formula.classes is None else f"Chance that {formula.target} is {formula.classes[1]}"
    figure, axes = canvas("", along, label)
    curves, colours = (
        _slices(table, along, second) if second else ([(None, BLUE, "", table[along])], [BLUE] * len(table))
    )
    has_band = formula.uncertainty is not None and len(curves) <= _MOST_BANDS
    axes.set_title("The data and the formula" + f", with its {_LEVEL:.0%} band" * has_band)
    for value, colour, name, reach in curves:
        grid = pd.DataFrame({along: _between(reach.min(), reach.max(), _STEPS_OF_A_CURVE)})
        grid = grid.assign(**{second: value}) if second else grid
        with warnings.catch_warnings(action="ignore", category=InputWarning):
            mean = formula.predict(grid) if formula.classes is None else formula.predict_proba(grid)[:, 1]
            axes.plot(grid[along], mean, color=colour, linewidth=1.5, label=name)
            if has_band:
                limits = formula.predict_interval(grid, _LEVEL, _bars_along(grid[along], table[along], sigma))
                axes.fill_between(grid[along], *limits.T, color=colour, alpha=0.15, linewidth=0)
    rows = fixed_sample(len(table), MOST_POINTS)
    x, heights = (
        table[along].iloc[rows],
        (actual if formula.classes is None else 1.0 * (actual == formula.labels[1]))[rows],
    )
    if sigma is not None:
        axes.errorbar(x, heights, np.broadcast_to(sigma, len(table))[rows], fmt="none", ecolor="grey", elinewidth=0.8)
    axes.scatter(x, heights, c=[colours[row] for row in rows], zorder=3, **dots(len(rows)))
    _date_ticks(axes, table[along])
    if second:
        figure.legend(
            title=plain(second, 16), loc="outside right center", frameon=False, fontsize=8 if len(curves) > 10 else 10
        )
    return figure


def _slices(table: pd.DataFrame, along: str, second: str) -> tuple[list[tuple[Any, Any, str, pd.Series]], list[Any]]:
    """Return each curve's value of `second`, colour, label and span of `along`; and each row's colour."""
    cells = table[second]
    if cells.dtype == object or cells.nunique() <= _MOST_BANDS:
        values = sorted(cells.value_counts().index[:_MOST_CURVES], key=_natural)
        palette = dict(zip(values, colormaps["tab10" if len(values) <= 10 else "tab20"](range(20)), strict=False))
        curves = [(each, palette[each], _label(each), table[along][cells == each]) for each in values]
        return curves, [palette.get(each, "grey") for each in cells]
    ranks, shade = cells.rank(pct=True).to_numpy(), colormaps["viridis"].with_extremes(bad="grey")
    scale = Normalize(0, 1.1)  # The palest yellow is hard to see.
    quantiles = {share: cells.quantile(share, "nearest") for share in (0.1, 0.5, 0.9)}
    curves = [
        (value, shade(scale(share)), _label(value), table[along][np.abs(ranks - share) <= 0.25])
        for share, value in quantiles.items()
    ]
    return [each for each in curves if each[3].notna().any()], list(shade(scale(ranks)))


def _natural(value: Any) -> tuple[int, Any]:
    """Sort codes such as 2 and 10 as numbers."""
    return (len(value) if value.isdecimal() else 1000, value) if isinstance(value, str) else (0, value)


def _label(value: Any) -> str:
    if isinstance(value, pd.Timestamp):
        return str(value.date())
    return plain(category_name(value), 16) if isinstance(value, str) else short(value, 3)


def _bars_along(grid: pd.Series, known: pd.Series, sigma: ArrayLike | None) -> np.ndarray | None:
    """Give a new observation the error bar of the rows near it."""
    if sigma is None:
        return None
    bars = pd.Series(np.broadcast_to(sigma, len(known))).groupby(known).mean()
    return np.interp(pd.to_numeric(grid), pd.to_numeric(bars.index), bars)


def effects(model: "Fitted", X: ArrayLike, across: int = 4) -> Figure:
    """Partial dependence: the mean output as one column moves and the others stay as they are, strongest first."""
    formula = _with_durations_as_numbers(model.formula_)
    table = _cells(model.formula_, X)
    curves = sorted(((name, *_dependence(formula, table, name)) for name in table), key=lambda each: -each[3])
    curves = curves[:_MOST_PANELS]
    across = min(max(len(curves), 1), across)
    down = max(-(-len(curves) // across), 1)
    figure = Figure(figsize=(max(0.6 + 2.6 * across, 5.6), 0.8 + 2.4 * down), layout="constrained")
    figure.suptitle("Mean effect of each input" if curves else "The formula is a constant")
    panels, labels = figure.subplots(down, across, sharey=True, squeeze=False).ravel(), dict(formula.labelled)
    for axes, (name, grid, means, _) in zip(panels, curves, strict=False):
        is_text = name in formula.inputs.categories
        for values, label in zip(means.T, labels, strict=True):
            style = "o" if is_text else "o-" if len(grid) <= 10 else "-"
            axes.plot(range(len(grid)) if is_text else grid, values, style, label=plain(label))
        if is_text:
            slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor", "fontsize": 8}
            axes.set_xticks(range(len(grid)), list(map(_label, grid)), **slant)
            axes.margins(x=0.15)
        elif grid.dtype.kind == "f":
            axes.locator_params(axis="x", nbins=4)
        _date_ticks(axes, grid)
        axes.set_xlabel(plain(name, 30))
        axes.spines[["top", "right"]].set_visible(False)
    for axes in panels[len(curves) :]:
        axes.set_visible(False)
    if curves and len(labels) > 1:
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=across, frameon=False)
    elif curves:
        figure.supylabel(plain(next(iter(labels))), fontsize=10)
    return figure


def _dependence(formula: Formula, table: pd.DataFrame, moved: str) -> tuple[pd.Series, np.ndarray, float]:
    """Return some values of a column, the mean outputs at each, and how far those move over the column's rows."""
    cells, rows = table[moved].dropna(), fixed_sample(len(table), _ROWS_FOR_EFFECTS)
    if cells.dtype == object:
        grid = pd.Series(sorted(cells.value_counts().index[:_MOST_CATEGORIES], key=_natural), dtype=object)
    elif cells.nunique() <= _STEPS_OF_AN_EFFECT:
        grid = cells.drop_duplicates().sort_values()
    else:
        steps = _STEPS_OF_AN_EFFECT if cells.dtype.kind == "f" else _STEPS_OF_DATES
        grid = _between(cells.quantile(0.01), cells.quantile(0.99), steps)
    if grid.empty:
        return grid, np.zeros((0, len(formula.expressions))), 0.0
    setting = table.iloc[np.tile(rows, len(grid))].assign(**{moved: grid.to_numpy().repeat(len(rows))})
    with warnings.catch_warnings(action="ignore"):
        means = formula.outputs(setting).reshape(len(grid), len(rows), -1).mean(axis=1)
        return grid, means, float(np.nan_to_num(np.ptp(means, axis=0).max()))


def _between(low: Any, high: Any, steps: int) -> pd.Series:
    if isinstance(low, pd.Timestamp):
        return pd.Series(pd.date_range(low, high, steps)).astype("datetime64[s]")
    return pd.Series(np.linspace(low, high, steps))


def _date_ticks(axes: Axes, cells: pd.Series) -> None:
    if cells.dtype.kind == "M":
        locator = AutoDateLocator(minticks=2, maxticks=6)
        axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))


def _cells(formula: Formula, X: ArrayLike) -> pd.DataFrame:
    """Return the formula's columns as it reads them: numbers with their gaps, known categories, and dates."""

    def read(*definitions: Definition) -> np.ndarray:
        inputs = formula.inputs._replace(definitions=definitions)
        return np.array([*inputs.encode(X, range(len(definitions)), warn=False).values()])

    table = {}
    for name, each in {each.column: each for each in formula.definitions.values()}.items():
        if known := formula.inputs.categories.get(name):
            places = read(*(Definition(name, "category", category) for category in known)).argmax(axis=0)
            table[name] = pd.Series(np.array(known, object)[places], dtype=object)
        elif each.clock and each.clock.measure != "length":
            (seconds,) = read(Definition(name, fill=math.nan, clock=Clock("since", "second", each.clock.order)))
            table[name] = pd.Series(np.datetime64(EPOCH, "s") + seconds.round().astype("timedelta64[s]"))
        else:
            table[each.clock.name(name) if each.clock else name] = pd.Series(
                read(Definition(name, fill=math.nan, clock=each.clock))[0]
            )
    return pd.DataFrame(table)


def _with_durations_as_numbers(formula: Formula) -> Formula:
    """Return the formula that reads the table of `_cells`, where a duration is a number of its unit."""
    definitions = tuple(
        each._replace(column=each.clock.name(each.column), clock=None)
        if each.clock and each.clock.measure == "length"
        else each
        for each in formula.inputs.definitions
    )
    return replace(formula, inputs=formula.inputs._replace(definitions=definitions))
