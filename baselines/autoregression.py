"""The linear forecasters of Graff, Poli and Flores (2013), Eq. 12."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from mgp.baselines.functions import FIRST_TERMINAL, SYMBOLS
from mgp.baselines.layout import IMPROVEMENT, INSTRUCTION
from mgp.baselines.program import Alphabet, Program
from mgp.baselines.result import Result
from mgp.checks import check_number
from mgp.problems.problem import BooleanProblem, Problem, check_problem


@dataclass(frozen=True)
class AR:
    """LARS orders the columns, and least squares fits the first `terms` of them.

    With ``terms=None``, cross-validation on `folds` unshuffled stretches of the rows chooses how many.
    """

    terms: int | None = None
    folds: int = 5

    algorithm_version = 2  # Version 1 put columns in a wrong order once a weight had changed sign.

    def __post_init__(self) -> None:
        if self.terms is not None:
            check_number("terms", self.terms, Integral, 1)
        check_number("folds", self.folds, Integral, 2)

    def run(self, problem: Problem, seed: int = 0) -> Result:
        """Fit once, which counts as one evaluation. Nothing is random, so `seed` has no effect."""
        from mgp.baselines.lars import fit_by_lars  # scikit-learn is slow to import, and no other system needs it.

        check_problem(problem)
        if isinstance(problem, BooleanProblem):
            raise ValueError("AR needs a regression or forecasting problem, not a Boolean one")
        program = _linear_program(problem.names, *fit_by_lars(problem.X, problem.y, self.terms, self.folds))
        output = program.predict(problem.X)
        error = problem.error(output)
        return Result(
            program=program,
            error=error,
            success=problem.is_solved_by(output),
            nbrf=problem.nbrf(output),
            evaluations=1,
            computed=1,
            mean_length=float(program.size),
            improvements=np.array([(1, error)], IMPROVEMENT),
        )


def _linear_program(names: tuple[str, ...], columns: np.ndarray, weights: np.ndarray, intercept: float) -> Program:
    alphabet = Alphabet((SYMBOLS["add"], SYMBOLS["mul"]), names, np.append(intercept, weights))
    total = first_constant = FIRST_TERMINAL + len(names)
    code: list[tuple[int, int, int]] = []
    for weight, column in enumerate(columns.tolist(), first_constant + 1):
        product = alphabet.first_result + len(code)
        code += [(SYMBOLS["mul"], weight, FIRST_TERMINAL + column), (SYMBOLS["add"], total, product)]
        total = product + 1
    return Program(np.array([*code, (0, total, total)], INSTRUCTION), alphabet)
