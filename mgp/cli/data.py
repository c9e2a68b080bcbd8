"""What the commands that handle tables and models have in common."""

import sys
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from mgp.estimators.classifier import FeatClassifier
from mgp.estimators.loading import load
from mgp.estimators.regressor import FeatRegressor
from mgp.model.formula import Formula
from mgp.tables.cells import as_numbers, as_text, find_column, listed, loose, text_of, try_numbers
from mgp.tables.reading import read_table


def note(message: str) -> None:
    print(f"mgp: {message}", file=sys.stderr)


def load_member(path: Path, member: int | None) -> FeatRegressor | FeatClassifier:
    model = load(path)
    return model if member is None else model.select(member)


def read_for(formula: Formula, path: Path, as_they_are: Collection[str] = (), keep_gaps: bool = False) -> pd.DataFrame:
    """Read a table, and give its columns the model's spelling where only spaces or letter case differ."""
    names = [*formula.inputs.columns, formula.target]
    table = read_table(path, names, [*formula.inputs.categories, *as_they_are], keep_gaps)
    spellings = {loose(name): name for name in names if name not in table.columns}
    return table.rename(columns={each: spellings.get(loose(each), each) for each in table.columns if each not in names})


def split_target(table: pd.DataFrame, target: str, is_class: bool) -> tuple[pd.DataFrame, pd.Series]:
    """Return the inputs and the target, without the rows that have no target, and say which those were."""
    name = find_column(target, table.columns)
    column = table[name]
    if is_class:
        numbers, strange = try_numbers(column)
        is_text = strange.any() or column.dtype == bool or bool((numbers % 1 > 0).any())
        y = pd.Series(as_text(column) if is_text else numbers, table.index).replace(["", "NA", "N/A", "#N/A"], np.nan)
    else:
        y = pd.Series(as_numbers(column, " If its values are classes, use --classify."), table.index)
    if (gaps := y.isna()).all():
        raise ValueError(f"No row has a value of {name!r}")
    if gaps.any():
        note(f"left out {gaps.sum()} rows with no {name!r}: {table.index.name}s {listed(table.index[gaps], 10)}")
    y = y[~gaps].rename(name)
    return table[~gaps].drop(columns=name), y.astype(int) if is_class and y.dtype == float else y


def scored_rows(formula: Formula, path: Path, target: str | None = None) -> tuple[pd.DataFrame, pd.Series]:
    """Read rows to score a model on, with classes spelled as the model's are."""
    X, y = split_target(read_for(formula, path), target or formula.target, formula.classes is not None)
    if formula.classes is not None:
        known = {text_of(each): each for each in formula.classes}
        is_text = isinstance(formula.classes[0], str)
        y = y.map(lambda label: known.get(text_of(label), text_of(label) if is_text else label))
    return X, y
