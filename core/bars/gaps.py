"""Bars that should be there and are not."""

import numpy as np

from . import exchanges
from .sessions import MONTH, size_of
from .timetable import DAY, HOUR, trading_weekdays, weekday_of

_COMPARED_DAYS = np.array([-14, -7, -2, -1, 1, 2, 7, 14])


def find_gaps(ticks: np.ndarray, exchange: str | None) -> tuple[np.ndarray, list[str]]:
    """The positions of the bars that follow a gap, and what each lacks. `ticks` are ascending and unique."""
    size = size_of(ticks)
    steps = np.diff(ticks)
    if size > DAY:
        # One closed week is a holiday.
        before = np.flatnonzero(steps > size * (1.6 if size >= MONTH else 2.6))
        return before + 1, [_missing(round(step / size) - 1, "bar") for step in steps[before]]

    before = np.flatnonzero(steps > 1.5 * size)
    if not len(before):
        return before, []
    start, end = ticks[before], ticks[before + 1]
    days = (
        ticks // DAY if size == DAY else np.concatenate([ticks[:: max(HOUR // size, 1)], start, end]) // DAY
    )
    weekdays = trading_weekdays(days)
    lost_days = _lost_days(start // DAY, end // DAY, weekdays, exchange)
    lost_bars = np.zeros_like(lost_days) if size == DAY else _lost_bars(ticks, start, end, size, weekdays[5])
    found = (lost_days > 0) | (lost_bars > 0)
    return before[found] + 1, [
        _missing(whole, "trading day") if whole else _missing(bars, "bar")
        for whole, bars in zip(lost_days[found], lost_bars[found], strict=True)
    ]


def _missing(count: int, thing: str) -> str:
    return f"{count:,} {thing}{' is' if count == 1 else 's are'} missing before this bar."


def _lost_days(start: np.ndarray, end: np.ndarray, weekdays: np.ndarray, exchange: str | None) -> np.ndarray:
    days = np.arange(start[0], end[-1] + 1)
    expected = weekdays[weekday_of(days)]
    if exchange:
        expected &= ~exchanges.is_closed(exchange, days.astype("datetime64[D]"))
    so_far = np.append(0, expected.cumsum())
    lost = np.maximum(so_far[end - days[0]] - so_far[start + 1 - days[0]], 0)
    # A holiday week, such as China's, often takes a sixth weekday.
    return lost if exchange else np.where(lost > max(6, weekdays.sum()), lost, 0)


def _lost_bars(
    ticks: np.ndarray, start: np.ndarray, end: np.ndarray, size: int, weekends: bool
) -> np.ndarray:
    """A hole is a gap if the same hours were traded in full on most nearby days.

    Nights, lunch breaks and early closes are not, however the market's hours have changed over the years.
    """
    lost = np.round((end - start) / size).astype(int) - 1
    full = compared = np.zeros(len(start), int)
    for shift in _COMPARED_DAYS * DAY:
        first, last = np.searchsorted(ticks, start + shift), np.searchsorted(ticks, end + shift, "right")
        traded = (last > first) & (start + shift >= ticks[0]) & (end + shift <= ticks[-1])
        compared = compared + traded
        full = full + (traded & (last - first >= lost + 2))
    hour = start % DAY / HOUR
    lunch = (hour >= 10.9) & (hour <= 12.5) & (end - start >= HOUR)
    is_gap = np.where(compared > 0, 2 * full > compared, (end - start < 4 * HOUR) & ~lunch)

    clocks_went_forward = (weekday_of(end // DAY) == 6) & (end - start == size + HOUR) & (hour < 3)
    is_gap &= ~(
        clocks_went_forward & ((end // DAY).astype("datetime64[D]").astype("M8[M]").view(int) % 12 == 2)
    )
    if not weekends:
        is_gap &= end - start < 12 * HOUR  # A day off is a holiday.
        is_gap &= ~_near_year_end(start)
    # A thin market has no bar where it had no trade. There, only unusually long holes count.
    if is_gap.sum() > max(10, 0.005 * len(ticks)):
        is_gap &= lost > 3 * np.quantile(lost[is_gap], 0.9)
    return np.where(is_gap, lost, 0)


def _near_year_end(ticks: np.ndarray) -> np.ndarray:
    days = (ticks // DAY).astype("datetime64[D]")
    to_new_year = ((days - 1).astype("datetime64[Y]") + 1 - days).astype(int)
    return np.isin(to_new_year, [0, 1, 7, 8])
