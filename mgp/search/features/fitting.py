"""Tune a child's changed trees and fit them all, unless it is hopeless, redundant, or could run wild."""

from typing import NamedTuple

import numpy as np
from numba import types

from mgp.engine.columns import ENGINE, Engine, slots_of, tape_for
from mgp.engine.jit import DOUBLES, kernel, refcount_free
from mgp.engine.levenberg import tune
from mgp.engine.programs import end_of, joined, node_count
from mgp.engine.scoring import Score, score
from mgp.engine.workspace import PROGRAM
from mgp.program.primitives import LEAF

EXACT = 1e-9  # Float32 cannot tell a smaller error from none.
_ERROR_OF_TRUST = 0.02  # The further an error falls below this, the further a model is trusted to extrapolate.


class Rules(NamedTuple):
    most_nodes: np.ndarray  # Of a tree that reads each column
    most_extrapolation: float
    steps: int
    shrinkage: float
    cases: int


_RULES = types.NamedTuple([DOUBLES, types.float64, types.int64, types.float64, types.int64], Rules)


@refcount_free
def _has_long_tree(program: np.ndarray, most_nodes: np.ndarray) -> bool:
    start = 0
    while start < program.size:
        tree = program[start : end_of(program, start)]
        start, nodes = start + tree.size, node_count(tree)
        for node in tree:
            if node.opcode == LEAF and nodes > most_nodes[node.column]:
                return True
    return False


@kernel(ENGINE, _RULES, PROGRAM, types.int64, types.float64)
def fit_child(
    engine: Engine, rules: Rules, child: np.ndarray, tuned: int, cutoff: float
) -> tuple[np.ndarray, Score] | None:
    """Return the program with all but its first `tuned` instructions tuned, and its score.

    Tuning must bring the training error under `cutoff`.
    """
    program = joined(child, child[:0])
    if tuned < program.size:
        changed = program[tuned:]
        if _has_long_tree(changed, rules.most_nodes):
            return None
        kept, tape = slots_of(engine, program[:tuned]), tape_for(engine, changed)
        if (
            not tune(changed, kept, engine.table, tape, engine.columns, engine.first_spare, rules.steps, cutoff)
            < cutoff
        ):
            return None
    scored = score(engine, slots_of(engine, program), rules.shrinkage, True, rules.cases)
    error = scored.validation_error
    allowed = rules.most_extrapolation * max(1.0, _ERROR_OF_TRUST / error)
    if scored.useless or not error < 1e3 or not (error < 10 * EXACT or scored.extrapolation <= allowed):
        return None
    return program, scored
