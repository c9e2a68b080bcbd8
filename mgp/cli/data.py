"""What the commands that handle tables and models have in common."""

import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mgp.model import storage
from mgp.model.formula import Formula, member_of
from mgp.tables.cells import as_numbers, find_column, loose, place_of, text_of
from mgp.tables.reading import Layout, read_grid, without_filler
from mgp.tables.target import split_target


def note(message: str) -> None:
    print(f"mgp: {message}", file=sys.stderr)


def load_formula(path: Path, member: int | None) -> Formula:
    """Read one formula of a model file, without the wait for scikit-learn that an estimator brings."""
    saved = storage.load(path)
    return member_of(saved.front, saved.chosen if member is None else member)


def grid_for(formula: Formula, path: Path, layout: dict[str, Any], as_they_are: Collection[str] = ()) -> pd.DataFrame:
    """Read a table, blanks and all. Its columns get the model's spelling where only spaces or letter case differ."""
    names, labels = [*formula.inputs.columns, formula.target], [] if formula.classes is None else [formula.target]
    table = read_grid(path, names, [*formula.inputs.categories, *labels, *as_they_are], Layout(**layout))
    spellings = {loose(name): name for name in names if name not in table.columns}
    return table.rename(columns={each: spellings.get(loose(each), each) for each in table.columns if each not in names})


def scored_rows(
    formula: Formula, path: Path, layout: dict[str, Any], as_they_are: Collection[str] = ()
) -> tuple[pd.DataFrame, pd.Series]:
    """Read rows to score a model on, with classes spelled as the model's are."""
    X, y = split_target(
        without_filler(grid_for(formula, path, layout, as_they_are)), formula.target, formula.classes is not None
    )
    if formula.classes is not None:
        known = {text_of(each): each for each in formula.classes}
        is_text = isinstance(formula.classes[0], str)
        y = y.map(lambda label: known.get(text_of(label), text_of(label) if is_text else label))
    return X, y


def positive_column(table: pd.DataFrame, name: str, may_be_zero: bool = False) -> np.ndarray:
    """Return a column of weights or of error bars."""
    column = table[find_column(name, table.columns)]
    values = as_numbers(column)
    if (wrong := ~(values >= 0 if may_be_zero else values > 0)).any():
        least = "zero or more" if may_be_zero else "more than zero"
        raise ValueError(
            f"Column {column.name!r} must be {least} throughout, but is not in {place_of(column, int(wrong.argmax()))}"
        )
    return values
