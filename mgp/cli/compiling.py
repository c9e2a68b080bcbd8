"""Compile every kernel now, so that no later run or worker has to wait for it."""

import argparse
import pkgutil
from importlib import import_module
from typing import Any


def add_to(commands: Any) -> None:
    commands.add_parser("compile", help="compile the kernels ahead of use", description=__doc__).set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from mgp.engine.jit import Kernel

    packages = [import_module(name) for name in ("mgp.engine", "mgp.baselines", "mgp.search.features")]
    found = [module for each in packages for module in pkgutil.iter_modules(each.__path__, f"{each.__name__}.")]
    values = [value for module in found for value in vars(import_module(module.name)).values()]
    print(f"{len({value.compiled for value in values if isinstance(value, Kernel)})} kernels are ready.")
