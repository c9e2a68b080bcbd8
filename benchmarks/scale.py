"""Time and peak memory of a default fit as the table grows, each size in a process of its own."""

import argparse
import json
import resource
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.checkouts import HERE, figures

SHAPES = ["100x20", "1000x20", "10000x20", "100000x20", "1000000x20", "1000x1000", "10000x1000"]
WIDE_SHAPES = ["200x10000", "5000x30x100"]


def table(rng: np.random.Generator, rows: int, columns: int, levels: int = 0) -> tuple[pd.DataFrame, np.ndarray]:
    """With `levels`, each number is replaced by the name of its interval."""
    X = rng.random((rows, columns))
    signal = 10 * np.sin(np.pi * X[:, 3] * X[:, 7]) + 8 * np.abs(X[:, 11] - 0.4) + 5 * (X[:, 13] > X[:, 17])
    y = signal + 4 * X[:, 19] / (0.5 + X[:, 5]) + rng.normal(size=rows)
    if levels:
        return pd.DataFrame(np.char.add("v", (X * levels).astype(int).astype(str)), dtype="category"), y
    return pd.DataFrame(X, copy=False), y


def measure(shape: str, effort: float, max_time: float | None) -> dict[str, float]:
    from mgp import FeatRegressor

    rows, *width = map(int, shape.split("x"))
    rng = np.random.default_rng(0)
    FeatRegressor(effort=0.01).fit(*table(rng, 50, 20))
    X, y = table(rng, rows, *width)
    start = time.process_time()
    model = FeatRegressor(effort=effort, max_time=max_time, random_state=0).fit(X, y)
    seconds, megabytes = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    score = model.score(*table(rng, 2000, *width))
    return {"CPU seconds": seconds, "peak MB": megabytes, "evaluations": model.n_evaluations_, "test R²": score}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help="ROWSxCOLUMNS or, for text, ROWSxCOLUMNSxLEVELS; 20 columns or more")
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--max-time", type=float, help=f"the default shapes are then {' and '.join(WIDE_SHAPES)}")
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="also give the time as a share of this one's")
    parser.add_argument("--json", action="store_true", help="measure the first shape in this process")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.json:
        print(json.dumps(measure(options.shapes[0], options.effort, options.max_time)))
        return
    settings = ["--json", "--effort", options.effort, *["--max-time", options.max_time] * bool(options.max_time)]
    rows = {}
    for shape in options.shapes or (WIDE_SHAPES if options.max_time else SHAPES):
        rows[shape] = ours = figures(HERE, "scale", shape, *settings)
        if options.against:
            theirs = figures(options.against, "scale", shape, *settings)
            ours |= {"time ratio": ours["CPU seconds"] / theirs["CPU seconds"], "their R²": theirs["test R²"]}
    print(pd.DataFrame.from_dict(rows, "index").round({"peak MB": 0}).round(3).to_string())


if __name__ == "__main__":
    main()
