"""Notices and progress go to standard error, which leaves standard output to the data."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ..progress import Progress


def notice(text: str) -> None:
    print(text, file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn()
    label = progress.TextColumn("{task.description}", markup=False)
    with progress.Progress(
        *columns,
        label,
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("", total=1)
        yield lambda done, step: bar.update(task, completed=done, description=step)
