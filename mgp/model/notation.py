"""Write an expression in any of several notations, from one walk over it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

from mgp.program.expression import FUNCTIONS, Call, Expression, Product, Sum, Variable, significant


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


def _scientific(template: str, plain: str = "{}") -> Callable[[str], str]:
    def number(text: str) -> str:
        mantissa, _, exponent = text.partition("e")
        return template.format(mantissa, int(exponent)) if exponent else plain.format(text)

    return number


_CALLS = {name: f"{name}({{}})" for name in FUNCTIONS} | {"max": "max({}, {})"}
TEXT = Notation(_CALLS)
_ARCS = {name: f"arc{name[1:]}" for name in ("acos", "asin", "atan")}
NUMPY = Notation(
    {name: f"np.{_ARCS.get(name, name)}({{}})" for name in FUNCTIONS} | {"max": "np.maximum({}, {})"},
    root="np.sqrt({})",
)
# POWER, because a spreadsheet reads -A2^2 as (-A2)^2.
SPREADSHEET = Notation(
    {name: call.upper() for name, call in _CALLS.items()} | {"log": "LN({})", "max": "MAX({},{})"},
    power="POWER({},{})",
    root="SQRT({})",
    plus="+",
    minus="-",
    number=str.upper,
)
LATEX = Notation(
    {name: rf"\{_ARCS.get(name, name)}\left({{}}\right)" for name in FUNCTIONS}
    | {"abs": r"\left|{}\right|", "max": r"\max\left({}, {}\right)", "sign": r"\mathrm{{sign}}\left({}\right)"},
    power="{{{}}}^{{{}}}",
    root=r"\sqrt{{{}}}",
    group=r"\left({}\right)",
    times=r" \cdot ",
    fraction=r"\frac{{{}}}{{{}}}",
    is_stacked=True,
    number=_scientific(r"{} \times 10^{{{}}}"),
)
_BRACKETS = "<mrow><mo>(</mo>{}<mo>)</mo></mrow>"
MATHML = Notation(
    {name: f"<mi>{name}</mi>{_BRACKETS}" for name in FUNCTIONS}
    | {"abs": "<mrow><mo>|</mo>{}<mo>|</mo></mrow>", "max": "<mi>max</mi>" + _BRACKETS.format("{}<mo>,</mo>{}")},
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
        signs = [("", notation.negative)] + [(notation.plus, notation.minus)] * (len(terms) - 1)
        return [
            sign[scale < 0] + self._product(term, abs(scale)) for sign, (term, scale) in zip(signs, terms, strict=True)
        ]

    def _product(self, term: Expression, scale: float) -> str:
        notation = self.notation
        factors = term.factors if isinstance(term, Product) else () if isinstance(term, float) else ((term, 1.0),)
        above = [self._factor(base, exponent) for base, exponent in factors if exponent > 0]
        below = [self._factor(base, -exponent) for base, exponent in factors if exponent < 0]
        if scale != 1 or not above:
            above.insert(0, notation.number(repr(significant(scale, self.digits)).removesuffix(".0")))
        numerator, denominator = notation.times.join(above), notation.times.join(below)
        if not below:
            return numerator
        if notation.fraction:
            return notation.fraction.format(numerator, denominator)
        return f"{numerator}/{notation.group.format(denominator) if len(below) > 1 else denominator}"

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
            case float(number) if number > 0 and not self.notation.is_stacked:
                return self(number)
            case Call(function, _) if function != "pow":
                return self(expression)
        return self.notation.group.format(self(expression))
