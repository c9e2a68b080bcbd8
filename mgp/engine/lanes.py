"""Formulas as explicit float64 vector instructions, on blocks of rows.

On a few dozen rows, a loop that LLVM vectorises by itself spends longer checking lengths and overlaps than computing.
"""

import inspect
import math
from collections.abc import Callable, Mapping
from functools import partialmethod
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_WIDTH = 8  # LLVM splits a vector of a power of two into registers, but takes any other apart value by value.
BLOCK_ROWS = 3 * _WIDTH  # Holds the 21 rows of a rational problem.
_REALS, _INTEGERS = ir.VectorType(ir.DoubleType(), _WIDTH), ir.VectorType(ir.IntType(64), _WIDTH)
# Numba lets an instruction with no flags fuse with its neighbour, which changes the rounding. This flag does nothing.
_UNFUSED = ("afn",)


class Lanes:
    """A vector of doubles, integers or truth values. Arithmetic on it emits the instructions for that arithmetic."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder = builder
        self.value = value

    def _new(self, value: ir.Value) -> Lanes:
        return Lanes(self.builder, value)

    def _operand(self, other: Lanes | float) -> ir.Value:
        if isinstance(other, Lanes):
            return other.value
        return ir.Constant(_INTEGERS if self.value.type == _INTEGERS else _REALS, [other] * _WIDTH)

    def _binary(self, on_reals: str, on_integers: str, other: Lanes | float) -> Lanes:
        name, flags = (on_reals, _UNFUSED) if self.value.type == _REALS else (on_integers, ())
        return self._new(getattr(self.builder, name)(self.value, self._operand(other), flags=flags))

    def _call(self, name: str, *others: Lanes | float) -> Lanes:
        signature = ir.FunctionType(_REALS, [_REALS] * (1 + len(others)))
        function = cgutils.get_or_insert_function(self.builder.module, signature, f"llvm.{name}.v{_WIDTH}f64")
        return self._new(self.builder.call(function, [self.value, *map(self._operand, others)]))

    def _compare(self, relation: str, other: Lanes | float) -> Lanes:
        return self._new(self.builder.fcmp_ordered(relation, self.value, self._operand(other)))

    def __add__(self, other: Lanes | float) -> Lanes:
        return self._binary("fadd", "add", other)

    def __sub__(self, other: Lanes | float) -> Lanes:
        return self._binary("fsub", "sub", other)

    def __mul__(self, other: Lanes | float) -> Lanes:
        return self._binary("fmul", "mul", other)

    def __truediv__(self, other: Lanes | float) -> Lanes:
        return self._binary("fdiv", "sdiv", other)

    def __and__(self, other: Lanes | int) -> Lanes:
        return self._new(self.builder.and_(self.value, self._operand(other)))

    def __or__(self, other: Lanes | int) -> Lanes:
        return self._new(self.builder.or_(self.value, self._operand(other)))

    def __xor__(self, other: Lanes | int) -> Lanes:
        return self._new(self.builder.xor(self.value, self._operand(other)))

    def __invert__(self) -> Lanes:
        return self._new(self.builder.not_(self.value))

    def __lshift__(self, places: int) -> Lanes:
        return self._new(self.builder.shl(self.value, self._operand(places)))

    def __rshift__(self, places: int) -> Lanes:
        return self._new(self.builder.ashr(self.value, self._operand(places)))

    def __neg__(self) -> Lanes:
        return self._new(self.builder.fneg(self.value))

    def __abs__(self) -> Lanes:
        return self._call("fabs")

    def __lt__(self, other: Lanes | float) -> Lanes:
        return self._compare("<", other)

    def __gt__(self, other: Lanes | float) -> Lanes:
        return self._compare(">", other)

    def __le__(self, other: Lanes | float) -> Lanes:
        return self._compare("<=", other)

    equals = partialmethod(_compare, "==")
    floor = partialmethod(_call, "floor")
    copysign = partialmethod(_call, "copysign")
    sqrt = partialmethod(_call, "sqrt")
    rint = partialmethod(_call, "rint")
    times_plus = partialmethod(_call, "fma")  # Rounds only once.

    def where(self, then: Lanes | float, otherwise: Lanes | float) -> Lanes:
        return self._new(self.builder.select(self.value, self._operand(then), self._operand(otherwise)))

    def in_libm(self, name: str, *others: Lanes) -> Lanes:
        """Apply the C library's function to one lane at a time, which rounds exactly as Python's `math` does."""
        builder, result = self.builder, ir.Constant(_REALS, None)
        signature = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * (1 + len(others)))
        function = cgutils.get_or_insert_function(builder.module, signature, name)
        for lane in map(cgutils.int32_t, range(_WIDTH)):
            arguments = [builder.extract_element(each.value, lane) for each in (self, *others)]
            result = builder.insert_element(result, builder.call(function, arguments), lane)
        return self._new(result)

    def reinterpret(self) -> Lanes:
        """Read the bits of doubles as integers, or those of integers as doubles."""
        return self._new(self.builder.bitcast(self.value, _INTEGERS if self.value.type == _REALS else _REALS))

    def look_up(self, table: np.ndarray, is_needed: Lanes) -> list[Lanes]:
        """Return each column of `table` at these integers, or its first row, at no cost, if no lane `is_needed`."""
        builder, before = self.builder, self.builder.block
        content = ir.Constant(ir.ArrayType(ir.DoubleType(), table.size), table.ravel().tolist())
        stored = cgutils.global_constant(builder, builder.module.get_unique_name("table"), content)
        with builder.if_then(cgutils.is_not_null(builder, builder.bitcast(is_needed.value, ir.IntType(_WIDTH)))):
            columns = [(self * table.shape[1] + column)._gather(stored) for column in range(table.shape[1])]
            after = builder.block
        merged = [builder.phi(_REALS) for _ in columns]
        for choice, column, first in zip(merged, columns, table[0].tolist(), strict=True):
            choice.add_incoming(column, after)
            choice.add_incoming(ir.Constant(_REALS, [first] * _WIDTH), before)
        return [self._new(choice) for choice in merged]

    def _gather(self, array: ir.Value) -> ir.Value:
        builder, gathered = self.builder, ir.Constant(_REALS, None)
        for lane in map(cgutils.int32_t, range(_WIDTH)):
            address = builder.gep(array, [cgutils.int32_t(0), builder.extract_element(self.value, lane)])
            gathered = builder.insert_element(gathered, builder.load(address), lane)
        return gathered


def aligned_zeros(*shape: int) -> np.ndarray:
    """Allocate zeros from the start of a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + 8)
    return spare[-spare.ctypes.data % 64 // 8 :][:size].reshape(shape)


def in_blocks(columns: np.ndarray, lanes: int) -> np.ndarray:
    """Cut each column into blocks of so many rows, repeating its last row to fill the last block."""
    return np.pad(columns, ((0, 0), (0, -columns.shape[1] % lanes)), "edge").reshape(len(columns), -1, lanes)


def _emit_block(builder: ir.IRBuilder, formula: Callable[..., Lanes], sources: list[ir.Value], out: ir.Value) -> None:
    used = sources[: len(inspect.signature(formula).parameters)]
    for part in map(cgutils.int32_t, range(BLOCK_ROWS // _WIDTH)):
        operands = [Lanes(builder, builder.load(builder.gep(source, [part]), align=8)) for source in used]
        builder.store(formula(*operands).value, builder.gep(out, [part]), align=8)


def block_switch(formulas: Mapping[int, Callable[..., Lanes]], *, in_parts: bool = False) -> Any:
    """Make ``apply(number, left, right, out)``, with which compiled code runs a formula of one or two arguments.

    It reads and writes the first `BLOCK_ROWS` doubles of each array, and checks no length. With `in_parts` it is
    ``apply(number, part, a, b, c, out)``, for up to three arguments and the block that has the number `part`.
    """

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> None:
        start = builder.mul(arguments[1], cgutils.intp_t(BLOCK_ROWS)) if in_parts else cgutils.intp_t(0)
        *sources, out = (
            builder.bitcast(
                builder.gep(context.make_array(kind)(context, builder, array).data, [start]), _REALS.as_pointer()
            )
            for kind, array in zip(signature.args[1 + in_parts :], arguments[1 + in_parts :], strict=True)
        )
        done = builder.append_basic_block("done")
        switch = builder.switch(arguments[0], done)
        for number, formula in formulas.items():
            builder.position_at_end(builder.append_basic_block("formula"))
            switch.add_case(number, builder.block)
            _emit_block(builder, formula, sources, out)
            builder.branch(done)
        builder.position_at_end(done)

    def apply(typing_context: Any, number: Any, left: Any, right: Any, out: Any) -> tuple:
        return types.void(number, left, right, out), emit

    def apply_to_part(typing_context: Any, number: Any, part: Any, a: Any, b: Any, c: Any, out: Any) -> tuple:
        return types.void(number, types.intp, a, b, c, out), emit

    return intrinsic(apply_to_part if in_parts else apply)
