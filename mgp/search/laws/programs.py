"""A law as the kernels read it."""

from collections.abc import Iterator

import numpy as np

from mgp.engine.power_products import TERM, Program, Relax, Sample, assemble, output_of
from mgp.search.laws.nodes import Factor, Term, whole
from mgp.search.laws.table import LawTable


def encode(law: Factor, table: LawTable, relax: Relax = Relax.UNROUND) -> Program:
    return assemble(_listing(law, table), table.kinds, relax.value)


def values_of(term: Term, table: LawTable, sample: Sample) -> np.ndarray:
    return output_of(_listing(whole(term), table), table.kinds, sample)


def _listing(law: Factor, table: LawTable) -> np.ndarray:
    numbers: list[float] = []
    _list(law, (0.0,) * table.width, numbers)
    return np.fromiter(numbers, float, len(numbers)).reshape(-1, 3 + table.width)


def _list(factor: Factor, blank: tuple[float, ...], numbers: list[float]) -> None:
    numbers += factor.function, len(factor.terms), factor.power, *blank
    for coefficient, exponents, factors in factor.terms:
        numbers += TERM, len(factors), coefficient, *exponents
        for inner in factors:
            _list(inner, blank, numbers)


def decode(program: Program, law: Factor) -> Factor:
    """Return the law that a program was made from, with the numbers that the program holds now."""
    return _renumbered(law, iter((program.numbers + 0.0).tolist()))  # Adding zero turns -0.0 into 0.0.


def _renumbered(factor: Factor, rows: Iterator[list[float]]) -> Factor:
    power, terms = next(rows)[0], []
    for term in factor.terms:
        row = next(rows)
        factors = term.factors and tuple([_renumbered(inner, rows) for inner in term.factors])
        terms.append(Term(row[0], tuple(row[1:]), factors))
    return Factor(factor.function, power, tuple(terms))
