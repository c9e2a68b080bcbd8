"""Fit a model to every row, and find out how well it predicts rows that it has not seen."""

import argparse
import signal
import threading
import warnings
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from mgp.cli import splitting
from mgp.cli.dataset import Dataset
from mgp.cli.splitting import Split
from mgp.model.display import quoted
from mgp.model.findings import FLATTERS
from mgp.model.formula import Formula
from mgp.model.scores import Sample, Trial, counted_rows, is_stated, run_trial, was_fitted_to
from mgp.program.expression import Call, Expression, Product, Sum, Variable
from mgp.program.parsing import unknowns_in

_SHARE = 0.25
_LEAST_ROWS = 20  # A quarter of fewer gives a score that is mostly chance.


class Assessment:
    """The score of a split is that of a second fit, without the rows held out.

    Refitting only the constants would be cheaper, but the form would have been chosen with those rows in view.
    """

    def __init__(self, model: Any, dataset: Dataset, options: argparse.Namespace) -> None:
        self._model, self._dataset, self._options = model, dataset, options
        self._was_interrupted = self._may_be_a_series = False
        self._share, self._excuse = self._planned_share()
        self._split = self._planned_split() if self._share else None
        if self._split and options.max_time:
            model.set_params(max_time=options.max_time / 2)

    def fit(self) -> None:
        self._fit(self._model, self._dataset.sample)

    @cached_property
    def trial(self) -> Trial:
        formula, whole, test = self._model.formula_, self._dataset.sample, self._dataset.test
        if test:
            basis = f"Scored on {len(counted_rows(formula, test)):,} rows of {self._options.test.name}. "
            with warnings.catch_warnings(action="ignore"):
                if was_fitted_to(formula, test):
                    return run_trial(formula, whole, test, "Training", basis + FLATTERS)
            basis += f"The formula has learnt from {self._options.table.name} alone."
            return run_trial(formula, whole, test, "Held-out", basis)
        excuse = self._excuse
        if self._split and not self._was_interrupted:
            try:
                with warnings.catch_warnings(action="ignore"):  # They would be about a formula that nobody gets.
                    trial = self._held_out()
                if not self._was_interrupted:
                    return trial
            except ValueError as error:
                warnings.warn(f"The fit without the rows held out failed: {error}", stacklevel=2)
                excuse = "It could not be fitted to a part of them."
            except KeyboardInterrupt:
                self._was_interrupted = True
        if self._split and self._was_interrupted:
            excuse = "The search was interrupted, so none were held out."
        basis = f"Scored on all {len(counted_rows(formula, whole)):,} rows. {FLATTERS} {excuse}"
        return run_trial(formula, whole, whole, "Training", basis.strip())

    def _planned_share(self) -> tuple[float, str]:
        """Return the share of rows to hold out and, if it is none and that needs saying, why."""
        options = self._options
        if options.test or options.test_size is not None:
            return options.test_size or 0.0, ""
        if options.group or options.split:
            return _SHARE, ""
        if options.formula and not unknowns_in(options.formula):
            return 0.0, ""
        if (
            len(self._dataset.table.assign(**{self._dataset.target: self._dataset.sample.y}).drop_duplicates())
            < _LEAST_ROWS
        ):
            return 0.0, "There are too few to hold any out."
        return _SHARE, ""

    def _planned_split(self) -> Split:
        dataset, options, share = self._dataset, self._options, self._share
        if dataset.groups is not None:
            return splitting.by_group(dataset.groups, share, options.seed)
        if options.split == "last":
            return splitting.last(len(dataset.table), share)
        if not options.split and (split := splitting.by_time(dataset.table, share)):
            return split
        self._may_be_a_series = not (options.split or options.classify)
        return splitting.at_random(dataset, share, options.seed)

    def _held_out(self) -> Trial:
        formula, whole, split = self._model.formula_, self._dataset.sample, self._split
        assert split
        if self._may_be_a_series and splitting.is_series(formula, whole):
            reason = ", since each row resembles the one before, as in a series"
            split = splitting.last(len(whole.y), self._share, reason)
        training, test = whole.take(np.flatnonzero(~split.is_held)), whole.take(np.flatnonzero(split.is_held))
        twin = clone(self._model)
        if checkpoint := self._options.checkpoint:
            twin.set_params(checkpoint=checkpoint.with_name(f"{checkpoint.name}.split"))
        self._fit(twin, training)
        basis = (
            f"Scored on {split.description}. The formula above has learnt from all {len(whole.y):,} rows, "
            f"so the scores are those of a second fit, to the other {len(training.y):,}."
        )
        if not is_stated(formula):
            basis += f" It found {'the same' if _form(twin.formula_) == _form(formula) else 'another'} form."
        return run_trial(twin.formula_, training, test, "Held-out", basis)

    def _fit(self, model: Any, sample: Sample) -> None:
        """Fit, and note a Ctrl-C, which a search takes only as the sign to keep what it has."""

        def interrupt(*_: object) -> None:
            self._was_interrupted = True
            raise KeyboardInterrupt

        known = {"sigma": sample.sigma} if self._options.sigma else {}
        is_listening = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        if is_listening:
            signal.signal(signal.SIGINT, interrupt)
        try:
            model.fit(sample.X, pd.Series(sample.y, name=self._dataset.target), sample.weights, **known)
        finally:
            if is_listening:
                signal.signal(signal.SIGINT, signal.default_int_handler)


def _form(formula: Formula) -> list[str]:
    """Describe the formula without what a refit would change: its constants, their signs and the order of its parts."""

    def describe(part: Expression) -> str:
        match part:
            case Variable(column):
                return quoted(formula.definitions[column].name)
            case Sum(constant, terms):
                parts = sorted(describe(term) for term, _ in terms) + ["c"] * bool(constant)
                return parts[0] if len(parts) == 1 else f"({' + '.join(parts)})"
            case Product(factors):
                # A whole or half exponent belongs to the form, and any other was fitted.
                powers = (f"{describe(base)}^{'c' if power % 0.5 else power}" for base, power in factors)
                return f"({' * '.join(sorted(powers))})"
            case Call(function, args):
                return f"{function}({', '.join(map(describe, args))})"
        return "c"

    return list(map(describe, formula.expressions))
