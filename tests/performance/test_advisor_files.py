from pathlib import Path

import numpy as np
import pytest

from mgp.performance import Advisor
from mgp.performance.advisor import FORMAT_VERSION
from mgp.problems import BooleanProblem, random_rational, random_regression

HERE = Path(__file__).parent
MOSTLY_ONES = BooleanProblem([1, 1, 0, 1, 1, 0, 1, 1, 0, 1, 1, 1, 1, 0, 0, 1])
ADVICE = [[0.7524371, 0.6060742, 0.8988001, 40.0, 5.0], [0.2009237, 0.0735186, 0.3283288, 40.0, 5.0]]
CURVE_ADVICE = [[2.4816885, 0.1972735, 4.7661034, 30.0, 20.0], [3.1395737, 1.1450015, 5.1341459, 30.0, 20.0]]
XOR_ADVICE = [[0.643958, 0.3399016, 0.9480143, 20.0, 20.0], [0.409458, 0.0635197, 0.7553963, 20.0, 20.0]]
TABLE_ADVICE = [[0.5468454, 0.1966078, 0.897083, 20.0, 2.0], [0.578918, 0.1241292, 1.0, 20.0, 2.0]]


@pytest.mark.parametrize("name", ["unversioned", "version-1"])
def test_an_old_file_gives_the_advice_that_it_gave_when_it_was_saved(name, tmp_path):
    Advisor.load(HERE / f"advisor-{name}.npz").save(tmp_path / "again.npz")
    for path in (HERE / f"advisor-{name}.npz", tmp_path / "again.npz"):
        ranking = Advisor.load(path).rank(MOSTLY_ONES)
        assert list(ranking.index) == ["ones", "zeros"]
        np.testing.assert_allclose(ranking, ADVICE, atol=1e-6)


def test_a_file_of_version_1_on_curves_gives_the_advice_that_it_gave():
    ranking = Advisor.load(HERE / "advisor-version-1-curves.npz").rank(random_rational(7))
    np.testing.assert_allclose(ranking, CURVE_ADVICE, atol=1e-6)


def test_a_file_of_version_2_keeps_its_gates_and_its_margin():
    advisor = Advisor.load(HERE / "advisor-version-2.npz")
    assert (advisor.model.gate_sets_, advisor.margin) == ([("0001", "0110", "0111", "10")], np.inf)
    np.testing.assert_allclose(advisor.rank(MOSTLY_ONES), XOR_ADVICE, atol=1e-6)


def test_a_file_of_version_2_on_tables_gives_the_advice_that_it_gave():
    ranking = Advisor.load(HERE / "advisor-version-2-tables.npz").rank(random_regression(1))
    np.testing.assert_allclose(ranking, TABLE_ADVICE, atol=1e-6)


def test_a_file_has_its_version_and_a_later_or_damaged_one_is_refused(tmp_path):
    Advisor.load(HERE / "advisor-unversioned.npz").save(path := tmp_path / "advisor.npz")
    whole = path.read_bytes()
    with np.load(path) as archive:
        assert archive["format_version"] == FORMAT_VERSION
    np.savez(path, format_version=FORMAT_VERSION + 1)
    with pytest.raises(ValueError, match="later mgp"):
        Advisor.load(path)
    for damaged in (whole[:-100], whole[:1000] + bytes(1000) + whole[2000:]):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged"):
            Advisor.load(path)
