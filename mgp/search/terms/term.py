"""A term as a DEAP tree: products of terminals, each of which is a whole factor."""

import struct
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from deap import gp

from mgp.engine.factors import FACTOR, LINE, MOST_FACTORS, Shape
from mgp.program.primitives import Real
from mgp.program.tree import function

TIMES = function("mul")
_pack = struct.Struct("hhiifffq").pack


class Factor(NamedTuple):
    """A shape of one input, plus an offset if it is `shifted`. DEAP takes it for a terminal."""

    shape: int
    preset: int  # Whether it is a fixed curve that draws long tails in, and is used as a line would be
    input: int
    shifted: int = 0
    knot: float = 0.0
    scale: float = 0.0
    offset: float = 0.0
    levels: int = 0  # A bit for each level of a group

    arity, ret = 0, Real  # type: ignore[misc]

    @property
    def name(self) -> str:
        return f"{Shape(self.shape).name.lower()}_{self.input}"

    def format(self) -> str:
        return self.name

    def unshifted(self) -> Factor:
        return self._replace(shifted=0, offset=0.0) if self.shifted or self.offset else self


class Term(gp.PrimitiveTree):
    """A product of factors, which is never changed once made."""

    def __init__(self, factors: Iterable[Factor] = (), tuned: bool = False) -> None:
        self.factors = tuple(factors)
        self.tuned = tuned  # Whether its parameters have been fitted since it was made
        self.code = b"".join([_pack(*each) for each in self.factors]).ljust(MOST_FACTORS * FACTOR.itemsize, b"\0")
        # How many of a linear model's columns it is made of, if it is made of nothing else
        is_linear = len(self.factors) == 1 and (self.factors[0].shape <= LINE or self.factors[0].preset)
        self.linear_columns = max(self.factors[0].levels.bit_count(), 1) if is_linear else 0
        list.__init__(self, [*[TIMES] * (len(self.factors) - 1), *self.factors])

    def __deepcopy__(self, memo: dict[int, Any]) -> gp.PrimitiveTree:
        # DEAP's own operators edit a clone in place, so a clone must not inherit what is cached about the factors.
        return gp.PrimitiveTree(self)

    def __reduce_ex__(self, protocol: Any) -> tuple:
        return Term, (self.factors, self.tuned)


def straightened(term: Term) -> Term:
    """Return the bare product of a term's inputs."""
    return Term(each.unshifted() if each.levels else Factor(LINE, 0, each.input) for each in term.factors)


def factors_of(tree: Sequence[Any]) -> tuple[Factor, ...]:
    """Return the factors of a term, or of a tree that one of DEAP's operators has made from terms."""
    return tree.factors if isinstance(tree, Term) else tuple(node for node in tree if isinstance(node, Factor))


def terms_of(trees: Iterable[gp.PrimitiveTree]) -> list[Term]:
    """Return a fitted individual's terms, even from a clone, whose trees are plain."""
    return [tree if isinstance(tree, Term) else Term(factors_of(tree), True) for tree in trees]


def encode(terms: Sequence[Term]) -> np.ndarray:
    """Return a writable row of `FACTOR` for each term."""
    return np.frombuffer(bytearray().join([term.code for term in terms]), FACTOR).reshape(-1, MOST_FACTORS)


def decode(record: np.ndarray, tuned: bool) -> Term:
    return Term([Factor(*fields) for fields in record.tolist() if fields[0]], tuned)


def primitive_set(factors: Sequence[Factor]) -> gp.PrimitiveSetTyped:
    pset = gp.PrimitiveSetTyped("terms", [], Real)
    pset.primitives[Real], pset.terminals[Real] = [TIMES], list(factors)
    pset.prims_count, pset.terms_count = 1, len(factors)
    return pset
