import json
import os
import socket
import subprocess
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="Ray has no build for this platform.")

CLUSTER = Path(__file__).parents[2] / "cluster"


def run(script, **settings):
    command = [sys.executable, "-c", script]
    return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, timeout=240)


def test_a_private_ray_is_closed_to_others_and_keeps_to_our_cpus_and_environment():
    done = run("""
import json, os, psutil
import ray  # Too early for its loopback setting to be read, as in many users' scripts
from mgp.cluster import ray_map
from ray._private.authentication.authentication_utils import is_token_auth_enabled
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
before = dict(os.environ)
assert ray_map(abs, [-1]) == [1]
family = [psutil.Process(), *psutil.Process().children(recursive=True)]
sockets = [each for process in family for each in process.net_connections()]
print(json.dumps({
    "hosts": sorted({each.laddr.ip for each in sockets} | {each.raddr.ip for each in sockets if each.raddr}),
    "cpus": ray.cluster_resources()["CPU"],
    "token": ray_map(lambda _: is_token_auth_enabled(), [0]),
    "proxies": ray_map(os.getenv, ["http_proxy"]),
    "changed": [name for name in ("http_proxy", "no_proxy") if os.environ.get(name) != before.get(name)],
}))
""")
    seen = json.loads(done.stdout.splitlines()[-1])
    assert seen["hosts"]
    assert set(seen["hosts"]) <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert (seen["proxies"], seen["changed"]) == (["http://127.0.0.1:9/"], [])
    assert seen["token"] == [True]
    assert seen["cpus"] == (1 if hasattr(os, "sched_setaffinity") else os.cpu_count())


def test_a_running_ray_is_sought_where_ray_notes_it_on_each_platform(tmp_path):
    done = run(f"""
import os, sys
from ray._common.utils import get_ray_address_file
from mgp.cluster.session import _address_file
for settings in ({{}}, {{"TMPDIR": {str(tmp_path)!r}}}, {{"RAY_TMPDIR": "elsewhere"}}):
    os.environ.pop("RAY_TMPDIR", None)
    os.environ.update(settings)
    for sys.platform in ("linux", "darwin", "win32"):
        print(os.path.normpath(get_ray_address_file(None)) == str(_address_file()))
""")
    assert done.stdout.split() == ["True"] * 9, done.stderr


def test_workers_inside_a_parallel_grid_search_do_not_hang():
    done = run("""
from sklearn.model_selection import GridSearchCV
from mgp import FeatRegressor
from tests.support import table

def use_workers_at_once(toolbox):
    from tests.cluster.eager import use_actors_at_once
    use_actors_at_once(setattr)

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
def test_configs_fit_rays_schema_open_no_port_and_filter_no_download(name):
    import yaml

    text = (CLUSTER / name).read_text()
    done = run(f"""
import json, jsonschema, yaml
from importlib.resources import files
jsonschema.validate(yaml.safe_load({text!r}), json.loads((files("ray.autoscaler") / "ray-schema.json").read_text()))
""")
    assert done.returncode == 0, done.stderr
    assert "0.0.0.0" not in text
    config = yaml.safe_load(text)
    assert "security_group" not in config["provider"]
    assert config["auth_mode"] == "token"
    assert not {"rsync_exclude", "rsync_filter"} & set(config)
    assert "resolve:ssm" not in str(config)
    packages = tomllib.loads((CLUSTER.parent / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"]
    assert {"pyproject.toml", "README.md", *packages.values()} == set(config["file_mounts"].values())


def test_a_worker_with_another_python_than_the_heads_says_so(tmp_path):
    (folder := tmp_path / "mgp" / "cluster").mkdir(parents=True)
    (folder / "versions.txt").write_text("# Python 3.99\n")
    command, settings = ["bash", CLUSTER / "install.sh", "worker"], os.environ | {"HOME": str(tmp_path)}
    done = subprocess.run(command, env=settings, capture_output=True, text=True)
    assert done.returncode == 1
    assert "the head's is Python 3.99" in done.stderr
