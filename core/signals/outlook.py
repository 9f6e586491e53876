"""Kronos's view from each bar, as features or as a signal."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..bars.series import PriceSeries
from ..bars.sessions import times_after
from ..errors import InputError
from ..progress import Progress
from .features import WARM_UP
from .store import Store

if TYPE_CHECKING:
    from ..kronos.model import Kronos

LOOKBACK = WARM_UP
PATHS = 32
MAX_ORIGINS = 20_000
ORIGINS_A_PART = 64


def kronos_outlook(
    series: PriceSeries,
    model: "Kronos",
    origins: range,
    horizon: int,
    seed: int,
    store: Store,
    progress: Progress,
) -> pd.DataFrame:
    """At each origin, the `chance` of a higher close after the horizon and the `volatility` until then."""
    require_few_origins(len(origins))
    bars, times = series.bars, pd.DatetimeIndex(series.bars.index)
    finished = store(repr(("outlook", series.digest, series.exchange, model.digest, origins, horizon, seed)))
    starts = range(0, len(origins), ORIGINS_A_PART)
    for start in starts:
        if start in finished:
            continue
        progress(start / len(origins), f"Kronos, forecast {start + 1:,} of {len(origins):,}")
        part = origins[start : start + ORIGINS_A_PART]
        histories = [bars.iloc[origin + 1 - LOOKBACK : origin + 1] for origin in part]
        futures = [times_after(times, origin, horizon, series.exchange) for origin in part]
        closes = model.sample_many(histories, futures, samples=PATHS, seed=seed)[..., 3]
        growth = closes / bars["close"].to_numpy()[part, None, None]
        variance = (np.diff(growth, prepend=1) ** 2).sum(axis=2)
        finished[start] = np.column_stack([(growth[..., -1] > 1).mean(1), variance.mean(1) ** 0.5])
    values = np.concatenate([finished[start] for start in starts])
    return pd.DataFrame(values, times[np.asarray(origins)], ["chance", "volatility"])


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
