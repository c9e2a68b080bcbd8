"""From a term to its expression in the user's units, with constants no longer than the data can tell apart."""

import math
from collections.abc import Sequence

from mgp.engine.factors import Shape
from mgp.program.algebra import call, linear, product
from mgp.program.expression import Expression, Variable
from mgp.search.terms.inputs import Category, Number
from mgp.search.terms.term import Factor


def express_term(factors: Sequence[Factor], inputs: Sequence[Number | Category], resolution: float) -> Expression:
    """Return a term up to its scale and, if it has one factor, a constant. Constants move by `resolution` at most."""
    return product([(_express_factor(each, inputs[each.input], resolution), 1.0) for each in factors])


def _rounded(value: float, resolution: float) -> float:
    return round(value, -math.floor(math.log10(2 * resolution)))


def _express_factor(factor: Factor, source: Number | Category, resolution: float) -> Expression:
    if isinstance(source, Category):
        dummies = [dummy for level, dummy in enumerate(source.dummies, 1) if factor.levels >> level & 1]
        return linear(
            [(Variable(dummy, nonnegative=True), 1.0) for dummy in dummies], _rounded(factor.offset, resolution / 4)
        )
    shape, scale, offset, unit = Shape(factor.shape), factor.scale, factor.offset, source.unit
    is_amount = shape in (Shape.LOG, Shape.POWER)
    x = linear([(Variable(column, is_amount), coefficient) for column, coefficient in source.columns])
    knot = _rounded(source.origin + factor.knot * unit, resolution * unit / max(scale, 1))
    # A factor is `size` times smaller in the search than it is here, where its input is not divided by the unit.
    size = 1.0
    match shape:
        case Shape.LINE:
            return linear([(x, 1.0)], _rounded(offset * unit - source.origin, resolution * unit))
        case Shape.ABOVE | Shape.BELOW:
            side = 1.0 if shape == Shape.ABOVE else -1.0
            level = _rounded(offset * unit - knot, resolution * unit) if factor.shifted else -knot
            return linear([(call("max", linear([(x, side)]), side * knot), side)], level)
        case Shape.SQUARE:
            value, size = product([(linear([(x, 1.0)], -knot), 2.0)]), unit**2
        case Shape.STEP:
            steepness = _rounded(scale / unit, resolution * scale / unit)
            value = call("tanh", linear([(x, steepness)], -steepness * knot))
        case Shape.BUMP:
            steepness = _rounded((scale / unit) ** 2, resolution * (scale / unit) ** 2)
            value = call("exp", linear([(product([(linear([(x, 1.0)], -knot), 2.0)]), -steepness)]))
        case Shape.LOG:
            value = call("log", linear([(x, 1.0)], _rounded(scale * unit, resolution * scale * unit)))
            offset -= math.log(unit)
        case _:
            exponent = _rounded(scale, resolution / 4)
            value, size = product([(x, exponent)]), unit**exponent
    return linear([(value, 1.0)], _rounded(offset * size, resolution * size))
