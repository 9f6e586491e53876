"""Times that users type, and the bars that they mean."""

import pandas as pd

from .bars.series import PriceSeries
from .errors import InputError


def parse_time(time: pd.Timestamp | str, name: str) -> pd.Timestamp:
    """In the file's own wall-clock time. Only ISO 8601 is read, since 03/04/2024 could be either month."""
    try:
        parsed = pd.to_datetime(time, format="ISO8601")
    except ValueError:
        parsed = pd.NaT  # type: ignore[assignment]
    if pd.isna(parsed):
        raise InputError(f"{name} must be a time such as 2024-06-28 or 2024-06-28 15:30, not {time!r}.")
    return parsed.tz_localize(None).as_unit("us")


def position_at(series: PriceSeries, time: pd.Timestamp | str, name: str) -> int:
    """The last bar at or before `time`, or -1."""
    return int(series.bars.index.searchsorted(parse_time(time, name), "right")) - 1
