import random
import re
import sys
from dataclasses import dataclass, field, replace
from functools import partial

import numba
import pytest
from deap import gp
from scipy.stats import loguniform
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from mgp import FeatClassifier, FeatRegressor, Study
from mgp.baselines import comparison_systems, paper_systems
from mgp.identity import identity
from mgp.problems import parity
from tests.studies.systems import PROBLEMS, Dice
from tests.support import table


def test_identity_sees_into_pipelines_functions_and_closures():
    def scaled(factor):
        return make_pipeline(FunctionTransformer(lambda X: factor * X), Ridge())

    others = [
        scaled(3),
        make_pipeline(FunctionTransformer(lambda X: X + 2), Ridge()),
        scaled(2).set_params(ridge__alpha=2),
    ]
    assert identity(scaled(2)) == identity(scaled(2).fit(*table()))
    assert (
        len(
            {
                identity(each)
                for each in [scaled(2), *others, FeatRegressor.from_paper(), FeatRegressor.from_paper(stall=2)]
            }
        )
        == 6
    )


def test_a_scipy_distribution_is_known_by_its_parameters():
    before = identity(loguniform(1, 9))
    loguniform(1, 9).rvs()
    assert identity(loguniform(1, 9)) == before != identity(loguniform(1, 8))


def primitive_set(largest=1, power=2):
    pset = gp.PrimitiveSet("main", 1)
    pset.addPrimitive(numba.njit(lambda a: a**power), 1, "power")
    pset.addEphemeralConstant("constant", partial(random.uniform, -1, largest))
    pset.addADF(helper := gp.PrimitiveSet("helper", 1))
    return pset, helper


def test_a_primitive_set_is_known_by_its_functions_and_constants_and_not_by_its_use():
    before = identity((psets := primitive_set())[0])
    gp.compileADF([gp.PrimitiveTree(gp.genFull(pset, 0, 0)) for pset in psets[:1]] + ["ARG0"], psets)
    assert "helper" in psets[0].context
    assert identity(psets[0]) == identity(primitive_set()[0]) == before
    assert before not in (identity(primitive_set(largest=2)[0]), identity(primitive_set(power=3)[0]))


def test_an_added_setting_counts_only_away_from_its_default():
    @dataclass
    class Grown:
        old: int = 1
        new: int = field(default=5, metadata={"added": True})

    assert '"settings": {"old": 1}' in identity(Grown())
    assert identity(Grown(new=6)) != identity(Grown())


OWN_SYSTEM = """
import dataclasses, functools, threading
SCALE, LOCK, CALLS = 2, threading.Lock(), []

@functools.cache
def helper(x):
    return SCALE * x

def logged(method):
    @functools.wraps(method)
    def call(*args):
        return method(*args) // 7
    return call

class Base:
    offset = 1

    @classmethod
    def shift(cls):
        return cls.offset + 3

    @logged
    def __call__(self):
        return 8

@dataclasses.dataclass(frozen=True)
class Own(Base):
    key: object = lambda x: abs(x)

    def run(self, problem, seed, power=4):
        with LOCK:
            CALLS.append(f"{seed}th")
        return sum([helper(each) for each in range(seed)]) - self.shift() ** power
"""
EDITS = [("= 2", "= 5"), ("* x", "/ x"), ("= 1", "= 5"), ("+ 3", "+ 5"), ("=4", "=5"), ("// 7", "% 7"), ("n 8", "n 9")]


def own_system(source, file=None):
    """Define the system in a file, or else as a prompt does, which keeps no source."""
    if file:
        file.write_text(source)
    exec(compile(source, str(file or "<stdin>"), "exec"), scope := {"__name__": "__main__"})
    return scope["Own"]()


@pytest.fixture(params=["file", "prompt"])
def file(request, tmp_path, monkeypatch):
    monkeypatch.setattr(sys.modules["__main__"], "__file__", "script.py", raising=False)
    return tmp_path / "own.py" if request.param == "file" else None


@pytest.mark.parametrize(("old", "new"), [*EDITS, ("abs(x)", "-x")])
def test_an_edit_to_an_own_class_or_to_what_it_calls_makes_a_new_system(old, new, file):
    assert identity(own_system(OWN_SYSTEM, file)) != identity(own_system(OWN_SYSTEM.replace(old, new), file))


def test_comments_layout_and_state_do_not_make_a_new_system(file):
    changed = "# A remark\n" + OWN_SYSTEM.replace("[]", "[7]").replace("SCALE * x", "(SCALE*x)  # Another")
    assert identity(own_system(OWN_SYSTEM, file)) == identity(own_system(changed, file))


@pytest.mark.parametrize("file", ["file"], indirect=True)
def test_every_python_knows_an_own_system_by_the_same_digests(file):
    assert re.findall("[0-9a-f]{8}(?=[0-9a-f]{56})", identity(own_system(OWN_SYSTEM, file))) == ["147278a3", "e5c77148"]


@pytest.mark.parametrize("file", ["file"], indirect=True)
def test_code_imported_before_an_edit_does_not_pass_for_the_edited_code(file):
    source = "\n" * 50 + OWN_SYSTEM  # On lines where no other test has had it
    running = own_system(source, file)
    edited = own_system(source.replace("* x", "/ x"), file)
    assert identity(running) != identity(edited)


def test_a_new_algorithm_version_is_run_afresh(tmp_path, monkeypatch):
    study = Study(tmp_path / "runs.db", {"a": Dice()}, PROBLEMS)
    assert study.compute() == 2
    for version, computed in (([2], 2), ([3], 2), ([2], 0)):  # A list, since a class's numbers count as its source.
        monkeypatch.setattr(Dice, "algorithm_version", version, raising=False)
        assert study.compute() == computed


def test_a_new_release_runs_its_formula_searches_afresh_and_nothing_else(monkeypatch):
    class Own(FeatRegressor): ...

    ours, others = [FeatRegressor(), FeatClassifier(), make_pipeline(Own())], [Ridge(), paper_systems()["cgp"]]
    before = list(map(identity, ours + others))
    monkeypatch.setattr("mgp.identity._release", lambda: "99.0")
    assert [identity(each) in before for each in ours + others] == [False] * 3 + [True] * 2


PINNED = {
    "gp-roulette-x90-m0": (1, 6.0, 29.641),
    "gp-tournament-x0-m100": (1, 5.0, 32.183),
    "gp-steady-x100-m0": (1, 5.0, 37.435),
    "gep-tournament": (1, 5.0, 381.0),
    "cgp": (1, 1.0, 6001.0),
    "sihc-subtree-500": (1, 5.0, 30.902),
    "sihc-uniform-25000": (1, 5.0, 19.457),
    "eplex": (1, 5.0, 44.76),
    "afp": (1, 6.0, 29.909),
}  # The version, and a run's error and mean length


def test_a_baseline_whose_runs_change_must_get_a_new_algorithm_version():
    """Studies hold runs of these versions. If one differs, raise its class's `algorithm_version`, then pin it anew."""
    systems, found = paper_systems() | comparison_systems(), {}
    for name in PINNED:
        result = replace(systems[name], max_evaluations=3000).run(parity(4), seed=0)
        found[name] = getattr(systems[name], "algorithm_version", 1), result.error, round(result.mean_length, 3)
    assert found == PINNED
