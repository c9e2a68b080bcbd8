"""DEAP's calling conventions, put around functions that return the trees of one child.

An operator here is written as ``trees(parent, ...)`` or ``trees(parent, other, ...)``. The decorators give it DEAP's
signature. `child_maker` takes it off again, for loops that want one child and no copies.
"""

import copy
import inspect
import random
from bisect import bisect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial, wraps
from itertools import accumulate
from typing import Any, cast

import numpy as np
from deap import gp

from mgp.operators.feedback import Feedback

# The module has a generator's methods, and obeys `random.seed` as DEAP's operators do.
GLOBAL_RANDOM = cast(random.Random, random)

Trees = list[Any]


def nodes_of(by_type: Mapping[type, list[Any]]) -> list[Any]:
    """Return each node of a set's `primitives` or `terminals` once, although it is listed under every supertype."""
    return list({id(node): node for nodes in by_type.values() for node in nodes}.values())


def defined_functions(pset: gp.PrimitiveSetTyped) -> list[str]:
    """Name the ADFs that a set calls. Its context lacks them, or holds what `gp.compileADF` last made."""

    def is_evolved(name: str) -> bool:
        return name not in pset.context or getattr(pset.context[name], "__globals__", {}).get("__builtins__", 0) is None

    return [node.name for node in nodes_of(pset.primitives) if is_evolved(node.name)]


def _child(parent: Trees, trees: Sequence[Any]) -> Trees:
    """Make an individual of the parent's class. The trees are copied, since DEAP's own operators edit in place."""
    is_tree = isinstance(parent, gp.PrimitiveTree)
    child = type(parent)(trees[0] if is_tree else [copy.deepcopy(tree) for tree in trees])
    if hasattr(parent, "fitness") and not hasattr(child, "fitness"):
        child.fitness = type(parent.fitness)()  # type: ignore[attr-defined]
    return child


def _check_call(parents: Sequence[Trees], options: dict[str, Any]) -> None:
    if not isinstance(options.get("feedback", Feedback()), Feedback):
        raise TypeError(f"feedback must be such as Feedback(gamma=0.5), not {options['feedback']!r}")
    if not hasattr(options.get("rng", random), "randrange"):
        raise TypeError(f"rng must be a random.Random, not {options['rng']!r}")
    if not all(map(len, parents)):
        raise ValueError("This operator varies a tree or a list of trees, but was given an empty one")
    if len({isinstance(parent, gp.PrimitiveTree) for parent in parents}) > 1:
        raise TypeError("One parent is a single tree, and the other a list of trees")


def _refuse_adfs(parents: Sequence[Trees], pset: Any) -> None:
    """The trees of a list are taken as features, which may change places. Without its set, an ADF has only its name."""
    trees = [tree for parent in parents for tree in parent if isinstance(tree, gp.PrimitiveTree)]
    names = [node.name for tree in trees for node in tree if type(node) is gp.Primitive and node.name[:3] == "ADF"]
    for each in pset if isinstance(pset, list | tuple) else [pset]:
        names += defined_functions(each) if type(each) in (gp.PrimitiveSet, gp.PrimitiveSetTyped) else []
    if names:
        raise ValueError(
            f"This individual has an ADF, {names[0]!r}, so its trees are not interchangeable. "
            "Wrap the operator as by_branch(operator, psets)"
        )


def _children(
    child_trees: Callable[..., Sequence[Any]], parents: Sequence[Trees], args: tuple, kwargs: dict[str, Any]
) -> tuple:
    """Return a child of each parent. A bare tree is varied as the only feature of an individual."""
    _check_call(parents, kwargs)
    is_tree = isinstance(parents[0], gp.PrimitiveTree)
    if not is_tree:
        _refuse_adfs(parents, kwargs.get("pset", args[0] if args else None))
    elif getattr(child_trees, "varies_features", False):
        raise TypeError(f"{child_trees.__name__} varies a list of trees, but was given a single tree")
    given = [[parent] for parent in parents] if is_tree else list(parents)
    orders = (given, given[::-1])
    return tuple(
        _child(parent, child_trees(*order, *args, **kwargs)) for parent, order in zip(parents, orders, strict=False)
    )


def on_features[Operator: Callable[..., Any]](child_trees: Operator) -> Operator:
    """Mark an operator that adds, drops or swaps whole trees, and so has nothing to do on a single one."""
    vars(child_trees)["varies_features"] = True
    return child_trees


def mutation(child_trees: Callable[..., Sequence[Any]]) -> Callable[..., tuple[Trees]]:
    @wraps(child_trees)
    def mutate(individual: Trees, *args: Any, **kwargs: Any) -> tuple[Trees]:
        return _children(child_trees, [individual], args, kwargs)

    vars(mutate)["child_trees"] = child_trees
    return mutate


def crossover(child_trees: Callable[..., Sequence[Any]]) -> Callable[..., tuple[Trees, Trees]]:
    @wraps(child_trees)
    def mate(first: Trees, second: Trees, *args: Any, **kwargs: Any) -> tuple[Trees, Trees]:
        return _children(child_trees, [first, second], args, kwargs)

    vars(mate)["child_trees"] = child_trees
    return mate


def by_branch(operator: Callable[..., tuple], psets: Sequence[gp.PrimitiveSetTyped]) -> Callable[..., tuple]:
    """Make an operator on single trees vary individuals with ADFs, whose trees belong to `psets` in that order.

    It varies one branch, drawn at random and the same in both parents, and gets that branch's set if it takes a `pset`.
    """
    takes_pset = "pset" in inspect.signature(operator).parameters

    def vary(*parents: Trees, **options: Any) -> tuple:
        if any(isinstance(parent, gp.PrimitiveTree) or len(parent) != len(psets) for parent in parents):
            raise ValueError(f"An individual must be a list of {len(psets)} trees, one for each primitive set")
        branch = options.get("rng", random).randrange(len(psets))
        own = {"pset": psets[branch]} if takes_pset else {}
        varied = operator(*(copy.deepcopy(parent[branch]) for parent in parents), **own, **options)
        return tuple(
            _child(parent, [*parent[:branch], tree, *parent[branch + 1 :]])
            for parent, tree in zip(parents, varied, strict=True)
        )

    return vary


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed the generators of `random` and `numpy.random`, and put their state back afterwards."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(random.getrandbits(32))  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


def takes_rng(step: Callable[..., Any]) -> bool:
    """A decorator may draw from the global generators, whatever the signature of the step that it wraps."""
    return not hasattr(step, "__wrapped__") and "rng" in inspect.signature(step).parameters


def seeded(step: Callable[..., Any]) -> Callable[..., Any]:
    """Make any toolbox step take an ``rng``. For one with no such parameter, it seeds the global generators."""
    if takes_rng(step):
        return step

    def call(*args: Any, rng: random.Random) -> Any:
        with seeded_globals(rng.getrandbits(64)):
            return step(*args)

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
