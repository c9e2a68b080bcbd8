"""From a search's archive to formulas in the user's units."""

from typing import NamedTuple

from mgp.model.formula import Formula
from mgp.model.refit import Moments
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
    members = [setup.constant, *search.archive]
    trees = {tree.code: tree for member in members for tree in member}
    places = {code: place for place, code in enumerate(trees)}
    moments = Moments([to_expression(tree, setup.inputs) for tree in trees.values()], rows)
    formulas = {}
    for member in members:
        used = [places[tree.code] for tree, size in zip(member, member.coefficients, strict=True) if size]
        formula = moments.formula(used, setup.shrinkage, names)
        if formula.size <= setup.max_size:
            formulas[id(member)] = formula
    allowed = [member for member in members if id(member) in formulas]
    chosen = formulas[id(seeded(setup.toolbox.choose)(allowed, rng=search.rng))]
    front: list[Formula] = []
    for formula in sorted(formulas.values(), key=lambda each: (each.size, each.training_mse)):
        if formula is chosen or not front or formula.training_mse < front[-1].training_mse:
            front.append(formula)
    return Outcome(chosen, front)
