"""A formula for one cell of a spreadsheet, which reads the other cells as `predict` reads a table."""

import re
import unicodedata
from collections.abc import Mapping
from datetime import date
from typing import TYPE_CHECKING

import pandas as pd

from mgp.model.notation import SPREADSHEET, Writer
from mgp.tables.cells import NO_VALUE, listed, text_of
from mgp.tables.inputs import Definition, Inputs, code_spellings
from mgp.tables.time_text import EPOCH
from mgp.tables.times import Clock

if TYPE_CHECKING:
    from mgp.model.formula import Formula

MOST_CHARACTERS, MOST_LEVELS = 8192, 64  # Excel's
# A string holds 255 characters at most, and one such as an emoji or a quotation mark counts twice.
_STRING_PIECE = re.compile(r"[\0-\x1f]|[^\0-\x1f]{1,127}")
_NO_BREAK_SPACES = "\xa0\u202f"
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[+-]\d+)?")
# What a sheet may turn into a number as it is typed or opened: a date, a time, a percentage or a price
_CONVERTED = re.compile(
    r"(?=.*\d)([\W\d]|[ap]m|(?<=\d)t|(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*+)+", re.I
)


def to_spreadsheet(formula: "Formula", cells: Mapping[str, str] | None) -> str:
    cells = cells or row_of_cells(formula.inputs.columns)
    if absent := {each.column for each in formula.definitions.values()} - set(cells):
        raise ValueError(f"No cell is given for {listed(sorted(absent))}")
    # The terse form shows an error on some cells that the full one can read, but never gives another value.
    for is_terse in (False, True):
        text = _written(formula, cells, is_terse)
        if len(text.encode("utf-16-le")) > 2 * MOST_CHARACTERS:
            excess = f"is longer than a cell's {MOST_CHARACTERS:,} characters"
        elif _levels(text) > MOST_LEVELS:
            excess = f"is nested deeper than a cell's {MOST_LEVELS} levels"
        else:
            return text
    raise ValueError(f"The formula {excess}; select a smaller one")


def row_of_cells(columns: tuple[str, ...], row: int = 2) -> dict[str, str]:
    """Name each column's cell in a sheet that starts at column A."""
    from openpyxl.utils import get_column_letter

    return {name: f"{get_column_letter(position + 1)}{row}" for position, name in enumerate(columns)}


def _written(formula: "Formula", cells: Mapping[str, str], is_terse: bool) -> str:
    symbols: dict[int, str] = {}
    checks: dict[str, str] = {}
    for index, definition in formula.definitions.items():
        cell = cells[definition.column]
        if definition.kind == "category":
            symbols[index] = _indicator(formula.inputs, definition, cell)
        elif is_terse:
            symbols[index] = _terse_symbol(definition, cell)
        else:
            may_be_truth = definition.low in (None, 0) and definition.high in (None, 1)
            clock = definition.clock
            number = _timed(clock, _days(cell, clock.order)) if clock else _number(cell, may_be_truth)
            if definition.kind == "number" and definition.fill is None:
                symbols[index] = f"({number})"
                continue
            is_missing, filled = f"ISERROR({number})", f"IFERROR({number},{definition.fill!r})"
            symbols[index] = f"(1*{is_missing})" if definition.kind == "missing" else filled
            checks.setdefault(cell, f"IF({is_missing},{_is_gap(cell)},TRUE)")
    prediction = _prediction(formula, Writer(SPREADSHEET, symbols))
    # Checked once for each cell, since a symbol is written out wherever it occurs: what is no number must be a gap.
    return f"=IF(AND({','.join(checks.values())}),{prediction},#VALUE!)" if checks else f"={prediction}"


def _prediction(formula: "Formula", write: Writer) -> str:
    outputs = list(map(write, formula.expressions))
    if formula.classes is None:
        return outputs[0]
    scores = f"CHOOSE({{{','.join(map(str, range(1, len(outputs) + 1)))}}},{','.join(outputs)})"
    winner = f"1+({outputs[0]}>0)" if len(outputs) == 1 else f"SUMPRODUCT(MATCH(MAX({','.join(outputs)}),{scores},0))"
    return f"CHOOSE({winner},{','.join(map(_label, formula.classes))})"


def _stripped(text: str) -> str:
    for space in _NO_BREAK_SPACES:
        text = f'SUBSTITUTE({text},"{space}"," ")'
    return f"TRIM(CLEAN({text}))"


def _number(cell: str, may_be_truth: bool) -> str:
    """Write the cell's number, or an error if it has none."""
    text = f'SUBSTITUTE({_stripped(cell)},"−","-")'
    if may_be_truth:
        text = f'SUBSTITUTE(SUBSTITUTE(LOWER({text}),"true","1"),"false","0")'
    return f"1*IF(ISNUMBER({cell})+ISLOGICAL({cell}),{cell},{text})"


def _days(cell: str, order: str) -> str:
    """Write a date's serial number, or a duration's days. Text whose meaning would depend on the locale is an error."""
    text = f"TRIM({cell})"
    if order == "duration":
        return f'IF(ISNUMBER({cell}),{cell},0*FIND(":",{cell})+VALUE({text}))'
    other = "NA()"
    if order:
        slashed = f'SUBSTITUTE(SUBSTITUTE({text},".","/"),"-","/")'
        # A number of one digit brings the separator with it.
        first, second = (f'SUBSTITUTE(MID({slashed},{start},2),"/","")' for start in ("1", f'FIND("/",{slashed})+1'))
        day, month = (first, second) if order == "day first" else (second, first)
        other = f'(1*RIGHT({text},4))&"-"&{month}&"-"&{day}'
        other = f'IF(ISERROR(FIND("/",RIGHT({slashed},4))),{other},NA())'
    year_first = f'IF(MID({text},5,1)&MID({text},8,1)="--",SUBSTITUTE({text},"T"," "),{other})'
    return f"IF(ISNUMBER({cell}),{cell},VALUE({year_first}))"


def _timed(clock: Clock, days: str) -> str:
    if clock.measure != "length":  # Excel has no days before 1900, so the origin is not written as a date.
        days = f"({days}-DATE({EPOCH.year},{EPOCH.month},{EPOCH.day}){f'{-clock.origin:+}' * bool(clock.origin)})"
    return f"{clock.measure.upper() * clock.is_season}({days}*{repr(clock.rate).upper()})"


def _is_gap(cell: str) -> str:
    spellings = _string(f"|{'|'.join(sorted(NO_VALUE))}|")
    return f'IF(ISNA({cell}),TRUE,ISNUMBER(FIND("|"&LOWER({_stripped(cell)})&"|",{spellings})))'


def _terse_symbol(definition: Definition, cell: str) -> str:
    gap = f'OR({cell}="",{cell}="NA")'
    if definition.kind == "missing":
        return f"IF({gap},1,0*{cell})"
    number = _timed(definition.clock, f"{cell}/ISNUMBER({cell})") if definition.clock else f"1*{cell}"
    return f"IF({gap},{'NA()' if definition.fill is None else repr(definition.fill)},{number})"


def _indicator(inputs: Inputs, definition: Definition, cell: str) -> str:
    categories, holds = inputs.indicated(definition)
    spellings = code_spellings(inputs.categories[definition.column])
    matches = "+".join(_has_category(cell, each, spellings) for each in categories) or "0"
    return f"(0+{matches})" if holds else f"(1-({matches}))"


def _has_category(cell: str, category: str, spellings: Mapping[str, str]) -> str:
    # A sheet may hold an accent apart from its letter.
    forms = dict.fromkeys((category, unicodedata.normalize("NFD", category)))
    as_text = "+".join(_has_text(cell, form) for form in forms)
    codes = [code for code, spelling in spellings.items() if spelling == category] or [category]
    if _PLAIN_NUMBER.fullmatch(codes[0]):
        # Of two spellings of one number, such as 7 and 007, only one stands for it.
        stands_for_it = codes[0] == text_of(float(codes[0]))
        as_number = f"1*{cell}={codes[0].upper()}" if stands_for_it else "FALSE"
    elif _CONVERTED.fullmatch(category):
        as_number = f"IFERROR({cell}=VALUE({_string(category)}),FALSE)"
    else:
        return as_text
    return f"IF(ISTEXT({cell})+ISBLANK({cell}),{as_text},{as_number})"


def _has_text(cell: str, text: str) -> str:
    if text.isprintable() and " " not in text:
        return f"EXACT({_stripped(cell)},{_string(text)})"
    # Stripping would also change the spaces inside the text, so a mark first takes its place.
    marked = f'SUBSTITUTE({cell},{_string(text)},"¤",1)'
    return f'EXACT({_stripped(marked)},"¤")'


def _string(text: str) -> str:
    pieces = _STRING_PIECE.findall(text) or [""]
    return "&".join(
        f"CHAR({ord(piece)})" if "" < piece < " " else '"{}"'.format(piece.replace('"', '""')) for piece in pieces
    )


def _label(label: object) -> str:
    if isinstance(label, date) and label.year > 1900:  # Excel has no earlier days, and miscounts those of 1900.
        moment = pd.Timestamp(label)
        time = (moment - moment.normalize()) / pd.Timedelta(days=1)
        return f"DATE({label.year},{label.month},{label.day})" + f"+{time!r}" * bool(time)
    return repr(label).upper() if isinstance(label, int | float) else _string(str(label))


def _levels(text: str) -> int:
    depth = deepest = 0
    for token in re.findall(r'"[^"]*"|[()]', text):
        depth += (token == "(") - (token == ")")
        deepest = max(deepest, depth)
    return deepest
