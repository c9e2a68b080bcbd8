"""Write an expression in any of several notations, from one walk over it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

from mgp.program.expression import FUNCTIONS, Call, Expression, Product, Sum, Variable, significant
from mgp.program.numbers import Ratio, as_ratio


class Notation(NamedTuple):
    """Templates for `str.format`. The defaults are Python's."""

    calls: Mapping[str, str]
    power: str = "{}**{}"
    root: str = "sqrt({})"
    group: str = "({})"
    times: str = "*"
    plus: str = " + "
    minus: str = " - "
    negative: str = "-"
    fraction: str | None = None  # With none, the denominator follows a slash.
    is_stacked: bool = False  # Whether an exponent is raised, and so needs no brackets
    number: Callable[[str], str] = str
    pi: str | None = None  # A notation that has it is for people, and gets round numbers such as 2/3 in that form.


def _scientific(template: str, plain: str = "{}") -> Callable[[str], str]:
    def number(text: str) -> str:
        mantissa, _, exponent = text.partition("e")
        return template.format(mantissa, int(exponent)) if exponent else plain.format(text)

    return number


_CALLS = {name: f"{name}({{}})" for name in FUNCTIONS} | {"max": "max({}, {})", "min": "min({}, {})"}
TEXT = Notation(_CALLS, pi="pi")
_ARCS = {name: f"arc{name[1:]}" for name in ("acos", "asin", "atan")}
NUMPY = Notation(
    {name: f"np.{_ARCS.get(name, name)}({{}})" for name in FUNCTIONS} | {"max": "np.maximum({}, {})"},
    root="np.sqrt({})",
)
# POWER, because a spreadsheet reads -A2^2 as (-A2)^2.
SPREADSHEET = Notation(
    {name: call.upper() for name, call in _CALLS.items()} | {"log": "LN({})", "max": "MAX({},{})", "min": "MIN({},{})"},
    power="POWER({},{})",
    root="SQRT({})",
    plus="+",
    minus="-",
    number=str.upper,
)
LATEX = Notation(
    {name: rf"\{_ARCS.get(name, name)}\left({{}}\right)" for name in FUNCTIONS}
    | {name: rf"\{name}\left({{}}, {{}}\right)" for name in ("max", "min")}
    | {"abs": r"\left|{}\right|", "sign": r"\mathrm{{sign}}\left({}\right)"},
    power="{{{}}}^{{{}}}",
    root=r"\sqrt{{{}}}",
    group=r"\left({}\right)",
    times=r" \cdot ",
    fraction=r"\frac{{{}}}{{{}}}",
    is_stacked=True,
    number=_scientific(r"{} \times 10^{{{}}}"),
    pi=r"\pi",
)
_BRACKETS = "<mrow><mo>(</mo>{}<mo>)</mo></mrow>"
MATHML = Notation(
    {name: f"<mi>{name}</mi>{_BRACKETS}" for name in FUNCTIONS}
    | {name: f"<mi>{name}</mi>" + _BRACKETS.format("{}<mo>,</mo>{}") for name in ("max", "min")}
    | {"abs": "<mrow><mo>|</mo>{}<mo>|</mo></mrow>"},
    power="<msup><mrow>{}</mrow><mrow>{}</mrow></msup>",
    root="<msqrt>{}</msqrt>",
    group=_BRACKETS,
    times="<mo>·</mo>",
    plus="<mo>+</mo>",
    minus="<mo>−</mo>",
    negative='<mo form="prefix">−</mo>',
    fraction="<mfrac><mrow>{}</mrow><mrow>{}</mrow></mfrac>",
    is_stacked=True,
    number=_scientific("<mn>{}</mn><mo>×</mo><msup><mn>10</mn><mn>{}</mn></msup>", "<mn>{}</mn>"),
    pi="<mi>π</mi>",
)


def mathml_text(name: str) -> str:
    return f"<mtext>{escape(name)}</mtext>"


@dataclass(frozen=True)
class Writer:
    notation: Notation
    names: Sequence[str] | Mapping[int, str]  # Each variable, already written in the notation
    digits: int = 17

    def __call__(self, expression: Expression) -> str:
        return "".join(self.summands(expression))

    def summands(self, expression: Expression) -> list[str]:
        """Write each term of the outer sum with its sign, so that a page can break lines between them."""
        if isinstance(expression, Sum):
            terms = [*expression.terms, *[(1.0, expression.constant)] * bool(expression.constant)]
            if terms[0][1] < 0 < expression.constant and len(terms) == 2:  # As in 1 - exp(-x)
                terms.reverse()
        else:
            terms = [(1.0, expression) if isinstance(expression, float) else (expression, 1.0)]
        notation = self.notation
        if "min" in notation.calls:
            terms = [_with_minima(term, scale) for term, scale in terms]
        signs = [("", notation.negative)] + [(notation.plus, notation.minus)] * (len(terms) - 1)
        return [
            sign[scale < 0] + self._product(term, abs(scale)) for sign, (term, scale) in zip(signs, terms, strict=True)
        ]

    def _product(self, term: Expression, scale: float) -> str:
        notation = self.notation
        factors = term.factors if isinstance(term, Product) else () if isinstance(term, float) else ((term, 1.0),)
        above = [self._factor(base, exponent) for base, exponent in factors if exponent > 0]
        below = [self._factor(base, -exponent) for base, exponent in factors if exponent < 0]
        upper, lower = self._number(scale, bool(above))
        above, below = upper + above, lower + below
        numerator, denominator = notation.times.join(above), notation.times.join(below)
        if not below:
            return numerator
        if notation.fraction:
            lone = {exponent: self(base) for base, exponent in factors if isinstance(base, Sum)}  # The bar groups them.
            numerator = lone[1] if 1 in lone and len(above) == 1 else numerator
            return notation.fraction.format(numerator, lone[-1] if -1 in lone and len(below) == 1 else denominator)
        return f"{numerator}/{notation.group.format(denominator) if len(below) > 1 else denominator}"

    def _number(self, value: float, is_followed: bool) -> tuple[list[str], list[str]]:
        """Return the factors of a positive number that go above the line, and those that go below it."""
        notation, names = self.notation, self.names.values() if isinstance(self.names, Mapping) else self.names
        ratio = as_ratio(value) if notation.pi and notation.pi not in names else None
        above, below, pi_power = ratio or Ratio(significant(value, self.digits))
        upper, lower = ([notation.number(repr(float(each)).removesuffix(".0"))] for each in (above, below))
        pi = [str(notation.pi) if abs(pi_power) == 1 else notation.power.format(notation.pi, notation.number("2"))]
        upper = upper * (above != 1 or not (is_followed or pi_power > 0)) + pi * (pi_power > 0)
        return upper, lower * (below != 1) + pi * (pi_power < 0)

    def _factor(self, base: Expression, exponent: float) -> str:
        if exponent == 0.5:
            return self.notation.root.format(self(base))
        if exponent != 1:
            return self._power(base, exponent)
        match base:
            case Variable(column):
                return self.names[column]
            case Call("pow", (inner, variable_exponent)):
                return self._power(inner, variable_exponent)
            case Call(function, args):
                return self.notation.calls[function].format(*map(self, args))
        return self.notation.group.format(self(base))

    def _power(self, base: Expression, exponent: Expression) -> str:
        return self.notation.power.format(
            self._atom(base), self(exponent) if self.notation.is_stacked else self._atom(exponent)
        )

    def _atom(self, expression: Expression) -> str:
        """Write something that binds more tightly than a power does."""
        match expression:
            case Variable() | float(0):
                return self(expression)
            case float(number) if number > 0 and self._is_one_symbol(number):
                return self(number)
            case Call(function, _) if function != "pow":
                return self(expression)
        return self.notation.group.format(self(expression))

    def _is_one_symbol(self, number: float) -> bool:
        upper, lower = self._number(number, is_followed=False)
        return len(upper + lower) == 1 and (not self.notation.is_stacked or 1e-4 <= number < 1e16)


def _with_minima(term: Expression, scale: float) -> tuple[Expression, float]:
    """Write -max(-x, -k), which is how a hinge that is flat on the right is held, as min(x, k)."""
    factors = []
    for base, exponent in term.factors if isinstance(term, Product) else ((term, 1.0),):
        match base:
            case Call("max", (Sum(0.0, ((inner, -1.0),)), float(limit))) if exponent == 1:
                base, scale = Call("min", (inner, 0.0 - limit)), -scale
        factors.append((base, exponent))
    return Product(tuple(factors)) if isinstance(term, Product) else factors[0][0], scale
