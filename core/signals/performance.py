"""Figures from an equity curve."""

import math

import numpy as np
import pandas as pd
from scipy import stats

from ..bars.sessions import bars_per_year

MIN_DAYS = 5


def drawdown(equity: pd.Series) -> pd.Series:
    """The share of the highest equity so far that has been lost."""
    return 1 - equity / equity.cummax()


def recovery_gain(loss: float) -> float | None:
    return loss / (1 - loss) if loss < 1 - 1e-12 else None


def daily_returns(equity: pd.Series) -> pd.Series:
    """From each date's last equity to the next date's, up to any ruin. The first starts from the capital."""
    closes = equity.iloc[1:].groupby(pd.DatetimeIndex(equity.index[1:]).normalize()).last()
    before = closes.shift(fill_value=equity.iloc[0])
    return (closes / before - 1)[before > 0]


def sharpe(daily: pd.Series) -> float | None:
    """Annualised by the dates a year that the series has, with no risk-free rate. None if too few."""
    if len(daily) < MIN_DAYS:
        return None
    return _daily_sharpe(daily) * _annualiser(daily)


def deflated_sharpe(daily: pd.Series, variants: int) -> tuple[float, float] | tuple[None, None]:
    """The Sharpe less the best that so many worthless variants would show, and the confidence in the rest.

    This is Bailey and López de Prado's deflated Sharpe ratio, with the variants taken as independent.
    """
    if len(daily) < MIN_DAYS or not daily.std():
        return None, None
    found, error = _daily_sharpe(daily), (len(daily) - 1) ** -0.5
    luck = 0.0
    if variants > 1:
        quantiles = stats.norm.isf([1 / variants, 1 / (variants * math.e)])
        luck = error * (quantiles @ [1 - np.euler_gamma, np.euler_gamma])
    shape = 1 - stats.skew(daily) * found + (stats.kurtosis(daily, fisher=False) - 1) / 4 * found**2
    confidence = stats.norm.cdf((found - luck) / (error * max(shape, 1e-12) ** 0.5))
    return float((found - luck) * _annualiser(daily)), float(confidence)


def _daily_sharpe(daily: pd.Series) -> float:
    return float(daily.mean() / daily.std()) if daily.std() else 0.0


def _annualiser(daily: pd.Series) -> float:
    return bars_per_year(pd.DatetimeIndex(daily.index)) ** 0.5
