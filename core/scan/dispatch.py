"""Series out to the workers and rows back, with only a few under way at a time."""

import itertools
import json
import operator
import pkgutil
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd
from distributed import Client, Future, KilledWorker, wait

from ..errors import InputError
from .parcel import Parcel
from .row import Row

INSTALLED_PACKAGE = "candlewise.core.scan"
TASKS_PER_THREAD = 3
WORKER_PATIENCE_SECONDS = 60
_BEAT_SECONDS = 0.5
_FETCH_SECONDS = 5


@dataclass(frozen=True)
class Job:
    key: str
    order: str
    table: pd.DataFrame


@dataclass(frozen=True)
class Answer:
    key: str
    row: Row
    lasting: bool
    """False after a crash, which may not happen again."""


def answers(
    client: Client, package: str, parcel: Parcel, jobs: Iterator[Job], beat: Callable[[int], None]
) -> Iterator[Answer]:
    """`package` is this one's name on the workers. `beat` hears their number twice a second."""
    warnings.filterwarnings("ignore", "Sending large graph")  # Weights and bars are meant to travel.
    # Tasks, unlike scattered data, stay on the scheduler, which runs them again when a worker is lost.
    task = client.submit(pkgutil.resolve_name, f"{package}.worker:scan_series")
    model: Future = client.submit(dict, parcel, pure=False)
    running: dict[Future, str] = {}
    last_staffed = time.monotonic()
    try:
        while True:
            threads = client.nthreads()
            room = TASKS_PER_THREAD * max(sum(threads.values()), 1) - len(running)
            for job in itertools.islice(jobs, max(room, 0)):
                running[client.submit(operator.call, task, model, job.order, job.table, pure=False)] = job.key
            if not running:
                return
            if threads:
                last_staffed = time.monotonic()
            elif time.monotonic() - last_staffed > WORKER_PATIENCE_SECONDS:
                raise InputError(
                    f"The cluster has had no worker for {WORKER_PATIENCE_SECONDS} seconds. "
                    "Start one with `dask worker`, and scan again to do what is left."
                )
            beat(len(threads))
            with client.as_current(), suppress(TimeoutError):
                wait(list(running), _BEAT_SECONDS, "FIRST_COMPLETED")
            for future in [each for each in running if each.status in ("finished", "error", "cancelled")]:
                # A result that was lost with its worker stays under way, until another has redone it.
                with suppress(TimeoutError):
                    yield _answer(running[future], future)
                    del running[future]
    except (OSError, CancelledError) as error:
        raise InputError("The scheduler was lost. Scan again to do what is left.") from error


def _answer(key: str, future: Future) -> Answer:
    error = future.exception(_FETCH_SECONDS)
    if isinstance(error, ImportError):
        raise InputError(f"A worker cannot run the scan ({error}). Install Candlewise on every worker.")
    if isinstance(error, KilledWorker):
        return Answer(
            key, {"status": "Several workers died on this series, perhaps for lack of memory."}, False
        )
    if error:
        return Answer(key, {"status": f"An unexpected error: {error!r}"}, False)
    row = json.loads(future.result(_FETCH_SECONDS))
    if "refusal" in row:
        raise InputError(f"A worker cannot run the scan. {row['refusal']}")
    return Answer(key, row, True)
