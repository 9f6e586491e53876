"""`candlewise` with no command: the dashboard."""

from typing import Annotated

import typer

from ..files import PROJECT_FOLDER


def serve(
    context: typer.Context,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: 8501, or the next free one.")
    ] = None,
) -> None:
    """Kronos forecasts beside their baselines. With no command, serves the dashboard on 127.0.0.1."""
    if context.invoked_subcommand:
        return
    from streamlit.web import cli

    # A flag outranks any Streamlit settings that the user keeps for other apps.
    flags = ["--server.address=127.0.0.1", *([f"--server.port={port}"] if port else [])]
    cli.main(["run", str(PROJECT_FOLDER / "app.py"), *flags])
