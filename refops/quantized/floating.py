"""The float32 steps that kernels are made of. Each NumPy operation on float32 rounds once."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ..dtypes import Array

f32 = np.float32
round_even = np.rint
MultiplyAdd: TypeAlias = Callable[[Array | np.float32, np.float32, np.float32], Array]


def round_away(x: Array) -> Array:
    """Round to the nearest whole number, with ties away from zero, as C's `round` does."""
    whole = np.trunc(x)
    carry = np.trunc(2 * (x - whole))  # This is 1 or -1 from half a step on, and 0 below.
    return np.where(np.isinf(x), x, whole + carry)


def add_half_and_truncate(x: Array) -> Array:
    """This is almost `round_away`, but the addition itself rounds: 0.49999997 becomes 1."""
    return np.asarray(np.trunc(x + np.copysign(f32(0.5), x)))


def to_int32(x: Array) -> Array:
    """Truncate as x86 does: NaN, and whatever does not fit, becomes the lowest int32."""
    return np.where(np.abs(x) < 2.0**31, x, f32(-(2**31))).astype(np.int32)


def multiply_add(a: Array | f32, b: f32, c: f32) -> Array:
    """Compute a * b + c with two roundings, as x86-64 builds do."""
    return np.asarray(np.asarray(a, f32) * b + c)


def fused_multiply_add(a: Array | f32, b: f32, c: f32) -> Array:
    """Compute a * b + c with one rounding, as arm64 compilers contract it."""
    product = np.asarray(a, f32).astype(np.float64) * float(b)  # It is exact, with 48 bits.
    total = product + float(c)
    # Knuth's two-sum finds what the addition lost. Rounding to odd keeps a trace of that.
    addend = total - product
    lost = (product - (total - addend)) + (float(c) - addend)
    is_even = np.asarray(total).view(np.int64) % 2 == 0
    odd = np.nextafter(total, np.copysign(np.inf, lost))
    return np.where(is_even & (np.abs(lost) > 0), odd, total).astype(f32)
