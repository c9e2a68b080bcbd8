"""FEAT for regression."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Self

from numpy.typing import ArrayLike

from mgp.estimators.base import FeatEstimator
from mgp.estimators.training import checked_training, numeric_target
from mgp.estimators.uncertain import UncertainRegressor
from mgp.noise.selection import check_noise
from mgp.program.units import Dimensions, dimensions_of
from mgp.search.method import Settings
from mgp.tables.cells import listed
from mgp.tables.inputs import Inputs


@dataclass(kw_only=True, eq=False, repr=False)
class FeatRegressor(UncertainRegressor, FeatEstimator):
    __doc__ = f"""Find a short formula that predicts a number.

    `noise` is "normal", "relative", "poisson" or "robust", or "auto" to pick one from the data. After a fit, `noise_`
    says which was used, `outliers_` lists the positions of the rows that a robust fit set aside, and `constants_` has
    the errors of the formula's constants.

    `monotone` names the columns along which the formula may only rise (1) or only fall (-1): ``{{"water": -1}}``. That
    is proved to hold wherever each input is within its training range.

    `units` and `target_unit`, as Pint spells them, make every formula dimensionally sound: ``{{"v": "m/s"}}``. Its
    constants are then plain numbers, unless `constant_units` lists units that they may carry.

    {FeatEstimator.__doc__}"""

    noise: str = "auto"
    monotone: Mapping[str, int] | None = None
    units: Mapping[str, str] | None = None
    target_unit: str | None = None
    constant_units: Sequence[str] | None = None

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, sigma: ArrayLike | None = None
    ) -> Self:
        """Search for a formula. Ctrl-C keeps the best model so far.

        A weight counts as that many repeats. `sigma` is each row's known standard error.
        """
        self._check_settings()
        check_noise(self.noise, sigma is not None, may_pick=True)
        training = checked_training(self, X, y, sample_weight, sigma)
        target = numeric_target(training.labels)
        self._search(training, [target], None, noise=self.noise, sigma=training.sigma)
        self._list_outliers(training, target)
        return self

    def _settings(self, inputs: Inputs) -> Settings:
        return (
            super()
            ._settings(inputs)
            ._replace(monotone=_constraints(self.monotone, inputs), dimensions=self._dimensions(inputs))
        )

    def _dimensions(self, inputs: Inputs) -> Dimensions | None:
        units, constants = self.units, self.constant_units
        if units is None and self.target_unit is None and constants is None:
            return None
        if not isinstance(units, Mapping) or self.target_unit is None:
            raise ValueError("Give both units, as a dict such as {'v': 'm/s'}, and target_unit, such as 'J'")
        if constants is not None and (isinstance(constants, str) or not isinstance(constants, Sequence)):
            raise ValueError(f"constant_units must be a list of units, such as ['m/s^2'], not {constants!r}")
        if unknown := [name for name in units if name not in inputs.columns]:
            raise ValueError(f"units names {unknown[0]!r}, which is not one of the columns {listed(inputs.columns)}")
        numbers = {
            place: each.column
            for place, each in enumerate(inputs.definitions)
            if each.kind == "number" and not each.clock
        }
        if missing := [name for name in numbers.values() if name not in units]:
            raise ValueError(f"units lacks {listed(missing)}. The unit of a plain number is '1'.")
        by_place = [units[numbers[place]] if place in numbers else "1" for place in range(len(inputs.definitions))]
        return dimensions_of(by_place, self.target_unit, constants or ())


def _constraints(monotone: Mapping[str, int] | None, inputs: Inputs) -> tuple[tuple[int, int], ...]:
    """Return the place of each constrained column among the inputs, with its direction."""
    if monotone is None:
        return ()
    if not isinstance(monotone, Mapping):
        raise ValueError(f"monotone must be a dict from column names to 1 or -1, not {monotone!r}")
    for name, direction in monotone.items():
        if name not in inputs.columns:
            raise ValueError(f"monotone names {name!r}, which is not one of the columns {listed(inputs.columns)}")
        if name in inputs.categories:
            raise ValueError(f"monotone needs a column of numbers, but {name!r} holds categories")
        if not isinstance(direction, Real) or direction not in (-1, 0, 1):
            raise ValueError(f"monotone takes 1 (rising), -1 (falling) or 0 (free), but {name!r} has {direction!r}")
    return tuple(
        (place, int(monotone[each.column]))
        for place, each in enumerate(inputs.definitions)
        if each.kind == "number" and monotone.get(each.column) and not (each.clock and each.clock.is_season)
    )
