"""Run regressors on benchmark sets, one core each, adding to the results already kept."""

import argparse
import time
import warnings
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.kept import completed
from benchmarks.methods import METHODS, Fitted
from benchmarks.protocol import RESULTS, SEEDS, Split, find_sets, read_set, split


def measure(fit: Callable[[np.ndarray, np.ndarray, int], Fitted], rows: Split, seed: int) -> dict[str, float]:
    with threadpool_limits(1):
        start = time.process_time()
        fitted = fit(rows.X_train, rows.y_train, seed)
        seconds = time.process_time() - start
    mse = np.mean((fitted.predict(rows.X_test) - rows.y_test) ** 2)
    return {"r2": 1 - mse / rows.y_test.var(), "mse": mse, "size": fitted.size(), "seconds": seconds}


def warm_up(method: str) -> None:
    """Loading the kernels is paid once a process, not once a fit."""
    METHODS[method](np.random.default_rng(0).normal(size=(30, 2)), np.arange(30.0), 0)


def run(method: str, sets: dict[str, Path], seeds: tuple[int, ...], results: Path) -> None:
    if is_ours := method.startswith(("mgp", "feat")):
        warm_up(method)
    completed(
        results / f"{method}.csv",
        ({"set": name, "seed": seed} for seed, name in product(seeds, sets)),
        lambda set, seed: measure(METHODS[method], split(*read_set(sets[set]), seed), seed),
        is_ours,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds paper/ and pmlb/")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--group", choices=["panel", "pmlb", "paper"], default="panel")
    parser.add_argument("--sets", nargs="+", help="only these sets of the group")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--results", type=Path, default=RESULTS)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Some rows lie far")
    sets = find_sets(options.data, options.group)
    for method in options.methods:
        run(method, {name: sets[name] for name in options.sets or sets}, SEEDS[: options.splits], options.results)


if __name__ == "__main__":
    main()
