"""The problems and recorded scores of each class, and the figures that Graff, Poli and Flores (2013) report."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from mgp.baselines import paper_systems
from mgp.performance import excess_noise, summarise
from mgp.performance.accuracy import PAPER_RUNS
from mgp.performance.scores import DATA, read_scores, usual_measure
from mgp.problems import rational_problem
from mgp.studies import paper

CLASSES = ("boolean", "rational")
FOUR = ["gp-roulette-x90-m0", "gp-tournament-x90-m0", "gep-tournament", "sihc-subtree-500"]
FIGURE_1 = FOUR[0]

# Validation RSE of the indicator model and of Eq. 1. Table 8 has Boolean and then rational; we lack its row for CGP.
TABLE_8 = {
    "gp-roulette-x100-m0": (0.1984, 0.2877, 0.3677, 0.4876),
    "gp-roulette-x90-m0": (0.2071, 0.2962, 0.3784, 0.4964),
    "gp-roulette-x50-m50": (0.2015, 0.2833, 0.3222, 0.4600),
    "gp-roulette-x0-m100": (0.2340, 0.3058, 0.3169, 0.4515),
    "gep-roulette": (0.5186, 0.3745, 0.3866, 0.4895),
    "gp-tournament-x100-m0": (0.2954, 0.4065, 0.2563, 0.3820),
    "gp-tournament-x90-m0": (0.2999, 0.3941, 0.2559, 0.3883),
    "gp-tournament-x50-m50": (0.3092, 0.4010, 0.2517, 0.3824),
    "gp-tournament-x0-m100": (0.3532, 0.4686, 0.2603, 0.3931),
    "gep-tournament": (0.5598, 0.4501, 0.3095, 0.4207),
    "gp-steady-x100-m0": (0.4205, 0.5401, 0.3330, 0.5391),
    "gp-steady-x90-m0": (0.4360, 0.5820, 0.3288, 0.5287),
    "gp-steady-x50-m50": (0.4594, 0.6379, 0.3521, 0.5557),
    "gp-steady-x0-m100": (0.5062, 0.6336, 0.4632, 0.5854),
    "gep-steady": (0.7336, 0.5512, 0.3061, 0.4024),
    "sihc-subtree-50": (0.2936, 0.4045, 0.2667, 0.4106),
    "sihc-subtree-500": (0.2627, 0.3989, 0.2731, 0.4043),
    "sihc-subtree-1000": (0.2551, 0.3787, 0.2456, 0.4072),
    "sihc-subtree-25000": (0.2183, 0.3120, 0.2734, 0.4246),
    "sihc-uniform-25000": (0.2637, 0.3641, 0.3053, 0.4733),
}
TABLE_9 = {
    "ar-cv": (0.4572, 0.7818),
    "ar-5": (0.4403, 0.7162),
    "ar-10": (0.4520, 0.7669),
    "gp-tournament-x0-m100": (0.5797, 0.9091),
    "sihc-subtree-500": (0.6351, 0.8053),
}


class Sample(NamedTuple):
    """One system's performance on some problems, from the same number of runs on each."""

    problems: list
    value: np.ndarray
    variance: np.ndarray
    runs: int

    @property
    def excess_noise(self):
        return excess_noise(self.variance, self.runs)


@dataclass
class Bench:
    kind: str
    systems: dict
    problems: dict
    training: dict
    validation: dict

    @property
    def path(self):
        return DATA / f"{self.kind}-scores.csv.gz"

    @property
    def scores(self):
        return read_scores(self.path)

    @property
    def measure(self):
        return usual_measure(next(iter(self.problems.values())))

    def published(self, system):
        if self.kind == "wind":
            return TABLE_9[system]
        row = TABLE_8.get(system, (np.nan,) * 4)
        return row[:2] if self.kind == "boolean" else row[2:]

    def sample(self, system, problems, runs=PAPER_RUNS):
        """Use the runs that all the problems met have, up to `runs`. Return None if the system has met none."""
        own = self.scores.loc[[system]]
        own = own[own.index.isin(list(problems), level="problem")].dropna(axis=1).iloc[:, :runs]
        if own.empty:
            return None
        value, _, variance = (field[system] for field in summarise(own, problems))
        finite = value.index[np.isfinite(value)]  # A forecast that overflows has no NBRF.
        chosen = [problems[name] for name in finite]
        return Sample(chosen, value[finite].to_numpy(), variance[finite].to_numpy(), own.shape[1])


def load_bench(kind, data=None):
    if kind == "wind":
        problems = paper.wind_problems(data)
        # Station numbers follow geography, so the first ones would be a few regions.
        order, cut = np.random.default_rng(2013).permutation(list(problems)).tolist(), 160
    else:
        if kind == "curves":
            problems = {f"curve-{index:04}": rational_problem(row) for index, row in enumerate(np.loadtxt(data))}
        else:
            problems = paper.boolean_problems() if kind == "boolean" else paper.rational_problems()
        order, cut = list(problems), 500
    training, validation = ({name: problems[name] for name in names} for names in (order[:cut], order[cut:]))
    return Bench(kind, paper.wind_systems() if kind == "wind" else paper_systems(), problems, training, validation)


def show(rows, decimals=3):
    print(pd.DataFrame.from_dict(rows, orient="index").round(decimals).to_string(na_rep="-"), flush=True)
