"""Cartesian genetic programming (Miller and Thomson, 2000), with one row of nodes.

A node is a gene for its function and one for each input, of which it has as many as any function takes, and at least
two. The genome's last gene names the output. An input is a terminal's symbol, or ``first_result`` plus the number of an
earlier node, so a graph has no cycles. Under a typed set, an input of the wrong type is read as the nearest node before
it that fits, or else as a terminal that does.
"""

import numpy as np
from numpy import uint64

from mgp.baselines.drawing import any_function, stand_in
from mgp.baselines.layout import (
    ANY_TYPE,
    ARGUMENT,
    CHECK,
    CREATE,
    EXPRESS,
    INVALID,
    LEAVES,
    MATE,
    MUTATE,
    ROOT_TYPE,
    VALID,
    Record,
    arity,
    copy,
    fits,
    write,
)
from mgp.engine.jit import inlined, refcount_free, refcount_free_kernel
from mgp.engine.splitmix import below

_USUAL_WIDTH = 3  # Genes in a node. Code in which this is a constant is a fifth faster, so it has a path of its own.


@inlined
def _locate(place: int, width: int, settings: Record) -> tuple[int, bool]:
    """Return the node that a gene belongs to, and whether it is that node's function."""
    node = int(np.int64(uint64(place) // uint64(width)))
    return node, place == node * width and node < settings.nodes


@inlined
def _gene_for(place: int, width: int, settings: Record, state: np.ndarray) -> int:
    node, is_function = _locate(place, width, settings)
    if is_function:
        return any_function(ANY_TYPE, settings, state)
    return settings.first_terminal + below(state, settings.first_result - settings.first_terminal + node)


@refcount_free_kernel(CHECK)
def check_graph(graph: np.ndarray, settings: Record) -> int:
    for place, gene in enumerate(graph):
        node, is_function = _locate(place, settings.max_arity + 1, settings)
        if is_function and not (gene < settings.first_terminal and fits(gene, ANY_TYPE, settings)):
            return INVALID
        if not (is_function or settings.first_terminal <= gene < settings.first_result + node):
            return INVALID
    return VALID if graph.size == settings.max_length else INVALID


@refcount_free_kernel(CREATE)
def random_graph(out: np.ndarray, settings: Record, state: np.ndarray) -> int:
    for place in range(out.size):
        out[place] = _gene_for(place, settings.max_arity + 1, settings, state)
    return out.size


@refcount_free_kernel(MUTATE)
def point_mutation(parent: np.ndarray, out: np.ndarray, settings: Record, state: np.ndarray) -> int:
    """Draw `mutated_genes` places, and a new gene for each."""
    copy(parent, out)
    for _ in range(settings.mutated_genes):
        place = below(state, out.size)
        if settings.max_arity + 1 == _USUAL_WIDTH:
            out[place] = _gene_for(place, _USUAL_WIDTH, settings, state)
        else:
            out[place] = _gene_for(place, settings.max_arity + 1, settings, state)
    return out.size


@refcount_free_kernel(MATE)
def one_point_crossover(
    first: np.ndarray, second: np.ndarray, out: np.ndarray, settings: Record, state: np.ndarray
) -> int:
    """Every gene keeps its place, so the child has no cycles either."""
    cut = below(state, out.size)
    return copy(first[:cut], out) + copy(second[cut:], out[cut:])


@inlined
def _slot(source: int, slots: np.ndarray, first_result: int) -> int:
    """Return the slot that holds an input, or 0 for a node that has no instruction yet."""
    return source if source < first_result else slots[uint64(source - first_result)]


@refcount_free
def _nearest_of_type(graph: np.ndarray, source: int, wanted: int, settings: Record) -> int:
    for node in range(source - settings.first_result, -1, -1):
        if fits(graph[node * (settings.max_arity + 1)], wanted, settings):
            return settings.first_result + node
    if source < settings.first_result and fits(source, wanted, settings):
        return source
    return stand_in(source, LEAVES, wanted, settings)


@inlined
def _input(graph: np.ndarray, start: int, argument: int, is_typed: bool, settings: Record) -> int:
    """Return the terminal or node that is this argument of the node whose genes begin at `start`."""
    source = int(np.int64(graph[uint64(start + 1 + argument)]))
    if is_typed:
        return _nearest_of_type(graph, source, int(np.int64(settings.arguments[graph[start], argument])), settings)
    return source


@inlined
def _express(
    graph: np.ndarray, out: np.ndarray, working: np.ndarray, width: int, is_typed: bool, settings: Record
) -> int:
    slots, path, first_result = working[: settings.nodes], working[settings.nodes :], settings.first_result
    for node in range(slots.size):
        slots[node] = 0
    last = int(np.int64(graph[-1]))
    path[0] = last = _nearest_of_type(graph, last, ROOT_TYPE, settings) if is_typed else last
    count, depth = 0, int(last >= first_result)
    while depth:
        node = path[uint64(depth - 1)] - first_result
        start = node * width
        arguments = arity(graph[uint64(start)], settings)
        leading, first, second = max(min(arguments, width - 1) - 2, 0), settings.first_terminal, settings.first_terminal
        if arguments:
            first, second = (
                _input(graph, start, leading, is_typed, settings),
                _input(graph, start, arguments - 1, is_typed, settings),
            )
        for argument in range(leading):
            source = _input(graph, start, argument, is_typed, settings)
            if not _slot(source, slots, first_result):
                first = source  # It is written first, and this node is tried again.
        left, right = _slot(first, slots, first_result), _slot(second, slots, first_result)
        if left and right:
            for argument in range(leading):
                slot = _slot(_input(graph, start, argument, is_typed, settings), slots, first_result)
                write(out, count + argument, ARGUMENT, slot, slot)
            write(out, count + leading, graph[uint64(start)], left, right)
            slots[uint64(node)] = first_result + count + leading
            count, depth = count + leading + 1, depth - 1
        else:
            path[uint64(depth)] = second if left else first
            depth += 1
    output = _slot(last, slots, first_result)
    write(out, count, 0, output, output)
    return count + 1


@refcount_free_kernel(EXPRESS)
def express_graph(graph: np.ndarray, out: np.ndarray, working: np.ndarray, settings: Record) -> int:
    """Write the active nodes, depth first from the output. The others are never read."""
    if settings.max_arity + 1 == _USUAL_WIDTH and not settings.is_typed:
        return _express(graph, out, working, _USUAL_WIDTH, False, settings)
    return _express(graph, out, working, settings.max_arity + 1, settings.is_typed != 0, settings)
