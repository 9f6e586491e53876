"""The FILE argument and the reading options, written once for every command.

A command that works on one series names its first parameter `series`:

    @reads_prices
    def forecast(series: "PriceSeries", horizon: int = 24) -> None: ...

It then takes FILE, `--symbol`, `--date-order` and the rest, and is called with the series, after any
notices about dropped rows have gone to standard error. Import `PriceSeries` under `TYPE_CHECKING`, and
quote no other annotation.

A command that takes several files, or a folder, has a parameter `options` instead:

    @reads_prices
    def finetune(files: list[Path], options: ReadOptions, steps: int = 100) -> None:
        every_series = [open_file(file, options).series for file in files]
"""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ..bars.options import DateOrder, ReadOptions
from ..errors import InputError
from .console import notice

if TYPE_CHECKING:
    from ..bars.reading import Reading

PriceFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="Bars as CSV, Excel or Parquet, plain or in gzip or zip.")
]


def open_file(file: Path, options: ReadOptions) -> "Reading":
    from ..bars.reading import read_file

    reading = read_file(file, options)
    for text in reading.notices:
        notice(f"{file.name}: {text}")
    return reading


def _read_options(
    symbol: Annotated[str | None, typer.Option(help="The ticker to take from a file of several.")] = None,
    date_order: Annotated[
        DateOrder | None, typer.Option(help="The order of day, month and year, where the file is ambiguous.")
    ] = None,
    decimal: Annotated[
        Literal[".", ","] | None, typer.Option(help="The decimal mark, where the file is ambiguous.")
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="ROLE=COLUMN", help="Name a column by hand, as in close=Settle or time=1."),
    ] = None,
    adjusted: Annotated[
        bool, typer.Option("--adjusted", help="Scale the candles to the file's adjusted close.")
    ] = False,
    adjust_splits: Annotated[
        bool, typer.Option("--adjust-splits", help="Back-adjust the splits that the audit finds.")
    ] = False,
    resample: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Merge into coarser bars: 15min, 4h, 1d, 1w, 1mo.")
    ] = None,
    exchange: Annotated[
        str | None, typer.Option(metavar="CODE", help="Take holidays from this exchange, such as XNYS.")
    ] = None,
    repair: Annotated[
        bool, typer.Option("--repair", help="Also drop spikes and stale bars, and mend inconsistent candles.")
    ] = False,
) -> ReadOptions:
    pairs = [text.partition("=") for text in column or []]
    if not all(equals for _, equals, _ in pairs):
        raise InputError("--column takes a role and a column, as in --column close=Settle.")
    columns = tuple((role, heading) for role, _, heading in pairs)
    return ReadOptions(
        symbol, date_order, decimal, columns, adjusted, adjust_splits, resample, exchange, repair
    )


def reads_prices(command: Callable[..., None]) -> Callable[..., None]:
    """Give `command` the reading options, and FILE too if it has a parameter `series`."""
    own = dict(inspect.signature(command).parameters)
    shared = inspect.signature(_read_options).parameters
    wants_options = own.pop("options", None)
    wants_series = own.pop("series", None)
    if wants_series:
        own = {"file": inspect.Parameter("file", inspect.Parameter.KEYWORD_ONLY, annotation=PriceFile), **own}

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        options = _read_options(**{name: arguments.pop(name) for name in shared})
        if wants_options:
            arguments["options"] = options
        if wants_series:
            arguments["series"] = open_file(arguments.pop("file"), options).series
        command(**arguments)

    # Typer builds a command from its signature and annotations.
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own.values(), *shared.values())]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
