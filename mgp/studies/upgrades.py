"""Bring a study file from each format to the next. No run is changed or removed."""

import re
import sqlite3
from typing import Any

from mgp.identity import rewritten


def _add_correlation(database: sqlite3.Connection) -> None:
    database.execute("ALTER TABLE runs ADD COLUMN correlation REAL")


def _drop_bytecode(database: sqlite3.Connection) -> None:
    """Entries that differed only in their code would now be one. The latest is rewritten, and the rest are left."""
    for table in ("systems", "problems"):
        entries = database.execute(f"SELECT identity, id FROM {table} ORDER BY id DESC").fetchall()
        changes = ((rewritten(described, _without_bytecode), key) for described, key in entries)
        database.executemany(f"UPDATE OR IGNORE {table} SET identity = ? WHERE id = ?", changes)


def _without_bytecode(part: Any) -> Any:
    match part:
        case {"class code": _, **rest}:
            return rest
        case [str(name), [str(digest), list(), list()], *values] if re.fullmatch("[0-9a-f]{64}", digest):
            return {"function": name, "values": values}
    return part


def _keep_whole_results(database: sqlite3.Connection) -> None:
    """A network's size was the number of its weights, so its old runs must not stand beside new ones."""
    for column in ("raw_error REAL", "train_rmse REAL", "test_rmse REAL", "extras TEXT"):
        database.execute(f"ALTER TABLE runs ADD COLUMN {column}")
    database.execute("ALTER TABLE systems ADD COLUMN settings TEXT")
    database.execute("""CREATE TABLE details (
        system INTEGER, problem INTEGER, run INTEGER, details BLOB, UNIQUE (system, problem, run))""")
    entries = database.execute("SELECT identity, id FROM systems").fetchall()
    changes = ((rewritten(described, _sized_by_weights), key) for described, key in entries)
    database.executemany("UPDATE systems SET identity = ? WHERE id = ?", changes)


def _sized_by_weights(part: Any) -> Any:
    is_network = isinstance(part, dict) and part.get("class") == "sklearn.MLPRegressor"
    return part | {"size": "weights"} if is_network else part


UPGRADES = {1: _add_correlation, 2: _drop_bytecode, 3: _keep_whole_results}
