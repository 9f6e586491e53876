"""Options that several commands share, written once."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any

Command = Callable[..., Any]


def fills(name: str, build: Command, without: Collection[str] = ()) -> Callable[[Command], Command]:
    """The command takes `build`'s parameters in place of `name`, and gets its result under that name."""
    shared = {key: each for key, each in inspect.signature(build).parameters.items() if key not in without}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> Any:
            built = build(**{key: arguments.pop(key) for key in shared})
            return command(**arguments, **{name: built})

        # Typer builds a command from its signature and annotations.
        own = [each for each in inspect.signature(command).parameters.values() if each.name != name]
        parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared.values())]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate
