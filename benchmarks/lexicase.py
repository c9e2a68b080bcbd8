"""CPU time to pick a generation's parents by ε-lexicase, beside DEAP's, on the same `creator` individuals."""

import argparse
import random
import time

import numpy as np
from deap import base, creator, tools

from mgp.operators import sel_lexicase


def populations(size, cases):
    """Independent errors end a selection after a few cases. Evolved ones are alike, and clones use up every case."""
    rng = np.random.default_rng(0)
    residuals = rng.normal(size=cases) + rng.normal(size=(size, 5)) @ rng.normal(size=(5, cases)) / 5
    yield "independent", rng.exponential(size=(size, cases))
    yield "alike", residuals**2
    yield "a fifth distinct", residuals[rng.integers(size // 5, size=size)] ** 2


def seconds(select, population, k):
    start = time.process_time()
    select(population, k)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=500)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--deap-parents", type=int, default=20, help="DEAP's time is scaled up from so many")
    options = parser.parse_args()
    creator.create("Cases", base.Fitness, weights=(-1.0,) * options.cases)
    creator.create("Individual", list, fitness=creator.Cases)
    random.seed(0)
    for name, errors in populations(options.size, options.cases):
        population = [creator.Individual() for _ in errors]
        for individual, row in zip(population, errors.tolist(), strict=True):
            individual.fitness.values = row
        ours = np.median([seconds(sel_lexicase, population, options.size) for _ in range(7)])
        theirs = seconds(tools.selAutomaticEpsilonLexicase, population, options.deap_parents)
        theirs *= options.size / options.deap_parents
        print(f"{name:18} ours {ours:.4f} s   DEAP {theirs:.1f} s   ratio {theirs / ours:,.0f}")


if __name__ == "__main__":
    main()
