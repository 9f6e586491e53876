"""The prices that features, labels and fills are worked out from."""

import numpy as np
import pandas as pd

from ..bars.series import PRICES
from ..errors import InputError


def candles(bars: pd.DataFrame) -> np.ndarray:
    """Rows of opens, highs, lows and closes. A high or low is widened to take in the rest of its bar."""
    prices = bars[PRICES].to_numpy(float)
    unusable = ~(np.isfinite(prices) & (prices > 0)).all(axis=1)
    if unusable.any():
        raise InputError(
            f"The bar at {bars.index[unusable][0]} has a price that is missing, zero or negative "
            f"({unusable.sum():,} such in all). Repair or remove these bars first."
        )
    return np.array([prices[:, 0], prices.max(axis=1), prices.min(axis=1), prices[:, 3]])
