"""Kronos's view from each bar, as features or as a signal."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .. import memo
from ..bars.series import PriceSeries
from ..errors import InputError
from ..forecasters import candles
from ..forecasters.kronos import in_workable_units
from ..forecasters.protocol import Window, realised_variance
from ..progress import Progress
from .features import WARM_UP

if TYPE_CHECKING:
    from ..kronos.model import Kronos

LOOKBACK = WARM_UP
PATHS = 32
MAX_ORIGINS = 20_000
BARS_A_PART = 64
"""Origins times the horizon between two reports of progress, which are also the chances to stop."""


def kronos_outlook(
    series: PriceSeries, model: "Kronos", origins: range, horizon: int, seed: int, progress: Progress
) -> pd.DataFrame:
    """At each origin, the `chance` of a higher close after the horizon and the `volatility` until then."""
    require_few_origins(len(origins))
    key = "outlook", series.digest, series.exchange, model.digest, origins, horizon, seed
    views = memo.once(key, lambda: np.empty((0, 2)))
    while len(views) < len(origins):
        progress(len(views) / len(origins), f"Kronos, forecast {len(views) + 1:,} of {len(origins):,}")
        part = origins[len(views) :][: math.ceil(BARS_A_PART / horizon)]
        windows = [Window.at(series, origin, horizon) for origin in part]
        views = memo.keep(key, np.concatenate([views, _views(model, windows, seed)]))
    return pd.DataFrame(views, series.bars.index[np.asarray(origins)], ["chance", "volatility"])


def _views(model: "Kronos", windows: list[Window], seed: int) -> np.ndarray:
    # RawKronos keeps every path, and at this many origins that would push all other work out of the cache.
    histories = [in_workable_units(window.past.iloc[-LOOKBACK:])[0] for window in windows]
    sampled = model.sample_many(histories, [window.future for window in windows], samples=PATHS, seed=seed)
    views = []
    for history, paths in zip(histories, sampled, strict=True):
        last = history["close"].iloc[-1]
        closes = candles.repaired(paths, last)[..., candles.CLOSE]
        views.append([(closes[:, -1] > last).mean(), realised_variance(last, closes).mean() ** 0.5])
    return np.array(views)


def require_few_origins(count: int) -> None:
    if count > MAX_ORIGINS:
        raise InputError(
            f"Kronos would have to forecast from {count:,} bars, and the limit is {MAX_ORIGINS:,}. "
            "Use only the latest bars."
        )


def hindsight_warnings(model: "Kronos", first_signal: pd.Timestamp) -> tuple[str, ...]:
    if model.trained_until is None:
        when = "on bars of unknown dates"
    elif first_signal <= model.trained_until:
        when = (
            f"on bars up to {model.trained_until:%Y-%m-%d} and the signals start on {first_signal:%Y-%m-%d}"
        )
    else:
        return ()
    return (
        f"The Kronos model {model.name} was trained {when}, so it may have seen what it is asked to call.",
    )
