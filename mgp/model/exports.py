"""A formula as text and LaTeX, and the way in to the other exports. Users' names stay text in each."""

from typing import TYPE_CHECKING

from mgp.model.display import Display
from mgp.model.display import quoted as quoted
from mgp.model.latex_names import portable_name, unicode_name
from mgp.model.notation import LATEX, TEXT, Writer
from mgp.model.numpy_source import to_numpy as to_numpy
from mgp.model.spreadsheet import row_of_cells as row_of_cells
from mgp.model.spreadsheet import to_spreadsheet as to_spreadsheet

if TYPE_CHECKING:
    from mgp.model.formula import Formula


def text_writer(formula: "Formula") -> Writer:
    """Return the writer of text that the parser reads back, in which each indicator stands for itself."""
    return Writer(TEXT, {index: quoted(each.name) for index, each in formula.definitions.items()}, formula.digits)


def to_text(formula: "Formula") -> str:
    display = Display(formula)
    parts = [display.text(), *map(str, display.tables()), "\n".join(display.notes())]
    return ("\n\n" if display.lookups else "\n").join(filter(None, parts))


def to_latex(formula: "Formula", keep_unicode: bool = False) -> str:
    display, spell = Display(formula), unicode_name if keep_unicode else portable_name
    lines = []
    for left, terms, is_long in display.equations(LATEX, spell):
        first, *others = terms if is_long else ["".join(terms)]
        lines += [f"{spell(left)} &= {first}", *(rf"&\quad{each}" for each in others)]
    for lookup in display.lookups.values():
        cases = r" \\ ".join(
            f"{LATEX.number(display.number(lookup.values[categories[0]]))} & {spell(label)}"
            for label, categories in display.merged([lookup])
        )
        lines.append(rf"{spell(f'{lookup.stem}[{lookup.column}]')} &= \begin{{cases}}{cases}\end{{cases}}")
    lines += [f"&{spell(note.replace('`', ''))}" for note in display.notes()]
    return (
        lines[0].replace(" &= ", " = ", 1)
        if len(lines) == 1
        else r"\begin{aligned}" + r" \\ ".join(lines) + r"\end{aligned}"
    )
