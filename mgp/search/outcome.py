"""From the pool of candidates to the front of formulas that the user gets."""

from dataclasses import replace
from statistics import median
from typing import NamedTuple

import numpy as np

from mgp.model.fitter import Fit
from mgp.model.formula import Formula, with_enough_digits
from mgp.model.glm import without_dependent_terms
from mgp.model.inference import after_search
from mgp.model.tidying import unsigned
from mgp.noise.links import LOG
from mgp.noise.regression import RegressionNoise
from mgp.program.algebra import as_sum, normalised
from mgp.program.constants import count_constants, template_of
from mgp.program.expression import Call, Expression, Variable, evaluate, map_constants
from mgp.program.numbers import is_round
from mgp.rows import Rows
from mgp.search.candidates import Candidate, Fitter
from mgp.search.choice import Choice, best_steps
from mgp.search.laws.gaps import with_gap_terms
from mgp.search.method import Settings
from mgp.search.pool import Pool
from mgp.search.proposal import Law, Terms

_MOST_RIVALS, _MOST_THRIFTY_NODES = 4, 45
_MOST_NODES_OF_A_BEND = 20
_SAME_CURVE = 1e-5  # As a share of its range
_ROWS_FOR_INTERVALS = {True: 20_000, False: 1000}  # By whether the formula is the chosen one


class Outcome(NamedTuple):
    front: list[Formula]  # By rising size
    chosen: int
    rivals: tuple[int, ...] = ()  # The members that the rows cannot tell from the chosen one


def conclude(pool: Pool, finalists: list[Candidate], rows: Rows, settings: Settings, blank: Formula) -> Outcome:
    """Choose, refit the winner on all the `rows`, and give every member of the front its uncertainty.

    `finalists` are those that a toolbox's own ``choose`` has picked, if there are any. `blank` has the inputs, the
    target's name and any classes, which every formula shares.
    """
    leader = pool.leader()
    assert leader
    noise = next(each for each in pool.noises if each.name == (finalists or [leader])[-1].noise.name)
    pool.complete(noise)
    choice = pool.choice(noise)
    winner = Choice(finalists, pool.rows, settings.tuning, settings.effort).winner if finalists else choice.winner
    rivals = [] if finalists else rivals_of(winner, choice.rivals)
    seeds = [each for other in (pool.noises[0], noise) for each in pool.candidates(other) if _is_seed(each)]
    # Short curves are compared by least squares, since their residuals are mostly misfit and not noise.
    curves = _thriftiest(pool.candidates(pool.noises[0])) if pool.is_curve else []
    members = front_of(pool.candidates(noise), [winner, *rivals, *seeds, *curves])

    def formula_of(candidate: Candidate) -> Formula:
        fitted_on, optimism = pool.rows, choice.optimism(candidate.freedom, candidate.parameters)
        if candidate is winner and rows.length > pool.rows.length:
            refitted = Fitter(rows, needs_support=False)(candidate.proposal, noise)
            if refitted and settings.admit(refitted.expressions):
                return _formula(refitted, rows, optimism, True, settings, blank)
        return _formula(candidate, fitted_on, optimism, candidate is winner, settings, blank)

    formulas = {each.expressions: formula_of(each) for each in sorted(members, key=lambda each: each is winner)}
    order = sorted(formulas, key=lambda key: formulas[key].size)
    chosen, *others = (order.index(each.expressions) for each in (winner, *rivals))
    return Outcome([formulas[key] for key in order], chosen, tuple(others))


def _is_seed(candidate: Candidate) -> bool:
    return isinstance(candidate.proposal, Law) and candidate.proposal.is_seed


def rivals_of(winner: Candidate, near: list[Candidate]) -> list[Candidate]:
    """Keep one candidate of each shape, unless it is merely the winner with more constants.

    A curve that fits as well as a straight line is worth one more, since the two part ways beyond the rows.
    """
    is_line = [type(term) for term, _ in as_sum(winner.expressions[0]).terms] == [Variable]
    shapes = {_shape(winner): winner}
    for each in near:
        is_bent = is_line and isinstance(each.proposal, Law) and each.size <= _MOST_NODES_OF_A_BEND
        is_as_thrifty = each.parameters < winner.parameters + 0.5 + is_bent and (
            is_bent or each.size <= 2 * winner.size
        )
        if is_as_thrifty and not any(_is_rewriting(each, other) for other in shapes.values()):
            shapes.setdefault(_shape(each), each)
    return list(shapes.values())[1 : 1 + _MOST_RIVALS]


def _is_rewriting(one: Candidate, other: Candidate) -> bool:
    return bool(np.abs(one.mean - other.mean).max() < _SAME_CURVE * np.ptp(one.mean))


def _shape(candidate: Candidate) -> tuple[Expression, ...]:
    return tuple(
        map_constants(normalised(unsigned(each)), lambda value: float(value != 0)) for each in candidate.expressions
    )


def front_of(candidates: list[Candidate], wanted: list[Candidate]) -> list[Candidate]:
    """Return the `wanted` candidates, and those that fit better than every smaller one: the best steps, if too many."""
    steps = best_steps([each.size for each in candidates], [each.training_loss for each in candidates])
    members = [*(candidates[place] for place in steps), *_thriftiest(candidates), *reversed(wanted)]
    # One formula may have been entered several times, with constants that differ in their last digits.
    return list({(_shape(each), each.noise.name, round(each.training_loss, 3)): each for each in members}.values())


def _thriftiest(candidates: list[Candidate]) -> list[Candidate]:
    """Return the laws that fit better than any with fewer constants, which is how a scientist would count length."""
    laws = [each for each in candidates if isinstance(each.proposal, Law) and each.size <= _MOST_THRIFTY_NODES]
    counts = [count_constants(each.expressions[0]) for each in laws]
    return [laws[place] for place in best_steps(counts, [each.training_loss for each in laws])]


def _formula(
    candidate: Candidate, rows: Rows, optimism: float, is_chosen: bool, settings: Settings, blank: Formula
) -> Formula:
    candidate = _minding_gaps(candidate, rows, settings)
    noise, proposal = candidate.noise, candidate.proposal
    expressions = tuple(map(unsigned, candidate.expressions))
    if not isinstance(noise, RegressionNoise):
        return with_enough_digits(replace(blank, expressions=expressions, training_error=candidate.deviance / 2), rows)
    (expression,), mean, link = expressions, candidate.mean, "identity"
    if isinstance(proposal, Terms) and noise.link is LOG:
        link = "log"
    elif isinstance(proposal, Terms) and is_chosen:
        shorter = without_dependent_terms(expression, rows)
        expression = shorter if settings.admit([shorter]) else expression
    if _falls_below_zero(expression, mean, rows) and settings.admit([floored := Call("max", (expression, 0.0))]):
        expression, mean, link = floored, np.maximum(mean, 0), "floor"
    observations = rows.observations.sum()
    sample = rows.take(slice(_ROWS_FOR_INTERVALS[is_chosen]))
    sample = sample._replace(observations=sample.observations * observations / sample.observations.sum())
    template = template_of(expression, is_round if isinstance(proposal, Law) else lambda _: False)
    ridge = 0.0
    if isinstance(proposal, Terms):
        ridge = median(proposal.ridges or [0.0])
        # The constants inside the terms are part of the optimism, and the covariance allows for them too.
        optimism = max(optimism - max(count_constants(expression) - len(proposal.terms) - 1, 0), 0)
    fit = Fit(template, noise, mean[:, : sample.length], candidate.training_loss)
    with np.errstate(all="ignore"):
        uncertainty = after_search(fit, sample, ridge, optimism / observations, settings.sigma)
        error = float(np.square(rows.targets - mean)[0] @ rows.shares)
    formula = replace(
        blank, expressions=(expression,), training_error=error, noise=noise.name, link=link, uncertainty=uncertainty
    )
    return with_enough_digits(formula, rows)


def _minding_gaps(candidate: Candidate, rows: Rows, settings: Settings) -> Candidate:
    if not isinstance(candidate.proposal, Law) or candidate.proposal.is_seed:
        return candidate
    law = with_gap_terms(candidate.expressions[0], rows, settings.definitions)
    if law is candidate.expressions[0] or not settings.admit([law]):
        return candidate
    mean = evaluate(law, rows.inputs)
    return candidate._replace(expressions=(law,), mean=mean[None]) if np.isfinite(mean).all() else candidate


def _falls_below_zero(expression: Expression, mean: np.ndarray, rows: Rows) -> bool:
    """Say whether a target that is never negative would be predicted so, on rows such as these."""
    y, lowest, fifth = rows.targets[0], mean.min(), np.sort(mean[0])[:5].max()
    is_exact = np.allclose(y / (y.max() or 1), mean[0] / (y.max() or 1), 0, 1e-6)
    # New rows undercut the lowest prediction by about as much as that undercuts its neighbours.
    if y.min() < 0 or is_exact or lowest > 1.5 * (fifth - lowest):
        return False
    # Mix the inputs of the rows with the lowest predictions.
    low, rng = np.argsort(mean[0])[: max(rows.length // 10, 5)], np.random.default_rng(0)
    mixed = np.take_along_axis(rows.inputs, rng.choice(low, (len(rows.inputs), 500)), axis=1)
    return bool(lowest < 0 or (evaluate(expression, mixed) < 0).any())
