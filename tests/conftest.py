import os
import shutil
import tempfile
from pathlib import Path

import platformdirs
import pytest


@pytest.fixture(scope="session", autouse=True)
def own_home():
    """Keep any Ray in these tests away from the developer's clusters, token and cloud metadata."""
    home = Path(tempfile.mkdtemp(prefix="mgp"))  # Short, since Ray puts socket files under it.
    (home / "ray_bootstrap_config.yaml").write_text("{}")  # With this file, Ray does not ask which cloud it is on.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NUMBA_CACHE_DIR", os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir())
        patch.setenv("HOME", str(home))
        patch.setenv("RAY_TMPDIR", str(home))
        patch.delenv("RAY_ADDRESS", raising=False)
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
        yield home
    shutil.rmtree(home, ignore_errors=True)
