"""Expressions as SymPy holds them.

SymPy's own evaluation is off throughout. It would multiply out sums and move constants out of exponentials, which
changes the rounding and can overflow.
"""

from collections.abc import Sequence

import sympy

from mgp.program.expression import Call, Constant, Expression, Product, Sum, Variable

_FUNCTIONS = {
    "abs": sympy.Abs,
    "acos": sympy.acos,
    "asin": sympy.asin,
    "atan": sympy.atan,
    "cos": sympy.cos,
    "cosh": sympy.cosh,
    "exp": sympy.exp,
    "log": sympy.log,
    "max": sympy.Max,
    "pow": sympy.Pow,
    "sign": sympy.sign,
    "sin": sympy.sin,
    "sinh": sympy.sinh,
    "tanh": sympy.tanh,
}


def to_sympy(expression: Expression, names: Sequence[str]) -> sympy.Expr:
    match expression:
        case Variable(column):
            return sympy.Symbol(names[column])
        case Sum(constant, terms):
            summands = [_scaled(coefficient, to_sympy(term, names)) for term, coefficient in terms]
            return sympy.Add(*summands, *([_number(constant)] if constant else []), evaluate=False)
        case Product(factors):
            return sympy.Mul(*(_raised(to_sympy(base, names), exponent) for base, exponent in factors), evaluate=False)
        case Call(function, args):
            return _FUNCTIONS[function](*(to_sympy(arg, names) for arg in args), evaluate=False)
        case Constant(name):
            return sympy.Symbol(name)
    return _number(expression)


def _number(value: float) -> sympy.Number:
    return sympy.Integer(int(value)) if value % 1 == 0 and abs(value) < 1e15 else sympy.Float(value, 17)


def _scaled(coefficient: float, term: sympy.Expr) -> sympy.Expr:
    return term if coefficient == 1 else sympy.Mul(_number(coefficient), *sympy.Mul.make_args(term), evaluate=False)


def _raised(base: sympy.Expr, exponent: float) -> sympy.Expr:
    power = sympy.Rational(exponent) if exponent % 0.5 == 0 else _number(exponent)
    return base if exponent == 1 else sympy.Pow(base, power, evaluate=False)
