"""Compile every kernel now, so that no later run or worker has to wait for it."""

import argparse
import pkgutil
from importlib import import_module
from types import ModuleType
from typing import Any


def add_to(commands: Any) -> None:
    commands.add_parser("compile", help="compile the kernels ahead of use", description=__doc__).set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from mgp.engine.compiling import compile_kernels, kernels_in

    groups = [kernels_in(*_modules_of(name)) for name in ("mgp.engine", "mgp.baselines", "mgp.search.features")]
    compile_kernels(*groups)
    print(f"{len(set().union(*groups))} kernels are ready.")


def _modules_of(package: str) -> list[ModuleType]:
    return [import_module(each.name) for each in pkgutil.iter_modules(import_module(package).__path__, f"{package}.")]
