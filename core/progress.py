"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Takes the share done (0 to 1) and a few words on the current step. It may raise, to stop the work."""


def silent(done: float, step: str) -> None:
    """The default for callers that show no progress."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """The callback for a stage that spans `start` to `end` of the whole job."""
    return lambda done, step: progress(start + done * (end - start), step)


def named(progress: Progress, step: str) -> Progress:
    """The callback for a stage whose own words would mean little to the user."""
    return lambda done, _: progress(done, step)
