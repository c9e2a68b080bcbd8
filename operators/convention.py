"""DEAP's calling conventions, put around functions that return the trees of one child.

An operator here is written as ``trees(parent, ...)`` or ``trees(parent, other, ...)``. The decorators give it DEAP's
signature. `child_maker` takes it off again, for loops that want one child and no copies.
"""

import copy
import inspect
import random
from bisect import bisect
from collections.abc import Callable, Sequence
from functools import partial, wraps
from itertools import accumulate
from typing import Any, cast

import numpy as np
from deap import gp

from mgp.operators.feedback import Feedback

# The module has a generator's methods, and obeys `random.seed` as DEAP's operators do.
GLOBAL_RANDOM = cast(random.Random, random)

Trees = list[Any]


def _child(parent: Trees, trees: Sequence[Any]) -> Trees:
    """Make an individual of the parent's class. The trees are copied, since DEAP's own operators edit in place."""
    child = type(parent)([copy.deepcopy(tree) for tree in trees])
    if hasattr(parent, "fitness") and not hasattr(child, "fitness"):
        child.fitness = type(parent.fitness)()  # type: ignore[attr-defined]
    return child


def _check_call(parents: Sequence[Trees], options: dict[str, Any]) -> None:
    if not isinstance(options.get("feedback", Feedback()), Feedback):
        raise TypeError(f"feedback must be such as Feedback(gamma=0.5), not {options['feedback']!r}")
    if not hasattr(options.get("rng", random), "randrange"):
        raise TypeError(f"rng must be a random.Random, not {options['rng']!r}")
    for parent in parents:
        if isinstance(parent, gp.PrimitiveTree):
            raise TypeError("This operator varies an individual that is a list of trees, but was given a single tree")
        if not len(parent):
            raise ValueError("This operator varies an individual that is a list of trees, but was given an empty one")


def mutation(child_trees: Callable[..., Trees]) -> Callable[..., tuple[Trees]]:
    @wraps(child_trees)
    def mutate(individual: Trees, *args: Any, **kwargs: Any) -> tuple[Trees]:
        _check_call([individual], kwargs)
        return (_child(individual, child_trees(individual, *args, **kwargs)),)

    vars(mutate)["child_trees"] = child_trees
    return mutate


def crossover(child_trees: Callable[..., Trees]) -> Callable[..., tuple[Trees, Trees]]:
    @wraps(child_trees)
    def mate(first: Trees, second: Trees, *args: Any, **kwargs: Any) -> tuple[Trees, Trees]:
        _check_call([first, second], kwargs)
        return (
            _child(first, child_trees(first, second, *args, **kwargs)),
            _child(second, child_trees(second, first, *args, **kwargs)),
        )

    vars(mate)["child_trees"] = child_trees
    return mate


def seeded(step: Callable[..., Any]) -> Callable[..., Any]:
    """Make any toolbox step take an ``rng``.

    A step with no such parameter may draw from the global generators, so they are seeded for it and then put back.
    So may a decorator, whatever the signature of the step that it wraps.
    """
    if not hasattr(step, "__wrapped__") and "rng" in inspect.signature(step).parameters:
        return step

    def call(*args: Any, rng: random.Random) -> Any:
        python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
        random.seed(rng.getrandbits(64))
        np.random.seed(rng.getrandbits(32))  # noqa: NPY002
        try:
            return step(*args)
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)  # noqa: NPY002

    return call


def child_maker(operator: Callable[..., Any]) -> Callable[..., Trees]:
    """Turn any DEAP mutation or crossover into ``trees(*parents, rng=rng)``, which leaves the parents unchanged."""
    bound = operator if isinstance(operator, partial) else partial(operator)
    plain = getattr(bound.func, "child_trees", None)
    # A decorator copies our attribute too, but then it is no longer what the function wraps.
    if plain is getattr(bound.func, "__wrapped__", None) and plain is not None:
        return partial(plain, *bound.args, **bound.keywords)
    call = seeded(operator)
    return lambda *parents, rng: [copy.deepcopy(tree) for tree in call(*map(copy.deepcopy, parents), rng=rng)[0]]


def mixture(kind: Callable[..., Any], *shares: tuple[float, Callable[..., Any]]) -> Callable[..., Any]:
    """Return a `mutation` or `crossover` that applies one of several, each with its share of the chance."""
    makers = [child_maker(operator) for _, operator in shares]
    totals = list(accumulate(share for share, _ in shares))

    def one_of(*parents: Trees, rng: random.Random = GLOBAL_RANDOM) -> Trees:
        return makers[bisect(totals, rng.random() * totals[-1])](*parents, rng=rng)

    return kind(one_of)
