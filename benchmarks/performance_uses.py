"""What the models are good for: choosing a system, grouping systems, and sizing a study. And what they cost."""

import time

import pandas as pd
from matplotlib import pyplot

from benchmarks.performance_data import FIGURE_1, FOUR, show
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
    summarise,
)


def choice(bench):
    """Learn from the training problems, and choose among the four systems and among all for each validation one."""
    scores, rows = bench.scores, {}
    training = summarise(scores, bench.training).value
    for name, known in (("four", training[FOUR]), ("all", training)):
        best = known.mean().idxmax() if bench.measure == "success" else known.mean().idxmin()
        model = PerformanceModel().fit(bench.training, known)
        predicted = pd.DataFrame(model.predict(bench.validation), list(bench.validation), known.columns)
        ways = choice_scores(predicted, scores, best, bench.measure)
        gain = (ways.model - ways.single) * (1 if bench.measure == "success" else -1)
        rows[name] = {"best single": best, **ways.mean(), "gain": gain.mean(), "its standard error": gain.sem()}
    show(rows)
    problems = list(bench.validation.values())
    doubts = Advisor.shipped(problems[0]).model.doubts(problems)
    print(f"The shipped models refuse {sum(map(bool, doubts))} of {len(doubts)} validation problems")


def cost(bench):
    """Print CPU milliseconds for a problem. Give this part first, since indicators are kept once computed."""
    first, *problems = list(bench.problems.values())[:31]
    steps = {"indicators": all_indicators} | {name: bench.systems[name].run for name in FOUR}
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
