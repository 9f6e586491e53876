"""What the user can decide about a file. Imports nothing heavy, because the command line's help needs it."""

from dataclasses import dataclass
from typing import Literal

DateOrder = Literal["dmy", "mdy", "ymd"]


@dataclass(frozen=True)
class ReadOptions:
    symbol: str | None = None
    """The ticker to take from a file of several."""
    date_order: DateOrder | None = None
    """For dates such as 03/04/2024, where the file itself does not tell."""
    decimal: Literal[".", ","] | None = None
    """For numbers such as 1,234, where the file itself does not tell."""
    columns: tuple[tuple[str, str], ...] = ()
    """Pairs of a role and a heading or column number, such as `("close", "Settle")`."""
    adjusted: bool = False
    """Scale each candle by its adjusted close over its close."""
    adjust_splits: bool = False
    resample: str | None = None
    """A coarser bar size, such as `15min`, `4h`, `1d`, `1w` or `1mo`."""
    exchange: str | None = None
    """A code of `exchange_calendars`, such as `XNYS`, for the holidays ahead."""
