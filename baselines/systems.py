"""The evolutionary systems of Graff, Poli and Flores (2013), with their settings as defaults."""

from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

from mgp.baselines import genes, graphs, trees
from mgp.baselines.encodings import Chromosomes, Graphs, Trees
from mgp.baselines.functions import FUNCTIONS, SYMBOLS
from mgp.baselines.layout import MAX_SYMBOLS
from mgp.baselines.loops import climb, one_plus_lambda
from mgp.baselines.schemes import SCHEMES, Search
from mgp.baselines.scoring import wrong_rows, wrong_rows_of_tree
from mgp.baselines.selection import SELECTIONS, tournament
from mgp.baselines.system import ADDED, AnyProblem, EvolutionarySystem
from mgp.checks import check_choice, check_number
from mgp.engine.bits import WORD
from mgp.engine.jit import Kernel
from mgp.operators.convention import nodes_of

_TREE_MUTATIONS = {"subtree": trees.subtree_mutation, "uniform": trees.uniform_mutation}


@dataclass(frozen=True, kw_only=True)
class _Ramped(EvolutionarySystem):
    """A system that starts from ramped half-and-half trees."""

    min_depth: int = 2
    max_depth: int = 6

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_counts(0, "min_depth")
        check_number("max_depth", self.max_depth, Integral, self.min_depth, trees.MAX_DEPTH)


@dataclass(frozen=True, kw_only=True)
class _OnTrees(_Ramped):
    mutation: str | Callable[..., Any] = "subtree"  # Or a function, in DEAP's manner or in Numba
    mutation_depth: int = 4
    node_mutations: float = 1.0  # How many nodes uniform mutation hits, on average
    max_length: int = 1000
    max_height: int | None = field(default=None, metadata=ADDED)  # A root alone has height 0.

    _encoding = Trees

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.mutation):
            check_choice("mutation, unless it is a function,", self.mutation, _TREE_MUTATIONS)
        check_number("mutation_depth", self.mutation_depth, Integral, 0, trees.MAX_DEPTH)
        check_number("node_mutations", self.node_mutations, Real, 0)
        self._check_counts(1, "max_length")
        if self.max_height is not None:
            check_number("max_height", self.max_height, Integral, 0, MAX_SYMBOLS)

    def _tree_operators(self) -> tuple[Kernel, Kernel]:
        return trees.subtree_crossover, _TREE_MUTATIONS["subtree" if callable(self.mutation) else self.mutation]

    def _own_steps(self) -> dict[str, Callable[..., Any]]:
        return {"mutate": self.mutation} if callable(self.mutation) else {}

    def _settings(self, problem: AnyProblem) -> dict[str, Any]:
        return super()._settings(problem) | {"max_height": MAX_SYMBOLS if self.max_height is None else self.max_height}


@dataclass(frozen=True, kw_only=True)
class _WithPopulation(_Ramped):
    scheme: str = "generational"
    selection: str = "tournament"
    tournament_size: int = 2
    population_size: int = 1000
    generations: int = 50  # The first is the random one.
    elites: int = 0
    max_evaluations: int | None = None  # If given, it is the budget in place of population_size × generations.

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("scheme", self.scheme, SCHEMES)
        check_choice("selection", self.selection, SELECTIONS)
        self._check_counts(1, "tournament_size", "population_size", "generations")
        check_number("elites", self.elites, Integral, 0, self.population_size - 1)
        if self.max_evaluations is not None:
            self._check_counts(1, "max_evaluations")

    def _derived_settings(self, problem: AnyProblem) -> dict[str, Any]:
        return {"budget": self.max_evaluations or self.population_size * self.generations}

    def _evolve(self, search: Search) -> None:
        SCHEMES[self.scheme](search, self.population_size, self.elites)


@dataclass(frozen=True, kw_only=True)
class GP(_WithPopulation, _OnTrees):
    """Tree GP (Koza, 1992). Each child comes from crossover or from mutation, or else is a copy."""

    crossover_rate: float = 0.9
    mutation_rate: float = 0.0
    crossover: Callable[..., Any] | None = field(default=None, metadata=ADDED)  # In DEAP's manner or in Numba

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.crossover is None or callable(self.crossover)):
            raise TypeError(f"crossover must be a function such as gp.cxOnePoint, not {self.crossover!r}")
        if callable(self.mutation) and not self.mutation_rate:
            raise ValueError("A mutation was given, but mutation_rate is 0, so it would never be applied")
        if self.crossover_rate + self.mutation_rate > 1 + 1e-12:
            raise ValueError(
                f"crossover_rate ({self.crossover_rate}) and mutation_rate ({self.mutation_rate}) sum to more than 1, "
                "but a child comes from only one of them"
            )

    def _operators(self) -> tuple[Any, Any, Any]:
        return *self._tree_operators(), SELECTIONS[self.selection]

    def _own_steps(self) -> dict[str, Callable[..., Any]]:
        return super()._own_steps() | ({"mate": self.crossover} if self.crossover else {})

    def _evaluator(self, step: Kernel, rows: int) -> Kernel:
        return wrong_rows_of_tree if step is wrong_rows and rows <= WORD else step


@dataclass(frozen=True, kw_only=True)
class GEP(_WithPopulation):
    """Gene expression programming (Ferreira, 2001). A child passes through every operator, each at its own rate."""

    head_length: int = 63
    genes: int = 3
    linker: str | None = None  # By default "add", or "or_" on a Boolean problem
    elites: int = 1
    mutation_rate: float = 0.05  # For each symbol. The other rates are for each chromosome.
    one_point_rate: float = 0.2
    two_point_rate: float = 0.5
    gene_recombination_rate: float = 0.1
    is_rate: float = 0.1
    ris_rate: float = 0.1
    gene_transposition_rate: float = 0.1
    max_transposon: int = 3  # IS and RIS elements have from 1 to this many symbols.

    _encoding = Chromosomes

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_counts(1, "head_length", "genes", "max_transposon")
        if self.pset is None:
            check_choice("linker", self.linker, [None, *(each.name for each in FUNCTIONS if each.arity == 2)])

    def _linker(self, problem: AnyProblem) -> int:
        """Return the symbol of the function that joins the genes."""
        if self.pset is None:
            linkers = {name: SYMBOLS[name] for name in self._function_names(problem)}
        else:
            root = self.pset.ret
            linkers = {
                node.name: symbol
                for symbol, node in enumerate(nodes_of(self.pset.primitives))
                if node.arity == 2 and issubclass(node.ret, root) and all(issubclass(root, each) for each in node.args)
            }
        is_boolean = problem.kind == "boolean" or (self.pset is not None and self.pset.ret is bool)
        name = self.linker or ("or_" if is_boolean else "add")
        if self.genes > 1 and name not in linkers:
            raise ValueError(
                f"The linker {name!r} is not among the functions that can join two genes: "
                "add it, choose another linker, or set genes=1"
            )
        return linkers.get(name, 0)

    def _operators(self) -> tuple[Any, Any, Any]:
        return genes.recombine, genes.mutate_and_transpose, SELECTIONS[self.selection]

    def _derived_settings(self, problem: AnyProblem) -> dict[str, Any]:
        return super()._derived_settings(problem) | {
            "max_length": self.genes * (self._max_arity() * self.head_length + 1),
            "linker": self._linker(problem),
            "symbol_mutation_rate": self.mutation_rate,
            "crossover_rate": 1.0,
            "mutates_after_crossover": True,
        }


@dataclass(frozen=True, kw_only=True)
class _Lineage(EvolutionarySystem):
    """A system that mutates one parent. Its toolbox has a crossover and a tournament only for DEAP's own loops."""

    max_evaluations: int = 50_000

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_counts(1, "max_evaluations")

    def _derived_settings(self, problem: AnyProblem) -> dict[str, Any]:
        return {"budget": self.max_evaluations, "tournament_size": 2}


@dataclass(frozen=True, kw_only=True)
class CGP(_Lineage):
    """Cartesian GP (Miller and Thomson, 2000) under a 1 + λ strategy."""

    nodes: int = 2000
    offspring: int = 4
    mutation_rate: float = 0.01  # The share of the genes that is drawn again, and at least one
    n_constants: int = 5

    _encoding = Graphs

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_counts(1, "nodes", "offspring")

    def _operators(self) -> tuple[Any, Any, Any]:
        return graphs.one_point_crossover, graphs.point_mutation, tournament

    def _spare_symbols_end(self, max_length: int) -> None:
        """A graph's genes are integers, so no step can bring in a constant."""

    def _derived_settings(self, problem: AnyProblem) -> dict[str, Any]:
        length = (1 + self._max_arity()) * self.nodes + 1
        mutated = max(1, round(self.mutation_rate * length))
        return super()._derived_settings(problem) | {"max_length": length, "mutated_genes": mutated}

    def _evolve(self, search: Search) -> None:
        search.follow_lineage(one_plus_lambda)


@dataclass(frozen=True, kw_only=True)
class SIHC(_Lineage, _OnTrees):
    """Stochastic iterated hill climbing on trees (O'Reilly and Oppacher, 1994)."""

    max_mutations: int = 500  # Before each restart

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_counts(0, "max_mutations")

    def _operators(self) -> tuple[Any, Any, Any]:
        return *self._tree_operators(), tournament

    def _evolve(self, search: Search) -> None:
        search.follow_lineage(climb)
