"""What every kind of run records about where it came from."""

from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np

from ..bars.series import PriceSeries

if TYPE_CHECKING:
    from ..kronos.model import Kronos


def provenance(series: PriceSeries, model: "Kronos | None") -> dict[str, Any]:
    """The fields of a `Record` that name the data, the model and the release."""
    times = series.bars.index
    data = {
        "digest": series.digest,
        "bars": len(times),
        "first": times[0],
        "last": times[-1],
        "exchange": series.exchange,
    }
    identity = model and {
        "name": model.name,
        "label": model.label,
        "digest": model.digest,
        "trained_until": model.trained_until,
    }
    return {"series": series.name, "data": data, "model": identity, "release": version("candlewise")}


def number(stored: float | None) -> float:
    """JSON has no NaN."""
    return np.nan if stored is None else stored
