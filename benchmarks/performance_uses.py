"""What the models are good for: choosing a system, grouping systems, and sizing a study. And what they cost."""

import time

import numpy as np
import pandas as pd
from matplotlib import pyplot

from benchmarks.performance_data import FIGURE_1, show
from benchmarks.protocol import IMAGES
from mgp.performance import (
    Advisor,
    IndicatorModel,
    PerformanceModel,
    all_indicators,
    choice_scores,
    enough_problems,
    group_systems,
    learning_curve,
    plots,
    rse,
)
from mgp.performance.scores import MEASURES


def trained(bench, systems=None):
    scores = bench.scores.loc[list(systems or bench.systems)]
    return Advisor.from_scores(scores, bench.training, bench.measure, bench.systems)


def choice(bench):
    """Learn from the training problems, and choose among a few systems and among all for each validation one."""
    rows, sign = {}, MEASURES[bench.measure].sign
    for systems in {len(each): list(each) for each in (bench.compared, bench.systems)}.values():
        advisor, names = trained(bench, systems), list(bench.validation)
        best = systems[(sign * advisor.model.mean_).argmax()]
        doubts = advisor.model.doubts(bench.validation)
        advised = [
            best if doubt else advisor.rank(problem).index[0]
            for problem, doubt in zip(bench.validation.values(), doubts, strict=True)
        ]
        picks = {
            "advice": sign * pd.get_dummies(pd.Categorical(advised, systems), dtype=float).set_axis(names),
            "best prediction": pd.DataFrame(advisor.model.predict(bench.validation), names, systems),
        }
        for way, pick in picks.items():
            scores = choice_scores(pick, bench.scores, best, bench.measure)
            gain = sign * (scores.model - scores.single)
            rows[f"{len(systems)}, {way}"] = {
                "best single": best,
                **scores.mean(),
                "gain": gain.mean(),
                "±": gain.sem(),
            }
        left, refused = len(advised) - advised.count(best), sum(map(bool, doubts))
        print(
            f"{len(systems)} systems: margin {advisor.margin:.3g}; of {len(names)}, {left} left and {refused} refused"
        )
    show(rows, decimals=4)


def shipped(bench):
    """Score the shipped models as they are, on the validation problems that they accept."""
    model = (advisor := Advisor.shipped(next(iter(bench.training.values())))).model
    doubts = dict(zip(bench.validation, model.doubts(bench.validation), strict=True))
    accepted = {name: problem for name, problem in bench.validation.items() if not doubts[name]}
    print(*(f"Refused {name}: {doubt}" for name, doubt in doubts.items() if doubt), sep="\n")
    rows, columns = {}, (model.predict(accepted), *model.predict_interval(accepted))
    for system in bench.compared:
        test = bench.sample(system, accepted)
        predicted, low, high = (each[:, advisor.evidence.index.get_loc(system)] for each in columns)
        rows[system] = {
            "problems": f"{len(test.value)}×{test.runs}",
            "RSE": rse(test.value, predicted),
            "corrected": rse(test.value, predicted, test.excess_noise),
            "median miss": np.median(np.abs(predicted - test.value)),
            "worst miss": np.abs(predicted - test.value).max(),
            "bias": np.mean(predicted - test.value),
            "coverage": np.mean((low <= test.value) & (test.value <= high)),
            "width": np.mean(high - low),
        }
    show(rows)


def cost(bench):
    """Print CPU milliseconds for a problem. Give this part first, since indicators are kept once computed."""
    first, *problems = list(bench.problems.values())[:31]
    steps = {"indicators": all_indicators} | {name: bench.systems[name].run for name in bench.compared}
    rows = {}
    for name, step in steps.items():
        start = time.process_time()
        step(first)
        warm = time.process_time()
        for problem in problems:
            step(problem)
        rows[name] = {"first call": 1000 * (warm - start), "then": 1000 * (time.process_time() - warm) / len(problems)}
    show(rows, decimals=2)


def pictures(bench):
    """Draw Figure 1, the learning curves, the groups of systems and a ranking."""
    figure = pyplot.figure(figsize=(13, 9.5), layout="constrained")
    top, bottom = figure.subfigures(2, height_ratios=(4, 5))
    axes = top.subplot_mosaic("abc") | bottom.subplot_mosaic("de")
    train = bench.sample(FIGURE_1, bench.training)
    runs = bench.scores.loc[FIGURE_1].count(axis=1).reindex(list(bench.validation))
    test = bench.sample(FIGURE_1, {name: bench.validation[name] for name in runs.index[runs == runs.max()]})
    curves = {}
    for place, model in zip("ab", (IndicatorModel(), PerformanceModel()), strict=True):
        name, predicted = type(model).__name__, model.fit(train.problems, train.value).predict(test.problems)
        title = f"{name}: {len(test.value)} problems, {test.runs} runs each"
        plots.plot_predictions(test.value, predicted, axes[place]).set_title(title, fontsize=11)
        curves[name] = learning_curve(model, train.problems, train.value, noise=train.excess_noise)
        print(f"{name}: {curves[name].round(3).to_dict()}; enough: {enough_problems(curves[name]) or 'still falling'}")
    plots.plot_learning_curves(curves, axes["c"]).set_title(f"Corrected, from {train.runs} runs each", fontsize=11)

    name, problem = next(iter(bench.validation.items()))
    advisor = Advisor.shipped(problem)
    predicted = pd.DataFrame(advisor.model.predict(bench.validation), columns=advisor.evidence.index)
    plots.plot_groups(predicted, axes["d"]).set_title("Systems by their predicted performance", fontsize=11)
    plots.plot_ranking(advisor.rank(problem), axes["e"]).set_title(f"Ranking for {name}", fontsize=11)
    print(*group_systems(predicted, 4), sep="\n")
    figure.suptitle(f"{bench.kind.capitalize()} problems. The top row is about {FIGURE_1}")
    IMAGES.mkdir(exist_ok=True)
    figure.savefig(IMAGES / f"performance-{bench.kind}.png", dpi=80)
