"""A formula as text, LaTeX, Python source and a spreadsheet formula. Users' names stay text in each."""

import keyword
import unicodedata
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from mgp.model.notation import LATEX, NUMPY, SPREADSHEET, TEXT, Writer, latex_text
from mgp.tables.cells import NO_VALUE, listed
from mgp.tables.inputs import Definition, code_spellings

if TYPE_CHECKING:
    from mgp.model.formula import Formula

_MOST_SPREADSHEET_CHARACTERS = 8192


def quoted(name: str) -> str:
    """Spell a name as the formula parser reads it."""
    return name if name.isidentifier() and not keyword.iskeyword(name) else f"`{name.replace('`', '``')}`"


def bracketed(name: str) -> str:
    """Set a name of several words or signs off from the arithmetic around it."""
    return name if name.isidentifier() else f"[{name}]"


def text_writer(formula: "Formula") -> Writer:
    return Writer(TEXT, {index: quoted(each.name) for index, each in formula.definitions.items()}, formula.digits)


def to_text(formula: "Formula") -> str:
    write = text_writer(formula)
    return "\n".join([*(f"{label} = {write(expression)}" for label, expression in formula.labelled), *notes(formula)])


def notes(formula: "Formula") -> list[str]:
    """Say in words what the formula does with categories and gaps."""
    definitions = formula.definitions.values()
    lines = [
        f"Where {quoted(each.name)} is missing, it counts as {each.fill!r}." for each in definitions if each.had_gaps
    ]
    if indicator := next((each for each in definitions if each.kind != "number"), None):
        lines.append(f"A statement such as {quoted(indicator.name)} is 1 where it holds, and otherwise 0.")
    for column in dict.fromkeys(each.column for each in definitions if each.kind == "category"):
        lines.append(f"A new category of {quoted(column)} counts as {formula.inputs.commonest(column)}.")
    return lines + ["The probabilities are the softmax of the scores."] * (len(formula.expressions) > 1)


def to_latex(formula: "Formula") -> str:
    write = Writer(
        LATEX, {index: latex_text(bracketed(each.name)) for index, each in formula.definitions.items()}, formula.digits
    )
    lines = [f"{latex_text(label)} &= {write(expression)}" for label, expression in formula.labelled]
    lines += [f"&{latex_text(note.replace('`', ''))}" for note in notes(formula)]
    return (
        lines[0].replace(" &= ", " = ", 1)
        if len(lines) == 1
        else r"\begin{aligned}" + r" \\ ".join(lines) + r"\end{aligned}"
    )


_NUMPY_PREAMBLE = """import unicodedata

import numpy as np

COLUMNS = {columns!r}


def _cells(X, name):
    labels = list(X) if isinstance(X, dict) else getattr(X, "columns", ())
    for label in labels:
        if name in (str(label), f"x{{label}}" if isinstance(label, int) else None):
            return X[label]
    if any(isinstance(label, str) for label in labels) and COLUMNS != [f"x{{n}}" for n in range(len(COLUMNS))]:
        raise KeyError(name)
    return np.asarray(X)[:, COLUMNS.index(name)]


def _text(X, name, codes=()):
    cells = list(_cells(X, name))
    words = [str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip() for cell in cells]
    words = [codes[word] if word in codes and not isinstance(cell, str) else word for cell, word in zip(cells, words)]
    gaps = [not isinstance(cell, str) and word in ("None", "nan", "<NA>") for cell, word in zip(cells, words)]
    return np.where(gaps, "", [unicodedata.normalize("NFC", word) for word in words])


def _number(X, name, fill=np.nan):
    cells = np.asarray(_cells(X, name))
    if cells.dtype.kind not in "biuf":
        words = dict.fromkeys({no_value!r}, "nan") | dict(true="1", false="0")
        cells = np.array([words.get(word.lower(), word) for word in _text(X, name)])
    numbers = cells.astype(float)
    return np.where(np.isnan(numbers), fill, numbers)

"""


def to_numpy(formula: "Formula") -> str:
    write = Writer(NUMPY, {index: f"x{index}" for index in formula.definitions})
    body = [f"x{index} = {_in_numpy(each, formula.inputs.categories)}" for index, each in formula.definitions.items()]
    length = "len(x{})" if body else "len(next(iter(X.values())) if isinstance(X, dict) else X)"
    body.append(f"zeros = np.zeros({length.format(next(iter(formula.definitions), 0))})")
    outputs = [f"zeros + ({write(expression)})" for expression in formula.expressions]
    if formula.classes is None:
        functions = {"predict": [*body, f"return {outputs[0]}"]}
    else:
        scores = ["zeros", *outputs][-len(formula.classes) :]
        functions = {
            "predict_proba": [
                *body,
                "scores = np.column_stack([",
                *(f"    {score}," for score in scores),
                "]).clip(-1e300, 1e300)",
                "odds = np.exp(scores - scores.max(axis=1, keepdims=True))",
                "return odds / odds.sum(axis=1, keepdims=True)",
            ],
            "predict": [f"return {_labels_in_numpy(formula.labels)}[predict_proba(X).argmax(axis=1)]"],
        }
    preamble = _NUMPY_PREAMBLE.format(columns=list(formula.inputs.columns), no_value=sorted(NO_VALUE))
    return preamble + "\n".join(
        f"\ndef {name}(X):\n" + "".join(f"    {line}\n" for line in lines) for name, lines in functions.items()
    )


def _labels_in_numpy(labels: np.ndarray) -> str:
    if labels.dtype.kind == "M":
        return f"np.array({labels.astype(str).tolist()!r}, {labels.dtype.name!r})"
    return f"np.array({labels.tolist()!r})"


def _in_numpy(definition: Definition, categories: Mapping[str, list[str]]) -> str:
    if definition.kind == "category":
        spellings = code_spellings(categories[definition.column])
        codes = {number: code for number, code in spellings.items() if code == definition.category}
        return f"1.0 * (_text(X, {definition.column!r}{f', {codes!r}' * bool(codes)}) == {definition.category!r})"
    if definition.kind == "missing":
        return f"1.0 * np.isnan(_number(X, {definition.column!r}))"
    return f"_number(X, {definition.column!r}{'' if definition.fill is None else f', {definition.fill!r}'})"


def to_spreadsheet(formula: "Formula", cells: Mapping[str, str] | None) -> str:
    cells = cells or row_of_cells(formula.inputs.columns)
    if absent := {each.column for each in formula.definitions.values()} - set(cells):
        raise ValueError(f"No cell is given for {listed(sorted(absent))}")
    write = Writer(
        SPREADSHEET, {index: _in_cells(each, cells[each.column]) for index, each in formula.definitions.items()}
    )
    outputs = list(map(write, formula.expressions))
    if formula.classes is None:
        text = f"={outputs[0]}"
    else:
        labels = [_literal(label) for label in formula.classes]
        scores = f"CHOOSE({{{','.join(map(str, range(1, len(outputs) + 1)))}}},{','.join(outputs)})"
        winner = (
            f"1+({outputs[0]}>0)" if len(outputs) == 1 else f"SUMPRODUCT(MATCH(MAX({','.join(outputs)}),{scores},0))"
        )
        text = f"=CHOOSE({winner},{','.join(labels)})"
    if len(text) > _MOST_SPREADSHEET_CHARACTERS:
        raise ValueError(
            f"The formula is longer than a cell's {_MOST_SPREADSHEET_CHARACTERS:,} characters; select a smaller one"
        )
    return text


def row_of_cells(columns: tuple[str, ...], row: int = 2) -> dict[str, str]:
    """Name each column's cell in a sheet that starts at column A."""
    from openpyxl.utils import get_column_letter

    return {name: f"{get_column_letter(position + 1)}{row}" for position, name in enumerate(columns)}


def _in_cells(definition: Definition, cell: str) -> str:
    if definition.kind == "category":
        # A sheet may hold an accent apart from its letter.
        spellings = dict.fromkeys((definition.category, unicodedata.normalize("NFD", definition.category)))
        return f"(1*OR({','.join(f'EXACT(TRIM({cell}),TRIM({_literal(each)}))' for each in spellings)}))"
    gap = f'OR(TRIM({cell})="",TRIM({cell})="NA")'  # Any other text shows as an error.
    if definition.kind == "missing":
        return f"(1*{gap})"
    return cell if definition.fill is None else f"IF({gap},{definition.fill!r},{cell}*1)"


def _literal(value: object) -> str:
    return '"{}"'.format(value.replace('"', '""')) if isinstance(value, str) else repr(value).upper()
