"""Each kind of genome as a DEAP individual, and the checks on one that comes back from a user's operator."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, ClassVar, Self

import numpy as np
from deap import base, gp

from mgp.baselines import genes, graphs, trees
from mgp.baselines.layout import INVALID, MAX_SYMBOLS, ROOT_TYPE, SYMBOL, Record, empty_code, empty_slots, longest_code
from mgp.baselines.own_alphabet import OwnAlphabet
from mgp.baselines.program import Alphabet
from mgp.engine.jit import Kernel


class ErrorFitness(base.Fitness):
    # Statistics make and read one of these for each individual, which takes longer than to breed and evaluate it.
    __slots__ = ("wvalues",)
    weights = (-1.0,)

    def __init__(self, values: Sequence[float] = ()) -> None:
        self.wvalues = tuple([-value for value in values])

    values = base.Fitness.values.getter(lambda self: (-self.wvalues[0],) if self.wvalues else ())


class GeneList(list):
    """A GEP chromosome, as a list of DEAP nodes, or a CGP graph, as a list of integers."""

    __slots__ = ("__dict__", "fitness")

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


class Encoding:
    """Translates between one run's genomes and DEAP's individuals. It writes the alphabet's grammar into `settings`."""

    individual: ClassVar[type[GeneList]] = GeneList
    create: ClassVar[Kernel]
    check: ClassVar[Kernel]
    express: ClassVar[Kernel]
    rule: ClassVar[str]

    def __init__(self, alphabet: Alphabet | OwnAlphabet, settings: Record) -> None:
        self.alphabet = alphabet
        self.settings = settings
        self.max_length = int(settings["max_length"])
        is_own = isinstance(alphabet, OwnAlphabet)
        if alphabet.first_result + (longest_code(self.max_length) if is_own else self.max_length) >= MAX_SYMBOLS:
            lengths = "twice the length" if is_own else "the length"
            raise ValueError(f"The variables, the constants and {lengths} of a genome must total less than 65,500")
        alphabet.grammar.write(settings)
        self._slots = empty_slots(settings)

    def check_grammar(self) -> None:
        """Refuse a primitive set from which no genome can be drawn."""
        grammar = self.alphabet.grammar
        wanted = {ROOT_TYPE, *(each for signature in grammar.functions.values() for each in signature.arguments)}
        if not (grammar.functions and all(map(grammar.terminals_of, wanted))):
            raise ValueError("GEP and CGP need a primitive, and a terminal of every type that is taken or is returned")

    def _to_symbols(self, individual: Sequence[Any]) -> Any:
        return self.alphabet.symbols(individual, self.settings)

    def _from_symbols(self, symbols: np.ndarray) -> list[Any]:
        return self.alphabet.nodes.take(symbols).tolist()

    def decode(self, genome: np.ndarray) -> GeneList:
        return self.individual(self._from_symbols(genome))

    def decode_all(
        self, genomes: np.ndarray, lengths: np.ndarray, errors: np.ndarray, places: np.ndarray
    ) -> list[GeneList]:
        """Return the individuals in these places of a population, each with its fitness."""
        lengths = lengths[places]
        longest = lengths.max(initial=0)
        content = self._from_symbols(genomes[places, :longest][np.arange(longest) < lengths[:, None]])
        # The constructors are skipped, since they would take longer than the rest of a compiled generation.
        made: list[Any] = list(map(list.__new__, repeat(self.individual, len(places))))
        fitnesses: Any = map(object.__new__, repeat(ErrorFitness, len(places)))
        stops, weighted = lengths.cumsum().tolist(), zip((-errors[places]).tolist())
        for individual, fitness, start, stop, wvalues in zip(
            made, fitnesses, [0, *stops], stops, weighted, strict=False
        ):
            individual += content[start:stop]
            individual.fitness, fitness.wvalues = fitness, wvalues
        return made

    def verdict(self, genome: np.ndarray) -> int:
        """Say whether the genome is within the limits. Compiled code checks no index, so an invalid one is refused."""
        verdict = self.check.entry(genome, self.settings) if len(genome) < MAX_SYMBOLS else INVALID
        if verdict == INVALID:
            raise ValueError(f"An individual is not valid: {self.rule}")
        return verdict

    def unchecked(self, individual: Sequence[Any]) -> np.ndarray:
        return np.array(self._to_symbols(individual), SYMBOL)

    def encode(self, individual: Sequence[Any]) -> np.ndarray:
        genome = self.unchecked(individual)
        self.verdict(genome)
        return genome

    def code(self, genome: np.ndarray) -> np.ndarray:
        if len(genome) > self.max_length:
            raise ValueError(f"An individual has {len(genome)} nodes, but max_length is {self.max_length}")
        code = empty_code(len(genome))
        return code[: self.express.entry(genome, code, self._slots, self.settings)]


class Trees(Encoding):
    individual = Tree
    create, check, express = trees.ramped_tree, trees.check_tree, trees.express_tree
    rule = "a tree must give each function exactly its arguments, of the right types"

    def check_grammar(self) -> None:
        length, height = self.alphabet.grammar.smallest_trees[ROOT_TYPE]
        if length == np.inf:
            raise ValueError("No tree of the primitive set's return type can be completed: a type lacks a terminal")
        if length > self.max_length or height > self.settings["max_height"]:
            raise ValueError(
                f"The smallest tree has {length:.0f} nodes and height {height:.0f}, which is over the limits"
            )


class Chromosomes(Encoding):
    create, check, express = genes.ramped_chromosome, genes.check_chromosome, genes.express_chromosome
    rule = "a chromosome must keep its length, and have only terminals in the tails of its genes"


class Graphs(Encoding):
    create, check, express = graphs.random_graph, graphs.check_graph, graphs.express_graph
    rule = "a graph must keep its length, and each node needs a function and inputs that come before it"

    def _to_symbols(self, individual: Sequence[Any]) -> Any:
        genes = np.array(individual, np.int64)
        return np.where(genes < 0, MAX_SYMBOLS - 1, np.minimum(genes, MAX_SYMBOLS - 1))  # No gene may be that large.

    def _from_symbols(self, symbols: np.ndarray) -> list[Any]:
        return symbols.tolist()
