"""Recover known laws with default settings on one core. docs/laws.md gives the method."""

import argparse
import re
import time
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.kept import completed
from benchmarks.laws_problems import Problem, generator, is_law, passes_srbench, suite
from mgp import FeatRegressor
from mgp.search.default import DefaultMethod

SUITES = ("srbench", "feynman", "srsd", "srsd-irrelevant", "own", "own-unseen", "classic")


def noisy_target(problem: Problem, options: argparse.Namespace) -> np.ndarray:
    sizes = problem.y if options.relative else np.sqrt(np.mean(problem.y**2))
    return problem.y + options.noise * sizes * generator(problem.name, options.seed + 1).normal(size=len(problem.y))


def attempt(problem: Problem, options: argparse.Namespace) -> dict[str, object]:
    units = {"units": problem.units, "target_unit": problem.target_unit} if options.units else {}
    y, start = noisy_target(problem, options), time.process_time()
    model = FeatRegressor(effort=options.effort, random_state=options.seed, **units).fit(problem.X, y)
    formula, text = model.to_sympy(), str(replace(model.formula_, digits=5))
    seconds = time.process_time() - start
    by_srbench = options.suite in ("srbench", "feynman") and passes_srbench(formula, problem)
    solved = by_srbench or is_law(formula, problem)
    return {"solved": solved, "by_srbench": by_srbench, "seconds": round(seconds, 2), "formula": text[:200]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with feynman.tsv, srsd.tsv, classic.csv and strogatz/")
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--noise", type=float, default=0.0, help="as a share of the target's root mean square")
    parser.add_argument("--relative", action="store_true", help="make the noise a share of each row's own target")
    parser.add_argument("--units", action="store_true", help="give the units, which only feynman has")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--every", type=int, default=1, help="take only every so many problems")
    parser.add_argument("--only", default="", help="a pattern that the problems' names must have")
    parser.add_argument("--results", type=Path, default=Path(__file__).parent / "results" / "laws")
    parser.set_defaults(effort=1.0)  # benchmarks.effort raises it.
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    DefaultMethod().compile()

    problems = dict(list(suite(options.suite, options.folder, options.seed))[:: options.every])
    cases = [{"problem": name, "seed": options.seed} for name in problems if re.search(options.only, name)]
    flags = [flag for flag in ("relative", "units") if getattr(options, flag)]
    file = options.results / f"{'-'.join([options.suite, f'{options.noise:g}', *flags])}.csv"
    kept = completed(file, cases, lambda problem, seed: attempt(problems[problem](), options))
    table = kept.merge(pd.DataFrame(cases))
    for name, group in (
        table.groupby(table.problem.str.split("-").str[0]) if options.suite == "classic" else [("All", table)]
    ):
        print(
            f"{name}: {group.solved.sum()} of {len(group)} ({group.solved.mean():.1%}), {group.by_srbench.sum()} by "
            f"SRBench's test alone. Seconds: mean {group.seconds.mean():.2f}, median {group.seconds.median():.2f}"
        )


if __name__ == "__main__":
    main()
