"""Uncertainty about a mean over bars whose labels overlap."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

LEVEL = 0.05
HORIZONS_A_BLOCK = 8
MIN_BLOCKS = 4
MAX_BLOCKS = 60


class Estimate(NamedTuple):
    """A mean with its 95% interval, and the one-sided p-value against its being zero or less."""

    mean: float
    low: float
    high: float
    p_value: float


def estimate(values: np.ndarray | pd.Series, horizon: int) -> Estimate:
    """A t-test on consecutive blocks, each so much longer than a label that they are nearly independent.

    Newey and West's variance with `horizon - 1` lags, the usual choice, is a third too small for such labels.
    """
    series = np.asarray(values, float)
    count = int(np.clip(len(series) // (HORIZONS_A_BLOCK * horizon), MIN_BLOCKS, MAX_BLOCKS))
    blocks = np.array([block.sum() for block in np.array_split(series, count)]) * count / len(series)
    mean = float(series.mean())
    if np.ptp(blocks) < 1e-12:
        return Estimate(mean, mean, mean, float(mean <= 0))
    test = stats.ttest_1samp(blocks, 0)
    low, high = test.confidence_interval(1 - LEVEL)
    return Estimate(mean, float(low), float(high), float(stats.t.sf(test.statistic, test.df)))


def edge_p_value(calls: np.ndarray, labels: np.ndarray, decided: np.ndarray, horizon: int) -> float:
    """Whether the calls beat always saying 1 and always saying 0, and so whichever proved the majority.

    They must do so on the decided bars alone as well: knowing when nothing will happen raises accuracy, but
    says nothing about direction. The largest of the p-values is a valid one for all four claims together.
    """
    hits = (calls == labels).astype(float)
    leads = [(hits - (labels == constant)) * counted for constant in (0, 1) for counted in (1, decided)]
    return max(estimate(lead, horizon).p_value for lead in leads)
