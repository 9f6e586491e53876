"""A Dask client: for a private cluster on loopback, or for somebody's scheduler."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster
from distributed.system import MEMORY_LIMIT

from ..errors import InputError

SERIES_TO_PAY_FOR_A_PROCESS = 5
"""A process takes about as long to start as this many series take with the bundled model."""
WORKER_BYTES = 2**30
CONNECT_SECONDS = 10

_NO_EXTRAS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    # Handing each freed array back to the system would take a sixth of a worker's time.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
}
_LEAVE_CTRL_C_TO_US = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"
# Dask limits its workers to one thread each by writing into our own environment.
_OUR_ENVIRONMENT = {
    name: os.environ.get(name)
    for name in (
        *dask.config.get("distributed.nanny.pre-spawn-environ"),
        "PYTHONHASHSEED",
        "__DASK_PARENT_PID",
    )
}


def default_workers(series: int, model_bytes: int, on_gpu: bool) -> int:
    """A worker for each core, as far as there is work and memory for it. One is enough to fill a GPU."""
    fitting = MEMORY_LIMIT // 2 // (WORKER_BYTES + 4 * model_bytes)
    return 1 if on_gpu else max(1, min(CPU_COUNT, series // SERIES_TO_PAY_FOR_A_PROCESS, fitting))


@contextmanager
def local_client(workers: int) -> Iterator[Client]:
    """A lone worker is a thread of this process, which starts at once and samples on every core."""
    # `silence_logs` alone ends with the first of two scans that overlap.
    logging.getLogger("distributed").setLevel(logging.ERROR)
    with dask.config.set(_NO_EXTRAS):
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=workers > 1,
            host="127.0.0.1",
            # Throwaway keys, or any user of this machine could run code through the scheduler.
            security=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            memory_limit=0,
            preload=[_LEAVE_CTRL_C_TO_US] * (workers > 1),
            silence_logs=logging.CRITICAL,
        )
    try:
        with cluster, Client(cluster, set_as_default=False) as client:
            yield client
    finally:
        for name, value in _OUR_ENVIRONMENT.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def remote_client(address: str) -> Client:
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"Could not reach a Dask scheduler at {address} ({error}). "
            "Give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from error
