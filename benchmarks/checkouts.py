"""Run one of these benchmarks in a new process, on this checkout's mgp or on another's."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).parents[1]


def figures(checkout: Path, module: str, *arguments: object) -> Any:
    """Return the JSON that the benchmark prints last."""
    if not (checkout / "mgp").is_dir():
        raise SystemExit(f"{checkout} is no checkout of mgp")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "benchmarks").symlink_to(HERE / "benchmarks")  # It hides the other checkout's own.
        done = subprocess.run(
            [sys.executable, "-m", f"benchmarks.{module}", *map(str, arguments)],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(checkout.resolve())},
            stdout=subprocess.PIPE,
            check=True,
        )
    return json.loads(done.stdout.splitlines()[-1])
