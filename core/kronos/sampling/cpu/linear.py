"""A linear layer with its norm, bias, gate and residual in one pass."""

import numpy as np
from numba import prange, types

from ...layers import NORM_EPSILON
from .simd import (
    LANES,
    Pointer,
    exp,
    floats,
    fma,
    index,
    inner,
    kernel,
    lane_sum,
    load,
    load_some,
    share,
    shifted,
    splat,
    start_of,
    store_some,
)
from .tiles import PANEL, TILE_ROWS, rows_by_panel

BLOCK_ROWS = 132
"""So many rows meet one panel after another, and stay in the second-level cache meanwhile."""
SCRATCH = TILE_ROWS * PANEL + BLOCK_ROWS


@inner
def _inverse_rms(row: Pointer, depth: int) -> float:
    squares = splat(0.0)
    for at in range(0, depth, LANES):
        x = load_some(shifted(row, at), depth - at, 0.0)
        squares = fma(x, x, squares)
    return 1 / np.sqrt(lane_sum(squares) / depth + NORM_EPSILON)


@inner
def _finish_row(
    sums: Pointer,
    scale: float,
    bias: Pointer,
    gated: bool,
    adds: bool,
    plus: Pointer,
    out: Pointer,
    count: int,
) -> None:
    factor = splat(scale)
    for at in range(0, count, LANES):
        y = fma(load(shifted(sums, at)), factor, load(shifted(bias, at)))
        if gated:
            gate = load(shifted(sums, PANEL // 2 + at)) * factor
            y = y * gate / (splat(1.0) + exp(splat(0.0) - gate))
        if adds:
            y = y + load_some(shifted(plus, at), count - at, 0.0)
        store_some(shifted(out, at), count - at, y)


@kernel(
    floats, floats, floats, floats, floats, floats, index, index, types.boolean, types.boolean, floats, index
)
def linear(
    x: np.ndarray,
    panels: np.ndarray,
    bias: np.ndarray,
    plus: np.ndarray,
    out: np.ndarray,
    next_panels: np.ndarray,
    depth: int,
    width: int,
    normed: bool,
    gated: bool,
    scratch: np.ndarray,
    threads: int,
) -> None:
    """`panels` is (panels, depth, PANEL). A gated panel's second half holds the gates of its first.

    Each panel is fetched while the one before it is multiplied; during the last, the next layer's first.
    """
    rows, panel_size = x.size // depth, depth * PANEL
    panel_count, outputs = panels.size // panel_size, PANEL // 2 if gated else PANEL
    blocks = (rows + BLOCK_ROWS - 1) // BLOCK_ROWS
    for thread in prange(threads):
        sums = shifted(start_of(scratch), thread * (scratch.size // threads))
        scales = shifted(sums, TILE_ROWS * PANEL)
        first_task, end_task = share(blocks * panel_count, np.intp(thread), threads)
        for task in range(first_task, end_task):
            top, bottom = share(rows, task // panel_count, blocks)
            panel = task % panel_count
            if panel == 0 or task == first_task:
                for row in range(top, bottom):
                    scales[row - top] = (
                        _inverse_rms(shifted(start_of(x), row * depth), depth) if normed else 1.0
                    )

            weights, column = shifted(start_of(panels), panel * panel_size), panel * outputs
            following = shifted(start_of(panels), (task + 1) % panel_count * panel_size)
            if task + 1 == end_task:
                following = shifted(start_of(next_panels), thread * (next_panels.size // threads))
            tiles = (bottom - top + TILE_ROWS - 1) // TILE_ROWS
            pace = (PANEL + tiles - 1) // tiles
            for tile in range(tiles):
                start, end = share(bottom - top, tile, tiles)
                inputs = shifted(start_of(x), (top + start) * depth)
                rows_by_panel(
                    inputs, end - start, depth, weights, sums, shifted(following, tile * pace * depth), pace
                )
                for row in range(start, end):
                    at = (top + row) * width + column
                    _finish_row(
                        shifted(sums, (row - start) * PANEL),
                        scales[row],
                        shifted(start_of(bias), column),
                        gated,
                        plus.size > 0,
                        shifted(start_of(plus), at),
                        shifted(start_of(out), at),
                        min(outputs, width - column),
                    )
