"""Each kind of genome as a DEAP individual, and the checks on one that comes back from a user's operator."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from deap import base, gp

from mgp.baselines import genes, graphs, trees
from mgp.baselines.functions import FIRST_TERMINAL
from mgp.baselines.layout import SYMBOL, Record, arity, empty_code, empty_slots
from mgp.baselines.program import Alphabet
from mgp.engine.jit import Kernel


class ErrorFitness(base.Fitness):
    weights = (-1.0,)


class GeneList(list):
    """A GEP chromosome, as a list of DEAP nodes, or a CGP graph, as a list of integers."""

    def __init__(self, content: Iterable[Any]) -> None:
        list.__init__(self, content)
        self.fitness = ErrorFitness()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        clone = type(self)(self)  # Nodes never change, so clones share them.
        clone.fitness.wvalues = self.fitness.wvalues
        if "errors" in vars(self):  # DEAP does not evaluate an unchanged clone again.
            vars(clone)["errors"] = vars(self)["errors"]
        return clone


class Tree(GeneList, gp.PrimitiveTree):
    """A DEAP tree with a fitness."""


class Encoding(ABC):
    """Translates between one run's genomes and DEAP's individuals."""

    individual: ClassVar[type[GeneList]] = GeneList
    create: ClassVar[Kernel]
    express: ClassVar[Kernel]
    rule: ClassVar[str]

    def __init__(self, alphabet: Alphabet, settings: Record) -> None:
        self.alphabet = alphabet
        self.settings = settings

    @abstractmethod
    def _is_valid(self, genome: np.ndarray) -> bool: ...

    @cached_property
    def _symbols(self) -> dict[str, int]:
        return {node.name: symbol for symbol, node in self.alphabet.nodes.items()}

    def _to_symbols(self, individual: Sequence[Any]) -> list[int]:
        try:
            return [self._symbols[node.name] for node in individual]
        except KeyError as error:
            raise ValueError(f"An individual holds {error}, which is not in the toolbox's primitive set") from None

    def _from_symbols(self, symbols: list[int]) -> Iterable[Any]:
        return map(self.alphabet.nodes.__getitem__, symbols)

    def decode(self, genome: np.ndarray) -> GeneList:
        return self.individual(self._from_symbols(genome.tolist()))

    def encode(self, individual: Sequence[Any]) -> np.ndarray:
        """Return the genome. Compiled code checks no index, so it must never see an invalid one."""
        genome = np.array(self._to_symbols(individual), np.int64)
        if not self._is_valid(genome):
            raise ValueError(f"An individual is not valid: {self.rule}")
        return genome.astype(SYMBOL)

    def code(self, genome: np.ndarray) -> np.ndarray:
        if len(genome) > self.settings.max_length:
            raise ValueError(f"An individual has {len(genome)} nodes, but max_length is {self.settings.max_length}")
        code = empty_code(self.settings)
        return code[: self.express.entry(genome, code, empty_slots(self.settings), self.settings)]


class Trees(Encoding):
    individual = Tree
    create, express = trees.ramped_tree, trees.express_tree
    rule = "a tree must give each function exactly its arguments"

    def _is_valid(self, genome: np.ndarray) -> bool:
        unfilled = 1 + np.cumsum([arity(symbol) - 1 for symbol in genome.tolist()])
        return bool(len(genome) and unfilled[-1] == 0 and unfilled[:-1].all())


class Chromosomes(Encoding):
    create, express = genes.ramped_chromosome, genes.express_chromosome
    rule = "a chromosome must keep its length, and have only terminals in the tails of its genes"

    def _is_valid(self, genome: np.ndarray) -> bool:
        return len(genome) == self.settings.max_length and bool(
            (genome.reshape(self.settings.genes, -1)[:, self.settings.head_length :] >= FIRST_TERMINAL).all()
        )


class Graphs(Encoding):
    create, express = graphs.random_graph, graphs.express_graph
    rule = "a graph must keep its length, and each node needs a function and inputs that come before it"

    def _to_symbols(self, individual: Sequence[Any]) -> list[int]:
        return list(individual)

    def _from_symbols(self, symbols: list[int]) -> Iterable[Any]:
        return symbols

    def _is_valid(self, genome: np.ndarray) -> bool:
        if len(genome) != self.settings.max_length:
            return False
        nodes, role = np.divmod(np.arange(len(genome)), graphs.NODE_GENES)
        is_function = (role == 0) & (nodes < self.settings.nodes)
        is_earlier = (genome >= FIRST_TERMINAL) & (genome < self.settings.first_result + nodes)
        return bool(np.where(is_function, np.isin(genome, self.alphabet.functions), is_earlier).all())
