"""What a fit's error does not show: how a law behaves between the rows and beyond them."""

import math

import numpy as np

from mgp.engine.power_products import COS, SIN, TERM, Program, Trace, linearise
from mgp.search.laws.complexity import NATS_PER_UNIT
from mgp.search.laws.table import LawTable

_NARROW, _ARBITRARY_POWER = 0.1, 3.0  # An input's range over its size, and the added complexity of each power of it
_IDLE_WAVE = 4.0  # The added complexity of a sine of fitted frequency that does not repeat


def is_free_of_poles(program: Program, table: LawTable) -> bool:
    """Say whether a law has no spike between the rows, and no pole anywhere in their box."""
    between, anywhere = (linearise(program, probes, 0)[0] for probes in table.probes)
    low, high = table.target.min(), table.target.max()
    is_bounded = np.abs(between.values[0] - (low + high) / 2).max() < high - low
    divides_by_zero = _has_pole(program, anywhere) or (program.numbers[:, 1:][:, table.crosses_zero] < 0).any()
    return bool(is_bounded and np.isfinite(anywhere.values[0]).all() and not divides_by_zero)


def extrapolates_badly(program: Program, table: LawTable) -> bool:
    """Say whether a curve goes wrong just beyond the rows.

    It may have a pole or no value there, take a sign that the target never has, or turn back for the first time.
    """
    if table.width > 2:
        return False
    probes, is_within = table.beyond
    trace = linearise(program, probes, 0)[0]
    low, high, steps = trace.values[0].min(), trace.values[0].max(), np.diff(trace.values[0])
    turns_back = table.width == 1 and _has_both_signs(steps) and not _has_both_signs(steps[is_within[1:]])
    changes_sign = low < 0 <= table.target.min() or high > 0 >= table.target.max()
    changes_sign |= bool(table.tail and linearise(program, table.tail, 0)[0].values[0, 0] < 0)
    return bool(not high - low < math.inf or _has_pole(program, trace) or changes_sign or turns_back)


def has_alias(program: Program, trace: Trace, table: LawTable) -> bool:
    """Say whether a wave is beyond Nyquist's limit. Rows scattered over several inputs can show faster ones."""
    angles = trace.arguments[(program.functions == SIN) | (program.functions == COS)]
    limit = math.pi * table.length * (1.1 if table.width == 1 else 30)
    return bool(len(angles) and np.ptp(angles, axis=1).max() > limit)


def wave_surcharge(program: Program, trace: Trace, costs: list[float], table: LawTable) -> float:
    """A sine with a fitted constant must earn its place by repeating, and may not hide a phase in its frequency.

    `costs` has that of each node's coefficient, which is above 1 unless the coefficient is round.
    """
    surcharge = 0.0
    for place, function in enumerate(program.functions.tolist()):
        inside = costs[place : program.ends[place]]
        if function in (SIN, COS) and max(inside) > 1:
            span, nearest = np.ptp(trace.arguments[place]), np.abs(trace.arguments[place]).min()
            if (table.width == 1 and span < 0.9 * math.tau) or (len(inside) == 2 and nearest > 3 * span):
                return math.inf
            surcharge += _IDLE_WAVE if span < 2 * math.tau else math.log(span / math.tau) / NATS_PER_UNIT
    return surcharge


def origin_surcharge(program: Program, table: LawTable) -> float:
    """A lone input that varies little for its size, as a year does, has an arbitrary zero. Its powers mean nothing."""
    if table.width > 1 or np.ptp(table.inputs) > _NARROW * np.abs(table.inputs).max():
        return 0.0
    exponents, has_factors = program.numbers[:, 1], program.ends > np.arange(len(program.ends)) + 1
    return _ARBITRARY_POWER * np.count_nonzero((exponents != 0) & ((exponents != 1) | has_factors))


def _has_pole(program: Program, trace: Trace) -> bool:
    """Say whether a divisor takes both signs."""
    return any(map(_has_both_signs, trace.bases[(program.functions != TERM) & (program.numbers[:, 0] < 0)]))


def _has_both_signs(values: np.ndarray) -> bool:
    return values.min(initial=0) < 0 < values.max(initial=0)
