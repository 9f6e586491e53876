"""Candlewise's Python interface. Names load on first use, so that importing this package is instant."""

from importlib import import_module
from typing import Any

_HOMES = {
    "InputError": ".errors",
    "EvaluationSettings": ".evaluation.settings",
    "ForecastSettings": ".forecasters.settings",
    "PriceSeries": ".bars.series",
    "evaluate": ".evaluation.walk_forward",
    "forecast": ".forecasting",
    "load_kronos": ".kronos.loading",
    "read_bars": ".bars",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
