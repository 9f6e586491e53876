"""Fine-tuning in the background, so that it outlasts the page that started it."""

import atexit
import threading
import uuid

from ..errors import InputError
from ..kronos.training.stage import Check
from ..kronos.training.trainer import Trained
from .comparison import Comparison
from .tuning import Request, fine_tune


class _Stopped(Exception):
    pass


class Job:
    """Only its own thread writes to it, so others may read it at any time."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.token = uuid.uuid4().hex
        """Known only to the tab that started it."""
        self.done, self.step = 0.0, "Preparing"
        self.checks: list[Check] = []
        self.resumed_at = 0
        self.trained: Trained | None = None
        self.comparison: Comparison | None = None
        self.error: str | None = None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="fine-tuning", daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    @property
    def stopping(self) -> bool:
        return self._stop.is_set()

    def stop(self) -> None:
        """It ends after the current step, with its state saved. The same request then resumes it."""
        self._stop.set()

    def wait(self, seconds: float | None = None) -> None:
        self._thread.join(seconds)

    def _run(self) -> None:
        try:
            self.comparison = fine_tune(
                self.request,
                self._report,
                self.checks.append,
                lambda step: setattr(self, "resumed_at", step),
                lambda trained: setattr(self, "trained", trained),
            )
        except _Stopped:
            pass
        except InputError as error:
            self.error = str(error)
        except Exception as error:
            self.error = f"Fine-tuning failed unexpectedly: {error!r}. The server's log has the traceback."
            raise

    def _report(self, done: float, step: str) -> None:
        self.done, self.step = done, step
        if self.stopping:
            raise _Stopped


_latest: Job | None = None
_starting = threading.Lock()


def latest() -> Job | None:
    """Of any tab."""
    return _latest


def start(request: Request) -> Job:
    """One at a time, since a run takes every core."""
    global _latest
    with _starting:
        if _latest and _latest.running:
            raise InputError("Another model is being trained. Wait for it to finish, or stop it.")
        _latest = Job(request)
        return _latest


@atexit.register
def _save_before_exit() -> None:
    if _latest:
        _latest.stop()
        _latest.wait(30)
