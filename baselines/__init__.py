"""GP, GEP, CGP, hill climbers and linear forecasters, defined by DEAP toolboxes and run as compiled code."""

from mgp.baselines.autoregression import AR
from mgp.baselines.evaluator import Evaluator
from mgp.baselines.gsgp import GSGP
from mgp.baselines.mrgp import MRGP
from mgp.baselines.papers import autoregressive_systems, comparison_systems, paper_systems
from mgp.baselines.program import Program
from mgp.baselines.result import Result, success_rate
from mgp.baselines.scorers import CustomProblem, SlowEvaluationWarning
from mgp.baselines.system import System
from mgp.baselines.systems import CGP, GEP, GP, SIHC

__all__ = [
    "AR",
    "CGP",
    "GEP",
    "GP",
    "GSGP",
    "MRGP",
    "SIHC",
    "CustomProblem",
    "Evaluator",
    "Program",
    "Result",
    "SlowEvaluationWarning",
    "System",
    "autoregressive_systems",
    "comparison_systems",
    "paper_systems",
    "success_rate",
]
