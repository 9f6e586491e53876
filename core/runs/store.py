"""Where runs are kept: a row of JSON in `runs.sqlite`, and a folder of Parquet tables for each.

The tables are written first and the row last, so a run that is listed is whole. docs/saved-runs.md fixes
the format: a change to it needs a new `FORMAT_VERSION`, and must still open the older ones.
"""

import io
import json
import secrets
import shutil
import sqlite3
import zipfile
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from ..errors import InputError
from ..files import user_folder, write_atomically
from ..tables import to_csv
from .database import fingerprint, opened, to_json

FORMAT_VERSION = 1
_SCHEMA = """CREATE TABLE IF NOT EXISTS runs (
    id TEXT PRIMARY KEY, saved_at TEXT NOT NULL, fingerprint TEXT NOT NULL UNIQUE, record TEXT NOT NULL
)"""


@dataclass(frozen=True, kw_only=True)
class Record:
    """All of a run but its tables, as plain values."""

    kind: str
    """forecast, evaluation or backtest."""
    series: str
    data: dict[str, Any]
    model: dict[str, Any] | None
    settings: dict[str, Any]
    conclusion: str
    figures: dict[str, Any]
    details: dict[str, Any]
    release: str


@dataclass(frozen=True, kw_only=True)
class Run(Record):
    id: str
    saved_at: datetime


class Store:
    """Safe to use from several threads and processes at once."""

    def __init__(self, folder: Path | str | None = None) -> None:
        self.folder = user_folder() / "runs" if folder is None else Path(folder)

    def add(self, record: Record, tables: dict[str, pd.DataFrame]) -> Run:
        """Saving the same run again returns the first, so that it counts once in a track record."""
        run_id = f"r{secrets.token_hex(5)}"  # The letter keeps a spreadsheet from reading a number.
        mark = fingerprint(asdict(record))
        with self._database() as database:
            try:
                self._write_tables(run_id, tables)
                database.execute(
                    "INSERT INTO runs VALUES (?, ?, ?, ?) ON CONFLICT (fingerprint) DO NOTHING",
                    (run_id, datetime.now(UTC).isoformat(), mark, to_json(asdict(record))),
                )
            finally:
                if not self._select(database, "WHERE id = ?", run_id):
                    shutil.rmtree(self.folder / run_id, ignore_errors=True)
            return self._select(database, "WHERE fingerprint = ?", mark)[0]

    def runs(self) -> list[Run]:
        """Newest first."""
        with self._database() as database:
            return self._select(database, "ORDER BY saved_at DESC")

    def run(self, run_id: str) -> Run:
        with self._database() as database:
            if found := self._select(database, "WHERE id = ?", run_id):
                return found[0]
        raise InputError(f"There is no saved run {run_id} in {self.folder}.")

    def table(self, run: Run, name: str) -> pd.DataFrame:
        path = self.folder / run.id / f"{name}.parquet"
        try:
            return pd.read_parquet(io.BytesIO(path.read_bytes()))
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"{path} is missing or damaged. Restore it, or delete the run.") from error

    def export(self, run: Run) -> bytes:
        """A zip of `run.json` and each table as CSV."""
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("run.json", to_json({"format_version": FORMAT_VERSION, **asdict(run)}, indent=2))
            for path in sorted((self.folder / run.id).glob("*.parquet")):
                archive.writestr(f"{path.stem}.csv", to_csv(self.table(run, path.stem)))
        return file.getvalue()

    def delete(self, run: Run) -> None:
        with self._database() as database:
            database.execute("DELETE FROM runs WHERE id = ?", (run.id,))
        shutil.rmtree(self.folder / run.id, ignore_errors=True)

    def _database(self) -> AbstractContextManager[sqlite3.Connection]:
        return opened(self.folder / "runs.sqlite", _SCHEMA, FORMAT_VERSION)

    def _select(self, database: sqlite3.Connection, clause: str, *values: str) -> list[Run]:
        rows = database.execute(f"SELECT id, saved_at, record FROM runs {clause}", values).fetchall()
        try:
            runs = [
                Run(id=run_id, saved_at=datetime.fromisoformat(saved_at), **json.loads(record))
                for run_id, saved_at, record in rows
            ]
        except (TypeError, ValueError) as error:
            raise InputError(f"A run in {self.folder} is damaged: {error}.") from error
        # An id names a folder that `delete` removes, and a store may have come from somebody else.
        if odd := [run.id for run in runs if not run.id.isalnum()]:
            raise InputError(f"A run in {self.folder} is damaged: {odd[0]!r} is not an id.")
        return runs

    def _write_tables(self, run_id: str, tables: dict[str, pd.DataFrame]) -> None:
        try:
            (self.folder / run_id).mkdir()
        except OSError as error:
            raise InputError(f"Could not write in {self.folder}: {error.strerror}.") from error
        for name, table in tables.items():
            columns = table.reset_index(drop=not any(table.index.names))
            content = columns.to_parquet(index=False, compression="zstd")
            write_atomically(self.folder / run_id / f"{name}.parquet", content)
