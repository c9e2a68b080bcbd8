"""From a search's archive to formulas in the user's units."""

from typing import NamedTuple

from mgp.model.formula import Formula, with_enough_digits
from mgp.model.refit import Moments, Refit, without_dependent_terms
from mgp.model.rounding import with_round_constants
from mgp.model.tidying import guarded
from mgp.operators.convention import seeded
from mgp.program.tree import to_expression
from mgp.rows import Rows
from mgp.search.loop import Search
from mgp.search.method import Setup


class Outcome(NamedTuple):
    chosen: Formula
    front: list[Formula]  # By rising size


def conclude(search: Search, setup: Setup, rows: Rows, names: tuple[str, ...]) -> Outcome:
    """Refit the archive in float64 on all the rows, and choose among the members within the size allowed."""
    members = [*setup.references, *search.archive]
    trees = {tree.code: tree for member in members for tree in member}
    places = {code: place for place, code in enumerate(trees)}
    moments = Moments([to_expression(tree, setup.inputs) for tree in trees.values()], rows)

    def formula_of(refit: Refit) -> Formula:
        return Formula(guarded(refit.expression), names, refit.mse)

    refits, formulas = {}, {}
    for member in members:
        used = [places[tree.code] for tree, size in zip(member, member.coefficients, strict=True) if size]
        if (refit := moments.fit(used, member.fit.ridge)) and (formula := formula_of(refit)).size <= setup.max_size:
            refits[id(member)], formulas[id(member)] = refit, formula

    key = id(seeded(setup.toolbox.choose)([member for member in members if id(member) in refits], rng=search.rng))
    refit = without_dependent_terms(refits[key], rows)
    finished = formula_of(with_round_constants(refit, rows) if setup.seeks_laws else refit)
    chosen = formulas[key] = finished if finished.size <= setup.max_size else formulas[key]
    front = [with_enough_digits(formula, rows) for formula in _front(list(formulas.values()), chosen)]
    return Outcome(with_enough_digits(chosen, rows), front)


def _front(formulas: list[Formula], chosen: Formula) -> list[Formula]:
    front: list[Formula] = []
    for formula in sorted(formulas, key=lambda each: (each.size, each.training_mse, each is not chosen)):
        if formula is chosen or not front or formula.training_mse < front[-1].training_mse:
            front.append(formula)
    return front
