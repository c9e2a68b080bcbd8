"""Templates: expressions whose numbers are named `Constant` nodes, so that a fitter can move them."""

from collections.abc import Callable, Collection, Mapping
from itertools import count

from mgp.program import literal
from mgp.program.expression import Call, Constant, Expression, Product, Sum, rebuilt, walk


def constants_in(template: Expression) -> dict[str, Constant]:
    """Return each constant once, in the order of writing."""
    return {part.name: part for part in walk(template) if isinstance(part, Constant)}


def count_constants(expression: Expression) -> int:
    """Count the numbers of a plain expression as a scientist would: the 1 of ``1 - exp(-x)`` is part of its shape."""
    return sum(abs(each.value) != 1 for each in constants_in(template_of(expression)).values())


def with_constants(template: Expression, replacements: Mapping[str, Expression]) -> Expression:
    """Return the template with something else in place of the named constants."""
    if isinstance(template, Constant):
        return replacements.get(template.name, template)
    return rebuilt(template, lambda part: with_constants(part, replacements))


def with_values(template: Expression, values: Mapping[str, float]) -> Expression:
    constants = constants_in(template)
    return with_constants(template, {name: constants[name]._replace(value=float(values[name])) for name in values})


def filled_in(template: Expression) -> Expression:
    """Return the plain expression that has each constant's value in its place."""
    return literal.mapped(template, lambda leaf: leaf.value if isinstance(leaf, Constant) else leaf)


def template_of(expression: Expression, is_fixed: Callable[[float], bool] = lambda value: False) -> Expression:
    """Name the numbers of a plain expression c1, c2 and so on, in the order of writing.

    A coefficient of ±1, a zero, and an exponent that is a half, third or quarter of a whole number belong to the shape.
    """
    numbers = count(1)

    def named(value: float) -> Constant:
        return Constant(f"c{next(numbers)}", value, is_fixed(value))

    def scaled(term: Expression, coefficient: float) -> tuple[Expression, float]:
        if abs(coefficient) == 1:
            return lifted(term), coefficient
        return literal.product([(named(coefficient), 1.0), (lifted(term), 1.0)]), 1.0

    def raised(base: Expression, exponent: float) -> tuple[Expression, float]:
        if exponent * 4 % 1 == 0 or exponent * 3 % 1 == 0:
            return lifted(base), exponent
        return Call("pow", (lifted(base), named(exponent))), 1.0

    def lifted(part: Expression) -> Expression:
        match part:
            case float(value) if value:
                return named(value)
            case Sum(constant, terms):
                return literal.linear([*(scaled(*each) for each in terms), (lifted(constant), 1.0)])
            case Product(factors):
                return literal.product([raised(*each) for each in factors])
        return rebuilt(part, lifted)

    return lifted(expression)


def linear_constants(template: Expression) -> list[str]:
    """List free constants in which the template is linear, all together. The earlier one of a product is taken."""
    found: list[str] = []
    for name, constant in constants_in(template).items():
        if not constant.fixed and _degree(template, {*found, name}) <= 1:
            found.append(name)
    return found


def _degree(template: Expression, names: Collection[str]) -> float:
    """Return the degree in the named constants, where anything above 1 stands for "not linear"."""
    match template:
        case Constant(name):
            return float(name in names)
        case Sum(_, terms):
            return max(_degree(term, names) for term, _ in terms)
        case Product(factors):
            return sum(_degree(base, names) * (1 if exponent == 1 else 2) for base, exponent in factors)
        case Call(_, args):
            return 2 * max(_degree(arg, names) for arg in args)
    return 0.0
