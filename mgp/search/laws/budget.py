"""How many evaluations a table deserves. The search is slow, and most tables have no law."""

import math

from mgp.search.laws.nodes import Factor
from mgp.search.laws.objective import EXACT, NEAR_EXACT, Objective, Residuals
from mgp.search.laws.table import LawTable
from mgp.search.method import Settings

_EVALUATIONS = 18_000  # For a table that surely has a law, at an effort of 1
_LEAST_CHANCE = 0.25  # Where there is one input, or the user has given a formula
_USUAL_NOISE, _USUAL_NOISE_OF_A_CURVE = 0.05, 0.15  # Shares of the variance, beyond which a law soon becomes unlikely
_CLOSE_FIT = 3 * NEAR_EXACT  # A formula of any kind that leaves less than this is a sign of a law.
_USUAL_COMPLEXITY, _PRICE_OF_COMPLEXITY = 8, 0.1  # The first is beyond what the inputs take, the second in log error.
_PRICE_OF_LAG = 3.5  # In log chance, of a unit of log error behind the rival
# A wave looks like noise until it is found, so a table of few columns gets some evaluations whatever its chance.
_SHORT_TRIAL, _COLUMNS_FOR_A_SHORT_TRIAL = 75, 6
_LONG_TRIAL, _COLUMNS_FOR_A_LONG_TRIAL = 1400, 4
# Where the rival leaves a clear pattern it is only an approximation, and lagging behind it says little.
_CLEAR_PATTERN, _TRIAL_OF_A_PATTERN, _COLUMNS_FOR_A_PATTERN = 0.25, 4000, 9


class Budget:
    """It grows as the best law closes in on the noise, and on its rival: the best formula of the earlier phases."""

    def __init__(self, table: LawTable, objective: Objective, settings: Settings) -> None:
        self._table, self._objective = table, objective
        self._columns = max(table.width, len(settings.definitions))  # The table keeps only the promising ones.
        self._scale = settings.share * settings.island_effort
        # With units nothing but a law will do.
        self._least_chance = 1 if settings.dimensions else _LEAST_CHANCE * (table.width == 1 or bool(settings.seeds))
        self._rival = None if settings.rival is None else objective.residuals_of(settings.rival)

    def evaluations(self, law: Factor, complexity: float) -> float:
        own = self._objective.residuals(law)
        rival = self._rival or own
        chance = max(self._chance(own, rival, complexity), self._least_chance)
        return self._scale * max(_EVALUATIONS * chance, self._trial(rival))

    def _chance(self, own: Residuals, rival: Residuals, complexity: float) -> float:
        """Estimate the chance that a longer search would find a law."""
        table, noise = self._table, max(min(own.noise, rival.noise), EXACT)
        usual = _USUAL_NOISE_OF_A_CURVE if table.width <= 2 else _USUAL_NOISE
        chance = min(1, NEAR_EXACT / noise) ** 0.3 * min(1, usual / noise) ** 2 / (1 + (self._columns / 10) ** 4)
        if table.looks_measured:
            chance /= 8 if table.width > 2 else 3
        if min(own.unexplained, rival.unexplained) < _CLOSE_FIT:
            return chance
        excess = max(0, complexity - _USUAL_COMPLEXITY - 1.5 * table.width)
        lag = max(0, math.log(own.error / rival.error)) + _PRICE_OF_COMPLEXITY * excess
        return chance * math.exp(-_PRICE_OF_LAG * lag)

    def _trial(self, rival: Residuals) -> int:
        if self._table.looks_measured or self._columns > _COLUMNS_FOR_A_PATTERN:
            return 0
        if self._rival and rival.structure > max(_CLEAR_PATTERN, self._table.least_pattern):
            return _TRIAL_OF_A_PATTERN
        if self._columns > _COLUMNS_FOR_A_SHORT_TRIAL:
            return 0
        has_signal = rival.unexplained < 0.5 or rival.structure > self._table.least_pattern
        return _LONG_TRIAL if has_signal and self._columns <= _COLUMNS_FOR_A_LONG_TRIAL else _SHORT_TRIAL
