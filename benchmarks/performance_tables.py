"""How accurate the three models are: Tables 8 and 9, and checks of the noise correction and of the intervals."""

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

from benchmarks.performance_data import FOUR, show
from mgp import FeatRegressor
from mgp.performance import IndicatorModel, PerformanceModel, ReferenceModel, excess_noise, rse
from mgp.performance.paper_models import DISTANCES

MODELS = {"indicator": IndicatorModel, "reference": ReferenceModel, "ours": PerformanceModel}
_predictions = {}


def predictions(bench, system):
    """Return the training sample, the validation one and each model's predictions for it."""
    if (key := (bench.kind, system)) not in _predictions:
        train, test = bench.sample(system, bench.training), bench.sample(system, bench.validation)
        if test is None:
            raise ValueError("it has met no validation problem")
        fitted = {name: model() for name, model in MODELS.items()}
        fitted["ours"].set_params(systems=bench.systems[system])
        for model in fitted.values():
            model.fit(train.problems, train.value)
        _predictions[key] = train, test, {name: model.predict(test.problems) for name, model in fitted.items()}
    return _predictions[key]


def table(bench):
    """Print RSE as measured, and marked * with the noise cut to that of 100 runs, which takes two runs or more."""
    rows = {}
    for system in bench.scores.index.unique("system").intersection(list(bench.systems), sort=False):
        row = rows[system] = dict(zip(("paper indicator", "paper reference"), bench.published(system), strict=True))
        try:
            train, test, predicted = predictions(bench, system)
            row |= {"train": f"{len(train.value)}×{train.runs}", "test": f"{len(test.value)}×{test.runs}"}
            row |= {name: rse(test.value, each) for name, each in predicted.items()}
            if test.runs > 1 and bench.kind != "wind":  # The correction is for means, and wind has medians.
                row |= {f"{name}*": rse(test.value, each, test.excess_noise) for name, each in predicted.items()}
        except ValueError as error:
            print(f"{system}: {error}")
    show(rows)


def per_day(bench):
    """NBRF is a sum, so stations differ mostly by length. Print the RSE of length alone, and of NBRF for a day."""
    rows = {}
    for system in bench.scores.index.unique("system"):
        train, test = bench.sample(system, bench.training), bench.sample(system, bench.validation)
        train_days, test_days = (np.array([len(p.split()[1].y) for p in each.problems]) for each in (train, test))
        rows[system] = {
            "sum, by length": rse(test.value, np.polyval(np.polyfit(train_days, train.value, 1), test_days))
        }
        for name, model in MODELS.items():
            predicted = model().fit(train.problems, train.value / train_days).predict(test.problems)
            rows[system][f"daily, {name}"] = rse(test.value / test_days, predicted)
    show(rows)


def targets(bench):
    """Print the corrected RSE averaged over a few systems, with a 90% bootstrap interval over the problems."""
    parts = [predictions(bench, system)[1:] for system in bench.compared]

    def figures(rows):
        errors = []
        for test, predicted in parts:
            noise = excess_noise(test.variance[rows], test.runs)
            errors.append([rse(test.value[rows], each[rows], noise) for each in predicted.values()])
        indicator, reference, ours = np.mean(errors, axis=0)
        return indicator, reference, ours, reference - indicator, ours / indicator

    count = min(len(test.value) for test, _ in parts)
    resampled = [figures(rows) for rows in np.random.default_rng(0).integers(count, size=(1000, count))]
    columns = zip(figures(np.arange(count)), *np.quantile(resampled, [0.05, 0.95], axis=0), strict=True)
    names = [*MODELS, "reference - indicator", "ours / indicator"]
    rows = {n: dict(zip(("corrected", "low", "high"), c, strict=True)) for n, c in zip(names, columns, strict=True)}
    published = [bench.published(name) for name in bench.compared]
    rows["indicator"]["paper"], rows["reference"]["paper"] = np.mean(published, axis=0)
    show(rows)
    print("\nShare of validation problems within the 90% interval for a mean of as many runs as in training")
    show({system: _coverage_as_measured(bench, system) for system in bench.compared})


def _coverage_as_measured(bench, system):
    runs = min(sample.runs for sample in predictions(bench, system)[:2])
    train, test = (bench.sample(system, problems, runs) for problems in (bench.training, bench.validation))
    model = PerformanceModel(systems=bench.systems[system]).fit(train.problems, train.value)
    return {"runs": runs} | _coverage(model, test)


def _coverage(model, test):
    low, high = model.predict_interval(test.problems)
    return {"coverage": np.mean((low <= test.value) & (test.value <= high)), "mean width": np.mean(high - low)}


def _compare(bench, models):
    """Print the corrected validation RSE of each model that `models(system)` names."""
    rows = {}
    for system in bench.compared:
        train, test = bench.sample(system, bench.training), bench.sample(system, bench.validation)
        rows[system] = {
            name: rse(test.value, model.fit(train.problems, train.value).predict(test.problems), test.excess_noise)
            for name, model in models(bench.systems[system]).items()
        }
    show(rows | {"mean": dict(pd.DataFrame(rows).mean(axis=1))})


def distances(bench):
    """Compare Eq. 1's distances."""
    _compare(bench, lambda _: {name: ReferenceModel(distance=name) for name in DISTANCES})


def gates(bench):
    """Compare indicators from the paper's gates with those from the system's own."""
    _compare(bench, lambda system: {"paper's gates": PerformanceModel(), "own": PerformanceModel(systems=system)})


def landmarks(bench):
    """Compare the model of tables with straight lines in the error of one cheap fit."""

    def line_in(name):
        return PerformanceModel(make_pipeline(ColumnTransformer([(name, "passthrough", [name])]), LinearRegression()))

    _compare(bench, lambda _: {name: line_in(name) for name in ("linear", "terms4")} | {"all": PerformanceModel()})


def many_runs(bench):
    """On validation problems with 30 runs or more, compare the RSE from all runs with that from sets of three."""
    scores = bench.scores
    scores = scores[(scores.count(axis=1) >= 30) & scores.index.isin(list(bench.validation), level="problem")]
    for system in scores.index.unique("system"):
        own, train = scores.loc[system].dropna(axis=1), bench.sample(system, bench.training)
        test = bench.sample(system, {name: bench.validation[name] for name in own.index})
        print(f"{system}: trained on {len(train.value)}×{train.runs}, scored on {len(test.value)}×{test.runs}")
        triples = np.split(own.to_numpy()[:, : test.runs // 3 * 3], test.runs // 3, axis=1)
        rows = {}
        for name, model in MODELS.items():
            predicted = model().fit(train.problems, train.value).predict(test.problems)
            # Pooling the sets tests for bias. One set alone is a ratio of two noisy sums, so its spread is given too.
            pooled, repeated = np.vstack(triples), np.tile(predicted, len(triples))
            rows[name] = {
                "all runs*": rse(test.value, predicted, test.excess_noise),
                "3 runs": rse(pooled.mean(axis=1), repeated),
                "3 runs*": _corrected(pooled, repeated),
                "deviation of one set": np.std([_corrected(runs, predicted) for runs in triples]),
            }
        show(rows)
        model = PerformanceModel().fit(train.problems, train.value, train.variance / train.runs)
        show({"90% interval without noise": _coverage(model, test)})


def _corrected(scores, predicted):
    return rse(scores.mean(axis=1), predicted, excess_noise(scores.var(axis=1, ddof=1), scores.shape[1]))


def training_runs(bench):
    """Print the corrected validation RSE for the first of the four systems, trained on more and more runs."""
    full, test, _ = predictions(bench, FOUR[0])
    rows = {}
    for runs in sorted({min(each, full.runs) for each in (1, 3, 20, full.runs)}):
        train = bench.sample(FOUR[0], bench.training, runs)
        rows[f"{runs} of each"] = {
            name: rse(test.value, model().fit(train.problems, train.value).predict(test.problems), test.excess_noise)
            for name, model in MODELS.items()
        }
    show(rows)


def feat(bench):
    """Cross-validate a formula against kernel regression, on the training problems of the first of the four systems."""
    train, rows = bench.sample(FOUR[0], bench.training), {}
    formula = PerformanceModel(FeatRegressor(max_evaluations=2000, max_size=25, random_state=0))
    for name, model in {"indicator": IndicatorModel(), "kernel": PerformanceModel(), "formula": formula}.items():
        predicted = cross_val_predict(model, train.problems, train.value, cv=3)
        rows[name] = {"corrected RSE": rse(train.value, predicted, train.excess_noise)}
    show(rows)
    print(IndicatorModel().fit(train.problems, train.value))
    print(formula.fit(train.problems, train.value).regressor_.formula_)
