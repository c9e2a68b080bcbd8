"""Trees in prefix order, and their operators. An offspring that would exceed `max_length` is a copy of its parent."""

import numpy as np
from numpy import uint64

from mgp.baselines.drawing import any_function, any_terminal, gap, ramped_depths, symbol_at
from mgp.baselines.layout import CREATE, EXPRESS, MATE, MUTATE, Record, arity, arity_masks, copy, exchange, write
from mgp.engine.jit import lean, lean_kernel
from mgp.engine.splitmix import below, uniform

MAX_DEPTH = 60  # `_grow` keeps a bit for each level.


@lean
def _end(tree: np.ndarray, node: int) -> int:
    """Return the index after the subtree that is rooted at `node`."""
    unfilled = 1
    while unfilled:
        unfilled += arity(tree[uint64(node)]) - 1
        node += 1
    return node


@lean
def _grow(out: np.ndarray, leaf_depths: tuple[int, int], settings: Record, state: np.ndarray) -> int:
    """Write a random tree, and return its length, or 0 if it does not fit."""
    depth = 0
    waiting = 0  # Bit d is set while a second argument at depth d is still to come.
    for node in range(out.size):
        out[node] = symbol_at(depth, leaf_depths, settings, state)
        if arity(out[node]):
            depth += 1
            waiting |= (arity(out[node]) - 1) << depth
        elif waiting:
            while not waiting >> depth:
                depth -= 1
            waiting ^= 1 << depth
        else:
            return node + 1
    return 0


@lean_kernel(CREATE)
def ramped_tree(out: np.ndarray, settings: Record, state: np.ndarray) -> int:
    """Koza's ramped half-and-half. A tree that does not fit is drawn again, one level shallower."""
    shallowest, deepest = ramped_depths(settings, state)
    length = 0
    while not length:
        length = _grow(out, (shallowest, deepest), settings, state)
        deepest -= 1
    return length


@lean_kernel(MATE)
def subtree_crossover(
    first: np.ndarray, second: np.ndarray, out: np.ndarray, settings: Record, state: np.ndarray
) -> int:
    """Replace a subtree of `first` with one of `second`. Every node is as likely a point as any other."""
    cut, donated = below(state, first.size), below(state, second.size)
    graft, rest = second[donated : _end(second, donated)], first[_end(first, cut) :]
    if cut + graft.size + rest.size > out.size:
        return copy(first, out)
    copy(first[:cut], out)
    copy(graft, out[cut:])
    return cut + graft.size + copy(rest, out[cut + graft.size :])


@lean_kernel(MUTATE)
def subtree_mutation(parent: np.ndarray, out: np.ndarray, settings: Record, state: np.ndarray) -> int:
    """Replace a subtree with one that is grown to a depth of at most `mutation_depth`."""
    cut = below(state, parent.size)
    rest = parent[_end(parent, cut) :]
    grown = _grow(out[cut : out.size - rest.size], (0, settings.mutation_depth), settings, state)
    if not grown:
        return copy(parent, out)
    return copy(parent[:cut], out) + grown + copy(rest, out[cut + grown :])


@lean
def _delete(tree: np.ndarray, length: int, start: int, stop: int) -> int:
    return start + copy(tree[stop:length], tree[start:])


@lean
def _relabel(tree: np.ndarray, node: int, settings: Record, state: np.ndarray) -> None:
    symbol = any_terminal(settings, state)
    while arity(symbol) != arity(tree[node]):
        symbol = any_function(settings, state)
    tree[node] = symbol


@lean
def _wrap(tree: np.ndarray, length: int, node: int, settings: Record, state: np.ndarray) -> int:
    """Put a random subtree at `node`, with what was there in place of one of its root's children."""
    new = tree[length:]
    grown = _grow(new, (1, max(1, settings.mutation_depth)), settings, state)
    if not grown:
        return length
    child = _end(new, 1) if below(state, arity(new[0])) else 1
    grown, end = _delete(new, grown, child, _end(new, child)), _end(tree, node)
    exchange(tree[end : length + grown], length - end)  # Now: old subtree, new symbols, the rest.
    exchange(tree[node : end + child], end - node)
    return length + grown


@lean
def _hoist(tree: np.ndarray, length: int, node: int) -> int:
    """Replace a node with its largest child."""
    if not arity(tree[node]):
        return length
    middle, end = _end(tree, node + 1), _end(tree, node)
    if end - middle > middle - node - 1:
        return _delete(tree, length, node, middle)
    return _delete(tree, _delete(tree, length, middle, end), node, node + 1)


@lean_kernel(MUTATE)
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
            length = _hoist(out, length, node)
        node -= 1 + gap(log_miss, uniform(state))
    return length


@lean_kernel(EXPRESS)
def express_tree(tree: np.ndarray, out: np.ndarray, stack: np.ndarray, settings: Record) -> int:
    # Leaves and functions alternate unpredictably, so both take one path: a leaf's instruction is written over.
    count = depth = top = 0
    first_result = settings.first_result
    for node in range(tree.size - 1, -1, -1):
        symbol = int(np.int64(tree[uint64(node)]))
        function_mask, binary_mask = arity_masks(symbol)
        stack[uint64(depth)] = top
        depth += binary_mask
        write(out, count, symbol, top, stack[uint64(depth)])
        top = max(symbol, (first_result + count) & function_mask)
        depth += 1 + function_mask
        count -= function_mask
    write(out, count, 0, top, top)
    return count + 1
