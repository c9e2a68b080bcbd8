"""Five-fold RMSE over RidgeCV's on the 111 complete rows of R's ``airquality``, where a curve can win by chance."""

import argparse
import warnings

import numpy as np

from benchmarks.small_tables import compare
from benchmarks.tables import read_r_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shuffles", type=int, nargs="+", default=range(10), help="seeds")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    table = read_r_table("datasets", "airquality", "Ozone").dropna()
    X, y = table.drop(columns="target").to_numpy(float), table["target"].to_numpy(float)
    ratios = np.sqrt([compare(X, y, False, seed)["ratio"] for seed in options.shuffles])
    print(f"RMSE over RidgeCV's: {ratios.round(2)}; median {np.median(ratios):.2f}, worst {ratios.max():.2f}")


if __name__ == "__main__":
    main()
