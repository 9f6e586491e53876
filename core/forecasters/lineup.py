"""Every forecaster, by name."""

from typing import TYPE_CHECKING

from .calibrated import CalibratedKronos
from .garch import Garch
from .kronos import RawKronos
from .protocol import Forecaster
from .settings import ForecastSettings
from .simple import MovingAverage, Persistence, WindowMean
from .volatility import Har, LightGbm

if TYPE_CHECKING:
    from ..kronos.model import Kronos


def raw_kronos(model: "Kronos", settings: ForecastSettings) -> RawKronos:
    return RawKronos(
        model, settings.lookback, settings.samples, settings.temperature, settings.top_p, settings.seed
    )


def lineup(model: "Kronos", settings: ForecastSettings) -> dict[str, Forecaster]:
    raw, lookback, seed = raw_kronos(model, settings), settings.lookback, settings.seed
    forecasters: list[Forecaster] = [
        CalibratedKronos(raw),
        raw,
        Persistence(lookback, seed),
        MovingAverage(settings.average_span, lookback, seed),
        WindowMean(lookback, lookback, seed),
        Garch(seed),
        Har(seed),
        LightGbm(seed),
    ]
    return {forecaster.name: forecaster for forecaster in forecasters}
