"""What the pictures of a model have in common."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, RED = "#2b6cb0", "#c53030"
MOST_POINTS = 3000


def plain(text: object, most: int = 40) -> str:
    """Shorten a user's text, and keep Matplotlib from reading it as mathematics."""
    text = str(text)
    return (text if len(text) <= most else f"{text[: most - 1]}…").replace("$", r"\$")


def dots(rows: int) -> dict[str, Any]:
    """Return a scatter plot's style, which is fainter for many rows."""
    return {"linewidths": 0} | ({"s": 18, "alpha": 0.9} if rows <= 150 else {"s": 8, "alpha": 0.5})


def canvas(title: str, xlabel: str, ylabel: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(5.6, 3.8), layout="constrained")
    axes = figure.subplots()
    axes.set(title=title, xlabel=plain(xlabel), ylabel=plain(ylabel))
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes
