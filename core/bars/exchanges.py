"""Holidays and early closes, from `exchange_calendars`."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError

WELL_KNOWN = {
    "XNYS": "New York and Nasdaq",
    "CMES": "CME futures",
    "XSHG": "Shanghai and Shenzhen",
    "XHKG": "Hong Kong",
    "XKRX": "Korea",
    "XTKS": "Tokyo",
    "XTAI": "Taiwan",
    "XBOM": "India",
    "XLON": "London",
    "XETR": "Xetra",
    "XPAR": "Paris",
    "XSWX": "Zurich",
    "XTSE": "Toronto",
    "XASX": "Australia",
    "XSAU": "Saudi Arabia",
}


def exchange_codes() -> list[str]:
    import exchange_calendars

    return [*WELL_KNOWN, *sorted(set(exchange_calendars.get_calendar_names(False)) - set(WELL_KNOWN))]


def exchange_code(name: str) -> str:
    """The code for a code in any case, or for an alias such as NYSE."""
    import exchange_calendars

    codes = {known.upper(): known for known in exchange_calendars.get_calendar_names()}
    if name.upper() not in codes:
        raise InputError(f"There is no exchange “{name}”. The codes are {', '.join(exchange_codes())}.")
    return exchange_calendars.resolve_alias(codes[name.upper()])


@lru_cache(maxsize=16)
def calendar_of(exchange: str, years: tuple[int, int] | None = None) -> Any:
    """The library's default span, or as much of `years` as it has holidays for."""
    import exchange_calendars

    if years is None:
        return exchange_calendars.get_calendar(exchange_code(exchange))
    usual = calendar_of(exchange)
    start = max(pd.Timestamp(years[0], 1, 1), usual.bound_min() or pd.Timestamp(1900, 1, 1))
    end = min(pd.Timestamp(years[1], 12, 31), usual.bound_max() or pd.Timestamp(2200, 1, 1))
    month = pd.Timedelta(days=31)
    if start >= end or (start > usual.first_session - month and end < usual.last_session + month):
        return usual
    return type(usual)(start=start, end=end)


def _covering(exchange: str, days: np.ndarray) -> Any:
    first, last = pd.Timestamp(days.min()), pd.Timestamp(days.max())
    usual = calendar_of(exchange)
    if usual.first_session <= first and last <= usual.last_session:
        return usual
    # Whole decades, so that stepping through history does not build a calendar at every step.
    return calendar_of(exchange, (first.year // 10 * 10, last.year // 10 * 10 + 9))


def is_closed(exchange: str, days: np.ndarray) -> np.ndarray:
    """For each date, whether the exchange is known to be shut. Past its records, it is not."""
    sessions = _covering(exchange, days).sessions.to_numpy("datetime64[D]")
    return (days >= sessions[0]) & (days <= sessions[-1]) & ~np.isin(days, sessions)


def is_trading(exchange: str, times: pd.DatetimeIndex, history: pd.DatetimeIndex) -> np.ndarray:
    """For intraday `times` on the clock of `history`: not on a holiday, and not after an early close."""
    calendar = _covering(exchange, times.to_numpy("datetime64[D]"))
    opens, closes = (_since_midnight(hours[-1][1]) for hours in (calendar.open_times, calendar.close_times))

    def from_utc(utc: pd.DatetimeIndex) -> pd.DatetimeIndex:
        return utc.tz_localize("UTC").tz_convert(calendar.tz).tz_localize(None)

    def share_in_hours(local: pd.DatetimeIndex) -> float:
        clock = local - local.normalize()
        return float(np.mean((clock >= opens) & (clock <= closes) & (local.day_of_week < 5)))

    overnight = calendar.open_offset < 0
    if not overnight and share_in_hours(from_utc(history)) > share_in_hours(history):
        times, history = from_utc(times), from_utc(history)
    # An evening's trading belongs to the next day's session.
    days = (times + (pd.Timedelta(days=1) - opens if overnight else pd.Timedelta(0))).normalize()
    trading = ~is_closed(exchange, days.to_numpy("datetime64[D]"))
    if overnight:
        return trading

    early = calendar.closes[calendar.early_closes].dt.tz_convert(calendar.tz).dt.tz_localize(None)
    ends = pd.DatetimeIndex(early.reindex(days))
    clock = history - history.normalize()
    stamped_at_end = (clock == closes).any() and not (clock == opens).any()
    return trading & ~(times > ends if stamped_at_end else times >= ends)


def _since_midnight(clock: Any) -> pd.Timedelta:
    return pd.Timedelta(hours=clock.hour, minutes=clock.minute)
