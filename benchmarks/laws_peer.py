"""Run RILS-ROLS on 30 of SRBench's problems, with the rows and the tests that ``benchmarks.laws`` gives us."""

import argparse
import contextlib
import io
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sympy
from rils_rols.rils_rols import RILSROLSRegressor

from benchmarks.kept import completed
from benchmarks.laws_problems import Problem, is_law, passes_srbench, suite

_PROBLEMS, _SECONDS, _TRIAL_FITS = 30, 60, 20_000


def attempt(problem: Problem, seed: int) -> dict[str, object]:
    """Its own time limit reads the wall clock, so a trial finds how many of its fits fill a minute of CPU.

    It does not stop at an exact law. One that the trial finds is taken at once.
    """
    trial = _fit(problem, _TRIAL_FITS, seed)
    return trial if trial["solved"] else _fit(problem, _TRIAL_FITS * _SECONDS / trial["seconds"], seed)


def _fit(problem: Problem, fits: float, seed: int) -> dict[str, Any]:
    start = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        model = RILSROLSRegressor(max_fit_calls=int(fits), max_time=10**6, random_state=seed)
        model.fit(np.ascontiguousarray(problem.X), problem.y)
    seconds = time.process_time() - start
    names = {f"x{place}": sympy.Symbol(name) for place, name in enumerate(problem.X)}
    formula = sympy.sympify(str(model.model_string()), names)
    by_srbench = passes_srbench(formula, problem)
    solved = by_srbench or is_law(formula, problem)
    return {"solved": solved, "by_srbench": by_srbench, "seconds": round(seconds, 2), "formula": str(formula)[:200]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with feynman.tsv and strogatz/")
    parser.add_argument("--results", type=Path, default=Path(__file__).parent / "results" / "laws")
    options = parser.parse_args()

    problems = dict(suite("srbench", options.folder, 0))
    places = np.linspace(0, len(problems) - 1, _PROBLEMS).round().astype(int)
    cases = [{"problem": list(problems)[place], "seed": 0} for place in np.random.default_rng(0).permutation(places)]
    file = options.results / "rils-rols.csv"
    theirs = completed(file, cases, lambda problem, seed: attempt(problems[problem](), seed), is_ours=False)
    ours = pd.read_csv(options.results / "srbench-0.csv").merge(pd.DataFrame(cases))
    for name, table in (("RILS-ROLS", theirs), ("mgp", ours)):
        print(
            f"{name}: {table.solved.sum()} of {len(table)}, {table.by_srbench.sum()} by SRBench's test alone. "
            f"Seconds: mean {table.seconds.mean():.1f}, median {table.seconds.median():.1f}"
        )


if __name__ == "__main__":
    main()
