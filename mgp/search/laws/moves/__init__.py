"""The ways to change a law. Each takes a site in it, and returns the term to put there, or None if it does not apply.

A move need only come close, since the tuning that follows is free to change every exponent.
"""

from collections.abc import Callable
from random import Random

from mgp.search.laws.moves import factors, functions, terms
from mgp.search.laws.nodes import Term
from mgp.search.laws.screening import Linearised, Site

Move = Callable[[Linearised, Site, Random], Term | None]

# Each with its share of the mutations. One that does not apply costs next to nothing, and another is drawn.
MOVES: dict[Move, float] = {
    terms.add_term: 22,
    factors.add_factor: 16,
    terms.add_constant: 12,
    factors.add_knee: 8,
    functions.reshape: 9,
    factors.swap_factor: 5,
    factors.add_whole_factors: 5,
    terms.regrow_sum: 1.5,
    terms.regroup_about_factor: 3,
    terms.split_term: 3,
    functions.raise_sum: 4,
    factors.reuse_part: 3,
    terms.add_wave: 3,
    factors.shift_input: 5,
    functions.exchange_power: 8,
    functions.exchange_exponent: 6,
    functions.lower_exponential: 8,
    functions.bend: 7,
    functions.soften: 8,
    terms.regroup: 6,
    functions.swap_function: 6,
    terms.prune: 20,
    terms.replace: 5,
}
ON_CURVES: dict[Move, float] = MOVES | {
    terms.add_constant: 30,
    terms.add_wave: 8,
    terms.split_term: 6,
    factors.add_whole_factors: 2,
    factors.swap_factor: 2,
    factors.reuse_part: 1,
}
AT_THE_ROOT = (factors.add_whole_factors, terms.regroup_about_factor, functions.soften)
