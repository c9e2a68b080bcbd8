"""The study file: one SQLite database, which is whole after any crash."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, Self

import pandas as pd

from mgp.files import check_writable
from mgp.identity import SOURCE, rewritten
from mgp.studies.measures import Measures, unpacked
from mgp.studies.settings import varied
from mgp.studies.upgrades import UPGRADES

FORMAT_VERSION = 4
_APPLICATION_ID = int.from_bytes(b"mgpS")
_ROWS_AT_ONCE = 100_000  # As Python objects, rows take ten times the memory that they do in a table.

_SCHEMA = f"""
BEGIN;
CREATE TABLE systems (id INTEGER PRIMARY KEY, name TEXT, identity TEXT, settings TEXT, UNIQUE (name, identity));
CREATE TABLE problems (id INTEGER PRIMARY KEY, name TEXT, identity TEXT, UNIQUE (name, identity));
CREATE TABLE runs (
    system INTEGER REFERENCES systems, problem INTEGER REFERENCES problems, run INTEGER, seed INTEGER,
    success INTEGER, nbrf REAL, evaluations INTEGER, r2 REAL, size INTEGER, error TEXT, seconds REAL,
    correlation REAL, raw_error REAL, train_rmse REAL, test_rmse REAL, extras TEXT,
    PRIMARY KEY (system, problem, run)
) WITHOUT ROWID;
CREATE TABLE details (system INTEGER, problem INTEGER, run INTEGER, details BLOB, UNIQUE (system, problem, run));
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""

# The details are long, and have a table of their own so that the rest can be read without them.
_COLUMNS = ("system", "problem", "run", "seed", *Measures._fields[:-1], "seconds")
_TYPES = (
    dict.fromkeys(("system", "problem", "run", "seed"), "int64")
    | dict.fromkeys(("nbrf", "r2", "correlation", "raw_error", "train_rmse", "test_rmse", "seconds"), "float64")
    | {"success": "boolean", "evaluations": "Int64", "size": "Int64", "error": "string", "extras": "string"}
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

    def describe(self, settings: Mapping[int, Mapping[str, Any]]) -> None:
        """Note the settings of each system, by its id, unless they are there already."""
        query = "UPDATE systems SET settings = ? WHERE id = ? AND settings IS NULL"
        self._database.executemany(query, ((json.dumps(each), system) for system, each in settings.items()))

    def runs_done(self, system: int, problem: int) -> set[int]:
        query = "SELECT run FROM runs WHERE system = ? AND problem = ? AND error IS NULL"
        return {run for (run,) in self._database.execute(query, (system, problem))}

    def count_done(self, system: int, runs: int) -> dict[int, int]:
        """Count, for each problem, how many of a system's first `runs` are there and did not raise."""
        query = "SELECT problem, count(*) FROM runs WHERE system = ? AND run < ? AND error IS NULL GROUP BY problem"
        return dict(self._database.execute(query, (system, runs)))

    def add(self, rows: Iterable[tuple]) -> None:
        """Add rows of system, problem, run, seed, the `Measures` and seconds. They last once they are committed."""
        rows = list(rows)
        self._database.executemany(
            f"REPLACE INTO runs ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})",
            (row[:-2] + row[-1:] for row in rows),
        )
        details = ((*row[:3], row[-2]) for row in rows if row[-2])
        self._database.executemany("REPLACE INTO details VALUES (?, ?, ?, ?)", details)

    def commit(self) -> None:
        self._database.commit()

    def table(self, systems: list[int], problems: list[int], runs: int, details: bool = False) -> pd.DataFrame:
        """Return the runs of these systems and problems, in their order, with each id replaced by its position."""
        wanted = f"system IN ({', '.join(map(str, systems))}) AND problem IN ({', '.join(map(str, problems))})"
        query = f"SELECT {', '.join(_COLUMNS)}{_from_runs(details)} WHERE {wanted} AND run < ?"
        parts = pd.read_sql_query(query, self._database, params=(runs,), dtype=_TYPES, chunksize=_ROWS_AT_ONCE)
        table = pd.concat(map(_with_extras, parts), ignore_index=True)
        table = self._with_settings(table, table.system, systems)
        for column, ids in (("system", systems), ("problem", problems)):
            table[column] = pd.Index(ids).get_indexer(table[column])
        return table.sort_values(["system", "problem", "run"], ignore_index=True)

    def everything(self, details: bool = False) -> pd.DataFrame:
        """Return every run, with the names and identities of its system and problem."""
        query = f"""
            SELECT systems.name AS system, problems.name AS problem, {", ".join(_COLUMNS[2:])}, systems.id AS id,
                systems.identity AS system_identity, problems.identity AS problem_identity
            {_from_runs(details)} JOIN systems ON systems.id = runs.system JOIN problems ON problems.id = runs.problem
            ORDER BY systems.id, problems.id, run
        """
        types = {name: _TYPES[name] for name in _COLUMNS[2:]}
        table = pd.read_sql_query(query, self._database, dtype=types)
        ids = table.pop("id")
        return self._with_settings(_with_extras(table), ids, ids.unique().tolist())

    def _with_settings(self, table: pd.DataFrame, ids: pd.Series, systems: list[int]) -> pd.DataFrame:
        """Add a column for each setting in which the `systems` differ. `ids` has each row's system."""
        stored = dict(self._database.execute("SELECT id, settings FROM systems"))
        settings = varied({system: json.loads(stored[system] or "{}") for system in systems})
        return _joined(table, settings.reindex(ids).set_axis(table.index), "setting_")


def _from_runs(details: bool) -> str:
    return ", details FROM runs LEFT JOIN details USING (system, problem, run)" if details else " FROM runs"


def _with_extras(table: pd.DataFrame) -> pd.DataFrame:
    """Give a column to each thing that the runs returned, in place of the columns that hold them packed."""
    extras = pd.DataFrame(json.loads(f"[{','.join(table.pop('extras').fillna('{}').tolist())}]"), table.index)
    if "details" in table:
        details = pd.DataFrame(list(map(unpacked, table.pop("details"))), table.index)
        extras = extras.combine_first(details)[extras.columns.union(details.columns, sort=False)]
    return _joined(table, extras, "result_")


def _joined(table: pd.DataFrame, more: pd.DataFrame, prefix: str) -> pd.DataFrame:
    """Put further columns beside a table. One whose name is taken gets the prefix."""
    return pd.concat([table, more.rename(columns=lambda name: prefix * (name in table) + name)], axis=1)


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
