"""What a reader is told of a model, as sentences and tables that the terminal and the page each lay out."""

import math
from collections.abc import Callable, Mapping

import numpy as np
from scipy.special import chdtrc

from mgp.model import scores
from mgp.model.display import Display, quoted, short
from mgp.model.formula import Formula
from mgp.model.scores import Sample, Trial, is_stated
from mgp.model.text_table import Table
from mgp.model.uncertainty import KNOWN_DISPERSION, PREDICTION
from mgp.program.expression import significant

type Block = str | Table | Display  # A display stands for its equations alone.

FLATTERS = "The formula was fitted to these same rows, which flatters it."

_MOST_CLASSES_IN_A_TABLE = 12
_LEVEL_OF_CHI_SQUARE = 0.01


def formula_blocks(
    formula: Formula, has_class_weights: bool = False, spell: Callable[[str], str] = quoted
) -> list[Block]:
    """`spell` writes a name in the notes as the equations have it."""
    display = Display(formula)
    caveat = ["The classes were weighted, so the chances overstate those that count for more."] * has_class_weights
    return [display, *display.tables(with_errors=True), *display.notes(spell), *caveat]


def constant_blocks(formula: Formula, most: float = math.inf) -> list[Block]:
    """Return the formula with its constants named, and their errors. A category's are in its own table."""
    if not formula.uncertainty or not formula.uncertainty.errors:
        return []
    display, constants = Display(formula, names_constants=True), formula.constants
    constants = constants[constants.index.isin(display.constants) | ((constants.note != "") & is_stated(formula))]
    if len(constants) > most:
        return [f"The report has the errors of its {len(constants)} constants (--report FILE)."]
    rows = [
        [
            str(name),
            _to_its_error(each["value"], each["error"], formula.digits),
            _unless_nan(lambda error: _to_its_error(error, error, 2), each["error"]),
            " to ".join(_to_its_error(each[end], each["error"], 4) for end in ("low", "high")) * (each["error"] > 0),
            _unless_nan(_p_value, each.get("p_value", math.nan)),
            each["note"],
        ]
        for name, each in constants.iterrows()
    ]
    table = Table(["Constant", "Value", "Standard error", "95% limits", "p-value", "Note"], rows)
    caveat = "The errors hold given this form, and are widened for the search. There are no p-values."
    blocks: list[Block] = [display, table.without_empty_columns()] if rows else []
    return blocks if is_stated(formula) else [*blocks, caveat]


def _to_its_error(value: float, error: float, digits: int) -> str:
    """Write a value as far as the second digit of its error."""
    if not (value and 0 < error < math.inf):
        return short(value, digits)
    place = math.floor(math.log10(significant(error, 2))) - 1
    value = round(value, -place) or significant(value, 1)  # A small value keeps its sign and size.
    digits = min(max(math.floor(math.log10(abs(value))) - place + 1, 1), 10)
    return short(value, digits) if abs(value) >= 10 ** (digits - 1) else f"{value:#.{digits}g}".removesuffix(".")


def _p_value(chance: float) -> str:
    return "< 0.0001" if chance < 1e-4 else f"{chance:.2g}"


def _unless_nan(write: Callable[[float], str], value: float) -> str:
    return "" if math.isnan(value) else write(value)


def noise_blocks(formula: Formula, sample: Sample | None, is_fitted: bool) -> list[Block]:
    """Say how the rows scatter. `is_fitted` says whether the formula was fitted to this sample."""
    if not (uncertainty := formula.uncertainty):
        return []
    scale = uncertainty.scale
    words = {
        "normal": f"Rows scatter about the formula with a standard deviation of {short(scale, 2)}.",
        "relative": f"Rows scatter in proportion to the formula's value, by about {_percent(scale)} of it.",
        "poisson": "Rows scatter as counts do, by about "
        + f"{short(scale, 2)} times " * (short(scale, 2) != "1")
        + "the square root of the formula's value.",
        "robust": f"Most rows lie within {short(2 * scale, 2)} of the formula, and wild ones have next to no say.",
    }[formula.noise]
    if uncertainty.residual_freedom >= KNOWN_DISPERSION and formula.noise == "normal":
        words = "Rows are taken to scatter by their own error bars."
    drivers = dict.fromkeys(
        "the prediction" if each.along == PREDICTION else quoted(formula.inputs.definitions[each.along].column)
        for each in uncertainty.trends
    )
    blocks: list[Block] = [
        f"Noise: {formula.noise}. {words}" + f" That varies with {' and '.join(drivers)}." * bool(drivers)
    ]
    if sample and sample.sigma is not None:
        blocks.append(_chi_square(*scores.chi_square(formula, sample, is_fitted)))
    return blocks


def _chi_square(total: float, freedom: int) -> str:
    if freedom < 1:
        return "There is no reduced χ², since the rows do not outnumber the constants."
    chance, verdict = chdtrc(freedom, total), "The scatter agrees with the error bars."
    if not chance >= _LEVEL_OF_CHI_SQUARE:
        verdict = (
            "The rows scatter more than their bars allow: the formula misses something, or the bars are too small."
        )
    elif chance > 1 - _LEVEL_OF_CHI_SQUARE:
        verdict = "The rows scatter less than their bars suggest, so the bars are probably too large."
    return f"Reduced χ² {short(total / freedom, 3)}, on {freedom:,} degree{'s' * (freedom > 1)} of freedom. {verdict}"


def _percent(share: float) -> str:
    return f"{short(100 * share, 3 if share >= 1 else 2)}%"


def score_blocks(trial: Trial) -> list[Block]:
    fixed, kind = "{:.4f}".format, f"{trial.kind} " * bool(trial.kind)
    labels: dict[str, tuple[str, Callable[[float], str]]] = {
        "r2": (f"{kind}R²", fixed),
        "rms": ("RMS error", short),
        "absolute": ("Mean absolute error", short),
        "share": ("Mean absolute error, % of the mean", _percent),
        "relative": ("Median error, % of the actual value", _percent),
        "accuracy": (f"{kind}accuracy".capitalize(), fixed),
        "balanced": ("Balanced accuracy", fixed),
        "auc": ("AUC", fixed),
        "log_loss": ("Log loss", fixed),
        "calibration": ("Calibration error", fixed),
    }
    is_regression = trial.classes is None
    measure = scores.regression_measures if is_regression else scores.class_measures
    own, other = measure(trial, trial.predicted), measure(trial, trial.baseline)
    has_baseline = not np.isnan(trial.baseline).any()
    rows = [
        [label, write(own[key]), write(other[key]) * has_baseline]
        for key, (label, write) in labels.items()
        if not math.isnan(own.get(key, math.nan))
    ]
    table = Table(["", "Formula", "Linear model" if is_regression else "Majority rule"], rows).without_empty_columns()
    return [trial.basis, table] if is_regression else [trial.basis, table, _confusion(trial), _calibration(trial)]


def _confusion(trial: Trial) -> Block:
    labels, counts = scores.confusion(trial)
    if len(labels) <= _MOST_CLASSES_IN_A_TABLE:
        rows = [[label, *(short(each, 6) for each in row)] for label, row in zip(labels, counts, strict=True)]
        return Table(["Actual ↓, predicted →", *labels[: counts.shape[1]]], rows)
    mistakes = sorted(((-count, *pair) for pair, count in np.ndenumerate(counts) if count and pair[0] != pair[1]))
    rows = [[labels[actual], labels[said], short(-count, 6)] for count, actual, said in mistakes[:10]]
    return Table(["Actual", "Most often mistaken for", "Rows"], rows) if rows else "No row is mistaken."


def _calibration(trial: Trial) -> Table:
    assert trial.classes is not None
    event = trial.classes[1] if len(trial.classes) == 2 else "the predicted class"
    rows = [
        [f"about {said:.0%}", f"{seen:.0%}", short(count, 6)]
        for said, seen, count in zip(*scores.calibration(trial, trial.predicted), strict=True)
    ]
    return Table([f"Chance given to {event}", "Came true", "Rows"], rows)


def rival_blocks(members: Mapping[int, Formula], rivals: list[Formula], longest: float = math.inf) -> list[Block]:
    """`members` is the front by the numbers that the reader can use, and `rivals` are some of it."""
    found = {number: each for number, each in members.items() if any(each is rival for rival in rivals)}
    if not found:
        return []
    header, rows = front_table(found)
    rows = [[*figures, text if len(text) <= longest else f"{text[: int(longest)]}…"] for *figures, text in rows]
    return ["The rows cannot tell the formula from these rivals, which may differ on other rows.", Table(header, rows)]


def front_table(
    members: Mapping[int, Formula], chosen: Formula | None = None, sample: Sample | None = None, kind: str = ""
) -> Table:
    """Tabulate members of the front, with their scores on a sample. `kind` is as in a `Trial`."""
    is_regression = next(iter(members.values())).classes is None
    rows = [
        [
            f"{number}{' (chosen)' * (each is chosen)}",
            str(each.size),
            short(math.sqrt(each.training_error) if is_regression else each.training_error),
            f"{each.score(sample.X, sample.y, sample.weights):.4f}" if sample else "",
            Display(each).on_one_line(),
        ]
        for number, each in members.items()
    ]
    error, score = ("RMS error", "R²") if is_regression else ("log loss", "accuracy")
    header = ["Member", "Size", f"Training {error}", f"{kind} {score}".strip().capitalize(), "Formula"]
    return Table(header, rows).without_empty_columns()


def size_sentence(formula: Formula, evaluations: int) -> str:
    return (
        f"{formula.size} node{'s' * (formula.size > 1)}"
        + f", after {evaluations:,} evaluations" * bool(evaluations)
        + "."
    )
