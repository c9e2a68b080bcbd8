"""A law as the kernels read it."""

from enum import Enum

import numpy as np

from mgp.engine.power_products import SUM, TERM, Program, Sample, Trace, linearise
from mgp.search.laws.nodes import Factor, Node, Term, prefix_order, whole
from mgp.search.laws.normal_form import HOMOGENEOUS
from mgp.search.laws.table import Table


class Relax(Enum):
    """Which exponents are fitted as real numbers."""

    UNROUND = "those that are not round"
    PRESENT = "those of the inputs that a term already has"
    POWERS = "those that are not round, and the powers of sums"
    ALL = "all, so that any input can enter any term"


def encode(law: Factor, table: Table, relax: Relax = Relax.UNROUND) -> Program:
    nodes, blank = prefix_order(law), (0.0,) * table.width
    ends, is_fitted = [0] * len(nodes), [True] * len(nodes)
    for place in range(len(nodes) - 1, -1, -1):
        node, end = nodes[place], place + 1
        for _ in node[2]:
            end = ends[end]
        ends[place] = end
        if isinstance(node, Factor):
            is_fitted[place] = node.power % 0.5 != 0 or (relax is Relax.POWERS and node.function == SUM and place > 0)
            is_fitted[place + 1] = place == 0 or node.function not in HOMOGENEOUS
    functions = np.array([TERM if isinstance(node, Term) else node.function for node in nodes])
    numbers = np.array([(node[0], *node[1]) if isinstance(node, Term) else (node.power, *blank) for node in nodes])
    free = numbers % 0.5 != 0 if relax in (Relax.UNROUND, Relax.POWERS) else numbers != 0
    if relax is Relax.ALL:
        free[:, 1:] |= table.relaxable & (functions == TERM)[:, None]
    free &= np.array(is_fitted)[:, None]
    free[:, 0] = is_fitted
    odd = (numbers[:, 1:] % 2 == 1) & table.is_signed
    return Program(functions, np.array(ends), numbers, free, odd)


def decode(program: Program) -> Factor:
    stack: list[tuple[int, Node]] = []
    rows = zip(program.functions.tolist(), program.ends.tolist(), (program.numbers + 0.0).tolist(), strict=True)
    for place, (function, end, (number, *exponents)) in reversed(list(enumerate(rows))):
        children: list = []
        while stack and stack[-1][0] < end:
            children.append(stack.pop()[1])
        if function == TERM:
            stack.append((place, Term(number, tuple(exponents), tuple(children))))
        else:
            stack.append((place, Factor(function, number, tuple(children))))
    return whole(*stack[0][1][2])  # type: ignore[arg-type]


def trace_of(law: Factor, table: Table, sample: Sample) -> Trace:
    return linearise(encode(law, table), sample, 0)[0]


def values_of(term: Term, table: Table, sample: Sample) -> np.ndarray:
    return trace_of(whole(term), table, sample).values[0]
