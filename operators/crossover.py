"""The standard crossovers of La Cava and Moore (2020), Section 3.2."""

from random import Random

from mgp.operators.convention import GLOBAL_RANDOM, Trees, crossover, on_features
from mgp.operators.editing import grafted, replaced
from mgp.operators.feedback import Feedback
from mgp.program.individual import Limits


@crossover
def cx_subtree(
    first: Trees, second: Trees, limits: Limits = Limits(), feedback: Feedback = Feedback(), rng: Random = GLOBAL_RANDOM
) -> Trees:
    """Replace a subtree of each parent with a subtree of the same type from the other."""
    index = feedback.pick(first, rng)
    tree = first[index]
    position = rng.randrange(len(tree))
    donor = rng.choice(second)
    places = [place for place, node in enumerate(donor) if node.ret == tree[position].ret]
    if not places:
        return list(first)
    return replaced(first, index, grafted(tree, position, donor[donor.searchSubtree(rng.choice(places))]), limits)


@crossover
@on_features
def cx_dimension(first: Trees, second: Trees, feedback: Feedback = Feedback(), rng: Random = GLOBAL_RANDOM) -> Trees:
    """Replace a feature of each parent with a feature of the other."""
    return replaced(first, feedback.pick(first, rng), rng.choice(second))
