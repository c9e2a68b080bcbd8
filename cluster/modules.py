"""Send the user's own modules to the workers, as source.

Pickling refers to a class or function by its module's name, and another machine has no such file. Pickling the module
by value instead would fail on any global, such as a lock, that cannot be pickled.
"""

import sys
import sysconfig
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from typing import Any, NamedTuple

from mgp.source import is_own_module


class Module(NamedTuple):
    file: str
    source: bytes


def own_modules() -> dict[str, Module]:
    """Read each Python file that has been imported, and is not part of Python, mgp or an installed package."""
    files = _own_files(tuple(sys.modules))
    return {name: Module(str(file), file.read_bytes()) for name, file in files.items() if file.is_file()}


@lru_cache(maxsize=1)
def _own_files(imported: tuple[str, ...]) -> dict[str, Path]:
    specs = {name: getattr(sys.modules.get(name), "__spec__", None) for name in filter(is_own_module, imported)}
    # The script itself has no spec of its name. It is pickled by value.
    files = {name: Path(spec.origin) for name, spec in specs.items() if spec and spec.name == name and spec.origin}
    library = sysconfig.get_path("stdlib")
    return {name: file for name, file in files.items() if file.suffix == ".py" and not file.is_relative_to(library)}


class _Loader(SourceFileLoader):
    """Loads the source that was sent, and neither reads nor writes cached bytecode."""

    source: bytes

    def get_code(self, name: str) -> Any:
        return self.source_to_code(self.source, self.path)


class _Finder:
    """Comes before the worker's own files, so that an outdated copy on a node is never run."""

    def __init__(self) -> None:
        self.modules: dict[str, Module] = {}

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in self.modules:
            is_folder = any(each.startswith(f"{name}.") for each in self.modules)  # One without an __init__.py
            return PathFinder.find_spec(name, path) or ModuleSpec(name, None, is_package=True) if is_folder else None
        # If the worker has a copy, the data files and compiled extensions that the module needs are beside that.
        local = PathFinder.find_spec(name, path)
        loader = _Loader(name, str(local.origin) if local and local.has_location else self.modules[name].file)
        loader.source = self.modules[name].source
        return spec_from_file_location(name, loader.path, loader=loader)


_FINDER = _Finder()


def install(modules: dict[str, Module]) -> None:
    """Let this worker import `modules`. If any has changed since an earlier task, all are imported anew."""
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
    if any(_FINDER.modules.get(name, module) != module for name, module in modules.items()):
        for name in _FINDER.modules:
            sys.modules.pop(name, None)
    _FINDER.modules |= modules
