"""Give a program its error: in compiled code where that can tell, and otherwise in Python."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from mgp.baselines.cases import Cases, left_to_python
from mgp.baselines.losses import LEFT_TO_CALLER, LOSSES, WRONG, Loss, error_of_outputs
from mgp.baselines.machine import own_error
from mgp.baselines.own_alphabet import OwnAlphabet
from mgp.baselines.pickling import HoldsFunctions
from mgp.baselines.program import Alphabet
from mgp.baselines.scoring import lay_out, real_error, wrong_rows
from mgp.baselines.tracing import NotCompilable
from mgp.checks import check_number
from mgp.engine.jit import Kernel

NO_CASE_ERRORS = np.empty(0, np.float32)
_MANY_PROGRAMS = 1000
_ADVICE = "A primitive on numbers that Numba can compile is fast once it is decorated with numba.njit"
_BEYOND_DOUBLES = "many of them make complex numbers or integers over 2**50, or hold a new type of constant"


class SlowEvaluationWarning(UserWarning):
    """Says why programs are being run by Python."""


@dataclass(frozen=True)
class CustomProblem(HoldsFunctions):
    """A problem that is not a table, such as a simulation.

    `error` is given what ``gp.compile`` would make of a program. It returns a number that is at least 0, or one for
    each of so many `cases`, which are summed and which lexicase selection reads.
    """

    error: Callable[[Any], Any]
    cases: int = 1
    tolerance: float = 0.0  # The largest error that counts as a success

    kind = "custom"

    def __post_init__(self) -> None:
        if not callable(self.error):
            raise TypeError(f"error must be a function of a compiled program, not {self.error!r}")
        check_number("cases", self.cases, Integral, 1)
        check_number("tolerance", self.tolerance, Real, 0)


def _summed(name: str, errors: Any, rows: int, case_errors: np.ndarray) -> float:
    """Read what a user's function returned. A single number is shared equally among `case_errors`."""
    values = np.asarray(errors)
    if values.dtype.kind not in "biuf" or values.shape not in ((), (1,), (rows,)):
        raise ValueError(f"{name} must return a number, or one for each of the {rows} cases, not {errors!r:.80}")
    total = float(values.sum())
    if -math.inf < total < 0:
        raise ValueError(f"{name} must return an error that is not negative, not {total}")
    if case_errors.size:
        with np.errstate(over="ignore"):
            case_errors[:] = values * (values.size / rows)
    return total if math.isfinite(total) else math.inf


class CustomScorer:
    step = left_to_python

    def __init__(self, alphabet: OwnAlphabet, problem: CustomProblem) -> None:
        self.cases, self._alphabet, self._problem = Cases(problem.cases), alphabet, problem

    def error(self, genome: np.ndarray, code: np.ndarray, case_errors: np.ndarray) -> float:
        errors = self._problem.error(self._alphabet.program(code).compile())
        return _summed("The problem's error", errors, self.cases.rows, case_errors)


class TableScorer:
    """Its `step` is the kernel that a loop calls. Where that returns NaN, `error` has the answer."""

    def __init__(
        self, alphabet: Alphabet | OwnAlphabet, X: np.ndarray, y: np.ndarray, loss: Loss, max_length: int
    ) -> None:
        self._alphabet, self._X, self._target, self._loss = alphabet, X, y.astype(float), loss
        if loss == "log_loss" and not 0 <= self._target.min() <= self._target.max() <= 1:
            raise ValueError("The loss 'log_loss' needs targets from 0 to 1")
        self._number = LOSSES.index(loss) if isinstance(loss, str) else LEFT_TO_CALLER
        self._why_slow, self._runs_until_warning = _BEYOND_DOUBLES, _MANY_PROGRAMS
        self._kernel: Kernel = left_to_python  # The one that can give outputs
        if isinstance(alphabet, Alphabet):
            self.cases, self._runs_until_warning = lay_out(X, y, alphabet.constants, max_length), 0
            self._kernel = left_to_python if alphabet.is_boolean else real_error
        else:
            try:
                self.cases, self._kernel = alphabet.machine().lay_out(X, y, max_length), own_error
            except NotCompilable as reason:
                self.cases, self._why_slow, self._runs_until_warning = Cases(len(y)), f"{reason}. {_ADVICE}", 1
        self.cases.record["loss"] = self._number
        if isinstance(alphabet, Alphabet) and alphabet.is_boolean:
            self.step = wrong_rows if self._number <= WRONG else left_to_python
        else:
            self.step = self._kernel if isinstance(loss, str) else left_to_python
        self._keeping_outputs = self.cases.record.copy()
        self._keeping_outputs["loss"] = LEFT_TO_CALLER

    def outputs(self, genome: np.ndarray, code: np.ndarray) -> np.ndarray:
        """Return the program's output on each row, or NaN where its arithmetic fails."""
        if not math.isnan(self._kernel.entry(genome, code, self._keeping_outputs, NO_CASE_ERRORS)):
            return self.cases.outputs.copy()
        self._runs_until_warning -= 1
        if not self._runs_until_warning:
            message = f"Programs are being run by Python, which is slow, because {self._why_slow}."
            warnings.warn(message, SlowEvaluationWarning, stacklevel=2)
        outputs = self._alphabet.program(code).predict(self._X)
        if outputs.dtype == object:
            raise TypeError(f"A program must return a number for each row of a table, not {outputs[0]!r:.80}")
        return outputs.astype(float)

    def error(self, genome: np.ndarray, code: np.ndarray, case_errors: np.ndarray) -> float:
        """Return the error, and fill `case_errors` unless it is empty."""
        if not math.isnan(error := self.step.entry(genome, code, self.cases.record, case_errors)):
            return error
        outputs = self.outputs(genome, code)
        if isinstance(self._loss, str):
            return error_of_outputs(self._number, outputs, self._target, case_errors)
        if not np.isfinite(outputs).all():
            case_errors[:] = np.inf
            return math.inf
        with np.errstate(all="ignore"):
            return _summed("The loss", self._loss(outputs, self._target.copy()), len(outputs), case_errors)
