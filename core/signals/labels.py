"""What the members learn to call."""

import numpy as np
import pandas as pd

from .candles import candles
from .features import relative_atr
from .settings import SignalSettings

CLASSES = {"direction": ("Down", "Up"), "barrier": ("No take-profit", "Take-profit first")}


def build_labels(bars: pd.DataFrame, settings: SignalSettings) -> pd.DataFrame:
    """`label` is 1 or 0, and NaN where the horizon runs past the last bar.

    `decided` is false for a 0 that only means that nothing happened: the same close, or no barrier touched.
    """
    prices = candles(bars)
    known = max(len(bars) - settings.horizon, 0)
    if settings.label == "direction":
        outcome = np.sign(prices[3, settings.horizon :] - prices[3, :known])
    else:
        outcome = _first_touch(prices, known, settings)
    outcome = np.pad(outcome, (0, len(bars) - known))
    label = np.where(np.arange(len(bars)) < known, outcome > 0, np.nan)
    return pd.DataFrame({"label": label, "decided": outcome != 0}, bars.index)


def _first_touch(prices: np.ndarray, known: int, settings: SignalSettings) -> np.ndarray:
    """For a long position from each close: 1 for the take-profit, -1 for the stop, 0 for neither."""
    _, high, low, close = prices
    # Where prices stand still, barriers at the close itself would count as touched.
    typical = np.maximum(relative_atr(prices) * settings.horizon**0.5 / 2, 1e-9)
    target = (close * (1 + (settings.profit_barrier or typical)))[:known]
    stop = (close * (1 - (settings.stop_barrier or typical)))[:known]
    outcome = np.zeros(known)
    # Working backwards lets an earlier touch overwrite a later one. Within a bar the stop wins.
    for step in range(settings.horizon, 0, -1):
        outcome[high[step : step + known] >= target] = 1
        outcome[low[step : step + known] <= stop] = -1
    return outcome
