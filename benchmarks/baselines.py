"""CPU time of a run of 1,000 × 50 beside stock DEAP: ``python -m benchmarks.baselines``."""

import random
import time

import numpy as np
from deap import algorithms, base, gp, tools

from mgp.baselines import GP
from mgp.baselines.encodings import Tree
from mgp.problems import parity, random_rational


def stock_run(problem, seed, size=1000, generations=50):
    """Run tournament GP at 100% crossover on DEAP's own operators, and return every error and tree size."""
    random.seed(seed)
    pset, errors, sizes = GP().toolbox(problem, seed).pset, [], []

    def evaluate(tree):
        errors.append(problem.error(gp.compile(tree, pset)(*problem.X.T)))
        sizes.append(len(tree))
        return (errors[-1],)

    toolbox = base.Toolbox()
    toolbox.register("evaluate", evaluate)
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("select", tools.selTournament, tournsize=2)
    population = [Tree(gp.genHalfAndHalf(pset, 2, 6)) for _ in range(size)]
    algorithms.eaSimple(population, toolbox, 1.0, 0.0, generations - 1, verbose=False)
    return errors, sizes


def main():
    system = GP(crossover_rate=1.0, stop_when_solved=False)
    for problem in (parity(4), random_rational(1)):
        system.run(problem)
        start = time.process_time()
        length = np.mean([system.run(problem, seed).mean_length for seed in range(10)])
        ours, start = (time.process_time() - start) / 10, time.process_time()
        sizes = stock_run(problem, 0)[1]
        stock = time.process_time() - start
        print(
            f"{problem.kind}: {ours:.4f} s at {length:.0f} nodes; DEAP {stock:.1f} s at {np.mean(sizes):.0f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
