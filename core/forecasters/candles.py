"""Finding and repairing impossible candles among sampled paths, (..., 6) in the order of COLUMNS."""

import numpy as np

OPEN, HIGH, LOW, CLOSE, VOLUME, AMOUNT = range(6)
LOWEST_PRICE = 0.01
"""As a share of the last close. A model works in plain prices and can go below zero."""


def faults(paths: np.ndarray) -> dict[str, np.ndarray]:
    opens, closes = paths[..., OPEN], paths[..., CLOSE]
    return {
        "high below the open or close": paths[..., HIGH] < np.maximum(opens, closes),
        "low above the open or close": paths[..., LOW] > np.minimum(opens, closes),
        "negative volume": paths[..., VOLUME] < 0,
    }


def inconsistent(paths: np.ndarray) -> np.ndarray:
    return np.logical_or.reduce(list(faults(paths).values()))


def repaired(paths: np.ndarray, last_close: float) -> np.ndarray:
    """Stretch the high and low to cover the open and close, and lift what is impossibly low."""
    paths = np.maximum(paths, [LOWEST_PRICE * last_close] * 4 + [0, 0])
    paths[..., HIGH] = paths[..., [OPEN, HIGH, CLOSE]].max(-1)
    paths[..., LOW] = paths[..., [OPEN, LOW, CLOSE]].min(-1)
    return paths


def moved_to(paths: np.ndarray, closes: np.ndarray, last_close: float, stretch: float) -> np.ndarray:
    """Consistent candles, (paths, horizon, 6), with new closes and their gaps and wicks stretched."""

    def before(ends: np.ndarray) -> np.ndarray:
        return np.insert(ends[:, :-1], 0, last_close, axis=1)

    body = paths[..., [OPEN, CLOSE]]
    moved = paths.copy()
    moved[..., CLOSE] = closes
    gaps = paths[..., OPEN] / before(paths[..., CLOSE])
    # A gap that all paths share is drift, which the new closes have already been cleared of.
    moved[..., OPEN] = before(closes) * (gaps / np.median(gaps, 0)) ** stretch
    moved[..., HIGH] = np.maximum(moved[..., OPEN], closes) * (paths[..., HIGH] / body.max(-1)) ** stretch
    moved[..., LOW] = np.minimum(moved[..., OPEN], closes) * (paths[..., LOW] / body.min(-1)) ** stretch
    moved[..., AMOUNT] *= closes / paths[..., CLOSE]
    return moved
