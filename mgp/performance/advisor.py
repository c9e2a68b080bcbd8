"""Rank systems for a problem that none of them has met."""

import io
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any, Self
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from mgp.checks import check_choice
from mgp.files import write_atomically
from mgp.performance.estimator import problem_class
from mgp.performance.model import PerformanceModel
from mgp.performance.scores import DATA, MEASURES, collect_scores, summarise, usual_measure
from mgp.problems import Problem

if TYPE_CHECKING:
    from mgp.studies.study import Study

FORMAT_VERSION = 1  # The first files have no version, and are of this format.
_SHIPPED = {"truth tables of 4 inputs": "boolean", "grids of 1 variable": "rational"}


@dataclass(frozen=True, eq=False)
class Advisor:
    """A `PerformanceModel` of several systems, with their names."""

    model: PerformanceModel
    measure: str  # "success", of which more is better, or "nbrf", of which less is
    evidence: pd.DataFrame  # For each system, the training `problems` and the fewest `runs` on one

    @classmethod
    def from_study(cls, study: "Study", measure: str | None = None) -> Self:
        """Learn from the runs that a study has done. By default truth tables go by success, and the rest by NBRF."""
        measure = measure or usual_measure(next(iter(study.problems.values())))
        return cls.from_scores(collect_scores(study.results(), measure), study.problems, measure)

    @classmethod
    def from_scores(cls, scores: pd.DataFrame, problems: Mapping[str, Problem], measure: str) -> Self:
        """Learn from those rows of `scores` that are about `problems`."""
        check_choice("measure", measure, MEASURES)
        if not scores.index.isin(list(problems), level="problem").any():
            raise ValueError(f"Too few problems: no run on any of these has a score for {measure}")
        known = summarise(scores, problems)
        model = PerformanceModel().fit([problems[name] for name in known.value.index], known.value, known.noise)
        return cls(model, measure, pd.DataFrame({"problems": known.value.count(), "runs": known.runs.min()}, dtype=int))

    @classmethod
    def shipped(cls, problem: Problem) -> Self:
        """Load the models of the paper's 21 systems for this problem's class."""
        if (found := problem_class(problem)) not in _SHIPPED:
            raise ValueError(
                f"The shipped models were trained on {' and on '.join(_SHIPPED)}, and say nothing about {found}. "
                "Train on a study of problems like yours"
            )
        return cls.load(DATA / f"{_SHIPPED[found]}-advisor.npz")

    def rank(self, problem: Problem, coverage: float = 0.9) -> pd.DataFrame:
        """Return each system's prediction, interval and evidence, best first. An unfamiliar problem is refused."""
        if doubt := self.model.doubts([problem])[0]:
            raise ValueError(
                f"This problem is outside what the models were trained on: {doubt}. "
                "Train on a study of problems like it"
            )
        (low,), (high,) = self.model.predict_interval([problem], coverage)
        columns = {self.measure: self.model.predict([problem])[0], "low": low, "high": high}
        table = pd.DataFrame(columns, self.evidence.index).join(self.evidence)
        # Predictions tie at a bound, and then the better system overall comes first.
        table = table.assign(overall=self.model.mean_)
        return table.sort_values([self.measure, "overall"], ascending=self.measure == "nbrf").drop(columns="overall")

    def run_best(self, problem: Problem, systems: Mapping[str, Any] | None = None, seed: int = 0) -> tuple[str, Any]:
        """Run the best ranked of `systems`, by default the paper's, and return its name and result."""
        from mgp.baselines import paper_systems

        systems = paper_systems() if systems is None else systems
        for name in self.rank(problem).index:
            if name in systems:
                return name, systems[name].run(problem, seed=seed)
        raise ValueError(f"None of the ranked systems is at hand to run: {', '.join(self.evidence.index)}")

    def save(self, path: str | PathLike[str]) -> None:
        """Write a NumPy archive of numbers and text, with no pickles."""
        own = {"measure": self.measure, "systems": list(self.evidence.index), "evidence": self.evidence.to_numpy()}
        arrays: dict[str, Any] = {"format_version": FORMAT_VERSION} | own | self.model.to_arrays()
        np.savez_compressed(archive := io.BytesIO(), **arrays)
        write_atomically(path, archive.getvalue())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read what `save` wrote, in this release or an earlier one."""
        try:
            with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                arrays = dict(archive)
            version = int(arrays.get("format_version", 1))
            if version <= FORMAT_VERSION:
                systems = pd.Index(arrays["systems"].tolist(), name="system")
                evidence = pd.DataFrame(arrays["evidence"], systems, ["problems", "runs"])
                return cls(PerformanceModel.from_arrays(arrays), arrays["measure"].item(), evidence)
        except (BadZipFile, KeyError, TypeError, ValueError, zlib.error):
            raise ValueError(f"{path} was not written by Advisor.save, or is damaged") from None
        raise ValueError(f"{path} has format {version}, from a later mgp; this one reads {FORMAT_VERSION}")
