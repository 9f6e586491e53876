"""The few plain figures above a forecast."""

import math

import pandas as pd

from core.forecasting import Forecast

from .figures import Figure, show_figures


def percent(share: float, sign: str = "") -> str:
    """With enough digits for one-minute bars too."""
    if abs(share) < 5e-6:
        return "0%"
    return f"{share:{sign}.{1 if abs(share) >= 0.01 else 2 if abs(share) >= 0.0001 else 3}%}".replace(
        "-", "−"
    )


def show_headline(result: Forecast) -> None:
    show_figures(*_figures(result))


def side_by_side(results: dict[str, Forecast]) -> pd.DataFrame:
    rows = {
        name: {figure.label: figure.value for figure in _figures(result)} for name, result in results.items()
    }
    for name, result in results.items():
        if result.errors:
            rows[name]["Mean error"] = percent(result.errors[result.label])
    return pd.DataFrame(rows).T.rename_axis("Forecast")


def _figures(result: Forecast) -> tuple[Figure, ...]:
    figures, garch = result.figures, result.figures["garch_volatility"]
    return (
        Figure(
            "Median move",
            percent(figures["median_move"], "+"),
            "From the last close to the median close at the end of the horizon.",
        ),
        Figure(
            "90% range",
            f"{percent(figures['low_move'], '+')} to {percent(figures['high_move'], '+')}",
            "Nine paths in ten end inside this range. The Evaluate page shows how often prices really did.",
        ),
        Figure(
            "Chance of a rise",
            f"{figures['chance_of_rise']:.0%}",
            "The share of paths that end above the last close.",
        ),
        Figure(
            "Volatility",
            percent(figures["volatility"]),
            "The root of the expected sum of squared returns over the horizon. It is not annualised.",
            "GARCH: no fit" if math.isnan(garch) else f"GARCH: {percent(garch)}",
        ),
        Figure(
            "Inconsistent",
            f"{figures['inconsistent_rate']:.1%}",
            "The share of the model's raw candles whose high or low misses the body, "
            "or whose volume is negative. They are repaired before drawing.",
            "of raw candles",
        ),
    )


def error_sentence(result: Forecast) -> str:
    errors = " · ".join(f"{label} **{percent(error)}**" for label, error in result.errors.items())
    return errors and f"Mean error over the {len(result.actual)} bars that followed: {errors}"
