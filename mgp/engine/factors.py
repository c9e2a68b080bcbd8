"""The terms of a plain formula: products of up to three factors, each one shape of one input plus an offset.

A term is a row of `MOST_FACTORS` records of `FACTOR`, the unused ones last. The tree interpreter could evaluate it, but
knows nothing of a shape's meaning, which is what lets these kernels keep a knot among the rows and a slope to one sign.
"""

from enum import IntEnum
from typing import NamedTuple

import numba
import numpy as np
from numba import types
from numpy import float32

from mgp.engine import vector_math
from mgp.engine.jit import FLOAT_ROWS, FLOATS, kernel, reduction, refcount_free
from mgp.engine.vectors import fill, multiply, peak, standardise
from mgp.engine.workspace import Record

MOST_FACTORS = 3
MOST_LEVELS = 63  # A group of levels is the bits of one integer.


class Shape(IntEnum):
    """A function of an input u, with a knot k and a scale a. Those up to `POWER` never fall."""

    NONE = 0
    GROUP = 1  # 1 where a category has one of some levels
    LINE = 2  # u
    ABOVE = 3  # max(u - k, 0)
    BELOW = 4  # min(u - k, 0)
    STEP = 5  # tanh(a (u - k))
    LOG = 6  # log(u + a)
    POWER = 7  # u ** a
    SQUARE = 8  # (u - k) ** 2
    BUMP = 9  # exp(-(a (u - k)) ** 2)


NONE, GROUP, LINE, ABOVE, BELOW, STEP, LOG, POWER, SQUARE, BUMP = map(int, Shape)
_HAS_KNOT = np.isin(list(Shape), [ABOVE, BELOW, STEP, SQUARE, BUMP])
_HAS_SCALE = np.isin(list(Shape), [STEP, LOG, POWER, BUMP])
_NODES = np.array([0, 0, 1, 3, 5, 6, 4, 3, 5, 8])  # In the final formula
_SHAPE_FREEDOMS = np.where(np.array(list(Shape)) == BUMP, 3, 1)  # A bump has many separate places to try.
_STEEPNESS, _EXPONENTS, _MOST_SHIFT = (0.2, 8.0), (0.2, 3.0), 30.0
_MOST_CLEARANCE = 1.0  # From zero, in a factor's own ranges
_SIGN_MARGIN = 0.01  # Of a factor's range, so that rounding its constants cannot change its sign

# Only a factor that is `shifted` has an offset. One that is `preset` stands in for a line, and its shape is not tuned.
FACTOR = np.dtype(
    [("shape", "i2"), ("preset", "i2"), ("input", "i4"), ("shifted", "i4")]
    + [(name, "f4") for name in ("knot", "scale", "offset")]
    + [("levels", "i8")]
)
# New rows are expected from `low` to `high`. `direction` is that of a monotone constraint, or 0.
INPUT = np.dtype(
    [(name, "f4") for name in ("low", "high", "least_knot", "most_knot", "least_shift")]
    + [(name, "i4") for name in ("bins", "is_category", "is_binary", "direction", "columns", "has_origin")]
)
SUMMARY = np.dtype(
    [
        ("spread", "f8"),  # Zero for a term that must not be used
        ("mean", "f8"),
        ("peak", "f8"),  # How many spreads it can stray from its mean on new rows
        ("excess", "f8"),  # How many of those are beyond the training rows
        ("ridge", "f8"),
        ("gain", "f8"),  # The log-likelihood that dropping it would lose
        ("freedom", "f8"),  # Spent on choosing its shape and tuning it
        ("linear_columns", "i8"),  # How many of a linear model's it is made of, if of nothing else
        ("size", "i8"),
        ("sign", "i8"),  # That its coefficient must have, or 0
    ]
)


class Sample(NamedTuple):
    """The data of one search. Padding has weight zero."""

    values: np.ndarray  # (inputs, rows) numbers in units of their spread
    bins: np.ndarray  # (inputs, rows) the quantile bin of a number, or the level of a category
    inputs: np.ndarray  # (inputs,) of `INPUT`
    targets: np.ndarray  # (targets, rows) centred, times `roots`, with a mean sum of squares of 1
    weights: np.ndarray  # (rows,) summing to 1
    roots: np.ndarray  # (rows,) of the weights. Every column is multiplied by them, so that its Gram matrix is plain.
    inverse_counts: np.ndarray  # (rows,) 1 over the number of observations that each stands for


class Rules(NamedTuple):
    """What a term must satisfy, and what it costs in nats. The last ones are as in `mgp.search.tuning.TermTuning`."""

    observations: float
    log_unit: float  # The target's spread if it is a logarithm, or else 0
    input_freedom: float  # For choosing the input of a factor
    linear_price: float  # For one more of a linear model's columns
    curve_discount: float  # On any other term, for those that the formula has already
    node_price: float
    least_support: float
    shape_freedom: float
    parameter_freedom: float
    level_freedom: float
    adaptivity: float
    peak_power: float
    cancellation_ridge: float
    most_extrapolation: float
    extrapolation_price: float
    odd_row_share: float


TERMS, SUMMARIES = numba.from_dtype(FACTOR)[:, ::1], numba.from_dtype(SUMMARY)[::1]
SAMPLE = types.NamedTuple(
    [FLOAT_ROWS, types.uint8[:, ::1], numba.from_dtype(INPUT)[::1], FLOAT_ROWS, FLOATS, FLOATS, FLOATS], Sample
)
RULES = types.NamedUniTuple(types.float64, len(Rules._fields), Rules)


@refcount_free
def order(term: np.ndarray) -> int:
    """Count a term's factors."""
    count = 0
    while count < MOST_FACTORS and term[count].shape != NONE:
        count += 1
    return count


@refcount_free
def count_levels(levels: int) -> int:
    count = 0
    while levels:
        levels, count = levels & (levels - 1), count + 1
    return count


@refcount_free
def write_shape(factor: Record, u: np.ndarray, out: np.ndarray) -> None:
    """Write the shape of a number, without its offset."""
    shape, knot, scale, zero = factor.shape, factor.knot, factor.scale, float32(0)
    if shape == STEP:
        for row in range(u.size):
            out[row] = vector_math.tanh(scale * (u[row] - knot))
    elif shape == BUMP:
        for row in range(u.size):
            out[row] = vector_math.exp(-scale * scale * (u[row] - knot) * (u[row] - knot))
    elif shape == LOG:
        for row in range(u.size):
            out[row] = vector_math.log(u[row] + scale)
    elif shape == POWER:
        for row in range(u.size):
            out[row] = vector_math.power(u[row], scale)
    elif shape == SQUARE:
        for row in range(u.size):
            out[row] = (u[row] - knot) * (u[row] - knot)
    else:
        least, most = zero if shape == ABOVE else float32(-np.inf), zero if shape == BELOW else float32(np.inf)
        for row in range(u.size):
            out[row] = min(max(u[row] - knot, least), most)


@refcount_free
def write_slope(factor: Record, along_knot: bool, u: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    """Write a factor's slope along its knot, or else along the log of its scale, given the factor's own values."""
    shape, knot, scale, offset, zero, one = (
        factor.shape,
        factor.knot,
        factor.scale,
        factor.offset,
        float32(0),
        float32(1),
    )
    if shape == LOG:
        for row in range(u.size):
            out[row] = scale / (u[row] + scale)
    elif shape == POWER:
        for row in range(u.size):
            out[row] = scale * (values[row] - offset) * vector_math.log(max(u[row], float32(1e-20)))
    elif shape in (STEP, BUMP):
        for row in range(u.size):
            value, distance = values[row] - offset, u[row] - knot
            slope = scale * (one - value * value if shape == STEP else float32(-2) * scale * distance * value)
            out[row] = -slope if along_knot else distance * slope
    elif shape == SQUARE:
        for row in range(u.size):
            out[row] = float32(2) * (knot - u[row])
    else:
        side = one if shape == ABOVE else -one
        for row in range(u.size):
            out[row] = -one if side * (u[row] - knot) > zero else zero


@refcount_free
def write_product(term: np.ndarray, sample: Sample, factors: np.ndarray, out: np.ndarray) -> None:
    """Write a term's values, and to the rows of `factors` those of each factor."""
    fill(float32(1), out)
    for place in range(order(term)):
        factor, values = term[place], factors[place]
        if factor.shape == GROUP:
            bins, levels = sample.bins[factor.input], factor.levels
            for row in range(out.size):
                values[row] = float32((levels >> np.int64(bins[row])) & 1)
        else:
            write_shape(factor, sample.values[factor.input], values)
        offset = factor.offset
        for row in range(out.size):
            values[row] += offset
            out[row] *= values[row]


@refcount_free
def _bounds(factor: Record, sample: Sample, spare: np.ndarray) -> tuple[float, float]:
    """Return a factor's least and greatest value on new rows. Every shape is monotone on each side of its knot."""
    if factor.shape == GROUP:
        return factor.offset, 1.0 + factor.offset
    low, high = sample.inputs[factor.input].low, sample.inputs[factor.input].high
    points, values = spare[:3], spare[3:6]
    points[0], points[1], points[2] = low, min(max(factor.knot, low), high), high
    write_shape(factor, points, values)
    least, most = min(values[0], values[1], values[2]), max(values[0], values[1], values[2])
    return float(least + factor.offset), float(most + factor.offset)


@refcount_free
def free_parameters(factor: Record) -> tuple[bool, bool, bool]:
    """Say whether a factor's knot, scale and offset are tuned."""
    is_tuned = factor.preset == 0
    return is_tuned and _HAS_KNOT[factor.shape], is_tuned and _HAS_SCALE[factor.shape], factor.shifted != 0


@refcount_free
def _clip_parameters(factor: Record, source: Record) -> None:
    has_knot, has_scale, _ = free_parameters(factor)
    if has_knot:
        factor.knot = min(max(factor.knot, source.least_knot), source.most_knot)
    least, most = _EXPONENTS if factor.shape == POWER else _STEEPNESS
    if factor.shape == BUMP:  # It has two sides.
        most /= 2
    if factor.shape == LOG:
        least, most = source.least_shift, _MOST_SHIFT
    if has_scale:
        factor.scale = min(max(factor.scale, least), most)


@refcount_free
def _clip_offset(factor: Record, sample: Sample, spare: np.ndarray) -> None:
    """Keep a factor near zero. With huge offsets, a product would be two main effects in disguise."""
    low, high = _bounds(factor, sample, spare)
    allowed = _MOST_CLEARANCE * (high - low)
    factor.offset -= factor.shifted * (max(low - allowed, 0) + min(high + allowed, 0))


@refcount_free
def _keep_one_sign(factor: Record, sample: Sample, spare: np.ndarray) -> int:
    """Move a factor's offset as little as keeps the factor from changing sign, and return that sign."""
    low, high = _bounds(factor, sample, spare)
    sign = 1 if low + high > 0 else -1
    clearance, margin = min(sign * low, sign * high), _SIGN_MARGIN * (high - low)
    if clearance < (margin if factor.shifted else 0):
        factor.shifted, factor.offset = 1, factor.offset + sign * (margin - clearance)
    return sign


@refcount_free
def _make_monotone(term: np.ndarray, sample: Sample, spare: np.ndarray) -> tuple[bool, int]:
    """Say whether a term can obey the monotone constraints, and which sign its coefficient then needs.

    Its slope along an input is that of one factor times the other factors, so each of those is kept to one sign.
    """
    needed = 0
    for place in range(order(term)):
        sign = 1 * sample.inputs[term[place].input].direction  # As an int64, like the signs that multiply it
        if sign:
            for other in range(order(term)):
                sign *= _keep_one_sign(term[other], sample, spare) if other != place else 1
            if term[place].shape > POWER or sign == -needed:
                return False, 0
            needed = sign
    return True, needed


@refcount_free
def _count(term: np.ndarray, sample: Sample, rules: Rules, summary: Record) -> None:
    """Write a term's size in the final formula, and the freedom that choosing and tuning it took."""
    alone = order(term) == 1
    summary.size, summary.freedom, summary.linear_columns = 2, 0.0, 0
    for place in range(order(term)):
        factor = term[place]
        shape, members = factor.shape, max(count_levels(factor.levels), 1)
        summary.freedom += rules.level_freedom * (members - 1)
        is_curved = shape > LINE and not factor.preset
        if alone and not is_curved:
            summary.linear_columns = members
        else:
            has_knot, has_scale, _ = free_parameters(factor)
            parameters = int(has_knot) + int(has_scale) + factor.shifted
            summary.freedom += rules.input_freedom + rules.shape_freedom * _SHAPE_FREEDOMS[shape] * is_curved
            summary.freedom += rules.parameter_freedom * parameters
        if shape == GROUP:
            summary.size += 3 * members - 2 if alone else members + (members > 1 or factor.shifted) + factor.shifted
        else:
            source = sample.inputs[factor.input]
            hides_constant = shape in (ABOVE, BELOW, LOG) or (shape == LINE and source.has_origin)
            summary.size += _NODES[shape] + 2 * (factor.shifted or (hides_constant and not alone))
            summary.size += 3 * source.columns - 2 if source.columns > 1 else 0


@refcount_free
def price(summary: Record, rules: Rules) -> float:
    """Return the gain that a term must bring to be worth having. Its coefficient takes one degree of freedom."""
    selection = rules.linear_price * summary.linear_columns if summary.linear_columns else -rules.curve_discount
    return 1 + summary.freedom + selection + rules.node_price * summary.size


@reduction
def _support(column: np.ndarray, inverse_counts: np.ndarray) -> float32:
    """Return the effective number of observations behind a column of unit length. A rare mark has about its count."""
    total = float32(0)
    for row in range(column.size):
        square = column[row] * column[row]
        total += square * square * inverse_counts[row]
    return float32(1) / total


@refcount_free
def write_term(
    term: np.ndarray, sample: Sample, rules: Rules, factors: np.ndarray, out: np.ndarray, summary: Record
) -> None:
    """Bring a term's parameters within their limits, and write its column, of unit length, and its summary.

    The column is zero if the term rests on too few rows, could stray too far on new ones, or cannot be monotone.
    """
    for place in range(order(term)):
        _clip_parameters(term[place], sample.inputs[term[place].input])
        _clip_offset(term[place], sample, out)
    allowed, summary.sign = _make_monotone(term, sample, out)
    low = high = 1.0
    for place in range(order(term)):
        least, most = _bounds(term[place], sample, out)
        corners = low * least, low * most, high * least, high * most
        low, high = min(corners), max(corners)
    _count(term, sample, rules, summary)
    write_product(term, sample, factors, out)
    summary.mean, summary.spread = standardise(out, sample.weights)
    summary.peak = max(summary.mean - low, high - summary.mean) / summary.spread if summary.spread else 1.0
    # Any linear model may use a number as it is, whatever its tails.
    is_number = summary.linear_columns and not sample.inputs[term[0].input].is_binary
    bounded = summary.peak <= rules.most_extrapolation * order(term) * peak(out)
    summary.excess = max(summary.peak - peak(out), 0)
    multiply(out, sample.roots, out)
    if not (allowed and (is_number or (bounded and _support(out, sample.inverse_counts) >= rules.least_support))):
        summary.spread = 0.0
        fill(float32(0), out)


@kernel(TERMS, SAMPLE, FLOAT_ROWS)
def write_values(terms: np.ndarray, sample: Sample, out: np.ndarray) -> None:
    """Write each term's standardised values."""
    factors = np.empty((MOST_FACTORS, sample.weights.size), np.float32)
    for index in range(len(terms)):
        write_product(terms[index], sample, factors, out[index])
        standardise(out[index], sample.weights)
