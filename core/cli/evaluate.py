"""`candlewise evaluate`: walk-forward scores and the verdict."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..evaluation.settings import EvaluationSettings
from ..files import write_atomically
from ..forecasters.names import LABELS
from ..forecasters.settings import ForecastSettings
from . import forecasting_options as option
from .console import notice, progress_bar
from .forecasting_options import DEFAULTS
from .groups import fills
from .source import reads_prices

if TYPE_CHECKING:
    from ..bars.series import PriceSeries

_PRINTED = "mae_ratio", "direction_hit", "ic", "gap_corr", "coverage_90", "crps", "vol_mae_ratio", "qlike"


@reads_prices
@fills("forecast", option.forecast_settings, without=("lookback", "raw"))
def evaluate(
    series: "PriceSeries",
    forecast: ForecastSettings,
    model: option.Model = "bundled",
    lookback: Annotated[
        list[int] | None, typer.Option(help=f"Repeat it to compare several. Default: {DEFAULTS.lookback}.")
    ] = None,
    windows: Annotated[
        int | None, typer.Option(help="Origins to test. Default: 100, or all that fit.")
    ] = None,
    stride: Annotated[int | None, typer.Option(help="Bars between origins. Default: the horizon.")] = None,
    start: Annotated[str | None, typer.Option(metavar="TIME", help="The earliest origin.")] = None,
    end: Annotated[str | None, typer.Option(metavar="TIME", help="The latest origin.")] = None,
    random: Annotated[bool, typer.Option("--random", help="Seeded random origins, not the latest.")] = False,
    forecasters: Annotated[str, typer.Option(help="Any of these.")] = ",".join(LABELS),
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with intervals.")] = False,
    records: Annotated[Path | None, typer.Option(help="Write every forecast and outcome as CSV.")] = None,
    save: option.Save = False,
    device: option.Device = "auto",
) -> None:
    """Score Kronos and its baselines on the file's own past, and say whether to trust it."""
    settings = EvaluationSettings(
        forecast=forecast,
        lookbacks=tuple(lookback or ()),
        windows=windows,
        stride=stride,
        start=start,
        end=end,
        random=random,
        forecasters=tuple(name.strip() for name in forecasters.split(",")),
    )

    from ..evaluation import walk_forward
    from ..kronos.loading import load_kronos
    from ..tables import to_csv

    with progress_bar() as progress:
        kronos = load_kronos(model, device, progress)
        result = walk_forward.evaluate(series, kronos, settings, progress)
    notice(f"Evaluated the model {result.model_label}.")
    if save:
        from ..runs.evaluations import save_evaluation
        from ..runs.store import Store

        notice(f"Saved as run {save_evaluation(Store(), result, series, kronos).id}.")
    if records:
        write_atomically(records, to_csv(result.records).encode())
    if as_json:
        for warning in result.warnings:
            notice(f"Warning: {warning}")
        scores = result.scores.astype(object).where(result.scores.notna(), None).to_dict("records")
        print(
            json.dumps({"verdict": result.verdict, "scores": scores, "warnings": result.warnings}, indent=2)
        )
    else:
        table = result.scores[["forecaster", "lookback", "windows", *_PRINTED]]
        print(f"{result.verdict}\n\n{table.to_string(index=False, na_rep='-', float_format='{:.3f}'.format)}")
