"""Variation, selection and survival, in DEAP's calling conventions.

Operators return new individuals and leave their arguments unchanged, so use what they return, as DEAP's own algorithms
do. They draw from the `random` module unless they are given a generator as ``rng``.
"""

from mgp.operators.convention import by_branch
from mgp.operators.crossover import cx_dimension, cx_subtree
from mgp.operators.feedback import Feedback, feedback_probabilities
from mgp.operators.mutation import mut_delete, mut_delete_dimension, mut_insert, mut_insert_dimension, mut_point
from mgp.operators.selection import sel_crowded_tournament, sel_lexicase
from mgp.operators.semantic import cx_residual, cx_stagewise
from mgp.operators.survival import survive_annealing, survive_nsga2, survive_offspring
from mgp.program.individual import Limits

__all__ = [
    "Feedback",
    "Limits",
    "by_branch",
    "cx_dimension",
    "cx_residual",
    "cx_stagewise",
    "cx_subtree",
    "feedback_probabilities",
    "mut_delete",
    "mut_delete_dimension",
    "mut_insert",
    "mut_insert_dimension",
    "mut_point",
    "sel_crowded_tournament",
    "sel_lexicase",
    "survive_annealing",
    "survive_nsga2",
    "survive_offspring",
]
