"""Options that every command which runs Kronos shares."""

from typing import Annotated

import typer

from ..forecasters.settings import ForecastSettings

DEFAULTS = ForecastSettings()

Model = Annotated[
    str,
    typer.Option(
        help="bundled (our own small model with the Kronos architecture, not the official weights), "
        "the official mini, small or base, or a folder."
    ),
]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")]
Lookback = Annotated[int, typer.Option(help="Bars that the model sees.")]
Horizon = Annotated[int, typer.Option(help="Bars to forecast.")]
Samples = Annotated[int, typer.Option(help="Paths to sample.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
Temperature = Annotated[float, typer.Option(help="Below 1 narrows the raw bands.")]
TopP = Annotated[float, typer.Option(help="Below 1 drops unlikely tokens, which narrows the raw bands.")]
AverageSpan = Annotated[int, typer.Option("--ma-window", help="Bars in the moving average.")]
Raw = Annotated[bool, typer.Option("--raw", help="The model's own view, without calibration.")]
Origin = Annotated[
    str | None,
    typer.Option(
        metavar="TIME", help="The last bar that may be seen, as in 2024-06-28T15:30. Default: the last."
    ),
]
