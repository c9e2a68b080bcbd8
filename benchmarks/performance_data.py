"""The problems and recorded scores of each class, and the figures that Graff, Poli and Flores (2013) report."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.protocol import SEEDS, find_sets, is_friedman, read_set
from mgp.baselines import paper_systems
from mgp.performance import excess_noise, summarise
from mgp.performance.accuracy import PAPER_RUNS
from mgp.performance.reading import read_problem
from mgp.performance.scores import DATA, read_scores, usual_measure
from mgp.problems import RegressionProblem, rational_problem, suite, varied_problems
from mgp.problems.suites import SUITES
from mgp.problems.varied import ROWS, TEST_ROWS
from mgp.studies import paper

PAPERS = ("boolean", "rational")
SHIPPED = (*PAPERS, "tables")
NEED_DATA = ("wind", "curves", "real")
CLASSES = (*SHIPPED, "xor", "fresh", "suites", *NEED_DATA)
_TRAINED_AS = {"fresh": "rational", "real": "tables", "suites": "tables"}  # These only have other validation problems.
FOUR = ["gp-roulette-x90-m0", "gp-tournament-x90-m0", "gep-tournament", "sihc-subtree-500"]
FIGURE_1 = FOUR[0]
ON_TABLES = ["gp-tournament-x90-m0", "sihc-subtree-1000"]
WITH_XOR = ("and_", "or_", "xor", "not_")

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
        return DATA / f"{_TRAINED_AS.get(self.kind, self.kind)}-scores.csv.gz"

    @property
    def compared(self):
        """The systems whose figures are averaged."""
        return FOUR if len(self.systems) > len(FOUR) else list(self.systems)

    @property
    def scores(self):
        return read_scores(self.path)

    @property
    def measure(self):
        return usual_measure(*self.problems.values())

    def published(self, system):
        if self.kind == "wind":
            return TABLE_9[system]
        if system not in TABLE_8 or self.kind in ("xor", "tables", "real", "suites"):
            return np.nan, np.nan
        row = TABLE_8[system]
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
    problems, cut = _problems(kind, data), 500
    order = list(problems)
    if kind == "wind":  # Station numbers follow geography, so the first ones would be a few regions.
        order, cut = np.random.default_rng(2013).permutation(order).tolist(), 160
    training, validation = ({name: problems[name] for name in names} for names in (order[:cut], order[cut:]))
    return Bench(kind, _systems(kind), problems, training, validation)


def _systems(kind):
    systems = paper_systems()
    match kind:
        case "wind":
            return paper.wind_systems()
        case "xor":
            return {name: replace(systems[name], functions=WITH_XOR) for name in FOUR[1:]}
        case "fresh":
            return {name: systems[name] for name in FOUR}
        case "tables" | "real" | "suites":
            return {name: systems[name] for name in ON_TABLES}
    return systems


def _problems(kind, data):
    match kind:
        case "boolean":
            return paper.boolean_problems()
        case "xor":
            return paper.boolean_problems(800)
        case "rational":
            return paper.rational_problems()
        case "fresh":
            drawn = list(paper.rational_problems(1400).items())
            return dict(drawn[:500] + drawn[paper.PROBLEMS :])
        case "tables":
            return varied_problems()
        case "real":
            return varied_problems(500) | _public_tables(data)
        case "suites":
            return varied_problems(500) | {name: _shortened(each, each.test) for name, each in suite(*SUITES).items()}
        case "wind":
            return paper.wind_problems(data)
    return {f"curve-{index:04}": rational_problem(row) for index, row in enumerate(np.loadtxt(data))}


def _public_tables(folder):
    """Split each table 75/25, as it is."""
    files = find_sets(folder / "regression", "paper") | find_sets(folder / "regression", "pmlb")
    tables = {name: read_set(path) for name, path in files.items() if not is_friedman(name)}
    for path in sorted((folder / "tables").glob("*.csv*")):
        whole = read_problem(path, "target")
        tables[path.name.split(".")[0]] = whole.X, whole.y
    problems = {}
    for name, (X, y) in tables.items():
        train, test = np.split(np.random.default_rng(SEEDS[0]).permutation(len(y)), [len(y) * 3 // 4])
        problems[name] = _shortened(RegressionProblem(X[train], y[train]), RegressionProblem(X[test], y[test]))
    return problems


def _shortened(train, test):
    """Keep at most as many rows as the generated problems have, so that a run stays short."""
    rng = np.random.default_rng(0)
    first, second = rng.permutation(len(train.y))[: ROWS[1]], rng.permutation(len(test.y))[:TEST_ROWS]
    return RegressionProblem(train.X[first], train.y[first], test=(test.X[second], test.y[second]))


def show(rows, decimals=3):
    print(pd.DataFrame.from_dict(rows, orient="index").round(decimals).to_string(na_rep="-"), flush=True)
