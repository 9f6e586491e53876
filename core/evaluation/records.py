"""What every score and chart derives from: a row for each forecaster, lookback, origin and step."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .. import memo
from ..bars.series import PriceSeries
from ..forecasters.calibrated import CalibratedKronos
from ..forecasters.kronos import RawKronos
from ..forecasters.lineup import lineup
from ..forecasters.protocol import QUANTILES, FitFailed, Forecaster, Window, realised_variance
from ..forecasters.simple import recent_variance
from ..progress import Progress, part_of
from .metrics import crps
from .settings import EvaluationSettings

if TYPE_CHECKING:
    from ..kronos.model import Kronos

_SAID = ["point", *QUANTILES, "variance", "median_variance", "crps", "inconsistent_rate"]
_CHUNK_BARS = 500_000
"""Sampled bars to hold at a time, which is well within the cache."""


def run_windows(
    series: PriceSeries,
    model: "Kronos",
    settings: EvaluationSettings,
    origins: Sequence[int],
    progress: Progress,
) -> tuple[pd.DataFrame, dict[str, list[FitFailed]]]:
    """The records, and each forecaster's failures. A failed window has no rows under that forecaster."""
    horizon, closes = settings.forecast.horizon, series.bars["close"].to_numpy()
    windows = [Window.at(series, origin, horizon) for origin in origins]
    actual = np.stack([closes[origin + 1 : origin + 1 + horizon] for origin in origins])
    size = int(np.clip(_CHUNK_BARS // (settings.forecast.samples * horizon), 1, 16))
    total = len(settings.by_lookback) * len(windows)
    tables, failures = [], {}
    for place, (lookback, forecast_settings) in enumerate(settings.by_lookback.items()):
        chosen = [
            each for name, each in lineup(model, forecast_settings).items() if name in settings.forecasters
        ]
        said = np.full((len(chosen), len(windows), horizon, len(_SAID)), np.nan)
        for start in range(0, len(windows), size):
            chunk = range(start, min(start + size, len(windows)))
            done = place * len(windows) + start
            step = f"Window {done + 1} of {total}"
            within = part_of(
                lambda share, _, step=step: progress(share, step), done / total, (done + len(chunk)) / total
            )  # type: ignore[misc]
            for row, forecaster in enumerate(chosen):
                new = [windows[at] for at in chunk if memo.recall(_key(forecaster, windows[at])) is None]
                if new and isinstance(forecaster, RawKronos | CalibratedKronos):
                    forecaster.prepare(new, part_of(within, row / len(chosen), (row + 1) / len(chosen)))
                elif new:
                    within(row / len(chosen), "")
                for at in chunk:
                    try:
                        said[row, at] = _said(forecaster, windows[at], actual[at])
                    except FitFailed as failure:
                        failures.setdefault(forecaster.name, {})[at] = failure
        known = _what_happened(windows, actual, lookback)
        for forecaster, values in zip(chosen, said, strict=True):
            columns = dict(zip(_SAID, values.reshape(-1, len(_SAID)).T, strict=True))
            table = pd.DataFrame({"forecaster": forecaster.name, "lookback": lookback, **known, **columns})
            tables.append(table.dropna(subset="point"))
    records = pd.concat(tables, ignore_index=True)
    leading = ["forecaster", "lookback", "origin", "step", "actual", *_SAID]
    return (
        records[[*leading, *records.columns.drop(leading)]],
        {name: list(failed.values()) for name, failed in failures.items()},
    )


def _key(forecaster: Forecaster, window: Window) -> tuple[object, ...]:
    return "record", getattr(forecaster, "key", forecaster), window.key


def _said(forecaster: Forecaster, window: Window, actual: np.ndarray) -> np.ndarray:
    def predict() -> np.ndarray:
        said = forecaster.predict(window)
        score = crps(said.closes, actual, said.independent) / window.closes[-1]
        columns = said.point, *said.quantiles.values(), said.variance, said.median_variance, score
        return np.stack(np.broadcast_arrays(*columns, said.inconsistent_rate), 1)

    return memo.once(_key(forecaster, window), predict)


def _what_happened(windows: list[Window], actual: np.ndarray, lookback: int) -> dict[str, np.ndarray]:
    count, horizon = actual.shape
    last_closes = np.array([window.closes[-1] for window in windows])
    by_window = {
        "origin": np.array([window.past.index[-1].to_datetime64() for window in windows]),
        "last_close": last_closes,
        "window_mean": [window.closes[-lookback:].mean() for window in windows],
        "realised_variance": realised_variance(last_closes[:, None], actual),
        "naive_variance": [recent_variance(window, horizon) for window in windows],
    }
    return {
        "step": np.tile(np.arange(1, horizon + 1), count),
        "actual": actual.ravel(),
        "timestamp": np.concatenate([window.future.to_numpy() for window in windows]),
        **{name: np.repeat(values, horizon) for name, values in by_window.items()},
    }
