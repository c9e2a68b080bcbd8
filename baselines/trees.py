"""Trees in prefix order, and their operators. An offspring that would be too long or too high is its parent's copy."""

import numpy as np
from numpy import uint64

from mgp.baselines.drawing import any_function, any_leaf, gap, ramped_depths, symbol_at
from mgp.baselines.intrinsics import scratch
from mgp.baselines.layout import (
    ARGUMENT,
    CHECK,
    CREATE,
    EXPRESS,
    INVALID,
    MATE,
    MUTATE,
    ROOT_TYPE,
    TOO_LARGE,
    VALID,
    Record,
    arity,
    copy,
    exchange,
    fits,
    function_mask,
    write,
)
from mgp.engine.jit import inlined, python_callable, refcount_free, refcount_free_kernel
from mgp.engine.splitmix import below, uniform

MAX_DEPTH = 60  # `grow` keeps a depth in one byte, and a type without terminals adds levels.
_LEVEL = 256
_RELABELLING_DRAWS = 1000


@inlined
def subtree_end(tree: np.ndarray, node: int, settings: Record) -> int:
    """Return the index after the subtree that is rooted at `node`."""
    unfilled = 1
    while unfilled:
        unfilled += arity(tree[uint64(node)], settings) - 1
        node += 1
    return node


@python_callable
def wanted_type(tree: np.ndarray, node: int, settings: Record) -> int:
    """Return the type of the place that `node` is in. Only the symbols before it are read."""
    elder_siblings = 0
    for place in range(node - 1 if settings.is_typed else -1, -1, -1):
        if arity(tree[place], settings) > elder_siblings:
            return int(np.int64(settings.arguments[tree[place], elder_siblings]))
        elder_siblings += 1 - arity(tree[place], settings)
    return ROOT_TYPE


@refcount_free
def _height(tree: np.ndarray, settings: Record) -> int:
    depths, unfilled, height = scratch(), 1, 0
    depths[0] = 0
    for symbol in tree:
        unfilled -= 1
        depth = int(np.int64(depths[unfilled]))
        depths[unfilled] = depths[unfilled + 1] = depth + 1  # Written for leaves too, which saves a branch.
        for argument in range(2, arity(symbol, settings)):
            depths[unfilled + argument] = depth + 1
        unfilled, height = unfilled + arity(symbol, settings), max(height, depth)
    return height


@inlined
def _is_low_enough(tree: np.ndarray, settings: Record) -> bool:
    return tree.size <= settings.max_height + 1 or _height(tree, settings) <= settings.max_height


@inlined
def _child_or_parent(out: np.ndarray, length: int, parent: np.ndarray, settings: Record) -> int:
    return length if _is_low_enough(out[:length], settings) else copy(parent, out)


@refcount_free_kernel(CHECK)
def check_tree(tree: np.ndarray, settings: Record) -> int:
    unfilled = 1
    for node, symbol in enumerate(tree):
        if not (
            unfilled and fits(symbol, wanted_type(tree, node, settings) if settings.is_typed else ROOT_TYPE, settings)
        ):
            return INVALID
        unfilled += arity(symbol, settings) - 1
    if unfilled:
        return INVALID
    return VALID if tree.size <= settings.max_length and _is_low_enough(tree, settings) else TOO_LARGE


@refcount_free
def grow(out: np.ndarray, wanted: int, leaf_depths: tuple[int, int], settings: Record, state: np.ndarray) -> int:
    """Write a random tree of the `wanted` type, and return its length, or 0 if it does not fit."""
    places, waiting, depth = scratch(), 0, 0  # The depth and the type of each argument that is still to come
    for node in range(out.size):
        symbol = out[node] = symbol_at(depth, wanted, leaf_depths, settings, state)
        if arity(symbol, settings):
            depth += 1
            for argument in range(arity(symbol, settings) - 1, 0, -1):
                places[waiting] = depth * _LEVEL + settings.arguments[uint64(symbol), uint64(argument)]
                waiting += 1
            wanted = int(np.int64(settings.arguments[uint64(symbol), 0]))
        elif waiting:
            waiting -= 1
            depth, wanted = divmod(int(np.int64(places[waiting])), _LEVEL)
        else:
            return node + 1
    return 0


@refcount_free_kernel(CREATE)
def ramped_tree(out: np.ndarray, settings: Record, state: np.ndarray) -> int:
    """Koza's ramped half-and-half. A tree that does not fit is drawn again, one level shallower."""
    shallowest, deepest = ramped_depths(settings, state)
    length = 0
    while not (length and _is_low_enough(out[:length], settings)):
        length = grow(out, ROOT_TYPE, (shallowest, deepest), settings, state)
        deepest -= 1
    return length


@refcount_free
def _any_node(tree: np.ndarray, wanted: int, settings: Record, state: np.ndarray) -> int:
    """Draw the index of a node of the `wanted` type, or return -1 if there is none."""
    candidates, count = scratch(), 0
    for node, symbol in enumerate(tree):
        candidates[count] = node
        count += fits(symbol, wanted, settings)
    return int(np.int64(candidates[below(state, count)])) if count else -1


@refcount_free_kernel(MATE)
def subtree_crossover(
    first: np.ndarray, second: np.ndarray, out: np.ndarray, settings: Record, state: np.ndarray
) -> int:
    """Replace a subtree of `first` with one of `second` whose type fits. Every node is as likely as any other."""
    cut = below(state, first.size)
    if settings.is_typed:
        donated = _any_node(second, wanted_type(first, cut, settings), settings, state)
    else:
        donated = below(state, second.size)
    if donated < 0:
        return copy(first, out)
    graft, rest = second[donated : subtree_end(second, donated, settings)], first[subtree_end(first, cut, settings) :]
    if cut + graft.size + rest.size > out.size:
        return copy(first, out)
    length = copy(first[:cut], out) + copy(graft, out[cut:]) + copy(rest, out[cut + graft.size :])
    return _child_or_parent(out, length, first, settings)


@refcount_free_kernel(MUTATE)
def subtree_mutation(parent: np.ndarray, out: np.ndarray, settings: Record, state: np.ndarray) -> int:
    """Replace a subtree with one that is grown to a depth of at most `mutation_depth`."""
    cut = below(state, parent.size)
    rest, wanted = parent[subtree_end(parent, cut, settings) :], wanted_type(parent, cut, settings)
    grown = grow(out[cut : out.size - rest.size], wanted, (0, settings.mutation_depth), settings, state)
    if not grown:
        return copy(parent, out)
    return _child_or_parent(out, copy(parent[:cut], out) + grown + copy(rest, out[cut + grown :]), parent, settings)


@refcount_free
def _delete(tree: np.ndarray, length: int, start: int, stop: int) -> int:
    return start + copy(tree[stop:length], tree[start:])


@inlined
def _takes_the_same(symbol: int, other: int, settings: Record) -> bool:
    same = arity(symbol, settings) == arity(other, settings)
    for argument in range(arity(symbol, settings) * same * settings.is_typed):
        same &= settings.arguments[symbol, argument] == settings.arguments[other, argument]
    return same


@refcount_free
def _relabel(tree: np.ndarray, node: int, settings: Record, state: np.ndarray) -> None:
    wanted = wanted_type(tree, node, settings)
    symbol = any_leaf(wanted, settings, state)
    for _ in range(_RELABELLING_DRAWS):  # A constant that a user's step made may have no other of its type.
        if _takes_the_same(symbol, tree[node], settings):
            tree[node] = symbol
            return
        symbol = any_function(wanted, settings, state)


@refcount_free
def _wrap(tree: np.ndarray, length: int, node: int, settings: Record, state: np.ndarray) -> int:
    """Put a random subtree at `node`, with what was there in place of one of its root's children, if that fits."""
    new = tree[length:]
    grown = grow(new, wanted_type(tree, node, settings), (1, max(1, settings.mutation_depth)), settings, state)
    if grown < 2:
        return length
    child, argument = 1, below(state, arity(new[0], settings))
    if not fits(tree[node], settings.arguments[new[0], argument], settings):
        return length
    for _ in range(argument):
        child = subtree_end(new, child, settings)
    grown, end = _delete(new, grown, child, subtree_end(new, child, settings)), subtree_end(tree, node, settings)
    exchange(tree[end : length + grown], length - end)  # Now: old subtree, new symbols, the rest.
    exchange(tree[node : end + child], end - node)
    return length + grown


@refcount_free
def _hoist(tree: np.ndarray, length: int, node: int, settings: Record) -> int:
    """Replace a node with the largest of its children that fit its place."""
    wanted, start, stop, end = wanted_type(tree, node, settings), node, node, node + 1
    for _ in range(arity(tree[node], settings)):
        child, end = end, subtree_end(tree, end, settings)
        if end - child > stop - start and fits(tree[child], wanted, settings):
            start, stop = child, end
    if start == node:
        return length
    return _delete(tree, _delete(tree, length, stop, end) if stop < end else length, node, start)


@refcount_free_kernel(MUTATE)
def uniform_mutation(parent: np.ndarray, out: np.ndarray, settings: Record, state: np.ndarray) -> int:
    """Hit each node with probability ``node_mutations / size``, and relabel, wrap or hoist it with equal chances."""
    length, log_miss = copy(parent, out), np.log1p(-min(1.0, settings.node_mutations / parent.size))
    # Going backwards, an edit never moves a node that is still to be visited.
    node = length - 1 - gap(log_miss, uniform(state))
    while node >= 0:
        edit = below(state, 3)
        if edit == 0:
            _relabel(out, node, settings, state)
        elif edit == 1:
            length = _wrap(out, length, node, settings, state)
        else:
            length = _hoist(out, length, node, settings)
        node -= 1 + gap(log_miss, uniform(state))
    return _child_or_parent(out, length, parent, settings)


@inlined
def _express(tree: np.ndarray, out: np.ndarray, stack: np.ndarray, settings: Record, is_binary: bool) -> int:
    # Leaves and functions alternate unpredictably, so both take one path: a leaf's instruction is written over.
    count = depth = top = 0
    first_terminal, first_result = settings.first_terminal, settings.first_result
    for node in range(tree.size - 1, -1, -1):
        symbol = int(np.int64(tree[uint64(node)]))
        arguments, is_function = arity(symbol, settings), function_mask(symbol, first_terminal)
        while arguments > 2 and not is_binary:
            write(out, count, ARGUMENT, top, top)
            top, count, depth, arguments = stack[uint64(depth - 1)], count + 1, depth - 1, arguments - 1
        stack[uint64(depth)] = top
        write(out, count, symbol, top, stack[uint64(depth - (arguments >> 1))])
        top = max(symbol, (first_result + count) & is_function)
        depth += 1 - arguments
        count -= is_function
    write(out, count, 0, top, top)
    return count + 1


@refcount_free_kernel(EXPRESS)
def express_tree(tree: np.ndarray, out: np.ndarray, stack: np.ndarray, settings: Record) -> int:
    if settings.max_arity == 2:  # The constant gives this case a loop of its own, which is a third faster.
        return _express(tree, out, stack, settings, True)
    return _express(tree, out, stack, settings, False)
