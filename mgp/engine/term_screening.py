"""Find the terms that would improve a plain formula most.

As in MARS (Friedman, 1991), a new term is a parent term times a shape of one more input. A histogram of the residual
over the input's bins scores all its shapes at once, as if the formula would not be refitted. The best of those go on to
forward selection, which is exact.
"""

from typing import NamedTuple

import numpy as np
from numba import types
from numpy import float32

from mgp.engine.factors import (
    FACTOR,
    GROUP,
    LINE,
    MOST_FACTORS,
    MOST_LEVELS,
    NONE,
    RULES,
    SAMPLE,
    SUMMARY,
    TERMS,
    Rules,
    Sample,
    order,
    price,
    write_product,
    write_shape,
    write_term,
)
from mgp.engine.jit import FLOAT_ROWS, INDICES, helper, kernel, reduction, refcount_free
from mgp.engine.splitmix import below, uniform
from mgp.engine.sweeping import (
    LEAST_RIDGE,
    error_of,
    extrapolation_risk,
    gain_of,
    prior_share,
    regress,
    repeats,
    shrink,
    sweep,
    write_gram,
    write_residuals,
)
from mgp.engine.vectors import dot, fill, multiply, scale
from mgp.engine.workspace import Record

BINS, SHORTLIST, MOST_PARENTS = 32, 32, 16
_JITTER = 0.5  # Gains are scaled down by up to this share at random, so that asking again gives the runners-up a turn.
_NATURAL_SHARE = 0.3  # Of products, those that are tried with no offset on the new factor
_CANDIDATE_RIDGE = 10.0  # Over the variance of a coefficient


class Menu(NamedTuple):
    """The shapes that are screened for each number."""

    factors: np.ndarray  # (inputs, shapes) of `FACTOR`: the line and its preset curve first; `NONE` if barred
    centres: np.ndarray  # (inputs, BINS) the mean value in each bin


class Request(NamedTuple):
    """Where to look for new terms, and how many to take."""

    parents: np.ndarray  # Terms to extend. One with no factors gives main effects, and a lone shifted one is centred.
    inputs: np.ndarray
    most_terms: int
    most_nodes: int
    seed: int


class _Histogram(NamedTuple):
    """Weighted sums over the bins of an input, as in gradient boosting. The residual is what the parent leaves."""

    gradient: np.ndarray  # The sum of the residual times the parent
    hessian: np.ndarray  # The sum of the parent's square, as shares of 1


MENU = types.NamedTuple([TERMS, FLOAT_ROWS], Menu)
REQUEST = types.NamedTuple([TERMS, INDICES, types.int64, types.int64, types.int64], Request)


@refcount_free
def _fill_histogram(bins: np.ndarray, gradient: np.ndarray, hessian: np.ndarray, histogram: _Histogram) -> float:
    """Sum the rows into bins, scaled to a parent of unit length. Returns the parent's own coefficient."""
    gradients, hessians = histogram
    fill(float32(0), gradients)
    fill(float32(0), hessians)
    for row in range(bins.size):
        gradients[bins[row]] += gradient[row]
        hessians[bins[row]] += hessian[row]
    total_gradient, total_hessian = 0.0, 1e-30
    for index in range(gradients.size):
        total_gradient, total_hessian = total_gradient + gradients[index], total_hessian + hessians[index]
    for index in range(gradients.size):
        hessians[index] /= total_hessian
        gradients[index] = (gradients[index] - hessians[index] * total_gradient) / np.sqrt(total_hessian)
    return total_gradient / np.sqrt(total_hessian)


@reduction
def _moments(values: np.ndarray, histogram: _Histogram) -> tuple[float32, float32, float32]:
    """Return a shape's covariance with the residual, its mean and its variance."""
    covariance = mean = square = float32(0)
    for index in range(values.size):
        covariance += histogram.gradient[index] * values[index]
        mean += histogram.hessian[index] * values[index]
        square += histogram.hessian[index] * values[index] * values[index]
    return covariance, mean, square - mean * mean + float32(1e-5) * square + float32(1e-20)


@refcount_free
def _best_shape(
    factors: np.ndarray, shapes: np.ndarray, histogram: _Histogram, parent: float, state: np.ndarray, out: Record
) -> float:
    """Write the best of some factors, with the offset that fits best, and return the error that it would remove."""
    best = 0.0
    for index in range(factors.size):
        if factors[index].shape != NONE:
            covariance, mean, variance = _moments(shapes[index], histogram)
            gain = covariance * covariance / variance * (1 - _JITTER * uniform(state))
            if gain > best:
                best, factor = gain, factors[index]
                out.shape, out.preset, out.knot, out.scale = factor.shape, factor.preset, factor.knot, factor.scale
                out.offset = parent * variance / covariance - mean
    return best


@refcount_free
def _best_group(histogram: _Histogram, levels: int, most: int, level_cost: float, rules: Rules, out: Record) -> float:
    """Write the best group of up to `most` levels, and return the error that it would remove, less its levels' cost.

    Each next level is the one that adds most. Level 0 has no mark of its own, so it never joins.
    """
    best, prior = 0.0, 2 / rules.observations
    for side in (-1, 1):
        group, gradient, hessian = 0, 0.0, 0.0
        for members in range(min(most, levels - 1)):
            joining, gain = 0, 0.0
            for level in range(1, levels):
                if not group >> level & 1 and side * histogram.gradient[level] > 0:
                    share = hessian + histogram.hessian[level]
                    joint = (gradient + histogram.gradient[level]) ** 2 / (share * (1 - share) + prior)
                    if joint > gain and (most > 1 or share * rules.observations >= rules.least_support):
                        joining, gain = level, joint
            if not joining:
                break
            group |= 1 << joining
            gradient, hessian = gradient + histogram.gradient[joining], hessian + histogram.hessian[joining]
            if gain - members * level_cost > best and (members or most == 1):
                best, out.shape, out.levels, out.offset = gain - members * level_cost, GROUP, group, -hessian
    return best


@refcount_free
def _may_extend(parent: np.ndarray, source: int, sample: Sample) -> bool:
    """A term reads an input once, at most `MOST_FACTORS` columns, and at most one category."""
    columns = sample.inputs[source].columns
    for place in range(order(parent)):
        factor = parent[place]
        columns += sample.inputs[factor.input].columns
        if factor.input == source or (factor.shape == GROUP and sample.inputs[source].is_category):
            return False
    return columns <= MOST_FACTORS


@helper
def _screen(
    request: Request, residual: np.ndarray, noise: float, sample: Sample, menu: Menu, rules: Rules, spare: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return two factors for each parent and input, a plain one and a curve or group, and the merit of each."""
    parents, state = request.parents, np.full(1, request.seed, np.uint64)
    gradients, hessians = spare[:MOST_PARENTS], spare[MOST_PARENTS:]
    for index in range(len(parents)):
        write_product(parents[index], sample, spare[-MOST_FACTORS:], hessians[index])
        if order(parents[index]) == 1 and parents[index, 0].shifted:
            parents[index, 0].offset -= dot(hessians[index], sample.weights)
            write_product(parents[index], sample, spare[-MOST_FACTORS:], hessians[index])
        multiply(hessians[index], sample.roots, hessians[index])
        multiply(hessians[index], residual, gradients[index])
        multiply(hessians[index], hessians[index], hessians[index])
    factors = np.zeros((len(parents), 2 * request.inputs.size), FACTOR)
    merits, shapes = np.zeros(factors.shape), np.empty((menu.factors.shape[1], BINS), np.float32)
    histogram = _Histogram(np.empty(MOST_LEVELS + 1, np.float32), np.empty(MOST_LEVELS + 1, np.float32))
    level_cost = 2 * noise * (rules.level_freedom + max(rules.linear_price, 0) + 3 * rules.node_price)
    for position, source in enumerate(request.inputs):
        offered, levels = menu.factors[source], sample.inputs[source].bins
        for index in range(len(shapes)):
            if offered[index].shape != NONE:
                write_shape(offered[index], menu.centres[source], shapes[index])
        for index in range(len(parents)):
            if not _may_extend(parents[index], source, sample):
                continue
            own = _fill_histogram(sample.bins[source], gradients[index], hessians[index], histogram)
            for curved in range(2):
                out, part = factors[index, 2 * position + curved], slice(2 * curved, len(shapes) if curved else 2)
                out.input = source
                if sample.inputs[source].is_category:
                    gain = _best_group(histogram, levels, levels if curved else 1, level_cost, rules, out)
                else:
                    gain = _best_shape(offered[part], shapes[part], histogram, own, state, out)
                merits[index, 2 * position + curved] = gain * (1 - _JITTER * uniform(state)) / (1 + curved)
    return factors, merits


@helper
def _shortlist(request: Request, factors: np.ndarray, merits: np.ndarray) -> np.ndarray:
    """Return the terms of most merit. Overwrites `merits`."""
    terms, state = np.zeros((SHORTLIST, MOST_FACTORS), FACTOR), np.full(1, request.seed + 1, np.uint64)
    for count in range(SHORTLIST):
        parent, index = divmod(merits.argmax(), merits.shape[1])
        if not merits[parent, index] > 0:
            return terms[:count]
        merits[parent, index], last = 0, order(request.parents[parent])
        for place in range(last):
            terms[count, place] = request.parents[parent, place]
        terms[count, last] = factors[parent, index]
        factor = terms[count, last]
        factor.shifted = last > 0 and uniform(state) > (_NATURAL_SHARE if factor.shape >= LINE else 0.7)
        factor.offset = factor.offset if factor.shifted else 0
    return terms


@refcount_free
def _best_addition(
    swept: np.ndarray, targets: int, candidates: np.ndarray, nodes: int, rules: Rules
) -> tuple[int, float]:
    """Return the candidate, among the last columns of a regression, whose gain most exceeds its price, and by what."""
    best, most = -1, -np.inf
    for index in range(candidates.size):
        summary, row = candidates[index], len(swept) - candidates.size + index
        if summary.spread and summary.size <= nodes and summary.sign * swept[row, 0] >= 0:
            surplus = gain_of(swept, targets, row, rules.observations) - price(summary, rules) - (targets - 1)
            surplus -= extrapolation_risk(swept, targets, row, summary.excess, rules)
            if surplus > most:
                best, most = index, surplus
    return best, most


@kernel(TERMS, REQUEST, SAMPLE, MENU, RULES, FLOAT_ROWS)
def propose_terms(
    terms: np.ndarray, request: Request, sample: Sample, menu: Menu, rules: Rules, columns: np.ndarray
) -> np.ndarray:
    """Return terms to add to a formula. The first may be short of its price, since tuning will improve it.

    `columns` is scratch.
    """
    targets, factors = len(sample.targets), columns[-MOST_FACTORS:]
    first = targets + len(terms)
    summaries, gram = np.zeros(len(terms) + SHORTLIST, SUMMARY), np.empty((first + SHORTLIST, first + SHORTLIST))
    present = summaries[: len(terms)]
    for target in range(targets):
        scale(float32(1), sample.targets[target], columns[target])
    for term in range(len(terms)):
        write_term(terms[term], sample, rules, factors, columns[targets + term], present[term])
    write_gram(columns, 0, first, gram)
    swept = shrink(gram, targets, present, rules)
    write_residuals(columns, swept, targets, present)
    noise, aim = error_of(swept, targets) / rules.observations, below(np.full(1, request.seed + 2, np.uint64), targets)
    screened, merits = _screen(request, columns[aim], noise, sample, menu, rules, columns[first:])
    shortlist = _shortlist(request, screened, merits)

    candidates, stop = summaries[len(terms) : len(terms) + len(shortlist)], first + len(shortlist)
    for target in range(targets):
        scale(float32(1), sample.targets[target], columns[target])
    for index in range(len(shortlist)):
        write_term(shortlist[index], sample, rules, factors, columns[first + index], candidates[index])
    write_gram(columns, first, stop, gram)
    swept = regress(gram, stop, targets, present)
    for index in range(len(shortlist)):
        ridge = _CANDIDATE_RIDGE * noise / prior_share(candidates[index].peak, rules)
        swept[first + index, first + index] += ridge + LEAST_RIDGE
        candidates[index].spread *= not repeats(gram, targets, first + index, present)

    chosen, nodes = np.zeros((request.most_terms, MOST_FACTORS), FACTOR), request.most_nodes
    for count in range(request.most_terms):
        best, surplus = _best_addition(swept, targets, candidates, nodes, rules)
        if best < 0 or (count and surplus < 0):
            return chosen[:count]
        sweep(swept, first + best, True)
        candidates[best].spread, nodes = 0, nodes - candidates[best].size
        for place in range(MOST_FACTORS):
            chosen[count, place] = shortlist[best, place]
    return chosen
