"""Jumps that are not trading: splits, and prices that are wrong for one bar."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from .series import PRICES

SMALLEST_SPLIT = 1.85
"""A 2:1 split on a day when the price also moved a little."""
_RATIOS = np.array(
    [2, 2.5, *range(3, 11), 12, 15, 16, 20, 25, 30, 35, 40, 50, 60, 75, 80, 100, 150, 200, 1000]
)
_SMALLEST_SPIKE = 1.05
_BLOCK = 40


class Split(NamedTuple):
    position: int
    """Of the first bar at the new price."""
    ratio: float
    """New shares for each old one: 4 for a 4:1 split, 0.1 for a 1:10 reverse split."""

    @property
    def label(self) -> str:
        return f"{self.ratio:g}:1" if self.ratio > 1 else f"1:{1 / self.ratio:g}"


def jumps_over(factor: float, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    ratio = after / before
    return np.flatnonzero((ratio > factor) | (ratio < 1 / factor))


def find_spikes(bars: pd.DataFrame) -> np.ndarray:
    """The positions of bars with a price far from both neighbours, which agree. Prices must be positive."""
    _, high, low, close = (bars[name].to_numpy() for name in PRICES)
    if len(bars) < 10:
        return np.array([], int)
    suspects = np.union1d(
        np.flatnonzero(high[1:-1] > _SMALLEST_SPIKE * low[1:-1]),
        jumps_over(_SMALLEST_SPIKE, close[:-2], close[1:-1]),
    )
    at = suspects + 1
    candle = np.log([bars[name].to_numpy()[at] for name in PRICES])
    above = candle.max(axis=0) - np.log(np.maximum(high[at - 1], high[at + 1]))
    below = np.log(np.minimum(low[at - 1], low[at + 1])) - candle.min(axis=0)
    reach = np.maximum(above, below)
    alone = (reach > np.log(_SMALLEST_SPIKE)) & (np.abs(np.log(close[at + 1] / close[at - 1])) < reach / 3)
    at, reach = at[alone], reach[alone]

    def move(near: np.ndarray) -> np.ndarray:
        return np.maximum(
            np.abs(np.log(high[near] / low[near])), np.abs(np.log(close[near] / close[near - 1]))
        )

    # In a real flash crash, the bars on either side are wild too.
    usual = _nearby(move, at, len(bars))
    neighbours = np.maximum(np.log(high[at - 1] / low[at - 1]), np.log(high[at + 1] / low[at + 1]))
    return at[(reach > 8 * usual) & (reach > 4 * neighbours)]


def _nearby(measure: Callable[[np.ndarray], np.ndarray], at: np.ndarray, count: int) -> np.ndarray:
    """The upper quartile of `measure` around each position, worked out once for each block of bars."""
    blocks, block_of = np.unique(at // _BLOCK, return_inverse=True)
    width = min(2 * _BLOCK, count - 1)
    starts = np.clip(blocks * _BLOCK - _BLOCK // 2, 1, count - width)
    return np.quantile(measure(starts[:, None] + np.arange(width)), 0.75, axis=1)[block_of]


def find_splits(bars: pd.DataFrame) -> list[Split]:
    """Jumps close to a simple ratio, in a bar of ordinary range, with volume moving the other way."""
    opens, high, low, close = (bars[name].to_numpy() for name in PRICES)
    at = jumps_over(SMALLEST_SPLIT, close[:-1], opens[1:]) + 1
    if not len(at):
        return []
    jump = np.log(close[at - 1] / opens[at])
    nearest = _RATIOS[np.searchsorted(np.log(_RATIOS[:-1] * _RATIOS[1:]) / 2, np.abs(jump))]
    usual = _nearby(lambda near: np.abs(np.log(high[near] / low[near])), at, len(bars))
    simple = np.abs(np.abs(jump) - np.log(nearest)) < np.clip(2 * usual, 0.05, 0.12)
    ordinary = np.abs(np.log(high[at] / low[at])) < np.maximum(3 * usual, 0.08)
    # Both levels must last. A price that is wrong for a bar or two jumps there and back.
    held = np.log(close[np.maximum(at - 3, 0)] / close[np.minimum(at + 2, len(bars) - 1)])
    lasting = (np.abs(held - jump) < np.abs(jump) / 2) & (
        np.abs(np.log(close[at] / opens[at])) < np.abs(jump) / 2
    )
    found = simple & ordinary & lasting
    splits = map(Split, at[found].tolist(), (nearest ** np.sign(jump))[found].tolist())
    return [
        split for split in splits if "volume" not in bars or _volume_agrees(bars["volume"].to_numpy(), split)
    ]


def _volume_agrees(volume: np.ndarray, split: Split) -> bool:
    before = volume[max(split.position - 100, 0) : split.position]
    after = volume[split.position : split.position + 20]
    if not (np.median(before[-20:]) > 0 and np.median(after) > 0):
        return True  # Nothing to go by.
    moved = np.log(np.median(after) / np.median(before[-20:])) / np.log(split.ratio)
    # A crash raises volume too, but by far more than the ratio, and most on its first bar.
    return bool(moved > 0.2 and after[0] / split.ratio < 3 * np.nanmax(before))
