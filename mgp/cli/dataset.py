"""Read the table of ``mgp fit``, and sort its columns into inputs, target, weights and groups."""

import argparse
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

from mgp.cli.data import positive_column, scored_rows
from mgp.cli.layout import layout_of
from mgp.model.formula import Formula
from mgp.model.scores import Sample
from mgp.program.parsing import groups_in, names_in
from mgp.tables.cells import as_text, find_column, loose
from mgp.tables.inputs import Inputs, learn_inputs
from mgp.tables.reading import read_table
from mgp.tables.target import split_target


class Dataset(NamedTuple):
    sample: Sample
    target: str
    table: pd.DataFrame  # With the columns that are no inputs, since one of them may give the rows' order
    inputs: Inputs | None  # As all the rows define them. A stated formula reads only its own columns.
    groups: pd.Series | None
    test: Sample | None  # The rows of --test

    def input_named(self, name: str) -> str:
        return find_column(name, self.sample.X.columns)


def read_dataset(options: argparse.Namespace) -> Dataset:
    grouping = [column for _, column in groups_in(options.formula or "").values()]
    subjects = [options.group] if options.group else []
    # A stated formula may read the groups' column as a number.
    kept = {loose(name) for name in (*grouping, *names_in(options.formula or ""))}
    hidden = [name for name in subjects if loose(name) not in kept]
    verbatim = options.categories + options.ignore + grouping + hidden + [options.target] * options.classify
    table = read_table(options.table, [options.target], verbatim, **layout_of(options))
    table, y = split_target(table, options.target, options.classify, " If its values are classes, use --classify.")
    weights = positive_column(table, options.weights, may_be_zero=True) if options.weights else None
    sigma = positive_column(table, options.sigma) if options.sigma else None
    others = [name for name in (options.weights, options.sigma, *options.ignore, *hidden) if name]
    X = table.astype({find_column(name, table.columns): "category" for name in options.categories})
    X = X.drop(columns=[find_column(name, table.columns) for name in others])
    inputs = None
    if not options.formula:
        # A column that is text on all the rows stays so on a part of them.
        inputs = learn_inputs(X, np.ones(len(X)))
        X = X.astype(dict.fromkeys(inputs.categories, "category"))
    groups = _groups(table, options.group) if options.group else None
    dataset = Dataset(Sample.of(X, y, weights, sigma), str(y.name), table, inputs, groups, None)
    return dataset._replace(test=_read_test(dataset, options)) if options.test else dataset


def _groups(table: pd.DataFrame, name: str) -> pd.Series:
    name = find_column(name, table.columns)
    return pd.Series(as_text(table[name]), name=name)


def _read_test(dataset: Dataset, options: argparse.Namespace) -> Sample:
    """Read it before the search, so that a fault in it costs no wait."""
    X, y, *_ = dataset.sample
    verbatim = [column for _, column in groups_in(options.formula or "").values()]
    inputs = dataset.inputs or Inputs(tuple(X.columns), (), {name: [""] for name in verbatim}, {})
    classes = tuple(np.unique(y).tolist()) if options.classify else None
    blank = Formula((0.0,), inputs, dataset.target, classes)
    test_X, test_y = scored_rows(blank, options.test, layout_of(options), [options.group] if options.group else [])
    inputs.encode(test_X, range(len(inputs.definitions)), warn=False)
    present = set(map(loose, test_X.columns))
    has_groups = options.group and loose(options.group) in present
    if has_groups and (both := set(_groups(dataset.table, options.group)) & set(_groups(test_X, options.group))):
        warnings.warn(f"{len(both)} of the groups are in both tables, which flatters the score.", stacklevel=2)
    has_weights = options.weights and loose(options.weights) in present
    return Sample.of(
        test_X, test_y, positive_column(test_X, options.weights, may_be_zero=True) if has_weights else None
    )
