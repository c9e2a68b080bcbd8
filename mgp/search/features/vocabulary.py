"""What the search for features builds from: its inputs, the box that they may roam in, and its libraries."""

import math
from collections.abc import Sequence
from itertools import chain, islice
from random import Random

import numpy as np

from mgp.engine.evaluator import Evaluator
from mgp.engine.workspace import SUMMARY, aligned_zeros
from mgp.program.algebra import as_sum, substituted
from mgp.program.expression import Expression
from mgp.program.individual import FlatIndividual
from mgp.program.primitive_set import WeightedPrimitiveSet
from mgp.program.primitives import INSTRUCTION, PRIMITIVES
from mgp.program.translation import Translator
from mgp.program.tree import Function, Tree, encode, function, leaf
from mgp.rows import Rows
from mgp.search.features.builder import Builder, Library, Stock, share_builder
from mgp.search.features.variation import MUTATIONS
from mgp.search.scaling import Input, One, build_table, importances, standardised_inputs
from mgp.search.tuning import Tuning

_TAIL, _TAIL_GROWTH, _LEAST_MARGIN = 0.1, 1.5, 0.02
_KNOTS, _STEEPNESS = (0.2, 0.5, 0.8), 5.0
_LIBRARY_BYTES = 64 << 20
_SHARES = {"add": 2, "mul": 3, "sin": 2, "tanh": 2}  # Of the draws; any other primitive has one.
_NEEDS = {"link": "add", "insert_term": "add", "add_product": "mul", "insert_factor": "mul", "insert_power": "mul"}


class Vocabulary:
    """The engine, set up on some rows, with the builder that the operators draw on."""

    def __init__(self, rows: Rows, primitives: tuple[Function, ...], max_features: int, tuning: Tuning) -> None:
        # The weights change from phase to phase, and a tree must mean the same in all of them.
        standardised, usable = standardised_inputs(rows._replace(weights=rows.observations))
        uncentred = [_from_zero(standardised[column]) for column in usable if standardised[column].centre]
        self.inputs: list[Input | One] = [*standardised, *uncentred, One()]
        table, box = build_table(rows, self.inputs), _box(rows, self.inputs)
        self._in_engine_terms = [each.inverse(each.column) for each in standardised]
        for place, each in enumerate(uncentred, len(standardised)):
            self._in_engine_terms[each.column] = each.inverse(place)
        self.evaluator, self.length = Evaluator(table, box, max_features), rows.length

        # An input's chance is half by its weight in a linear model and half even, since its effect may not be linear.
        chances = dict(zip(usable, (importances(table, usable, 0.1) + 1 / max(len(usable), 1)).tolist(), strict=True))
        self.strongest = sorted(usable, key=chances.__getitem__, reverse=True)
        self.pset = WeightedPrimitiveSet(primitives, [(leaf(each), chances[each]) for each in usable], len(self.inputs))
        self._functions, self._max_features = {node.name: node for node in primitives}, max_features
        self.own_primitives = tuple(node for node in primitives if node.symbol.body)

        from_zero = np.arange(len(self.inputs))
        from_zero[[each.column for each in uncentred]] = twins = len(standardised) + np.arange(len(uncentred))
        logs = [Tree([function("log"), leaf(column)]) for column in twins.tolist() if box[column, 0] > 0]
        bare = [Tree([leaf(column)]) for column in self.strongest]
        drawn = [Tree([node]) for node in primitives for _ in range(_SHARES.get(node.name, 1))]
        unary = [head for head in drawn if head[0].arity == 1 or head[0].name == "power"]
        logarithms = self._library(logs)
        builder = Builder(
            engine=self.evaluator.engine,
            functions=_stock(drawn),
            unary=_stock(unary),
            binary=_stock([head for head in drawn if head not in unary]),
            allows=np.array([each.name in self._functions for each in PRIMITIVES]),
            leaves=np.array(usable, np.int64),
            leaf_chances=np.cumsum(list(chances.values()), dtype=float),
            uncentred=from_zero,
            one=len(self.inputs) - 1,
            inputs=self._library(bare),
            shapes=self._library(self._shaped(bare, logs)),
            logarithms=logarithms,
            mutation_chances=self._mutation_chances(tuning, bool(len(logarithms.columns))),
            natural_share=float(tuning.natural_share),
            shaped_share=float(tuning.shaped_share),
            state=np.zeros(1, np.uint64),
        )
        # The kernels draw from these without checking.
        self.can_vary = all(
            len(each.program) for each in (builder.functions, builder.inputs.trees, builder.shapes.trees)
        )
        self.builder = share_builder(tuple(vars(builder).values()))

    def flat(self, trees: Sequence[Tree]) -> FlatIndividual:
        """Return as one program what may have come from a user's step."""
        if type(trees) is FlatIndividual:
            return trees
        if len(trees) > self._max_features:  # The kernels have no room for more.
            raise ValueError(f"An individual may have {self._max_features} trees, and this one has {len(trees)}")
        return FlatIndividual(trees)

    def translated(self, formula: Expression) -> list[Tree]:
        """Return a feature for each term of a formula in the user's units."""
        translate = Translator(leaf(len(self.inputs) - 1).with_edge)
        return [Tree(translate(term)) for term, _ in as_sum(substituted(formula, self._in_engine_terms)).terms]

    def _mutation_chances(self, tuning: Tuning, has_logarithms: bool) -> np.ndarray:
        """A mutation that would bring in a primitive that the user has left out gets no chance."""
        shares = {name: getattr(tuning, name) for name in MUTATIONS}
        shares |= {name: 0 for name, needed in _NEEDS.items() if needed not in self._functions}
        shares["insert_power"] *= has_logarithms
        return np.cumsum(list(shares.values()), dtype=float)

    def _library(self, trees: list[Tree]) -> Library:
        evaluator, kept = self.evaluator, list[Tree]()
        columns, summaries = aligned_zeros(len(trees), evaluator.columns.shape[1]), np.zeros(len(trees), SUMMARY)
        for tree in trees:
            slot = evaluator.slots([tree])[-1]
            if evaluator.summaries[slot]["spread"]:
                columns[len(kept)], summaries[len(kept)] = evaluator.columns[slot], evaluator.summaries[slot]
                kept.append(tree)
        return Library(_stock(kept), columns[: len(kept)], summaries)

    def _shaped(self, bare: list[Tree], logs: list[Tree]) -> list[Tree]:
        room = _LIBRARY_BYTES // self.evaluator.table.weights.nbytes
        each_shape = (each for tree in bare for each in (tree, *self._shapes(tree)))
        shaped = list(islice(chain(each_shape, logs if "log" in self._functions else []), room))
        Random(0).shuffle(shaped)  # Screening reads a run of neighbours, which should be a fair sample.
        return shaped

    def _shapes(self, bare: Tree) -> list[Tree]:
        """Return the square of an input, and steps and hinges at a few of its quantiles."""
        node, functions = bare[0], self._functions
        values = np.sort(self.evaluator.table.inputs[node.symbol.column, : self.length])
        if np.count_nonzero(np.diff(values)) < 2:
            return []
        edges = [("square", 1.0, 0.0)]
        for knot in dict.fromkeys(float(values[int(share * len(values))]) or 1e-3 for share in _KNOTS):
            outwards = math.copysign(1, knot)
            edges += [("tanh", _STEEPNESS, -_STEEPNESS * knot), ("relu", outwards, -outwards * knot)]
        return [Tree([functions[name], node.with_edge(*edge)]) for name, *edge in edges if name in functions]


def _stock(trees: list[Tree]) -> Stock:
    return Stock(encode(trees), np.cumsum([0, *(len(tree.code) for tree in trees)]) // INSTRUCTION.itemsize)


def _from_zero(centred: Input) -> Input:
    return Input(centred.column, 0.0, math.copysign(math.hypot(centred.centre, centred.unit), centred.centre))


def _box(rows: Rows, inputs: list[Input | One]) -> np.ndarray:
    """Return the range in which each input should be expected to fall.

    Each end moves out by how far it lies from the nearest tenth of the rows, so a long tail gets room and a dense floor
    stays put. A column of one sign keeps it.
    """
    low, lower, upper, high = np.quantile(rows.inputs, [0, _TAIL, 1 - _TAIL, 1], axis=1)
    width = high - low
    least = low - np.minimum(_TAIL_GROWTH * (lower - low), width / 2) - _LEAST_MARGIN * width
    most = high + np.minimum(_TAIL_GROWTH * (high - upper), width / 2) + _LEAST_MARGIN * width
    ends = np.column_stack(
        [np.where(low > 0, np.maximum(least, low / 2), least), np.where(high < 0, np.minimum(most, high / 2), most)]
    )
    return np.sort(np.array([each.of(ends) for each in inputs], np.float32), axis=1)
