"""Phases, on schedules that are made by hand."""

import time

import numpy as np
import pytest

from mgp import FeatRegressor
from mgp.noise.links import LOG
from mgp.search import features
from mgp.search.default import DefaultMethod
from mgp.search.schedule import Phase, at_leader, at_target
from tests.support import table

X, y = table(120)


def fit(*phases, target=y, **settings):
    """Return the model, and the rows and settings that each phase was set up with."""
    calls = []

    def set_up(rows, own):
        calls.append((rows, own))
        return features.set_up(rows, own)

    class Method(DefaultMethod):
        def plan(self, settings, is_classifier):
            return super().plan(settings, is_classifier)._replace(phases=tuple(Phase(set_up, *each) for each in phases))

    return FeatRegressor(method=Method(), random_state=0, **{"effort": 0.02} | settings).fit(X, target), calls


def at_log(pool):
    return at_leader(pool, LOG)


def test_a_phase_with_no_aim_is_skipped_and_a_log_link_gets_the_logarithm():
    assert not fit((at_log,))[1]
    ((rows, _),) = fit((at_log,), target=np.exp(y))[1]
    np.testing.assert_allclose(np.sort(rows.targets[0]), np.sort(y))


def test_a_toolbox_starts_from_its_last_archive():
    _, ((_, first), (_, second)) = fit((at_leader, 0.5), (at_leader, 0.25))
    assert (first.share, second.share) == (0.5, 0.25)
    assert not first.starts and second.starts


def test_phases_share_the_budget_and_only_the_last_is_told_of_it():
    model, calls = fit((at_leader, 0.2), (at_leader, 0.2), max_evaluations=700)
    assert model.n_evaluations_ == 700
    assert calls[0][1].max_evaluations is None
    assert 0 < calls[1][1].max_evaluations < 700
    assert len(fit((at_leader,), (at_leader,), max_evaluations=30)[1]) == 1


def test_an_exact_law_ends_the_schedule():
    assert len(fit((at_leader,), (at_leader,), target=X[:, 0] * X[:, 1])[1]) <= 1


def test_an_outlier_has_next_to_no_weight_in_later_searches():
    for rows, _ in fit((at_leader,), (at_target,), target=np.r_[1000, y[1:]])[1]:
        assert rows.weights[rows.targets[0].argmax()] < 1e-4 * np.median(rows.weights)


@pytest.mark.filterwarnings("ignore:max_time")
@pytest.mark.parametrize("target", [y, np.exp(y)], ids=["signed", "positive"])
def test_configure_and_the_deadline_reach_every_search(monkeypatch, target):
    clock, counts = [0.0], []

    def configure(toolbox):
        def counted(individual, evaluate=toolbox.evaluate):
            counts[-1] += 1
            clock[0] += len(counts) == last
            return evaluate(individual)

        counts.append(0)
        toolbox.register("evaluate", counted)

    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    model, last = FeatRegressor(effort=0.02, max_time=0.5, configure=configure, random_state=0), None
    model.fit(X, target)
    for last in np.flatnonzero(counts) + 1:  # The clock moves in this phase.
        counts.clear()
        model.fit(X, target)
        assert (len(counts), counts[-1]) == (last, 1)


def test_a_fit_that_had_no_time_to_search_says_so():
    with pytest.warns(UserWarning, match="no time to search"):
        assert FeatRegressor(max_time=1e-9).fit(X, y).score(X, y) > 0.6


@pytest.mark.filterwarnings("ignore:max_time")
def test_without_time_to_search_a_very_wide_table_still_gets_its_few_strong_inputs():
    rng = np.random.default_rng(0)
    wide, noise = rng.normal(size=(100, 3000)), rng.normal(size=100)
    model = FeatRegressor(max_time=1e-9, random_state=0)
    assert set(model.fit(wide, 3 * wide[:, 7] - 2 * wide[:, 2900] + noise).formula_.definitions) == {7, 2900}
    assert not model.fit(wide, noise).formula_.definitions
