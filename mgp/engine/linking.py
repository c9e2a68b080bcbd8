"""Compile a helper no further than its callers need.

Numba optimises every function and turns it into machine code, each time with all that it calls. A helper is never
run but from a kernel, which does both again, so here its code is only kept for linking.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkOnlyLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """The kernel's optimiser sees this code."""

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    # Numba hands a function's Python objects to its machine code by `library.codegen.set_env`. A helper has neither.
    codegen = property(lambda self: self)

    def set_env(self, name: str, environment: object) -> None:
        pass


class LinkOnly(Compiler):
    """The `pipeline_class` of a helper."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
