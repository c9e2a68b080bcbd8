"""The search for plain formulas: sums of short terms, each a product of up to three shapes of one input."""

from mgp.search.terms.toolbox import compile, set_up

__all__ = ["compile", "set_up"]
