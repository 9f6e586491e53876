"""Kronos's own view, with its impossible candles counted and repaired."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from .. import memo
from ..bars.series import COLUMNS
from ..progress import Progress, silent
from . import candles
from .protocol import LEAST_VARIANCE, Prediction, Window, realised_variance

if TYPE_CHECKING:
    from ..kronos.model import Kronos

_PATHS_BETWEEN_REPORTS = 128


@dataclass(frozen=True, eq=False, kw_only=True)
class CandlePrediction(Prediction):
    candles: np.ndarray
    """(paths, horizon, 6), all consistent."""
    unrepaired: np.ndarray
    """The same paths as the model gave them."""


@dataclass(frozen=True)
class RawKronos:
    name: ClassVar[str] = "kronos_raw"
    model: "Kronos"
    lookback: int
    samples: int = 32
    temperature: float = 1.0
    top_p: float = 1.0
    seed: int = 0

    @cached_property
    def key(self) -> tuple[object, ...]:
        """For caches, which must not keep the model itself alive."""
        drawing = self.samples, self.temperature, self.top_p, self.seed
        return self.model.digest, self.model.device.type, self.lookback, drawing

    def predict(self, window: Window) -> CandlePrediction:
        unrepaired = memo.recall((self.key, window.key))
        unrepaired = self._sample([window])[0] if unrepaired is None else unrepaired
        paths = candles.repaired(unrepaired, window.closes[-1])
        variances = realised_variance(window.closes[-1], paths[..., candles.CLOSE])
        return CandlePrediction(
            closes=paths[..., candles.CLOSE],
            variance=max(float(variances.mean()), LEAST_VARIANCE),
            median_variance=float(np.median(variances)),
            inconsistent_rate=float(candles.inconsistent(unrepaired).mean()),
            candles=paths,
            unrepaired=unrepaired,
        )

    def prepare(
        self, windows: Sequence[Window], progress: Progress = silent, step: str = "Sampling window"
    ) -> None:
        """Sample these windows in batches now, which is faster than one by one in `predict`."""
        new = [window for window in windows if memo.recall((self.key, window.key)) is None]
        size = max(1, _PATHS_BETWEEN_REPORTS // self.samples)
        for start in range(0, len(new), size):
            progress(start / len(new), f"{step} {start + 1} of {len(new)}")
            self._sample(new[start : start + size])

    def _sample(self, windows: Sequence[Window]) -> list[np.ndarray]:
        histories, units = zip(
            *(in_workable_units(window.past.iloc[-self.lookback :]) for window in windows), strict=True
        )
        futures = [window.future for window in windows]
        paths = self.model.sample_many(
            histories, futures, self.samples, self.temperature, self.top_p, 0, self.seed
        )
        return [
            memo.keep((self.key, window.key), sampled * unit)
            for window, sampled, unit in zip(windows, paths, units, strict=True)
        ]


def in_workable_units(history: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """The history to give the model, and what to multiply each of its six outputs by.

    The model adds 1e-5 to each column's spread and squares in float32, so it cannot read prices near
    0.00001 or amounts near 1e20. Ordinary bars pass unchanged.
    """
    units = np.ones(6)
    closes = history["close"].to_numpy()
    volumes = history["volume"].to_numpy() if "volume" in history else np.zeros(1)
    for columns, spread in (slice(candles.VOLUME), closes.std()), (candles.VOLUME, volumes.std()):
        if spread > 0 and not 1e-3 < spread < 1e9:
            units[columns] = 2 ** np.round(np.log2(spread))
    units[candles.AMOUNT] = units[candles.CLOSE] * units[candles.VOLUME]
    if (units != 1).any():
        history = history.filter(COLUMNS) / pd.Series(units, COLUMNS).filter(list(history))
    if not volumes.any():
        # What the model returns for an absent volume is rounding noise, half of it negative.
        units[candles.VOLUME :] = 0
    return history, units


def training_warning(model: "Kronos", first_steps: pd.DatetimeIndex) -> str | None:
    """`first_steps` holds the first predicted time of each window."""
    if model.trained_until is None or not (seen := int((first_steps <= model.trained_until).sum())):
        return None
    which = "this origin falls" if len(first_steps) == 1 else f"{seen} of the {len(first_steps)} origins fall"
    return (
        f"The training data of {model.name} runs to {model.trained_until:%Y-%m-%d}, and {which} before that. "
        "It may have seen these markets on these dates, so the result is not strictly out of sample."
    )
