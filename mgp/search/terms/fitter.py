"""The term kernels as Python sees them: terms in, fitted individuals and better terms out."""

import math
from collections.abc import Sequence
from random import Random

import numpy as np
from deap import gp

from mgp.engine.factors import MOST_FACTORS, SUMMARY, Rules, Shape, write_values
from mgp.engine.term_fitting import MOST_PARAMETERS, fit_terms
from mgp.engine.term_screening import MOST_PARENTS, SHORTLIST, Request, propose_terms
from mgp.engine.workspace import aligned_zeros
from mgp.noise.links import LOG
from mgp.operators.convention import GLOBAL_RANDOM
from mgp.program.individual import Fit, Individual, Limits
from mgp.rows import Rows, mean_and_spread
from mgp.search.method import Settings
from mgp.search.proposal import Terms
from mgp.search.terms.expressing import express_term
from mgp.search.terms.inputs import Category, build_probes, build_sample, find_inputs
from mgp.search.terms.term import Factor, Term, decode, encode, factors_of, terms_of

KERNELS = (fit_terms, propose_terms, write_values)

_EXACT = 1e-9  # Float32 cannot tell a smaller error from none.
_MOST_CASES = 256
_NODES_OF_THE_SUM = 2  # The sum itself, and the intercept
_RESOLUTION = 0.02  # A constant is rounded by up to this many spreads, times the relative size of the residuals.


class TermFitter:
    """Holds one table. An individual that it makes lists its terms from the strongest to the weakest."""

    def __init__(self, rows: Rows, settings: Settings, limits: Limits) -> None:
        tuning = settings.tuning.terms
        self.inputs, self.limits, self._tuning = find_inputs(rows, settings), limits, tuning
        self.sample, self.menu = build_sample(rows, self.inputs, settings)
        self._probes = build_probes(self.sample, rows.length)
        self.length, self.observations = rows.length, float(rows.observations.sum())
        # The columns of a linear model: each number, with any long tails drawn in, and each level of a category
        self.linear_factors = [
            Factor(int(Shape.GROUP), 0, index, levels=1 << level) if level else self._plainest(index)
            for index, source in enumerate(self.inputs)
            for level in (range(1, len(source.dummies) + 1) if isinstance(source, Category) else [0])
        ]
        self.dummies = [each for each in self.linear_factors if each.levels]
        self.level_shares = {
            index: np.bincount(self.sample.bins[index], self.sample.weights)
            for index in {each.input for each in self.dummies}
        }
        targets, terms = len(rows.targets), limits.max_features
        self._nats = self.observations * targets / 2  # For a fall of 1 in the log error
        self.node_price = min(tuning.node_price, tuning.most_node_nats / self._nats) / settings.effort
        derived = {
            "observations": self.observations,
            "log_unit": mean_and_spread(rows.targets[0], rows.weights)[1] if settings.link == LOG.name else 0.0,
            "input_freedom": tuning.selection_freedom * math.log(1 + len(self.inputs)),
            "node_price": self.node_price * self._nats,
            "least_support": min(tuning.least_support, self.observations / 4),
        }
        self._rules = Rules(*(float((tuning._asdict() | derived).get(name, 0)) for name in Rules._fields))
        spare = max(terms, MOST_PARAMETERS, SHORTLIST, 2 * MOST_PARENTS) + MOST_FACTORS
        self._columns = aligned_zeros(targets + terms + spare, len(self.sample.weights))

    def tune(
        self, trees: Sequence[gp.PrimitiveTree], parent: Individual | None, rng: Random = GLOBAL_RANDOM
    ) -> Individual | None:
        """Tune the terms that changed and fit them all. An offspring loses those that are not worth their price."""
        checked = [tree if isinstance(tree, Term) else self._as_term(tree) for tree in trees]
        terms = sorted((term for term in checked if term), key=lambda term: not term.tuned)
        if not terms:
            return None
        records, first_tuned = encode(terms), sum(term.tuned for term in terms)
        summaries, fit = self._fit(records, first_tuned, self._tuning.strictness if parent else 0.0, terms)
        by_gain = (-summaries["gain"]).argsort()
        kept = by_gain[summaries["spread"][by_gain] > 0]
        if not (kept.size and fit.validation_error < 1e3):
            return None
        fit = fit._replace(
            coefficients=fit.coefficients[kept],
            size=sum(summaries["size"][kept].tolist()) + _NODES_OF_THE_SUM,
            freedom=sum(summaries["freedom"][kept].tolist())
            + self._subset_freedom(summaries["linear_columns"][kept].tolist()),
        )
        return Individual(
            [terms[each] if each < first_tuned else decode(records[each], True) for each in kept.tolist()], fit
        )

    def evaluate(self, individual: Individual, rng: Random = GLOBAL_RANDOM) -> tuple[float, float]:
        """Return the log of the leave-one-out error with a penalty for the search's freedom, and the size."""
        fit = individual.fit
        left = max(1 - (fit.freedom + len(individual)) / self.observations, 0.05)
        return math.log(fit.validation_error + _EXACT) + fit.freedom / (self._nats * left), fit.size

    def cost(self, individual: Individual) -> float:
        return self.node_price * individual.fit.size - individual.fitness.wvalues[0]

    def propose(self, terms: list[Term], parents: list[Term], inputs: list[int], most: int, rng: Random) -> list[Term]:
        """Return up to `most` terms to add to a formula, each a parent times a shape of one of the inputs."""
        most = min(most, self.limits.max_features - len(terms))
        request = Request(
            encode(parents[:MOST_PARENTS]),
            np.array(inputs, np.int64),
            max(most, 0),
            int(min(self.limits.max_size, 1e6)) - _NODES_OF_THE_SUM,
            rng.getrandbits(62),
        )
        found = propose_terms.entry(encode(terms), request, self.sample, self.menu, self._priced(terms), self._columns)
        return [decode(record, False) for record in found]

    def express(self, individual: Individual) -> Terms:
        """Return the terms in the user's units. Where several targets share a term, less of its gain is chance."""
        terms = terms_of(individual)
        summaries, fit = self._fit(encode(terms), len(terms), 0.0, terms)
        resolution = _RESOLUTION * math.sqrt(min(fit.training_error, 1) + _EXACT)
        freedom = individual.fit.freedom + self._tuning.ridge_freedom * len(terms)
        signs = tuple(summaries["sign"].tolist())
        return Terms(
            tuple(express_term(term.factors, self.inputs, resolution) for term in terms),
            tuple(summaries["ridge"].tolist()),
            max(freedom / math.sqrt(len(self.sample.targets)), 1.0),
            signs if any(signs) else (),
        )

    def output(self, tree: gp.PrimitiveTree) -> np.ndarray:
        """Return a tree's standardised output on the training rows, or zeros if it is no term."""
        values = aligned_zeros(1, len(self.sample.weights))
        write_values(encode([self._as_term(tree)]), self.sample, values)
        return values[0, : self.length]

    def _plainest(self, index: int) -> Factor:
        line, preset = (Factor(*fields) for fields in self.menu.factors[index, :2].tolist())
        return preset if preset.shape else line

    def _fit(self, records: np.ndarray, first: int, strictness: float, terms: Sequence[Term]) -> tuple[np.ndarray, Fit]:
        summaries, cases = np.zeros(len(records), SUMMARY), np.empty(min(self.length, _MOST_CASES), np.float32)
        coefficients, training_error, validation_error = fit_terms.entry(
            records, first, strictness, self.sample, self._probes, self._priced(terms), self._columns, summaries, cases
        )
        return summaries, Fit(coefficients, training_error, validation_error, cases)

    def _as_term(self, tree: gp.PrimitiveTree) -> Term:
        """Return the term that a tree from a user's operator spells, or an empty one if it breaks the rules."""
        factors = factors_of(tree)
        sources = self.sample.inputs[[each.input for each in factors]]
        if (
            len({each.input for each in factors}) < len(factors)
            or sources["columns"].sum() > MOST_FACTORS
            or sources["is_category"].sum() > 1
        ):
            return Term()
        return Term(factors if len(factors) != 1 else [factors[0].unshifted()])

    def _subset_freedom(self, linear_columns: list[int]) -> float:
        """Return the freedom of choosing a set of terms, given how many linear columns each is made of.

        It is the log of the number of such sets. So taking all the linear columns spends none, and the other terms,
        each of which has paid for its own choice, are refunded the order in which they came.
        """
        total = len(self.linear_factors)
        count, others = min(sum(linear_columns), total), linear_columns.count(0)
        subsets = math.lgamma(total + 1) - math.lgamma(count + 1) - math.lgamma(total - count + 1)
        return self._tuning.selection_freedom * (subsets - math.lgamma(others + 1))

    def _priced(self, terms: Sequence[Term]) -> Rules:
        """Return the rules, with what one more term would add to `_subset_freedom`."""
        columns = [term.linear_columns for term in terms]
        count, others, share = sum(columns), columns.count(0), self._tuning.selection_freedom
        odds = max(len(self.linear_factors) - count + 1, 1) / (count + 1)
        return self._rules._replace(linear_price=share * math.log(odds), curve_discount=share * math.log(others + 1))
