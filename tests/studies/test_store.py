import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor

from mgp import FeatRegressor, Study
from mgp.baselines import AR, GP
from mgp.problems import RegressionProblem, parity
from mgp.studies.store import FORMAT_VERSION, Store
from tests.studies.systems import PROBLEMS, Dice, holding_a_function
from tests.support import table

SMALL_GP = GP(population_size=30, generations=4)
LINE = {"line": RegressionProblem([[x] for x in range(40)], [2 * x + x % 3 for x in range(40)])}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "runs #1.db"


def stored_runs(path):
    with closing(sqlite3.connect(path)) as database:
        return pd.read_sql_query("SELECT * FROM runs", database)


@pytest.mark.parametrize("mode", [0o644, 0o444])
def test_a_file_in_use_is_refused(path, mode):
    with Store(path), pytest.raises(OSError, match="in use"):
        path.chmod(mode)
        Study(path, {"a": Dice()}, PROBLEMS).run()


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (None, "not an mgp study"),
        ("CREATE TABLE runs (mine)", "not an mgp study"),
        (f"PRAGMA application_id = {int.from_bytes(b'mgpS')}; PRAGMA user_version = 99", "later mgp"),
    ],
)
def test_a_file_that_is_not_ours_is_refused_and_untouched(path, script, cause):
    if script:
        with closing(sqlite3.connect(path)) as database:
            database.executescript(script)
    else:
        path.write_text("a,b\n1,2\n")
    before = path.read_bytes()
    with pytest.raises(ValueError, match=cause):
        Study(path, {"a": Dice()}, PROBLEMS).run()
    assert path.read_bytes() == before


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_file_of_each_version_opens_whole_and_can_grow(path, version):
    shutil.copy(Path(__file__).with_name(f"version-{version}.db"), path)
    stored = stored_runs(path).drop(columns=["system", "problem", "extras"], errors="ignore")
    study = Study(path, {"gp": SMALL_GP}, {"parity": parity(3)}, 2)
    assert study.compute() == 0
    assert stored.evaluations.tolist() == [120, 120]
    assert_frame_equal(study.results(seconds=True)[stored.columns].astype(float), stored.astype(float))
    grown = Study(path, {"ridge": Ridge()}, {"table": RegressionProblem(*table())}).run()
    assert 0 < grown.correlation[0] < 1
    longer = Study(path, {"gp": SMALL_GP}, {"parity": parity(3)}, 3)
    assert longer.compute() == 1
    for run in longer.results(details=True).itertuples():
        alone, is_whole = SMALL_GP.run(parity(3), run.seed), version >= 4 or run.run == 2
        assert (run.program == str(alone.program), run.computed == alone.computed) == (is_whole, is_whole)


def test_a_network_that_was_sized_by_its_weights_is_run_again(path):
    shutil.copy(Path(__file__).with_name("version-3-network.db"), path)
    systems = {"network": MLPRegressor(hidden_layer_sizes=(3,), solver="lbfgs", tol=1), "ridge": Ridge()}
    assert Study(path, systems, LINE).compute() == 1
    assert Study.read(path)[["system", "size"]].to_numpy().tolist() == [["network", 10], ["ridge", 5], ["network", 5]]


def test_an_upgrade_keeps_every_run_and_reuses_those_that_still_hold(path):
    """In the file, "edited" ran with two versions of its code, and the later one scored 2."""
    shutil.copy(Path(__file__).with_name("version-2-own-code.db"), path)
    before = stored_runs(path)
    assert Study(path, {"dice": Dice(), "scaled": holding_a_function(2)}, LINE, 2).compute() == 0
    assert Study(path, {"edited": Dice()}, LINE, 2).results().nbrf.tolist() == [2, 2]
    assert_frame_equal(stored_runs(path)[before.columns], before)

    stale = {"scaled": holding_a_function(3), "ar": AR(1), "feat": FeatRegressor(max_evaluations=100)}
    assert Study(path, stale, LINE, 2).compute() == 6
    everything = Study.read(path)
    assert len(everything) == len(before) + 6
    assert everything.nbrf[: len(before)].tolist() == before.nbrf.tolist()
    assert everything[everything.system == "feat"].system_identity.nunique() == 2


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_read_only_file_is_read_and_left_as_it_is(path, version):
    shutil.copy(Path(__file__).with_name(f"version-{version}.db"), path)
    path.chmod(0o444)
    before = path.read_bytes()
    assert Study(path, {"gp": SMALL_GP}, {"parity": parity(3)}, 2).run().evaluations.tolist() == [120, 120]
    assert Study.read(path)[["system", "problem"]].to_numpy().tolist() == [["gp", "parity"]] * 2
    larger = Study(path, {"gp": SMALL_GP, "new": Dice()}, {"parity": parity(3)}, 2)
    assert len(larger.results()) == 2
    with pytest.raises(OSError, match="read-only, and lacks 2 runs"):
        larger.run()
    assert path.read_bytes() == before
