"""What a user asks of a forecast. Imports nothing heavy, so that commands can show the defaults."""

from dataclasses import dataclass

from .. import limits
from ..errors import require_between


@dataclass(frozen=True, kw_only=True)
class ForecastSettings:
    lookback: int = 128
    horizon: int = 24
    samples: int = 32
    temperature: float = 1.0
    top_p: float = 1.0
    seed: int = 0
    average_span: int = 20
    """The moving average's window."""
    raw: bool = False
    """The model's own view, without calibration."""

    def __post_init__(self) -> None:
        require_between("The lookback", self.lookback, limits.MIN_LOOKBACK, limits.MAX_LOOKBACK)
        require_between("The horizon", self.horizon, 1, limits.MAX_HORIZON)
        require_between("The moving average's window", self.average_span, 1, limits.MAX_LOOKBACK)
        limits.check_sampling(self.samples, self.temperature, self.top_p, 0, self.seed)
        require_between("Samples times horizon", self.samples * self.horizon, 1, limits.MAX_FORECAST_BARS)

    def describe(self) -> str:
        """For a chart's subtitle."""
        drawing = f", temperature {self.temperature:g}, top_p {self.top_p:g}"
        return (
            f"{self.lookback} bars in, {self.horizon} out, {self.samples} paths"
            f"{drawing * ((self.temperature, self.top_p) != (1, 1))}, seed {self.seed}"
        )
