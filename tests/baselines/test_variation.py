"""Each operator keeps its genomes valid, and makes the change that its name promises."""

import copy
from functools import reduce
from random import Random

import numpy as np
import pytest
from deap import gp

from mgp.baselines import CGP, GEP, GP
from mgp.baselines.functions import FIRST_TERMINAL, FORECAST_SET, FUNCTIONS
from mgp.problems import random_rational
from tests.baselines import oracles

CURVE = random_rational(1)
RECOMBINATIONS = ("one_point_rate", "two_point_rate", "gene_recombination_rate")
GEP_RATES = ("mutation_rate", "is_rate", "ris_rate", "gene_transposition_rate", *RECOMBINATIONS)


def descendants(system, steps=150):
    """Yield a toolbox with individuals that have been through more and more crossovers and mutations."""
    toolbox, rng = system.toolbox(CURVE), Random(0)
    pair = [toolbox.individual(rng), toolbox.individual(rng)]
    for _ in range(steps // 3):
        for one in (*pair, *(crossed := toolbox.mate(*pair, rng))):
            yield toolbox, one
        pair = [toolbox.mutate(crossed[0], rng)[0], toolbox.individual(rng) if rng.random() < 0.2 else crossed[1]]


def only(rate, **settings):
    return GEP(**dict.fromkeys(GEP_RATES, 0.0) | {rate: 0.3 if rate == "mutation_rate" else 1.0}, **settings)


def split(sequence, length):
    return [sequence[start : start + length] for start in range(0, len(sequence), length)]


def names(individual):
    return [node.name for node in individual]


@pytest.mark.parametrize("rate", GEP_RATES)
@pytest.mark.parametrize(("head", "genes"), [(1, 1), (2, 2), (7, 3), (3, 9)])
def test_genes_stay_valid_and_are_read_level_by_level(rate, head, genes):
    for toolbox, chromosome in descendants(only(rate, head_length=head, genes=genes, functions=FORECAST_SET), 75):
        parts = split(chromosome, 2 * head + 1)
        assert len(chromosome) == genes * (2 * head + 1)
        assert not any(node.arity for gene in parts for node in gene[head:])
        assert str(toolbox.compile(chromosome)) == reduce("add({}, {})".format, map(oracles.gene_text, parts))


def insertions(parent, head, targets, sources):
    """Every chromosome that an element of 1 to 3 symbols can make, by being inserted in a head."""
    for start in range(0, len(parent), 2 * head + 1):
        for target in targets:
            for element in (parent[source : source + length] for source in sources(start) for length in (1, 2, 3)):
                longer = parent[: start + target] + element + parent[start + target :]
                yield longer[: start + head] + parent[start + head :]


@pytest.mark.parametrize("rate", GEP_RATES[1:])
def test_each_gep_operator_makes_one_of_the_changes_that_define_it(rate):
    head, length, size = 5, 11, 33
    toolbox, rng, changed = only(rate, head_length=head).toolbox(CURVE), Random(0), 0
    for _ in range(150):
        first, second = toolbox.individual(rng), toolbox.individual(rng)
        a, b = names(first), names(second)
        if rate in RECOMBINATIONS:
            child = tuple(map(names, toolbox.mate(first, second, rng)))
            segments = {
                "one_point_rate": [(cut, size) for cut in range(1, size)],
                "two_point_rate": [(low, high) for high in range(size + 1) for low in range(high + 1)],
                "gene_recombination_rate": [(start, start + length) for start in range(0, size, length)],
            }[rate]
            assert child in ((a[:i] + b[i:j] + a[j:], b[:i] + a[i:j] + b[j:]) for i, j in segments)
            changed += child != (a, b)
            continue
        child = names(toolbox.mutate(first, rng)[0])
        if rate == "is_rate":
            assert child in insertions(a, head, range(1, head), lambda start: range(size))
        elif rate == "ris_rate":
            functions = [place for place, node in enumerate(first) if node.arity]
            in_head = {start: [at for at in functions if 0 <= at - start < head] for start in range(0, size, length)}
            assert child == a or child in insertions(a, head, [0], in_head.get)
        else:
            assert child in (a[start : start + length] + a[:start] + a[start + length :] for start in (11, 22))
        changed += child != a
    assert changed > 75


def test_gep_mutates_symbols_at_its_rate():
    toolbox, rng = only("mutation_rate").toolbox(CURVE), Random(0)
    parent = toolbox.individual(rng)
    constants = [place for place, node in enumerate(parent) if isinstance(getattr(node, "value", None), float)]
    children = [toolbox.mutate(parent, rng)[0] for _ in range(100)]
    share = np.mean([child[place] is not parent[place] for child in children for place in constants])
    assert share == pytest.approx(0.3, abs=0.015)  # A constant is seldom drawn again as itself.


@pytest.mark.parametrize(("nodes", "rate"), [(1, 1.0), (2, 0.5), (12, 0.1), (40, 0.01)])
def test_graphs_stay_acyclic_and_compute_what_their_genes_say(nodes, rate):
    system = CGP(nodes=nodes, mutation_rate=rate, functions=("add", "mul", "pdiv", "square"))
    for toolbox, graph in descendants(system):
        constants = [terminal.value for terminal in toolbox.pset.terminals[object][1:]]
        values = dict(enumerate([CURVE.X[:, 0], *constants], FIRST_TERMINAL))
        assert len(graph) == 3 * nodes + 1
        for symbol, *inputs in split(graph[:-1], 3):
            assert set(inputs) <= set(values)  # Only terminals and earlier nodes are there yet.
            name, _, arity, _ = FUNCTIONS[symbol]
            with np.errstate(all="ignore"):
                values[FIRST_TERMINAL + len(values)] = oracles.FUNCTIONS[name](*map(values.get, inputs[:arity]))
        assert toolbox.evaluate(graph)[0] == pytest.approx(oracles.error_of(values[graph[-1]], CURVE))


def test_cgp_draws_60_of_its_6001_genes_again():
    toolbox, rng = CGP().toolbox(CURVE), Random(0)
    parent = toolbox.individual(rng)
    changes = [np.not_equal(parent, toolbox.mutate(parent, rng)[0]).sum() for _ in range(30)]
    assert len(parent) == 6001 and max(changes) <= 60
    assert np.mean(changes) == pytest.approx(55, abs=2)  # A quarter of the 20 functions are drawn as they were.


@pytest.mark.parametrize("mutation", ["subtree", "uniform"])
@pytest.mark.parametrize("limit", [1, 4, 15, 200])
def test_trees_stay_whole_and_within_the_limit(mutation, limit):
    system = GP(mutation=mutation, node_mutations=4, max_length=limit, functions=FORECAST_SET)
    for toolbox, tree in descendants(system):
        assert tree.searchSubtree(0) == slice(0, len(tree)) and len(tree) <= limit
        assert str(toolbox.compile(tree)) == str(tree)


def test_uniform_mutation_relabels_wraps_and_hoists_equally_often():
    toolbox, rng = GP(mutation="uniform", node_mutations=0.25).toolbox(CURVE), Random(0)
    parent = gp.PrimitiveTree.from_string("add(x0, mul(x0, x0))", toolbox.pset)
    children = [toolbox.mutate(parent, rng)[0] for _ in range(6000)]
    one_hit = 0.05 * 0.95**4 / 3  # Of one kind of edit at one given node
    for expected, is_counted in [
        (one_hit, lambda child: str(child) == "mul(x0, x0)"),  # The larger child is hoisted.
        (one_hit * 3 / 4, lambda child: child[0].name != "add" and child[1:] == parent[1:]),
        (1 - (1 - 0.05 / 3) ** 5, lambda child: len(child) > len(parent)),
    ]:
        assert np.mean([is_counted(child) for child in children]) == pytest.approx(expected, rel=0.35)


@pytest.mark.parametrize("system", [GP(), GEP(), CGP(nodes=20)], ids=["gp", "gep", "cgp"])
def test_operators_leave_the_parents_unchanged(system):
    toolbox, rng = system.toolbox(CURVE), Random(0)
    parents = [toolbox.individual(rng), toolbox.individual(rng)]
    before = copy.deepcopy(parents)
    toolbox.mate(*parents, rng)
    toolbox.mutate(parents[0], rng)
    assert parents == before
