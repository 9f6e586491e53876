"""What the members see. A bar's features depend on that bar and earlier ones only."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import talib

from .candles import candles

WARM_UP = 64
"""Bars at the start whose features are incomplete. Nothing trains on them."""

RETURN_SPANS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 24, 48)


class Feature(NamedTuple):
    name: str
    values: pd.Series | np.ndarray
    in_sequence: bool = False


class Features(NamedTuple):
    """The trees get the whole `table`, and the LSTM its `sequence_columns`."""

    table: pd.DataFrame
    sequence_columns: list[str]


def build_features(
    bars: pd.DataFrame, microstructure: bool = True, outlook: pd.DataFrame | None = None
) -> Features:
    """`outlook` holds Kronos's `chance` and `volatility` at each bar."""
    prices = candles(bars)
    # TA-Lib takes very small numbers for zero, and some coins cost 1e-8.
    prices = prices / prices[3, 0]
    volume = pd.Series(bars["volume"].to_numpy(float)).fillna(0).clip(lower=0) if "volume" in bars else None

    with np.errstate(divide="ignore", invalid="ignore"):
        found = [*_moves(prices), *_indicators(prices), *_clock(pd.DatetimeIndex(bars.index))]
        if volume is not None:
            found += _volume_ratios(volume)
        if microstructure:
            found += _microstructure(prices, volume)
    if outlook is not None:
        outlook = outlook.reindex(bars.index)
        found.append(Feature("Kronos's chance of a rise", outlook["chance"] - 0.5, True))
        found.append(Feature("Kronos's expected volatility", outlook["volatility"], True))

    # Flat stretches and bars with no trades give 0/0, and zero is neutral for every such ratio.
    columns = {
        name: np.nan_to_num(np.asarray(values, np.float32), posinf=0, neginf=0) for name, values, _ in found
    }
    return Features(pd.DataFrame(columns, bars.index), [each.name for each in found if each.in_sequence])


def relative_atr(prices: np.ndarray) -> np.ndarray:
    _, high, low, close = prices
    return talib.ATR(high, low, close, 14) / close


def _moves(prices: np.ndarray) -> Iterator[Feature]:
    opening, high, low, close = (pd.Series(row) for row in np.log(prices))
    for span in RETURN_SPANS:
        yield Feature(f"{span}-bar return", close.diff(span), span <= 6 or span in (12, 24))
    volatility = {span: close.diff().rolling(span).std() for span in (6, 24, 60)}
    for span, values in volatility.items():
        yield Feature(f"{span}-bar volatility", values, span == 24)
    yield Feature("Short over long volatility", volatility[6] / volatility[60] - 1)
    yield Feature("Bar's range", high - low)
    yield Feature("Bar's body", close - opening, True)
    yield Feature("Upper wick", high - np.maximum(opening, close))
    yield Feature("Lower wick", np.minimum(opening, close) - low)
    yield Feature("Opening gap", opening - close.shift())


def _indicators(prices: np.ndarray) -> Iterator[Feature]:
    _, high, low, close = prices
    yield Feature("RSI (7)", talib.RSI(close, 7) - 50)
    yield Feature("RSI (14)", talib.RSI(close, 14) - 50, True)
    line, _, histogram = talib.MACD(close, 12, 26, 9)
    yield Feature("MACD", line / close)
    yield Feature("MACD histogram", histogram / close, True)
    upper, middle, lower = talib.BBANDS(close, 20, 2, 2)
    yield Feature("Bollinger position", (close - middle) / (upper - lower), True)
    yield Feature("Bollinger width", (upper - lower) / middle)
    yield Feature("ATR", relative_atr(prices), True)
    yield Feature("ADX", talib.ADX(high, low, close, 14))
    yield Feature("Williams %R", talib.WILLR(high, low, close, 14) + 50)
    for span in 10, 50:
        yield Feature(f"Distance from the {span}-bar mean", close / talib.SMA(close, span) - 1)


def _clock(times: pd.DatetimeIndex) -> Iterator[Feature]:
    time_of_day = 2 * np.pi * (times.hour * 60 + times.minute).to_numpy() / (24 * 60)
    weekday = 2 * np.pi * times.day_of_week.to_numpy() / 7
    yield Feature("Time of day (sine)", np.sin(time_of_day), True)
    yield Feature("Time of day (cosine)", np.cos(time_of_day), True)
    yield Feature("Weekday (sine)", np.sin(weekday))
    yield Feature("Weekday (cosine)", np.cos(weekday))


def _volume_ratios(volume: pd.Series) -> Iterator[Feature]:
    for span in 5, 20:
        yield Feature(f"Volume over its {span}-bar mean", _relative(volume, span) - 1, span == 20)


def _microstructure(prices: np.ndarray, volume: pd.Series | None) -> Iterator[Feature]:
    _, high, low, close = prices
    # Bars do not say who bought. A close near the high is taken as a sign that buyers led.
    imbalance = pd.Series((2 * close - high - low) / (high - low), dtype=float).fillna(0)
    if volume is not None:
        relative_volume = _relative(volume, 20).fillna(1)
        imbalance *= relative_volume
        yield Feature("Volume acceleration", relative_volume.diff().diff(), True)
    yield Feature("Order imbalance (estimate)", imbalance, True)
    yield Feature("10-bar order imbalance (estimate)", imbalance.rolling(10).mean())
    moves = pd.Series(np.diff(np.log(close), prepend=np.nan), dtype=float)
    yield Feature("Price acceleration", moves.diff(), True)
    efficiency = moves.rolling(10).sum().abs() / moves.abs().rolling(10).sum()
    yield Feature("Price efficiency", efficiency.clip(0, 1), True)


def _relative(volume: pd.Series, span: int) -> pd.Series:
    return (volume / volume.rolling(span).mean()).clip(0, span)
