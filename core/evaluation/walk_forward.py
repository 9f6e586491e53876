"""Every forecaster on the same past origins. The pages and the command all call `evaluate`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from ..bars.series import PriceSeries
from ..forecasters.caveats import context_warning, defect_warning, hindsight_warning, training_warning
from ..forecasters.names import LABELS
from ..progress import Progress, silent
from . import metrics, verdict
from .origins import choose_origins, moving_origins
from .records import run_windows
from .scores import scoreboard
from .settings import EvaluationSettings

if TYPE_CHECKING:
    from ..kronos.model import Kronos


@dataclass(frozen=True, eq=False)
class Evaluation:
    series_name: str
    model_label: str
    settings: EvaluationSettings
    records: pd.DataFrame
    warnings: list[str]

    @cached_property
    def windows(self) -> pd.DataFrame:
        return metrics.by_window(self.records)

    @cached_property
    def scores(self) -> pd.DataFrame:
        return scoreboard(self.windows)

    @cached_property
    def findings(self) -> list[verdict.Finding]:
        return verdict.findings(self.windows, self.settings.forecast.samples)

    @property
    def verdict(self) -> str:
        return "\n".join([verdict.as_text(self.findings, self.windows), *self.warnings])

    def windows_of(self, forecaster: str) -> pd.DataFrame:
        return self.windows[self.windows["forecaster"] == forecaster]

    def at_first_lookback(self) -> "Evaluation":
        """Charts show one lookback."""
        if not self.settings.lookbacks:
            return self
        lookback, forecast = next(iter(self.settings.by_lookback.items()))
        settings = replace(self.settings, forecast=forecast, lookbacks=())
        return replace(self, settings=settings, records=self.records[self.records["lookback"] == lookback])

    @property
    def nbytes(self) -> int:
        return int(self.records.memory_usage().sum() * 1.5)

    def describe(self) -> str:
        """For a chart's subtitle."""
        count = self.records["origin"].nunique()
        return (
            f"{self.series_name} · {self.model_label} · {self.settings.forecast.describe()} · {count} windows"
        )


def evaluate(
    series: PriceSeries,
    model: "Kronos",
    settings: EvaluationSettings | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Finished windows are kept in memory, so more windows or another lookback cost only the new work."""
    settings = settings or EvaluationSettings()
    horizon, chosen = settings.forecast.horizon, choose_origins(series, settings)
    origins = moving_origins(series, chosen, min(settings.by_lookback))
    records, failures = run_windows(series, model, settings, origins, progress)
    if records.empty:
        raise next(iter(failures.values()))[0]

    warnings = [
        f"{LABELS[name]} failed in {len(failed)} of {len(origins)} windows, which its scores leave out. "
        f"{failed[0]}"
        for name, failed in failures.items()
    ]
    if len(origins) < len(chosen):
        warnings.append(f"{len(chosen) - len(origins)} windows are left out, because their lookback is flat.")
    if still := records.loc[records["realised_variance"] == 0, "origin"].nunique():
        warnings.append(
            f"The close never moved in {still} windows. QLIKE is undefined there and leaves them out."
        )
    caveats = (
        defect_warning(
            series.bars.iloc[origins[0] + 1 - max(settings.by_lookback) : origins[-1] + 1 + horizon]
        ),
        context_warning(model, max(settings.by_lookback)),
        hindsight_warning(series),
        training_warning(model, pd.DatetimeIndex(series.bars.index[[at + 1 for at in origins]])),
    )
    warnings += filter(None, caveats)
    return Evaluation(series.name, model.label, settings, records, warnings)
