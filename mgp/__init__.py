"""Short formulas for tables, and fast studies of genetic programming."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mgp.comparison import compare as compare
    from mgp.estimators.classifier import FeatClassifier as FeatClassifier
    from mgp.estimators.loading import load as load
    from mgp.estimators.regressor import FeatRegressor as FeatRegressor
    from mgp.estimators.stated import FormulaRegressor as FormulaRegressor
    from mgp.model.formula import Formula as Formula
    from mgp.studies.study import Study as Study
    from mgp.tables.inputs import InputWarning as InputWarning
    from mgp.tables.reading import read_table as read_table

# Each name is imported on first use, so that ``mgp --help`` waits for neither scikit-learn nor Numba.
_HOMES = {
    "FeatClassifier": "mgp.estimators.classifier",
    "FeatRegressor": "mgp.estimators.regressor",
    "Formula": "mgp.model.formula",
    "FormulaRegressor": "mgp.estimators.stated",
    "InputWarning": "mgp.tables.inputs",
    "Study": "mgp.studies.study",
    "compare": "mgp.comparison",
    "load": "mgp.estimators.loading",
    "read_table": "mgp.tables.reading",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mgp' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
