"""Predict how well a system will do on a problem without running it. Plots are in `mgp.performance.plots`."""

from mgp.performance.accuracy import excess_noise, rse
from mgp.performance.added import all_indicators
from mgp.performance.advisor import Advisor
from mgp.performance.analysis import choice_scores, enough_problems, group_systems, learning_curve
from mgp.performance.indicators import boolean_indicators, continuous_indicators
from mgp.performance.model import PerformanceModel, UnfamiliarProblemWarning
from mgp.performance.paper_models import IndicatorModel, ReferenceModel
from mgp.performance.scores import collect_scores, recorded_scores, summarise

__all__ = [
    "Advisor",
    "IndicatorModel",
    "PerformanceModel",
    "ReferenceModel",
    "UnfamiliarProblemWarning",
    "all_indicators",
    "boolean_indicators",
    "choice_scores",
    "collect_scores",
    "continuous_indicators",
    "enough_problems",
    "excess_noise",
    "group_systems",
    "learning_curve",
    "recorded_scores",
    "rse",
    "summarise",
]
