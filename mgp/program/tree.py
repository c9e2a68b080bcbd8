"""DEAP trees whose edges carry weights, and their flat encoding.

Nodes and trees are never changed once made, so offspring share them with their parents.
"""

import struct
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple, Self, SupportsIndex

import numpy as np
from deap import gp

from mgp.program.algebra import linear
from mgp.program.expression import Expression
from mgp.program.parsing import parse
from mgp.program.primitives import ARGUMENT, ARGUMENT_NAMES, FIRST, FIXED, INSTRUCTION, LEAF, OPCODES, PRIMITIVES, Real

_pack = struct.Struct("iiff").pack
_unpack_edges = struct.Struct("8xff").iter_unpack


class Symbol(NamedTuple):
    """What a node computes: a primitive, or the reading of one of the engine's input columns."""

    name: str
    args: tuple[type, ...]
    ret: type
    opcode: int
    column: int = 0
    complexity: int = 1
    body: tuple[Node, ...] = ()  # A user's primitive, as a tree whose input columns are its arguments

    def __reduce__(self) -> tuple:
        return _shared_symbol, tuple(self)


@cache
def _shared_symbol(*fields: Any) -> Symbol:
    """Keep one copy of each unpickled symbol, so that the next pickle names it once."""
    return Symbol(*fields)


class Node:
    """A symbol, with the weight and offset of the edge to its parent."""

    arity = 0  # A plain attribute in place of DEAP's property, since walking a tree reads little else.

    def __init__(self, symbol: Symbol, weight: float = 1.0, offset: float = 0.0) -> None:
        self.symbol = symbol
        self.arity = len(symbol.args)
        self.weight = weight
        self.offset = offset
        self.code = _pack(symbol.opcode, symbol.column, weight, offset)
        if symbol.body:
            self.code += _body_code(symbol)

    name = value = property(lambda self: self.symbol.name)
    args = property(lambda self: self.symbol.args)
    ret = property(lambda self: self.symbol.ret)

    def with_edge(self, weight: float, offset: float = 0.0) -> Self:
        return type(self)(self.symbol, weight, offset)

    def format(self, *args: str) -> str:
        text = f"{self.name}({', '.join(args)})" if args else self.name
        if self.weight != 1:
            text = f"{self.weight!r}*{text}"
        return f"{text} + {self.offset!r}" if self.offset else text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.code == other.code

    def __hash__(self) -> int:
        return hash(self.code)

    def __reduce__(self) -> tuple:
        return type(self), (self.symbol, self.weight, self.offset)

    def __repr__(self) -> str:
        return self.format(*ARGUMENT_NAMES[: self.arity])


@cache
def _body_code(symbol: Symbol) -> bytes:
    code = _pack(FIRST, FIXED, 1, 0) * (len(symbol.args) - 1)
    for place, node in enumerate(symbol.body):
        reference = 2 * (len(symbol.body) - place) + node.symbol.column
        code += _pack(*((node.symbol.opcode, FIXED) if node.arity else (ARGUMENT, reference)), node.weight, node.offset)
    return code


class Function(Node, gp.Primitive):
    """An inner node."""


class Leaf(Node, gp.Terminal):
    """An input."""


@cache
def leaf(column: int, kind: type = Real) -> Leaf:
    return Leaf(Symbol(f"x{column}", (), kind, LEAF, column))


@cache
def function(name: str) -> Function:
    """Return the node of the named primitive, on an edge that changes nothing."""
    primitive = PRIMITIVES[OPCODES[name]]
    return Function(Symbol(name, primitive.args, primitive.ret, OPCODES[name], complexity=primitive.complexity))


class Tree(gp.PrimitiveTree):
    """One feature."""

    tuned = False  # Whether the weights have been fitted since the shape was made.

    __init__ = list.__init__

    @cached_property
    def code(self) -> bytes:
        """The packed `INSTRUCTION` records. Equal codes compute equal columns."""
        return b"".join([node.code for node in self])

    def end(self, start: int) -> int:
        """Return the index after the subtree that is rooted at `start`."""
        unfilled = 1
        while unfilled:
            unfilled += self[start].arity - 1
            start += 1
        return start

    def instruction(self, place: int) -> int:
        """Return where a node starts in the code. A user's primitive takes up several instructions."""
        if len(self.code) == len(self) * INSTRUCTION.itemsize:
            return place
        return sum(len(node.code) for node in self[:place]) // INSTRUCTION.itemsize

    def __deepcopy__(self, memo: dict[int, Any]) -> Tree:
        # DEAP's own operators edit a clone in place, so a clone must not inherit what is cached about the shape.
        return Tree(self)

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple:
        # Pickling node by node would cost a third as much as an evaluation on 100,000 rows.
        if self.tuned and len(self.code) == len(self) * INSTRUCTION.itemsize:
            _remember(self)
            return _tuned_tree, (self.code, [node.symbol for node in self])
        return super().__reduce_ex__(protocol)


_travelled: dict[bytes, Tree] = {}
_MOST_REMEMBERED = 10_000


def _tuned_tree(code: bytes, symbols: list[Symbol]) -> Tree:
    """Rebuild a tree, unless it has been here lately, as most parents that are sent to an actor have."""
    tree = _travelled.get(code)
    if tree is None or [node.symbol for node in tree] != symbols:
        edges = zip(symbols, _unpack_edges(code), strict=True)
        tree = Tree([(Function if symbol.args else Leaf)(symbol, *edge) for symbol, edge in edges])
        tree.code, tree.tuned = code, True
        _remember(tree)
    return tree


def _remember(tree: Tree) -> None:
    if len(_travelled) >= _MOST_REMEMBERED:
        _travelled.clear()
    _travelled[tree.code] = tree


def encode(trees: Iterable[Tree]) -> np.ndarray:
    """Return the trees, one after another, as a writable array of `INSTRUCTION`."""
    return np.frombuffer(bytearray().join([tree.code for tree in trees]), INSTRUCTION)


def decode(program: np.ndarray, tuned: int, own_primitives: Sequence[Function]) -> list[Tree]:
    """Return the trees of a program over real inputs, whose first `tuned` instructions have been tuned."""
    instructions, trees, place, unfilled = program.tolist(), list[Tree](), 0, 0
    while place < len(instructions):
        opcode, column, weight, offset = instructions[place]
        if opcode == LEAF:
            node: Node = leaf(column)
        elif opcode == FIRST:
            rest = program[place + 1 :].tobytes()
            node = next(each for each in own_primitives if rest.startswith(_body_code(each.symbol)))
        else:
            node = function(PRIMITIVES[opcode].name)
        if not unfilled:
            trees.append(Tree())
            trees[-1].tuned, unfilled = place < tuned, 1
        trees[-1].append(node.with_edge(weight, offset))
        place, unfilled = place + len(node.code) // INSTRUCTION.itemsize, unfilled + node.arity - 1
    return trees


def with_tuned_edges(trees: Iterable[Tree], program: np.ndarray) -> list[Tree]:
    """Return the `trees` with the weights and offsets that their encoding `program` now holds."""
    codes, start, results = program.tobytes(), 0, []
    for tree in trees:
        code = codes[start : start + len(tree.code)]
        start += len(code)
        if code != tree.code or not tree.tuned:
            edges: list[Any] = list(_unpack_edges(code))
            if len(edges) > len(tree):
                edges = [edges[tree.instruction(place)] for place in range(len(tree))]
            pairs: Iterable[tuple[Node, tuple[float, float]]] = zip(tree, edges, strict=True)
            tree = Tree(
                [
                    node if node.weight == weight and node.offset == offset else type(node)(node.symbol, weight, offset)
                    for node, (weight, offset) in pairs
                ]
            )
            tree.code, tree.tuned = code, True
        results.append(tree)
    return results


def complexity(tree: Sequence[Node]) -> int:
    """Eq. 3 of La Cava and Moore: a node's complexity times the sum of its children's."""
    stack: list[int] = []
    for node in reversed(tree):
        below = stack.pop() if node.arity else 1
        stack.append(node.symbol.complexity * (below + stack.pop() if node.arity == 2 else below))
    return stack[0]


def to_expression(tree: Sequence[Node], inputs: Sequence[Expression]) -> Expression:
    """Return what the tree computes, given the expression behind each of the engine's input columns."""
    stack: list[Expression] = []
    for node in reversed(tree):
        if node.symbol.opcode == LEAF:
            value = inputs[node.symbol.column]
        elif node.symbol.body:
            value = to_expression(node.symbol.body, [stack.pop() for _ in node.args])
        else:
            arguments = {name: stack.pop() for name in ARGUMENT_NAMES[: node.arity]}
            value = parse(PRIMITIVES[node.symbol.opcode].formula, arguments)
        stack.append(value if node.weight == 1 and not node.offset else linear([(value, node.weight)], node.offset))
    return stack[0]
