"""A fit's progress bar, with the best formula so far."""

import time
from dataclasses import replace

from tqdm import tqdm

from mgp.model.formula import Formula
from mgp.search.execution import Execution

_LEAST_SECONDS, _SHARE_OF_THE_TIME = 0.3, 0.03  # Between two looks at the best formula, and for them
_DIGITS, _MOST_CHARACTERS = 3, 160


class ProgressBar:
    """`verbose=None` shows it only on a terminal. `blank` has the names of the inputs and the target."""

    def __init__(self, execution: Execution, blank: Formula, total: int | None, verbose: bool | None) -> None:
        self._execution, self._blank, self._next_look = execution, blank, 0.0
        self._bar = tqdm(
            total=total,
            bar_format=("{l_bar}{bar:10}| " if total else "") + "{n:,} evaluations in {elapsed}{postfix}",
            disable=None if verbose is None else not verbose,
            leave=False,
            dynamic_ncols=True,
        )

    def show(self, evaluations: int) -> None:
        self._bar.update(evaluations - self._bar.n)
        if not self._bar.disable and (start := time.perf_counter()) > self._next_look:
            self._bar.set_postfix_str(self._best_formula())
            self._next_look = start + max(_LEAST_SECONDS, (time.perf_counter() - start) / _SHARE_OF_THE_TIME)

    def close(self) -> None:
        self._bar.close()

    def _best_formula(self) -> str:
        if not (best := self._execution.best_so_far()):
            return ""
        formula = replace(self._blank, expressions=best.expressions, digits=_DIGITS)
        explained = 1 - self._execution.pool.unexplained(best)
        name = "score" if formula.classes else formula.target
        text = f"{explained:.1%} explained, {best.size} nodes: {name} = {formula}"
        return "".join(filter(str.isprintable, text[:_MOST_CHARACTERS]))  # A column's name may hold a line break.
