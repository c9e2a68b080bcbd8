"""Run regressors on benchmark sets, one core each, adding to the results already kept."""

import argparse
import time
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.methods import METHODS
from benchmarks.protocol import RESULTS, SEEDS, Split, find_sets, read_set, split


def measure(method: str, rows: Split, seed: int) -> dict[str, float]:
    with threadpool_limits(1):
        start = time.process_time()
        fitted = METHODS[method](rows.X_train, rows.y_train, seed)
        seconds = time.process_time() - start
    mse = np.mean((fitted.predict(rows.X_test) - rows.y_test) ** 2)
    return {"r2": 1 - mse / rows.y_test.var(), "mse": mse, "size": fitted.size(), "seconds": seconds}


def run(method: str, sets: dict[str, Path], seeds: tuple[int, ...], results: Path) -> None:
    """Append a row to the method's file for each set and seed that it lacks."""
    file = results / f"{method}.csv"
    done = set(pd.read_csv(file)[["set", "seed"]].itertuples(index=False)) if file.exists() else set()
    if method.startswith(("mgp", "feat")):  # Loading the kernels is paid once a process, not once a fit.
        METHODS[method](np.arange(12.0).reshape(6, 2), np.arange(6.0), 0)
    for seed, name in product(seeds, sets):
        if (name, seed) not in done:
            row = {"set": name, "seed": seed} | measure(method, split(*read_set(sets[name]), seed), seed)
            print(method, row, flush=True)
            pd.DataFrame([row]).to_csv(file, mode="a", header=not file.exists(), index=False, float_format="%.6g")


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
    options.results.mkdir(parents=True, exist_ok=True)
    for method in options.methods:
        run(method, {name: sets[name] for name in options.sets or sets}, SEEDS[: options.splits], options.results)


if __name__ == "__main__":
    main()
