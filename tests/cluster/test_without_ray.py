import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from mgp import FeatRegressor, Study
from mgp.cluster import ClusterError, ray_map
from tests.studies.systems import PROBLEMS, Dice
from tests.support import table


@pytest.mark.parametrize(
    ("platform", "machine", "has_wheel"),
    [
        ("linux", "x86_64", True),
        ("linux", "aarch64", True),
        ("darwin", "arm64", True),
        ("win32", "AMD64", True),
        ("darwin", "x86_64", False),
        ("win32", "ARM64", False),
        ("linux", "ppc64le", False),
    ],
)
def test_ray_is_required_only_where_it_has_a_wheel_and_then_with_authentication(platform, machine, has_wheel):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    here = {"sys_platform": platform, "platform_machine": machine, "python_version": "3.14"}
    rays = [each for each in map(Requirement, project["dependencies"]) if each.name == "ray"]
    assert any(each.marker.evaluate(here) for each in rays) == has_wheel
    assert not any(each.marker.evaluate(here | {"python_version": "3.15"}) for each in rays)
    assert not any("2.60.1" in each.specifier for each in rays)


def test_one_job_works_and_more_say_what_is_missing(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    study = Study(tmp_path / "runs.db", {"a": Dice()}, PROBLEMS, 2)
    for parallel in (lambda: study.run(2), lambda: study.run(-1), lambda: ray_map(abs, [1])):
        with pytest.raises(ClusterError, match="needs Ray, which is not installed"):
            parallel()
    assert len(study.run(1)) == 4
    assert FeatRegressor(max_evaluations=300, random_state=0).fit(*table()).score(*table()) > 0.5
