"""Cross-validate the default search beside RidgeCV on the real tables of at most 800 rows, in their own units."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from benchmarks.methods import fit_mgp, fit_ridge
from benchmarks.protocol import find_sets, is_friedman, read_set

MOST_ROWS = 800


def compare(X: np.ndarray, y: np.ndarray, repeats: bool, seed: int) -> dict[str, float]:
    """With `repeats`, each training row appears one to three times, and the test rows are still new."""
    rng, errors = np.random.default_rng(seed), np.zeros((2, len(y)))
    for train, test in KFold(5, shuffle=True, random_state=seed).split(X):
        train = train.repeat(rng.integers(1, 4, len(train)) if repeats else 1)
        for method, fit in enumerate((fit_mgp, fit_ridge)):
            errors[method, test] = (fit(X[train], y[train], seed).predict(X[test]) - y[test]) ** 2
    ours, ridge = errors.mean(axis=1)
    return {"rows": len(y), "r2": 1 - ours / y.var(), "ridge_r2": 1 - ridge / y.var(), "ratio": ours / ridge}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds paper/ and pmlb/")
    parser.add_argument("--repeats", action="store_true", help="repeat training rows")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    results = {}
    for name, path in (find_sets(options.data, "pmlb") | find_sets(options.data, "paper")).items():
        if not is_friedman(name) and len((table := read_set(path))[1]) <= MOST_ROWS:
            results[name] = compare(*table, options.repeats, options.seed)
    frame = pd.DataFrame(results).T
    print(frame.round(3).to_string())
    print(f"MSE over RidgeCV's: mean {frame.ratio.mean():.3f}, worst {frame.ratio.max():.3f} on {len(frame)} tables")


if __name__ == "__main__":
    main()
