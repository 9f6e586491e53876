"""Reading, auditing and repairing bars, and their trading sessions."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from .options import ReadOptions

if TYPE_CHECKING:
    import pandas as pd


def read_bars(path: str | Path, symbol: str | None = None, **options: Any) -> "pd.DataFrame":
    """The bars of a price file, oldest first, in its own wall-clock time. `options` are `ReadOptions`'."""
    from .reading import read_file

    return read_file(path, ReadOptions(symbol, **options)).series.bars
