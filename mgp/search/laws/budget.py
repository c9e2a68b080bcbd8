"""How many evaluations a table deserves. The search is slow, and most tables have no law."""

import math

from mgp.search.laws.nodes import Factor
from mgp.search.laws.objective import EXACT, NEAR_EXACT, Objective
from mgp.search.laws.table import Table
from mgp.search.method import Settings

_EVALUATIONS = 18_000  # For a table that surely has a law, at an effort of 1
_USUAL_NOISE, _USUAL_NOISE_OF_A_CURVE = 0.03, 0.15  # Shares of the variance, beyond which a law soon becomes unlikely
_LEAST_CHANCE = 0.25  # Where there is one input, or the user has given units or a formula
_TRIAL, _MOST_COLUMNS_FOR_A_TRIAL = (
    75,
    6,
)  # Evaluations that a narrow table gets in any case, since they are cheap there
_CLOSE_RIVAL = 3 * NEAR_EXACT  # A formula of any kind that leaves less than this is a sign of a law.
_USUAL_COMPLEXITY, _PRICE_OF_COMPLEXITY = (
    8,
    0.1,
)  # The first is beyond what the inputs take, and the second in log error


class Budget:
    """It grows as the best law closes in on the noise, and on its rival: the best formula of the earlier phases."""

    def __init__(self, table: Table, objective: Objective, settings: Settings) -> None:
        self._table, self._objective = table, objective
        self._columns = max(table.width, len(settings.definitions))  # The table keeps only the promising ones.
        self._scale = settings.share * settings.island_effort
        self._is_expected = table.width == 1 or bool(settings.dimensions or settings.seeds)
        self._rival = None if settings.rival is None else objective.residuals_of(settings.rival)

    def evaluations(self, law: Factor, complexity: float) -> float:
        chance = max(self._chance(law, complexity), _LEAST_CHANCE * self._is_expected)
        has_trial = self._columns <= _MOST_COLUMNS_FOR_A_TRIAL and not self._table.is_coarse
        return self._scale * max(_EVALUATIONS * chance, _TRIAL * has_trial)

    def _chance(self, law: Factor, complexity: float) -> float:
        """Estimate the chance that a longer search would find a law."""
        table, own = self._table, self._objective.residuals(law)
        rival = self._rival or own
        noise = max(min(own.noise, rival.noise), EXACT)
        usual = _USUAL_NOISE_OF_A_CURVE if table.width <= 2 else _USUAL_NOISE
        chance = min(1, NEAR_EXACT / noise) ** 0.3 * min(1, usual / noise) ** 2 / (1 + (self._columns / 10) ** 4)
        if table.width > 2 and table.is_coarse:
            chance /= 8
        if min(own.unexplained, rival.unexplained) < _CLOSE_RIVAL:
            return chance
        excess = max(0, complexity - _USUAL_COMPLEXITY - 1.5 * table.width)
        lag = max(0, math.log(own.error / rival.error)) + _PRICE_OF_COMPLEXITY * excess
        return chance * math.exp(-3 * lag)
