"""What the search for features builds from: its inputs, the box that they may roam in, and its libraries."""

import math
from random import Random

import numpy as np

from mgp.engine.evaluator import Evaluator
from mgp.engine.library import Library
from mgp.operators.builder import Builder
from mgp.program.algebra import as_sum, substituted
from mgp.program.expression import Expression
from mgp.program.primitive_set import WeightedPrimitiveSet, leaf
from mgp.program.translation import Translator
from mgp.program.tree import Function, Tree, function
from mgp.rows import Rows
from mgp.search.scaling import Input, One, build_table, importances, standardised_inputs

_TAIL, _TAIL_GROWTH, _LEAST_MARGIN = 0.1, 1.5, 0.02
_KNOTS, _STEEPNESS = (0.2, 0.5, 0.8), 5.0
_LIBRARY_BYTES = 64 << 20


class Vocabulary:
    """The engine, set up on some rows, with the builders and libraries that the operators draw on."""

    def __init__(self, rows: Rows, primitives: tuple[Function, ...], max_features: int) -> None:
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
        twins = {each.column: leaf(len(standardised) + index) for index, each in enumerate(uncentred)}
        self.builder, self.natural_builder = (
            Builder(self.pset, self.evaluator, twins, leaf(len(self.inputs) - 1), natural) for natural in (False, True)
        )

        bare = [Tree([leaf(column)]) for column in self.strongest]
        positive = [node for node in twins.values() if box[node.symbol.column, 0] > 0]
        logs = [Tree([function("log"), node]) for node in positive]
        self.bare_library, self.log_library = Library(bare, self.evaluator), Library(logs, self.evaluator)
        shaped = [each for tree in bare for each in (tree, *self._shapes(tree))]
        shaped += logs if "log" in self.builder.functions else []
        del shaped[_LIBRARY_BYTES // table.weights.nbytes :]
        Random(0).shuffle(shaped)  # Screening reads a run of neighbours, which should be a fair sample.
        self.shaped_library = Library(shaped, self.evaluator)

    def translated(self, formula: Expression) -> list[Tree]:
        """Return a feature for each term of a formula in the user's units."""
        translate = Translator(self.builder.one.with_edge)
        return [Tree(translate(term)) for term, _ in as_sum(substituted(formula, self._in_engine_terms)).terms]

    def _shapes(self, bare: Tree) -> list[Tree]:
        """Return the square of an input, and steps and hinges at a few of its quantiles."""
        node, functions = bare[0], self.builder.functions
        values = np.sort(self.evaluator.table.inputs[node.symbol.column, : self.length])
        if np.count_nonzero(np.diff(values)) < 2:
            return []
        edges = [("square", 1.0, 0.0)]
        for knot in dict.fromkeys(float(values[int(share * len(values))]) or 1e-3 for share in _KNOTS):
            outwards = math.copysign(1, knot)
            edges += [("tanh", _STEEPNESS, -_STEEPNESS * knot), ("relu", outwards, -outwards * knot)]
        return [Tree([functions[name], node.with_edge(*edge)]) for name, *edge in edges if name in functions]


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
