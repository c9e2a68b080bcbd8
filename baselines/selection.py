"""Selection on a population of arrays. Each method fills `chosen` with the indices of parents."""

import numpy as np

from mgp.baselines.layout import SELECT, Population, Record
from mgp.engine.jit import kernel, python_callable, refcount_free_kernel
from mgp.engine.lexicase import lexicase as pick_by_cases
from mgp.engine.splitmix import below, next_bits, uniform


@python_callable
def contest(errors: np.ndarray, size: int, sign: int, state: np.ndarray) -> int:
    """Draw `size` individuals, and return the best of them if `sign` is 1, or the worst if it is -1."""
    winner = below(state, errors.size)
    for _ in range(size - 1):
        rival = below(state, errors.size)
        winner += (rival - winner) * (sign * errors[rival] < sign * errors[winner])
    return winner


@refcount_free_kernel(SELECT)
def tournament(population: Population, chosen: np.ndarray, settings: Record, state: np.ndarray) -> None:
    for pick in range(chosen.size):
        chosen[pick] = contest(population.errors, settings.tournament_size, 1, state)


@kernel(*SELECT.args)
def roulette(population: Population, chosen: np.ndarray, settings: Record, state: np.ndarray) -> None:
    """Choose in proportion to 1 / (1 + error), or evenly if no error is finite."""
    wheel = np.empty(population.errors.size)
    total = 0.0
    for index in range(wheel.size):
        total += 1 / (1 + population.errors[index])
        wheel[index] = total
    for pick in range(chosen.size):
        chosen[pick] = _first_above(wheel, uniform(state) * total) if total else below(state, wheel.size)


@python_callable
def _first_above(ascending: np.ndarray, value: float) -> int:
    """Bisect without a branch on the data, which the processor would guess wrong half of the time."""
    start, span = 0, ascending.size
    while span > 1:
        half = span // 2
        start += half * (ascending[start + half - 1] <= value)
        span -= half
    return start


def lexicase(population: Population, chosen: np.ndarray, settings: Record, state: np.ndarray) -> None:
    """The ε-lexicase selection that FEAT uses, on each row's absolute error."""
    with np.errstate(over="ignore"):
        seed = int(next_bits(state))
    chosen[:] = pick_by_cases(population.case_errors, chosen.size, seed)


SELECTIONS = {"tournament": tournament, "roulette": roulette, "lexicase": lexicase}
