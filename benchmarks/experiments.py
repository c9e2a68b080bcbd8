"""The experiments of La Cava and Moore (2020), through `mgp.compare`.

With --data, each does the fits that its study file lacks, and can be stopped at any time. Without, it reports on the
runs that are kept in benchmarks/results.
"""

import argparse
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmarks import experiments_reports as reports
from benchmarks.protocol import RESULTS, find_sets
from mgp import FeatRegressor, compare
from mgp.comparison import METHODS, Comparison
from mgp.comparison.methods import mlp
from mgp.search.paper import SCHEMES, VARIANTS

CROSSOVERS = ("feat", "resxo", "stagexo")
TABLE_2 = {"stall": 10, "max_depth": 6}
MLP_DRAWS = 16  # Of the 108 settings of Table 6, drawn anew for each table
STEPS = (0.0, 0.25, 0.5, 0.75, 1.0)


def crossovers(budget):
    return {name: FeatRegressor.from_paper(name, **TABLE_2, **budget) for name in CROSSOVERS}


def _varied(budget, settings):
    return {
        " ".join([name, *(f"{key}={value}" for key, value in each.items())]): FeatRegressor.from_paper(
            name, **TABLE_2, **budget, **each
        )
        for name, each in product(CROSSOVERS, settings)
    }


def sweeps(budget):
    """Move one setting at a time from Table 5's. StageXO reads no feedback itself, but its mutations do."""
    settings = [{name: step} for name in ("crossover_rate", "feedback") for step in STEPS]
    return _varied(budget, [*settings, {"feedback": 0.25, "softmax": True}])


def grid(budget):
    values = {"crossover_rate": STEPS, "feedback": STEPS, "feature_crossover_rate": STEPS[2:], "softmax": (False, True)}
    return _varied(budget, [dict(zip(values, each, strict=True)) for each in product(*values.values())])


def variants(budget):
    methods = {name: FeatRegressor.from_paper(name, **budget) if name in VARIANTS else name for name in METHODS}
    return methods | {"mlp": mlp(MLP_DRAWS)}


def schemes(budget):
    return {scheme: FeatRegressor.from_paper("feat", scheme=scheme, **budget) for scheme in SCHEMES}


class Experiment(NamedTuple):
    methods: Callable
    report: Callable
    group: str
    population: int
    generations: int
    splits: int


EXPERIMENTS = {
    "crossovers": Experiment(crossovers, reports.crossovers, "paper", 500, 100, 5),
    "variants": Experiment(variants, reports.variants, "pmlb", 200, 50, 1),
    "schemes": Experiment(schemes, reports.schemes, "pmlb", 100, 50, 1),
    "sweeps": Experiment(sweeps, reports.sweeps, "paper", 50, 50, 1),
    "grid": Experiment(grid, reports.grid, "paper", 50, 50, 1),
}


def run(experiment, options):
    tables, is_pmlb = find_sets(options.data, experiment.group), experiment.group == "pmlb"
    methods = experiment.methods(
        {
            "population_size": options.population or experiment.population,
            "generations": options.generations or experiment.generations,
        }
    )
    return compare(
        {name: methods.get(name, name) for name in options.methods or methods},
        dict(list(tables.items())[:: options.every if is_pmlb else 1]),
        splits=options.splits or experiment.splits,
        max_rows=options.max_rows if is_pmlb else 10_000,
        path=options.scratch / f"{experiment.group}.db",
        n_jobs=options.jobs,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=EXPERIMENTS)
    parser.add_argument("--data", type=Path, help="a folder that holds paper/ and pmlb/")
    parser.add_argument("--population", type=int, help="the paper has 500")
    parser.add_argument("--generations", type=int, help="the paper has 100, and 200 on PMLB")
    parser.add_argument("--splits", type=int)
    parser.add_argument("--methods", nargs="+", metavar="NAME", help="fit only these, and keep the others' runs")
    parser.add_argument("--every", type=int, default=3, help="take one in so many of the PMLB sets")
    parser.add_argument("--max-rows", type=int, default=1000, help="of a PMLB set")
    parser.add_argument("--jobs", type=int, default=-1, help="Ray workers; 1 runs without Ray")
    parser.add_argument("--scratch", type=Path, default=Path("build/experiments"), help="for the study files")
    options = parser.parse_args()
    for name in options.names:
        experiment, kept = EXPERIMENTS[name], RESULTS / "experiments" / f"{name}.csv"
        if options.data:
            kept.parent.mkdir(exist_ok=True)
            runs = run(experiment, options).runs
            if options.methods and kept.exists():
                runs = pd.concat([Comparison.read_csv(kept).runs.query("method not in @options.methods"), runs])
            runs.to_csv(kept, index=False, float_format="%.6g")
        elif not kept.exists():
            parser.error(f"no runs of {name} are kept, so it needs --data")
        print(f"\n== {name}")
        experiment.report(Comparison.read_csv(kept))


if __name__ == "__main__":
    main()
