"""Which laws survive, and which of them breed."""

import math
from bisect import bisect
from collections.abc import Callable, Hashable, Sequence
from random import Random

from mgp.operators.convention import GLOBAL_RANDOM
from mgp.program.individual import Individual
from mgp.search.laws.nodes import Factor, from_trees
from mgp.search.laws.objective import EXACT, NEAR_EXACT

_NICHE_WIDTH, _OTHER_SHAPES = 1.5, 10
_PRICE_OF_LAG, _PRICE_OF_AGE = 0.7, 0.5  # In complexity: of a unit of log error behind the leader, and of a generation
_SHARE_OF_THE_BEST, _PRICE_OF_GROWTH = 0.2, 0.02
_MOST_ALTERNATIVES, _NATS_OF_AN_ALTERNATIVE = 16, 10.0
LEAST_GAIN = 0.35  # In log error, that a unit of complexity must bring to count as progress


def survive(individuals: Sequence[Individual], k: int, rng: Random = GLOBAL_RANDOM) -> list[Individual]:
    """Keep the best law in each band of complexity, and then short laws of other shapes.

    The law that is one move from the answer is often a poor fit, and would lose its place to any good approximation.
    """
    ranked = sorted(individuals, key=lambda each: round(_loss(each) + 0.03 * each.fit.freedom, 3))
    if ranked[0].fit.validation_error <= EXACT:
        return [min((each for each in ranked if each.fit.validation_error <= EXACT), key=lambda each: each.fit.freedom)]
    leaders = _front(_first_of_each(ranked, lambda each: int(each.fit.freedom / _NICHE_WIDTH)))
    others = _first_of_each([*leaders, *ranked], lambda each: _shape(from_trees(each)))
    others = [each for each in others if not any(each is leader for leader in leaders)]
    now, complexities = max(each.born for each in individuals), [each.fit.freedom for each in leaders]

    def handicap(individual: Individual) -> float:
        rival = leaders[max(0, bisect(complexities, individual.fit.freedom) - 1)]
        return (
            individual.fit.freedom
            + _PRICE_OF_LAG * (_loss(individual) - _loss(rival))
            + _PRICE_OF_AGE * (now - individual.born)
        )

    return [*leaders, *sorted(others, key=handicap)[:_OTHER_SHAPES]][:k]


def select(population: Sequence[Individual], k: int, rng: Random = GLOBAL_RANDOM) -> list[Individual]:
    """Favour the laws that gain most over the simpler ones, for they have probably found a true part."""
    weights, least = [], 0.0
    ordered = sorted(population, key=lambda each: each.fit.freedom)
    scale = 3 + 2 * len(from_trees(ordered[0]).terms[0].exponents)  # Laws in more inputs are longer.
    for individual in ordered:
        gain = least - _loss(individual)
        weights.append((0.8 + min(max(gain, 0), 2)) * math.exp(-individual.fit.freedom / scale))
        least = min(least, _loss(individual))
    # The best law gets a share however long it is, or a sum of several peaks or waves could never be built up.
    best = min(
        range(len(ordered)), key=lambda place: _loss(ordered[place]) + _PRICE_OF_GROWTH * ordered[place].fit.freedom
    )
    if ordered[best].fit.validation_error > NEAR_EXACT:
        weights[best] += _SHARE_OF_THE_BEST * sum(weights)
    return rng.choices(ordered, weights, k=k)


def best_of_each_shape(rows: int, individuals: list[Individual]) -> list[Individual]:
    """A few noisy rows fit many curves alike. The archive has one for each complexity, and would hide the others."""

    def nats(individual: Individual) -> float:
        return rows / 2 * individual.fitness.values[0] + individual.fit.freedom

    ranked = sorted(individuals, key=nats)
    near = [each for each in ranked if nats(each) < nats(ranked[0]) + _NATS_OF_AN_ALTERNATIVE]
    return sorted(_first_of_each(near, lambda each: _shape(from_trees(each))), key=nats)[:_MOST_ALTERNATIVES]


def _loss(individual: Individual) -> float:
    return math.log(individual.fit.validation_error)


def _first_of_each(individuals: list[Individual], kind: Callable[[Individual], Hashable]) -> list[Individual]:
    return list({kind(each): each for each in reversed(individuals)}.values())


def _front(individuals: list[Individual]) -> list[Individual]:
    front: list[Individual] = []
    for individual in sorted(individuals, key=lambda each: each.fit.freedom):
        if not front or _loss(individual) < _loss(front[-1]):
            front.append(individual)
    return front


def _shape(factor: Factor) -> tuple:
    """Return how the functions and powers nest, whatever the constants and the inputs."""
    terms = sorted([(any(term.exponents), *map(_shape, term.factors)) for term in factor.terms])
    return factor.function, factor.power if factor.power % 0.5 == 0 else 0.0, *terms


def progress(population: Sequence[Individual], rng: Random = GLOBAL_RANDOM) -> float:
    return min(map(penalised_loss, population))


def penalised_loss(individual: Individual) -> float:
    """Return a loss to judge progress by. Once a fit is close, any added term halves its error, so that counts less."""
    loss = _loss(individual)
    return max(loss, (loss + 2 * math.log(NEAR_EXACT)) / 3) + LEAST_GAIN * individual.fit.freedom
