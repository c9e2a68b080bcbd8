"""How code is compiled and cached.

Python calls a `kernel`. It has one explicit signature, so it is compiled once and then loaded from the disk cache.
Compiled code calls a `helper`, which is built into each kernel that uses it.
"""

import gc
import hashlib
import logging
import os
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba import types
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.extending import register_jitable

from mgp.engine.linking import LinkOnly

# NumPy's error model lets division vectorise. The flags are named because `fastmath=True` assumes away NaN.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}
_HELPER_OPTIONS: dict[str, Any] = _OPTIONS | {
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "pipeline_class": LinkOnly,
}
_REFCOUNT_FREE_OPTIONS: dict[str, Any] = _HELPER_OPTIONS | {"_nrt": False}
_IMPORT = re.compile(r"^\s*(?:from|import) (mgp[\w.]*)(?: import (\([^)]*\)|.*))?", re.MULTILINE)
_PACKAGE = Path(__file__).parents[1]

FLOATS, FLOAT_ROWS = types.float32[::1], types.float32[:, ::1]
DOUBLES, DOUBLE_ROWS = types.float64[::1], types.float64[:, ::1]
INDICES = types.int64[::1]


def _for_kernels[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    dispatcher: Any = numba.njit(**options)(function)
    # Numba would compile it again for each constant that it is called with.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, keywords: template(tuple(map(types.unliteral, args)), keywords)
    return dispatcher


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that other compiled code calls."""
    return _for_kernels(function, **_HELPER_OPTIONS)


def refcount_free[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a helper that neither makes nor returns arrays, without the cost of counting references to them."""
    return _for_kernels(function, **_REFCOUNT_FREE_OPTIONS)


def python_callable[Function: Callable[..., Any]](function: Function) -> Function:
    """Make a function `refcount_free` in compiled code, and leave it plain Python where Python calls it."""
    return register_jitable(**_REFCOUNT_FREE_OPTIONS)(function)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Inline a `python_callable` function, so that the loop around it vectorises or no tuples are passed."""
    return register_jitable(**_REFCOUNT_FREE_OPTIONS, forceinline=True)(function)


def reduction[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a `refcount_free` helper whose sums may be reordered, which vector instructions need."""
    options: dict[str, Any] = _REFCOUNT_FREE_OPTIONS | {"fastmath": {"contract", "reassoc", "nsz"}}
    return _for_kernels(function, **options)


class Kernel:
    """A function that is compiled, or loaded from the disk cache, when it is first called."""

    def __init__(self, function: Callable[..., Any], signature: Any, **options: Any) -> None:
        self.py_func = function
        self.signature = signature
        self._options = _OPTIONS | options
        update_wrapper(self, function)

    @cached_property
    def compiled(self) -> Any:
        dispatcher: Any = numba.njit(**self._options)(self.py_func)
        dispatcher._cache = _CheckedCache(self.py_func)
        with _collector_paused():
            dispatcher.compile(self.signature)
        dispatcher.disable_compile()
        return dispatcher

    @property
    def awaits_caching(self) -> bool:
        """Whether the disk cache lacks this kernel, and could take it."""
        if "compiled" in vars(self) or not (folder := _cache_folder(self.py_func.__module__)):
            return False
        return not any(folder.glob(f"{self.py_func.__name__}-*.kernel"))

    @cached_property
    def entry(self) -> Callable[..., Any]:
        """The compiled function without Numba's check of argument types, which is slow for nested tuples."""
        return self.compiled.get_overload(self.compiled.signatures[0])

    def __call__(self, *args: Any) -> Any:
        return self.compiled(*args)

    def __reduce__(self) -> str:
        return self.py_func.__qualname__


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Compiling makes millions of objects, which the garbage collector would walk again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def kernel(*argument_types: Any) -> Callable[[Callable[..., Any]], Kernel]:
    """Make a function callable from Python with arguments of exactly these Numba types."""
    return lambda function: Kernel(function, argument_types)


def refcount_free_kernel(signature: Any) -> Callable[[Callable[..., Any]], Kernel]:
    """Make a kernel with this whole signature that neither makes nor returns arrays."""
    return lambda function: Kernel(function, signature, _nrt=False)


class _CheckedCache(NullCache):
    """Keeps a kernel's machine code in one file that starts with its checksum.

    Numba's own cache raises on a full disk, and runs damaged code. Here a file that is missing, cut short, altered or
    being written by another process fails its check, and the kernel is compiled again.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> CompileResult | None:
        context.refresh()
        with suppress(OSError):
            if file := self._file(signature, context):
                checksum, _, code = file.read_bytes().partition(b"\n")
                if checksum == _checksum(code):
                    return CompileResult._rebuild(context, *pickle.loads(code))
        _announce_compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        file = self._file(signature, compiled.target_context)
        if file and not compiled.library.has_dynamic_globals:  # Those are addresses in this process.
            code = serialize.dumps(compiled._reduce())
            with suppress(OSError):
                file.write_bytes(_checksum(code) + b"\n" + code)

    def _file(self, signature: Any, context: Any) -> Path | None:
        function, processor = self._function, context.codegen().magic_tuple()
        if function.__closure__ or not (folder := _cache_folder(function.__module__)):
            return None
        key = _checksum(f"{function.__code__.co_firstlineno} {signature} {processor}".encode())
        return folder / f"{function.__name__}-{key[:16].decode()}.kernel"


def _checksum(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode()


@cache
def _announce_compiling() -> None:
    logging.getLogger("mgp").warning(
        "mgp is compiling its kernels for this machine, once. This can take half a minute."
    )


@cache
def _cache_folder(module: str) -> Path | None:
    """Name a writable folder after the source of `module` and of all that it imports from this package.

    A kernel's own file is not enough: its code would be stale after an edit to a callee or a constant.
    """
    digest = hashlib.sha256(f"{sys.version} {numba.__version__}".encode())
    pending, seen = [Path(str(sys.modules[module].__file__))], set()
    while pending:
        if (file := pending.pop()) not in seen:
            seen.add(file)
            source = file.read_text(encoding="utf-8")
            digest.update(source.encode())
            pending += _imported_files(source)
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir()
    folder = Path(root, "mgp", f"{module}-{digest.hexdigest()[:16]}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


def _imported_files(source: str) -> list[Path]:
    files = []
    for module, names in _IMPORT.findall(source):
        for dotted in [module, *(f"{module}.{name}" for name in re.findall(r"\w+", names))]:
            parts = dotted.split(".")[1:]
            # A checkout without symlinks keeps some subpackages beside this package, not inside it.
            for path in (_PACKAGE.joinpath(*parts), _PACKAGE.parent.joinpath(*parts)):
                files += [file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file()]
    return files
