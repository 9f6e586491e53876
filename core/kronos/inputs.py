"""Bars and timestamps as the networks read them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..bars.series import PRICES
from ..errors import InputError

CLOCK_SIZES = {"minute": 60, "hour": 24, "weekday": 7, "day": 32, "month": 13}
CLIP = 5


def six_columns(bars: pd.DataFrame) -> np.ndarray:
    """Open, high, low, close, volume and amount, in float32, with the last two filled in if absent."""
    if missing := [column for column in PRICES if column not in bars]:
        raise InputError(f"The bars have no {' or '.join(missing)} column.")
    # Column-major, because the order in which float32 is summed decides the last bit of the mean.
    values = np.zeros((6, len(bars))).T
    given = [*PRICES, *(c for c in ("volume", "amount") if c in bars and "volume" in bars)]
    for place, column in enumerate(given):
        try:
            values[:, place] = bars[column].to_numpy(float)
        except (TypeError, ValueError) as error:
            raise InputError(f"The {column} column holds something other than numbers.") from error
    if "amount" not in given:
        values[:, 5] = values[:, 4] * values[:, :4].mean(1)
    if not np.isfinite(values).all():
        row, place = np.argwhere(~np.isfinite(values))[0]
        raise InputError(f"The {[*given, 'amount'][place]} of {bars.index[row]} is missing or infinite.")
    return values.astype(np.float32)


@dataclass(frozen=True)
class Scale:
    """Each column's mean and spread over a lookback, and never over a bar that is to be predicted."""

    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, lookback: np.ndarray) -> "Scale":
        with np.errstate(over="ignore", invalid="ignore"):
            scale = cls(lookback.mean(0), lookback.std(0) + 1e-5)
        if not np.isfinite(scale.spread).all():
            raise InputError("The prices or volumes are too large for 32-bit numbers. Use a larger unit.")
        return scale

    def normalise(self, values: np.ndarray) -> np.ndarray:
        return ((values - self.mean) / self.spread).clip(-CLIP, CLIP)

    def restore(self, normalised: np.ndarray) -> np.ndarray:
        return normalised * self.spread + self.mean


def clock_fields(times: pd.DatetimeIndex) -> np.ndarray:
    """(len(times), 5), in the order of CLOCK_SIZES."""
    fields = times.minute, times.hour, times.day_of_week, times.day, times.month
    return np.stack([field.to_numpy(np.int64) for field in fields], -1)
