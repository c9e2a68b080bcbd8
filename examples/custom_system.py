"""Predict how well a search of your own will do on a truth table, from the table alone."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from mgp import Study
from mgp.performance import IndicatorModel, PerformanceModel, rse
from mgp.studies.paper import boolean_problems


@dataclass(frozen=True)
class RandomPerceptrons:
    """Tries threshold units with random weights, and keeps the one with the fewest wrong rows."""

    tries: int = 2000

    def run(self, problem, seed=0):
        weights = np.random.default_rng(seed).normal(size=(self.tries, problem.X.shape[1] + 1))
        outputs = weights[:, 1:] @ (2 * problem.X.T - 1) > weights[:, :1]
        best = outputs[(outputs != problem.y).sum(axis=1).argmin()]
        return SimpleNamespace(success=problem.is_solved_by(best), nbrf=problem.nbrf(best), evaluations=self.tries)


problems = boolean_problems(300)
runs = Study("perceptrons.db", {"perceptrons": RandomPerceptrons()}, problems, runs=5).run()
errors = runs.groupby("problem", sort=False).nbrf.mean().to_numpy()

tables = list(problems.values())
known, new = slice(200), slice(200, None)
papers = IndicatorModel().fit(tables[known], errors[known])
ours = PerformanceModel().fit(tables[known], errors[known])
print(papers)
for model in (papers, ours):
    print(f"{type(model).__name__}: RSE {rse(errors[new], model.predict(tables[new])):.2f} on new problems")
