from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from mgp import Study
from mgp.performance import (
    Advisor,
    IndicatorModel,
    boolean_indicators,
    choice_scores,
    collect_scores,
    enough_problems,
    group_systems,
    learning_curve,
    plots,
    recorded_scores,
    summarise,
)
from mgp.performance.record import extend_scores
from mgp.performance.scores import read_scores
from mgp.problems import BooleanProblem
from mgp.studies.paper import boolean_problems, rational_problems


@dataclass(frozen=True)
class Specialist:
    """Succeeds more often the more of a table's outputs equal `likes`."""

    likes: bool

    def run(self, problem, seed):
        chance = np.clip(3 * np.mean(problem.y == self.likes) - 1, 0, 1)
        return SimpleNamespace(success=np.random.default_rng(seed).random() < chance, nbrf=1 - chance, evaluations=1)


SYSTEMS = {"NA": Specialist(True), "$007$": Specialist(False)}  # Names that a reader or a plot might mangle
MOSTLY_ONES = BooleanProblem([1, 1, 0, 1, 1, 0, 1, 1, 0, 1, 1, 1, 1, 0, 0, 1])


@pytest.mark.parametrize("measure", ["success", "nbrf"])
def test_an_advisor_learns_from_a_study_and_survives_saving(tmp_path, measure):
    study = Study(tmp_path / "runs.db", SYSTEMS, boolean_problems(80), runs=5)
    study.run()
    advisor = Advisor.from_study(study, measure)
    ranking = advisor.rank(MOSTLY_ONES)
    assert list(ranking.index) == ["NA", "$007$"]
    assert ranking.loc["NA", ["problems", "runs"]].tolist() == [80, 5]
    assert advisor.run_best(BooleanProblem(~MOSTLY_ONES.y), SYSTEMS)[0] == "$007$"
    advisor.save(tmp_path / "mine")
    pd.testing.assert_frame_equal(Advisor.load(tmp_path / "mine").rank(MOSTLY_ONES), ranking)
    axes = plots.plot_ranking(ranking, Figure().subplots())
    assert [label.get_text() for label in axes.get_yticklabels()] == ["NA", "$007$"]


def test_advice_leaves_the_best_system_overall_only_on_leads_that_held_up():
    problems, rng = boolean_problems(600), np.random.default_rng(0)
    ones = np.array([problem.y.mean() for problem in problems.values()])
    chances = {"steady": 0.9 + 0 * ones} | {f"rival {k}": np.clip(1.3 - ones, 0, 0.89) for k in range(8)}
    for has_specialist in (False, True):
        chances |= {"specialist": np.clip(6 * ones - 2.2, 0, 1)} if has_specialist else {}
        truth = pd.DataFrame(chances, pd.Index(problems, name="problem")).rename_axis(columns="system")
        runs = truth.unstack().to_frame().to_numpy() > rng.random((truth.size, 30 if has_specialist else 2))
        training = dict(list(problems.items())[:500])
        advisor = Advisor.from_scores(pd.DataFrame(1.0 * runs, truth.unstack().index), training, "success")
        new = list(problems)[500:560]

        def gain(advisor, truth=truth, new=new):
            return np.mean([truth.loc[name, advisor.rank(problems[name]).index[0]] - 0.9 for name in new])

        if has_specialist:
            assert gain(advisor) > 0.01
        else:
            assert gain(replace(advisor, margin=0)) < gain(advisor) == 0


def test_the_shipped_advice_on_truth_tables_does_not_lose_to_cgp():
    problems = dict(list(boolean_problems(600).items())[500:])
    rates, advisor = summarise(recorded_scores("boolean"), problems).value, Advisor.shipped(MOSTLY_ONES)
    assert (
        sum(rates.loc[name, advisor.rank(each).index[0]] for name, each in problems.items()) >= rates.cgp.sum() - 1e-9
    )


def test_extending_scores_repeats_no_run_and_equals_one_study(tmp_path):
    path, small, large = tmp_path / "scores.csv.gz", boolean_problems(5), boolean_problems(8)
    assert extend_scores(path, Study(tmp_path / "first.db", SYSTEMS, small, runs=2)) == 2 * 5 * 2
    assert extend_scores(path, Study(tmp_path / "second.db", SYSTEMS, large, runs=3)) == 2 * (8 * 3 - 5 * 2)
    assert extend_scores(path, Study(tmp_path / "second.db", SYSTEMS, small, runs=1)) == 0
    whole = collect_scores(Study(tmp_path / "whole.db", SYSTEMS, large, runs=3).run(), "success")
    pd.testing.assert_frame_equal(read_scores(path).sort_index(), whole.sort_index())


@pytest.mark.parametrize(
    ("kind", "make", "measure"), [("boolean", boolean_problems, "success"), ("rational", rational_problems, "nbrf")]
)
def test_the_shipped_models_are_what_the_recorded_scores_give(kind, make, measure):
    problems = make(500)
    problem = next(iter(problems.values()))
    remade = Advisor.from_scores(recorded_scores(kind), problems, measure).rank(problem)
    pd.testing.assert_frame_equal(Advisor.shipped(problem).rank(problem).sort_index(), remade.sort_index(), atol=1e-3)


def test_choices_are_scored_on_runs_that_did_not_make_them():
    runs = {("a", "p"): [1, 0], ("a", "q"): [0, 0], ("b", "p"): [0, 1], ("b", "q"): [1, 1]}
    scores = pd.DataFrame(runs, dtype=float).T
    predicted = pd.DataFrame({"b": [0.1, 0.9], "a": [0.2, 0.3]}, ["p", "q"])
    ways = choice_scores(predicted, scores, "a", "success")
    assert ways.to_dict("list") == {"single": [0.5, 0], "model": [0.5, 1], "tried": [0, 1], "hindsight": [0.5, 1]}
    pd.testing.assert_frame_equal(choice_scores(1 - predicted, 1 - scores, "a", "nbrf"), 1 - ways)


def test_systems_that_behave_alike_are_grouped():
    first, second = np.random.default_rng(0).normal(size=(2, 30))
    performance = pd.DataFrame({"a": first, "b": second, "c": first + 0.1, "d": second * 1.1})
    assert group_systems(performance, 2) == [["a", "c"], ["b", "d"]]
    labels = [label.get_text() for label in plots.plot_groups(performance, Figure().subplots()).get_yticklabels()]
    assert abs(labels.index("a") - labels.index("c")) == 1


def test_a_learning_curve_falls_to_the_noise():
    problems = list(boolean_problems(200).values())
    signal = np.array([boolean_indicators(problem)[:3].sum() for problem in problems])
    noisy = signal + np.random.default_rng(0).normal(0, signal.std() / 2, len(signal))
    curve = learning_curve(IndicatorModel(), problems, noisy)
    assert list(curve.index) == [10, 20, 40, 80, 160]
    assert curve[10] > curve[160] == pytest.approx(0.2, abs=0.06)
    assert plots.plot_learning_curves({"paper": curve}, Figure().subplots()).lines[0].get_ydata() == pytest.approx(
        curve
    )
    points = plots.plot_predictions(noisy, signal, Figure().subplots()).collections[0].get_offsets()
    np.testing.assert_array_equal(points, np.column_stack([noisy, signal]))


def test_enough_problems_is_where_the_curve_settles():
    assert enough_problems(pd.Series({10: 0.2, 20: 0.5, 40: 0.21, 80: 0.2})) == 40
    assert enough_problems(pd.Series({10: 0.9, 20: 0.5, 40: 0.3})) is None
