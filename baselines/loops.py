"""The inner loops of every system. They are always compiled, and call out to any step that is a Python function.

One evaluation is one individual made and given an error, even if a copy can take that error from its parent.
"""

import numpy as np
from numba import types

from mgp.baselines.intrinsics import call_python
from mgp.baselines.layout import INVALID, POPULATION, RUN, STEPS, VALID, Population, Run, Steps, copy
from mgp.baselines.selection import contest
from mgp.engine.jit import INDICES, inlined, refcount_free_kernel
from mgp.engine.splitmix import uniform

PARENT, CHAMPION, CHILD = range(3)  # The rows of the small population that a single lineage works in.
_OVERSIZED = "toolbox.individual made a tree that is over max_length or max_height"
_FAULTY_STEP = (
    "A step written in Numba made an individual that is not valid, or raised an exception, which is printed above"
)


@inlined
def is_over(run: Run) -> bool:
    return run.progress.evaluations >= run.settings.budget or run.progress.best_error <= run.settings.goal


@inlined
def _count(run: Run, length: int) -> None:
    run.progress.evaluations += 1
    run.progress.total_length += length


@inlined
def _checked(steps: Steps, run: Run, length: int, parent: np.ndarray, out: np.ndarray) -> int:
    """Look over a child that a user's compiled step may have made, since no other kernel checks an index."""
    verdict = steps.check(out[:length], run.settings) if run.settings.checks_children else VALID
    if verdict == INVALID:
        raise ValueError(_FAULTY_STEP)
    return length if verdict == VALID else copy(parent, out)


@inlined
def _mate(steps: Steps, run: Run, first: np.ndarray, second: np.ndarray, out: np.ndarray) -> int:
    if run.callbacks.mate:
        return int(call_python(run.callbacks.mate, (first, second, out)))
    return _checked(steps, run, steps.mate(first, second, out, run.settings, run.state), first, out)


@inlined
def _mutate(steps: Steps, run: Run, parent: np.ndarray, out: np.ndarray) -> int:
    if run.callbacks.mutate:
        return int(call_python(run.callbacks.mutate, (parent, out)))
    return _checked(steps, run, steps.mutate(parent, out, run.settings, run.state), parent, out)


@inlined
def _express(steps: Steps, run: Run, population: Population, index: int) -> int:
    return steps.express(population.genomes[index, : population.lengths[index]], run.code, run.slots, run.settings)


@inlined
def _score(steps: Steps, run: Run, population: Population, index: int, size: int) -> None:
    """Give an error to the individual whose `size` instructions are in `run.code`, and keep it if it is the best."""
    genome, code, progress = population.genomes[index, : population.lengths[index]], run.code[:size], run.progress
    error = steps.evaluate(genome, code, run.cases, population.case_errors[index])
    if np.isnan(error):
        error = call_python(run.callbacks.evaluate, (genome, population.case_errors[index]))
    population.errors[index] = error
    _count(run, genome.size)
    progress.computed += 1
    if error < progress.best_error:
        progress.best_error, progress.best_length = error, copy(genome, run.best_genome)
        improvement = run.improvements[progress.improvements]
        improvement["evaluation"], improvement["error"] = progress.evaluations, error
        progress.improvements += 1
        if run.callbacks.improved:
            call_python(run.callbacks.improved, (genome,))


@inlined
def _score_new(steps: Steps, run: Run, population: Population, index: int) -> None:
    size = _express(steps, run, population, index) if run.settings.evaluate_reads_code else 0
    _score(steps, run, population, index, size)


@inlined
def _create(steps: Steps, run: Run, population: Population, index: int) -> None:
    if run.callbacks.create:
        population.lengths[index] = int(call_python(run.callbacks.create, (population.genomes[index],)))
    else:
        out = population.genomes[index]
        length = _checked(steps, run, steps.create(out, run.settings, run.state), out[:0], out)
        if not length:
            raise ValueError(_OVERSIZED)
        population.lengths[index] = length
    population.ages[index] = 0
    _score_new(steps, run, population, index)


@inlined
def _move(source: Population, origin: int, target: Population, index: int) -> None:
    target.lengths[index] = copy(source.genomes[origin, : source.lengths[origin]], target.genomes[index])
    target.errors[index], target.ages[index] = source.errors[origin], source.ages[origin]
    copy(source.case_errors[origin], target.case_errors[index])


@inlined
def _make_child(steps: Steps, run: Run, parents: Population, pair: np.ndarray, young: Population, index: int) -> None:
    """Cross, mutate or copy the first of a pair of parents into `young[index]`, and score the child."""
    settings, out, draw = run.settings, young.genomes[index], uniform(run.state)
    first, second = pair[0], pair[1]
    genome, age = parents.genomes[first, : parents.lengths[first]], parents.ages[first]
    if draw < settings.crossover_rate:
        other, age = parents.genomes[second, : parents.lengths[second]], max(age, parents.ages[second])
        if settings.mutates_after_crossover:
            length = _mate(steps, run, genome, other, run.crossed)
            young.lengths[index] = _mutate(steps, run, run.crossed[:length], out)
        else:
            young.lengths[index] = _mate(steps, run, genome, other, out)
    elif draw < settings.crossover_rate + settings.mutation_rate:
        young.lengths[index] = _mutate(steps, run, genome, out)
    else:
        _move(parents, first, young, index)
        _count(run, genome.size)
        return
    young.ages[index] = age
    _score_new(steps, run, young, index)


@refcount_free_kernel(types.void(STEPS, RUN, POPULATION))
def populate(steps: Steps, run: Run, population: Population) -> None:
    """Fill the population with random individuals."""
    for index in range(population.errors.size):
        if not is_over(run):
            _create(steps, run, population, index)


@refcount_free_kernel(types.void(STEPS, RUN, POPULATION, INDICES, POPULATION))
def breed(steps: Steps, run: Run, parents: Population, chosen: np.ndarray, young: Population) -> None:
    """Fill `young` with a child of each two of the `chosen` parents."""
    for index in range(young.errors.size):
        if not is_over(run):
            _make_child(steps, run, parents, chosen[2 * index :], young, index)


@refcount_free_kernel(types.void(STEPS, RUN, POPULATION, INDICES, POPULATION))
def replace_steadily(steps: Steps, run: Run, population: Population, pair: np.ndarray, young: Population) -> None:
    """Make as many children as there are individuals. Each at once replaces the loser of a tournament."""
    for _ in range(population.errors.size):
        if not is_over(run):
            if run.callbacks.select:
                call_python(run.callbacks.select, (pair,))
            else:
                steps.select(population, pair, run.settings, run.state)
            _make_child(steps, run, population, pair, young, 0)
            _move(young, 0, population, contest(population.errors, run.settings.tournament_size, -1, run.state))


@inlined
def _is_same(code: np.ndarray, other: np.ndarray) -> bool:
    if code.size != other.size:
        return False
    for step in range(code.size):
        ours, theirs = code[step], other[step]
        if ours["function"] != theirs["function"] or ours["left"] != theirs["left"] or ours["right"] != theirs["right"]:
            return False
    return True


@inlined
def _mutate_parent(steps: Steps, run: Run, family: Population, parent_size: int) -> int:
    """Make and score `family[CHILD]`. A child that expresses the same code as its parent is not run again."""
    parent = family.genomes[PARENT, : family.lengths[PARENT]]
    family.lengths[CHILD] = _mutate(steps, run, parent, family.genomes[CHILD])
    size = _express(steps, run, family, CHILD)
    if _is_same(run.code[:size], run.parent_code[:parent_size]):
        family.errors[CHILD] = family.errors[PARENT]
        _count(run, family.lengths[CHILD])
    else:
        _score(steps, run, family, CHILD, size)
    return size


@inlined
def _note_parent(steps: Steps, run: Run, family: Population) -> int:
    return copy(run.code[: _express(steps, run, family, PARENT)], run.parent_code)


@refcount_free_kernel(types.void(STEPS, RUN, POPULATION))
def one_plus_lambda(steps: Steps, run: Run, family: Population) -> None:
    """The best of `offspring` mutants replaces their parent unless it is worse, so neutral changes pile up."""
    _create(steps, run, family, PARENT)
    while not is_over(run):
        parent_size = _note_parent(steps, run, family)
        _move(family, PARENT, family, CHAMPION)
        for _ in range(run.settings.offspring):
            if not is_over(run):
                _mutate_parent(steps, run, family, parent_size)
                if family.errors[CHILD] <= family.errors[CHAMPION]:
                    _move(family, CHILD, family, CHAMPION)
        _move(family, CHAMPION, family, PARENT)


@refcount_free_kernel(types.void(STEPS, RUN, POPULATION))
def climb(steps: Steps, run: Run, family: Population) -> None:
    """Accept only mutants that are better, and start afresh after `max_mutations`, however many were accepted."""
    while not is_over(run):
        _create(steps, run, family, PARENT)
        parent_size = _note_parent(steps, run, family)
        for _ in range(run.settings.max_mutations):
            if is_over(run):
                break
            size = _mutate_parent(steps, run, family, parent_size)
            if family.errors[CHILD] < family.errors[PARENT]:
                _move(family, CHILD, family, PARENT)
                parent_size = copy(run.code[:size], run.parent_code)
