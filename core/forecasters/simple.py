"""Baselines with nothing to fit: a flat line, spread by the lookback's own returns."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from .protocol import BASELINE_DRAWS, Prediction, Window


@dataclass(frozen=True)
class Persistence:
    """The last close, and the last horizon's realised variance."""

    name: ClassVar[str] = "persistence"
    lookback: int
    seed: int = 0

    def predict(self, window: Window) -> Prediction:
        return _flat_line(window, window.closes[-1], window.horizon, self.lookback, self.seed)


@dataclass(frozen=True)
class MovingAverage:
    """The mean close and the mean squared return of the last `span` bars."""

    name: ClassVar[str] = "moving_average"
    span: int
    lookback: int
    seed: int = 0

    def predict(self, window: Window) -> Prediction:
        return _flat_line(window, window.closes[-self.span :].mean(), self.span, self.lookback, self.seed)


@dataclass(frozen=True)
class WindowMean(MovingAverage):
    """A moving average over the whole lookback: where a model that is pulled to the mean ends up."""

    name: ClassVar[str] = "window_mean"


def recent_variance(window: Window, span: int) -> float:
    """A horizon's worth of the last `span` bars' mean squared return."""
    return float(np.square(window.returns(span)).mean() * window.horizon)


def _flat_line(window: Window, level: float, span: int, lookback: int, seed: int) -> Prediction:
    returns = window.returns(lookback)
    moves = window.random(seed).choice(returns - returns.mean(), (BASELINE_DRAWS, window.horizon))
    recent = recent_variance(window, span)
    # A few unchanged closes are no reason to expect no variance at all.
    return Prediction.around(level, moves, recent or recent_variance(window, lookback), recent)
