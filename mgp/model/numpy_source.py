"""A formula as a Python module that needs only NumPy. It is all ASCII, so it can be saved in any code page."""

import inspect
from typing import TYPE_CHECKING

import numpy as np

from mgp.model.notation import NUMPY, Writer
from mgp.tables import time_text
from mgp.tables.cells import NO_VALUE
from mgp.tables.inputs import Definition, Inputs, code_spellings

if TYPE_CHECKING:
    from mgp.model.formula import Formula

_PREAMBLE = """import unicodedata

import numpy as np

POSITIONS = {positions!a}  # Of the columns in an array
HAS_NAMES = {has_names}


def _cells(X, name):
    labels = list(X) if isinstance(X, dict) else getattr(X, "columns", ())
    for label in labels:
        if name in (str(label), f"x{{label}}" if isinstance(label, int) else None):
            return X[label]
    if HAS_NAMES and any(isinstance(label, str) for label in labels):
        raise KeyError(name)
    return np.asarray(X)[:, POSITIONS[name]]


def _text(X, name, codes=()):
    cells = list(_cells(X, name))
    words = [str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip() for cell in cells]
    words = [codes[word] if word in codes and not isinstance(cell, str) else word for cell, word in zip(cells, words)]
    gaps = [not isinstance(cell, str) and word in ("None", "nan", "<NA>", "NaT") for cell, word in zip(cells, words)]
    return np.where(gaps, "", [unicodedata.normalize("NFC", word) for word in words])


def _number(X, name, fill=np.nan):
    cells = np.asarray(_cells(X, name))
    if cells.dtype.kind not in "biuf":
        words = dict.fromkeys({no_value!a}, "nan") | dict(true="1", false="0")
        cells = np.array([words.get(word.lower(), word.replace("\\u2212", "-")) for word in _text(X, name)])
    numbers = cells.astype(float)
    return np.where(np.isnan(numbers), fill, numbers)

"""
_DAYS = """

def _days(X, name, order):
    if (cells := np.asarray(_cells(X, name))).dtype.kind == "m" and order == "duration":
        return cells / np.timedelta64(1, "D")
    texts, places = np.unique(_text(X, name), return_inverse=True)
    days, *others = readings(texts.tolist(), order).values()
    if strange := [text for text, day in zip(texts.tolist(), days) if day is None and text.lower() not in {no_value!a}]:
        raise ValueError(f"{{strange[0]!r}} in {{name!r}} cannot be read as a date or duration")
    if others:
        raise ValueError(f"In {{name!r}}, either the day or the month could come first")
    return np.array(days, float)[places]

"""


def to_numpy(formula: "Formula") -> str:
    write = Writer(NUMPY, {index: f"x{index}" for index in formula.definitions})
    body = [f"x{index} = {_in_numpy(each, formula.inputs)}" for index, each in formula.definitions.items()]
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
            "predict": [
                "chances = predict_proba(X)",
                f"labels = {_labels_in_numpy(formula.labels)}[chances.argmax(axis=1)]",
                "is_undefined = np.isnan(chances[:, 0])",
                "return np.where(is_undefined, None, labels) if is_undefined.any() else labels",
            ],
        }
    columns = formula.inputs.columns
    preamble = _PREAMBLE.format(
        positions={each.column: columns.index(each.column) for each in formula.definitions.values()},
        has_names=any(name != f"x{position}" for position, name in enumerate(columns)),
        no_value=sorted(NO_VALUE),
    )
    if any(each.clock for each in formula.definitions.values()):
        reader = inspect.getsource(time_text).split('"""', 2)[2]  # Without its docstring
        preamble += reader.removeprefix("\n") + _DAYS.format(no_value=sorted(NO_VALUE))
    return preamble + "\n".join(
        f"\ndef {name}(X):\n" + "".join(f"    {line}\n" for line in lines) for name, lines in functions.items()
    )


def _labels_in_numpy(labels: np.ndarray) -> str:
    if labels.dtype.kind == "M":
        return f"np.array({labels.astype(str).tolist()!a}, {labels.dtype.name!a})"
    return f"np.array({labels.tolist()!a})"


def _in_numpy(definition: Definition, inputs: Inputs) -> str:
    if definition.kind == "category":
        categories, holds = inputs.indicated(definition)
        spellings = code_spellings(inputs.categories[definition.column])
        codes = {code: spelling for code, spelling in spellings.items() if spelling in categories}
        text = f"_text(X, {definition.column!a}{f', {codes!a}' * bool(codes)})"
        return f"1.0 * ({text} == {definition.category!a})" if holds else f"1.0 - np.isin({text}, {categories!a})"
    if clock := definition.clock:
        days = f"_days(X, {definition.column!a}, {clock.order!a})"
        if definition.kind == "missing":
            return f"1.0 * np.isnan({days})"
        elapsed = f"({days} - {clock.origin}) * {clock.rate!a}"
        value = f"np.{clock.measure}({elapsed})" if clock.is_season else elapsed
        return f"np.nan_to_num({value}, nan={definition.fill!a})"
    if definition.kind == "missing":
        return f"1.0 * np.isnan(_number(X, {definition.column!a}))"
    return f"_number(X, {definition.column!a}{'' if definition.fill is None else f', {definition.fill!a}'})"
