"""Time and peak memory of a default fit as the table grows, each size in a process of its own."""

import argparse
import multiprocessing
import resource
import time

import numpy as np

SHAPES = ["100x20", "1000x20", "10000x20", "100000x20", "1000000x20", "1000x1000", "10000x1000"]


def measure(shape: str, effort: float) -> str:
    from mgp import FeatRegressor

    def table(rows: int) -> tuple[np.ndarray, np.ndarray]:
        X = rng.random((rows, columns))
        signal = 10 * np.sin(np.pi * X[:, 3] * X[:, 7]) + 8 * np.abs(X[:, 11] - 0.4) + 5 * (X[:, 13] > X[:, 17])
        return X, signal + 4 * X[:, 19] / (0.5 + X[:, 5]) + rng.normal(size=rows)

    rows, columns = map(int, shape.split("x"))
    rng = np.random.default_rng(0)
    FeatRegressor(max_evaluations=200).fit(*table(20))
    X, y = table(rows)
    start = time.process_time()
    model = FeatRegressor(effort=effort, random_state=0).fit(X, y)
    seconds = time.process_time() - start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"{shape:>12} {seconds:8.1f} {megabytes:8.0f} {model.n_evaluations_:12,} {model.score(*table(5000)):8.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=SHAPES, help="ROWSxCOLUMNS, with at least 20 columns")
    parser.add_argument("--effort", type=float, default=1.0)
    options = parser.parse_args()
    print(f"{'table':>12} {'seconds':>8} {'peak MB':>8} {'evaluations':>12} {'test R²':>8}")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for shape in options.shapes:
            print(pool.apply(measure, (shape, options.effort)), flush=True)


if __name__ == "__main__":
    main()
