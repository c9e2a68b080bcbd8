"""From a search's archive to formulas in the user's units."""

from dataclasses import replace
from random import Random
from typing import NamedTuple

from mgp.model.formula import Formula, with_enough_digits
from mgp.model.logistic import logistic_fit
from mgp.model.refit import Moments, Refit, without_dependent_terms
from mgp.model.rounding import with_round_constants
from mgp.model.tidying import guarded
from mgp.operators.convention import seeded
from mgp.program.individual import Individual
from mgp.program.tree import to_expression
from mgp.rows import Rows
from mgp.search.method import Setup

_MOST_CLASSIFIERS = 12  # A logistic fit is slow beside a linear one, so their front is thinned.


class Outcome(NamedTuple):
    front: list[Formula]  # By rising size
    chosen: int


class _Candidate(NamedTuple):
    member: Individual
    formula: Formula
    refit: Refit | None = None


def conclude(archive: list[Individual], setup: Setup, rows: Rows, blank: Formula) -> Outcome:
    """Refit the archive in float64 on all the rows, and choose among the members within the size allowed.

    `blank` has the inputs, the target's name and any classes, which every formula shares.
    """
    members = [*setup.references, *archive]
    trees = {tree.code: tree for member in members for tree in member}
    places = {code: place for place, code in enumerate(trees)}
    features = [to_expression(tree, setup.inputs) for tree in trees.values()]
    moments = Moments(features, rows)

    def choose(among: list[Individual]) -> Individual:
        return seeded(setup.toolbox.choose)(among, rng=Random(0))

    def regression(refit: Refit) -> Formula:
        return replace(blank, expressions=(guarded(refit.expression),), training_error=refit.mse)

    def candidate(member: Individual) -> _Candidate | None:
        used = [places[tree.code] for tree, size in zip(member, member.coefficients, strict=True) if size]
        if blank.classes is None:
            refit = moments.fit(used, member.fit.ridge)
            return refit and _Candidate(member, regression(refit), refit)
        scores, loss = logistic_fit([features[place] for place in moments.independent(used)], rows)
        return _Candidate(member, replace(blank, expressions=tuple(map(guarded, scores)), training_error=loss))

    if blank.classes is not None:
        favourite, stride = choose(members), len(archive) // _MOST_CLASSIFIERS + 1
        members = [
            *setup.references,
            *(each for place, each in enumerate(archive) if not place % stride or each is favourite),
        ]
    candidates = [each for each in map(candidate, members) if each]
    allowed = {id(each.member): each for each in candidates if each.formula.size <= setup.max_size}
    if not allowed:
        raise ValueError(f"No formula fits in max_size={setup.max_size}: each class needs a node of its own")
    best = allowed[id(choose([each.member for each in allowed.values()]))]
    if blank.classes is not None:
        # Least squares does a logistic model on the plain columns no justice, so that one gets a second hearing.
        rivals = [best, *(allowed[id(each)] for each in setup.references if id(each) in allowed)]
        best = min(rivals, key=lambda each: _expected_log_loss(each, rows))
    _, chosen, refit = allowed.pop(id(best.member))
    if refit:
        refit = without_dependent_terms(refit, rows)
        finished = regression(with_round_constants(refit, rows) if setup.seeks_laws else refit)
        chosen = finished if finished.size <= setup.max_size else chosen
    front = _front([chosen, *(each.formula for each in allowed.values())], chosen)
    return Outcome([with_enough_digits(formula, rows) for formula in front], front.index(chosen))


def _expected_log_loss(candidate: _Candidate, rows: Rows) -> float:
    """Akaike's estimate, in which a searched degree of freedom counts twice."""
    member, formula, _ = candidate
    parameters = len(member) * (len(formula.classes or ()) - 1) + 2 * member.fit.freedom
    return formula.training_error + parameters / rows.observations.sum()


def _front(formulas: list[Formula], chosen: Formula) -> list[Formula]:
    front: list[Formula] = []
    for formula in sorted(formulas, key=lambda each: (each.size, each.training_error)):
        if formula is chosen or not front or formula.training_error < front[-1].training_error:
            front.append(formula)
    return front
