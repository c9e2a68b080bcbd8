"""Compare regressors on a folder of tables, as La Cava and Moore (2020) do."""

from mgp.comparison.methods import METHODS, named_method
from mgp.comparison.running import compare
from mgp.comparison.statistics import MEASURES, Comparison

__all__ = ["MEASURES", "METHODS", "Comparison", "compare", "named_method"]
