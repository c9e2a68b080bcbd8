import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

CLUSTER = Path(__file__).parents[2] / "cluster"


def run(script, **settings):
    command = [sys.executable, "-c", script]
    return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, timeout=240)


def test_a_private_ray_listens_on_loopback_has_no_way_out_and_leaves_the_environment_alone():
    done = run("""
import json, os, psutil
import ray  # Too early for its loopback setting to be read, as in many users' scripts
from mgp.cluster import ray_map
before = dict(os.environ)
assert ray_map(abs, [-1]) == [1]
family = [psutil.Process(), *psutil.Process().children(recursive=True)]
sockets = [each for process in family for each in process.net_connections()]
print(json.dumps({
    "hosts": sorted({each.laddr.ip for each in sockets} | {each.raddr.ip for each in sockets if each.raddr}),
    "proxies": ray_map(os.getenv, ["http_proxy"]),
    "changed": [name for name in ("http_proxy", "no_proxy") if os.environ.get(name) != before.get(name)],
}))
""")
    seen = json.loads(done.stdout.splitlines()[-1])
    assert seen["hosts"]
    assert set(seen["hosts"]) <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert (seen["proxies"], seen["changed"]) == (["http://127.0.0.1:9/"], [])


def test_workers_inside_a_parallel_grid_search_do_not_hang():
    done = run("""
from sklearn.model_selection import GridSearchCV
from mgp import FeatRegressor
from tests.support import table

def use_workers_at_once(toolbox):
    from mgp.search import parallel
    parallel.SECONDS_BEFORE_RAY = parallel.SECONDS_BEFORE_ACTORS = parallel.LEAST_SECONDS_PER_TASK = 0
    parallel.Workers.any_started = lambda self: True

model = FeatRegressor(max_evaluations=200, random_state=0, configure=use_workers_at_once)
search = GridSearchCV(model, {"n_jobs": [2, 1]}, cv=2, n_jobs=2, refit=False, error_score="raise").fit(*table())
print(len(set(search.cv_results_["mean_test_score"])))
""")
    assert done.stdout.splitlines()[-1:] == ["1"], done.stderr


@pytest.mark.parametrize("address", ["127.0.0.1:{port}", "auto"])
def test_an_unreachable_cluster_is_a_clear_error(address, tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = address.format(port=unused.getsockname()[1])
        done = run("from mgp.cluster import connect; connect()", RAY_ADDRESS=address, RAY_TMPDIR=str(tmp_path))
    assert "ClusterError" in done.stderr.splitlines()[-1]
    assert address in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("name", ["config.yaml", "aws.yaml"])
def test_configs_fit_rays_schema_and_open_no_port(name):
    text = (CLUSTER / name).read_text()
    done = run(f"""
import json, jsonschema, yaml
from importlib.resources import files
jsonschema.validate(yaml.safe_load({text!r}), json.loads((files("ray.autoscaler") / "ray-schema.json").read_text()))
""")
    assert done.returncode == 0, done.stderr
    assert "0.0.0.0" not in text
    assert "security_group" not in yaml.safe_load(text)["provider"]
