"""The search for free-form features: FEAT with tuned trees, guided variation and leave-one-out fitness."""

from mgp.search.features.toolbox import KERNELS, set_up

__all__ = ["KERNELS", "set_up"]
