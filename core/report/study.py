"""All that a report tells, and the commands that give the same numbers."""

import shlex
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

import pandas as pd

from ..bars.options import ReadOptions
from ..bars.reading import Reading
from ..errors import InputError
from ..evaluation.settings import USUAL_WINDOWS
from ..evaluation.walk_forward import Evaluation, evaluate
from ..forecasters.settings import ForecastSettings
from ..forecasting import Forecast, forecast
from ..progress import Progress, part_of, silent
from ..scan.past import windows_before

if TYPE_CHECKING:
    from ..kronos.model import Kronos

_FLAGS = {"average_span": "ma-window", "columns": "column"}


@dataclass(frozen=True, eq=False)
class Study:
    reading: Reading
    options: ReadOptions
    model: "Kronos"
    forecast: Forecast
    evaluation: Evaluation | str
    """Or why there is none."""

    def command(self, file_name: str) -> str:
        """What writes this report again. It names no folder, since the report is for sending."""
        words = ["candlewise", "report", f"./{file_name}" if file_name.startswith("-") else file_name]
        words += ["--model", self.model.name, "--origin", self.forecast.origin.isoformat()]
        if isinstance(self.evaluation, Evaluation):
            words += ["--windows", str(self.evaluation.settings.windows)]
        return shlex.join([*words, *_flags(self.forecast.settings), *_flags(self.options)])


def study(
    reading: Reading,
    model: "Kronos",
    settings: ForecastSettings | None = None,
    origin: pd.Timestamp | str | None = None,
    windows: int = USUAL_WINDOWS,
    options: ReadOptions | None = None,
    progress: Progress = silent,
) -> Study:
    """The verdict rests on up to `windows` that ended by the origin. `options` are those of the `reading`."""
    series = reading.series
    result = forecast(series, model, settings, origin, part_of(progress, 0, 0.2))
    evaluation: Evaluation | str
    try:
        evaluation = evaluate(
            series, model, windows_before(result, series, windows), part_of(progress, 0.2, 1)
        )
    except InputError as error:
        evaluation = str(error)
    return Study(reading, options or ReadOptions(), model, result, evaluation)


def _flags(settings: ForecastSettings | ReadOptions) -> list[str]:
    words = []
    for field in fields(settings):
        flag, value = (
            "--" + _FLAGS.get(field.name, field.name.replace("_", "-")),
            getattr(settings, field.name),
        )
        if isinstance(value, tuple):
            words += [word for pair in value for word in (flag, "=".join(pair))]
        elif value is True:
            words.append(flag)
        elif value is not None and value is not False:
            words += [flag, str(value)]
    return words
