"""Cartesian genetic programming (Miller and Thomson, 2000), with one row of nodes.

A node is three genes: its function and its two inputs. The genome's last gene names the output. An input is a
terminal's symbol, or ``first_result`` plus the number of an earlier node, so a graph has no cycles.
"""

import numpy as np

from mgp.baselines.drawing import any_function
from mgp.baselines.functions import FIRST_TERMINAL
from mgp.baselines.layout import CREATE, EXPRESS, MATE, MUTATE, Record, arity, copy, write
from mgp.engine.jit import lean, lean_kernel
from mgp.engine.splitmix import below

NODE_GENES = 3


@lean
def _gene_for(place: int, settings: Record, state: np.ndarray) -> int:
    node = place // NODE_GENES
    if place % NODE_GENES == 0 and node < settings.nodes:
        return any_function(settings, state)
    return FIRST_TERMINAL + below(state, settings.first_result - FIRST_TERMINAL + node)


@lean_kernel(CREATE)
def random_graph(out: np.ndarray, settings: Record, state: np.ndarray) -> int:
    for place in range(out.size):
        out[place] = _gene_for(place, settings, state)
    return out.size


@lean_kernel(MUTATE)
def point_mutation(parent: np.ndarray, out: np.ndarray, settings: Record, state: np.ndarray) -> int:
    """Draw `mutated_genes` places, and a new gene for each."""
    copy(parent, out)
    for _ in range(settings.mutated_genes):
        place = below(state, out.size)
        out[place] = _gene_for(place, settings, state)
    return out.size


@lean_kernel(MATE)
def one_point_crossover(
    first: np.ndarray, second: np.ndarray, out: np.ndarray, settings: Record, state: np.ndarray
) -> int:
    """Every gene keeps its place, so the child has no cycles either."""
    cut = below(state, out.size)
    return copy(first[:cut], out) + copy(second[cut:], out[cut:])


@lean
def _slot(source: int, slots: np.ndarray, settings: Record) -> int:
    """Return the slot that holds an input, or 0 for a node that has no instruction yet."""
    return int(np.int64(source)) if source < settings.first_result else slots[source - settings.first_result]


@lean_kernel(EXPRESS)
def express_graph(graph: np.ndarray, out: np.ndarray, working: np.ndarray, settings: Record) -> int:
    """Write the active nodes, depth first from the output. The others are never read."""
    slots, path = working[: settings.nodes], working[settings.nodes :]
    for node in range(slots.size):
        slots[node] = 0
    path[0] = graph[-1]
    count, depth = 0, int(graph[-1] >= settings.first_result)
    while depth:
        node = path[depth - 1] - settings.first_result
        genes = graph[NODE_GENES * node :]
        function, first, second = genes[0], genes[1], genes[arity(genes[0])]
        left, right = _slot(first, slots, settings), _slot(second, slots, settings)
        if left and right:
            write(out, count, function, left, right)
            slots[node] = settings.first_result + count
            count, depth = count + 1, depth - 1
        else:
            path[depth] = second if left else first
            depth += 1
    output = _slot(graph[-1], slots, settings)
    write(out, count, 0, output, output)
    return count + 1
