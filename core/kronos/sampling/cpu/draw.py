"""Drawing a token from each row of logits, with no sort."""

import numpy as np
from numba import prange, types

from .simd import (
    LANES,
    Pointer,
    exp,
    floats,
    index,
    inner,
    kernel,
    lane_max,
    lane_sum,
    larger,
    load,
    load_some,
    share,
    shifted,
    splat,
    start_of,
    store,
    where_at_least,
)

_BELOW_ANY_WEIGHT = 1e-30


@inner
def _kept(weights: Pointer, size: int, floor: float) -> tuple[float, float]:
    """The sum and the number of the weights that reach the floor."""
    mass = count = zero = splat(0.0)
    for at in range(0, size, LANES):
        weight = load(shifted(weights, at))
        mass = mass + where_at_least(weight, splat(floor), weight, zero)
        count = count + where_at_least(weight, splat(floor), splat(1.0), zero)
    return lane_sum(mass), lane_sum(count)


@inner
def _floor(weights: Pointer, size: int, top_p: float, top_k: int) -> tuple[float, float]:
    """Bisect for the highest floor that keeps enough tokens. Returns it, and the weight that it keeps."""
    low, high, above_high = _BELOW_ANY_WEIGHT, 2.0, 0.0
    kept, above_low = _kept(weights, size, low)
    wanted = top_p * kept
    # Equal weights can never be parted; 32 halvings pass the precision of a float32.
    for _ in range(32 if top_k or top_p < 1 else 0):
        if above_low - above_high <= 1:
            break
        middle = np.sqrt(low * high)
        mass, count = _kept(weights, size, middle)
        if count >= top_k if top_k else mass > wanted:
            low, kept, above_low = middle, mass, count
        else:
            high, above_high = middle, count
    return low, kept


@inner
def _pick(weights: Pointer, size: int, floor: float, target: float) -> int:
    # If rounding leaves some of the target over, the last token that was kept takes it.
    start, left = 0, target
    for at in range(0, size, LANES):
        weight = load(shifted(weights, at))
        mass = lane_sum(where_at_least(weight, splat(floor), weight, splat(0.0)))
        if mass > 0:
            start, left = at, target
            target -= mass
            if target < 0:
                break
    token = 0
    for candidate in range(start, start + LANES):
        if weights[candidate] >= np.float32(floor) and left >= 0:
            token = candidate
            left -= weights[candidate]
    return token


@kernel(floats, floats, types.float64, types.float64, index, types.int64[::1], floats, index)
def draw(
    logits: np.ndarray,
    luck: np.ndarray,
    temperature: float,
    top_p: float,
    top_k: int,
    tokens: np.ndarray,
    scratch: np.ndarray,
    threads: int,
) -> None:
    size = logits.size // luck.size
    for thread in prange(threads):
        weights = shifted(start_of(scratch), thread * (scratch.size // threads))
        first_row, end_row = share(luck.size, np.intp(thread), threads)
        for row in range(first_row, end_row):
            scores, tops = shifted(start_of(logits), row * size), splat(-np.inf)
            for at in range(0, size, LANES):
                tops = larger(load_some(shifted(scores, at), size - at, -np.inf), tops)
            top = lane_max(tops)
            if top_k == 1:
                best = 0
                while scores[best] < top and best + 1 < size:
                    best = best + 1
                tokens[row] = best
                continue
            for at in range(0, size, LANES):
                below_top = load_some(shifted(scores, at), size - at, -np.inf) - splat(top)
                store(shifted(weights, at), exp(below_top * splat(1 / temperature)))
            floor, kept = _floor(weights, size, top_p, top_k)
            tokens[row] = _pick(weights, size, floor, np.float64(luck[row]) * kept)
