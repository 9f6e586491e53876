"""Seeded, made-up bars."""

import numpy as np
import pandas as pd


def random_walk(count=600, seed=0, freq="B", start="2015-01-01", volatility=0.01, volume=True):
    """Consistent candles with no drift and nothing to predict."""
    random = np.random.default_rng(seed)
    ticks = 100 * np.exp(random.normal(0, volatility / 8**0.5, count * 8).cumsum()).reshape(count, 8)
    bars = pd.DataFrame(
        {"open": ticks[:, 0], "high": ticks.max(1), "low": ticks.min(1), "close": ticks[:, -1]},
        index=pd.date_range(start, periods=count, freq=freq, name="timestamp", unit="us"),
    )
    return bars.assign(volume=random.lognormal(10, 0.4, count).round()) if volume else bars
