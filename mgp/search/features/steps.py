"""The toolbox's steps of variation, which hand flat programs to the compiled operators."""

from collections.abc import Sequence
from random import Random

import numpy as np

from mgp.operators.convention import GLOBAL_RANDOM
from mgp.program.individual import FlatIndividual
from mgp.program.tree import Tree, encode
from mgp.search.features.reshaping import PRUNINGS_OF_A_NODE
from mgp.search.features.variation import CREATE, MATE, MUTATE, PRUNE, vary
from mgp.search.features.vocabulary import Vocabulary

_NO_PROGRAM, _NO_COEFFICIENTS = encode([]), np.empty((0, 0))


class Steps:
    """Each returns one child's trees."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary, self._builder, self._own = vocabulary, vocabulary.builder, vocabulary.own_primitives

    def individual(self, rng: Random = GLOBAL_RANDOM) -> FlatIndividual:
        return self._child(CREATE, rng.getrandbits(63))

    def mate(self, first: Sequence[Tree], second: Sequence[Tree], rng: Random = GLOBAL_RANDOM) -> FlatIndividual:
        flat = self._vocabulary.flat
        return self._child(MATE, rng.getrandbits(63), flat(first).program, other=flat(second).program)

    def mutate(self, individual: Sequence[Tree], rng: Random = GLOBAL_RANDOM) -> FlatIndividual:
        parent = self._vocabulary.flat(individual)
        # A user's step may have changed the trees since they were fitted.
        fit = getattr(parent, "fit", None) or self._vocabulary.evaluator.fit(parent)
        return self._child(MUTATE, rng.getrandbits(63), parent.program, fit.coefficients)

    def prunings(self, individual: Sequence[Tree]) -> list[Sequence[Tree]]:
        """List every way to make the individual one step simpler, and also the individual to be tuned as a whole."""
        program = self._vocabulary.flat(individual).program
        simpler = (self._child(PRUNE, number, program) for number in range(PRUNINGS_OF_A_NODE * len(program)))
        return [*filter(None, simpler), FlatIndividual.of(program, 0, len(individual), 0, self._own)]

    def _child(
        self,
        step: int,
        seed: int,
        parent: np.ndarray = _NO_PROGRAM,
        coefficients: np.ndarray = _NO_COEFFICIENTS,
        other: np.ndarray = _NO_PROGRAM,
    ) -> FlatIndividual:
        program, tuned, length, height = vary.entry(self._builder, step, parent, coefficients, other, seed)
        return FlatIndividual.of(program, tuned, length, height, self._own)
