"""Parent selection."""

from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np

from mgp.engine.lexicase import lexicase
from mgp.operators.convention import GLOBAL_RANDOM
from mgp.operators.survival import crowded_order


def sel_lexicase(individuals: Sequence[Any], k: int, rng: Random = GLOBAL_RANDOM) -> list[Any]:
    """Semi-dynamic ε-lexicase selection.

    The cases are each individual's ``errors`` if it has them, and otherwise its fitness values, as in DEAP. NaN is the
    worst error.
    """
    if hasattr(individuals[0], "errors"):
        errors = np.array([individual.errors for individual in individuals])
    else:
        errors = -np.array([individual.fitness.wvalues for individual in individuals], float)
    return [individuals[index] for index in lexicase(errors, k, rng.getrandbits(64)).tolist()]


def sel_crowded_tournament(individuals: Sequence[Any], k: int, rng: Random = GLOBAL_RANDOM) -> list[Any]:
    """NSGA-II's selection: of two, the one on the better front wins, and then the less crowded."""
    order = crowded_order(individuals)
    return [individuals[order[min(rng.randrange(len(order)), rng.randrange(len(order)))]] for _ in range(k)]
