"""Write the interpreter's inner loops from the table of primitives.

Each primitive gets a loop over rows of its own, with the choice of primitive outside, so that each loop vectorises.
"""

import ast
import textwrap
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from mgp.engine import vector_math
from mgp.engine.jit import refcount_free
from mgp.program.primitives import PRIMITIVES

_NAMESPACE = {
    "__name__": __name__,
    "float32": np.float32,
    "sqrt": np.sqrt,
    "max": vector_math.maximum,
    **{name: getattr(vector_math, name) for name in ("cos", "exp", "log", "power", "sin", "tanh")},
}


class _ToFloat32(ast.NodeTransformer):
    """Keep a formula in single precision: one bare literal would promote its whole loop to double."""

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return ast.Call(ast.Name("float32"), [node], [])

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        return ast.Call(ast.Name("power"), [node.left, node.right], []) if isinstance(node.op, ast.Pow) else node


def in_float32(formula: str) -> str:
    return f"float32({ast.unparse(_ToFloat32().visit(ast.parse(formula, mode='eval')))})"


def compile_switch(header: str, cases: Iterable[tuple[int, str]]) -> Callable[..., Any]:
    """Compile a function that starts with `header` and runs the case whose number equals its ``opcode``."""
    branches = [f"if opcode == {opcode}:\n{textwrap.indent(body, '    ')}\n    return" for opcode, body in cases]
    namespace = dict(_NAMESPACE)
    exec(header + textwrap.indent("\n".join(branches), "    "), namespace)
    return refcount_free(namespace.popitem()[1])


def _loop(arity: int, statement: str) -> str:
    reads = ("a = left_weight * left[row] + left_offset", "b = right_weight * right[row] + right_offset")
    return "\n    ".join(["for row in range(out.size):", *reads[:arity], statement])


# `arguments` holds each child's values and its instruction, whose edge is applied on the way in.
_UNPACK = """
    left, left_edge, right, right_edge = arguments
    left_weight, left_offset = left_edge.weight, left_edge.offset
    right_weight, right_offset = right_edge.weight, right_edge.offset
"""

# Writes a primitive's value to `out`. A primitive of one argument ignores `right`.
apply = compile_switch(
    "def apply(opcode, arguments, out):" + _UNPACK,
    (
        (opcode, _loop(len(primitive.args), f"out[row] = {in_float32(primitive.formula)}"))
        for opcode, primitive in enumerate(PRIMITIVES)
    ),
)

# The chain rule: writes to `out` the slope along one argument, times `weight * upstream`.
# Its opcode is twice the primitive's, plus the argument's position.
chain = compile_switch(
    "def chain(opcode, arguments, values, weight, upstream, out):" + _UNPACK,
    (
        (
            2 * opcode + position,
            _loop(
                len(primitive.args),
                f"value = values[row]; out[row] = weight * upstream[row] * {in_float32(slope)}",
            ),
        )
        for opcode, primitive in enumerate(PRIMITIVES)
        for position, slope in enumerate(primitive.slopes)
    ),
)
