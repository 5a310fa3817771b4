"""The loops over a whole vocabulary, compiled for a CPU by Numba. Each reads a row while it is in the core's cache."""

from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic
from numpy import float32 as f32
from numpy import ndarray

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "nogil": True, "cache": True}
# These flags are what a loop needs to vectorise. None of them approximates, and -inf keeps its meaning.
_loop: Any = njit(fastmath={"reassoc", "contract", "nsz", "nnan"}, **_OPTIONS)
_loop_that_sees_nan: Any = njit(fastmath={"reassoc"}, **_OPTIONS)

_BITS_A_NAT = f32(1.4426950408889634)
_SMALLEST = f32(-126)  # Under 2^-126 a float32 loses its digits.
_INFINITY_BITS = np.int32(0x7F800000)
_BLOCK = 1024  # values that are summed in float32, before the sum joins a float64

# Non-negative floats rank as their bits do. These are a float32's 31 bits in three digits, as (shift, width).
_DIGITS = ((19, 12), (8, 11), (0, 8))


def _ask_for_wide_registers(typing: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')  # llvmlite's own `add` does not know it
        return context.get_dummy_value()

    return types.none(), emit


_use_whole_registers: Any = intrinsic(_ask_for_wide_registers)
"""In the loops of the function that calls it. On Intel's AVX-512, LLVM otherwise fills half of each."""


@_loop
def _exp2(x: f32) -> f32:
    """2^x as 2^n 2^r, by the Taylor series of 2^r. Unlike the C library's, it vectorises."""
    whole = np.floor(max(x, _SMALLEST) + f32(0.5))
    r = max(x, _SMALLEST) - whole
    series = f32(9.6181291e-3) + r * (f32(1.3333558e-3) + r * (f32(1.5403530e-4) + r * f32(1.5252734e-5)))
    series = f32(1) + r * (f32(0.69314718) + r * (f32(0.24022651) + r * (f32(0.055504109) + r * series)))
    power = np.int32((np.int32(whole) + 127) << 23).view(f32)
    return series * power if x > _SMALLEST else f32(0)


@_loop
def _ranked(bits: np.int32) -> np.int32:
    """A float's bits, turned into an integer that ranks as the float does, or back again."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@_loop
def _least(logits: ndarray) -> f32:
    """The smallest finite logit. A minimum of integers vectorises, and one of floats does not."""
    _use_whole_registers()
    bits, least = logits.view(np.int32), _INFINITY_BITS
    for i in range(len(logits)):
        least = min(least, _ranked(bits[i]) if logits[i] > f32(-np.inf) else _INFINITY_BITS)
    return np.int32(_ranked(least)).view(f32)


@_loop
def summarise(logits: ndarray, best: ndarray) -> ndarray:
    """`rows.Summary` of each row, whose largest logit is `best`."""
    _use_whole_registers()
    summary = np.empty((len(logits), 5))
    for row in range(len(logits)):
        total, weighted_gaps, size, top = 0.0, 0.0, 0.0, best[row]
        for start in range(0, logits.shape[1], _BLOCK):
            block, weights, products, finite = logits[row, start : start + _BLOCK], f32(0), f32(0), f32(0)
            for i in range(len(block)):
                gap = (block[i] - top) * _BITS_A_NAT
                weight = _exp2(gap)
                weights += weight
                products += weight * max(gap, _SMALLEST)
                finite += f32(1) if block[i] > f32(-np.inf) else f32(0)
            total, weighted_gaps, size = total + float(weights), weighted_gaps + float(products), size + float(finite)
        summary[row, 0], summary[row, 1], summary[row, 2] = top, total, np.log2(total) - weighted_gaps / total
        summary[row, 3], summary[row, 4] = size, _least(logits[row])
    return summary


@_loop_that_sees_nan
def largest(rows: ndarray, k: int) -> tuple[ndarray, ndarray]:
    """Each row's k largest values and their columns, as `topk` gives them. Most blocks hold none, and are skipped."""
    values, columns = np.empty((len(rows), k), f32), np.empty((len(rows), k), np.int64)
    for row in range(len(rows)):
        best, places = values[row], columns[row]
        for start in range(0, rows.shape[1], 64):
            block, floor, below = rows[row, start : start + 64], best[k - 1] if start >= k else f32(np.nan), 0
            for i in range(len(block)):
                below += block[i] <= floor
            for i in range(len(block) if below < len(block) else 0):
                at = min(start + i, k)
                while at and not (block[i] <= best[at - 1] or np.isnan(best[at - 1])):  # NaN ranks first
                    if at < k:
                        best[at], places[at] = best[at - 1], places[at - 1]
                    at -= 1
                if at < k:
                    best[at], places[at] = block[i], start + i
    return values, columns


@_loop_that_sees_nan
def _select(weights: ndarray, share: float, columns: ndarray) -> tuple[int, float]:
    """Radix selection: weigh the buckets of one digit, keep the bucket that crosses, and go on to the next digit."""
    total = 0.0
    for i in range(len(weights)):
        total += weights[i]
    if not 0 < total < np.inf:
        return 0, np.nan
    # Tokens this small cannot fill what lies past the share even all together. In a peaked row that is nearly all.
    tiny, target, before, left = f32(max(1 - share, 0) * total / (2 * len(weights))), share * total, 0.0, 0
    for i in range(len(weights)):
        columns[left] = i
        left += weights[i] > tiny
    bits = weights.view(np.uint32)
    for shift, width in _DIGITS:
        masses, mask = np.zeros(1 << width), (1 << width) - 1
        for i in range(left):
            masses[np.uint32((bits[columns[i]] >> shift) & mask)] += weights[columns[i]]
        bucket, passed, kept = 0, before, 0
        for digit in range(mask, -1, -1):
            if masses[digit] > 0:  # Rounding can put the target past the end. The last bucket then stays.
                bucket, before, passed = digit, passed, passed + masses[digit]
                if passed > target:
                    break
        for i in range(left):
            columns[kept] = column = columns[i]
            kept += ((bits[column] >> shift) & mask) == bucket
        left = kept
    each = np.float64(weights[columns[0]])  # What is left is one tie, in the order of its columns.
    place = int(min(max((target - before) / each, 0.0), left - 1))
    return int(columns[place]), (before + place * each) / total


@_loop
def inverse_cdf(probs: ndarray, shares: ndarray) -> tuple[ndarray, ndarray]:
    """See cdf.py."""
    found, starts = np.empty(len(probs), np.int64), np.empty(len(probs))
    columns = np.empty(probs.shape[1], np.uint32)
    for row in range(len(probs)):
        found[row], starts[row] = _select(probs[row], shares[row], columns)
    return found, starts
