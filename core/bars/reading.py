"""From a file to a series, with an account of how it was understood."""

import io
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ..errors import InputError
from .options import ReadOptions
from .series import COLUMNS, PriceSeries


@dataclass(frozen=True)
class Reading:
    series: PriceSeries
    notices: list[str]


def read_file(path: str | Path, options: ReadOptions) -> Reading:
    try:
        return read_content(Path(path).read_bytes(), Path(path).name, options)
    except OSError as error:
        raise InputError(f"Could not open {path}: {error.strerror}.") from error


def read_content(content: bytes, name: str, options: ReadOptions) -> Reading:
    table = pd.read_csv(io.BytesIO(content), index_col=0, compression="gzip" if name.endswith("gz") else None)
    table = table.rename(columns=str.lower).filter(COLUMNS).astype(float).dropna()
    table.index = pd.DatetimeIndex(table.index, name="timestamp").as_unit("us")
    bars = table[~table.index.duplicated()].sort_index()
    return Reading(PriceSeries(name.split(".")[0], bars, options.exchange), [])
