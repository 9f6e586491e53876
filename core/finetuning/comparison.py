"""A fine-tuned model against its base, on the same windows after the cut-off."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from ..bars.series import PriceSeries
from ..errors import InputError
from ..evaluation.labels import readable
from ..evaluation.origins import fitting_origins
from ..evaluation.settings import USUAL_WINDOWS, EvaluationSettings
from ..evaluation.significance import FEWEST_WINDOWS, p_lower
from ..evaluation.walk_forward import evaluate
from ..progress import Progress, part_of, silent

if TYPE_CHECKING:
    from ..kronos.model import Kronos

LEVEL = 0.025
"""For each of helped and hurt."""
KRONOS = "kronos_raw", "kronos"
SHOWN = ["mae_ratio", "gap_corr", "coverage_90", "crps", "qlike", "direction_hit", "inconsistent_rate"]

Outcome = Literal["helped", "hurt", "no evidence", "untested"]


@dataclass(frozen=True, eq=False)
class Comparison:
    outcome: Outcome
    verdict: str
    scores: pd.DataFrame
    """The scoreboard's columns, with `series`, and `stage`: before, after, or blank for the baseline."""
    warnings: list[str]

    @classmethod
    def untested(cls, reason: str, warnings: Sequence[str] = ()) -> "Comparison":
        return cls("untested", f"Whether it helped is not known: {reason}", pd.DataFrame(), list(warnings))

    def table(self) -> pd.DataFrame:
        """The scores as text."""
        table = readable(self.scores, SHOWN)
        table.insert(1, "Fine-tuning", self.scores["stage"])
        if self.scores["series"].nunique() > 1:
            table.insert(0, "Series", self.scores["series"])
        return table

    def mean(self, score: str, stage: str, forecaster: str = "kronos_raw") -> float:
        return _mean(self.scores, score, stage, forecaster)


def compare(
    series: Sequence[PriceSeries],
    base: "Kronos",
    tuned: "Kronos",
    until: datetime,
    settings: EvaluationSettings,
    progress: Progress = silent,
) -> Comparison:
    """`settings.windows` is the most for each series. One that cannot be scored is named in a warning."""
    settings = replace(settings, start=until.isoformat())
    windows, scores, warnings = [], [], []
    for place, one in enumerate(series):
        count = min(settings.windows or USUAL_WINDOWS, len(fitting_origins(one, settings)))
        if not count:
            warnings.append(
                f"{one.name} has no window of {settings.forecast.horizon} bars after the cut-off."
            )
            continue
        start, half = place / len(series), 0.5 / len(series)
        chosen = replace(settings, windows=count, forecasters=KRONOS)
        with_baseline = replace(chosen, forecasters=(*KRONOS, "garch"))
        try:
            before = evaluate(one, base, with_baseline, part_of(progress, start, start + half))
            after = evaluate(one, tuned, chosen, part_of(progress, start + half, start + 2 * half))
        except InputError as error:
            warnings.append(f"{one.name} could not be scored. {error}")
            continue
        # Whatever the new model has seen of these dates, it has from its base.
        warnings += [f"{one.name}: {text}" if len(series) > 1 else text for text in before.warnings]
        raw = before.windows_of("kronos_raw")
        windows.append(raw.assign(crps_after=after.windows_of("kronos_raw")["crps"].to_numpy()))
        both = pd.concat([before.scores.assign(stage="before"), after.scores.assign(stage="after")])
        both["stage"] = both["stage"].where(both["forecaster"].isin(KRONOS), "")
        scores += [
            both[both["forecaster"] == name].assign(series=one.name) for name in with_baseline.forecasters
        ]
    if not windows:
        return Comparison.untested("nothing after the cut-off could be scored.", warnings)
    table = pd.concat(scores, ignore_index=True)
    outcome, finding = judge(pd.concat(windows).sort_values("origin"))
    return Comparison(outcome, f"{finding} {_context(table)}", table, warnings)


def judge(windows: pd.DataFrame) -> tuple[Outcome, str]:
    """On the raw model's CRPS, which counts both centre and spread."""
    before, after = (windows[name].groupby(_periods(windows)).mean() for name in ("crps", "crps_after"))
    change = after.sum() / before.sum() - 1
    fact = (
        f"on {len(windows)} later window{'s' * (len(windows) > 1)} the raw forecast's error (CRPS) "
        f"{'fell' if change < 0 else 'rose'} by {abs(change):.1%}"
    )
    if len(before) < FEWEST_WINDOWS:
        return "untested", (
            f"Whether it helped is not known: {fact}, but a test takes {FEWEST_WINDOWS} separate periods. "
            "Choose an earlier cut-off or a shorter horizon."
        )
    p_value = p_lower(after, before, overlap=1)
    if p_value < LEVEL:
        return "helped", f"Fine-tuning helped: {fact}, which is more than chance explains."
    if p_value > 1 - LEVEL:
        return "hurt", f"Fine-tuning made it worse: {fact}. Keep the base model."
    return "no evidence", f"Fine-tuning did not help measurably: {fact}, which is within chance."


def _periods(windows: pd.DataFrame) -> np.ndarray:
    """Series move together, so windows that begin before an earlier one has ended count with it as one."""
    ends: list[pd.Timestamp] = []
    for origin, end in zip(windows["origin"], windows["timestamp"], strict=True):
        ends.append(ends[-1] if ends and origin < ends[-1] else end)
    return np.array(ends)


def _context(scores: pd.DataFrame) -> str:
    """Better than the base is not yet better than the baselines, nor better once both are calibrated."""
    calibrated = _mean(scores, "crps", "after", "kronos") / _mean(scores, "crps", "before", "kronos") - 1
    text = f"After calibration the change is {calibrated:+.1%}."
    if np.isfinite(ratio := _mean(scores, "mae_ratio", "after", "kronos_raw")):
        text += f" The new model's raw price error is {ratio:.3f} times that of repeating the last close."
    return text


def _mean(scores: pd.DataFrame, score: str, stage: str, forecaster: str) -> float:
    """Over the series."""
    return float(scores[score][(scores["stage"] == stage) & (scores["forecaster"] == forecaster)].mean())
