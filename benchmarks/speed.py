"""The default fit's time beside another checkout's, or beside Operon's. They take turns, and so share the load."""

import argparse
import json
import warnings
from pathlib import Path

import pandas as pd

from benchmarks.checkouts import HERE, figures
from benchmarks.methods import METHODS
from benchmarks.protocol import SEEDS, find_sets, read_set, split
from benchmarks.regression import measure, warm_up

SETS_A_TURN = 12  # Each turn of a checkout starts a process.


def fitted(method: str, path: Path) -> dict[str, float]:
    return measure(METHODS[method], split(*read_set(path), SEEDS[0]), SEEDS[0])


def beside_checkout(options: argparse.Namespace) -> None:
    paths = [path.resolve() for path in find_sets(options.data, "pmlb").values()][:: options.every]
    runs: dict[Path, list] = {HERE: [], options.checkout: []}
    for start in range(0, len(paths), SETS_A_TURN):
        for checkout, found in runs.items():
            found += figures(checkout, "speed", "fit", *paths[start : start + SETS_A_TURN])
    ours, theirs = map(pd.DataFrame, runs.values())
    print(pd.DataFrame({"here": ours.median(), "there": theirs.median()}).round(3))
    times, others = ours.seconds, theirs.seconds
    print(
        f"On {len(paths)} sets the median time is {times.median() / others.median():.2f} of the other's. The median "
        f"ratio is {(times / others).median():.2f}, and that of the totals {times.sum() / others.sum():.2f}."
    )


def beside_operon(options: argparse.Namespace) -> None:
    warm_up("mgp")
    ratios = {}
    for name, path in list(find_sets(options.data, "panel").items())[:: options.every]:
        ours, *both = (fitted(method, path) for method in ("mgp", "operon-arithmetic", "operon-full"))
        ratios[name] = pd.Series(ours) / pd.Series(min(both, key=lambda run: run["mse"]))
        print(name, ratios[name].round(3).to_dict(), flush=True)
    print("Median ratios:", pd.DataFrame(ratios).median(axis=1).drop("r2").round(3).to_dict())


def fit_each(options: argparse.Namespace) -> None:
    warm_up("mgp")
    print(json.dumps([fitted("mgp", path) for path in options.tables]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(required=True)
    for name, run in (("checkout", beside_checkout), ("operon", beside_operon)):
        part = parts.add_parser(name)
        part.add_argument("data", type=Path, help="a folder that holds paper/ and pmlb/")
        part.add_argument("--every", type=int, default=1, help="take only every so many sets")
        part.set_defaults(run=run)
        if run is beside_checkout:
            part.add_argument("checkout", type=Path)
    part = parts.add_parser("fit", help="one checkout's turn")
    part.add_argument("tables", type=Path, nargs="+")
    part.set_defaults(run=fit_each)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    options.run(options)


if __name__ == "__main__":
    main()
