"""Each score's name for people, its number format and what it means."""

from typing import NamedTuple

import pandas as pd

from ..forecasters.names import LABELS


class Score(NamedTuple):
    label: str
    format: str
    meaning: str


SCORES = {
    "mae_ratio": Score(
        "MAE ratio", ".3f", "Mean absolute error over that of repeating the last close. Below 1 is better."
    ),
    "mae_p_value": Score(
        "p",
        ".2f",
        "The Diebold-Mariano p-value for a lower MAE than persistence's. Small is evidence of skill.",
    ),
    "direction_hit": Score(
        "Direction", ".0%", "Share of windows in which the move to the last step had the predicted sign."
    ),
    "ic": Score("IC", "+.2f", "Correlation of predicted and actual returns across windows. 0 is no skill."),
    "rank_ic": Score("Rank IC", "+.2f", "The same on ranks, which a few large moves cannot rule."),
    "gap_corr": Score(
        "Gap correlation",
        "+.2f",
        "Correlation of the predicted return with the gap to the lookback's mean. Near 1 is a bias.",
    ),
    "coverage_90": Score(
        "90% band holds", ".0%", "Share of actual closes inside the 90% band. It should be 90%."
    ),
    "crps": Score(
        "CRPS", ".3%", "Error of the whole forecast distribution, as a share of the price. Lower is better."
    ),
    "vol_mae_ratio": Score(
        "Volatility MAE ratio",
        ".2f",
        "Error in realised variance, over that of repeating the last horizon's. Below 1 is better.",
    ),
    "qlike": Score(
        "QLIKE",
        ".3f",
        "A loss for variance forecasts that punishes too low a guess most. Lower is better. "
        "It leaves out windows with no move.",
    ),
    "inconsistent_rate": Score(
        "Inconsistent candles",
        ".1%",
        "Share of raw candles whose high or low misses the body, or with negative volume.",
    ),
}


def readable(scores: pd.DataFrame, names: list[str] | None = None, intervals: bool = False) -> pd.DataFrame:
    """The scoreboard as text. A score with no meaning for a forecaster is blank."""

    def text(row: pd.Series, name: str) -> str:
        value, low, high = (row.get(name + ending) for ending in ("", "_low", "_high"))
        form = SCORES[name].format
        if pd.isna(value):
            return ""
        return f"{value:{form}}" + (
            f" ({low:{form}} to {high:{form}})" if intervals and pd.notna(low) and low != high else ""
        )

    columns = {}
    if "forecaster" in scores:
        columns["Forecaster"] = scores["forecaster"].map(LABELS)
    for name in "model", "lookback", "windows":
        if name in scores and scores[name].nunique() > 1:
            columns[name.capitalize()] = scores[name]
    for name in names or [name for name in SCORES if name in scores]:
        columns[SCORES[name].label] = scores.apply(text, axis=1, name=name)
    return pd.DataFrame(columns)
