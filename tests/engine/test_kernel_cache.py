import importlib
import os
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import pytest

import mgp
from mgp.engine import jit

PACKAGE = Path(mgp.__file__).parent
PROBE = """
from numba import types
from mgp.engine.jit import kernel
from mgp.engine.probe_middle import middle

@kernel(types.int64)
def probe(value):
    return middle(value)
"""
MIDDLE = """
from mgp.engine.jit import helper
from mgp.engine.probe_constant import STEP

@helper
def middle(value):
    return value + STEP
"""


@pytest.fixture
def package(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "mgp", ignore=shutil.ignore_patterns("__pycache__"))
    for name, source in (("probe", PROBE), ("probe_middle", MIDDLE), ("probe_constant", "STEP = 1")):
        (copy / "engine" / f"{name}.py").write_text(source)
    return copy


def run_probe(package, cache, first="pass"):
    settings = os.environ | {"NUMBA_CACHE_DIR": str(cache), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-c", f"{first}; from mgp.engine.probe import probe; print(probe(10))"]
    done = subprocess.run(command, cwd=package.parent, env=settings, capture_output=True, text=True, check=True)
    return int(done.stdout), "compiling" in done.stderr


def test_an_edit_two_imports_away_is_compiled_and_says_so(package, tmp_path):
    assert run_probe(package, tmp_path / "cache") == (11, True)
    assert run_probe(package, tmp_path / "cache") == (11, False)
    (package / "engine" / "probe_constant.py").write_text("STEP = 2")
    assert run_probe(package, tmp_path / "cache") == (12, True)


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="one core compiles alone")
def test_a_second_group_of_kernels_is_compiled_by_another_process(package, tmp_path):
    (package / "engine" / "probe_twin.py").write_text(PROBE)
    both = (
        "from mgp.engine import compiling, jit, probe, probe_twin; "
        "here = []; jit._announce_compiling = lambda: here.append(1); "
        "compiling.compile_kernels([probe_twin.probe], [probe.probe]); assert len(here) == 1"
    )
    assert run_probe(package, tmp_path / "cache", both) == (11, False)
    assert len(list((tmp_path / "cache").rglob("*.kernel"))) == 2


def test_kernels_run_without_a_writable_cache(package, tmp_path):
    (tmp_path / "file").touch()
    assert run_probe(package, tmp_path / "file") == (11, True)
    assert not list(package.rglob("*.kernel"))


def test_a_damaged_kernel_is_compiled_again_and_mended(package, tmp_path):
    run_probe(package, tmp_path / "cache")
    [file] = (tmp_path / "cache").rglob("*.kernel")
    whole = file.read_bytes()
    for damaged in (b"", whole[: len(whole) // 2], whole[:1000] + bytes(512) + whole[1512:]):
        file.write_bytes(damaged)
        assert run_probe(package, tmp_path / "cache") == (11, True)
    assert run_probe(package, tmp_path / "cache") == (11, False)


@pytest.mark.skipif(sys.platform == "win32", reason="A limit on the size of files stands in for a full disk.")
def test_kernels_run_when_the_cache_is_full(package, tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert run_probe(package, tmp_path / "cache", first=full) == (11, True)
    assert [file.stat().st_size for file in (tmp_path / "cache").rglob("*.kernel")] == [100]
    assert run_probe(package, tmp_path / "cache") == (11, True)


def modules_reached(function, seen):
    """Follow the functions that compiled code really calls, without reading any import statement."""
    for name in function.__code__.co_names:
        callee = getattr(function.__globals__.get(name), "py_func", None)
        if callee and callee not in seen and callee.__module__.startswith("mgp"):
            seen.add(callee)
            yield callee.__module__
            yield from modules_reached(callee, seen)


def test_editing_any_file_that_a_kernel_reaches_changes_its_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    engine = [
        importlib.import_module(each.name) for each in pkgutil.iter_modules([str(PACKAGE / "engine")], "mgp.engine.")
    ]
    kernels = {value for module in engine for value in vars(module).values() if isinstance(value, jit.Kernel)}
    folder_of, read_text = jit._cache_folder.__wrapped__, Path.read_text
    assert len(kernels) >= 5
    for kernel in kernels:
        home = kernel.py_func.__module__
        before = folder_of(home)
        for module in {home, *modules_reached(kernel.py_func, set())}:
            edited = Path(sys.modules[module].__file__).resolve()
            with monkeypatch.context() as patch:
                patch.setattr(
                    Path,
                    "read_text",
                    lambda path, edited=edited, **options: (
                        read_text(path, **options) + "#" * (path.resolve() == edited)
                    ),
                )
                assert folder_of(home) != before, (kernel.__name__, module)
