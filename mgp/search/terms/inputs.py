"""From the user's columns to the inputs of factors: numbers, categories, and differences of nearly equal numbers."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from mgp.engine.factors import FACTOR, INPUT, MOST_LEVELS, Sample, Shape
from mgp.engine.term_screening import BINS, Menu
from mgp.engine.workspace import aligned_zeros, padded
from mgp.program.expression import significant
from mgp.rows import Rows, mean_and_spread
from mgp.search.method import Settings
from mgp.search.terms.term import Factor
from mgp.search.tuning import TermTuning

_FAR_FROM_ZERO = 8  # In spreads. Such a number, like a year, is measured from near its mean.
_NEARLY_EQUAL, _EQUAL = 1e-3, 1e-22  # Shares of a column's variance that others leave unexplained
_MOST_COMPARED, _PROBES = 300, 768
_MOST_UNIT = 1e90  # Beyond it, a curve's constants could overflow in the user's units.
_NEAR_MEAN = 2.0  # In spreads of the target. No prediction within this is wild.
_KNOTS = (0.05, 0.15, 0.3, 0.4, 0.5, 0.6, 0.7, 0.85, 0.95)  # Quantiles
_NEEDS = {
    Shape.ABOVE: [{"relu"}, {"maximum"}],
    Shape.BELOW: [{"relu"}, {"maximum"}],
    Shape.STEP: [{"tanh"}],
    Shape.LOG: [{"log"}],
    Shape.POWER: [{"power"}],
    Shape.SQUARE: [{"square"}],
    Shape.BUMP: [{"gauss"}, {"exp", "square"}],
}
# Shape, the knot's place in `_KNOTS`, and scale. The line comes first, then a place for its preset curve.
_MENU = [
    (Shape.LINE, None, 0.0),
    (Shape.NONE, None, 0.0),
    (Shape.SQUARE, 4, 0.0),
    *[(Shape.LOG, None, shift) for shift in (0.1, 0.7)],
    *[(Shape.POWER, None, exponent) for exponent in (0.5, 2.0)],
    *[(shape, knot, 0.0) for shape in (Shape.ABOVE, Shape.BELOW) for knot in range(len(_KNOTS))],
    *[(Shape.STEP, knot, 3.0) for knot in range(len(_KNOTS))],
    *[(shape, knot, 1.2) for shape in (Shape.STEP, Shape.BUMP) for knot in (1, 2, 4, 6, 7)],
]


class Number(NamedTuple):
    """The input ``(Σ coefficient * column - origin) / unit``. It has one column, unless it is a difference."""

    columns: tuple[tuple[int, float], ...]
    origin: float
    unit: float

    def of(self, inputs: np.ndarray) -> np.ndarray:
        total = np.sum([coefficient * inputs[column] for column, coefficient in self.columns], axis=0)
        return (total - self.origin) / self.unit


class Category(NamedTuple):
    """The 0/1 columns that mark levels 1, 2 and so on. A row with none of them is of level 0."""

    dummies: tuple[int, ...]


def find_inputs(rows: Rows, settings: Settings) -> list[Number | Category]:
    """List the inputs, without those that are constant or repeat another."""
    constrained, tables, numbers = dict(settings.monotone), defaultdict(list), []
    distinct: dict[int, int] = {}
    for column, values in enumerate(rows.inputs):
        if values.min() < values.max():
            distinct.setdefault(hash(values.tobytes()), column)
    for column in distinct.values():
        definition = settings.definitions[column] if settings.definitions else None
        if definition and definition.kind in ("category", "missing") and column not in constrained:
            tables[definition.column, definition.kind].append(column)
        else:
            numbers.append(_number(((column, 1.0),), rows))
    free = [each for each in numbers if each.columns[0][0] not in constrained]
    categories = [
        Category(tuple(dummies[start : start + MOST_LEVELS - 1]))
        for dummies in tables.values()
        for start in range(0, len(dummies), MOST_LEVELS - 1)
    ]
    return [*numbers, *_differences(free[:_MOST_COMPARED], rows), *categories]


def _number(columns: tuple[tuple[int, float], ...], rows: Rows) -> Number:
    # The weights change from one phase to the next, and a term must keep its meaning.
    mean, spread = mean_and_spread(Number(columns, 0.0, 1.0).of(rows.inputs), rows.observations)
    is_far = abs(mean) > _FAR_FROM_ZERO * spread > 0
    return Number(columns, round(mean, -math.floor(math.log10(spread))) if is_far else 0.0, spread or 1.0)


def _differences(numbers: list[Number], rows: Rows) -> list[Number]:
    """Return what is left of each number that one or two earlier ones nearly equal, such as ``end - start``.

    In float32 that would be lost, and forward selection would not find terms that help only together.
    """
    if len(numbers) < 2 or rows.length < 20:
        return []
    values = np.array([each.of(rows.inputs[:, :2000]) for each in numbers])
    values -= values.mean(axis=1, keepdims=True)
    gram, found = values @ values.T + np.finfo(float).tiny * np.eye(len(values)), []
    for last in range(1, len(numbers)):
        for others in _best_predictors(gram[: last + 1, : last + 1]):
            slopes = np.linalg.lstsq(values[others].T, values[last])[0]
            left = np.square(values[last] - slopes @ values[others]).sum()
            if left > _EQUAL * gram[last, last]:
                units = np.array([numbers[last].unit / numbers[each].unit for each in others])
                for digits in range(1, 18):  # The fewest that leave little more
                    rounded = np.array([significant(slope, digits) for slope in slopes * units])
                    if np.square(values[last] - rounded / units @ values[others]).sum() < 1.2 * left:
                        break
                parts = [
                    (numbers[each].columns[0][0], -slope) for each, slope in zip(others, rounded.tolist(), strict=True)
                ]
                found.append(_number((*numbers[last].columns, *parts), rows))
    return found


def _best_predictors(gram: np.ndarray) -> list[list[int]]:
    """List the one or two columns that nearly explain the last, if there are such."""
    rest, chosen = gram, list[int]()
    for _ in range(2):
        variances = np.maximum(rest.diagonal()[:-1], 1e-9 * gram.diagonal()[:-1])
        best = int((rest[-1, :-1] ** 2 / variances).argmax())
        rest, chosen = rest - np.outer(rest[best], rest[best] / variances[best]), [*chosen, best]
        if rest[-1, -1] < _NEARLY_EQUAL * gram[-1, -1]:
            return [chosen]
    return []


def build_sample(rows: Rows, inputs: list[Number | Category], settings: Settings) -> tuple[Sample, Menu]:
    """Scale, bin and pad the rows, and list the shapes that each number may take."""
    length, sample = rows.length, _sample_of_targets(rows, len(inputs))
    menu = Menu(np.zeros((len(inputs), len(_MENU)), FACTOR), np.zeros((len(inputs), BINS), np.float32))
    menu.factors["input"] = np.arange(len(inputs))[:, None]
    menu.factors["scale"] = [scale for _, _, scale in _MENU]
    allowed = {Shape.LINE, *(shape for shape in _NEEDS if _has_primitives(shape, settings))}
    directions, tuning = dict(settings.monotone), settings.tuning.terms
    for index, (source, record) in enumerate(zip(inputs, sample.inputs, strict=True)):
        if isinstance(source, Category):
            sample.bins[index, :length] = np.arange(1, len(source.dummies) + 1) @ rows.inputs[list(source.dummies)]
            record["bins"] = len(source.dummies) + 1
            record["is_category"] = record["is_binary"] = record["columns"] = 1
            continue
        values, column = source.of(rows.inputs), source.columns[0][0]
        ordered = np.sort(values)
        is_amount = bool(not source.origin and len(source.columns) == 1 and ordered[0] >= 0)
        sample.values[index, :length], sample.values[index, length:] = values, values[0]
        sample.bins[index, :length], menu.centres[index] = _binned(values, ordered)
        record["direction"], record["columns"] = directions.get(column, 0), len(source.columns)
        record["has_origin"] = bool(source.origin)
        _set_ranges(record, ordered, is_amount, tuning)
        clock = settings.definitions[column].clock if settings.definitions else None
        shapes = allowed & _shapes_for(source, record, is_amount, bool(clock and clock.is_season))
        _set_menu(menu.factors[index], shapes, ordered)
        shape, knot, scale = _preset(ordered, is_amount, tuning)
        if shape in shapes:
            menu.factors[index, 1] = Factor(shape, True, index, knot=knot, scale=scale)
    return sample, menu


def _sample_of_targets(rows: Rows, inputs: int) -> Sample:
    """Return a sample with its weights and targets, and room for its inputs."""
    length, width, weights = rows.length, padded(rows.length), rows.shares
    sample = Sample(
        aligned_zeros(inputs, width),
        np.zeros((inputs, width), np.uint8),
        np.zeros(inputs, INPUT),
        aligned_zeros(len(rows.targets), width),
        *aligned_zeros(3, width),
    )
    sample.weights[:length], sample.roots[:length] = weights, np.sqrt(weights)
    sample.inverse_counts[:length] = 1 / rows.observations
    means, spreads = np.transpose([mean_and_spread(each, weights) for each in rows.targets])
    unit = spreads.max() * np.sqrt(np.mean(np.square(spreads / spreads.max()))) if spreads.any() else 1.0
    sample.targets[:, :length] = (rows.targets - means[:, None]) / unit * np.sqrt(weights)
    return sample


def _shapes_for(number: Number, record: np.void, is_amount: bool, is_season: bool) -> set[Shape]:
    if record["is_binary"] or not 1 / _MOST_UNIT < number.unit < _MOST_UNIT:
        return {Shape.LINE}
    if is_season:  # Its shape is a sum of harmonics, which its sine and cosine make by products alone.
        return {Shape.LINE, Shape.SQUARE}
    shapes = {Shape.LINE, Shape.ABOVE, Shape.BELOW, Shape.STEP} | ({Shape.LOG, Shape.POWER} if is_amount else set())
    return shapes if record["direction"] else shapes | {Shape.SQUARE, Shape.BUMP}


def build_probes(sample: Sample, length: int) -> Sample:
    """Return rows that users can expect and the table may lack: real ones with one number zero, extreme or a gap.

    Half are made from the rows of least and greatest target. In place of targets they have the targets' range.
    """
    rng, targets = np.random.default_rng(0), sample.targets[:, :length] / sample.roots[:length]
    ranked, ends = np.argsort(targets[0]), max(length // 20, 1)
    rows = np.r_[
        rng.choice(np.r_[ranked[:ends], ranked[-ends:]], _PROBES // 2), rng.integers(length, size=_PROBES // 2)
    ]
    values = sample.values.take(rows, axis=1)
    if len(numbers := np.flatnonzero(sample.inputs["is_category"] == 0)):
        changed, known = rng.choice(numbers, _PROBES), sample.values[:, :length]
        choices = np.array([sample.inputs["low"], np.median(known, axis=1), known.max(axis=1)])
        values[changed, np.arange(_PROBES)] = choices[rng.integers(3, size=_PROBES), changed]
    ranges = np.column_stack([targets.min(axis=1, initial=-_NEAR_MEAN), targets.max(axis=1, initial=_NEAR_MEAN)])
    return Sample(values, sample.bins.take(rows, axis=1), sample.inputs, ranges, *aligned_zeros(3, _PROBES))


def _has_primitives(shape: Shape, settings: Settings) -> bool:
    return settings.primitives is None or any(needed <= set(settings.primitives) for needed in _NEEDS[shape])


def _set_ranges(record: np.void, ordered: np.ndarray, is_amount: bool, tuning: TermTuning) -> None:
    """Say where new rows and knots may lie. An amount may be zero, unless all its values are far from that."""
    low, high = ordered[0], ordered[-1]
    record["is_binary"] = is_binary = ((ordered == low) | (ordered == high)).all()
    beyond = min(int(tuning.least_support), len(ordered) // 3)
    record["least_knot"], record["most_knot"] = least, most = ordered[beyond], ordered[-1 - beyond]
    below, above = (
        tuning.margin * (high - low) + tuning.tail_growth * np.array([least - low, high - most])
    ) * ~is_binary
    record["low"], record["high"] = low - below, high + above
    if is_amount:
        record["low"] = 0 if low < high - low else max(low - below, 0)
        positive = ordered[ordered > 0]
        record["least_shift"] = max(positive[len(positive) // 50] / 4, 1e-4)


def _preset(ordered: np.ndarray, is_amount: bool, tuning: TermTuning) -> tuple[Shape, float, float]:
    """Return the shape, knot and scale of a curve that is nearly a line on most rows, and draws long tails in."""
    low, lower, median, upper, high = ordered[
        (np.array([0, 0.1, 0.5, 0.9, 1]) * (len(ordered) - 1)).round().astype(int)
    ]
    spread = (upper - lower) / 2.56  # The standard deviation, were the number normal
    tail = max(high - median, median - low)
    if is_amount and high - median > 3 * max(median - low, spread) and median <= 3 * spread:
        return Shape.LOG, 0.0, float(np.median(ordered[ordered > 0])) / 2
    if tail > tuning.long_tail * math.sqrt(2 * math.log(len(ordered))) * spread > 0:
        return Shape.STEP, median, 1 / (3 * spread)
    return Shape.NONE, 0.0, 0.0


def _binned(values: np.ndarray, ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's quantile bin, and each bin's mean."""
    edges = np.unique(ordered[np.arange(1, BINS) * len(ordered) // BINS])
    bins = np.searchsorted(edges, values)
    counts = np.bincount(bins, minlength=BINS)
    return bins, np.where(counts, np.bincount(bins, values, BINS) / np.maximum(counts, 1), ordered[0])


def _set_menu(factors: np.ndarray, shapes: set[Shape], ordered: np.ndarray) -> None:
    knots = ordered[(np.array(_KNOTS) * len(ordered)).astype(int)].tolist()
    factors["knot"] = [0.0 if place is None else knots[place] for _, place, _ in _MENU]
    factors["shape"] = [shape * (shape in shapes) for shape, _, _ in _MENU]
