"""The search for plain formulas: sums of short terms, each a product of up to three shapes of one input."""

from mgp.search.terms.fitter import KERNELS
from mgp.search.terms.toolbox import set_up

__all__ = ["KERNELS", "set_up"]
