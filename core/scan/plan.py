"""Which series a scan has, and which of them are still to do."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from ..bars.series import digest_of
from ..bars.unpacking import without_extensions
from ..errors import InputError
from ..kronos.model import Kronos
from ..runs.database import fingerprint, to_json
from .dispatch import Answer, Job
from .ledger import Ledger
from .parcel import identity
from .row import Row
from .settings import ScanSettings
from .sources import Source, tickers_in
from .worker import RELEASE


class Plan:
    """A file whose bytes are known is not even parsed. In one that changed, only the changed tickers run."""

    def __init__(
        self, sources: Sequence[Source], model: Kronos, settings: ScanSettings, ledger: Ledger
    ) -> None:
        self._sources, self._settings, self._ledger = sources, settings, ledger
        self._order = {"release": RELEASE, "settings": asdict(settings)}
        self._basis = fingerprint(self._order, identity(model))
        self._keys: dict[int, dict[str, str]] = {}
        """For each source that has been looked into, the key of each symbol."""
        self._rows: dict[str, Row | None] = {}
        """None while a series is under way."""
        self._unread: list[int] = []
        self.computed = 0

    def look_up(self, place: int) -> None:
        """Call it for each source before `jobs`."""
        try:
            keys = self._ledger.recall(self._file_key(place, self._sources[place].read()))
        except InputError:
            keys = None
        rows = {key: self._ledger.recall(key) for key in (keys or {}).values()}
        if keys and all(rows.values()):
            self._keys[place] = keys
            self._rows |= rows
        else:
            self._unread.append(place)

    def jobs(self) -> Iterator[Job]:
        """Reads one file at a time, as its series are asked for."""
        while self._unread:
            yield from self._jobs_of(self._unread.pop(0))

    def finish(self, answer: Answer) -> None:
        if answer.lasting:
            self._ledger.keep(answer.key, answer.row)
        self._rows[answer.key] = answer.row
        self.computed += 1

    @property
    def total(self) -> int:
        """A file counts as one series until it has been read."""
        return len(self._rows) + len(self._unread)

    @property
    def done(self) -> int:
        return sum(row is not None for row in self._rows.values())

    def rows(self) -> list[Row]:
        return [
            {"symbol": symbol, "file": self._sources[place].name, "source": place, **(self._rows[key] or {})}
            for place, keys in sorted(self._keys.items())
            for symbol, key in keys.items()
        ]

    def _jobs_of(self, place: int) -> list[Job]:
        source = self._sources[place]
        try:
            content = source.read()
            tickers = tickers_in(content, source.name, self._settings.reading)
        except InputError as error:
            self._keys[place] = {without_extensions(source.name): f"unreadable {place}"}
            self._rows[f"unreadable {place}"] = {"status": str(error)}
            return []
        jobs, self._keys[place] = [], {}
        for symbol, rows in tickers.items():
            key = self._keys[place][symbol] = fingerprint(
                self._basis, symbol, rows.notices, digest_of(rows.table)
            )
            if key not in self._rows:
                self._rows[key] = self._ledger.recall(key)
                if self._rows[key] is None:
                    order = to_json({**self._order, "symbol": symbol, "notices": rows.notices})
                    jobs.append(Job(key, order, rows.table))
        self._ledger.keep(self._file_key(place, content), self._keys[place])
        return jobs

    def _file_key(self, place: int, content: bytes) -> str:
        return fingerprint(self._basis, self._sources[place].name, hashlib.sha256(content).hexdigest())
