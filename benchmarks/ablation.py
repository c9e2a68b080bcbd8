"""Measure what a change to the default search's tunable numbers does, such as ``wrap=0``."""

import argparse
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.methods import fit_mgp
from benchmarks.protocol import find_sets, is_friedman, read_set, split
from benchmarks.regression import measure
from mgp.search.default import DefaultMethod
from mgp.search.tuning import Tuning


def changed(text: str) -> Tuning:
    """Read such as ``wrap=0,terms.adaptivity=0``."""
    tuning = Tuning()
    for name, value in (each.split("=") for each in text.split(",")):
        tuning = _with(tuning, name.split("."), value)
    return tuning


def _with(record: Any, path: list[str], value: str) -> Any:
    name, *rest = path
    new = _with(getattr(record, name), rest, value) if rest else record.__annotations__[name](value)
    return record._replace(**{name: new})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"The numbers are {Tuning()}")
    parser.add_argument("data", type=Path, help="a folder that holds paper/ and pmlb/")
    parser.add_argument("changes", nargs="+", help="each is tried alone; join several with commas")
    parser.add_argument("--group", choices=["panel", "pmlb", "paper"], default="panel")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2], help="not those that are reported")
    parser.add_argument("--effort", type=float, default=1.0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    tunings = {"": Tuning()} | {text: changed(text) for text in options.changes}
    runs = pd.DataFrame(
        {"change": text, "set": name, "seed": seed}
        | measure(
            partial(fit_mgp, method=DefaultMethod(tuning), effort=options.effort), split(*read_set(path), seed), seed
        )
        for name, path in find_sets(options.data, options.group).items()
        for seed in options.seeds
        for text, tuning in tunings.items()
    ).set_index(["change", "set", "seed"])[["mse", "size", "seconds"]]
    for text in options.changes:
        logs = np.log(runs.loc[text] / runs.loc[""])
        real = logs.mse[[not is_friedman(name) for name, _ in logs.index]]
        ratios = ", ".join(f"{column} {np.exp(logs[column].mean()):.3f}" for column in logs)
        print(f"{text}: {ratios}; mse has median {np.exp(logs.mse.median()):.3f}")
        print(f"  and standard error {logs.mse.sem():.3f}; on the real sets it is {np.exp(real.mean()):.3f}")


if __name__ == "__main__":
    main()
