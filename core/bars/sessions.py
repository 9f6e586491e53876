"""When the next bars will be."""

import pandas as pd


def bar_size(times: pd.DatetimeIndex) -> pd.Timedelta:
    return pd.Timedelta(times[-2000:].to_series().diff().median())


def bar_label(times: pd.DatetimeIndex) -> str:
    """An adjective for the bar size, such as "5-minute" or "daily"."""
    minutes = bar_size(times) // pd.Timedelta(minutes=1)
    return "daily" if minutes == 1440 else f"{minutes}-minute"


def bars_per_year(times: pd.DatetimeIndex) -> float:
    return (len(times) - 1) / ((times[-1] - times[0]) / pd.Timedelta(days=365.25))


def future_times(times: pd.DatetimeIndex, horizon: int, exchange: str | None = None) -> pd.DatetimeIndex:
    """The times of the `horizon` bars after the last of `times`."""
    size = "B" if bar_label(times) == "daily" else bar_size(times)
    return pd.date_range(times[-1], periods=horizon + 1, freq=size, name="timestamp", unit="us")[1:]


def times_after(
    times: pd.DatetimeIndex, origin_position: int, horizon: int, exchange: str | None = None
) -> pd.DatetimeIndex:
    """The `horizon` times after `times[origin_position]`: the file's own, continued past its end."""
    known = times[origin_position + 1 : origin_position + 1 + horizon]
    if len(known) == horizon:
        return known
    return pd.DatetimeIndex(known.append(future_times(times, horizon - len(known), exchange)))
