"""The test R² that it costs to state that water never makes concrete stronger, on R's ``modeldata::concrete``.

A second free fit, from another seed, shows how much of a difference is the search's own chance.
"""

import argparse
import warnings

import pandas as pd
from sklearn.model_selection import train_test_split

from benchmarks.protocol import SEEDS
from benchmarks.tables import read_r_table
from mgp import FeatRegressor


def costs(table: pd.DataFrame, seed: int) -> dict[str, float]:
    X_train, X_test, y_train, y_test = train_test_split(
        table.drop(columns="target"), table["target"], train_size=0.75, random_state=seed
    )
    free, again, constrained = (
        FeatRegressor(monotone=monotone, random_state=state).fit(X_train, y_train).score(X_test, y_test)
        for monotone, state in ((None, seed), (None, seed + 1), ({"water": -1}, seed))
    )
    return {"free R²": free, "cost of the constraint": free - constrained, "cost of another seed": free - again}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=len(SEEDS))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    table = read_r_table("modeldata", "concrete", "compressive_strength")
    results = pd.DataFrame({seed: costs(table, seed) for seed in SEEDS[: options.splits]}).T
    print(pd.concat([results, results.agg(["mean", "median", "min", "max"])]).round(3).to_string())


if __name__ == "__main__":
    main()
