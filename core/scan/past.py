"""The evidence that was to be had at a forecast's origin."""

from dataclasses import replace

from ..bars.series import PriceSeries
from ..errors import InputError
from ..evaluation.origins import fitting_origins
from ..evaluation.settings import EvaluationSettings
from ..forecasting import Forecast


def windows_before(result: Forecast, series: PriceSeries, most: int) -> EvaluationSettings:
    """The latest windows that had ended by the origin: `most`, or all that fit."""
    times, asked = series.bars.index, result.settings
    seen = int(times.searchsorted(result.origin)) + 1
    if seen < asked.lookback + asked.horizon:
        raise InputError(
            f"A test needs {asked.lookback + asked.horizon:,} bars up to the origin, and there are {seen:,}."
        )
    end = str(times[seen - 1 - asked.horizon]) if seen < len(times) else None
    settings = EvaluationSettings(forecast=replace(asked, raw=False), end=end)
    return replace(settings, windows=min(most, len(fitting_origins(series, settings))))
