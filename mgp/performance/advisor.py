"""Rank systems for a problem that none of them has met."""

import io
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any, Self
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from mgp.baselines import paper_systems
from mgp.checks import check_choice
from mgp.files import write_atomically
from mgp.performance.estimator import problem_class
from mgp.performance.gates import PAPER_GATES
from mgp.performance.model import PerformanceModel
from mgp.performance.scores import DATA, MEASURES, collect_scores, summarise, usual_measure
from mgp.problems import Problem

if TYPE_CHECKING:
    from mgp.studies.study import Study

FORMAT_VERSION = 2  # The first files have no version, and are of format 1.
_STANDARD_ERRORS = 3  # Many margins are tried, so one that clears only two may do so by chance.
_PAPER_INPUTS = np.linspace(-1, 1, 21)


@dataclass(frozen=True, eq=False)
class Advisor:
    """A `PerformanceModel` of several systems, with their names.

    It advises the system that did best overall, unless another is predicted to beat that one by more than `margin`.
    """

    model: PerformanceModel
    measure: str  # One of `MEASURES`
    evidence: pd.DataFrame  # For each system, the training `problems` and the fewest `runs` on one
    margin: float = 0.0  # Infinite if leaving the best system overall never paid in training

    @classmethod
    def from_study(cls, study: "Study", measure: str | None = None) -> Self:
        """Learn from the runs that a study has done, by default with the `usual_measure` of its problems."""
        measure = measure or usual_measure(*study.problems.values())
        scores = collect_scores(study.results(), measure)
        return cls.from_scores(scores, study.problems, measure, study.systems)

    @classmethod
    def from_scores(
        cls, scores: pd.DataFrame, problems: Mapping[str, Problem], measure: str, systems: Any = None
    ) -> Self:
        """Learn from those rows of `scores` that are about `problems`. `systems` is as in `PerformanceModel`."""
        check_choice("measure", measure, MEASURES)
        if not scores.index.isin(list(problems), level="problem").any():
            raise ValueError(f"Too few problems: no run on any of these has a score for {measure}")
        known = summarise(scores, problems)
        model = PerformanceModel(systems=systems)
        model.fit([problems[name] for name in known.value.index], known.value, known.noise)
        evidence = pd.DataFrame({"problems": known.value.count(), "runs": known.runs.min()}, dtype=int)
        sign = MEASURES[measure].sign
        return cls(model, measure, evidence, _safe_margin(sign * known.value.to_numpy(), sign * model.held_out_))

    @classmethod
    def shipped(cls, problem: Problem) -> Self:
        """Load the models of the paper's 21 systems for the paper's problems, or those of two for any other table."""
        if (found := problem_class(problem)) == "truth tables of 4 inputs":
            return cls.load(DATA / "boolean-advisor.npz")
        if problem.kind != "regression":
            raise ValueError(
                f"The shipped models were trained on tables and on truth tables of 4 inputs, and say nothing about "
                f"{found}. Train on a study of problems like yours"
            )
        is_curve = problem.X.shape == (21, 1) and np.allclose(np.sort(problem.X[:, 0]), _PAPER_INPUTS, atol=1e-6)
        return cls.load(DATA / ("rational-advisor.npz" if is_curve else "tables-advisor.npz"))

    def rank(self, problem: Problem, coverage: float = 0.9, among: Collection[str] | None = None) -> pd.DataFrame:
        """Return each system's prediction, interval and evidence. An unfamiliar problem is refused.

        The advised system comes first, and the others follow from best to worst. `among` names the systems to consider.
        """
        if doubt := self.model.doubts([problem])[0]:
            raise ValueError(
                f"This problem is outside what the models were trained on: {doubt}. "
                "Train on a study of problems like it"
            )
        (low,), (high,) = self.model.predict_interval([problem], coverage)
        columns = {self.measure: self.model.predict([problem])[0], "low": low, "high": high}
        table = pd.DataFrame(columns, self.evidence.index).join(self.evidence)
        merit = MEASURES[self.measure].sign * pd.DataFrame({"here": table[self.measure], "overall": self.model.mean_})
        if among is not None and (merit := merit[merit.index.isin(list(among))]).empty:
            raise ValueError(f"None of the ranked systems is at hand: {', '.join(self.evidence.index)}")
        # Predictions tie at a bound, and then the better system overall comes first.
        order, single = list(merit.sort_values(["here", "overall"], ascending=False).index), merit.overall.idxmax()
        if merit.here.max() - merit.here[single] <= self.margin:
            order.insert(0, order.pop(order.index(single)))
        return table.loc[order]

    def run_best(self, problem: Problem, systems: Mapping[str, Any] | None = None, seed: int = 0) -> tuple[str, Any]:
        """Run the advised one of `systems`, by default the paper's, and return its name and result."""
        systems = paper_systems() if systems is None else systems
        name = self.rank(problem, among=systems).index[0]
        return name, systems[name].run(problem, seed=seed)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a NumPy archive of numbers and text, with no pickles."""
        own = {"measure": self.measure, "systems": list(self.evidence.index), "evidence": self.evidence.to_numpy()}
        arrays: dict[str, Any] = (
            {"format_version": FORMAT_VERSION, "margin": self.margin} | own | self.model.to_arrays()
        )
        np.savez_compressed(archive := io.BytesIO(), **arrays)
        write_atomically(path, archive.getvalue())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read what `save` wrote, in this release or an earlier one."""
        try:
            with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                arrays = dict(archive)
            version = int(arrays.get("format_version", 1))
            if version == 1:
                arrays = _upgraded_from_1(arrays)
            if version <= FORMAT_VERSION:
                systems = pd.Index(arrays["systems"].tolist(), name="system")
                evidence = pd.DataFrame(arrays["evidence"], systems, ["problems", "runs"])
                model = PerformanceModel.from_arrays(arrays)
                return cls(model, arrays["measure"].item(), evidence, float(arrays["margin"]))
        except BadZipFile, KeyError, TypeError, ValueError, zlib.error:
            raise ValueError(f"{path} was not written by Advisor.save, or is damaged") from None
        raise ValueError(f"{path} has format {version}, from a later mgp; this one reads {FORMAT_VERSION}")


def _upgraded_from_1(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Format 1 assumed the paper's gates, and always advised the best prediction."""
    is_boolean = arrays["problem_class_"].item().startswith("truth tables")
    return arrays | {"margin": np.array(0.0), "gate_sets_": np.array([" ".join(PAPER_GATES)] * is_boolean, str)}


def _safe_margin(measured: np.ndarray, held_out: np.ndarray) -> float:
    """Find the predicted lead over the best system overall above which following the predictions clearly paid.

    Both arrays are (problems, systems), with NaN where a system has not run, and more is better.
    """
    single = np.nanmean(measured, axis=0).argmax()
    rows = np.flatnonzero(~np.isnan(measured[:, single]))
    rivals = np.nanargmax(held_out[rows], axis=1)
    leads, gains = (each[rows, rivals] - each[rows, single] for each in (held_out, measured))
    margins = np.unique(np.append(leads, 0))
    followed = leads > margins[:, None]
    assured = followed @ gains - _STANDARD_ERRORS * np.sqrt(followed @ np.square(gains))
    return float(margins[assured.argmax()]) if assured.max() > 0 else np.inf
