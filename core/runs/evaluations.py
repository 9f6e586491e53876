"""An evaluation as plain tables, and back."""

from dataclasses import asdict, fields
from typing import TYPE_CHECKING

from ..bars.series import PriceSeries
from ..evaluation.scores import point_scores
from ..evaluation.settings import EvaluationSettings
from ..evaluation.walk_forward import Evaluation
from ..forecasters.settings import ForecastSettings
from .records import provenance
from .store import Record, Run, Store

if TYPE_CHECKING:
    from ..kronos.model import Kronos


def save_evaluation(store: Store, result: Evaluation, series: PriceSeries, model: "Kronos") -> Run:
    """Its figures are those of the first forecaster and lookback, by default calibrated Kronos."""
    settings = asdict(result.settings)
    (forecaster, _), windows = next(iter(result.windows.groupby(["forecaster", "lookback"], sort=False)))
    record = Record(
        kind="evaluation",
        **provenance(series, model),
        settings=settings.pop("forecast") | settings,
        conclusion=result.verdict,
        figures={"forecaster": forecaster, "windows": len(windows), **point_scores(windows)},
        details={"warnings": result.warnings},
    )
    return store.add(record, {"records": result.records, "scores": result.scores})


def reopen_evaluation(store: Store, run: Run) -> Evaluation:
    """Needs neither the file nor the model."""
    assert run.model
    settings = dict(run.settings)
    forecast = {field.name: settings.pop(field.name) for field in fields(ForecastSettings)}
    settings |= {name: tuple(settings[name]) for name in ("lookbacks", "forecasters")}
    return Evaluation(
        series_name=run.series,
        model_label=run.model["label"],
        settings=EvaluationSettings(forecast=ForecastSettings(**forecast), **settings),
        records=store.table(run, "records"),
        warnings=run.details["warnings"],
    )
