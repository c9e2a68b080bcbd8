"""Read the table of ``mgp fit``, and part it into training and test rows."""

import argparse
from typing import NamedTuple

import numpy as np
import pandas as pd

from mgp.cli.data import scored_rows
from mgp.cli.layout import layout_of
from mgp.model.formula import Formula
from mgp.program.parsing import groups_in
from mgp.rows import hold_out
from mgp.tables.cells import as_numbers, find_column, place_of
from mgp.tables.inputs import learn_inputs
from mgp.tables.reading import read_table
from mgp.tables.target import split_target


class Part(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    weights: dict[str, np.ndarray]  # The further arguments of `fit`

    def take(self, rows: np.ndarray) -> "Part":
        return Part(self.X.iloc[rows], self.y.iloc[rows], {name: each[rows] for name, each in self.weights.items()})


def training_and_test(options: argparse.Namespace) -> tuple[Part, Part]:
    whole = _read(options)
    if options.formula and not (options.test or options.test_size):
        return whole, whole.take(np.zeros(0, int))
    # Judged on all the rows, so that a faulty cell is named before the search wherever the split would put it.
    inputs = learn_inputs(whole.X, np.ones(len(whole.X)))
    X, y, _ = whole = whole._replace(X=whole.X.astype(dict.fromkeys(inputs.categories, "category")))
    if options.test:
        classes = tuple(np.unique(y).tolist()) if options.classify else None
        test_X, test_y = scored_rows(Formula((0.0,), inputs, str(y.name), classes), options.test, layout_of(options))
        if not options.formula:
            inputs.encode(test_X, range(len(inputs.definitions)), warn=False)
        return whole, Part(test_X, test_y, {})
    columns = inputs.encode(X, range(len(inputs.definitions)), warn=False).values()
    labels = pd.factorize(y, sort=True)[0] if options.classify else as_numbers(y)
    training, test = hold_out(np.transpose([*columns, np.zeros(len(X))]), labels, options.test_size, options.seed)
    return whole.take(training), whole.take(test)


def _read(options: argparse.Namespace) -> Part:
    groups = [column for _, column in groups_in(options.formula or "").values()]
    verbatim = options.categories + options.ignore + groups + [options.target] * options.classify
    table = read_table(options.table, [options.target], verbatim, **layout_of(options))
    X, y = split_target(table, options.target, options.classify, " If its values are classes, use --classify.")
    X = X.astype({find_column(name, X.columns): "category" for name in options.categories})
    named = {"sample_weight": options.weights, "sigma": options.sigma}
    columns = {argument: find_column(name, X.columns) for argument, name in named.items() if name}
    weights = {argument: _weights(X[name], may_be_zero=argument != "sigma") for argument, name in columns.items()}
    return Part(
        X.drop(columns=[*columns.values(), *(find_column(name, X.columns) for name in options.ignore)]), y, weights
    )


def _weights(column: pd.Series, may_be_zero: bool) -> np.ndarray:
    values = as_numbers(column)
    if (wrong := ~(values >= 0 if may_be_zero else values > 0)).any():
        least = "zero or more" if may_be_zero else "more than zero"
        raise ValueError(
            f"Column {column.name!r} must be {least} throughout, but is not in {place_of(column, int(wrong.argmax()))}"
        )
    return values
