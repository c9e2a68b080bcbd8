"""The two kinds of node in a law. Each holds its children, and a DEAP tree is the list of them in prefix order."""

from collections.abc import Iterable, Iterator, Sequence
from operator import add
from typing import NamedTuple

from mgp.engine.power_products import FUNCTIONS, SUM
from mgp.program.primitives import Real
from mgp.program.tree import Tree

type Exponents = tuple[float, ...]


class Term(NamedTuple):
    """``coefficient * Π column ** exponent * Π factors``"""

    coefficient: float
    exponents: Exponents
    factors: tuple[Factor, ...] = ()

    def scaled(self, scale: float) -> Term:
        return Term(self.coefficient * scale, self.exponents, self.factors)

    def with_factors(self, factors: tuple[Factor, ...] = ()) -> Term:
        return Term(self.coefficient, self.exponents, factors)

    def times(self, other: Term) -> Term:
        exponents = tuple(map(add, self.exponents, other.exponents, strict=True))
        return Term(self.coefficient * other.coefficient, exponents, self.factors + other.factors)

    @property
    def is_constant(self) -> bool:
        return not self.factors and not any(self.exponents)

    # What DEAP asks of a node

    @property
    def name(self) -> str:
        return "term"

    @property
    def value(self) -> str:
        return self.format()

    @property
    def arity(self) -> int:
        return len(self.factors)

    @property
    def args(self) -> list[type]:
        return [Real] * self.arity

    @property
    def ret(self) -> type:
        return Real

    def format(self, *factors: str) -> str:
        powers = [f"x{column}**{exponent:g}" for column, exponent in enumerate(self.exponents) if exponent]
        return "*".join([repr(self.coefficient), *powers, *(f"({factor})" for factor in factors)])


class Factor(NamedTuple):
    """``function(Σ terms) ** power``. A whole law is a factor too: the plain sum of its terms."""

    function: int  # An index into `FUNCTIONS`
    power: float
    terms: tuple[Term, ...]

    @property
    def name(self) -> str:
        return FUNCTIONS[self.function]

    @property
    def value(self) -> str:
        return self.name

    @property
    def arity(self) -> int:
        return len(self.terms)

    @property
    def args(self) -> list[type]:
        return [Real] * self.arity

    @property
    def ret(self) -> type:
        return Real

    def format(self, *terms: str) -> str:
        text = f"{'' if self.function == SUM else self.name}({' + '.join(terms)})"
        return text if self.power == 1 else f"{text}**{self.power:g}"


type Node = Term | Factor


def apply(function: int, *terms: Term, power: float = 1.0) -> Term:
    """Return ``function(Σ terms) ** power`` as a term."""
    return Term(1.0, (0.0,) * len(terms[0].exponents), (Factor(function, power, terms),))


def total(*terms: Term, power: float = 1.0) -> Term:
    return apply(SUM, *terms, power=power)


def whole(*terms: Term) -> Factor:
    """Return the law that is the sum of these terms."""
    return Factor(SUM, 1.0, terms)


def prefix_order(node: Node) -> list[Node]:
    nodes = [node]
    for child in node[2]:
        nodes += prefix_order(child)
    return nodes


def to_tree(law: Factor) -> Tree:
    tree = Tree(prefix_order(law))
    vars(tree)["law"] = law  # A clone, which is all that an operator may edit, does not inherit this.
    return tree


def from_trees(trees: Iterable[Sequence[Node]]) -> Factor:
    """Return the sum of the trees. Only the nodes' arities are trusted, since DEAP's operators splice the lists."""
    parts = [vars(tree).get("law") or _read(iter(tree)) for tree in trees]
    if len(parts) == 1 and isinstance(parts[0], Factor) and parts[0][:2] == (SUM, 1):
        return parts[0]
    return whole(*map(_as_term, parts))


def _read(nodes: Iterator[Node]) -> Node:
    node = next(nodes)
    if not node[2]:
        return node
    children = [_read(nodes) for _ in node[2]]
    if isinstance(node, Factor):
        return Factor(node.function, node.power, tuple(map(_as_term, children)))
    factors = [child if isinstance(child, Factor) else whole(child) for child in children]
    return Term(node.coefficient, node.exponents, tuple(factors))


def _as_term(node: Node) -> Term:
    return node if isinstance(node, Term) else apply(node.function, *node.terms, power=node.power)
