"""The few machine operations that Numba has no words for, written in LLVM's portable vector language."""

import ctypes
import sys
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANES = 16 if "+avx512f" in _FEATURES else 8 if "+avx2" in _FEATURES else 4  # floats in a register
PANEL = 2 * LANES  # a tile of sums is TILE_ROWS x PANEL, and stays in registers
TILE_ROWS = 5 if LANES == 8 else 12

_I32, _I64, _BYTE = ir.IntType(32), ir.IntType(64), ir.IntType(8)
_FLOATS, _WORDS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_I32, LANES)

_yield = ctypes.windll.kernel32.SwitchToThread if sys.platform == "win32" else ctypes.CDLL(None).sched_yield
binding.add_symbol("playground_yield", ctypes.cast(_yield, ctypes.c_void_p).value)
yield_core = types.ExternalFunction("playground_yield", types.int32())


@intrinsic
def floats_at(typing: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], ir.FloatType().as_pointer())

    return types.CPointer(types.float32)(types.int64), emit


@intrinsic
def atomic_add(typing: Any, address: Any, amount: Any) -> Any:
    """Add to the int64 at `address`, and return what it held before."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.atomic_rmw("add", builder.inttoptr(arguments[0], _I64.as_pointer()), arguments[1], "acq_rel")

    return types.int64(types.int64, types.int64), emit


@intrinsic
def atomic_read(typing: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(builder.inttoptr(arguments[0], _I64.as_pointer()), "acquire", 8, typ=_I64)

    return types.int64(types.int64), emit


@intrinsic
def prefetch(typing: Any, address: Any) -> Any:
    """Start bringing `address` into the processor's cache. Any address is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _prefetch(builder, builder.inttoptr(arguments[0], _BYTE.as_pointer()))

    return types.void(types.int64), emit


@intrinsic
def add_tile(
    typing: Any, rows: Any, halved: Any, x: Any, panel: Any, out: Any, depth: Any, strides: Any, ahead: Any
) -> Any:
    """out[rows, PANEL] += x[rows, depth] @ panel[depth, PANEL], given their addresses.

    `strides` are the bytes between rows of x and of out. `ahead` is an address to prefetch, and its advance a line.
    A `halved` panel holds two bfloat16 weights in each 32-bit word. They widen exactly, so the sums are float32's.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        rows, halved, *rest = arguments
        end = builder.append_basic_block()
        switch = builder.switch(builder.add(builder.add(rows, rows), halved), end)
        for count in range(1, TILE_ROWS + 1):  # registers cannot be indexed, so each height has its own loop
            for form in (0, 1):
                switch.add_case(2 * count + form, case := builder.append_basic_block())
                builder.position_at_end(case)
                _emit_tile(builder, count, bool(form), *rest)
                builder.branch(end)
        builder.position_at_end(end)

    pair = types.UniTuple(types.int64, 2)
    return types.void(*[types.int64] * 6, pair, pair), emit


def _emit_tile(
    builder: Any, rows: int, halved: bool, x: Any, panel: Any, out: Any, depth: Any, strides: Any, ahead: Any
) -> None:
    def at(base: Any, index: Any, stride: Any, kind: Any, extra: int = 0) -> Any:
        offset = builder.add(builder.mul(index, stride), _I64(extra))
        return builder.bitcast(builder.gep(builder.inttoptr(base, _BYTE.as_pointer()), [offset]), kind.as_pointer())

    x_stride, out_stride = cgutils.unpack_tuple(builder, strides)
    early, advance = cgutils.unpack_tuple(builder, ahead)
    fma = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(_FLOATS, [_FLOATS] * 3), f"llvm.fmuladd.v{LANES}f32"
    )
    places = [at(out, _I64(row), out_stride, _FLOATS, 4 * LANES * side) for row in range(rows) for side in (0, 1)]
    sums = [cgutils.alloca_once_value(builder, _FLOATS(None)) for _ in places]
    x_rows = [at(x, _I64(row), x_stride, ir.FloatType()) for row in range(rows)]
    line = PANEL * (2 if halved else 4)
    with cgutils.for_range(builder, depth) as loop:
        for extra in range(0, line, 64):
            _prefetch(builder, at(early, loop.index, advance, _BYTE, extra))
        if halved:
            words = builder.load(at(panel, loop.index, _I64(line), _WORDS), align=4)
            halves = builder.shl(words, _WORDS([16] * LANES)), builder.and_(words, _WORDS([-65536] * LANES))
            weights = [builder.bitcast(half, _FLOATS) for half in halves]
        else:
            weights = [builder.load(at(panel, loop.index, _I64(line), _FLOATS, o), align=4) for o in (0, 4 * LANES)]
        for row in range(rows):
            one = builder.insert_element(_FLOATS(None), builder.load(builder.gep(x_rows[row], [loop.index])), _I32(0))
            spread = builder.shuffle_vector(one, one, _WORDS(None))
            for weight, total in zip(weights, sums[2 * row : 2 * row + 2], strict=True):
                builder.store(builder.call(fma, [spread, weight, builder.load(total)]), total)
    for total, place in zip(sums, places, strict=True):  # added last: a large residual would round every term
        builder.store(builder.fadd(builder.load(total), builder.load(place, align=4)), place, align=4)


def _prefetch(builder: Any, pointer: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [pointer.type, _I32, _I32, _I32])
    for_reading, into_second_level, data = _I32(0), _I32(2), _I32(1)
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [pointer, for_reading, into_second_level, data])
