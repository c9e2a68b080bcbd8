"""Read a user's formula against their table: which names are columns, and which are constants to fit."""

import re
import warnings
from collections.abc import Collection, Mapping
from difflib import SequenceMatcher
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mgp.program import literal
from mgp.program.constants import constants_in
from mgp.program.expression import Constant, Expression, Variable, columns_used, evaluate
from mgp.program.parsing import groups_in, names_in, parse_typed, unknowns_in
from mgp.tables.cells import as_numbers, listed, loose, named_columns, try_numbers
from mgp.tables.inputs import Definition, Inputs, InputWarning, column_names, learn_inputs, of_times
from mgp.tables.times import SEASONS, holds_times, read_times

MOST_CONSTANTS = 1000

_TIME_SYMBOL = re.compile(rf"(?:(?:year|day|hour|minute|second)s|(?:sin|cos)_(?:{'|'.join(SEASONS)}))\((.+)\)")


class Statement:
    """`declared` are the names that the user has given a start or bounds, and so are surely meant as constants.

    Attributes
    ----------
    template : the formula, in which ``V[Subject]`` is a sum over the subjects of a constant times an indicator.
    pooled : the same with one constant ``V`` for all subjects.
    unknowns : the arguments of each function that is to be searched for. In the templates it is a constant.
    columns : the values of the `inputs`, as (definitions, rows).
    usable_rows : marks those of positive weight that have every number that the formula reads.
    """

    def __init__(self, text: str, table: Any, weights: np.ndarray, target: str, declared: Collection[str]) -> None:
        if not isinstance(text, str):
            raise ValueError(f"formula must be text, such as 'a*x + b', not {text!r}")
        if re.match(r"[^`<>=]*(=(?!=)|~)", text):
            raise ValueError(f"Write only the right-hand side of the formula {text[:80]!r}")
        available = column_names(table) or tuple(f"x{each}" for each in range(table.shape[1]))
        self._groups, names = groups_in(text), names_in(text)
        sources = {name: column for name in names if (column := _column_of(name, available))}
        numeric = list(dict.fromkeys(sources.values()))
        self._groups = {name: each for name, each in self._groups.items() if name not in sources}
        plain = [name for name in names if name not in sources and name not in self._groups]
        grouping = list(dict.fromkeys(column for _, column in self._groups.values()))
        if "e" in plain and "e" not in declared and re.search(r"\be\s*(\^|\*\*)", text):
            raise ValueError("Write exp(x) for e^x. If 'e' is a constant to fit, give it a start.")
        _check_names(plain, declared, available, [*numeric, *grouping], target)
        self._read(table, weights, available, numeric, grouping)

        leaves: dict[str, Any] = {name: self._variable(name, column) for name, column in sources.items()}
        leaves |= {name: Constant(name, 1.0) for name in plain}
        stems = [*plain, *(stem for stem, _ in self._groups.values())]
        if len(set(stems)) < len(stems):
            raise ValueError("A constant is grouped in two ways, or is both grouped and not. Give each its own name.")
        self.unknowns: dict[str, tuple[Expression, ...]] = {}
        for function in unknowns_in(text):
            if taken := [name for name in (*sources, *stems) if re.fullmatch(rf"{function}(_c\d+)?", name)]:
                raise ValueError(f"The unknown function {function} needs the name {taken[0]!r}. Rename one of them.")
            if function in available:
                raise ValueError(f"{function!r} is a column. Write {function}*(...), or rename the unknown function.")
            leaves[function] = partial(self._unknown, function)
        self.pooled = parse_typed(
            text, leaves | {name: Constant(stem, 1.0) for name, (stem, _) in self._groups.items()}, literal
        )
        self.template = parse_typed(
            text, leaves | {name: self._by_group(*each) for name, each in self._groups.items()}, literal
        )
        constants = constants_in(self.template)
        if len(constants) > MOST_CONSTANTS:
            raise ValueError(f"The formula has {len(constants):,} constants, and may have {MOST_CONSTANTS:,}")
        if unknown := [name for name in declared if name in self.unknowns or name not in (*constants, *stems)]:
            raise ValueError(f"start or bounds names {listed(unknown)}, but the constants are {listed(stems)}")

    def by_constant[Value](self, values: Mapping[str, Value]) -> dict[str, Value]:
        """Hand what is said of ``V`` to each ``V[...]`` of which nothing is said itself."""
        stems = {stem for stem, _ in self._groups.values()}
        keys = {name: name if name in values else name.partition("[")[0] for name in constants_in(self.template)}
        return {name: values[key] for name, key in keys.items() if key in values and (key == name or key in stems)}

    @property
    def marks(self) -> dict[str, tuple[str, int]]:
        """For each constant such as ``V[3]``, the name ``V`` and the input that marks its rows."""
        return {
            f"{stem}[{each.category}]": (stem, place)
            for stem, column in self._groups.values()
            for place, each in enumerate(self.inputs.definitions)
            if each.column == column
        }

    def _variable(self, name: str, column: str) -> Variable:
        """The bare name of a column of dates stands for its trend, which is its first symbol."""
        symbols = {each.name: place for place, each in enumerate(self.inputs.definitions) if each.column == column}
        if name != column and name not in symbols:
            raise ValueError(f"The column {column!r} does not give {name!r}. It gives {listed(symbols)}")
        return Variable(symbols.get(name, min(symbols.values())))

    def _unknown(self, name: str, *arguments: Expression) -> Constant:
        if constants := [constant for each in arguments for constant in constants_in(each)]:
            raise ValueError(f"The arguments of {name} may hold only columns and numbers, not {listed(constants)}")
        if not (arguments and all(map(columns_used, arguments))):
            raise ValueError(f"{name} needs an argument, and each must name a column, as in {name}(time)")
        for values in (evaluate(each, self.columns) for each in arguments):
            if failing := np.flatnonzero(self.usable_rows & ~np.isfinite(values)).tolist():
                raise ValueError(f"An argument of {name} has no finite value at the positions {listed(failing, 5)}")
        if self.unknowns.setdefault(name, arguments) != arguments:
            raise ValueError(f"{name} is given different arguments in two places. Give each function its own name.")
        return Constant(name, 1.0)

    def _read(
        self, table: Any, weights: np.ndarray, available: tuple[str, ...], numeric: list[str], grouping: list[str]
    ) -> None:
        if absent := [name for name in grouping if name not in available]:
            raise ValueError(f"There is no column {listed(absent)} to group by. The columns are {listed(available)}")
        if both := [name for name in grouping if name in numeric]:
            raise ValueError(f"{listed(both)} is used both as a number and as a group. Copy it to a second column.")
        cells = dict(named_columns(table, available, dict.fromkeys((*numeric, *grouping))))
        times = {name: read_times(cells[name]) for name in numeric if holds_times(cells[name])}
        numbers = {
            name: times[name][0]
            if name in times
            else as_numbers(cells[name], f" For a constant by category, write c[{name}].")
            for name in numeric
        }
        has_gap = np.isnan([np.zeros(len(table)), *numbers.values()]).any(axis=0) & (weights > 0)
        self.usable_rows = (weights > 0) & ~has_gap
        if not self.usable_rows.any():
            raise ValueError(f"No row has a value in each of {listed(numeric)}")
        if has_gap.any():
            count = f"{has_gap.sum()} row{'s' * int(has_gap.sum() > 1)}"
            warnings.warn(f"The fit leaves out {count} with a gap in {listed(numeric)}.", InputWarning, stacklevel=4)
        definitions, ones = [], np.ones(self.usable_rows.sum())
        for name in numeric:
            values = numbers[name][self.usable_rows]
            number = Definition(name, fill=float(np.median(values)), low=float(values.min()), high=float(values.max()))
            definitions += of_times(name, values, times[name][1], ones, ones) if name in times else [number]
        by_group = (
            learn_inputs(pd.DataFrame({name: cells[name] for name in grouping}), 1.0 * self.usable_rows, grouping)
            if grouping
            else Inputs((), (), {}, {})
        )
        self.inputs = Inputs(available, (*definitions, *by_group.definitions), by_group.categories, {})
        self.columns = np.array([*self.inputs.encode(table, range(len(self.inputs.definitions)), warn=False).values()])

    def _by_group(self, stem: str, column: str) -> Expression:
        places = {each.category: place for place, each in enumerate(self.inputs.definitions) if each.column == column}
        numbers = np.nan_to_num(try_numbers(pd.Series(list(places)))[0], nan=np.inf)
        return literal.linear(
            (literal.product([(Constant(f"{stem}[{level}]", 1.0), 1.0), (Variable(places[level]), 1.0)]), 1.0)
            for _, level in sorted(zip(numbers, places, strict=True))
        )


def _column_of(name: str, available: tuple[str, ...]) -> str | None:
    """Return the column that a name reads, if any: ``sin_year(date)`` reads ``date``."""
    column = symbol[1] if name not in available and (symbol := _TIME_SYMBOL.fullmatch(name)) else name
    return column if column in available else None


def _check_names(
    constants: list[str], declared: Collection[str], available: tuple[str, ...], used: list[str], target: str
) -> None:
    """Refuse a constant whose name looks like a slip for a column's, since a fit would hide the slip."""
    for name in constants:
        if name == target and name not in declared:
            raise ValueError(f"The formula names the target {name!r}. Write only the right-hand side.")
        if name not in declared and (near := [each for each in available if _resembles(name, each, each in used)]):
            raise ValueError(
                f"{name!r} is not a column. Did you mean {near[0]!r}? If it is a constant, give it a start."
            )
    if not used:
        raise ValueError(f"The formula names none of the columns, which are {listed(available)}")


def _resembles(name: str, column: str, is_used: bool) -> bool:
    if re.fullmatch(r"x\d+", name) and re.fullmatch(r"x\d+", column):
        return not is_used or (name > column and name != "x0")
    if re.fullmatch(rf"{re.escape(column)}_?(\d+|max|min|ref|opt)", name, re.IGNORECASE):  # As in t0, or dose_max
        return False
    first, second = (re.sub(r"[\W_]", "", loose(each)) for each in (name, column))
    if min(len(first), len(second)) < 3:  # Beside a column v, a constant V is a convention.
        return first == second and not is_used
    is_cut_short = not is_used and (first.startswith(second) or second.startswith(first))
    return is_cut_short or sorted(first) == sorted(second) or SequenceMatcher(None, first, second).ratio() >= 0.75
