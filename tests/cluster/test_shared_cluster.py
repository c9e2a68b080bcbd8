"""Tests on a real Ray with several nodes, all on loopback."""

import importlib
import os
import random
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from deap import algorithms, base, creator, gp, tools
from pandas.testing import assert_frame_equal

from mgp import FeatRegressor, Study
from mgp.baselines import GP
from mgp.cluster import ClusterError, connect, ray_map, session
from mgp.operators import sel_lexicase
from tests.baselines import sets
from tests.cluster.eager import use_actors_at_once
from tests.search.test_islands import model as on_islands
from tests.search.test_islands import same_fit
from tests.studies.systems import PROBLEMS, Dice, Dying
from tests.support import table


@pytest.fixture(scope="module")
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (session._QUIET | session._LOOPBACK | session._NO_WAY_OUT).items():
            patch.setenv(name, value)
        ray = pytest.importorskip("ray")
        from ray.cluster_utils import Cluster

        nodes = Cluster()
        try:
            nodes.add_node(num_cpus=3, include_dashboard=False, object_store_memory=100 << 20)
            patch.setenv("RAY_ADDRESS", nodes.address)
            connect()
            yield nodes
        finally:
            ray.shutdown()
            nodes.shutdown()


pytestmark = pytest.mark.usefixtures("cluster")


def undisturbed(tmp_path, system, runs):
    return Study(tmp_path / "undisturbed.db", {"a": system}, PROBLEMS, runs).run()


def test_tables_are_identical_for_one_two_and_three_workers(tmp_path):
    system = GP(population_size=50, generations=5)
    for jobs in (2, 3):
        results = Study(tmp_path / f"{jobs}.db", {"a": system}, PROBLEMS, 30).run(jobs)
        assert_frame_equal(results, undisturbed(tmp_path, system, 30), check_exact=True)
    assert connect().is_initialized()


def test_a_users_primitive_set_gives_the_same_runs_on_workers(tmp_path):
    pset, problem = sets.curve()  # It holds a lambda, and an ephemeral that draws from `random`.
    systems = {"own": GP(pset=pset, population_size=50, generations=5, mutation=gp.mutShrink, mutation_rate=0.1)}
    here, there = (Study(tmp_path / f"{jobs}.db", systems, {"curve": problem}, 8).run(jobs) for jobs in (1, 2))
    assert here.error.isna().all() and here.raw_error.nunique() > 4
    assert_frame_equal(there, here, check_exact=True)


@pytest.mark.parametrize(("make", "jobs"), [(FeatRegressor, 2), (FeatRegressor.from_paper, 3)])
def test_models_bred_on_actors_are_identical(make, jobs, monkeypatch):
    def configure(toolbox):
        evaluate = toolbox.evaluate

        def noting(individual):
            individual.process = os.getpid()
            return evaluate(individual)

        toolbox.register("evaluate", noting)
        toolbox.register(
            "progress",
            lambda population, loss=toolbox.progress: (
                processes.update(each.process for each in population) or loss(population)
            ),
        )

    use_actors_at_once(monkeypatch.setattr)
    processes, settings = set(), {"max_evaluations": 500, "population_size": 50, "random_state": 0}
    here, there = (make(n_jobs=count, configure=configure, **settings).fit(*table()) for count in (1, jobs))
    assert there.front_ == here.front_
    assert processes - {os.getpid()}


def lives(tmp_path, count):
    (folder := tmp_path / "lives").mkdir()
    for life in range(count):
        (folder / str(life)).touch()
    return folder


def test_islands_on_actors_give_the_same_model_though_an_actor_dies(tmp_path, monkeypatch):
    folder, driver = lives(tmp_path, 1), os.getpid()

    def configure(toolbox):
        def surviving(individuals, k, rng, survive=toolbox.survive):
            if os.getpid() != driver:
                (tmp_path / str(os.getpid())).touch()
                for life in folder.iterdir():
                    life.unlink()
                    os.kill(os.getpid(), signal.SIGKILL)
            return survive(individuals, k, rng=rng)

        toolbox.register("survive", surviving)

    use_actors_at_once(monkeypatch.setattr)
    here, there = (on_islands(n_jobs=count, configure=configure).fit(*table(120)) for count in (1, 2))
    assert same_fit(here, there)
    assert len(list(tmp_path.glob("[0-9]*"))) == 2


def test_killed_actors_lose_and_double_nothing(tmp_path):
    folder = lives(tmp_path, 2)
    results = Study(tmp_path / "runs.db", {"a": Dying(lives=str(folder))}, PROBLEMS, 20).run(2)
    assert not list(folder.iterdir())
    assert_frame_equal(results, undisturbed(tmp_path, Dice(), 20))


def test_a_run_that_always_kills_its_actor_is_an_error_and_not_a_hang(tmp_path):
    with pytest.raises(ClusterError, match="died on the same batch"):
        Study(tmp_path / "runs.db", {"a": Dying(lives=str(lives(tmp_path, 50)))}, {"curve": PROBLEMS["curve"]}, 3).run(
            2
        )


def hog(ray, cpus):
    actor = ray.remote(num_cpus=cpus)(type("Hog", (), {"ready": lambda self: True})).remote()
    ray.get(actor.ready.remote())
    return actor


def test_no_capacity_is_an_error_and_a_lost_node_loses_nothing(cluster, tmp_path, monkeypatch):
    ray = connect()
    study, blocker = Study(tmp_path / "runs.db", {"a": Dice(seconds=0.02)}, PROBLEMS, 100), hog(ray, 3)
    with monkeypatch.context() as patch, pytest.raises(ClusterError, match="no free CPU"):
        patch.setenv("MGP_CAPACITY_TIMEOUT", "1")
        study.run(2)

    # The head is full, so the work starts on a new node, which is lost once results have come from it.
    node, empty = cluster.add_node(num_cpus=2, object_store_memory=100 << 20), study.path.stat().st_mtime_ns

    def lose_the_node():
        for _ in range(600):
            time.sleep(0.1)
            if study.path.stat().st_mtime_ns != empty:
                break
        cluster.remove_node(node)
        ray.kill(blocker)

    saboteur = threading.Thread(target=lose_the_node)
    saboteur.start()
    results = study.run(2)
    assert sum(not each["Alive"] for each in ray.nodes()) == 1
    saboteur.join()
    assert_frame_equal(results, undisturbed(tmp_path, Dice(), 100))


def test_a_killed_driver_resumes(tmp_path):
    study = Study(tmp_path / "runs.db", {"a": Dice(seconds=0.01)}, PROBLEMS, 100)
    script = f"""
import os, signal
from mgp import Study
from mgp.studies.store import Store
from tests.studies.systems import PROBLEMS, Dice
add, calls = Store.add, []
def add_then_die(store, rows):
    add(store, rows)
    calls.append(1)
    if len(calls) == 6:
        os.kill(os.getpid(), signal.SIGKILL)
Store.add = add_then_die
Study({str(study.path)!r}, {{"a": Dice(seconds=0.01)}}, PROBLEMS, 100).run(2)
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=120).returncode == -signal.SIGKILL
    assert 5 <= len(study.results()) < 200
    assert_frame_equal(study.run(2), undisturbed(tmp_path, Dice(), 100))


def test_a_study_runs_inside_a_task_that_holds_every_cpu(tmp_path):
    ray, study = connect(), Study(tmp_path / "runs.db", {"a": Dice()}, PROBLEMS, 5)
    results = ray.get(ray.remote(num_cpus=3)(lambda: study.run(2)).remote(), timeout=120)
    assert_frame_equal(results, undisturbed(tmp_path, Dice(), 5))


def test_own_modules_reach_workers_that_cannot_import_them(tmp_path, monkeypatch):
    (folder := tmp_path / "code" / "own_lab" / "searches").mkdir(parents=True)
    (folder / "__init__.py").write_text("from .scores import score\nclass Own:\n  run = staticmethod(score)")
    source = "import threading\nLOCK = threading.Lock()\ndef score(problem, seed=0):\n  with LOCK: return {'error': 7}"
    (folder / "scores.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path / "code")
    searches = importlib.import_module("own_lab.searches")
    assert Study(tmp_path / "runs.db", {"own": searches.Own()}, PROBLEMS).run(2).raw_error.tolist() == [7, 7]
    assert ray_map(searches.score, range(6)) == [{"error": 7}] * 6
    (folder / "scores.py").write_text(source.replace("7", "88"))
    assert ray_map(importlib.reload(searches.scores).score, range(6)) == [{"error": 88}] * 6


def test_ray_map_carries_creator_individuals_both_ways():
    creator.create("MappedFitness", base.Fitness, weights=(-1.0,))
    creator.create("Mapped", gp.PrimitiveTree, fitness=creator.MappedFitness)
    kind, pset = creator.Mapped, gp.PrimitiveSet("mapped", 1)
    pset.addPrimitive(np.add, 2)
    pset.addEphemeralConstant("noise", np.random.default_rng(0).random)
    population = [kind(gp.genFull(pset, 1, 3)) for _ in range(30)]

    def scored(individual, x):
        child = creator.Mapped(individual)
        child.fitness.values = (gp.compile(child, pset)(x),)
        return child

    there, here = (list(each(scored, population, range(30))) for each in (ray_map, map))
    assert [(str(each), each.fitness) for each in there] == [(str(each), each.fitness) for each in here]
    assert {type(each) for each in there} == {kind} == {creator.Mapped}
    assert ray_map(abs, []) == []
    with pytest.raises(ZeroDivisionError):
        ray_map(lambda x: 1 / x, [1, 0])


def test_lexicase_evolves_the_same_under_ray_map_as_under_map():
    creator.create("Loss", base.Fitness, weights=(-1.0,))
    creator.create("Point", list, fitness=creator.Loss, visits=list)

    def evaluate(point):
        point.errors = np.abs(point)
        point.visits.append(sum(point))
        return (point.errors.sum(),)

    def evolved(mapper):
        random.seed(0)
        toolbox = base.Toolbox()
        toolbox.register("map", mapper)
        toolbox.register("evaluate", evaluate)
        toolbox.register("select", sel_lexicase)
        toolbox.register("mate", tools.cxOnePoint)
        toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=1, indpb=0.3)
        points = map(creator.Point, np.random.default_rng(0).normal(size=(20, 5)).tolist())
        last, _ = algorithms.eaSimple(list(points), toolbox, 0.5, 0.5, 4, verbose=False)
        return [(list(point), point.errors.tolist(), point.visits) for point in last]

    assert evolved(ray_map) == evolved(map)
