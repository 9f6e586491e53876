"""A named run of bars, as pages and commands pass it around."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

PRICES = ["open", "high", "low", "close"]
COLUMNS = [*PRICES, "volume", "amount"]


@dataclass(frozen=True, eq=False)
class PriceSeries:
    name: str
    bars: pd.DataFrame
    exchange: str | None = None
    hindsight: bool = False
    """Whether bars were dropped or changed in the light of later ones."""

    @cached_property
    def digest(self) -> str:
        return digest_of(self.bars)


def digest_of(bars: pd.DataFrame) -> str:
    """Changes with any timestamp or value, so it can key a cache."""
    digest = hashlib.sha256(",".join(bars.columns).encode())
    digest.update(pd.DatetimeIndex(bars.index).as_unit("us").to_numpy("datetime64[us]").tobytes())
    digest.update(bars.to_numpy(float).tobytes())
    return digest.hexdigest()
