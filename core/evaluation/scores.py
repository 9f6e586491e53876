"""The scoreboard."""

import pandas as pd

from . import metrics, significance


def point_scores(windows: pd.DataFrame) -> dict[str, float]:
    """For one forecaster's windows."""
    return {name: float(value) for name, value in metrics.score(metrics.columns_of(windows)).items()}


def scoreboard(windows: pd.DataFrame) -> pd.DataFrame:
    """A row for each forecaster and lookback. Each score has its 95% interval in `_low` and `_high`."""
    rows = []
    for (forecaster, lookback), own in windows.groupby(["forecaster", "lookback"], sort=False):
        scores, intervals = point_scores(own), significance.intervals(own)
        row = {"forecaster": forecaster, "lookback": lookback, "windows": len(own), **scores}
        row["mae_p_value"] = price_p_value(own)
        for name in scores:
            row[f"{name}_low"], row[f"{name}_high"] = intervals.get(name, (float("nan"),) * 2)
        rows.append(row)
    return pd.DataFrame(rows)


def price_p_value(windows: pd.DataFrame, allowance: float = 1) -> float:
    """For beating `allowance` times persistence's error, both as shares of the last close."""
    own, rival = (windows[name] / windows["last_close"] for name in ("error", "persistence_error"))
    return significance.p_lower(own, allowance * rival, significance.overlap_of(windows))


def by_step(records: pd.DataFrame) -> pd.DataFrame:
    """Each forecaster's error over persistence's, and its coverage, at each step."""
    actual = records["actual"]
    means = (
        records[["forecaster", "lookback", "step"]]
        .assign(
            error=abs(records["point"] - actual),
            persistence_error=abs(records["last_close"] - actual),
            coverage_50=actual.between(records["q25"], records["q75"]),
            coverage_90=actual.between(records["q05"], records["q95"]),
        )
        .groupby(["forecaster", "lookback", "step"], sort=False, as_index=False)
        .mean()
    )
    return means.assign(mae_ratio=means["error"] / means["persistence_error"].where(lambda error: error > 0))
