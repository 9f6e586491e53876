"""The innermost loop of every matrix product: a small tile of sums that stays in registers."""

from collections.abc import Callable

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .simd import (
    INT32,
    LANES,
    VECTOR,
    call_llvm,
    emit_fma,
    emit_load,
    emit_splat,
    emit_store,
    index,
    instruction,
    pointer,
)

TILE_ROWS = 6
PANEL = 64 if LANES == 16 else 16
"""Weights are packed in panels of this many outputs. A tile then fills three quarters of the registers."""
_CACHE_LINE = 16
ATTENTION_PACE = 2 * LANES


def _on_its_own(emit: Callable[..., None]) -> Callable[..., None]:
    """Keep a loop in a small function. Inlined and unrolled, it spills its sums and runs at half speed."""

    def call(builder: ir.IRBuilder, *values: ir.Value) -> None:
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        function = cgutils.get_or_insert_function(builder.module, kind, f"candlewise_{emit.__name__}")
        if function.is_declaration:
            function.linkage = "internal"
            function.attributes.add("noinline")
            function.attributes.add("optsize")
            body = ir.IRBuilder(function.append_basic_block())
            emit(body, *function.args)
            body.ret_void()
        builder.call(function, values)

    return call


def _prefetching(
    builder: ir.IRBuilder, wanted_next: ir.Value, pace: ir.Value, most: int
) -> Callable[[ir.Value], None]:
    """Ask memory for `pace` numbers at each step of a tile, up to `most`, so later work need not wait."""

    def prefetch(k: ir.Value) -> None:
        for offset in range(0, most, _CACHE_LINE):
            at = builder.gep(builder.gep(wanted_next, [builder.mul(k, pace)]), [k.type(offset)])
            call_llvm(builder, "prefetch.p0", ir.VoidType(), at, INT32(0), INT32(2), INT32(1))

    return prefetch


def _emit_tile(
    builder: ir.IRBuilder,
    rows: int,
    columns: int,
    depth: ir.Value,
    left_at: Callable[[int, ir.Value], ir.Value],
    right: ir.Value,
    out: ir.Value,
    each_step: Callable[[ir.Value], None],
) -> None:
    """out[row, :] is the sum over k of left[row, k] * right[k, :]. `right` and `out` are `columns` wide."""
    whole, offsets = depth.type, range(0, columns, LANES)
    sums = {
        (row, at): cgutils.alloca_once_value(builder, VECTOR(None)) for row in range(rows) for at in offsets
    }
    with cgutils.for_range(builder, depth) as loop:
        each_step(loop.index)
        start = builder.gep(right, [builder.mul(loop.index, whole(columns))])
        vectors = {at: emit_load(builder, builder.gep(start, [whole(at)])) for at in offsets}
        for row in range(rows):
            factor = emit_splat(builder, builder.load(left_at(row, loop.index)))
            for at, vector in vectors.items():
                builder.store(emit_fma(builder, factor, vector, builder.load(sums[row, at])), sums[row, at])
    for (row, at), total in sums.items():
        emit_store(builder, builder.gep(out, [whole(row * columns + at)]), builder.load(total))


@instruction(types.void, pointer, index, index, pointer, pointer, pointer, index)
@_on_its_own
def rows_by_panel(
    builder: ir.IRBuilder,
    x: ir.Value,
    rows: ir.Value,
    depth: ir.Value,
    panel: ir.Value,
    out: ir.Value,
    wanted_next: ir.Value,
    pace: ir.Value,
) -> None:
    whole, prefetch = depth.type, _prefetching(builder, wanted_next, pace, PANEL)

    def x_at(row: int, k: ir.Value) -> ir.Value:
        return builder.gep(x, [builder.add(builder.mul(depth, whole(row)), k)])

    for count in range(1, TILE_ROWS + 1):
        with builder.if_then(builder.icmp_signed("==", rows, whole(count))):
            _emit_tile(builder, count, PANEL, depth, x_at, panel, out, prefetch)


@instruction(types.void, pointer, index, pointer, pointer, pointer, index)
@_on_its_own
def keys_by_queries(
    builder: ir.IRBuilder,
    keys: ir.Value,
    depth: ir.Value,
    queries: ir.Value,
    out: ir.Value,
    wanted_next: ir.Value,
    pace: ir.Value,
) -> None:
    """Both are (depth, LANES). `out` gets a vector of queries for each key."""

    def key_at(row: int, k: ir.Value) -> ir.Value:
        return builder.gep(keys, [builder.add(builder.mul(k, k.type(LANES)), k.type(row))])

    _emit_tile(
        builder,
        LANES,
        LANES,
        depth,
        key_at,
        queries,
        out,
        _prefetching(builder, wanted_next, pace, ATTENTION_PACE),
    )


@instruction(types.void, pointer, index, index, pointer, pointer, pointer, index)
@_on_its_own
def values_by_weights(
    builder: ir.IRBuilder,
    values: ir.Value,
    block_step: ir.Value,
    bars: ir.Value,
    weights: ir.Value,
    out: ir.Value,
    wanted_next: ir.Value,
    pace: ir.Value,
) -> None:
    """`values` is blocks of (features, LANES bars). `out` gets a vector of queries a feature."""

    def value_at(row: int, k: ir.Value) -> ir.Value:
        block, lane = builder.udiv(k, k.type(LANES)), builder.urem(k, k.type(LANES))
        start = builder.gep(values, [builder.add(builder.mul(block, block_step), lane)])
        return builder.gep(start, [k.type(row * LANES)])

    _emit_tile(
        builder,
        LANES,
        LANES,
        bars,
        value_at,
        weights,
        out,
        _prefetching(builder, wanted_next, pace, ATTENTION_PACE),
    )
