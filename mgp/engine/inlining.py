"""Compiled calls pass a tuple of arrays field by field, which can cost more than the work of a short function."""

from numba.extending import register_jitable

from mgp.engine.jit import _LEAN_OPTIONS, Function


def inlined(function: Function) -> Function:
    """Make a `portable` function that always melts into the compiled code that calls it."""
    return register_jitable(**_LEAN_OPTIONS, forceinline=True)(function)
