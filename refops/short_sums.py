"""Exact sums of 8-bit and 16-bit integers, quickly. Only speed lives here: this is `np.sum`.

NumPy is slow when its inner loop is short, and the wider the accumulator, the slower.
"""

import itertools
import math
from typing import Any

import numpy as np

from .blocks import blocks
from .dtypes import Array, integer_range
from .shapes import Axes, kept_shape

SMALL = 2**12  # Up to this many elements, planning costs more than it saves.
LONG_ROW = 512  # An inner loop of this length runs at full speed.
FEW_COLUMNS = 32


def short_sums(x: Array, axes: Axes) -> Array:
    """Reduced axes stay, with length 1. The result's type is wide enough, and may be no wider."""
    if x.size <= SMALL:
        return np.asarray(np.add.reduce(x, axes, np.int64, keepdims=True))
    lowest, highest = integer_range(x.dtype)
    peak, outer, shape = max(-lowest, highest), 1, kept_shape(x.shape, axes)
    lengths = [(axis in axes, length) for axis, length in enumerate(x.shape) if length > 1]
    for is_reduced, neighbours in itertools.groupby(lengths, key=lambda pair: pair[0]):
        length = math.prod(length for _, length in neighbours)
        if is_reduced:
            x = _sum_rows(x.reshape(outer, length, -1), peak)
            peak *= length
        else:
            outer *= length
    return x.reshape(shape)


def _sum_rows(x: Array, peak: int) -> Array:
    """Sum (outer, n, inner) over n. No element is larger than `peak` in magnitude."""
    outer, n, inner = x.shape
    dtype = _holding(n * peak)
    # Lay rows side by side until they are long, and add few enough for a narrow accumulator.
    most_rows = (2**15 - 1) // peak if peak < 2**8 else 2**10
    rows = min(n * inner // LONG_ROW, n, most_rows)
    if 4 <= rows < n and (inner > 1 or rows >= 16):
        abreast = n // rows
        folded = _add(x[:, : rows * abreast].reshape(outer, rows, -1), _holding(rows * peak))
        total = _sum_rows(folded.reshape(outer, abreast, inner), rows * peak)
        return np.add(total, _sum_rows(x[:, rows * abreast :], peak), dtype=dtype)
    if inner == 1 and 2 <= n <= 4:
        return _add_shifted(x, dtype)
    if inner <= FEW_COLUMNS and x.size > SMALL and n * inner < 8 * LONG_ROW:
        return _multiply_by_ones(x, dtype, np.float32 if n * peak <= 2**24 else np.float64)
    return _add(x, dtype)


def _add(x: Array, dtype: Any) -> Array:
    if x.shape[2] >= LONG_ROW or x.shape[2] == 1:
        return np.asarray(np.add.reduce(x, 1, dtype))
    return np.asarray(np.einsum("onc->oc", x, dtype=dtype, casting="unsafe"))


def _add_shifted(x: Array, dtype: Any) -> Array:
    """Sum the run of n that starts at every element, in long loops, and keep every nth sum."""
    outer, n, _ = x.shape
    total = np.empty((outer, 1), dtype)
    for (some,) in blocks((outer,), 2**16 // n):
        flat = x[some].astype(dtype).ravel()
        runs = flat[n - 1 :] + flat[: 1 - n]
        for shift in range(1, n - 1):
            runs += flat[shift : shift + len(runs)]
        total[some, 0] = runs[::n]
    return total


def _multiply_by_ones(x: Array, dtype: Any, exact_float: Any) -> Array:
    """A matrix product is the one loop of NumPy that is quick on short rows."""
    outer, n, inner = x.shape
    ones = np.tile(np.eye(inner, dtype=exact_float), (n, 1))
    total = np.empty((outer, inner), dtype)
    for (some,) in blocks((outer,), 2**17 // (n * inner)):
        total[some] = x[some].astype(exact_float).reshape(-1, n * inner) @ ones
    return total


def _holding(peak: int) -> Any:
    """Choose the narrowest accumulator that holds this magnitude."""
    if peak < 2**15:
        return np.int16
    return np.int32 if peak < 2**31 else np.int64
