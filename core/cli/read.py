"""`candlewise read`."""

from typing import TYPE_CHECKING

from .source import reads_prices

if TYPE_CHECKING:
    from ..bars.series import PriceSeries


@reads_prices
def read(series: "PriceSeries") -> None:
    """Print a file's bars as CSV."""
    from ..tables import to_csv

    print(to_csv(series.bars), end="")
