"""A placeholder for a number. Its arithmetic records what Python's would give, and raises where Python's would."""

import math
from collections.abc import Callable
from typing import Any, NoReturn

from mgp.baselines.machine import BOOL, FLOAT, INT, KINDS, LARGEST_INT, NOT_BOOL, NOT_WHOLE, NUMPY
from mgp.baselines.tracing import Operand, Trace, possible


def kind_of(value: Any) -> int | None:
    """Return the kind of a number that a double holds exactly, or None for anything else."""
    kind = KINDS.get(type(value))
    return kind if kind is None or kind & NOT_WHOLE or abs(int(value)) <= LARGEST_INT else None


def _both_ways(method: Callable[[Number, Number], Number]) -> tuple[Callable[..., Number], ...]:
    """Return an operator, and its reflection, that also take a plain number."""
    return (lambda a, b: method(a, a.like(b))), (lambda a, b: method(a.like(b), a))


class Number:
    """A column of values, with the column of their kinds."""

    __array_ufunc__ = None  # NumPy's scalars then leave their operators to this class.

    def __init__(self, trace: Trace, value: Operand, kind: Operand) -> None:
        self.trace, self.value, self.kind = trace, value, kind

    def like(self, other: Any) -> Number:
        """Return `other` as a placeholder of the same trace."""
        return lifted(self.trace, other)

    def has(self, bit: int) -> Operand:
        return self.trace("and", self.kind, bit)

    def joined(self, other: Number) -> Number:
        """Return this number with the kind that it shares with `other` in arithmetic."""
        return Number(self.trace, self.value, self.trace("or", self.kind, other.kind))

    def computed(self, value: Operand, *, may_grow: bool = False, may_be_minus_zero: bool = False) -> Number:
        """Return the result of arithmetic on numbers of this kind."""
        trace = self.trace
        trace.leave_to_python(trace("equal", self.kind, NUMPY | BOOL))  # To NumPy, True + True is True.
        kind = trace("or", self.kind, NOT_BOOL)
        if not all(int(each) & NOT_WHOLE for each in possible(kind) or [INT]):
            value = trace("unsigned_zero", value, kind) if may_be_minus_zero else value
            if may_grow:
                trace.sizes_to_check[value, kind] = None
        return Number(trace, value, kind)

    def raise_if(self, condition: Operand, error: type[Exception]) -> None:
        """Raise where the condition holds, unless the number is NumPy's, which only warns."""
        if self.trace.decide(self.trace("where", self.has(NUMPY), 0, condition)):
            raise error

    def is_finite(self) -> Operand:
        return self.trace("less", self.trace("abs", self.value), math.inf)

    def rounded(self, value: Operand) -> Number:
        """Return as an ``int`` this whole `value`, to which the number was rounded."""
        if self.trace.decide(self.trace("where", self.has(NOT_WHOLE), self.trace("equal", self.is_finite(), 0), 0)):
            raise OverflowError if self.trace.decide(self.trace("equal", self.value, self.value)) else ValueError
        return Number(self.trace, value, float(INT)).computed(value, may_grow=True, may_be_minus_zero=True)

    def _add(self, other: Number) -> Number:
        return self.joined(other).computed(self.trace("add", self.value, other.value), may_grow=True)

    def _subtract(self, other: Number) -> Number:
        return self.joined(other).computed(self.trace("subtract", self.value, other.value), may_grow=True)

    def _multiply(self, other: Number) -> Number:
        product = self.trace("multiply", self.value, other.value)
        return self.joined(other).computed(product, may_grow=True, may_be_minus_zero=True)

    def _divide(self, other: Number) -> Number:
        trace, both = self.trace, self.joined(other)
        both.raise_if(trace("equal", other.value, 0), ZeroDivisionError)
        return Number(trace, trace("divide", self.value, other.value), trace("or", both.kind, FLOAT))

    def _floor_division(self, other: Number) -> tuple[Number, Number]:
        """The remainder takes the divisor's sign, and the quotient is the whole number nearest to what is left."""
        trace, both, a, b = self.trace, self.joined(other), self.value, other.value
        both.raise_if(trace("equal", b, 0), ZeroDivisionError)
        trace.leave_to_python(trace("where", both.has(NUMPY), trace("equal", b, 0), 0))
        rest = trace("fmod", a, b)
        is_opposite = trace("where", rest, trace("xor", trace("less", rest, 0), trace("less", b, 0)), 0)
        exact = trace("subtract", trace("divide", trace("subtract", a, rest), b), is_opposite)
        lower = trace("floor", exact)
        nearest = trace("add", lower, trace("less", 0.5, trace("subtract", exact, lower)))
        quotient = trace("where", exact, nearest, trace("copysign", 0, trace("divide", a, b)))
        remainder = trace("copysign", trace("where", is_opposite, trace("add", rest, b), rest), b)
        return both.computed(quotient, may_be_minus_zero=True), both.computed(remainder, may_be_minus_zero=True)

    def _power(self, other: Number) -> Number:
        trace, both = self.trace, self.joined(other)
        power, is_reciprocal = trace("pow", self.value, other.value), trace("less", other.value, 0)
        are_finite = trace("and", self.is_finite(), other.is_finite())
        is_complex = trace("and", are_finite, trace("equal", trace("equal", power, power), 0))
        trace.leave_to_python(trace("where", both.has(NUMPY), 0, is_complex))
        trace.leave_to_python(trace("and", trace("equal", both.kind, NUMPY | INT), is_reciprocal))
        is_infinite = trace("and", are_finite, trace("equal", trace("abs", power), math.inf))
        both.raise_if(trace("and", is_infinite, trace("equal", self.value, 0)), ZeroDivisionError)
        both.raise_if(trace("where", both.has(NOT_WHOLE), is_infinite, 0), OverflowError)
        kind = trace("or", both.kind, trace("where", is_reciprocal, FLOAT, BOOL))
        return Number(trace, power, kind).computed(power, may_grow=True)

    def _bitwise(self, operation: str, other: Number) -> Number:
        both = self.joined(other)
        self.trace.leave_to_python(both.has(NOT_WHOLE))
        return Number(self.trace, self.trace(operation, self.value, other.value), both.kind)

    def _shift(self, operation: str, other: Number) -> Number:
        trace, both = self.trace, self.joined(other)
        trace.leave_to_python(both.has(NOT_WHOLE))
        trace.leave_to_python(trace("or", trace("less", other.value, 0), trace("less", 50, other.value)))
        return both.computed(trace("floor", trace(operation, self.value, trace("pow", 2, other.value))), may_grow=True)

    def _compare(self, relation: str, other: Number) -> Number:
        return Number(self.trace, self.trace(relation, self.value, other.value), self.joined(other).has(NUMPY))

    __add__, __radd__ = _both_ways(_add)
    __sub__, __rsub__ = _both_ways(_subtract)
    __mul__, __rmul__ = _both_ways(_multiply)
    __truediv__, __rtruediv__ = _both_ways(_divide)
    __floordiv__, __rfloordiv__ = _both_ways(lambda a, b: a._floor_division(b)[0])
    __mod__, __rmod__ = _both_ways(lambda a, b: a._floor_division(b)[1])
    __rpow__ = _both_ways(_power)[1]
    __and__, __rand__ = _both_ways(lambda a, b: a._bitwise("and", b))
    __or__, __ror__ = _both_ways(lambda a, b: a._bitwise("or", b))
    __xor__, __rxor__ = _both_ways(lambda a, b: a._bitwise("xor", b))
    __lshift__, __rlshift__ = _both_ways(lambda a, b: a._shift("multiply", b))
    __rshift__, __rrshift__ = _both_ways(lambda a, b: a._shift("divide", b))
    __lt__, __gt__ = _both_ways(lambda a, b: a._compare("less", b))
    __le__, __ge__ = _both_ways(lambda a, b: a._compare("less_equal", b))

    def __pow__(self, other: Any, modulus: Any = None) -> Number:
        if modulus is not None:
            self.trace.refuse("takes a modular power")
        return self._power(self.like(other))

    def __eq__(self, other: Any) -> Any:
        return self._compare("equal", self.like(other))

    def __ne__(self, other: Any) -> Any:
        same = self == other
        return Number(self.trace, self.trace("equal", same.value, 0), same.kind)

    def __bool__(self) -> bool:
        return self.trace.decide(self.value)

    def __pos__(self) -> Number:
        return self.computed(self.value)

    def __neg__(self) -> Number:
        return self.computed(self.trace("negative", self.value), may_be_minus_zero=True)

    def __abs__(self) -> Number:
        return self.computed(self.trace("abs", self.value))

    def __invert__(self) -> Number:
        trace, is_truth = self.trace, self.trace("equal", self.kind, NUMPY | BOOL)
        trace.leave_to_python(self.has(NOT_WHOLE))
        value = trace("subtract", trace("where", is_truth, 1, -1), self.value)
        return Number(trace, value, trace("where", is_truth, self.kind, trace("or", self.kind, NOT_BOOL)))

    def __floor__(self) -> Number:
        return self.rounded(self.trace("floor", self.value))

    def __ceil__(self) -> Number:
        return self.rounded(self.trace("negative", self.trace("floor", self.trace("negative", self.value))))

    def __trunc__(self) -> Number:
        return self.rounded(self.trace("copysign", self.trace("floor", self.trace("abs", self.value)), self.value))

    def __round__(self, digits: Any = None) -> Number:
        if digits is not None:
            self.trace.refuse("rounds to a number of digits")
        return self.rounded(self.trace("rint", self.value))

    def _misused(self, *_: Any) -> NoReturn:
        self.trace.refuse("uses a number as an index, a count, a key or text")

    __index__ = __float__ = __hash__ = __repr__ = __format__ = _misused

    def __getattr__(self, name: str) -> NoReturn:
        self.trace.refuse(f"uses a number's attribute {name!r}")


def lifted(trace: Trace, value: Any) -> Number:
    """Return a placeholder as it is, and a plain number as a constant one."""
    if isinstance(value, Number):
        return value
    if (kind := kind_of(value)) is None:
        trace.refuse(
            "works with an integer over 2**50" if type(value) is int else f"works with a {type(value).__name__}"
        )
    return Number(trace, float(value), float(kind))
