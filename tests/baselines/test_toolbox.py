"""Our operators in DEAP's loops, and DEAP's or a user's in ours."""

import copy
import operator
import pickle
import random
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from deap import algorithms, gp, tools

from mgp.baselines import CGP, GEP, GP, SIHC, comparison_systems, paper_systems
from mgp.operators import sel_lexicase
from mgp.problems import parity, random_rational
from tests.baselines.oracles import error_of, printed_output

SYSTEMS = paper_systems() | comparison_systems()
CURVE = random_rational(1)
SMALL = GP(population_size=20, generations=5, crossover_rate=0.5, mutation_rate=0.5, max_length=60)
each_scheme = pytest.mark.parametrize("scheme", ["generational", "steady_state", "age_fitness"])


def run_with(system, **steps):
    """Run with these steps, each made from the primitive set, and return the result and all that was evaluated."""
    toolbox, seen = system.toolbox(CURVE), []
    for name, make in steps.items():
        toolbox.register(name, make(toolbox.pset))
    evaluate = toolbox.evaluate
    toolbox.register("evaluate", lambda individual: seen.append(individual) or evaluate(individual))
    return system.run(CURVE, toolbox=toolbox), seen


def parse(text, pset):
    return gp.PrimitiveTree.from_string(text, pset)


@pytest.mark.parametrize("name", SYSTEMS)
@pytest.mark.parametrize("problem", [CURVE, parity(3)], ids=["rational", "boolean"])
def test_every_toolbox_runs_under_ea_simple(name, problem):
    system = replace(SYSTEMS[name], nodes=50) if name == "cgp" else SYSTEMS[name]
    toolbox, fame = system.toolbox(problem), tools.HallOfFame(1)
    random.seed(0)
    first = toolbox.population(n=10)
    last, _ = algorithms.eaSimple(list(first), toolbox, 0.7, 0.5, 3, halloffame=fame, verbose=False)
    assert any(one not in first for one in last)
    for one in [*last[:3], *fame]:
        output = printed_output(toolbox.compile(one), problem)
        assert one.fitness.values[0] == pytest.approx(error_of(output, problem))


STOCK = {
    "cxOnePoint": ("mate", lambda pset: gp.cxOnePoint),
    "cxOnePointLeafBiased": ("mate", lambda pset: partial(gp.cxOnePointLeafBiased, termpb=0.1)),
    "mutUniform": ("mutate", lambda pset: partial(gp.mutUniform, expr=partial(gp.genFull, min_=0, max_=5), pset=pset)),
    "mutNodeReplacement": ("mutate", lambda pset: partial(gp.mutNodeReplacement, pset=pset)),
    "mutInsert": ("mutate", lambda pset: partial(gp.mutInsert, pset=pset)),
    "mutShrink": ("mutate", lambda pset: gp.mutShrink),
    "selTournament": ("select", lambda pset: partial(tools.selTournament, tournsize=5)),
    "selBest": ("select", lambda pset: tools.selBest),
    "selDoubleTournament": (
        "select",
        lambda pset: partial(tools.selDoubleTournament, fitness_size=3, parsimony_size=1.4, fitness_first=True),
    ),
    "genHalfAndHalf": ("individual", lambda pset: partial(gp.genHalfAndHalf, pset, 1, 3)),
}


@each_scheme
@pytest.mark.parametrize("name", STOCK)
def test_a_stock_operator_is_honoured_and_obeys_the_seed(name, scheme):
    system, (step, make) = replace(SMALL, scheme=scheme), STOCK[name]
    toolbox = system.toolbox(CURVE)
    toolbox.register(step, make(toolbox.pset))
    before = random.getstate()
    first = system.run(CURVE, toolbox=toolbox)
    assert random.getstate() == before
    random.random()
    assert first.mean_length == system.run(CURVE, toolbox=toolbox).mean_length != system.run(CURVE).mean_length
    assert first.evaluations == 100 and first.program.size <= 60
    assert first.error == pytest.approx(error_of(printed_output(first.program, CURVE), CURVE))


def test_a_decorated_operator_obeys_the_seed():
    system = replace(SMALL, max_depth=2, generations=10)
    toolbox = system.toolbox(CURVE)
    for step in ("mate", "mutate"):
        toolbox.decorate(step, gp.staticLimit(operator.attrgetter("height"), 2))
    before = random.getstate()
    first = system.run(CURVE, toolbox=toolbox)
    assert random.getstate() == before
    random.random()
    assert system.run(CURVE, toolbox=toolbox).mean_length == first.mean_length <= 7


@pytest.mark.parametrize(
    "system", [replace(SMALL, crossover_rate=0.0, mutation_rate=1.0), SIHC(max_evaluations=100)], ids=["gp", "sihc"]
)
def test_handwritten_steps_decide_what_is_made(system):
    _, seen = run_with(
        system,
        individual=lambda pset: partial(parse, "x0", pset),
        mutate=lambda pset: lambda tree: (parse(f"mul(x0, {tree})", pset),),
    )
    assert str(seen[0]) == "x0" and len(seen[-1]) > 1
    assert {node.name for tree in seen for node in tree} == {"mul", "x0"}


@pytest.mark.parametrize("scheme", ["generational", "steady_state"])
def test_a_handwritten_selection_picks_the_parents(scheme):
    picked = []

    def select(individuals, k):
        picked.append(max(individuals, key=len))
        return [picked[-1]] * k

    system = replace(SMALL, scheme=scheme, generations=2, crossover_rate=0.0, mutation_rate=1.0)
    _, seen = run_with(system, select=lambda pset: select, mutate=lambda pset: lambda tree: (tree,))
    assert picked[0] == max(seen[:20], key=len) == seen[20]
    assert all(child in picked for child in seen[20:])
    assert picked[0].fitness.values == system.toolbox(CURVE).evaluate(picked[0])


def test_a_handwritten_evaluation_steers_the_search():
    system = replace(SMALL, generations=30)
    toolbox = system.toolbox(CURVE)
    toolbox.register("evaluate", lambda tree: (abs(len(tree) - 41),))
    result = system.run(CURVE, toolbox=toolbox)
    assert (result.error, result.program.size, result.success) == (0, 41, False)


@pytest.mark.parametrize("crossover", [tools.cxTwoPoint, partial(tools.cxUniform, indpb=0.5)])
def test_list_crossovers_suit_chromosomes(crossover):
    system = GEP(population_size=20, generations=3, head_length=5)
    result, seen = run_with(system, mate=lambda pset: crossover)
    assert len(seen) == 60 and seen != run_with(system)[1]
    assert result.error == pytest.approx(error_of(printed_output(result.program, CURVE), CURVE))


def test_cgp_lets_an_equal_child_replace_its_parent_and_sihc_does_not():
    for system, expected in [(CGP(nodes=5, mutation_rate=1.0, max_evaluations=21), 5), (SIHC(max_evaluations=21), 1)]:
        toolbox, parents = system.toolbox(CURVE), set()

        def mutate(parent, own=toolbox.mutate, parents=parents):
            parents.add(str(parent))
            return own(parent)

        toolbox.register("mutate", mutate)
        toolbox.register("evaluate", lambda individual: (1.0,))
        system.run(CURVE, toolbox=toolbox)
        assert len(parents) == expected


def test_sihc_restarts_after_max_mutations():
    starts = []
    system = SIHC(max_mutations=9, max_evaluations=45)
    run_with(system, individual=lambda pset: lambda: starts.append(0) or parse("x0", pset))
    assert len(starts) == 5


@pytest.mark.parametrize(
    ("system", "step", "function", "message"),
    [
        (SMALL, "mutate", lambda tree: (list(tree)[1:],), "exactly its arguments"),
        (SMALL, "mutate", lambda tree: tree, "must return a tuple"),
        (SMALL, "mate", lambda first, second: None, "must return a tuple"),
        (SMALL, "individual", lambda: [gp.Terminal(0.5, False, object)], "not in the toolbox's primitive set"),
        (SMALL, "evaluate", lambda tree: 1.0, "tuple of one error"),
        (SMALL, "evaluate", lambda tree: (-1.0,), "not negative"),
        (SMALL, "select", lambda individuals, k: [], "chose no individuals"),
        (SMALL, "select", lambda individuals, k: [copy.deepcopy(individuals[0])], "not copies"),
        (GEP(population_size=5), "mutate", lambda genes: (genes[::-1],), "only terminals in the tails"),
        (CGP(nodes=9), "mutate", lambda graph: ([graph[0], 29, *graph[2:]],), "inputs that come before it"),
    ],
)
def test_a_faulty_step_is_named_before_compiled_code_sees_its_work(system, step, function, message):
    toolbox = system.toolbox(CURVE)
    toolbox.register(step, function)
    with pytest.raises(ValueError, match=message):
        system.run(CURVE, toolbox=toolbox)


@pytest.mark.parametrize(
    ("selection", "shares"), [("roulette", [4 / 7, 2 / 7, 1 / 7, 0]), ("tournament", [7 / 16, 5 / 16, 3 / 16, 1 / 16])]
)
def test_selection_has_its_exact_probabilities(selection, shares):
    toolbox, rng = GP(selection=selection).toolbox(CURVE), random.Random(0)
    population = [toolbox.individual(rng) for _ in range(4)]
    for individual, error in zip(population, [0, 1, 3, np.inf], strict=True):
        individual.fitness.values = (error,)
    chosen = toolbox.select(population, 40_000, rng)
    assert [np.mean([one is each for one in chosen]) for each in population] == pytest.approx(shares, abs=0.01)


@pytest.mark.parametrize("system", [GP(), GEP(), CGP(nodes=20)], ids=["gp", "gep", "cgp"])
def test_steps_and_individuals_can_be_sent_to_a_process_pool(system):
    toolbox = system.toolbox(CURVE)
    individual = toolbox.individual(random.Random(0))
    individual.fitness.values = toolbox.evaluate(individual)
    evaluate, loaded = pickle.loads(pickle.dumps((toolbox.evaluate, individual)))
    assert evaluate(loaded) == loaded.fitness.values == individual.fitness.values


def test_boolean_primitives_take_pythons_own_truth_values():
    pset = GP().toolbox(parity(2)).pset
    nand = gp.compile(parse("nand(x0, x1)", pset), pset)
    assert [nand(True, True), nand(True, False), nand(1, 1), nand(0, 0)] == [False, True, False, True]


def lengths_under_lexicase(evaluate, loop):
    """Return the mean length of the last individuals that a search evaluates."""
    system, lengths = GP(population_size=40, generations=8, selection="lexicase", stop_when_solved=False), []
    toolbox = system.toolbox(CURVE)
    own = toolbox.evaluate
    toolbox.register("evaluate", lambda tree: lengths.append(len(tree)) or evaluate(tree, own))
    if loop == "deap":
        random.seed(0)
        algorithms.eaSimple(toolbox.population(n=40), toolbox, 0.9, 0, 7, verbose=False)
    else:
        if loop == "sel_lexicase":
            toolbox.register("select", sel_lexicase)
        system.run(CURVE, toolbox=toolbox)
    return np.mean(lengths[-30:])


@pytest.mark.parametrize("loop", ["ours", "sel_lexicase", "deap"])
def test_lexicase_follows_a_registered_evaluation(loop):
    def with_errors(error):
        def evaluate(tree, own):
            tree.errors = np.full(len(CURVE.y), error(tree))
            return own(tree)

        return evaluate

    for short, long in [
        (lambda tree, own: (len(tree),), lambda tree, own: (1 / len(tree),)),
        (with_errors(len), with_errors(lambda tree: 1 / len(tree))),
    ]:
        assert 10 * lengths_under_lexicase(short, loop) < lengths_under_lexicase(long, loop)


def test_lexicase_keeps_the_rows_errors_when_an_evaluation_only_watches():
    system = replace(SMALL, selection="lexicase")
    watched, plain = run_with(system)[0], system.run(CURVE)
    assert (str(watched.program), watched.mean_length) == (str(plain.program), plain.mean_length)


def test_lexicase_refuses_errors_that_are_not_one_for_each_row():
    with pytest.raises(ValueError, match="each of the 21 rows"):
        lengths_under_lexicase(lambda tree, own: setattr(tree, "errors", [1, 2]) or own(tree), "ours")
