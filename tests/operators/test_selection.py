import itertools
import math
import random
from types import SimpleNamespace

import numpy as np
import pytest
from deap import tools

from mgp import operators
from mgp.program.individual import Individual
from tests.support import tree


def population(objectives):
    individuals = [Individual([tree(index)]) for index in range(len(objectives))]
    for individual, values in zip(individuals, objectives, strict=True):
        individual.fitness.values = tuple(values)
        individual.__class__ = Plain
    return individuals


class Plain(Individual):
    """Has no errors of its own, so lexicase reads its fitness."""

    errors = property()


def places(individuals):
    return [individual[0][0].symbol.column for individual in individuals]


def test_lexicase_matches_the_exact_probabilities_over_all_case_orders():
    errors = np.random.default_rng(0).exponential(size=(8, 4)).astype(np.float32)
    epsilon = np.median(np.abs(errors - np.median(errors, axis=0)), axis=0)
    expected = np.zeros(8)
    for order in itertools.permutations(range(4)):
        pool = np.arange(8)
        for case in order:
            pool = pool[errors[pool, case] <= errors[pool, case].min() + epsilon[case]]
        expected[pool] += 1 / len(pool) / 24
    chosen = places(operators.sel_lexicase(population(errors), 40_000, random.Random(0)))
    np.testing.assert_allclose(np.bincount(chosen, minlength=8) / 40_000, expected, atol=0.01)


@pytest.mark.parametrize("scale", [2.0**-200, 2.0**200])
def test_lexicase_does_not_depend_on_the_scale_of_errors(scale):
    errors = np.random.default_rng(0).exponential(size=(70, 6))
    plain, scaled = (
        operators.sel_lexicase(population(each), 200, random.Random(0)) for each in (errors, scale * errors)
    )
    assert places(plain) == places(scaled)


def test_nan_and_infinity_never_win():
    individuals = population([[np.nan, np.nan], [1, 2], [np.inf, np.inf], [2, 1], [1.5, 1.5]])
    assert set(places(operators.sel_lexicase(individuals, 200, random.Random(0)))) <= {1, 3, 4}
    assert set(places(operators.survive_nsga2(individuals, 3))) == {1, 3, 4}


@pytest.mark.parametrize("objectives", [1, 2, 3])
def test_nsga2_matches_deap(objectives):
    individuals = population(np.random.default_rng(objectives).random((120, objectives)))
    for k in (20, 60, 90):
        assert set(places(operators.survive_nsga2(individuals, k))) == set(places(tools.selNSGA2(individuals, k)))


def test_crowded_tournament_prefers_the_better_front():
    chosen = places(operators.sel_crowded_tournament(population([[2, 2], [1, 1]]), 4000, random.Random(0)))
    assert np.mean(chosen) == pytest.approx(0.75, abs=0.03)


def test_offspring_replace_their_parents_but_for_the_best():
    assert places(operators.survive_offspring(population([[5], [1], [3], [9]]), 2)) == [2, 1]


def test_annealing_accepts_a_worse_child_by_equation_7_against_its_closer_parent():
    far, near, child = population([[0.0], [1.0], [4.0]])
    near[:], child[:] = [tree("sin", 1)], [tree("sin", "cos", 1)]
    child.parents, child.born, rng = (far, near), 5, random.Random(0)
    outcomes = [operators.survive_annealing([far, near, child], 2, rng=rng) for _ in range(4000)]
    assert all(first is far for first, _ in outcomes)
    accepted = np.mean([second is child for _, second in outcomes])
    assert accepted == pytest.approx(math.exp(-3 / (10 * 0.9**5)), abs=0.03)


def test_lexicase_says_when_errors_have_been_lost():
    individuals = [SimpleNamespace(fitness=SimpleNamespace(wvalues=(-error,))) for error in range(4)]
    with pytest.warns(UserWarning, match="one case"):
        operators.sel_lexicase(individuals, 2)
    individuals[2].errors = [1, 2]
    with pytest.raises(ValueError, match="Only 1 of 4"):
        operators.sel_lexicase(individuals, 2)
