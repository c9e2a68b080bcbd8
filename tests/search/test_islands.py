"""Islands in one process. tests/cluster has them on actors."""

import pickle
import time
from functools import cache, partial

import pytest

from mgp import FeatRegressor
from mgp.estimators import progress_bar, running
from mgp.search import features, laws, terms
from mgp.search.default import DefaultMethod
from mgp.search.islands import islands_for
from mgp.search.schedule import Phase, at_leader, at_target
from mgp.search.terms import merging
from tests.support import table
from tests.test_regressor import after_evaluations, interrupt

X, y = table(120)


def with_short_epochs(set_up, rows, settings):
    setup = set_up(rows, settings)
    return setup._replace(migration_interval=25, max_evaluations=settings.max_evaluations or 60)


class Brief(DefaultMethod):
    """Each toolbox once, on a budget of a few epochs."""

    def plan(self, settings, is_classifier):
        shares = ((laws, at_target, 1), (terms, at_leader, 0.06), (features, at_leader, 0.003))
        phases = tuple(Phase(partial(with_short_epochs, each.set_up), aim, share) for each, aim, share in shares)
        return super().plan(settings, is_classifier)._replace(phases=phases)


def model(**settings):
    """Without a seed formula, the search for laws would give up on this table at once."""
    return FeatRegressor(method=Brief(), effort=8, noise="normal", seed_formulas=["x0"], random_state=0, **settings)


@cache
def whole():
    return model(max_evaluations=1200, warm_start=True).fit(X, y)


def same_fit(first, second):
    return all(getattr(first, name) == getattr(second, name) for name in ("front_", "n_evaluations_", "history_"))


def test_their_number_depends_on_the_effort():
    assert [islands_for(effort) for effort in (0.01, 1, 1.5, 4, 16, 32, 1e4)] == [1, 1, 2, 2, 4, 8, 128]


def test_the_papers_method_keeps_one_population():
    fitted = FeatRegressor.from_paper(effort=2, generations=1, population_size=10, warm_start=True).fit(X, y)
    assert (fitted.n_evaluations_, len(fitted._state.progress.phases[0].searches)) == (30, 1)


def test_islands_search_apart_and_share_what_they_find():
    for islands in whole()._state.progress.phases.values():
        assert len({tuple(search.history) for search in islands.searches}) == 4
        archives = [{member.fitness.wvalues for member in search.archive} for search in islands.searches]
        assert set.intersection(*archives)
    evaluations, errors = zip(*whole().history_, strict=True)
    assert sorted(evaluations) == list(evaluations) and sorted(set(errors), reverse=True) == list(errors)
    assert evaluations[-1] <= whole().n_evaluations_ == 1200


def test_on_a_large_table_the_terms_of_islands_that_stayed_apart_are_pooled(monkeypatch):
    def recorded(fitter, archives):
        found.append(([fitter.express(min(each, key=fitter.cost)) for each in archives], merged(fitter, archives)))
        return found[-1][1]

    found, merged = [], merging.merged
    monkeypatch.setattr(merging, "_LEAST_ROWS", 100)
    monkeypatch.setattr(terms.toolbox, "merged", recorded)
    model(max_evaluations=500).fit(X, y)
    ((leaders, pooled),) = found
    assert len(set(leaders)) == 4
    assert sorted(pooled.terms, key=str) == sorted({term for each in leaders for term in each.terms}, key=str)
    assert len(model(max_evaluations=500, max_features=3).fit(X, y).formula_.features) <= 3


def test_parts_equal_one_whole():
    parts = model(warm_start=True)
    for budget in (33, 100, 301, 777, 1200):
        parts = pickle.loads(pickle.dumps(parts.set_params(max_evaluations=budget).fit(X, y)))
        assert parts.n_evaluations_ == budget
    assert same_fit(parts, whole())


def test_a_killed_fit_resumes_from_its_checkpoint(tmp_path, monkeypatch):
    def die():
        raise SystemExit

    monkeypatch.setattr(running, "CHECKPOINT_SECONDS", 0.05)
    make = partial(model, max_evaluations=1200, checkpoint=tmp_path / "fit")
    with pytest.raises(SystemExit):
        make(configure=after_evaluations(250, die)).fit(X, y)
    assert (tmp_path / "fit").exists()
    assert same_fit(make().fit(X, y), whole())


def test_ctrl_c_keeps_the_best_of_all_islands():
    with pytest.warns(UserWarning, match="interrupted"):
        stopped = model(max_evaluations=1200, configure=after_evaluations(110, interrupt)).fit(X, y)
    assert stopped.n_evaluations_ < 1200
    assert stopped.score(X, y) > 0.6


def test_no_island_works_past_the_deadline(monkeypatch):
    late = []

    def configure(toolbox):
        after_evaluations(110, lambda: monkeypatch.setattr(time, "monotonic", lambda: 2.0))(toolbox)
        toolbox.register("evaluate", lambda each, step=toolbox.evaluate: late.append(time.monotonic()) or step(each))

    monkeypatch.setattr(time, "monotonic", lambda: 0.0)
    assert model(max_time=1, max_evaluations=1200, configure=configure).fit(X, y).n_evaluations_ < 1200
    assert not any(late)


def test_the_bar_shows_the_best_formula_and_changes_nothing(capsys, monkeypatch):
    monkeypatch.setattr(progress_bar, "_LEAST_SECONDS", 0)
    assert same_fit(model(max_evaluations=1200, verbose=True).fit(X, y), whole())
    assert " nodes: y = " in capsys.readouterr().err
