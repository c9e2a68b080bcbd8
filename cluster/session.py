"""Join a running Ray, or start a private one."""

import logging
import os
import random
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

_NOWHERE = "http://127.0.0.1:9/"  # The discard port
_QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": _NOWHERE, "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}
# Despite its name, on any system this keeps every listener on 127.0.0.1.
_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
# A new Ray asks three cloud metadata services where it is, and has no switch for that. A dead proxy holds it in.
_NO_WAY_OUT = {
    **dict.fromkeys(("http_proxy", "HTTP_PROXY"), _NOWHERE),
    **dict.fromkeys(("no_proxy", "NO_PROXY"), "127.0.0.1,localhost"),
}
_CONNECT_SECONDS = 5


class ClusterError(OSError):
    """Ray is missing, cannot be reached, has no room for the work, or keeps losing it."""


def require_ray() -> None:
    """Refuse work on several CPUs where Ray is not installed, without the cost of importing it."""
    if not find_spec("ray"):
        raise ClusterError(
            "More than one job needs Ray, which is not installed. Use n_jobs=1 (--jobs 1), or pip install "
            "'ray[default]'. Ray has a build for Python 3.14, and none for 3.15 or for Windows on Arm."
        )


def is_connected() -> bool:
    ray = sys.modules.get("ray")
    return ray is not None and ray.is_initialized()


def connect() -> Any:
    """Return the ``ray`` module, connected.

    In order of preference that is: the Ray that this process already has, the one at ``RAY_ADDRESS``, one that
    ``ray start`` or ``ray up`` left running on this machine, and else a new one that listens on loopback only,
    contacts nothing, and ends with this process.
    """
    if not is_connected():
        require_ray()
        address = _running_address()
        private = address is None or _host_and_port(address)[0] in ("127.0.0.1", "localhost")
        with _environment(_QUIET | (_LOOPBACK if private else {}) | (_NO_WAY_OUT if address is None else {})):
            _start(address, private)
    return sys.modules["ray"]


def cpu_count() -> int:
    """Count the CPUs that have joined the cluster, but at least one."""
    return max(1, int(connect().cluster_resources().get("CPU", 0)))


def _start(address: str | None, private: bool) -> None:
    import joblib
    import ray

    # Ray read its loopback setting when it was imported, which may have been before this call.
    sys.modules["ray._private.ray_constants"].ENABLE_RAY_CLUSTER = not private  # type: ignore[attr-defined]
    state = random.getstate()  # Ray draws its ports from the user's generator.
    try:
        # Ray would count every CPU of the machine, even where taskset or Slurm allows this process only a few.
        options: dict[str, Any] = {} if address else {"include_dashboard": False, "num_cpus": joblib.cpu_count()}
        ray.init(address=address or "local", logging_level=logging.ERROR, **options)
    finally:
        random.setstate(state)


def _running_address() -> str | None:
    """Find the cluster to join. Ray itself retries a dead address for minutes, so it is tried here first."""
    asked = os.environ.get("RAY_ADDRESS")
    if asked == "local":
        return None
    if asked and asked != "auto":
        if not _answers(asked):
            raise ClusterError(f"No Ray cluster answers at RAY_ADDRESS={asked}. Start it, or unset RAY_ADDRESS.")
        return asked
    note = _address_file()
    if os.access(note, os.R_OK) and _answers(address := note.read_text().strip()):
        return address
    if asked:
        raise ClusterError("RAY_ADDRESS is auto, but no Ray is running on this machine. Start one, or unset it.")
    return None


def _address_file() -> Path:
    """Return where ``ray start`` notes its address. Ray heeds TMPDIR on Linux, but not on macOS."""
    usual = {"linux": os.environ.get("TMPDIR", "/tmp"), "darwin": "/tmp"}.get(sys.platform) or tempfile.gettempdir()
    return Path(os.environ.get("RAY_TMPDIR", usual), "ray", "ray_current_cluster")


def _host_and_port(address: str) -> tuple[str, int]:
    parts = urlsplit(address if "://" in address else f"//{address}")
    return parts.hostname or "", parts.port or 6379


def _answers(address: str) -> bool:
    try:
        socket.create_connection(_host_and_port(address), _CONNECT_SECONDS).close()
    except OSError, ValueError:
        return False
    return True


@contextmanager
def _environment(settings: dict[str, str]) -> Iterator[None]:
    """Set variables for the processes that Ray starts, and then give the user's back."""
    before = {name: os.environ.get(name) for name in settings}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
