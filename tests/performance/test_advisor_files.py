from pathlib import Path

import numpy as np
import pytest

from mgp.performance import Advisor
from mgp.performance.advisor import FORMAT_VERSION
from mgp.problems import BooleanProblem

HERE = Path(__file__).parent
MOSTLY_ONES = BooleanProblem([1, 1, 0, 1, 1, 0, 1, 1, 0, 1, 1, 1, 1, 0, 0, 1])
ADVICE = [[0.7524371, 0.6060742, 0.8988001, 40.0, 5.0], [0.2009237, 0.0735186, 0.3283288, 40.0, 5.0]]


@pytest.mark.parametrize("name", ["unversioned", *(f"version-{each + 1}" for each in range(FORMAT_VERSION))])
def test_a_file_of_each_version_gives_the_advice_that_it_gave_when_it_was_saved(name):
    ranking = Advisor.load(HERE / f"advisor-{name}.npz").rank(MOSTLY_ONES)
    assert list(ranking.index) == ["ones", "zeros"]
    np.testing.assert_allclose(ranking, ADVICE, atol=1e-6)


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
