"""Compile a user's primitives into routines of the machine, and lay a problem's rows out for it."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.core.errors import NumbaError
from numba.extending import is_jitted

from mgp.baselines import machine
from mgp.baselines.cases import Cases
from mgp.baselines.grammar import Grammar
from mgp.baselines.layout import MACHINE, MAX_OPERANDS, MAX_OPERATIONS, OPERATION_FIELDS, longest_code, record
from mgp.baselines.machine import BOOL, FINE, FIRST_ARGUMENT, FIRST_KIND, FLOAT, INT, KINDS, NUMPY, STATUS
from mgp.baselines.placeholders import Number, kind_of, lifted
from mgp.baselines.stand_ins import stand_in
from mgp.baselines.tracing import Node, NotCompilable, Operand, Trace, possible
from mgp.engine.lanes import BLOCK_ROWS, aligned_zeros, in_blocks

Kinds = frozenset[float]

_NUMBERS = {name: number for number, name in enumerate(machine.OPERATIONS)}
_MAX_PARTS = 4  # Of `BLOCK_ROWS` each. The rows that a program writes should stay in the processor's nearest caches.
_NUMBA_TYPES = {BOOL: types.boolean, INT: types.int64, FLOAT: types.float64}


class _Routine(NamedTuple):
    arguments: Sequence[Operand]  # Each one's value, and then its kind
    value: Operand
    kind: Operand
    status: Operand = float(FINE)
    sizes_to_check: Sequence[tuple[Operand, Operand]] = ()
    address: int = 0  # Of a function that Numba compiled, which stands for all the operations


def _traced(function: Callable[..., Any], kinds: Sequence[Kinds]) -> _Routine:
    trace = Trace()
    numbers = [Number(trace, Node("value"), Node("kind", (), each) if len(each) > 1 else min(each)) for each in kinds]

    def call() -> tuple[Operand, Operand]:
        result = lifted(
            trace, stand_in(trace, function, "code that is neither plain Python nor known mathematics")(*numbers)
        )
        return result.value, result.kind

    value, kind, status = trace.explore(call)
    arguments = [part for number in numbers for part in (number.value, number.kind)]
    if value is None or kind is None:
        value, kind = math.nan, float(FLOAT)
    return _Routine(arguments, value, kind, status, list(trace.sizes_to_check))


_ON_ROWS = """
def on_rows(start, lanes, at):
    for lane in range(lanes):
        if start[at[STATUS] * lanes + lane] == FINE:
            try:
                result = function({arguments})
                if is_whole and abs(float(result)) > LARGEST_INT:
                    start[at[STATUS] * lanes + lane] = UNDECIDED
                start[at[RESULT] * lanes + lane] = result
            except Exception:
                start[at[STATUS] * lanes + lane] = UNDECIDED
"""


@cache
def _jitted(function: Any, kinds: tuple[int, ...]) -> tuple[Any, int]:
    """Wrap a `numba.njit` function in a loop over a block. Return that, and the kind of its result."""
    given = tuple(_NUMBA_TYPES[kind] for kind in kinds)
    try:
        signature = numba.typeof(function).get_call_type(function.typingctx, given, {})
    except NumbaError as error:
        raise NotCompilable(f"does not compile in Numba for {given}") from error
    if not isinstance(result := getattr(signature, "return_type", None), types.Boolean | types.Integer | types.Float):
        raise NotCompilable(f"does not return a number for {given}")
    kind = BOOL if result == types.boolean else FLOAT if isinstance(result, types.Float) else INT
    arguments = (f"given{place}(start[at[{FIRST_ARGUMENT + 2 * place}] * lanes + lane])" for place in range(len(given)))
    names = vars(machine) | {f"given{place}": each for place, each in enumerate(given)}
    names |= {"function": function, "is_whole": kind != FLOAT}
    exec(_ON_ROWS.format(arguments=", ".join(arguments)), names)  # Numba cannot spread a list into a call.
    signature = types.void(types.CPointer(types.float64), types.int64, types.CPointer(types.int32))
    return numba.cfunc(signature)(names["on_rows"]), kind


def _routine(function: Callable[..., Any], name: str, kinds: Sequence[Kinds]) -> _Routine:
    try:
        if not is_jitted(function):
            return _traced(function, kinds)
        on_rows, kind = _jitted(function, tuple(max(int(kind) & ~NUMPY for kind in each) for each in kinds))
        return _Routine([], Node("value"), float(kind), address=on_rows.address)
    except NotCompilable as reason:
        raise NotCompilable(f"the primitive {name!r} {reason}") from None


class Machine:
    """The routines of one primitive set, each made for just the kinds of number that can reach it."""

    def __init__(
        self, grammar: Grammar, functions: Mapping[int, tuple[str, Callable[..., Any]]], terminals: Mapping[int, Any]
    ) -> None:
        """Take each function's name and definition, and each terminal's value, by symbol. A variable gives a sample."""
        self._grammar = grammar
        self._kinds: dict[int, Kinds] = {}  # Of the symbols that return each type
        for first, count, returns in grammar.terminals:
            values = [terminals[symbol] for symbol in range(first, first + count)]
            for value in values:
                if kind_of(value) is None:
                    raise NotCompilable(f"the terminal {value!r:.60} is not a bool, a float or an int up to 2**50")
            self._note(returns, frozenset(float(KINDS[type(value)]) for value in values))
        self.record = record(MACHINE, first_terminal=grammar.first_terminal, first_result=grammar.first_result)
        self._values, self._kind_rows = self.record["constants"], self.record["kind_rows"]
        self._constants = {FIRST_KIND + kind: float(kind) for kind in KINDS.values()}  # By operand
        self._n_operands, self._operations = machine.SHARED_OPERANDS, list[tuple[int, ...]]()
        for symbol, routine in self._routines(functions).items():
            self._assemble(symbol, routine)
        if self._n_operands > MAX_OPERANDS or len(self._operations) > MAX_OPERATIONS:
            raise NotCompilable("its primitives take too many steps in all")
        for place, field in enumerate(OPERATION_FIELDS):
            self.record[field][: len(self._operations)] = [operation[place] for operation in self._operations]
        self.record["operand_rows"][: self._n_operands] = np.arange(self._n_operands)
        for first, count, returns in grammar.terminals:
            for symbol in range(first, first + count):
                self.define(symbol, terminals[symbol], returns)

    def _note(self, returns: int, kinds: Kinds) -> None:
        self._kinds[returns] = self._kinds.get(returns, frozenset()) | kinds

    def _routines(self, functions: Mapping[int, tuple[str, Callable[..., Any]]]) -> dict[int, _Routine]:
        """Trace each function again whenever another is found to return a new kind of number that it can take."""
        routines, traced_for, accepts = {}, dict[int, list[Kinds]](), self._grammar.accepts
        is_settled = False
        while not is_settled:
            is_settled = True
            for symbol, (returns, arguments) in self._grammar.functions.items():
                kinds = [
                    frozenset().union(*(kinds for given, kinds in self._kinds.items() if accepts[wanted, given]))
                    for wanted in arguments
                ]
                if all(kinds) and kinds != traced_for.get(symbol):
                    name, function = functions[symbol]
                    routines[symbol], traced_for[symbol], is_settled = _routine(function, name, kinds), kinds, False
                    self._note(
                        returns, (possible(routines[symbol].kind) or frozenset()) & {*map(float, KINDS.values())}
                    )
        return routines

    def _assemble(self, symbol: int, routine: _Routine) -> None:
        operands = {part: FIRST_ARGUMENT + at for at, part in enumerate(routine.arguments) if isinstance(part, Node)}
        results = {routine.kind: machine.RESULT_KIND, routine.value: machine.RESULT}

        def emit(operation: str, out: int, *sources: int) -> None:
            self._operations.append((_NUMBERS[operation], out, *(*sources, STATUS, STATUS)[:3]))

        def operand(column: Operand) -> int:
            if not isinstance(column, Node):
                self._constants[self._n_operands] = column
                return self._new_operand()
            if column not in operands:
                sources = [operand(each) for each in column.operands]
                operands[column] = results.get(column) or self._new_operand()
                if sources:
                    emit(column.operation, operands[column], *sources)
            return operands[column]

        fields = {"start": len(self._operations), "value": operand(routine.value), "kind": operand(routine.kind)}
        for value, kind in routine.sizes_to_check:
            emit("check_size", STATUS, STATUS, operand(value), operand(kind))
        if routine.status != FINE:
            emit("larger", STATUS, STATUS, operand(routine.status))
        arity = len(self._grammar.functions[symbol].arguments)
        for field, number in (
            fields | {"stop": len(self._operations), "arity": arity, "address": routine.address}
        ).items():
            self.record[field][symbol] = number

    def _new_operand(self) -> int:
        self._n_operands += 1
        return self._n_operands - 1

    def define(self, symbol: int, value: Any, returns: int) -> None:
        """Give a terminal its value. One that the routines were not made for gets no kind, so Python will run it."""
        kind = kind_of(value)
        if kind is not None and kind in self._kinds.get(returns, ()):
            self._values[symbol], self._kind_rows[symbol] = value, FIRST_KIND + kind
        else:
            self._kind_rows[symbol] = 0

    def lay_out(self, X: np.ndarray, y: np.ndarray, max_length: int) -> Cases:
        """Arrange the rows for genomes of up to `max_length` symbols."""
        parts = math.ceil(len(y) / BLOCK_ROWS)
        lanes = BLOCK_ROWS * math.ceil(parts / math.ceil(parts / _MAX_PARTS))
        blocks = in_blocks(np.vstack([X.T, y]).astype(float), lanes)
        variables = blocks[:-1].swapaxes(0, 1).reshape(-1, lanes)
        result_row = self._n_operands + len(variables)
        rows = aligned_zeros(result_row + machine.ROWS_PER_INSTRUCTION * longest_code(max_length), lanes)
        rows[list(self._constants)] = np.array([*self._constants.values()])[:, None]
        rows[self._n_operands : result_row] = variables
        self.record["variable_row"], self.record["result_row"] = self._n_operands, result_row
        self.record["first_constant"] = self._grammar.first_terminal + X.shape[1]
        return Cases(len(y), blocks[-1].copy(), rows, machine=self.record.base)
