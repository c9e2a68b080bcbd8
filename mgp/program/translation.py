"""From an expression back to a tree of built-in primitives: for seeding a search, and for users' own primitives."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

from mgp.program.expression import Call, Expression, Product, Sum, Variable, columns_used
from mgp.program.parsing import parse_typed
from mgp.program.primitives import ARGUMENT_NAMES, FIRST, OPCODES, Real
from mgp.program.tree import Function, Node, Symbol, function, leaf

MOST_NODES_IN_A_PRIMITIVE = 40
_PRIMITIVE_OF = {"max": "maximum", "pow": "power"}


class Translator(NamedTuple):
    """`constant` makes a leaf of fixed value. Roots, powers and logarithms come back guarded by absolute values."""

    constant: Callable[[float], Node]

    def __call__(self, expression: Expression, weight: float = 1.0, offset: float = 0.0) -> list[Node]:
        if isinstance(expression, float):
            return [self.constant(weight * expression + offset)]
        if isinstance(expression, Sum) and len(expression.terms) == 1:
            (term, coefficient), constant = expression.terms[0], expression.constant
            return self(term, weight * coefficient, weight * constant + offset)
        top, *rest = self._plain(expression)
        return [top.with_edge(weight * top.weight, weight * top.offset + offset), *rest]

    def _plain(self, expression: Expression) -> list[Node]:
        match expression:
            case Variable(column):
                return [leaf(column)]
            case Sum(constant, terms):
                top, *rest = _folded("add", [self(term, coefficient) for term, coefficient in terms])
                return [top.with_edge(1.0, constant), *rest]
            case Product(factors):
                above, below = ([self._power(base, abs(p)) for base, p in factors if p * side > 0] for side in (1, -1))
                numerator = _folded("mul", above) if above else self(1.0)
                return [function("div"), *numerator, *_folded("mul", below)] if below else numerator
            case Call("abs", (argument,)):
                return [function("power"), *self(argument), *self(1.0)]
            case Call("log" | "pow" as name, (Call("abs", (argument,)), *others)):
                return self._plain(Call(name, (argument, *others)))
            case Call(name, args) if (name := _PRIMITIVE_OF.get(name, name)) in OPCODES:
                return [function(name), *(node for arg in args for node in self(arg))]
        raise ValueError("Comparisons and sign have no slope to tune by. A steep tanh can stand in for them.")

    def _power(self, base: Expression, exponent: float) -> list[Node]:
        if exponent == 1:
            return self(base)
        if exponent % 2 == 1 and exponent != 3:  # An odd power keeps its base's sign, which `power` does not.
            return [function("mul"), *self(base), *self._power(base, exponent - 1)]
        if exponent != 3 and isinstance(base, Call) and base.function == "abs":
            base = base.args[0]
        name = {0.5: "sqrt", 2.0: "square", 3.0: "cube"}.get(exponent)
        return [function(name), *self(base)] if name else [function("power"), *self(base), *self(exponent)]


def _folded(name: str, parts: list[list[Node]]) -> list[Node]:
    return reduce(lambda left, right: [function(name), *left, *right], parts)


def own_primitive(name: str, formula: str) -> Function:
    """Return the node of a user's primitive, whose `formula` is over ``a``, or ``a`` and ``b``."""
    if not (isinstance(name, str) and name.isidentifier()) or name in OPCODES:
        raise ValueError(f"A new primitive needs a plain name that is not taken, not {name!r}")
    expression = parse_typed(formula, {each: Variable(column) for column, each in enumerate(ARGUMENT_NAMES)})
    if (used := columns_used(expression)) not in ([0], [0, 1]):
        raise ValueError(f"The primitive {name!r} must depend on a, or on a and b")
    body = tuple(Translator(lambda value: leaf(0).with_edge(0.0, value))(expression))
    if len(body) > MOST_NODES_IN_A_PRIMITIVE:
        raise ValueError(f"The primitive {name!r} has {len(body)} nodes, and may have {MOST_NODES_IN_A_PRIMITIVE}")
    return Function(Symbol(name, (Real,) * len(used), Real, FIRST, complexity=len(body), body=body))
