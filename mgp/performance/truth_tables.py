"""Our indicators for truth tables: their spectrum, and how readily a system's own gates give them."""

import numpy as np

from mgp.performance import formulas
from mgp.performance.gates import Gates
from mgp.performance.indicators import walsh
from mgp.problems import BooleanProblem

_RAREST = 1e-13  # Smaller chances are lost in rounding.
_NEAR_MISSES = 128  # At each distance. All those that are two rows off are among them.


def spectrum(problem: BooleanProblem) -> dict[str, float]:
    """The share of 1s, and the best correlation with a parity of each order. That of order 0 is the imbalance."""
    correlations = np.abs(walsh(np.where(problem.y, 1, -1))) / len(problem.y)
    order = np.bitwise_count(np.arange(len(problem.y)))
    largest = {f"walsh{k}": correlations[order == k].max() for k in range(problem.n_inputs + 1)}
    return {"ones": problem.y.mean()} | largest


def formula_indicators(problem: BooleanProblem, gates: Gates) -> dict[str, float]:
    """How short and how common formulas are for the function, and for those that differ from it on one row."""
    if problem.n_inputs > formulas.INPUTS:
        return {}
    function = np.resize(problem.y, len(formulas.ROW_BITS)) @ formulas.ROW_BITS
    neighbours, sizes = function ^ formulas.ROW_BITS, formulas.smallest_sizes(gates)
    found = {"gates": sizes[function], "near_gates": sizes[neighbours].mean(), "near_least": sizes[neighbours].min()}
    for depth in (5, 8):
        rarity = -np.log(formulas.chances(gates, depth)[np.append(function, neighbours)] + _RAREST)
        found |= {f"rarity{depth}": rarity[0], f"near_rarity{depth}": rarity[1:].mean()}
        found |= {f"near_commonest{depth}": rarity[1:].min()}
    return found | _approaches(function, gates) | _repairs(function, gates)


def _approaches(function: int, gates: Gates) -> dict[str, float]:
    """How near short formulas come, alone or joined by OR, and how much rarer random trees get with each row gained."""
    found = {}
    for size in (2, 4, 6):
        found[f"wrong_rows{size}"] = np.bitwise_count(formulas.within(gates, size) ^ function).min()
    for size in (1, 2, 3, 4):
        short = formulas.within(gates, size)
        covered = np.bitwise_or.reduce(short[short & function == short])
        found[f"uncovered{size}"] = np.bitwise_count(covered ^ function)
    chances = formulas.chances(gates, 5)
    by_wrong_rows = np.log(np.bincount(np.bitwise_count(np.arange(len(chances)) ^ function), chances) + _RAREST)
    steps = np.diff(by_wrong_rows)
    return found | {"last_step": steps[0], "step_before": steps[1], "rarity_three_off": -by_wrong_rows[3]}


def _repairs(function: int, gates: Gates) -> dict[str, float]:
    """How common the functions are that miss by a few rows, and how easily mended. A search stalls on those."""
    functions, chances = formulas.commonest(gates)
    distances, found = np.bitwise_count(functions ^ function), {}
    for rows in (1, 2, 3):
        near = np.flatnonzero(distances == rows)[:_NEAR_MISSES]
        weights, repairs = chances[near] + _RAREST, formulas.repair_chances(gates, functions[near], function)
        found[f"near_misses{rows}"] = np.log(weights.sum())
        found[f"repair{rows}"] = np.average(np.log(repairs + 1e-7), weights=weights)
    return found
