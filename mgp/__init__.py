"""Short formulas for tables, and fast studies of genetic programming."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mgp.regressor import FeatRegressor as FeatRegressor
    from mgp.studies.study import Study as Study

# Each name is imported on first use, so that ``mgp --help`` waits for neither scikit-learn nor Numba.
_HOMES = {
    "FeatRegressor": "mgp.regressor",
    "Study": "mgp.studies.study",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mgp' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
