"""Compile groups of kernels side by side. Numba holds a lock while it compiles, so that takes processes."""

import os
import pickle
import subprocess
import sys
from collections.abc import Collection
from contextlib import ExitStack
from types import ModuleType

import joblib

from mgp.engine.jit import Kernel

_COMPILE = "import pickle, sys; [kernel.compiled for kernel in pickle.loads(bytes.fromhex(sys.argv[1]))]"


def kernels_in(*modules: ModuleType) -> set[Kernel]:
    return {value for module in modules for value in vars(module).values() if isinstance(value, Kernel)}


def compile_kernels(*groups: Collection[Kernel]) -> None:
    """Load every kernel. Those of one group share helpers, and so are best compiled in one process.

    Other processes hand their work over through the disk cache. Whatever they fail to is compiled here.
    """
    missing = [group for group in groups if any(kernel.awaits_caching for kernel in group)]
    with ExitStack() as stack:
        helpers = [stack.enter_context(_start(group)) for group in missing[1:] if joblib.cpu_count() > 1]
        for process in helpers:
            stack.callback(process.kill)
        _load(missing[:1])
        for process in helpers:
            process.wait()
    _load(groups)


def _load(groups: Collection[Collection[Kernel]]) -> None:
    for group in groups:
        for kernel in group:
            _ = kernel.compiled


def _start(kernels: Collection[Kernel]) -> subprocess.Popen:
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _COMPILE, pickle.dumps(list(kernels)).hex()],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        stdin=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
