"""Box plots of a comparison. They touch no global state."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mgp.model.plots import plain

_LABELS = {
    "rank": "Rank by R²",
    "r2": "Held-out R²",
    "size": "Size (nodes)",
    "correlation": "Feature correlation",
    "seconds": "CPU seconds",
}
_LOWEST_R2 = -0.25  # One wild prediction would otherwise squeeze every box into a line.
MOST_PANELS = 100


def over_tables(measures: Mapping[str, pd.DataFrame], methods: Sequence[str]) -> Figure:
    """Give each measure a panel, with a box for each method."""
    figure = Figure(figsize=(1.5 + 2.4 * len(measures), 1.1 + 0.3 * len(methods)), layout="constrained")
    for axes, (measure, values) in zip(figure.subplots(1, len(measures), sharey=True), measures.items(), strict=True):
        _boxes(axes, values.reindex(columns=methods), measure)
        axes.set_xlabel(_LABELS[measure])
    figure.suptitle(f"Each box is over {len(measures['r2'])} tables", fontsize=11)
    return figure


def by_table(runs: pd.DataFrame, measure: str, methods: Sequence[str]) -> Figure:
    """Give each of the first tables a panel, with a box of splits for each method."""
    tables = list(runs.groupby("table", sort=False))
    shown = tables[:MOST_PANELS]
    across = min(len(shown), 4)
    down = math.ceil(len(shown) / across)
    figure = Figure(figsize=(2 + 2.8 * across, 0.5 + down * (0.7 + 0.26 * len(methods))), layout="constrained")
    panels = figure.subplots(down, across, squeeze=False).ravel()
    for place, (axes, (name, own)) in enumerate(zip(panels, shown, strict=False)):
        _boxes(axes, own.pivot(index="split", columns="method", values=measure).reindex(columns=methods), measure)
        axes.set_title(plain(name), fontsize=10)
        axes.tick_params(labelleft=not place % across)
    for axes in panels[len(shown) :]:
        axes.set_visible(False)
    cut = f", on the first {MOST_PANELS} tables" * (len(tables) > MOST_PANELS)
    figure.suptitle(f"{_LABELS[measure]} of each split{cut}", fontsize=11)
    return figure


def _boxes(axes: Axes, values: pd.DataFrame, measure: str) -> None:
    values = values.astype(float).replace(-np.inf, np.nan)  # A fit that raised has no score to draw.
    if measure == "r2" and (values < _LOWEST_R2).any(axis=None):
        values = values.clip(lower=_LOWEST_R2)
        axes.axvline(_LOWEST_R2, color="grey", linestyle=":", linewidth=1)
        axes.annotate("or less", (_LOWEST_R2, 1), xycoords=("data", "axes fraction"), va="bottom", fontsize=7)
    places = np.arange(values.shape[1])
    axes.boxplot(
        [column.dropna().to_numpy() for _, column in values.items()],
        positions=places,
        widths=0.6,
        orientation="horizontal",
        manage_ticks=False,
        patch_artist=True,
        boxprops={"facecolor": "#bcd4ee"},
        medianprops={"color": "#c53030", "linewidth": 1.5},
        flierprops={"markersize": 3},
    )
    axes.set_yticks(places, map(plain, values.columns))
    axes.set_ylim(len(places) - 0.5, -0.5)
    axes.spines[["top", "right"]].set_visible(False)
    if measure in ("size", "seconds") and values.max(axis=None) > 10 * values.min(axis=None) > 0:
        axes.set_xscale("log")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.ticklabel_format(axis="x", useOffset=False)
