"""Scores as pure functions. Windows lie on the last axis, so the same code scores a bootstrap's resamples."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import stats

from ..forecasters.protocol import QUANTILES

Columns = Mapping[str, np.ndarray]


def crps(paths: np.ndarray, actual: np.ndarray, independent: bool) -> np.ndarray:
    """For each step. Independent draws get the fair estimator, which does not reward more paths.

    scoringrules gives the same, but compiles for seconds on import where Numba is installed.
    """
    count = len(paths)
    pairs = count * (count - 1 if independent and count > 1 else count)
    weights = 2 * np.arange(count) - count + 1
    return abs(paths - actual).mean(0) - weights @ np.sort(paths, 0) / pairs


def by_window(records: pd.DataFrame) -> pd.DataFrame:
    """A row for each forecaster, lookback and origin. Moves are returns at the last step."""
    horizon = int(records["step"].max())

    def steps(column: str) -> np.ndarray:
        return records[column].to_numpy().reshape(-1, horizon)

    ends = records.iloc[horizon - 1 :: horizon].reset_index(drop=True)
    actual, last_close = steps("actual"), steps("last_close")
    misses = [(actual - steps(name), level) for name, level in QUANTILES.items()]
    pinball = np.mean([np.maximum(level * miss, (level - 1) * miss) for miss, level in misses], 0)
    ratio = (ends["realised_variance"] / ends["variance"]).where(ends["realised_variance"] > 0)
    kept = ["forecaster", "lookback", "origin", "timestamp", "last_close", "inconsistent_rate"]
    return ends[[*kept, "variance", "median_variance", "realised_variance"]].assign(
        error=abs(steps("point") - actual).mean(1),
        persistence_error=abs(last_close - actual).mean(1),
        predicted_move=ends["point"] / ends["last_close"] - 1,
        actual_move=ends["actual"] / ends["last_close"] - 1,
        gap=ends["window_mean"] / ends["last_close"] - 1,
        covered_50=((steps("q25") <= actual) & (actual <= steps("q75"))).mean(1),
        covered_90=((steps("q05") <= actual) & (actual <= steps("q95"))).mean(1),
        crps=steps("crps").mean(1),
        pinball=(pinball / last_close).mean(1),
        volatility_error=abs(ends["median_variance"] - ends["realised_variance"]),
        naive_volatility_error=abs(ends["naive_variance"] - ends["realised_variance"]),
        # Undefined for a window in which the close never moved.
        qlike=ratio - np.log(ratio) - 1,
    )


def columns_of(windows: pd.DataFrame) -> Columns:
    return {str(name): values.to_numpy() for name, values in windows.select_dtypes(float).items()}


def score(windows: Columns) -> dict[str, np.ndarray]:
    """From `by_window`'s columns for one forecaster. NaN stands for a score with no meaning."""
    predicted, actual = windows["predicted_move"], windows["actual_move"]
    calls = np.sign(predicted) * np.sign(actual)
    return {
        "mae_ratio": _ratio(windows["error"], windows["persistence_error"]),
        "direction_hit": _ratio(calls > 0, calls != 0),
        "ic": correlation(predicted, actual),
        "rank_ic": correlation(stats.rankdata(predicted, axis=-1), stats.rankdata(actual, axis=-1)),
        "gap_corr": correlation(predicted, windows["gap"]),
        "coverage_50": windows["covered_50"].mean(-1),
        "coverage_90": windows["covered_90"].mean(-1),
        "crps": windows["crps"].mean(-1),
        "pinball": windows["pinball"].mean(-1),
        "vol_mae_ratio": _ratio(windows["volatility_error"], windows["naive_volatility_error"]),
        "qlike": _ratio(np.nan_to_num(windows["qlike"]), np.isfinite(windows["qlike"])),
        "inconsistent_rate": windows["inconsistent_rate"].mean(-1),
    }


def correlation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Pearson's, or NaN where either never varies or there are under three windows."""
    first, second = (each - each.mean(-1, keepdims=True) for each in (first, second))
    spread = np.sqrt(np.square(first).sum(-1) * np.square(second).sum(-1)) * (first.shape[-1] > 2)
    return _ratio(first * second, spread[..., None])


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    total = below.sum(-1)
    return above.sum(-1) / np.where(total > 0, total, np.nan)
