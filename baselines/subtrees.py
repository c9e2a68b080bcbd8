"""The DEAP trees of GSGP and MRGP, and the output of each of their subtrees."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from deap import gp
from numpy.typing import ArrayLike

from mgp.baselines.functions import FUNCTIONS, Function
from mgp.baselines.layout import IMPROVEMENT
from mgp.baselines.result import Result
from mgp.engine.jit import DOUBLE_ROWS, INDICES, kernel, refcount_free
from mgp.engine.lane_math import ELEMENTARY, on_arrays
from mgp.engine.lanes import BLOCK_ROWS, Lanes, block_switch
from mgp.problems.problem import BooleanProblem, Problem, check_problem

_ROWS_AT_ONCE = 4096
_SHARED = ("add", "sub", "mul", "sin", "cos", "exp", "log", "sqrt", "square")
_FUNCTIONS = (
    Function("div", "where(abs(b) > 0.0, a / b, 1.0)", 2),
    *(function for function in FUNCTIONS if function.name in _SHARED),
    Function("cube", "a * a * a", 1),
    Function("quartic", "(a * a) * (a * a)", 1),
)
ARITHMETIC = ("add", "sub", "mul", "div")
ALL_FUNCTIONS = tuple(function.name for function in _FUNCTIONS)
_FIRST_VARIABLE = len(_FUNCTIONS)  # A function's symbol is its place above, and the variables follow.
_ARITIES = np.array([function.arity for function in _FUNCTIONS])
_ON_ARRAYS = {name: on_arrays(name) for name in ELEMENTARY} | {"where": np.where}
_apply = block_switch(dict(enumerate(each.read_with(ELEMENTARY | {"where": Lanes.where}) for each in _FUNCTIONS)))


def check_numeric(problem: Problem, system: str) -> None:
    check_problem(problem)
    if isinstance(problem, BooleanProblem):
        raise ValueError(f"{system} fits numbers, so it does not suit a boolean problem")


def result_of(
    program: Any, problem: Problem, improvements: list[tuple], evaluations: int, computed: int, mean_length: float
) -> Result:
    output = program.predict(problem.X)
    return Result(
        program=program,
        error=problem.error(output),
        success=problem.is_solved_by(output),
        nbrf=problem.nbrf(output),
        evaluations=evaluations,
        computed=computed,
        mean_length=mean_length,
        improvements=np.array(improvements, IMPROVEMENT),
    )


class Language:
    """A DEAP primitive set of the named functions, over the variables `names`. The set calls those x0, x1, ..."""

    def __init__(self, functions: Sequence[str], names: Sequence[str]) -> None:
        self._functions, self.names = functions, names
        self.pset = gp.PrimitiveSet("program", len(names), prefix="x")
        for function in _FUNCTIONS:
            if function.name in functions:
                self.pset.addPrimitive(function.read_with(_ON_ARRAYS), function.arity, function.name)
        nodes = [*ALL_FUNCTIONS, *self.pset.arguments]
        self._symbols = {name: symbol for symbol, name in enumerate(nodes)}

    def __reduce__(self) -> tuple:
        return Language, (self._functions, self.names)

    def columns(self, rows: np.ndarray) -> np.ndarray:
        """Return a row for each variable, with copies of its last value up to a whole number of blocks."""
        return np.ascontiguousarray(np.pad(rows.T, ((0, 0), (0, -len(rows) % BLOCK_ROWS)), "edge"))

    def in_blocks(self, X: ArrayLike, outputs: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Apply a function of `columns` to the rows of `X`, a few at a time."""
        rows = np.asarray(X, float)
        if rows.ndim != 2 or rows.shape[1] != len(self.names):
            raise ValueError(f"X must have the shape (rows, {len(self.names)}), not {rows.shape}")
        blocks = np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
        with np.errstate(all="ignore"):
            return np.concatenate([outputs(self.columns(block))[: len(block)] for block in blocks])

    def subtree_outputs(self, tree: Sequence[Any], columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the root of each distinct subtree, and a row of its outputs. The whole tree comes last."""
        symbols = np.array([self._symbols[node.name] for node in tree])
        roots, outputs = np.empty_like(symbols), np.empty((len(tree), columns.shape[1]))
        count = _run(symbols, columns, roots, outputs)
        return roots[:count], outputs[:count]

    def spelled(self, tree: Sequence[Any]) -> str:
        """Print a tree as DEAP does, with the variables' own names."""
        stack: list[str] = []
        for node in reversed(tree):
            arguments = [stack.pop() for _ in range(node.arity)]
            stack.append(
                node.format(*arguments) if arguments else self.names[self._symbols[node.name] - _FIRST_VARIABLE]
            )
        return stack.pop()


@refcount_free
def _position(keys: np.ndarray, count: int, key: int) -> int:
    for position in range(count):
        if keys[position] == key:
            return position
    return count


@refcount_free
def _compute(symbol: int, left: np.ndarray, right: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    if symbol >= _FIRST_VARIABLE:
        for row in range(out.size):
            out[row] = columns[symbol - _FIRST_VARIABLE, row]
    else:
        for start in range(0, out.size, BLOCK_ROWS):
            _apply(symbol, left[start:], right[start:], out[start:])


@kernel(INDICES, DOUBLE_ROWS, INDICES, DOUBLE_ROWS)
def _run(symbols: np.ndarray, columns: np.ndarray, roots: np.ndarray, outputs: np.ndarray) -> int:
    """Run a tree in prefix order. Write each distinct subtree's root and outputs, and return their number."""
    size = symbols.size
    stack, keys = np.empty(size, np.int64), np.empty(size, np.int64)
    count = depth = 0
    for node in range(size - 1, -1, -1):
        symbol = symbols[node]
        arity = _ARITIES[symbol] if symbol < _FIRST_VARIABLE else 0
        left, right = (stack[depth - 1], stack[depth - arity]) if arity else (0, 0)
        key = (symbol * size + left) * size + right
        depth -= arity
        stack[depth] = _position(keys, count, key)
        if stack[depth] == count:
            keys[count], roots[count] = key, node
            _compute(symbol, outputs[left], outputs[right], columns, outputs[count])
            count += 1
        depth += 1
    return count
