"""Apply a real function to a block of rows with explicit vector instructions.

On a few dozen rows, a loop that LLVM vectorises by itself spends longer checking lengths and overlaps than computing.
"""

from functools import partial, partialmethod
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mgp.baselines.functions import ELEMENTARY, FUNCTIONS

LANES = 24  # A whole number of registers of any width, which holds the 21 rows of a rational problem.
_BLOCK = ir.VectorType(ir.DoubleType(), LANES)


class _Lanes:
    """A block of values. Arithmetic on it emits the instructions that will do that arithmetic."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder = builder
        self.value = value

    def _operand(self, other: "_Lanes | float") -> ir.Value:
        return other.value if isinstance(other, _Lanes) else ir.Constant(_BLOCK, [other] * LANES)

    def _emit(self, instruction: str, other: "_Lanes | float") -> "_Lanes":
        return _Lanes(self.builder, getattr(self.builder, instruction)(self.value, self._operand(other)))

    def call(self, name: str) -> "_Lanes":
        signature = ir.FunctionType(_BLOCK, [_BLOCK])
        function = cgutils.get_or_insert_function(self.builder.module, signature, f"llvm.{name}.v{LANES}f64")
        return _Lanes(self.builder, self.builder.call(function, [self.value]))

    def where(self, then: "_Lanes | float", otherwise: "_Lanes | float") -> "_Lanes":
        return _Lanes(self.builder, self.builder.select(self.value, self._operand(then), self._operand(otherwise)))

    def __lt__(self, other: "_Lanes | float") -> "_Lanes":
        return _Lanes(self.builder, self.builder.fcmp_ordered("<", self.value, self._operand(other)))

    __add__ = partialmethod(_emit, "fadd")
    __sub__ = partialmethod(_emit, "fsub")
    __mul__ = partialmethod(_emit, "fmul")
    __truediv__ = partialmethod(_emit, "fdiv")
    __abs__ = partialmethod(call, "fabs")


_NAMESPACE = {"where": _Lanes.where} | {name: partial(_Lanes.call, name=name) for name in ELEMENTARY}


def _emit_switch(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> None:
    *sources, out = (
        builder.bitcast(context.make_array(kind)(context, builder, array).data, _BLOCK.as_pointer())
        for kind, array in zip(signature.args[1:], arguments[1:], strict=True)
    )
    operands = [_Lanes(builder, builder.load(source, align=8)) for source in sources]
    done = builder.append_basic_block("done")
    switch = builder.switch(arguments[0], done)
    for symbol, function in enumerate(FUNCTIONS):
        if not function.is_boolean:
            builder.position_at_end(builder.append_basic_block(function.name))
            switch.add_case(symbol, builder.block)
            builder.store(function.read_with(_NAMESPACE)(*operands[: function.arity]).value, out, align=8)
            builder.branch(done)
    builder.position_at_end(done)


@intrinsic
def apply(typing_context: Any, symbol: Any, left: Any, right: Any, out: Any) -> tuple:
    """``apply(symbol, left, right, out)`` writes a function's value to `out`. Each array holds `LANES` doubles."""
    return types.void(symbol, left, right, out), _emit_switch
