"""Parent selection."""

import warnings
from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np

from mgp.engine.lexicase import lexicase
from mgp.operators.convention import GLOBAL_RANDOM
from mgp.operators.survival import crowded_order, losses

_LOST_ERRORS = "What `evaluate` sets comes back from `map` and `ray_map`, but not from a process pool's map."


def sel_lexicase(individuals: Sequence[Any], k: int, rng: Random = GLOBAL_RANDOM) -> list[Any]:
    """Semi-dynamic ε-lexicase selection.

    The cases are each individual's ``errors`` if it has them, and otherwise its fitness values, as in DEAP. NaN is the
    worst error.
    """
    own = [individual.errors for individual in individuals if hasattr(individual, "errors")]
    if 0 < len(own) < len(individuals):
        raise ValueError(f"Only {len(own)} of {len(individuals)} individuals have `errors`. {_LOST_ERRORS}")
    errors = np.array(own) if own else losses(individuals)
    if not own and errors.shape[-1] == 1:
        warnings.warn(f"Lexicase has one case, since the individuals have no `errors`. {_LOST_ERRORS}", stacklevel=2)
    if errors.ndim != 2 or not errors.size:
        raise ValueError("The `errors` of each individual must be a flat sequence, with a value for each case")
    errors = errors if errors.dtype == np.float32 else _for_single_precision(errors)
    return [individuals[index] for index in lexicase(errors, k, rng.getrandbits(64)).tolist()]


def _for_single_precision(errors: np.ndarray) -> np.ndarray:
    """Shift and scale each case, which changes no selection, so that rounding keeps the differences that count."""
    with np.errstate(all="ignore"):
        errors = np.where(np.isnan(errors), np.inf, errors.astype(float))
        errors = np.fmax(errors - errors.min(axis=0), 0)
        some = errors[:: len(errors) // 32 + 1]
        units = np.exp2(np.round(np.ma.median(np.ma.masked_invalid(np.log2(some)), axis=0).filled(0)))
        return errors / units


def sel_crowded_tournament(individuals: Sequence[Any], k: int, rng: Random = GLOBAL_RANDOM) -> list[Any]:
    """NSGA-II's selection: of two, the one on the better front wins, and then the less crowded."""
    return _better_of_two([individuals[index] for index in crowded_order(individuals)], k, rng)


def sel_tournament(individuals: Sequence[Any], k: int, rng: Random = GLOBAL_RANDOM) -> list[Any]:
    """Tournaments of two, as in DEAP's ``selTournament``, at the cost of one sort."""
    ranked = sorted(individuals, key=lambda individual: individual.fitness.wvalues, reverse=True)
    return _better_of_two(ranked, k, rng)


def _better_of_two(ranked: Sequence[Any], k: int, rng: Random) -> list[Any]:
    draw, count = rng.random, len(ranked)
    return [ranked[int(count * min(draw(), draw()))] for _ in range(k)]
