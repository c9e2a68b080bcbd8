"""Cut a model down to what may be passed on, in a file or a report.

That is text only from the columns that the chosen formula uses, and figures only of the inputs that a remaining
formula uses. The columns' names stay, since an array or a sheet is matched to them by position.
"""

from dataclasses import replace

from mgp.model.formula import Formula
from mgp.program.expression import renumbered


def shareable(front: list[Formula], chosen: Formula) -> dict[int, Formula]:
    """Return the members that need no other text than `chosen` does, by their place, over only the inputs they use."""
    allowed = _text_columns(chosen)
    kept = {place: each for place, each in enumerate(front) if _text_columns(each) <= allowed}
    used = sorted({index for each in kept.values() for index in each.definitions})
    inputs = chosen.inputs._replace(
        definitions=tuple(chosen.inputs.definitions[index] for index in used),
        categories={name: known for name, known in chosen.inputs.categories.items() if name in allowed},
    )
    numbers = {old: new for new, old in enumerate(used)}
    return {
        place: replace(
            each,
            inputs=inputs,
            expressions=tuple(renumbered(part, numbers) for part in each.expressions),
            functions=tuple((call, renumbered(body, numbers)) for call, body in each.functions),
            uncertainty=each.uncertainty and each.uncertainty.renumbered(numbers),
        )
        for place, each in kept.items()
    }


def _text_columns(formula: Formula) -> set[str]:
    return {each.column for each in formula.definitions.values() if each.kind == "category"}
