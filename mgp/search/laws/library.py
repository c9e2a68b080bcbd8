"""Short terms that a move may bring into a law, with their values on the rows."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, permutations, product
from random import Random
from typing import NamedTuple

import numpy as np

from mgp.engine.power_products import COS, EXP, LOG, RELU, SIN
from mgp.search.laws.balancing import Balancer
from mgp.search.laws.nodes import Exponents, Term, apply, total
from mgp.search.laws.programs import values_of
from mgp.search.laws.regression import stepwise
from mgp.search.laws.table import LawTable, View

# The number of inputs in a power product, the exponents that each may have, and how many such products to keep.
_PRODUCTS = ((1, (1, -1, 2, -2, 3, 4), 80), (2, (1, -1, 2, -2), 500), (3, (1, -1), 400), (4, (1, -1), 300))
_MOST_ON_ALL_ROWS = 400  # Only so many of a shelf's terms, the simplest, are screened on more than a few rows.


class Shelf(NamedTuple):
    """Terms of one kind, the simplest first."""

    terms: list[Term]
    values: np.ndarray  # (terms, rows) of each term, or of its log

    def on(self, rows: int) -> np.ndarray:
        return self.values[: max(_MOST_ON_ALL_ROWS, 200_000 // rows), :rows]


class Library:
    def __init__(self, table: LawTable, functions: set[int], balancer: Balancer | None) -> None:
        self.balancer = balancer
        self._table, self._functions, self._one = table, functions, table.constant(1)
        self._variables = [table.variable(column) for column in range(table.width)]

    @cached_property
    def products(self) -> Shelf:
        """Power products of up to four inputs. With units, they are those of any length that have no dimension."""
        table = self._table
        exponents = self.balancer.groups(_MOST_ON_ALL_ROWS) if self.balancer else _short_products(table.width)
        sample, matrix = table.views[0].sample, np.array(exponents)
        values = np.exp(matrix @ sample.logs)
        if table.signed:
            values[(matrix % 2 @ (sample.signs < 0)).astype(int) & 1 == 1] *= -1
        return _finite([Term(1.0, each) for each in exponents], values)

    @cached_property
    def knees(self) -> Shelf:
        """Power products u of about the size one, with the values of log(1 + |u|): a bend between two power laws."""
        terms, values = self.products
        kept = [place for place, term in enumerate(terms) if term.exponents > self._one.exponents]
        kept = kept[:_MOST_ON_ALL_ROWS]
        sizes = np.abs(values[kept])
        levels = np.quantile(sizes[:, :100], (0.5, 0.1, 0.9), axis=1).T
        scaled = [terms[place].scaled(1 / level) for place, row in zip(kept, levels, strict=True) for level in row]
        return _finite(scaled, np.log1p(sizes[:, None] / levels[:, :, None]).reshape(-1, values.shape[1]))

    @cached_property
    def atoms(self) -> Shelf:
        """Functions of one or two inputs that have no constant to fit."""
        return self._shelf(self._atoms())

    @cached_property
    def log_factors(self) -> Shelf:
        """Whole factors that have no constant to fit, with the values of their logs."""
        terms, values = list(self.atoms.terms), [self.atoms.values]
        products, sizes = self.products.terms[1:], self.products.values[1:]
        typical = np.median(np.abs(sizes[:, :50]), axis=1)
        is_near_one = (typical > 0.02) & (typical < 50)
        near_one = [term for term, is_near in zip(products, is_near_one, strict=True) if is_near][:_MOST_ON_ALL_ROWS]
        sizes = sizes[is_near_one][:_MOST_ON_ALL_ROWS]
        for sign in (1, -1):
            terms += [total(self._one, term.scaled(sign)) for term in near_one]
            values.append(1 + sign * sizes)
        order = np.argsort(np.concatenate([np.arange(len(each)) for each in values]), kind="stable")
        return _finite([terms[place] for place in order], np.log(np.abs(np.vstack(values)[order]) + 1e-300))

    @cached_property
    def shapes(self) -> Shelf:
        """Hinges, steps and peaks in one input, over a grid of places and widths."""
        return self._shelf(shape for column in range(self._table.width) for shape in self._shapes(column))

    @cached_property
    def trends(self) -> Shelf:
        """Exponentials in one input, and poles and logs that start beyond its range."""
        return self._shelf(trend for column in range(self._table.width) for trend in self._trends(column))

    def sparse_sum(
        self,
        view: View,
        wanted: np.ndarray,
        slopes: np.ndarray,
        terms: list[Term],
        bases: list[Term],
        most: int,
        rounds: int = 2,
    ) -> list[Term]:
        """Return a few terms whose sum, times `slopes`, is near `wanted`.

        They are drawn from `terms`, and from each base times the products and the atoms. As in Friedman's MARS, those
        that are chosen are offered in the next round times each atom and each input.
        """
        rows, table = len(wanted), self._table
        inputs = Shelf(self.products.terms[: 1 + 4 * table.width], self.products.values[: 1 + 4 * table.width])
        offers = [(base, shelf) for shelf in (self.products, self.atoms) for base in bases]
        for _ in range(rounds):
            blocks = [np.array([values_of(term, table, view.sample) * slopes for term in terms]).reshape(-1, rows)]
            blocks += [shelf.on(rows) * (values_of(term, table, view.sample) * slopes) for term, shelf in offers]
            starts, chosen = np.cumsum([len(block) for block in blocks]), []
            for index, coefficient in stepwise(np.vstack(blocks), wanted, most, len(terms)):
                if block := int(np.searchsorted(starts, index, side="right")):
                    term, shelf = offers[block - 1]
                    chosen.append(term.times(shelf.terms[index - starts[block - 1]]).scaled(coefficient))
                else:
                    chosen.append(terms[index].scaled(coefficient))
            terms = chosen
            parts = dict.fromkeys([*bases, *(Term(1.0, term.exponents) for term in terms), *terms])
            offers = [(term, inputs) for term in terms] + [(part, self.atoms) for part in parts][
                : 4000 // (len(self.atoms.terms) + 1)
            ]
        return terms

    def _atoms(self) -> Iterator[Term]:
        variables, table = self._variables, self._table
        logs = [apply(LOG, each) for each, values in zip(variables, table.inputs, strict=True) if values.min() > 0]
        yield from logs
        for variable, values in zip(variables, table.inputs, strict=True):
            if 0.01 < np.abs(values).max() < 100:
                yield from (apply(LOG, self._one, variable), apply(EXP, variable), apply(EXP, variable.scaled(-1)))
            for scale in (1, 2, 0.5, math.pi, math.tau, math.pi / 180):
                yield from self._waves(variable.scaled(scale))
            yield from (total(wave, power=2) for wave in self._waves(variable))
            yield from (total(self._one, wave.scaled(-1)) for wave in self._waves(variable))
            yield from self._waves(variable.times(variable))
            if waves := self._waves(variable):
                yield from (waves[0].times(total(waves[1], power=-1)), total(waves[1], power=-2))
        for x, y in combinations(variables, 2):
            difference = x, y.scaled(-1)
            yield from (total(*difference), total(*difference, power=2), total(x, y))
            yield from self._waves(*difference)
            yield from self._waves(x.times(y))
        for first, second in combinations(range(table.width), 2):
            ratio = variables[first].times(table.variable(second, -1))
            yield apply(LOG, ratio)
            yield from (total(table.variable(first, 2), table.variable(second, 2).scaled(sign)) for sign in (1, -1))
            yield from self._waves(variables[first].times(variables[second]).scaled(0.5))
            if table.width <= 4:
                yield from self._waves(variables[first], variables[second])
        if table.width <= 4:
            yield from (variable.times(log) for variable, log in product(variables, logs))
            for first, second in permutations(range(table.width), 2):
                yield from self._waves(variables[first].times(table.variable(second, -1)))

    def _waves(self, *angle: Term) -> list[Term]:
        """Return the sine and the cosine, if the angle is neither too small to bend them nor too large to follow."""
        size = sum(abs(term.coefficient) * np.exp(np.dot(term.exponents, self._table.centres)) for term in angle)
        return [apply(SIN, *angle), apply(COS, *angle)] if 0.1 < size < 1e3 else []

    def _trends(self, column: int) -> Iterator[Term]:
        table, variable, values = self._table, self._variables[column], np.unique(self._table.inputs[column])
        if len(values) < 3:
            return
        low, high = values[0].item(), values[-1].item()
        for rate in (1, 3, 10, 0.3, 30):
            yield from (apply(EXP, variable.scaled(sign * rate / (high - low))) for sign in (-1, 1))
        for gap in (0.03 * (high - low), 0.5 * (high - low)):
            for distance in ((variable, table.constant(gap - low)), (variable.scaled(-1), table.constant(high + gap))):
                yield from (total(*distance, power=-1), apply(LOG, *distance))

    def _shapes(self, column: int) -> Iterator[Term]:
        table, variable, values = self._table, self._variables[column], np.unique(self._table.inputs[column])
        if len(values) < 4:
            return
        middle = np.subtract(*np.quantile(values, (0.8, 0.2))).item()
        count = max(3, 20 // table.width)
        for place in np.quantile(values, (np.arange(count) + 0.5) / count).tolist():
            offset = total(variable, table.constant(-place))
            yield from (apply(RELU, offset), apply(RELU, offset.scaled(-1)))
            for width in (middle / 2, middle / 6, middle / 18)[: 3 if table.width <= 2 else 2]:
                square = total(offset.scaled(1 / width), power=2)
                yield from (apply(EXP, square.scaled(-1)), total(self._one, square, power=-1))
                yield from (total(self._one, apply(EXP, offset.scaled(sign / width)), power=-1) for sign in (-2, 2))

    def _shelf(self, terms: Iterator[Term]) -> Shelf:
        sample = self._table.views[0].sample
        kept = [term for term in terms if all(factor.function in self._functions for factor in term.factors)]
        kept = list(filter(self.balancer.is_sound, kept)) if self.balancer else kept
        values = np.array([values_of(term, self._table, sample) for term in kept]).reshape(-1, len(sample.target))
        return _finite(kept, values)


def _short_products(width: int) -> list[Exponents]:
    rng, exponents = Random(0), [(0.0,) * width]
    for count, powers, most in _PRODUCTS:
        groups, patterns = list(combinations(range(width), count)), list(product(powers, repeat=count))
        drawn = rng.sample(range(len(groups) * len(patterns)), min(most, len(groups) * len(patterns)))
        for index in sorted(drawn, key=lambda index: sum(map(abs, patterns[index % len(patterns)]))):
            chosen = dict(zip(groups[index // len(patterns)], patterns[index % len(patterns)], strict=True))
            exponents.append(tuple([float(chosen.get(column, 0)) for column in range(width)]))
    return exponents


def _finite(terms: list[Term], values: np.ndarray) -> Shelf:
    is_kept = np.abs(values).max(axis=1) < 1e100
    return Shelf([term for term, keep in zip(terms, is_kept, strict=True) if keep], values[is_kept])
