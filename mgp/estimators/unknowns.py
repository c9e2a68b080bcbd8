"""Search for the unknown functions of a stated formula, by backfitting.

Linearised along one function, the formula is a weighted least-squares problem in that function's arguments, which the
default search solves. Each shape that it finds is put in the function's place, and all constants are refitted together.
"""

import math
import time
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mgp.model.exports import quoted
from mgp.model.fitter import Bounds, Fit, curvature, fit_constants, measured
from mgp.model.formula import Formula, with_enough_digits
from mgp.model.inference import after_search
from mgp.model.notation import TEXT, Writer
from mgp.model.statement import Statement
from mgp.noise.regression import Normal
from mgp.program import literal
from mgp.program.constants import constants_in, filled_in, template_of
from mgp.program.derivatives import linearised
from mgp.program.expression import Constant, Expression, Variable, columns_used, evaluate, size
from mgp.program.numbers import is_round
from mgp.rows import Rows
from mgp.search.candidates import Candidate, Fitter
from mgp.search.choice import Choice
from mgp.search.default import DefaultMethod
from mgp.search.execution import Execution, Progress
from mgp.search.method import Settings
from mgp.search.outcome import Outcome, front_of, rivals_of
from mgp.search.parallel import WorkerPool
from mgp.search.proposal import Law

_SHARES = (0.15, 0.35, 0.5)  # Of the budget, by round. The first only has to bring the user's constants near.
_MOST_SHAPES, _STEPS, _TOLERANCE = 10, 40, 1e-10  # Of the refits after one search
_LEAST_WEIGHT = 1e-8  # Of the largest
_PROBE_ROWS = 20
_SAME_LOSS = 1e-3  # Nats


class _Solution(NamedTuple):
    """The stated formula with a shape for each unknown function."""

    values: Mapping[str, Constant]  # The user's constants, as fitted
    bodies: Mapping[str, Expression]  # Each function's template, over the table's inputs
    freedoms: Mapping[str, float]  # That the search for each has spent


class Backfitting:
    """`start` is the fit in which every unknown function is a constant."""

    def __init__(
        self, statement: Statement, start: Fit, rows: Rows, bounds: Bounds, settings: Settings, seed: int
    ) -> None:
        self._statement, self._noise, self._bounds, self._seed = statement, start.noise, bounds, seed
        self._plan = DefaultMethod().plan(settings, False)
        self._all_rows = rows.take(np.random.default_rng(seed).permutation(rows.length))
        self._rows = self._all_rows.take(slice(self._plan.most_rows))
        self._fitter = Fitter(self._rows)
        self._zeros = _with_zeros(self._rows.inputs, statement)
        self._candidates: list[Candidate] = []
        self._solutions: dict[int, _Solution] = {}  # By the identity of their candidates
        self.evaluations = 0

        values = constants_in(start.template)
        bodies = {name: Constant(f"{name}_c1", values.pop(name).value) for name in statement.unknowns}
        self._enter(_Solution(values, bodies, dict.fromkeys(bodies, 0.0)))
        if not self._candidates:
            raise ValueError(
                f"The formula's constants use up all {rows.length} rows, and leave none to find a function"
            )

    def run(self, max_time: float | None) -> None:
        """Search for each function in turn, for a few rounds. Ctrl-C keeps what has been found."""
        DefaultMethod().compile()
        turns = [(name, share) for share in _SHARES for name in self._statement.unknowns]
        deadline = time.monotonic() + (max_time or math.inf)
        try:
            for place, (name, share) in enumerate(turns):
                if (left := deadline - time.monotonic()) <= 0 or self._is_exact(self._choice().winner):
                    return
                # All else is held still at the best predictor. A shorter formula is biased, and a closer fit has noise.
                choice = self._choice()
                leader = self._solutions[id(min(self._candidates, key=choice.expected_loss))]
                bases = [leader, self._solutions[id(choice.winner)]]
                seconds = left * share / sum(each for _, each in turns[place:])
                for shape in self._shapes(self._working_rows(leader, name), share, seconds, self._seed + 100 * place):
                    self._try(shape, name, bases, deadline)
        except KeyboardInterrupt:
            warnings.warn("The search was interrupted, so the model is the best one so far.", stacklevel=4)

    def outcome(self, blank: Formula) -> Outcome:
        choice = self._choice()
        winner = choice.winner
        rivals = rivals_of(winner, choice.rivals)
        members = front_of(self._candidates, [winner, *rivals])
        formulas = {
            id(each): self._formula(each, choice.optimism(each.freedom, each.parameters), each is winner, blank)
            for each in members
        }
        order = sorted(formulas, key=lambda key: formulas[key].size)
        places = tuple(order.index(id(each)) for each in rivals)
        return Outcome([formulas[key] for key in order], order.index(id(winner)), places)

    def _choice(self) -> Choice:
        return Choice(self._candidates, self._rows, self._plan.settings.tuning, self._plan.settings.effort)

    def _is_exact(self, candidate: Candidate) -> bool:
        is_law = isinstance(candidate.noise, Normal) and self._rows.length > 2 * candidate.parameters
        return is_law and np.allclose(candidate.mean, self._rows.targets, 0, 1e-9 * np.ptp(self._rows.targets))

    def _working_rows(self, solution: _Solution, name: str) -> Rows:
        """Return the function's arguments, with the values and weights of a Gauss-Newton step along it."""
        rows, body = self._rows, solution.bodies[name]
        fit = measured(self._template(solution), rows, self._noise)
        nudged = solution._replace(bodies={**solution.bodies, name: literal.linear([(body, 1), (Constant("", 0), 1)])})
        _, (slopes,) = linearised(self._template(nudged), rows.inputs, {}, [""], rows.length)
        root_weights = fit.noise.root_weights(rows.targets, fit.mean)[0]
        slopes, residuals = slopes * root_weights, (rows.targets - fit.mean)[0] * root_weights
        largest = np.abs(slopes).max() or 1.0
        weights = np.square(slopes / largest) + _LEAST_WEIGHT  # Where the function has no effect, it stays as it is.
        targets = evaluate(body, rows.inputs, rows.length) + residuals / largest * (slopes / largest) / weights
        arguments = np.array([evaluate(each, rows.inputs) for each in self._statement.unknowns[name]])
        return Rows(arguments, targets[None], rows.weights * weights, rows.observations)

    def _shapes(self, rows: Rows, share: float, seconds: float, seed: int) -> list[Candidate]:
        """Run the default search, and return its winner and a spread of its front."""
        phases = tuple(phase._replace(share=phase.share * share) for phase in self._plan.phases)
        plan = self._plan._replace(phases=phases, settings=self._plan.settings._replace(noise="normal", sigma=None))
        noise, progress = Normal.of(rows.targets, rows.shares), Progress(seed)
        execution = Execution(plan, rows, [noise], progress)
        for _ in execution.run(None, WorkerPool(1), time.monotonic(), seconds if math.isfinite(seconds) else None):
            pass
        self.evaluations += progress.evaluations
        execution.pool.complete(noise)
        choice = execution.pool.choice(noise)
        winner = choice.winner
        front = [each for each in front_of(execution.pool.candidates(noise), []) if each.size <= 2 * winner.size + 20]
        spread = front[:: len(front) // _MOST_SHAPES + 1]
        return list({id(each): each for each in (winner, *rivals_of(winner, choice.rivals), *spread)}.values())

    def _try(self, shape: Candidate, name: str, bases: list[_Solution], deadline: float) -> None:
        """Enter the shape beside the other functions of each of these solutions. Past the deadline, only once."""
        arguments = self._statement.unknowns[name]

        def placed(leaf: Expression) -> Expression:
            if isinstance(leaf, Constant):
                return leaf._replace(name=f"{name}_{leaf.name}")
            return arguments[leaf.column] if isinstance(leaf, Variable) else leaf

        is_fixed = is_round if isinstance(shape.proposal, Law) else lambda _: False
        body = literal.mapped(template_of(shape.expressions[0], is_fixed), placed)
        others = [[each for key, each in base.bodies.items() if key != name] for base in bases]
        for place, base in enumerate(bases):
            if others[place] not in others[:place]:
                bodies, freedoms = {**base.bodies, name: body}, {**base.freedoms, name: shape.freedom}
                self._enter(_Solution(base.values, bodies, freedoms), _STEPS if time.monotonic() < deadline else 3)

    def _enter(self, solution: _Solution, steps: int = _STEPS) -> None:
        before = self._excursion(self._template(solution))
        solution, fit = self._refitted(solution, self._rows, steps)
        # The search keeps poles away from a zero that users can expect, and the refit must not bring one there.
        if self._candidates and self._excursion(fit.template) > before + np.ptp(self._rows.targets):
            return
        law = Law(filled_in(fit.template), sum(solution.freedoms.values()))
        if math.isfinite(fit.loss) and (scored := self._fitter(law, fit.noise, loss_to_beat=-math.inf)):
            # Only what was searched for counts towards the length and the plainness.
            found = literal.linear((filled_in(body), 1.0) for body in solution.bodies.values())
            candidate = scored._replace(expressions=(found,), size=size(found))
            self._solutions[id(candidate)] = solution
            self._candidates.append(candidate)

    def _excursion(self, template: Expression) -> float:
        """Return how far the formula strays from the median target where an amount is zero."""
        distances = np.abs(evaluate(template, self._zeros) - np.median(self._rows.targets))
        return float(np.nan_to_num(distances, nan=math.inf, posinf=math.inf).max(initial=0))

    def _template(self, solution: _Solution) -> Expression:
        return _replaced(self._statement.template, {**solution.values, **solution.bodies})

    def _refitted(self, solution: _Solution, rows: Rows, steps: int) -> tuple[_Solution, Fit]:
        fit = fit_constants(self._template(solution), rows, self._noise, self._bounds, steps, _TOLERANCE)
        fitted = constants_in(fit.template)
        values = {name: fitted.get(name, each) for name, each in solution.values.items()}
        bodies = {name: _replaced(body, fitted) for name, body in solution.bodies.items()}
        return _Solution(values, bodies, solution.freedoms), fit

    def _without_spare_constants(self, solution: _Solution) -> _Solution:
        """Take out each constant of a function that others can make up for, such as its intercept beside ``+ base``."""
        rows = self._rows
        fit = measured(self._template(solution), rows, self._noise)
        while spare := self._spare(solution, fit):
            for constant, value in _plain_values(spare):
                bodies = {name: _replaced(body, {constant.name: value}) for name, body in solution.bodies.items()}
                trial, refit = self._refitted(solution._replace(bodies=bodies), rows, _STEPS)
                if value == constant.value or self._is_no_worse(refit, fit):
                    solution, fit = trial, refit
                    break
        return solution

    def _spare(self, solution: _Solution, fit: Fit) -> list[Constant]:
        constants, rows = constants_in(fit.template), self._rows
        confounded = curvature(fit, rows, list(constants)).confounded
        return [
            each
            for each, is_spare in zip(constants.values(), confounded, strict=True)
            if each.name not in solution.values
            and (
                is_spare or self._is_no_worse(measured(_replaced(fit.template, {each.name: 0.0}), rows, fit.noise), fit)
            )
        ]

    def _is_no_worse(self, trial: Fit, fit: Fit) -> bool:
        return (trial.loss - fit.loss) * self._rows.observations.sum() < _SAME_LOSS

    def _formula(self, candidate: Candidate, optimism: float, is_chosen: bool, blank: Formula) -> Formula:
        solution, rows = self._without_spare_constants(self._solutions[id(candidate)]), self._rows
        fit = measured(self._template(solution), rows, self._noise)
        if is_chosen and self._all_rows.length > rows.length:
            refitted = self._refitted(solution, self._all_rows, _STEPS)
            if math.isfinite(refitted[1].loss):
                (solution, fit), rows = refitted, self._all_rows
        with np.errstate(all="ignore"):
            hidden = optimism / rows.observations.sum()
            uncertainty = after_search(fit, rows, 0.0, hidden, self._plan.settings.sigma, self._bounds)
        write = Writer(TEXT, list(map(quoted, blank.inputs.names)))
        formula = replace(
            blank,
            expressions=(filled_in(fit.template),),
            training_error=float(np.square(rows.targets - fit.mean)[0] @ rows.shares),
            uncertainty=uncertainty,
            functions=tuple(
                (f"{name}({', '.join(map(write, arguments))})", filled_in(solution.bodies[name]))
                for name, arguments in self._statement.unknowns.items()
            ),
        )
        return with_enough_digits(formula, rows)


def _with_zeros(inputs: np.ndarray, statement: Statement) -> np.ndarray:
    """Return a few rows for each amount that an unknown function reads, with that amount at zero."""
    read = {column for arguments in statement.unknowns.values() for each in arguments for column in columns_used(each)}
    amounts = [column for column in sorted(read) if 0 < inputs[column].min() < np.ptp(inputs[column])]
    probes = [np.where(np.arange(len(inputs))[:, None] == column, 0, inputs[:, :_PROBE_ROWS]) for column in amounts]
    return np.hstack([inputs[:, :0], *probes])


def _replaced(template: Expression, parts: Mapping[str, Expression]) -> Expression:
    return literal.mapped(template, lambda leaf: parts.get(leaf.name, leaf) if isinstance(leaf, Constant) else leaf)


def _plain_values(spare: list[Constant]) -> Iterator[tuple[Constant, float]]:
    """Yield values to hold a constant at, plainest first. The last is its own, which always serves."""
    yield from ((each, 0.0) for each in reversed(spare))
    yield from ((each, sign * math.copysign(1, each.value)) for each in spare for sign in (1, -1))
    yield spare[0], spare[0].value
