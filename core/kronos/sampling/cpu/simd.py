"""Vectors and pointers for Numba, which on its own will not keep a tile of sums in registers.

LLVM turns these into the machine's own instructions: AVX-512, AVX2 or NEON.
"""

import hashlib
import operator
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import llvmlite.binding
import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

_FEATURES = numba.config.CPU_FEATURES or llvmlite.binding.get_host_cpu_features().flatten()
LANES = 16 if "+avx512f" in _FEATURES else 8

FLOAT, INT32 = ir.FloatType(), ir.IntType(32)
VECTOR, WHOLE_VECTOR = ir.VectorType(FLOAT, LANES), ir.VectorType(INT32, LANES)
_SOURCE = hashlib.sha256(
    b"".join(p.read_bytes() for p in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()

Pointer: TypeAlias = Any
Vector: TypeAlias = Any
"""Names for annotations; Numba infers the real types."""


class VectorType(types.Type):
    pass


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: VectorType) -> None:
        super().__init__(manager, numba_type, VECTOR)


vector, pointer, index = VectorType("candlewise_vector"), types.CPointer(types.float32), types.intp
floats = types.float32[::1]


def _nameless(function: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's cache imports each function's module by name, and ours is `core...` in the dashboard but
    `candlewise.core...` elsewhere. Both share one cache."""
    function.__module__ = "numba"
    return function


def inner(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return numba.njit(error_model="numpy", **options)(_nameless(function))


def kernel(*arguments: Any) -> Callable[[Callable[..., None]], Any]:
    """Compile a function that Python calls, once for each machine."""

    def compile_once(function: Callable[..., None]) -> Any:
        # Numba notices changes to the function's own file only.
        function.__qualname__ += f"_{_SOURCE[:8]}"
        options = {"parallel": True, "nogil": True, "cache": True, "error_model": "numpy"}
        return numba.njit(types.void(*arguments), no_cfunc_wrapper=True, **options)(_nameless(function))

    return compile_once


def instruction(result: Any, *arguments: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(builder, *values)` callable from compiled code, its arguments cast to the given types."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
            given = zip(cgutils.unpack_tuple(builder, values[0]), signature.args[0], arguments, strict=True)
            value = emit(builder, *(context.cast(builder, *argument) for argument in given))
            return context.get_dummy_value() if value is None else value

        return intrinsic(lambda typing, *given: (result(types.StarArgTuple.from_types(given)), generate))

    return define


def call_llvm(builder: ir.IRBuilder, name: str, result: ir.Type, *values: ir.Value) -> ir.Value:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), values)


def emit_splat(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    empty = ir.VectorType(value.type, LANES)(ir.Undefined)
    return builder.shuffle_vector(builder.insert_element(empty, value, INT32(0)), empty, WHOLE_VECTOR(None))


def emit_load(builder: ir.IRBuilder, at: ir.Value) -> ir.Value:
    return builder.load(builder.bitcast(at, VECTOR.as_pointer()), align=4)


def emit_store(builder: ir.IRBuilder, at: ir.Value, value: ir.Value) -> None:
    builder.store(value, builder.bitcast(at, VECTOR.as_pointer()), align=4)


def emit_fma(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, c: ir.Value) -> ir.Value:
    return call_llvm(builder, f"fmuladd.v{LANES}f32", VECTOR, a, b, c)


def _shuffled(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, order: list[int]) -> ir.Value:
    return builder.shuffle_vector(a, b, WHOLE_VECTOR(order))


def _emit_larger(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _across_lanes(combine: Callable[..., ir.Value]) -> Any:
    @instruction(types.float32, vector)
    def reduce(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        for bit in reversed(range(LANES.bit_length() - 1)):
            x = combine(builder, x, _shuffled(builder, x, x, [lane ^ (1 << bit) for lane in range(LANES)]))
        return builder.extract_element(x, INT32(0))

    return reduce


def _define_operator(symbol: Callable[..., Any], emit: Callable[..., ir.Value]) -> None:
    apply = instruction(vector, vector, vector)(emit)
    overload(symbol, jit_options={"forceinline": True})(
        lambda a, b: _nameless(lambda a, b: apply(a, b)) if isinstance(a, VectorType) else None
    )


splat = instruction(vector, types.float32)(emit_splat)
load = instruction(vector, pointer)(emit_load)
store = instruction(types.void, pointer, vector)(emit_store)
fma = instruction(vector, vector, vector, vector)(emit_fma)
larger = instruction(vector, vector, vector)(_emit_larger)
lane_sum, lane_max = _across_lanes(ir.IRBuilder.fadd), _across_lanes(_emit_larger)
lane_numbers = instruction(vector, types.float32)(
    lambda builder, first: builder.fadd(emit_splat(builder, first), VECTOR([float(n) for n in range(LANES)]))
)
shifted = instruction(pointer, pointer, index)(lambda builder, at, by: builder.gep(at, [by]))
_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)


@intrinsic
def start_of(typing: Any, array: Any) -> Any:
    """The caller must keep the array alive."""
    return pointer(
        array
    ), lambda context, builder, _, values: context.make_array(array)(context, builder, values[0]).data


@instruction(vector, vector, vector, vector, vector)
def where_at_least(
    builder: ir.IRBuilder, x: ir.Value, bound: ir.Value, yes: ir.Value, no: ir.Value
) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">=", x, bound), yes, no)


@instruction(vector, vector)
def exp(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """Within two units in the last place. Zero below -60, which keeps slow denormal numbers out."""

    def constant(value: float) -> ir.Value:
        return VECTOR([value] * LANES)

    negligible = builder.fcmp_ordered("<", x, constant(-60.0))
    x = builder.select(builder.fcmp_ordered(">", x, constant(80.0)), constant(80.0), x)
    x = _emit_larger(builder, constant(-61.0), x)
    # Adding 1.5 * 2**23 rounds to a whole number, and leaves it in the low bits.
    rounder = constant(1.5 * 2**23 + 127)
    biased = emit_fma(builder, x, constant(1.4426950408889634), rounder)
    halvings = builder.fsub(biased, rounder)
    for part_of_ln2 in 0.693359375, -2.12194440e-4:
        x = emit_fma(builder, halvings, constant(-part_of_ln2), x)
    series = constant(1 / 5040)
    for factorial in 720, 120, 24, 6, 2, 1, 1:
        series = emit_fma(builder, series, x, constant(1 / factorial))
    power = builder.bitcast(
        builder.shl(builder.bitcast(biased, WHOLE_VECTOR), WHOLE_VECTOR([23] * LANES)), VECTOR
    )
    return builder.select(negligible, constant(0.0), builder.fmul(series, power))


@instruction(types.void, pointer, index, pointer, index)
def transpose_square(
    builder: ir.IRBuilder, source: ir.Value, source_step: ir.Value, target: ir.Value, target_step: ir.Value
) -> None:
    def row_at(base: ir.Value, step: ir.Value, row: int) -> ir.Value:
        return builder.gep(base, [builder.mul(step, step.type(row))])

    half = LANES // 2
    zipped = [lane // 2 + lane % 2 * LANES for lane in range(LANES)]
    rows = [emit_load(builder, row_at(source, source_step, row)) for row in range(LANES)]
    for _ in range(LANES.bit_length() - 1):
        rows = [
            _shuffled(builder, rows[row], rows[row + half], [lane + offset for lane in zipped])
            for row in range(half)
            for offset in (0, half)
        ]
    for row, value in enumerate(rows):
        emit_store(builder, row_at(target, target_step, row), value)


def _first_lanes(builder: ir.IRBuilder, count: ir.Value) -> ir.Value:
    return builder.icmp_signed(
        "<", WHOLE_VECTOR(list(range(LANES))), emit_splat(builder, builder.trunc(count, INT32))
    )


@instruction(vector, pointer, index, vector)
def _load_masked(builder: ir.IRBuilder, at: ir.Value, count: ir.Value, rest: ir.Value) -> ir.Value:
    return call_llvm(
        builder, f"masked.load.v{LANES}f32.p0", VECTOR, at, INT32(4), _first_lanes(builder, count), rest
    )


@instruction(types.void, pointer, index, vector)
def _store_masked(builder: ir.IRBuilder, at: ir.Value, count: ir.Value, value: ir.Value) -> None:
    call_llvm(
        builder,
        f"masked.store.v{LANES}f32.p0",
        ir.VoidType(),
        value,
        at,
        INT32(4),
        _first_lanes(builder, count),
    )


@inner
def load_some(at: Pointer, count: int, rest: float) -> Vector:
    return load(at) if count >= LANES else _load_masked(at, count, splat(rest))


@inner
def store_some(at: Pointer, count: int, value: Vector) -> None:
    if count >= LANES:
        store(at, value)
    else:
        _store_masked(at, count, value)


@inner
def share(count: int, part: int, parts: int) -> tuple[int, int]:
    """The start and end of one of `parts` nearly equal runs."""
    return count * part // parts, count * (part + 1) // parts
