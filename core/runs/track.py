"""Saved forecasts against what happened since."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..bars.series import PriceSeries
from ..evaluation.significance import FEWEST_WINDOWS
from .store import Run, Store

IN_ADVANCE, OLD_FILE, PAST_ORIGIN = "In advance", "From an old file", "At a past origin"
FEWEST_SHARED_BARS = 8
AGREEING_SHARE = 0.9
"""Vendors revise a few bars, and the last one may not have closed when the forecast was saved."""
LONGEST_HOLIDAY = pd.Timedelta(days=14)
COLUMNS = [
    "run",
    "made",
    "saved_at",
    "origin",
    "model",
    "horizon",
    "scored",
    "predicted_move",
    "low_move",
    "high_move",
    "actual_move",
    "error",
    "persistence_error",
    "coverage_90",
]


@dataclass(frozen=True, eq=False)
class TrackRecord:
    table: pd.DataFrame
    """A row for each saved forecast of the instrument, oldest first. Errors are shares of the last close."""
    outcomes: dict[str, pd.DataFrame]
    """For each run, the bars after its origin, in the prices that it was made in."""
    strangers: list[Run]
    """Forecasts under the same name that these bars cannot be shown to continue."""

    @property
    def blind(self) -> pd.DataFrame:
        """The scored forecasts that were saved before their outcome was in the file."""
        return self.table[(self.table["made"] != PAST_ORIGIN) & (self.table["scored"] > 0)]

    def describe(self) -> str:
        made, blind = self.table["made"], self.blind
        sentences = [_scores(blind)] if len(blind) else ["No forecast made in advance has an outcome yet."]
        if old := int((blind["made"] == OLD_FILE).sum()):
            sentences.append(f"Of these, {old} came from a file that was already out of date when saved.")
        if waiting := int(((made != PAST_ORIGIN) & (self.table["scored"] == 0)).sum()):
            sentences.append(f"Waiting for newer bars: {waiting}.")
        if late := int((made == PAST_ORIGIN).sum()):
            sentences.append(f"Not counted, because the outcome was already in the file: {late}.")
        if self.strangers:
            sentences.append(
                f"Not scored, because only the name matches: {len(self.strangers)}. The bars must repeat "
                f"at least {FEWEST_SHARED_BARS} of a forecast's own, up to its origin."
            )
        return " ".join(sentences)


def track_record(store: Store, series: PriceSeries) -> TrackRecord:
    """A forecast belongs to a series by its prices, whatever today's file is called."""
    rows, outcomes, strangers = [], {}, []
    for run in store.runs():
        if run.kind != "forecast":
            continue
        origin, same_name = (
            pd.Timestamp(run.settings["origin"]),
            run.series.casefold() == series.name.casefold(),
        )
        scale = None
        if origin in series.bars.index:
            history = store.table(run, "history").set_index("timestamp")
            scale = price_scale(history["close"], series.bars["close"], may_differ=same_name)
        if scale is None:
            strangers += [run] * same_name
            continue
        said = store.table(run, "forecast")
        outcomes[run.id] = _outcome(series, origin, pd.DatetimeIndex(said["timestamp"]), scale)
        rows.append(_row(run, origin, said, outcomes[run.id]["close"].to_numpy()))
    table = pd.DataFrame(rows, columns=COLUMNS).sort_values(["origin", "saved_at"], ignore_index=True)
    return TrackRecord(table, outcomes, strangers)


def price_scale(saved: pd.Series, closes: pd.Series, may_differ: bool) -> float | None:
    """`closes` over the `saved` closes if both are of one instrument and bar size, or else None.

    A later split or dividend rescales a vendor's whole history, which `may_differ` allows for.
    """
    first = max(saved.index[0], closes.index[0])
    # A time that only one side has counts against them, which tells hourly bars from five-minute ones.
    ratios = np.log(closes.loc[first : saved.index[-1]] / saved.loc[first:])
    if ratios.count() < FEWEST_SHARED_BARS or saved.loc[first:].nunique() == 1:
        return None
    level = float(ratios.median()) if may_differ else 0.0
    # Room for prices that were rounded after rescaling, but not for a look-alike's own moves.
    tolerance = 1e-6 + may_differ * 0.05 * np.abs(np.diff(np.log(saved))).mean()
    return float(np.exp(level)) if (abs(ratios - level) <= tolerance).mean() >= AGREEING_SHARE else None


def _outcome(
    series: PriceSeries, origin: pd.Timestamp, future: pd.DatetimeIndex, scale: float
) -> pd.DataFrame:
    """Steps count bars, so an unforeseen holiday does no harm. Bars beyond a long hole do not count."""
    start = int(series.bars.index.searchsorted(origin, "right"))
    bars = series.bars[["open", "high", "low", "close"]].iloc[start : start + len(future)]
    expected = future[: len(bars)]
    on_time = pd.DatetimeIndex(bars.index) - expected <= LONGEST_HOLIDAY + (expected - origin) * 0.1
    return bars[np.logical_and.accumulate(on_time)] / scale


def _row(run: Run, origin: pd.Timestamp, said: pd.DataFrame, actual: np.ndarray) -> dict[str, object]:
    assert run.model
    saved_at = pd.Timestamp(run.saved_at).tz_localize(None)
    row: dict[str, object] = {
        "run": run.id,
        "made": _timing(run, origin, said["timestamp"].iloc[0], saved_at),
        "saved_at": saved_at,
        "origin": origin,
        "model": run.model["name"] + ", raw" * run.settings["raw"],
        "horizon": len(said),
        "scored": len(actual),
    }
    if not len(actual):
        return row
    last_close = run.figures["last_close"]
    low, middle, high = said[["q05", "q50", "q95"]].to_numpy()[: len(actual)].T
    return row | {
        "predicted_move": middle[-1] / last_close - 1,
        "low_move": low[-1] / last_close - 1,
        "high_move": high[-1] / last_close - 1,
        "actual_move": actual[-1] / last_close - 1,
        "error": abs(middle - actual).mean() / last_close,
        "persistence_error": abs(last_close - actual).mean() / last_close,
        "coverage_90": ((low <= actual) & (actual <= high)).mean(),
    }


def _timing(run: Run, origin: pd.Timestamp, first_step: pd.Timestamp, saved_at: pd.Timestamp) -> str:
    if origin < pd.Timestamp(run.data["last"]):
        return PAST_ORIGIN
    # Bars do not name their time zone, and a daily bar closes up to a day after its stamp.
    return IN_ADVANCE if saved_at <= first_step + pd.Timedelta(days=1) else OLD_FILE


def _scores(scored: pd.DataFrame) -> str:
    count, bars = len(scored), scored["scored"]
    error, rival = ((scored[name] * bars).sum() for name in ("error", "persistence_error"))
    calls = np.sign(scored["predicted_move"] * scored["actual_move"])
    held = (scored["coverage_90"] * bars).sum() / bars.sum()
    return (
        f"Over {count} forecast{'s' * (count > 1)} saved before the outcome was in the file, "
        + (f"the error was {error / rival:.2f} times that of repeating the last close, " if rival else "")
        + f"the direction was right in {(calls > 0).sum()} of {(calls != 0).sum()}, "
        f"and the 90% band held {held:.0%} of {bars.sum():,} closes."
        + f" Fewer than {FEWEST_WINDOWS} origins say little."
        * (scored["origin"].nunique() < FEWEST_WINDOWS)
    )
