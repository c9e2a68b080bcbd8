"""A formula as text and LaTeX, and the way in to the other exports. Users' names stay text in each."""

import keyword
from typing import TYPE_CHECKING

from mgp.model.latex_names import portable_name, unicode_name
from mgp.model.notation import LATEX, TEXT, Writer
from mgp.model.numpy_source import to_numpy as to_numpy
from mgp.model.spreadsheet import row_of_cells as row_of_cells
from mgp.model.spreadsheet import to_spreadsheet as to_spreadsheet
from mgp.tables import times

if TYPE_CHECKING:
    from mgp.model.formula import Formula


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
    lines = [f"{call} = {text_writer(formula)(body)}" for call, body in formula.functions]
    lines += [
        f"Where {quoted(each.name)} is missing, it counts as {each.fill!r}." for each in definitions if each.had_gaps
    ]
    lines += times.notes(
        ((each.column, each.clock) for each in definitions if each.clock and each.kind == "number"), quoted
    )
    if indicator := next((each for each in definitions if each.kind != "number"), None):
        lines.append(f"A statement such as {quoted(indicator.name)} is 1 where it holds, and otherwise 0.")
    for column in dict.fromkeys(each.column for each in definitions if each.kind == "category"):
        lines.append(f"A new category of {quoted(column)} counts as {formula.inputs.commonest(column)}.")
    return lines + ["The probabilities are the softmax of the scores."] * (len(formula.expressions) > 1)


def to_latex(formula: "Formula", keep_unicode: bool = False) -> str:
    latex_text = unicode_name if keep_unicode else portable_name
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
