import json
import os
import random
import subprocess
import sys
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mgp import FeatClassifier, FeatRegressor, load
from mgp.model.sharing import shareable
from tests.support import messy_table, table

FIXTURE = Path(__file__).with_name("version-1.json")
X, y = messy_table()


@pytest.mark.parametrize(
    ("kind", "inputs", "target"),
    [
        (FeatRegressor, X, y),
        (FeatRegressor, *table()),
        (FeatClassifier, X, y > 15),
        (FeatClassifier, X, (y // 12).astype(int)),
    ],
)
def test_a_model_comes_back_whole(tmp_path, kind, inputs, target):
    model = kind(max_evaluations=600, random_state=0, configure=lambda toolbox: None).fit(inputs, target).select(1)
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert type(loaded) is kind
    assert loaded.get_params() == model.get_params() | {"configure": None}
    assert loaded.front_ == list(shareable(model.front_, model.formula_).values())
    assert loaded.to_text() == model.to_text()
    for name in ("history_", "left_out_", "n_evaluations_"):
        assert getattr(loaded, name) == getattr(model, name)
    assert loaded.predict(inputs).tobytes() == model.predict(inputs).tobytes()


def test_a_version_1_file_predicts_in_a_fresh_process_that_compiles_nothing(tmp_path):
    script = f"""
import mgp, pandas
rows = pandas.DataFrame({{"length": [2.0, 3.0, None], "kind": ["plain", "rough", "plain"]}})
print(mgp.load({str(FIXTURE)!r}).predict(rows).round(9).tolist())
"""
    settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], env=settings, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[8.0, 23.0, 1.0]\n", "")
    assert not list(tmp_path.iterdir())


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError("No space left")

    (path := tmp_path / "model.json").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        load(FIXTURE).save(path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def with_expression(expression):
    document = json.loads(FIXTURE.read_text())
    document["front"][0]["expressions"] = [expression]
    return json.dumps(document)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FIXTURE.read_text()[:-30], "not whole JSON"),
        ("[" * 100_000, "not whole JSON"),
        ("{}", "not an mgp model"),
        ('{"format": "mgp-model", "version": 3}', "later mgp"),
        ('{"format": "mgp-model", "version": 2}', "lacks 'inputs'"),
        (with_expression(["eval", "1"]), "damaged"),
        (with_expression(["input", 99]), "damaged"),
        (with_expression(reduce(lambda inner, _: ["sin", inner], range(150), 1.0)), "nested more than 100"),
    ],
    ids=range(8),
)
def test_bad_files_are_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "model.json").write_text(text)
    with pytest.raises(ValueError, match=cause):
        load(tmp_path / "model.json")


def slots(node):
    for key in range(len(node)) if isinstance(node, list) else node if isinstance(node, dict) else ():
        yield node, key
        yield from slots(node[key])


@pytest.mark.filterwarnings("ignore::mgp.InputWarning")
def test_any_one_damaged_value_is_refused_or_harmless(tmp_path):
    rng, refused = random.Random(0), 0
    rows = pd.DataFrame({"length": [2.0, np.nan], "kind": ["plain", "rough"]})
    for _ in range(400):
        document = json.loads(FIXTURE.read_text())
        node, key = rng.choice(list(slots(document)))
        node[key] = rng.choice([None, "text", -1, 1e999, [], {}, [[]], True])
        (tmp_path / "model.json").write_text(json.dumps(document))
        try:
            model = load(tmp_path / "model.json")
        except ValueError:
            refused += 1
        else:
            assert model.predict(rows).shape == (2,)
            assert model.to_text()
    assert refused > 200


def test_a_version_2_file_keeps_its_predictions_errors_and_intervals():
    model = load(FIXTURE.with_name("version-2.json"))
    rows = pd.DataFrame({"length": [2.0, 4.5], "kind": ["plain", "rough"], "day": ["2021-04-01", "2023-10-01"]})
    assert model.predict(rows).round(6).tolist() == [0.647472, 7.776082]
    assert model.predict_interval(rows).round(6).tolist() == [[0.324858, 1.005447], [7.103386, 8.522512]]
    assert model.constants_.error.round(6).tolist() == [0.017045, 0.040672, 0.059911]


def test_a_version_1_file_says_that_it_has_no_error_estimates():
    with pytest.raises(ValueError, match="no error estimates"):
        load(FIXTURE).predict_interval(pd.DataFrame({"length": [2.0], "kind": ["plain"]}))
