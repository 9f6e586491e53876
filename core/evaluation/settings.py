"""What a user asks of an evaluation. Imports nothing heavy, so that commands can show the defaults."""

from dataclasses import dataclass, field, replace

from .. import limits
from ..errors import InputError, require_between
from ..forecasters.names import LABELS
from ..forecasters.settings import ForecastSettings

USUAL_WINDOWS = 100


@dataclass(frozen=True, kw_only=True)
class EvaluationSettings:
    forecast: ForecastSettings = field(default_factory=ForecastSettings)
    lookbacks: tuple[int, ...] = ()
    """Several to compare on the same origins. By default, the forecast's own."""
    windows: int | None = None
    """By default 100, or all that fit if there are fewer."""
    stride: int | None = None
    """Bars between origins. By default the horizon, so that windows do not overlap."""
    start: str | None = None
    end: str | None = None
    """Origins lie between these two times."""
    random: bool = False
    """Draw the origins with the forecast's seed, in place of taking the latest."""
    forecasters: tuple[str, ...] = tuple(LABELS)

    def __post_init__(self) -> None:
        if unknown := [name for name in self.forecasters if name not in LABELS]:
            raise InputError(f"There is no forecaster named {unknown[0]}. Choose from {', '.join(LABELS)}.")
        require_between("The number of forecasters", len(self.forecasters), 1, len(LABELS))
        if self.stride is not None:
            require_between("The stride", self.stride, 1, 1_000_000)
        windows = USUAL_WINDOWS if self.windows is None else self.windows
        require_between("The number of windows", windows, 1, limits.MAX_WINDOWS)
        steps = len(self.by_lookback) * windows * self.forecast.horizon
        require_between(
            "Forecasters times lookbacks times windows times horizon",
            steps * len(self.forecasters),
            1,
            limits.MAX_RECORDS,
        )

    @property
    def by_lookback(self) -> dict[int, ForecastSettings]:
        return {
            each: replace(self.forecast, lookback=each) for each in self.lookbacks or [self.forecast.lookback]
        }
