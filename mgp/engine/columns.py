"""The engine's memory for one table, with a cache of trees' columns that never changes a result."""

from dataclasses import dataclass

import numpy as np
from numba import types
from numpy import float32, uint32, uint64

from mgp.engine.features import write_feature
from mgp.engine.jit import FLOAT_ROWS, INDICES, helper, kernel, refcount_free
from mgp.engine.programs import Nodes, end_of, plain, tree_count
from mgp.engine.references import ReferenceType, refer_to
from mgp.engine.workspace import PROGRAM, SUMMARIES, TABLE, TAPE, Record, Table, Tape, new_tape


@dataclass
class Engine:
    table: Table
    box: np.ndarray  # (inputs, 2) the range of each input over which extrapolation is measured
    sizes: np.ndarray  # The nodes that each opcode adds to a formula
    tape: Tape
    columns: np.ndarray  # The targets, then the cache, then the kernels' spare rows
    summaries: np.ndarray  # Of the cached columns
    keys: np.ndarray  # A hash table of the cached trees, whose length is a power of two. Zero marks a free place.
    slots: np.ndarray  # The row of `columns` for each key
    first_free: int
    first_spare: int


ENGINE = ReferenceType(
    Engine,
    TABLE,
    FLOAT_ROWS,
    INDICES,
    TAPE,
    FLOAT_ROWS,
    SUMMARIES,
    types.uint64[::1],
    INDICES,
    types.int64,
    types.int64,
)


@kernel(ENGINE.contents)
def share_engine(contents: tuple) -> Engine:
    return refer_to(contents, ENGINE)


@helper
def tape_for(engine: Engine, program: np.ndarray) -> Tape:
    if program.size > engine.tape.ends.size:
        engine.tape = new_tape(2 * program.size, engine.tape.values.shape[1])
    return engine.tape


@refcount_free
def _mixed(key: uint64, low: uint32, high: uint32) -> uint64:
    key = (key ^ uint64(low) ^ (uint64(high) << uint64(32))) * uint64(0x9E3779B97F4A7C15)
    return key ^ (key >> uint64(29))


@refcount_free
def _key_of(tree: Nodes) -> uint64:
    """Hash all but the root's edge. Two of a search's million trees agree by chance once in 10^9 searches."""
    key = uint64(tree.size)
    for place in range(tree.size):
        node = tree[place]
        key = _mixed(key, uint32(node.opcode), uint32(node.column))
        if place:
            key = _mixed(key, float32(node.weight).view(uint32), float32(node.offset).view(uint32))
    return key | uint64(1)


@helper
def _slot_of(engine: Engine, tree: Nodes) -> int:
    key, keys = _key_of(tree), engine.keys
    place = np.int64(key >> uint64(32)) & (keys.size - 1)
    while keys[place] and keys[place] != key:
        place = (place + 1) & (keys.size - 1)
    if not keys[place]:
        slot, tape = engine.first_free, tape_for(engine, tree)
        write_feature(
            plain(tree), engine.table, tape, engine.box, engine.sizes, engine.columns[slot], engine.summaries[slot]
        )
        keys[place], engine.slots[place], engine.first_free = key, slot, slot + 1
    return engine.slots[place]


@helper
def slots_of(engine: Engine, program: np.ndarray) -> np.ndarray:
    """Return the rows of `columns` that hold the targets and then the trees' outputs, until the next look-up."""
    targets, keys = len(engine.table.targets), engine.keys
    slots = np.empty(targets + tree_count(program), np.int64)
    if engine.first_free + slots.size - targets > engine.first_spare:
        engine.first_free = targets
        for place in range(keys.size):
            keys[place] = 0
    start = 0
    for place in range(slots.size):
        if place < targets:
            slots[place] = place
        else:
            stop = end_of(program, start)
            slots[place], start = _slot_of(engine, program[start:stop]), stop
    return slots


@helper
def summary_of(engine: Engine, nodes: Nodes) -> Record:
    """Return the `Summary` of a subtree, before its edge. It holds until the next look-up."""
    return engine.summaries[slots_of(engine, nodes)[-1]]


@kernel(ENGINE, PROGRAM)
def look_up(engine: Engine, program: np.ndarray) -> np.ndarray:
    return slots_of(engine, program)
