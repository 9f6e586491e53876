"""Attention with one query in each lane of a vector, so that softmax never has to cross lanes.

A block is LANES neighbouring rows: bars of a history, or paths at one bar. Keys and values are stored as
(windows, heads, blocks, 2, bars, head width, lanes), where a history counts as one bar of many rows.
"""

import numpy as np
from numba import prange, types

from .simd import (
    LANES,
    Pointer,
    Vector,
    exp,
    floats,
    fma,
    index,
    inner,
    kernel,
    lane_numbers,
    larger,
    load,
    share,
    shifted,
    splat,
    start_of,
    store,
    store_some,
    transpose_square,
    where_at_least,
)
from .tiles import ATTENTION_PACE, keys_by_queries, values_by_weights

Shape = tuple[int, int, int, int]
shape = types.UniTuple(index, 4)


def scratch_size(head_width: int, bars: int) -> int:
    return (2 * head_width + bars + 3 * LANES) * LANES


@inner
def _transpose(
    source: Pointer, source_step: int, rows: int, columns: int, target: Pointer, target_step: int
) -> None:
    for top in range(0, rows, LANES):
        for left in range(0, columns, LANES):
            corner, mirrored = (
                shifted(source, top * source_step + left),
                shifted(target, left * target_step + top),
            )
            if top + LANES <= rows and left + LANES <= columns:
                transpose_square(corner, source_step, mirrored, target_step)
                continue
            for row in range(min(LANES, rows - top)):
                for column in range(min(LANES, columns - left)):
                    mirrored[column * target_step + row] = corner[row * source_step + column]


@inner
def _rotate(block: Pointer, head_width: int, turns: Pointer, positions: int, lanes_are_bars: bool) -> None:
    half = head_width // 2
    for pair in range(half if positions else 0):
        cos_at, sin_at = shifted(turns, pair * positions), shifted(turns, (half + pair) * positions)
        cos = load(cos_at) if lanes_are_bars else splat(cos_at[0])
        sin = load(sin_at) if lanes_are_bars else splat(sin_at[0])
        first_at, second_at = shifted(block, pair * LANES), shifted(block, (half + pair) * LANES)
        first, second = load(first_at), load(second_at)
        store(first_at, first * cos - second * sin)
        store(second_at, second * cos + first * sin)


@kernel(floats, shape, index, index, floats, index, types.boolean, floats, index, index, index, floats, index)
def remember(
    rows: np.ndarray,
    rows_shape: Shape,
    heads: int,
    head_width: int,
    turns: np.ndarray,
    position: int,
    is_history: bool,
    memory: np.ndarray,
    lanes: int,
    room: int,
    known: int,
    scratch: np.ndarray,
    threads: int,
) -> None:
    """Append the rows' keys and values to a memory that has `room` for bars and holds `known` of them."""
    windows, bars, count, row_width = rows_shape
    blocks, positions = (count + LANES - 1) // LANES, turns.size // head_width
    for thread in prange(threads):
        block = shifted(start_of(scratch), thread * (scratch.size // threads))
        first_task, end_task = share(windows * heads * blocks, np.intp(thread), threads)
        for task in range(first_task, end_task):
            window, head, top = task // (heads * blocks), task // blocks % heads, task % blocks * LANES
            for bar in range(bars):
                row_end = ((window * bars + bar) * count + top + 1) * row_width
                for part in range(2):
                    source = shifted(start_of(rows), row_end + (head - (2 - part) * heads) * head_width)
                    _transpose(source, row_width, min(LANES, count - top), head_width, block, LANES)
                    if part == 0:
                        turn = shifted(start_of(turns), top if is_history else position + bar)
                        _rotate(block, head_width, turn, positions, is_history)
                    target = shifted(
                        start_of(memory), ((2 * task + part) * room + known + bar) * head_width * lanes
                    )
                    for feature in range(head_width):
                        store_some(
                            shifted(target, feature * lanes), lanes, load(shifted(block, feature * LANES))
                        )


@inner
def _score_own(
    keys: Pointer, bars: int, head_width: int, lanes: int, queries: Pointer, scores: Pointer
) -> None:
    for bar in range(bars):
        even = odd = splat(0.0)
        for feature in range(0, head_width, 2):
            key, query = (
                shifted(keys, (bar * head_width + feature) * lanes),
                shifted(queries, feature * LANES),
            )
            even = fma(load(key), load(query), even)
            odd = fma(load(shifted(key, lanes)), load(shifted(query, LANES)), odd)
        store(shifted(scores, bar * LANES), even + odd)


@inner
def _add_own(
    values: Pointer, bars: int, head_width: int, lanes: int, weights: Pointer, found: Pointer
) -> None:
    for bar in range(bars):
        weight = load(shifted(weights, bar * LANES))
        for feature in range(head_width):
            value, total = (
                load(shifted(values, (bar * head_width + feature) * lanes)),
                shifted(found, feature * LANES),
            )
            store(total, fma(value, weight, load(total)))


@inner
def _exponentiate(scores: Pointer, count: int) -> Vector:
    """Turn scores into weights, and return their sum."""
    top, total = splat(-np.inf), splat(0.0)
    for bar in range(count):
        top = larger(load(shifted(scores, bar * LANES)), top)
    for bar in range(count):
        weight = exp(load(shifted(scores, bar * LANES)) - top)
        store(shifted(scores, bar * LANES), weight)
        total = total + weight
    return total


@kernel(
    floats,
    shape,
    index,
    index,
    floats,
    types.boolean,
    floats,
    index,
    floats,
    index,
    index,
    index,
    floats,
    floats,
    index,
)
def attend(
    rows: np.ndarray,
    rows_shape: Shape,
    heads: int,
    head_width: int,
    turns: np.ndarray,
    is_history: bool,
    history: np.ndarray,
    lookback: int,
    memory: np.ndarray,
    lanes: int,
    room: int,
    known: int,
    out: np.ndarray,
    scratch: np.ndarray,
    threads: int,
) -> None:
    """The rows are either the history itself, or the last of the `known` bars in the paths' `memory`."""
    windows, bars, count, row_width = rows_shape
    blocks, positions, width = (count + LANES - 1) // LANES, turns.size // head_width, heads * head_width
    block_size, history_blocks = head_width * LANES, (lookback + LANES - 1) // LANES
    for thread in prange(threads):
        queries = shifted(start_of(scratch), thread * (scratch.size // threads))
        found = shifted(queries, block_size)
        scores = shifted(found, block_size + LANES * LANES)
        first_task, end_task = share(windows * heads * blocks, np.intp(thread), threads)
        for task in range(first_task, end_task):
            window, head, top = task // (heads * blocks), task // blocks % heads, task % blocks * LANES
            used = min(LANES, count - top)
            shared = top + used if is_history else lookback
            shared_keys = shifted(start_of(history), task // blocks * history_blocks * 2 * block_size)
            own_keys = shifted(start_of(memory), 2 * task * room * head_width * lanes)
            own_values = shifted(own_keys, room * head_width * lanes)
            own_scores = shifted(scores, shared * LANES)
            for bar in range(bars):
                row, own = (window * bars + bar) * count + top, 0 if is_history else known - bars + bar + 1
                source = shifted(start_of(rows), row * row_width + head * head_width)
                _transpose(source, row_width, used, head_width, queries, LANES)
                turn = shifted(start_of(turns), top if is_history else lookback + own - 1)
                _rotate(queries, head_width, turn, positions, is_history)

                # The paths' own keys and values come from main memory while the history's are multiplied.
                pace = min(ATTENTION_PACE, (own * lanes + history_blocks - 1) // history_blocks)
                for key in range(0, shared, LANES):
                    keys = shifted(shared_keys, 2 * key * head_width)
                    keys_by_queries(
                        keys,
                        head_width,
                        queries,
                        shifted(scores, key * LANES),
                        shifted(own_keys, key // LANES * head_width * pace),
                        pace,
                    )
                for key in range(top, shared if is_history else 0):
                    score = shifted(scores, key * LANES)
                    store(score, where_at_least(lane_numbers(top), splat(key), load(score), splat(-np.inf)))
                _score_own(own_keys, own, head_width, lanes, queries, own_scores)
                scale = splat(1.0) / _exponentiate(scores, shared + own)

                for feature in range(0, head_width, LANES):
                    values = shifted(shared_keys, block_size + feature * LANES)
                    values_by_weights(
                        values,
                        2 * block_size,
                        shared,
                        scores,
                        shifted(found, feature * LANES),
                        shifted(own_values, feature // LANES * shared * pace),
                        pace,
                    )
                _add_own(own_values, own, head_width, lanes, own_scores, found)
                for feature in range(head_width):
                    store(shifted(found, feature * LANES), load(shifted(found, feature * LANES)) * scale)
                _transpose(
                    found,
                    LANES,
                    head_width,
                    used,
                    shifted(start_of(out), row * width + head * head_width),
                    width,
                )
