"""What is wrong with a run of bars."""

import pandas as pd


def lookback_warnings(history: pd.DataFrame) -> list[str]:
    """A sentence for each kind of fault in `history` that would ruin a forecast's normalisation."""
    jumps = history["open"] / history["close"].shift()
    return [f"The price jumps on {time}." for time in jumps.index[(jumps < 0.52) | (jumps > 1.9)]]
