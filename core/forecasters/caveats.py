"""Reasons to doubt a result that lie in its bars, its model or its settings."""

from typing import TYPE_CHECKING

import pandas as pd

from ..bars.audit import lookback_warnings
from ..bars.series import PriceSeries

if TYPE_CHECKING:
    from ..kronos.model import Kronos


def training_warning(model: "Kronos", first_steps: pd.DatetimeIndex) -> str | None:
    """`first_steps` holds the first predicted time of each window."""
    if model.trained_until is None or not (seen := int((first_steps <= model.trained_until).sum())):
        return None
    which = "this origin falls" if len(first_steps) == 1 else f"{seen} of the {len(first_steps)} origins fall"
    return (
        f"The training data of {model.name} runs to {model.trained_until:%Y-%m-%d}, and {which} before that. "
        "It may have seen these markets on these dates, so the result is not strictly out of sample."
    )


def defect_warning(bars: pd.DataFrame) -> str | None:
    if not lookback_warnings(bars):
        return None
    return "These bars hold a possible split, spike or bad price, which can rule the result. Audit the file."


def hindsight_warning(series: PriceSeries) -> str | None:
    if not series.hindsight:
        return None
    return (
        "These bars were repaired with hindsight: a spike or a split is told from the bars after it. "
        "If any was a real move, results at past origins look better than they could have been."
    )


def context_warning(model: "Kronos", lookback: int) -> str | None:
    if lookback <= model.max_context:
        return None
    return (
        f"The model {model.name} reads only the last {model.max_context} bars, yet they are scaled by all "
        f"{lookback} of the lookback. It was not trained for that and may be far off. Shorten the lookback."
    )
