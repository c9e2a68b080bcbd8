"""Boolean, rational, tabular and forecasting problems, and how an answer to one is measured."""

from mgp.problems.forecast import ForecastProblem
from mgp.problems.generators import majority, multiplexer, parity, random_boolean, random_rational, rational_problem
from mgp.problems.gsod import read_gsod
from mgp.problems.measures import nbrf
from mgp.problems.problem import BooleanProblem, Problem, RegressionProblem
from mgp.problems.suites import SUITES, suite
from mgp.problems.varied import random_regression, varied_problems

__all__ = [
    "SUITES",
    "BooleanProblem",
    "ForecastProblem",
    "Problem",
    "RegressionProblem",
    "majority",
    "multiplexer",
    "nbrf",
    "parity",
    "random_boolean",
    "random_rational",
    "random_regression",
    "rational_problem",
    "read_gsod",
    "suite",
    "varied_problems",
]
