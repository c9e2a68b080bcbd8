"""The study file: one SQLite database, which is whole after any crash."""

import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, Self

import pandas as pd

from mgp.files import check_writable
from mgp.identity import SOURCE, rewritten
from mgp.studies.runs import Measures
from mgp.studies.upgrades import UPGRADES

FORMAT_VERSION = 3
_APPLICATION_ID = int.from_bytes(b"mgpS")

_SCHEMA = f"""
BEGIN;
CREATE TABLE systems (id INTEGER PRIMARY KEY, name TEXT, identity TEXT, UNIQUE (name, identity));
CREATE TABLE problems (id INTEGER PRIMARY KEY, name TEXT, identity TEXT, UNIQUE (name, identity));
CREATE TABLE runs (
    system INTEGER REFERENCES systems, problem INTEGER REFERENCES problems, run INTEGER, seed INTEGER,
    success INTEGER, nbrf REAL, evaluations INTEGER, r2 REAL, size INTEGER, error TEXT, seconds REAL,
    correlation REAL,
    PRIMARY KEY (system, problem, run)
) WITHOUT ROWID;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""

_COLUMNS = ("system", "problem", "run", "seed", *Measures._fields, "seconds")
_TYPES = (
    dict.fromkeys(("system", "problem", "run", "seed"), "int64")
    | dict.fromkeys(("nbrf", "r2", "correlation", "seconds"), "float64")
    | {"success": "boolean", "evaluations": "Int64", "size": "Int64", "error": "string"}
)


class Store:
    """An open study file, which nobody else can open meanwhile.

    A read-only file is copied to a temporary database, where it can be upgraded and queried like any other.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self.is_read_only = path.is_file() and not _is_writable(path)
        try:
            self._database = sqlite3.connect("" if self.is_read_only else path, timeout=1)
        except sqlite3.Error:
            raise OSError(f"{path} cannot be opened; check that its folder exists and may be written") from None
        try:
            self._claim()
        except BaseException:
            self._database.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.commit()
        self._database.close()

    def _claim(self) -> None:
        foreign = ValueError(f"{self._path} is not an mgp study file, so it is left as it is")
        try:
            if self.is_read_only:
                _copy(self._path, self._database)
            self._database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
            owner, version = (self._one(f"PRAGMA {name}") for name in ("application_id", "user_version"))
            if not owner and not self._one("SELECT count(*) FROM sqlite_master"):
                self._database.executescript(_SCHEMA)
                return
        except sqlite3.OperationalError as error:
            cause = "is in use by another study" if "locked" in str(error) else f"cannot be used: {error}"
            raise OSError(f"{self._path} {cause}") from None
        except sqlite3.DatabaseError:
            raise foreign from None
        if owner != _APPLICATION_ID:
            raise foreign
        if version > FORMAT_VERSION:
            raise ValueError(f"{self._path} has format {version}, from a later mgp; this one reads {FORMAT_VERSION}")
        for old in range(version, FORMAT_VERSION):
            with self._database:
                self._database.execute("BEGIN")
                UPGRADES[old](self._database)
                self._database.execute(f"PRAGMA user_version = {old + 1}")

    def _one(self, query: str, *values: object) -> int:
        return self._database.execute(query, values).fetchone()[0]

    def register(self, table: str, identities: Mapping[str, str]) -> list[int]:
        """Return the id of each named system or problem. A changed one gets a new id, and the old one's runs stay."""
        # An upgraded file has no digests of the user's source. Those runs go to the first code that claims them.
        claims = ((each, name, rewritten(each, _without_source)) for name, each in identities.items() if SOURCE in each)
        self._database.executemany(f"UPDATE OR IGNORE {table} SET identity = ? WHERE name = ? AND identity = ?", claims)
        self._database.executemany(f"INSERT OR IGNORE INTO {table} (name, identity) VALUES (?, ?)", identities.items())
        return [
            self._one(f"SELECT id FROM {table} WHERE name = ? AND identity = ?", *each) for each in identities.items()
        ]

    def runs_done(self, system: int, problem: int) -> set[int]:
        query = "SELECT run FROM runs WHERE system = ? AND problem = ? AND error IS NULL"
        return {run for (run,) in self._database.execute(query, (system, problem))}

    def count_done(self, system: int, runs: int) -> dict[int, int]:
        """Count, for each problem, how many of a system's first `runs` are there and did not raise."""
        query = "SELECT problem, count(*) FROM runs WHERE system = ? AND run < ? AND error IS NULL GROUP BY problem"
        return dict(self._database.execute(query, (system, runs)))

    def add(self, rows: Iterable[tuple]) -> None:
        """Add rows of system, problem, run, seed, the `Measures` and seconds. They last once they are committed."""
        self._database.executemany(
            f"REPLACE INTO runs ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})", rows
        )

    def commit(self) -> None:
        self._database.commit()

    def table(self, systems: list[int], problems: list[int], runs: int) -> pd.DataFrame:
        """Return the runs of these systems and problems, in their order, with each id replaced by its position."""
        positions, parts = {problem: position for position, problem in enumerate(problems)}, []
        for position, system in enumerate(systems):
            query = f"SELECT {', '.join(_COLUMNS)} FROM runs WHERE system = ? AND run < ?"
            part = pd.read_sql_query(query, self._database, params=(system, runs), dtype=_TYPES)
            part = part[part.problem.isin(positions)]
            parts.append(part.assign(system=position, problem=part.problem.map(positions).astype("int64")))
        return pd.concat(parts).sort_values(["system", "problem", "run"], ignore_index=True)

    def everything(self) -> pd.DataFrame:
        """Return every run, with the names and identities of its system and problem."""
        query = f"""
            SELECT systems.name AS system, problems.name AS problem, {", ".join(_COLUMNS[2:])},
                systems.identity AS system_identity, problems.identity AS problem_identity
            FROM runs JOIN systems ON systems.id = runs.system JOIN problems ON problems.id = runs.problem
            ORDER BY systems.id, problems.id, run
        """
        return pd.read_sql_query(query, self._database, dtype={name: _TYPES[name] for name in _COLUMNS[2:]})


def _is_writable(path: Path) -> bool:
    try:
        check_writable(path)  # Its folder too, where SQLite keeps a journal
    except OSError:
        return False
    return True


def _copy(path: Path, target: sqlite3.Connection) -> None:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True, timeout=1)) as source:
        source.executescript("BEGIN; SELECT 1 FROM sqlite_master")  # `backup` would wait for ever on a file in use.
        source.backup(target)


def _without_source(part: Any) -> Any:
    return {key: each for key, each in part.items() if key != SOURCE} if isinstance(part, dict) else part
