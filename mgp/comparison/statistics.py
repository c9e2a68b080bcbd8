"""Ranks and tests over tables, as Demšar (2006) recommends."""

import math
from itertools import combinations
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from scipy import stats

from mgp.checks import check_choice
from mgp.files import write_atomically, write_figure
from mgp.tables.writing import to_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEASURES = ("r2", "size", "correlation", "seconds")
LEVEL = 0.05
_DECIMALS = 12  # Two methods that differ only by rounding errors tie.


class Comparison:
    """What was measured. `runs` has a row for each method, table and split, with the `MEASURES` and any ``error``.

    The table is the unit of every summary and test: a method's value on it is the median over its splits.
    """

    def __init__(self, runs: pd.DataFrame) -> None:
        self.runs = runs

    @classmethod
    def read_csv(cls, path: str | PathLike[str]) -> Self:
        """Open the ``runs.csv`` that `save` wrote. A table or method may well be named NA or 007."""
        names = dict.fromkeys(("method", "table"), str)
        return cls(pd.read_csv(path, dtype=names, keep_default_na=False, na_values=""))

    def medians(self, measure: str = "r2") -> pd.DataFrame:
        """Return a row for each table, and a column for each method that has the measure.

        A fit that raised has an R² of minus infinity, so that failing never helps a method.
        """
        runs = self._judged(measure)
        medians = runs.groupby(["table", "method"])[measure].median().unstack().round(_DECIMALS)
        return medians.reindex(index=runs.table.unique(), columns=runs.method.unique()).dropna(axis=1, how="all")

    def _judged(self, measure: str) -> pd.DataFrame:
        check_choice("measure", measure, MEASURES)
        values = self.runs[measure].astype(float)
        return self.runs.assign(
            **{measure: values.mask(self.runs.error.notna(), -math.inf if measure == "r2" else math.nan)}
        )

    def ranks(self, measure: str = "r2") -> pd.DataFrame:
        """Rank the methods on each table that they all have. 1 is the highest R², or the lowest of anything else."""
        return self.medians(measure).dropna().rank(axis=1, ascending=measure != "r2")

    def summary(self) -> pd.DataFrame:
        """Return each method's mean rank by R², and its medians over the tables, best first."""
        columns = {"rank": self.ranks().mean()} | {measure: self.medians(measure).median() for measure in MEASURES}
        failed = self.runs.error.notna().groupby(self.runs.method).sum()
        return pd.DataFrame(columns | {"failed": failed}).sort_values("rank", kind="stable").rename_axis("method")

    def friedman(self, measure: str = "r2") -> float:
        """Return the p-value of Friedman's test that all methods rank alike. It needs three, and two tables."""
        ranks = self.ranks(measure)
        if ranks.shape[1] < 3 or len(ranks) < 2:
            return math.nan
        return float(stats.friedmanchisquare(*ranks.to_numpy().T).pvalue) if np.ptp(ranks.to_numpy()) else 1.0

    def wilcoxon(self, measure: str = "r2") -> pd.DataFrame:
        """Return the two-sided signed-rank p-value of each pair of methods, times the number of pairs (Bonferroni)."""
        medians = self.medians(measure).clip(lower=-1e300)  # Two failures tie.
        pairs = list(combinations(medians, 2))
        adjusted = pd.DataFrame(math.nan, medians.columns, medians.columns)
        for first, second in pairs:
            differences = (medians[first] - medians[second]).dropna()
            p = stats.wilcoxon(differences[differences != 0]).pvalue if differences.any() else 1.0
            adjusted.loc[first, second] = adjusted.loc[second, first] = min(1.0, p * len(pairs))
        return adjusted

    def plot(self) -> "Figure":
        """Draw each measure and the rank over the tables, as Figures 8 to 12 of La Cava and Moore (2020) do."""
        from mgp.comparison.plots import over_tables

        order = self.summary().index
        return over_tables({"rank": self.ranks()} | {measure: self.medians(measure) for measure in MEASURES}, order)

    def plot_tables(self, measure: str = "r2") -> "Figure":
        """Draw each table's splits, as their Figures 4 and 5 do."""
        from mgp.comparison.plots import by_table

        return by_table(self._judged(measure), measure, self.summary().index)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the runs, the summary and the tests as CSV, and the plots as PNG."""
        (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
        tests = pd.concat({measure: self.wilcoxon(measure) for measure in MEASURES}).rename_axis([None, None])
        tests = tests.stack(future_stack=True).dropna().rename_axis(["measure", "method", "other"])
        for name, table in (
            ("runs", self.runs),
            ("summary", self.summary().reset_index()),
            ("wilcoxon", tests.reset_index(name="adjusted_p")),
        ):
            write_atomically(folder / f"{name}.csv", to_csv(table).encode())
        write_figure(folder / "summary.png", self.plot())
        write_figure(folder / "tables.png", self.plot_tables())

    def __str__(self) -> str:
        tables, splits, methods = (self.runs[column].nunique() for column in ("table", "split", "method"))
        summary = self.summary()
        formats = {"rank": ".2f", "r2": ".4f", "size": ",.0f", "correlation": ".3f", "seconds": ".3g"}
        cells = {name: summary[name].map(f"{{:{spec}}}".format, "ignore") for name, spec in formats.items()}
        cells |= {"failed": summary.failed} if summary.failed.any() else {}
        parts = [
            f"Mean rank by held-out R², and medians, over {tables} table(s) of {splits} split(s):",
            pd.DataFrame(cells).rename_axis(None).to_string(na_rep="-"),
        ]
        if not math.isnan(p := self.friedman()):
            parts.append(f"Friedman's test of the ranks: p = {p:.2g}")
        if methods > 1:
            order, needed = summary.index, math.floor(math.log2(2 * math.comb(methods, 2) / LEVEL)) + 1
            pairs = (
                self.wilcoxon()
                .reindex(index=order, columns=order)
                .where(np.tri(methods, k=-1, dtype=bool))
                .iloc[1:, :-1]
            )
            parts.append("Wilcoxon tests of R², with Bonferroni-adjusted p:")
            parts.append(pairs.rename_axis(index=None, columns=None).to_string(na_rep="", float_format="{:.2g}".format))
            if tables < needed:
                parts.append(f"With {methods} methods, it takes {needed} tables for any p to fall under {LEVEL}.")
        return "\n\n".join(parts)

    __repr__ = __str__
