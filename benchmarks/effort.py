"""What more effort buys: accuracy on large tables, beside CatBoost, and the laws that an effort of 1 misses."""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor

from benchmarks import laws
from benchmarks.kept import completed
from benchmarks.laws_problems import suite
from benchmarks.protocol import RESULTS, SEEDS, Split, read_set, split
from mgp import FeatRegressor
from mgp.search.default import DefaultMethod
from mgp.threads import one_thread

TABLES = {
    "574_house_16H": "regression/pmlb/574_house_16H.tsv.gz",
    "294_satellite_image": "regression/pmlb/294_satellite_image.tsv.gz",
    "grid_stability": "tables/grid_stability.csv.gz",
}


def scored(rows: Split, effort: float, seed: int) -> dict[str, float]:
    """An effort of 0 stands for CatBoost."""
    peer = CatBoostRegressor(random_seed=seed, thread_count=1, verbose=0, allow_writing_files=False)
    model, start = FeatRegressor(effort=effort, random_state=seed) if effort else peer, time.process_time()
    model.fit(rows.X_train, rows.y_train)
    seconds, errors = time.process_time() - start, model.predict(rows.X_test) - rows.y_test
    return {"rmse": np.sqrt(np.mean(errors**2)), "size": model.formula_.size if effort else 0, "seconds": seconds}


def tables(options: argparse.Namespace) -> None:
    def measure(table: str, effort: float, seed: int) -> dict[str, float]:
        return scored(split(*read_set(options.data / TABLES[table]), seed), effort, seed)

    efforts = (0, 1, options.effort)
    cases = [{"table": name, "effort": each, "seed": options.seed} for name in options.tables for each in efforts]
    kept = completed(options.results / "tables.csv", cases, measure).merge(pd.DataFrame(cases))
    wide = kept.pivot(index="table", columns="effort", values=["rmse", "size", "seconds"])
    peer, least, most = (wide["rmse", each] for each in efforts)
    print(wide.assign(**{"gap closed": (least - most) / (least - peer)}).round(3).to_string())


def missed_laws(options: argparse.Namespace) -> None:
    problems = dict(list(suite(options.suite, options.data / "laws", 0))[:: options.every])

    def attempts(names: list[str], effort: float) -> pd.DataFrame:
        known = argparse.Namespace(**vars(options) | {"effort": effort, "seed": 0, "units": False})
        cases = [{"problem": name, "effort": effort} for name in names]
        file = options.results / f"{options.suite}-{options.noise:g}{'-relative' * options.relative}.csv"
        kept = completed(file, cases, lambda problem, effort: laws.attempt(problems[problem](), known))
        return kept[kept.problem.isin(names) & (kept.effort == effort)]

    first = attempts(list(problems), 1)
    again = attempts(first.problem[~first.solved].tolist(), options.effort)
    print(
        f"An effort of 1 misses {len(again)} of {len(first)} laws. An effort of {options.effort:g} finds "
        f"{again.solved.sum()} of those, in a mean of {again.seconds.mean():.1f} CPU seconds."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="with the folders regression, tables and laws")
    parser.add_argument("--effort", type=float, default=16.0)
    parser.add_argument("--results", type=Path, default=RESULTS / "effort")
    parts = parser.add_subparsers(required=True)
    part = parts.add_parser("tables")
    part.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    part.add_argument("--seed", type=int, default=SEEDS[0], help="of the split and the search")
    part.set_defaults(run=tables)
    part = parts.add_parser("laws")
    part.add_argument("suite", choices=laws.SUITES)
    part.add_argument("--noise", type=float, default=0.0, help="as a share of the target's root mean square")
    part.add_argument("--relative", action="store_true", help="make the noise a share of each row's own target")
    part.add_argument("--every", type=int, default=1, help="take only every so many problems")
    part.set_defaults(run=missed_laws)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    DefaultMethod().compile()
    with one_thread():
        options.run(options)


if __name__ == "__main__":
    main()
