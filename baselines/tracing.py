"""Find out what a Python function computes, by calling it on placeholders once for each way through its branches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple, NoReturn

from mgp.baselines.machine import FINE, RAISES, UNDECIDED

_MAX_PATHS, _MAX_DECISIONS, _MAX_NODES = 200, 60, 2000
_TRUTH = frozenset({0.0, 1.0})
_TESTS = ("less", "less_equal", "equal", "fails")
# What kinds and conditions go through. Doing these ahead of time removes most of that bookkeeping from a routine.
_FOLDS: dict[str, Callable[..., float]] = {
    "and": lambda a, b: int(a) & int(b),
    "or": lambda a, b: int(a) | int(b),
    "equal": lambda a, b: a == b,
    "larger": max,
    "where": lambda condition, a, b: a if condition else b,
}


class NotCompilable(BaseException):
    """Says what a primitive does that no routine can. It is no `Exception`, which the primitive itself might catch."""


@dataclass(frozen=True, eq=False)
class Node:
    """A column of numbers: an argument, or an operation on other columns and constants."""

    operation: str
    operands: tuple[Operand, ...] = ()
    possible: frozenset[float] | None = None  # All the values that it can take, if those are few and known


Operand = Node | float


def possible(operand: Operand) -> frozenset[float] | None:
    if isinstance(operand, Node):
        return operand.possible
    return frozenset({operand}) if repr(operand) not in ("-0.0", "nan", "inf", "-inf") else None


class Outcome(NamedTuple):
    value: Operand | None  # None where the function always raises
    kind: Operand | None
    status: Operand


class Trace:
    """The operations of one function, each made once, and the path that the present call is taking."""

    def __init__(self) -> None:
        self.sizes_to_check: dict[tuple[Operand, Operand], None] = {}  # Values, with their kinds, that may be huge ints
        self._nodes: dict[tuple, Operand] = {}
        self._decided: dict[Node, bool] = {}
        self._status: Operand = float(FINE)
        self._refusal: NotCompilable | None = None

    def __call__(self, operation: str, *given: Operand) -> Operand:
        """Return the column that this operation of the machine makes."""
        operands = tuple(each if isinstance(each, Node) else float(each) for each in given)
        key = (operation, *(each if isinstance(each, Node) else repr(each) for each in operands))
        if key not in self._nodes:
            if len(self._nodes) > _MAX_NODES:
                self.refuse("takes too many steps")
            self._nodes[key] = _simplified(operation, operands)
        return self._nodes[key]

    def refuse(self, reason: str) -> NoReturn:
        self._refusal = NotCompilable(reason)  # Kept, since a bare ``except:`` would hide it.
        raise self._refusal

    def decide(self, condition: Operand) -> bool:
        """Say whether the condition holds on the present path. One that is new holds now, and fails on a later call."""
        if not isinstance(condition, Node):
            return bool(condition)
        if len(self._decided) > _MAX_DECISIONS:
            self.refuse("loops for as long as its arguments say")
        return self._decided.setdefault(condition, True)

    def leave_to_python(self, condition: Operand) -> None:
        """Say that only Python knows the result where this path is taken and the condition holds."""
        self._status = self("larger", self._status, self("where", condition, UNDECIDED, FINE))

    def explore(self, call: Callable[[], tuple[Operand, Operand]]) -> Outcome:
        """Merge the value and the kind that `call` returns on each path."""
        paths = iter(range(_MAX_PATHS))

        def after(decided: Sequence[tuple[Node, bool]]) -> Outcome:
            if next(paths, None) is None:
                self.refuse("has too many branches")
            self._decided, self._status = dict(decided), float(FINE)
            outcome, path = self._follow(call), list(self._decided.items())
            for depth in reversed(range(len(decided), len(path))):
                condition = path[depth][0]
                outcome = self._merged(condition, outcome, after([*path[:depth], (condition, False)]))
            return outcome

        return after([])

    def _follow(self, call: Callable[[], tuple[Operand, Operand]]) -> Outcome:
        try:
            outcome = Outcome(*call(), self._status)
        except ArithmeticError, ValueError:
            outcome = Outcome(None, None, self("larger", self._status, RAISES))
        except Exception as error:
            raise self._refusal or NotCompilable(f"raises {error!r} when it is traced") from None
        if self._refusal:
            raise self._refusal
        return outcome

    def _merged(self, condition: Node, then: Outcome, otherwise: Outcome) -> Outcome:
        parts: list[Any] = [
            b if a is None else a if b is None else self("where", condition, a, b)
            for a, b in zip(then, otherwise, strict=True)
        ]
        return Outcome(*parts)


def _simplified(operation: str, operands: tuple[Operand, ...]) -> Operand:
    if operation == "where":
        condition, then, otherwise = operands
        truths = set(map(bool, possible(condition) or _TRUTH))
        if len(truths) == 1 or then is otherwise:
            return then if True in truths else otherwise
    choices: list[Any] = [possible(operand) for operand in operands]
    is_exact = all(choices)
    if operation == "where":
        choices[0] = choices[0] or _TRUTH
    if operation not in _FOLDS or not all(choices):
        return Node(operation, operands, _TRUTH if operation in _TESTS else None)
    cases = list(product(*choices))
    results = [float(_FOLDS[operation](*case)) for case in cases]
    if len(set(results)) == 1:
        return results[0]
    for place, operand in enumerate(operands):
        if (place or is_exact) and results == [case[place] for case in cases]:
            return operand
    return Node(operation, operands, frozenset(results))
