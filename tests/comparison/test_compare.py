import itertools
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import GradientBoostingRegressor, StackingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, PolynomialFeatures
from sklearn.tree import DecisionTreeRegressor

from mgp import FeatRegressor, compare
from mgp.baselines import GP
from mgp.cli import main
from mgp.comparison import METHODS, named_method
from mgp.rows import hold_out
from mgp.search.paper import VARIANTS


def frame(seed=0, rows=60):
    table = pd.DataFrame(np.random.default_rng(seed).uniform(1, 3, (rows, 3)), columns=["a", "b", "c"])
    return table.assign(target=table.a * table.b + np.sin(3 * table.c))


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "tables").mkdir()
    frame(0).to_csv(folder / "first.v2.csv", index=False)
    frame(1).to_csv(folder / "second.tsv.gz", sep="\t", index=False)
    frame(2).to_excel(folder / "third.XLSX", index=False, engine="openpyxl")
    for stray in ("~$third.xlsx", "._first.csv", "fourth.txt"):
        (folder / stray).write_bytes(b"\xff\0")
    return folder


@pytest.fixture
def one_fit(tmp_path):
    """Return a regressor's run on one split, with the training inputs and target of that split."""

    def fit(regressor, table=None):
        table = frame() if table is None else table
        run = compare({"it": regressor}, {"table": table}, splits=1, path=tmp_path / "runs.db").runs.iloc[0]
        X, y = frame().drop(columns="target").to_numpy(), frame().target.to_numpy()
        train, _ = hold_out(X, y, 0.25, int(run.seed))
        return run, X[train], y[train]

    return fit


def equation_4(columns):
    return np.mean([np.corrcoef(*pair)[0, 1] ** 2 for pair in itertools.permutations(np.transpose(columns), 2)])


def test_measures_are_of_the_model_inside_a_search_and_a_pipeline(one_fit):
    pipeline = make_pipeline(PolynomialFeatures(include_bias=False), LinearRegression())
    run, X, _ = one_fit(GridSearchCV(pipeline, {"polynomialfeatures__degree": [2]}))
    assert run["size"] == 3 * 9 + 2
    assert run.correlation == pytest.approx(equation_4(PolynomialFeatures(include_bias=False).fit_transform(X)))


def test_a_formulas_features_are_its_terms(one_fit):
    run, X, y = one_fit(FeatRegressor.from_paper(population_size=20, generations=3))
    model = FeatRegressor.from_paper(population_size=20, generations=3, random_state=int(run.seed)).fit(X, y)
    assert (run["size"], run.evaluations) == (model.formula_.size, 80)
    assert run.correlation == pytest.approx(equation_4(model.transform(X)))


@pytest.mark.filterwarnings("ignore:Stochastic")
def test_a_networks_features_are_its_last_hidden_layer(one_fit):
    run, X, y = one_fit(MLPRegressor(hidden_layer_sizes=(4, 3), activation="logistic", max_iter=20))
    network = MLPRegressor(hidden_layer_sizes=(4, 3), activation="logistic", max_iter=20, random_state=int(run.seed))
    network.fit(X, y).coefs_[-1], network.intercepts_[-1] = np.eye(3), np.zeros(3)
    assert run.correlation == pytest.approx(equation_4(network.predict(X)))
    assert run["size"] == 3 + 4 + 3 + 1


@pytest.mark.parametrize(
    ("regressor", "size"),
    [
        (DecisionTreeRegressor(max_depth=2), 7),
        (GradientBoostingRegressor(n_estimators=5, max_depth=1), 15),
        (KNeighborsRegressor(), -1),
    ],
)
def test_trees_are_counted_and_the_rest_is_left_blank(one_fit, regressor, size):
    run = one_fit(regressor)[0]
    assert (-1 if pd.isna(run["size"]) else run["size"]) == size
    assert pd.isna(run.correlation)


class Spy(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        Spy.seen, self.size_, self.n_evaluations_ = X, 10**30, np.int64(3)
        return self

    def predict(self, X):
        return np.zeros(len(X))


def test_odd_models_keep_their_scores(tmp_path):
    methods = {
        "sparse": make_pipeline(KBinsDiscretizer(3, strategy="uniform"), LinearRegression()),
        "stacked": StackingRegressor([("line", LinearRegression())], DecisionTreeRegressor(max_depth=2)),
        "huge": Spy(),
        "broken": DecisionTreeRegressor(max_depth=-1),
    }
    with pytest.warns(UserWarning, match="1 of 4 runs raised"):
        runs = compare(methods, {"table": frame()}, splits=1, path=tmp_path / "runs.db").runs
    assert runs["size"].tolist() == [3 * 9 + 2, 11 + 7, 2**53, pd.NA]
    assert runs.r2[:2].min() > 0.3 and 0 < runs.correlation[0] < 1 and runs.evaluations[2] == 3


@pytest.mark.parametrize("splits", [1, 8])
def test_a_split_with_a_constant_target_has_no_score(tmp_path, splits):
    table = frame().assign(target=[1] + [0] * 59)
    result = compare({"a": LinearRegression(), "b": Spy()}, {"rare": table}, splits=splits, path=tmp_path / "runs.db")
    assert result.runs.r2.isna().any() and not (result.runs.r2 > 0).any()
    result.save(tmp_path)
    assert "over 1 table" in str(result)


def test_gaps_are_filled_from_the_training_rows_and_text_becomes_indicators(one_fit):
    table = frame().assign(colour=["red", "red", "blue"] * 20, id=range(60))
    table.loc[::4, "a"] = np.nan
    with pytest.warns(UserWarning, match="Table 'table': The column 'id' is left out"):
        one_fit(Spy(), table)
    a, is_missing, is_blue = (Spy.seen[name] for name in ("a", "a is missing", "colour is blue"))
    assert set(a[is_missing == 1]) == {np.median(a[is_missing == 0])} != {table.a.median()}
    assert Spy.seen.shape == (45, 5) and set(is_blue) == {0, 1}


def on_a_small_budget(name):
    method = named_method(name)
    core = method.regressor[-1] if name in ("mlp", "eplex-1m", "gsgp", "mrgp") else None
    if name == "mlp":
        core.set_params(n_iter=4, estimator__max_iter=100, param_distributions=core.param_distributions[0])
    elif name == "gsgp":
        core.param_grid["system"] = core.param_grid["system"][-2:]
    elif core is not None:
        core.system = replace(core.system, population_size=200, generations=20)
    return method


def test_the_networks_grid_is_the_papers():
    search = named_method("mlp").regressor[-1]
    grid = pd.DataFrame(ParameterGrid(search.param_distributions))
    assert search.n_iter == len(grid) == 3 * 3 * 3 * (1 + 3)
    assert grid.alpha.max() == 0.001 and grid.hidden_layer_sizes.map(len).max() == 6


@pytest.mark.parametrize("name", [name for name in METHODS if name not in VARIANTS])
def test_each_named_method_learns_and_has_a_size(name, one_fit):
    if name == "xgboost":
        pytest.importorskip("xgboost")
    run = one_fit(on_a_small_budget(name), frame().assign(target=lambda table: 1e4 + 50 * table.a * table.b))[0]
    assert run.r2 > 0.75
    assert pd.isna(run["size"]) == (name == "kernel-ridge")


def test_a_missing_optional_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    monkeypatch.delitem(sys.modules, "mgp.comparison.boosting", raising=False)
    with pytest.raises(ValueError, match="pip install xgboost"):
        named_method("xgboost")


def test_codes_are_categories_in_the_tables_that_have_them(tmp_path):
    frame().assign(Code=["01", "01", "2"] * 20).to_csv(tmp_path / "coded.csv", index=False)
    tables = {"plain": frame(), "coded": tmp_path / "coded.csv"}
    compare({"spy": Spy()}, tables, categories=["code"], splits=1, path=tmp_path / "runs.db")
    assert list(Spy.seen) == ["a", "b", "c", "Code is 2"]


def test_a_long_table_is_sampled_and_that_is_said(tmp_path):
    with pytest.warns(UserWarning, match="sample of 20 of its 60 rows"):
        compare({"spy": Spy()}, {"long": frame()}, max_rows=20, splits=1, path=tmp_path / "runs.db")
    assert len(Spy.seen) == 15


def test_the_command_reads_a_folder_takes_own_methods_and_resumes(folder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "my_models.py").write_text("from sklearn.svm import SVR\nwide = SVR(C=100)")
    command = ["compare", str(folder), "--jobs", "1", "--methods", "elasticnet", "sklearn.dummy:DummyRegressor"]
    assert main([*command, "--splits", "1"]) == 0
    before = pd.read_csv("comparison/runs.csv")
    assert main([*command, "my_models:wide", "--splits", "2"]) == 0
    after = pd.read_csv("comparison/runs.csv")
    assert after.table.unique().tolist() == ["first.v2", "second", "third"]
    assert len(after.merge(before, on=["method", "table", "split", "r2", "seconds"])) == 6
    assert pd.read_csv("comparison/summary.csv").method.iloc[[0, -1]].tolist() == ["my_models:wide", command[-1]]
    printed = capsys.readouterr()
    assert "Friedman" in printed.out and "passed over: 'fourth.txt'\n" in printed.err
    assert main([*command[:-2], "sklearn.isotonic:IsotonicRegression"]) == 1
    assert "Every fit failed" in capsys.readouterr().err
    assert main([*command, "--out", str(folder)]) == 1


@pytest.mark.filterwarnings("ignore:Not CSV")
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"methods": ["forest"]}, "no method 'forest'"),
        ({"methods": ["sklearn.svm:Nothing"]}, "cannot be imported"),
        ({"methods": "mgp"}, "list of names"),
        ({"methods": []}, "at least one method"),
        ({"methods": {"gp": GP()}}, "SystemRegressor"),
        ({"target": "price"}, "Table 'first.v2': There is no column 'price'"),
        ({"tables": "nowhere"}, "not a folder"),
        ({"tables": {"tiny": frame(rows=5)}}, "Table 'tiny'.*10 rows"),
        ({"tables": {"flat": frame().assign(target=1)}}, "varies"),
        ({"tables": {"bare": frame()[["target"]]}}, "No column"),
        ({"tables": {"raw": np.eye(3)}}, "DataFrame"),
        ({"tables": {"tiny": frame(rows=5), "flat": frame().assign(target=1)}}, "has 5\nTable 'flat'"),
        ({"categories": ["code"]}, "no column 'code'"),
        ({"methods": ["sklearn.pipeline:Pipeline"]}, "without arguments"),
        ({"methods": {"line": LinearRegression}}, "an instance"),
        ({"splits": 0}, "splits"),
    ],
)
def test_bad_input_is_named_before_anything_is_written(folder, tmp_path, change, cause):
    with pytest.raises(ValueError, match=cause):
        compare(**{"methods": ["elasticnet"], "tables": folder, "path": tmp_path / "out" / "runs.db"} | change)
    assert not (tmp_path / "out").exists()


def test_two_files_of_one_name_are_refused(folder):
    frame().to_parquet(folder / "second.parquet")
    with pytest.raises(ValueError, match="both be the table 'second'"):
        compare(["elasticnet"], folder)
