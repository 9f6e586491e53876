"""Finished rows on disk, each under a digest of all that it depends on."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..runs.database import opened, to_json

FORMAT_VERSION = 1
SPARE_ENTRIES = 10_000
"""How many to keep beyond those of the latest scan. At the default horizon that is about 40 MB."""
_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS finished (key TEXT PRIMARY KEY, used REAL NOT NULL, value TEXT NOT NULL)"
)


class Ledger:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._recalled: set[str] = set()

    def recall(self, key: str) -> Any:
        """None if there is nothing under the key."""
        self._recalled.add(key)
        found = self._database.execute("SELECT value FROM finished WHERE key = ?", (key,)).fetchone()
        return found and json.loads(found[0])

    def keep(self, key: str, value: object) -> None:
        self._database.execute("REPLACE INTO finished VALUES (?, ?, ?)", (key, time.time(), to_json(value)))

    def prune(self) -> None:
        with self._database as database:
            database.execute("BEGIN IMMEDIATE")
            now = time.time()
            database.executemany(
                "UPDATE finished SET used = ? WHERE key = ?", [(now, k) for k in self._recalled]
            )
            database.execute(
                "DELETE FROM finished WHERE key IN "
                "(SELECT key FROM finished WHERE used != ? ORDER BY used DESC LIMIT -1 OFFSET ?)",
                (now, SPARE_ENTRIES),
            )


@contextmanager
def open_ledger(path: Path) -> Iterator[Ledger]:
    with opened(path, _SCHEMA, FORMAT_VERSION) as database:
        ledger = Ledger(database)
        yield ledger
        ledger.prune()
