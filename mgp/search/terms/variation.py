"""Operators on sums of terms. Each only suggests a change: the fit that follows tunes it and drops what it outdates."""

from itertools import combinations
from random import Random

import numpy as np

from mgp.engine.factors import ABOVE, BELOW, GROUP, LINE, MOST_FACTORS
from mgp.operators.convention import GLOBAL_RANDOM, crossover, mutation
from mgp.program.individual import Individual
from mgp.search.terms.fitter import TermFitter
from mgp.search.terms.term import Factor, Term, straightened, terms_of

_CONSTANT = Term()
_ALIKE = 1.5  # Levels are merged if their difference is under the root of this many standard errors.
_MOST_PAIRS = 160  # Of a parent and an input, in one screening
_MOST_CELLS = 4_000_000  # Of the table, in one screening for main effects
_MOST_ADDED, _MOST_RETUNED, _NEIGHBOURS = 4, 10, 2


def _retuned(terms: list[Term], places: list[int]) -> list[Term]:
    return [Term(term.factors) if place in places else term for place, term in enumerate(terms)]


def _joined(terms: list[Term], new: list[Term], rng: Random) -> list[Term]:
    """Add new terms, and have a few of those that share an input with them tuned again."""
    inputs = {factor.input for term in new for factor in term.factors}
    near = [
        place
        for place, term in enumerate(terms)
        if not term.linear_columns and any(each.input in inputs for each in term.factors)
    ]
    return _retuned(terms, rng.sample(near, min(len(near), _NEIGHBOURS))) + new if new else []


def _some_inputs(terms: list[Term], count: int, fitter: TermFitter, rng: Random) -> list[int]:
    """Draw inputs, up to half of them from those that the terms use."""
    total = len(fitter.inputs)
    if total <= count:
        return list(range(total))
    used = sorted({factor.input for term in terms for factor in term.factors})
    drawn = rng.sample(used, min(len(used), count // 2)) + rng.sample(range(total), count)
    return list(dict.fromkeys(drawn))[:count]


def _parent(factors: tuple[Factor, ...], rng: Random) -> Term:
    """Return a term to extend. A lone factor is centred, unless its own zero means something."""
    if len(factors) != 1:
        return Term(factors)
    (factor,) = factors
    has_zero = factor.shape in (GROUP, ABOVE, BELOW)
    return Term([factor._replace(shifted=1) if rng.random() < (0.3 if has_zero else 0.8) else factor.unshifted()])


def _part(term: Term, rng: Random) -> Term:
    """Return a term or some of its factors, with room for one more."""
    count = rng.randint(1, min(len(term.factors), MOST_FACTORS - 1))
    return _parent(tuple(rng.sample(term.factors, count)), rng)


def _strong(terms: list[Term], rng: Random) -> int:
    """Draw a place, more likely an early one, since terms are listed from the strongest."""
    return int(len(terms) * min(rng.random(), rng.random()))


def _weak(terms: list[Term], rng: Random) -> int:
    return len(terms) - 1 - _strong(terms, rng)


def best_main_effects(terms: list[Term], most: int, fitter: TermFitter, rng: Random) -> list[Term]:
    inputs = _some_inputs(terms, max(_MOST_PAIRS, _MOST_CELLS // (fitter.length + 1000)), fitter, rng)
    return fitter.propose(terms, [_CONSTANT], inputs, most, rng)


@mutation
def mut_add_main_effects(parent: Individual, fitter: TermFitter, rng: Random = GLOBAL_RANDOM) -> list[Term]:
    """Add the best terms of one input."""
    terms = terms_of(parent)
    return _joined(terms, best_main_effects(terms, min(_MOST_ADDED, 1 + len(terms) // 2), fitter, rng), rng)


@mutation
def mut_add_products(parent: Individual, fitter: TermFitter, rng: Random = GLOBAL_RANDOM) -> list[Term]:
    """Add the best products of a part of a term and one more input."""
    terms = terms_of(parent)
    parents = [_part(terms[_strong(terms, rng)], rng) for _ in range(min(7, 2 * len(terms)))]
    parents.append(_parent((rng.choice(fitter.linear_factors),), rng))  # Two inputs may matter only together.
    inputs = _some_inputs(terms, _MOST_PAIRS // len(parents), fitter, rng)
    most = min(_MOST_ADDED, 1 + len(terms) // 4)
    return _joined(terms, fitter.propose(terms, parents, inputs, most, rng), rng)


@mutation
def mut_replace(parent: Individual, fitter: TermFitter, extends: bool, rng: Random = GLOBAL_RANDOM) -> list[Term]:
    """Put in a term's place the best one that has one factor changed or, if it `extends`, one more."""
    rest = terms_of(parent)
    factors = rest.pop(rng.randrange(len(rest))).factors
    if extends and len(factors) < MOST_FACTORS:
        parents = [_parent(factors, rng)]
    else:
        parents = [_parent(others, rng) for others in combinations(factors, len(factors) - 1)]
    inputs = [each.input for each in factors]
    if extends:
        inputs = _some_inputs(rest, _MOST_PAIRS // 4, fitter, rng)
    return _joined(rest, fitter.propose(rest, parents, inputs, rng.choice((1, 2)), rng), rng)


@mutation
def mut_retune(parent: Individual, rng: Random = GLOBAL_RANDOM) -> list[Term]:
    """Have several terms tuned together."""
    terms = terms_of(parent)
    places = [place for place, term in enumerate(terms) if not term.linear_columns]
    return _retuned(terms, rng.sample(places, min(len(places), _MOST_RETUNED))) if places else []


@mutation
def mut_drop(parent: Individual, rng: Random = GLOBAL_RANDOM) -> list[Term]:
    """Drop one of the weaker terms."""
    terms = terms_of(parent)
    place = _weak(terms, rng)
    return terms[:place] + terms[place + 1 :]


@mutation
def mut_simplify(parent: Individual, rng: Random = GLOBAL_RANDOM) -> list[Term]:
    """Take from a term one factor, or a factor's offset or curve, or all its offsets and curves."""
    rest = terms_of(parent)
    if not (places := [place for place, term in enumerate(rest) if not term.linear_columns]):
        return []
    factors = list(rest.pop(rng.choice(places)).factors)
    factor = factors.pop(rng.randrange(len(factors)))
    choices = [list(straightened(Term([*factors, factor])).factors)] + ([factors] if factors else [])
    if factor.shifted:
        choices.append([*factors, factor.unshifted()])
    if factor.shape > LINE:
        choices.append([*factors, Factor(LINE, 0, factor.input, int(bool(factors)), offset=-factor.knot)])
    simpler = rng.choice(choices)
    return _joined(rest, [Term(simpler if len(simpler) > 1 else [simpler[0].unshifted()])], rng)


@mutation
def mut_separate(parent: Individual, rng: Random = GLOBAL_RANDOM) -> list[Term]:
    """Put in a product's place the terms that lack one of its factors."""
    rest = terms_of(parent)
    if not (places := [place for place, term in enumerate(rest) if len(term.factors) > 1]):
        return []
    factors = rest.pop(rng.choice(places)).factors
    parts = combinations(factors, len(factors) - 1)
    return _joined(rest, [Term(part if len(part) > 1 else [part[0].unshifted()]) for part in parts], rng)


def with_levels_merged(individual: Individual, fitter: TermFitter) -> list[Term]:
    """Return the terms with each category as one table, whose like levels share a value."""
    terms, tables = terms_of(individual), dict[int, np.ndarray]()
    for term, coefficients in zip(terms, individual.fit.coefficients, strict=True):
        if term.linear_columns and (group := term.factors[0]).levels:
            shares = fitter.level_shares[group.input]
            members = group.levels >> np.arange(len(shares)) & 1
            values = np.outer(members, coefficients) / np.sqrt((members @ shares) * ((1 - members) @ shares))
            tables[group.input] = tables.get(group.input, 0) + values
    noise = individual.fit.training_error * len(individual.fit.coefficients[0]) / fitter.observations
    return [term for term in terms if not (term.linear_columns and term.factors[0].levels)] + [
        Term([Factor(GROUP, 0, source, levels=levels)], True)
        for source, values in tables.items()
        for levels in _clusters(values, fitter.level_shares[source], _ALIKE * noise)
        if not levels & 1  # The intercept holds the value of level 0.
    ]


def _clusters(values: np.ndarray, shares: np.ndarray, most_loss: float) -> list[int]:
    """Group levels, as bits, by Ward's method, for as long as a merger adds less than `most_loss` to the error."""
    groups, values, shares = [1 << level for level in range(len(shares))], values.copy(), shares + 1e-12
    while len(groups) > 1:
        losses = np.square(values[:, None] - values).sum(axis=2) / np.add.outer(1 / shares, 1 / shares)
        np.fill_diagonal(losses, np.inf)
        if losses.min() > most_loss:
            break
        kept, lost = sorted(divmod(int(losses.argmin()), len(groups)))
        values[kept] = np.average(values[[kept, lost]], axis=0, weights=shares[[kept, lost]])
        shares[kept] += shares[lost]
        groups[kept] |= groups.pop(lost)
        values, shares = np.delete(values, lost, axis=0), np.delete(shares, lost)
    return groups


@mutation
def mut_merge_levels(parent: Individual, fitter: TermFitter, rng: Random = GLOBAL_RANDOM) -> list[Term]:
    return with_levels_merged(parent, fitter)


@mutation
def mut_split_levels(parent: Individual, fitter: TermFitter, rng: Random = GLOBAL_RANDOM) -> list[Term]:
    """Give each level of a category a value of its own."""
    terms = terms_of(parent)
    source = rng.choice(fitter.dummies).input
    rest = [term for term in terms if not (term.linear_columns and term.factors[0].input == source)]
    return (rest + [Term([each], True) for each in fitter.dummies if each.input == source])[
        : fitter.limits.max_features
    ]


@crossover
def cx_pool(parent: Individual, other: Individual, fitter: TermFitter, rng: Random = GLOBAL_RANDOM) -> list[Term]:
    """Add the other parent's terms of a form that this one lacks."""
    terms = terms_of(parent)

    def form(term: Term) -> frozenset:
        return frozenset((each.shape, each.input, each.levels) for each in term.factors)

    known = set(map(form, terms))
    new = [term for term in terms_of(other) if form(term) not in known][: fitter.limits.max_features - len(terms)]
    return [*terms, *new] if new else []
