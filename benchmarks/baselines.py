"""CPU time of the baseline systems: beside stock DEAP, beside Operon, one by one, and on weather forecasts."""

import argparse
import time
from dataclasses import replace

import numpy as np

from benchmarks.baselines_peers import GENERATIONS, POPULATION, deap_run, operon_run
from mgp.baselines import GP, SIHC, autoregressive_systems, comparison_systems, paper_systems
from mgp.problems import ForecastProblem, parity, random_boolean, random_rational, read_gsod

EVALUATIONS = POPULATION * GENERATIONS
CROSSING = GP(crossover_rate=1.0, stop_when_solved=False)
BOOLEAN = [parity(4), random_boolean(4, seed=1), random_boolean(4, seed=2)]
RATIONAL = [random_rational(seed) for seed in (1, 2, 3)]


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def our_runs(system, problem, seeds):
    """Return each run's seconds and mean length, after a run that loads the kernels."""
    replace(system, max_evaluations=2 * POPULATION).run(problem)
    runs = [timed(system.run, problem, seed) for seed in seeds]
    return np.array([(seconds, result.mean_length) for seconds, result in runs])


def beside_deap(options):
    """Tree sizes vary by seed, so each DEAP run meets the five of our 30 that are nearest to it in size."""
    print("problem   ours (nodes)     DEAP (nodes)   ratio")
    for problem in BOOLEAN + RATIONAL:
        before = our_runs(CROSSING, problem, range(15))
        theirs, (_, their_length) = timed(deap_run, problem, 0)
        runs = np.vstack([before, our_runs(CROSSING, problem, range(15, 30))])
        ours, length = runs[np.argsort(np.abs(runs[:, 1] - their_length))[:5]].mean(axis=0)
        times = f"{ours:.4f} s ({length:.0f})  {theirs:.1f} s ({their_length:.0f})"
        print(f"{problem.kind:10} {times}  {theirs / ours:.0f}")


def beside_operon(options):
    print("limit  our evaluations/s (nodes)  Operon's (nodes)  ratio")
    operon_run(RATIONAL[0], 0, 50)
    for limit in (50, 200):
        system = replace(CROSSING, max_length=limit)
        seconds, length = np.vstack([our_runs(system, problem, range(3)) for problem in RATIONAL]).mean(axis=0)
        runs = [timed(operon_run, problem, seed, limit) for problem in RATIONAL for seed in range(3)]
        their_seconds, evaluations, their_length = np.mean([(taken, *counts) for taken, counts in runs], axis=0)
        ours, theirs = EVALUATIONS / seconds, evaluations / their_seconds
        print(f"{limit:5}  {ours:,.0f} ({length:.0f})  {theirs:,.0f} ({their_length:.0f})  {ours / theirs:.1f}")


def each_system(options):
    print(f"Seconds for {EVALUATIONS:,} evaluations, mean and worst of 3 problems × 2 seeds: Boolean | rational")
    for name, system in (paper_systems() | comparison_systems()).items():
        system = replace(system, max_evaluations=EVALUATIONS, stop_when_solved=False)
        times = [np.hstack([our_runs(system, one, range(2))[:, 0] for one in kind]) for kind in (BOOLEAN, RATIONAL)]
        print(f"{name:24}", " | ".join(f"{seconds.mean():.3f} {seconds.max():.3f}" for seconds in times))


def forecasts(options):
    problem = ForecastProblem(read_gsod(*options.files))
    print(f"Seconds a run on {problem}, mean of 3")
    for name, system in ({"gp": GP(), "sihc": SIHC()} | autoregressive_systems()).items():
        system.run(RATIONAL[0])
        print(f"{name:6} {np.mean([timed(system.run, problem, seed)[0] for seed in range(3)]):.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(dest="part", required=True)
    for name, part in {"deap": beside_deap, "operon": beside_operon, "systems": each_system}.items():
        parts.add_parser(name).set_defaults(run=part)
    forecast = parts.add_parser("forecast")
    forecast.add_argument("files", nargs="+", help="one station's GSOD files")
    forecast.set_defaults(run=forecasts)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
