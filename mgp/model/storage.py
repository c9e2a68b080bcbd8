"""The model file: versioned JSON, which holds data and never code."""

import json
import math
import warnings
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from mgp.files import write_atomically
from mgp.model.exports import quoted
from mgp.model.formula import Formula
from mgp.model.sharing import shareable
from mgp.model.uncertainty import NORMAL_SCORES, PREDICTION, Trend, Uncertainty
from mgp.noise.regression import NOISES
from mgp.program.constants import constants_in
from mgp.program.expression import ARITY, MOST_NESTING, Call, Constant, Expression, Product, Sum, Variable, columns_used
from mgp.tables.inputs import Definition, Inputs
from mgp.tables.times import DAYS_IN, ORDERS, SEASONS, Clock

FORMAT, FORMAT_VERSION = "mgp-model", 2
MOST_BYTES = 64 << 20


class Saved(NamedTuple):
    front: list[Formula]
    chosen: int  # A place in the front
    rivals: tuple[int, ...]  # More places
    evaluations: int
    history: list[tuple[int, float]]
    settings: dict[str, Any]
    has_names: bool  # Whether the training table named its columns


def save(saved: Saved, path: str | PathLike[str]) -> None:
    saved = _narrowed(saved)
    first = saved.front[0]
    document = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "target": first.target,
        "classes": first.classes,
        "inputs": first.inputs._asdict() | {"definitions": list(map(_written_definition, first.inputs.definitions))},
        **saved._asdict(),
        "front": [
            {
                "expressions": list(map(_written, formula.expressions)),
                "training_error": formula.training_error if math.isfinite(formula.training_error) else None,
                "digits": formula.digits,
                "noise": formula.noise,
                "link": formula.link,
                "uncertainty": formula.uncertainty and _written_uncertainty(formula.uncertainty),
                "functions": {call: _written(body) for call, body in formula.functions},
            }
            for formula in saved.front
        ],
    }
    try:
        write_atomically(path, json.dumps(document, allow_nan=False).encode())
    except TypeError:
        raise ValueError(f"Only labels that are text, numbers or Booleans can be saved, not {first.classes}") from None


def _narrowed(saved: Saved) -> Saved:
    chosen, settings = saved.front[saved.chosen], saved.settings
    members = shareable(saved.front, chosen)
    if max(members) >= len(members):
        warnings.warn(
            f"The file numbers the front afresh: it holds only members {', '.join(map(str, members))}, "
            "since the others use a text column that the chosen formula does not.",
            stacklevel=4,
        )
    if seeds := settings.get("seed_formulas"):  # A seed may name a category too.
        shown = members[saved.chosen].inputs.categories
        withheld = [
            quoted(each.name) for each in chosen.inputs.definitions if each.category and each.column not in shown
        ]
        settings = settings | {"seed_formulas": [seed for seed in seeds if not any(name in seed for name in withheld)]}
    places = {old: new for new, old in enumerate(members)}
    rivals = tuple(places[each] for each in saved.rivals if each in places)
    return saved._replace(front=list(members.values()), chosen=places[saved.chosen], rivals=rivals, settings=settings)


def _written_definition(definition: Definition) -> dict[str, Any]:
    return definition._asdict() | {"clock": definition.clock and definition.clock._asdict()}


def _written_uncertainty(uncertainty: Uncertainty) -> dict[str, Any]:
    errors = [each if math.isfinite(each) else None for each in uncertainty.errors]
    return uncertainty._asdict() | {"template": _written(uncertainty.template), "errors": errors}


def _written(expression: Expression) -> Any:
    match expression:
        case Variable(column):
            return ["input", column]
        case Constant(name, value, fixed):
            return ["constant", name, value, fixed]
        case Sum(constant, terms):
            return ["sum", constant, [[_written(term), coefficient] for term, coefficient in terms]]
        case Product(factors):
            return ["product", [[_written(base), exponent] for base, exponent in factors]]
        case Call(function, args):
            return [function, *map(_written, args)]
    return expression


def load(path: str | PathLike[str]) -> Saved:
    if Path(path).stat().st_size > MOST_BYTES:
        raise ValueError(f"{path} is larger than any model file, which has at most {MOST_BYTES >> 20} MB")
    try:
        document = json.loads(Path(path).read_bytes())
    except ValueError, RecursionError:
        raise ValueError(f"{path} is not a model file, or is damaged: it is not whole JSON") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{path} is not an mgp model file")
    if isinstance(version := document.get("version"), int) and version > FORMAT_VERSION:
        raise ValueError(f"{path} has format version {version}, from a later mgp; this one reads {FORMAT_VERSION}")
    try:
        _require(version in (1, FORMAT_VERSION), "its version")
        return _saved(_from_version_1(document) if version == 1 else document)
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError) as error:
        raise ValueError(f"{path} is damaged: {'it lacks ' * isinstance(error, KeyError)}{error}") from None


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Its formulas were fitted by least squares, and have no error estimates."""
    front = [member | {"noise": "normal", "link": "identity", "uncertainty": None} for member in document["front"]]
    return document | {"front": front, "rivals": []}


def _require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} is not valid")


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _number(value: Any) -> float:
    _require(_is_number(value), "a number")
    return float(value)


def _are_text(*groups: Any) -> bool:
    return all(isinstance(each, str) for group in groups for each in group)


def _saved(document: dict[str, Any]) -> Saved:
    inputs, target, classes = _inputs(document["inputs"]), document["target"], document["classes"]
    _require(isinstance(target, str), "the target's name")
    if classes is not None:
        _require(isinstance(classes, list) and len(classes) > 1, "the list of classes")
        _require(all(isinstance(each, str | bool) or _is_number(each) for each in classes), "a class")
    front = []
    for member in document["front"]:
        expressions = tuple(_expression(each, len(inputs.definitions), 0) for each in member["expressions"])
        _require(len(expressions) == (len(classes) if classes and len(classes) > 2 else 1), "the number of expressions")
        _require(type(member["digits"]) is int and 1 <= member["digits"] <= 17, "the number of digits")
        error = math.inf if member["training_error"] is None else _number(member["training_error"])
        _require(member["noise"] in NOISES and member["link"] in ("identity", "log", "floor"), "the noise model")
        functions = {
            call: _expression(body, len(inputs.definitions), 0) for call, body in member.get("functions", {}).items()
        }
        _require(not any(map(constants_in, (*expressions, *functions.values()))), "a part of its formula")
        uncertainty = member["uncertainty"] and _uncertainty(member["uncertainty"], len(inputs.definitions))
        fitted = (error, member["digits"], member["noise"], member["link"], uncertainty or None)
        front.append(
            Formula(expressions, inputs, target, classes and tuple(classes), *fitted, tuple(functions.items()))
        )
    chosen, rivals = document["chosen"], tuple(document["rivals"])
    _require(all(type(each) is int and 0 <= each < len(front) for each in (chosen, *rivals)), "the choice of formula")
    history = [(int(_number(evaluations)), _number(error)) for evaluations, error in document["history"]]
    evaluations, settings = int(_number(document["evaluations"])), dict(document["settings"])
    return Saved(front, chosen, rivals, evaluations, history, settings, bool(document["has_names"]))


def _numbers(values: Any) -> tuple[float, ...]:
    return tuple(map(_number, values))


def _uncertainty(written: dict[str, Any], variables: int) -> Uncertainty:
    found = Uncertainty(
        _expression(written["template"], variables, 0),
        tuple(math.nan if each is None else _number(each) for each in written["errors"]),
        tuple(written["notes"]),
        tuple(map(_numbers, written["root"])),
        _number(written["residual_freedom"]),
        _number(written["scale"]),
        tuple(written["testable"]),
        tuple(Trend(along, _numbers(knots), _numbers(factors)) for along, knots, factors in written["trends"]),
        _numbers(written["quantiles"]),
        bool(written["is_nonnegative"]),
    )
    count, drivers = len(constants_in(found.template)), [PREDICTION, *columns_used(found.template)]
    _require(len(found.errors) == len(found.notes) == count and _are_text(found.notes, found.testable), "a constant")
    _require(len(found.root) in (0, count) and len(set(map(len, found.root))) <= 1, "a covariance")
    _require(
        all(each.along in drivers and len(each.knots) == len(each.factors) > 0 for each in found.trends), "a trend"
    )
    _require(len(found.quantiles) in (0, len(NORMAL_SCORES)), "a list of quantiles")
    return found


def _inputs(written: dict[str, Any]) -> Inputs:
    definitions = tuple(Definition(**each | {"clock": _clock(each.get("clock"))}) for each in written["definitions"])
    inputs = Inputs(tuple(written["columns"]), definitions, written["categories"], written["left_out"])
    known = set(inputs.columns)
    _require(_are_text(known, inputs.left_out.values(), *inputs.categories.values()), "a name")
    _require(all(isinstance(each, list) and each for each in inputs.categories.values()), "a list of categories")
    for each in definitions:
        kinds = ("category",) if each.column in inputs.categories else ("number", "missing")
        _require(
            each.column in known and each.kind in kinds and isinstance(each.category, str), "an input's definition"
        )
        numbers = (each.fill, each.low, each.high)
        _require(all(map(_is_number, numbers)) if each.kind == "number" else numbers == (None,) * 3, "an input's range")
    return inputs


def _clock(written: dict[str, Any] | None) -> Clock | None:
    if written is None:
        return None
    clock = Clock(**written)
    is_known = (
        clock.unit in SEASONS if clock.is_season else clock.measure in ("since", "length") and clock.unit in DAYS_IN
    )
    _require(is_known and clock.order in ORDERS and type(clock.origin) is int, "a date's definition")
    _require(clock.start, "a date's origin")
    return clock


def _expression(written: Any, variables: int, depth: int) -> Expression:
    if depth > MOST_NESTING:
        raise ValueError(f"its formula is nested more than {MOST_NESTING} deep")

    def pairs(parts: list[Any]) -> tuple[tuple[Expression, float], ...]:
        return tuple((_expression(part, variables, depth + 1), _number(number)) for part, number in parts)

    match written:
        case ["input", int(column)] if 0 <= column < variables:
            return Variable(int(column))
        case ["constant", str(name), value, bool(fixed)]:
            return Constant(name, _number(value), fixed)
        case ["sum", constant, list(terms)] if terms:
            return Sum(_number(constant), pairs(terms))
        case ["product", list(factors)] if factors:
            return Product(pairs(factors))
        case [str(function), *args] if ARITY.get(function) == len(args):
            return Call(function, tuple(_expression(arg, variables, depth + 1) for arg in args))
    _require(_is_number(written), "a part of its formula")
    return float(written)
