"""Results that are kept between runs. Ours are keyed by the code that made them, so that none can go stale unseen."""

import hashlib
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import pandas as pd

import mgp

_SHAPING = ("engine", "estimators", "model", "noise", "operators", "program", "search", "tables")


@cache
def code_digest() -> str:
    """Name the source of all that can change a fitted formula."""
    package = Path(mgp.__file__).parent
    files = [package / "rows.py", *sorted(file for name in _SHAPING for file in (package / name).rglob("*.py"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


def completed(file: Path, cases: Iterable[dict], measure: Callable[..., dict], is_ours: bool = True) -> pd.DataFrame:
    """Measure each case that the file lacks, and return all its rows. Ours from other code are dropped first."""
    key = {"code": code_digest()} if is_ours else {}
    rows = pd.read_csv(file, dtype={"code": str}).to_dict("records") if file.exists() else []
    rows = [row for row in rows if key.items() <= row.items()]
    file.parent.mkdir(parents=True, exist_ok=True)
    for case in cases:
        if not any(case.items() <= row.items() for row in rows):
            rows.append(case | measure(**case) | key)
            print(rows[-1], flush=True)
            pd.DataFrame(rows).to_csv(file, index=False, float_format="%.6g")
    return pd.DataFrame(rows)
