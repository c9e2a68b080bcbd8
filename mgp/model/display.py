"""A formula as a reader sees it, in any notation: its equations term by term, and a table for each text column."""

import keyword
import math
from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from mgp.model.lookups import Lookup, free_letters, tabulated
from mgp.model.notation import TEXT, Notation, Writer
from mgp.model.text_table import Table
from mgp.program.constants import constants_in, filled_in, with_constants
from mgp.program.expression import Expression, Sum, Variable, columns_used, rebuilt, significant
from mgp.tables import times

if TYPE_CHECKING:
    from mgp.model.formula import Formula

LINE_WIDTH = 100
_LONG_SUM_TERMS, _LONG_SUM_WIDTH = 3, 70
_MOST_DEFAULTS_NAMED = 3


class Equation(NamedTuple):
    left: str  # Not yet in any notation
    terms: list[str]  # Each with its sign
    is_long: bool  # Whether it takes a line for each term


def quoted(name: str) -> str:
    """Spell a name as the formula parser reads it."""
    return name if name.isidentifier() and not keyword.iskeyword(name) else f"`{name.replace('`', '``')}`"


def bracketed(name: str) -> str:
    """Set a name of several words or signs off from the arithmetic around it."""
    return name if name.isidentifier() else f"[{name}]"


class Display:
    """With `names_constants`, each constant outside the tables is written by its name and not by its value."""

    def __init__(self, formula: "Formula", names_constants: bool = False) -> None:
        self.formula = formula
        templates, self.lookups = tabulated(formula)
        self.constants = list(dict.fromkeys(name for each in templates for name in constants_in(each)))
        self._symbols: dict[int, str] = {}
        self._inner_sums: dict[Expression, Variable] = {}
        self._letters = free_letters(formula, "suvw")
        if names_constants:
            variables = {name: self._symbol(name) for name in self.constants}
            expressions = tuple(with_constants(each, variables) for each in templates)
        else:
            expressions = tuple(map(filled_in, templates)) if self.lookups else formula.expressions
        self._whole = expressions
        self._sides = [
            (label, rebuilt(each, self._set_apart) if len(self._writer(TEXT, None)(each)) > LINE_WIDTH else each)
            for (label, _), each in zip(formula.labelled, expressions, strict=True)
        ]
        self._sides += [(self._symbols[symbol.column], each) for each, symbol in self._inner_sums.items()]
        self._sides += () if names_constants else formula.functions

    def equations(self, notation: Notation = TEXT, spell: Callable[[str], str] | None = None) -> list[Equation]:
        """`spell` sets a user's name as text in the notation. By default it is spelt as the parser reads it."""
        write, plain = self._writer(notation, spell), self._writer(TEXT, None)
        return [
            Equation(left, write.summands(right), len(f"{left} = {plain(right)}") > LINE_WIDTH)
            for left, right in self._sides
        ]

    def on_one_line(self) -> str:
        return "; ".join(map(self._writer(TEXT, None), self._whole))

    def text(self) -> str:
        lines = []
        for left, terms, is_long in self.equations():
            indent = " " * (len(left) if len(left) <= 20 else 3)
            lines.append(f"{left} = " + (f"\n{indent}" * is_long).join(terms))
        return "\n".join(lines)

    def tables(self, with_errors: bool = False) -> list[Table]:
        """Return a table for each text column, with a column for each of its lookups."""
        by_column = defaultdict(list)
        for lookup in self.lookups.values():
            by_column[lookup.column].append(lookup)
        return [
            Table(
                [column, *(f"{each.stem}[{column}]" for each in lookups)],
                [
                    [label, *(self._cell(each, categories, with_errors) for each in lookups)]
                    for label, categories in self.merged(lookups)
                ],
            )
            for column, lookups in by_column.items()
        ]

    def merged(self, lookups: list[Lookup]) -> list[tuple[str, list[str]]]:
        """Return a label and its categories, for each set of categories that one column's lookups treat alike."""
        alike = defaultdict(list)
        for category in lookups[0].values:
            alike[tuple(significant(each.values[category], self.formula.digits) for each in lookups)].append(category)
        commonest, rows = self.formula.inputs.categories[lookups[0].column][0], []
        for categories in alike.values():
            names = [category_name(each) for each in categories]
            if commonest in categories:  # A new category counts as the commonest.
                names = [*names[:_MOST_DEFAULTS_NAMED], "or any other"]
            rows.append((", ".join(names), categories))
        return sorted(rows, key=lambda row: commonest in row[1])

    def number(self, value: float) -> str:
        return repr(significant(value, self.formula.digits) + 0.0).removesuffix(".0")

    def notes(self, spell: Callable[[str], str] = quoted) -> list[str]:
        """Say in words what the formula does with gaps, and what its other symbols mean."""
        used = {part for _, right in self._sides for part in columns_used(right)}
        definitions = [each for number, each in self.formula.definitions.items() if number in used]
        lines, gapped = [], [each for each in definitions if each.had_gaps]
        if len(gapped) == 1:
            lines.append(f"Where {spell(gapped[0].name)} is missing, it counts as {gapped[0].fill!r}.")
        elif gapped:
            fills = ", ".join(f"{spell(each.name)} as {each.fill!r}" for each in gapped)
            lines.append(f"A missing number counts as its median: {fills}.")
        clocks = [(each.column, each.clock) for each in definitions if each.clock and each.kind == "number"]
        lines += times.notes(clocks, spell)
        if indicator := next((each for each in definitions if each.kind in ("category", "missing")), None):
            lines.append(f"A statement such as {spell(indicator.name)} is 1 where it holds, and otherwise 0.")
        return lines + ["The probabilities are the softmax of the scores."] * (len(self.formula.expressions) > 1)

    def _cell(self, lookup: Lookup, categories: list[str], with_error: bool) -> str:
        errors = [error for each in categories if 0 < (error := lookup.errors[each]) < math.inf]
        return self.number(lookup.values[categories[0]]) + (
            f" ± {short(max(errors), 2)}" if with_error and errors else ""
        )

    def _writer(self, notation: Notation, spell: Callable[[str], str] | None) -> Writer:
        inputs = {number: each.name for number, each in self.formula.definitions.items()} | self._symbols
        names = {number: spell(bracketed(name)) if spell else quoted(name) for number, name in inputs.items()}
        for number, (stem, column, *_) in self.lookups.items():
            names[number] = spell(f"{stem}[{column}]") if spell else f"{quoted(stem)}[{quoted(column)}]"
        return Writer(notation, names, self.formula.digits)

    def _symbol(self, name: str) -> Variable:
        number = len(self.formula.inputs.definitions) + len(self.lookups) + len(self._symbols)
        self._symbols[number] = name
        return Variable(number)

    def _set_apart(self, part: Expression) -> Expression:
        """Give a long inner sum, as under an outer exp, an equation of its own, which can take several lines."""
        if not (isinstance(part, Sum) and self._is_long(part)):
            return rebuilt(part, self._set_apart)
        if part not in self._inner_sums:
            self._inner_sums[part] = self._symbol(next(self._letters))
        return self._inner_sums[part]

    def _is_long(self, summed: Sum) -> bool:
        return len(summed.terms) >= _LONG_SUM_TERMS and len(self._writer(TEXT, None)(summed)) > _LONG_SUM_WIDTH


def category_name(category: str) -> str:
    if "," in category or category == "missing":
        return repr(category)
    return category or "missing"


def short(value: float, digits: int = 4) -> str:
    """Write a figure to so many digits, and an everyday amount without an exponent."""
    return f"{significant(value, digits):.0f}" if 10 ** (digits - 1) <= abs(value) < 1e9 else f"{value:.{digits}g}"
