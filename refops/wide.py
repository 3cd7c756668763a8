"""Arithmetic that is wider than its input, and the single rounding back.

Floats of up to 32 bits widen to float64. float64 widens to arrays of `Decimal`, which give the same
digits on every CPU, as `longdouble` does not. Reductions here keep their axes, with length 1.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from typing import Any

import numpy as np

from .blocks import by_inputs
from .dtypes import Array, integer_range, is_numpy_type, kind_of
from .shapes import Axes, kept_shape, reduced_count
from .short_sums import short_sums

# A float64 has at most 767 significant digits, so a sum that is a tie stays one.
_SUMS = Context(prec=800, Emin=MIN_EMIN, Emax=MAX_EMAX, traps=[])
_FUNCTIONS = Context(prec=32, Emin=MIN_EMIN, Emax=MAX_EMAX, traps=[])
_SAFE = 2.0**400  # Within this magnitude and its inverse, splitting a float64 loses nothing.


@contextmanager
def arithmetic() -> Iterator[None]:
    """Inside, both wide types give infinities and NaN without complaint."""
    with localcontext(_SUMS), np.errstate(all="ignore"):
        yield


def each(function: Callable[[Any], Any], x: Array) -> Array:
    """Apply a Python function to every element. The result holds Python objects."""
    return np.asarray(np.frompyfunc(function, 1, 1)(x), object)


def decimals(x: Array) -> Array:
    return each(Decimal, x)


def widen(x: Array) -> Array:
    return decimals(x) if x.dtype == np.float64 else x.astype(np.float64)


def narrow(wide: Array, dtype: np.dtype[Any]) -> Array:
    """Floats round to nearest, once. Integers wrap, and a real number truncates to an integer."""
    if wide.dtype == dtype:
        return wide
    if kind_of(dtype) == "int":
        if wide.dtype == object:
            wide = (wide % 2**64).astype(np.uint64)
        elif wide.dtype == np.float64:
            lowest, highest = integer_range(dtype)
            wide = np.clip(np.nan_to_num(wide, nan=lowest), lowest, math.nextafter(highest + 1, 0))
            wide = np.trunc(wide)
    elif kind_of(dtype) == "float" and not is_numpy_type(dtype):
        wide = _round_to_odd(wide.astype(np.float64))
    return wide.astype(dtype)


def _round_to_odd(wide: Array) -> Array:
    """Round to float32, which ml_dtypes passes through, so that a second rounding does no harm."""
    nearest = wide.astype(np.float32)
    bits = nearest.view(np.uint32)
    truncated = np.where(np.abs(nearest) > np.abs(wide), bits - 1, bits)
    return np.where(nearest == wide, truncated, truncated | 1).view(np.float32)


def add(x: Array, axes: Axes, dtype: Any = None) -> Array:
    """Add plainly, in the type of `x` unless another is given."""
    zero = Decimal(0) if x.dtype == object and dtype is None else 0
    return np.asarray(np.add.reduce(x, axes, dtype or x.dtype, keepdims=True, initial=zero))


def total(x: Array, axes: Axes) -> Array:
    """Return the sum. It is exact for integers and float64."""
    if kind_of(x.dtype) == "int":
        return _integer_total(x, axes)
    if x.dtype == np.float64:
        return by_inputs(lambda block: _float64_total(block, axes), x, axes)
    return add(x, axes, np.float64)


def total_of_squares(x: Array, axes: Axes) -> Array:
    if x.dtype == np.float64:
        return by_inputs(lambda block: _float64_squares(block, axes), x, axes)
    dtype: type = np.float64
    if kind_of(x.dtype) == "int":
        peak = _peak(x)
        dtype = np.int64 if peak**2 * reduced_count(x.shape, axes) < 2**63 else object
        # The squares fit in 64 bits, though their sum may not.
        if dtype is object and peak < 2**31:
            return by_inputs(lambda block: _long_total(_squares(block, np.int64), axes), x, axes)
    return by_inputs(lambda block: add(_squares(block, dtype), axes, dtype), x, axes)


def product(x: Array, axes: Axes) -> Array:
    """Return the product. An integer wraps; a float never overflows or underflows on the way."""
    if kind_of(x.dtype) == "int":
        return _multiply(x, axes, x.dtype)
    if x.dtype == np.float64:
        return by_inputs(lambda block: _multiply(decimals(block), axes), x, axes, join=np.multiply)
    exponent = np.zeros(kept_shape(x.shape, axes), np.int64)
    for axis in axes:
        while x.shape[axis] != 1:  # Multiply a few at a time, and set the exponents aside.
            x, exponents = np.frexp(_partial_products(x.swapaxes(0, axis)).swapaxes(0, axis))
            exponent += add(exponents, axes, np.int64)
    return np.asarray(np.ldexp(x.astype(np.float64), exponent.clip(-4096, 4096).astype(np.int32)))


def sqrt(wide: Array) -> Array:
    return each(_FUNCTIONS.sqrt, wide) if wide.dtype == object else np.sqrt(wide)


def exp(wide: Array) -> Array:
    if wide.dtype == object:
        return each(lambda value: _FUNCTIONS.exp(_FUNCTIONS.plus(value)), wide)
    return np.asarray(np.exp(wide))


def log(wide: Array) -> Array:
    return each(_FUNCTIONS.ln, wide) if wide.dtype == object else np.log(wide)


def _squares(x: Array, dtype: type) -> Array:
    wide: Array = x.astype(dtype)
    return np.asarray(np.multiply(wide, wide, out=wide))


def _multiply(x: Array, axes: Axes, dtype: Any = None) -> Array:
    one = Decimal(1) if x.dtype == object else 1
    return np.asarray(np.multiply.reduce(x, axes, dtype, keepdims=True, initial=one))


def _partial_products(rows: Array, count: int = 64) -> Array:
    """Multiply `count` rows into one. Should that leave the range of float64, four cannot."""
    whole = len(rows) // count
    groups = rows[: whole * count].reshape(count, whole, *rows.shape[1:])
    try:
        with np.errstate(over="raise", under="raise"):
            rest = _multiply(rows[whole * count :], (0,), np.float64)
            return np.concatenate([_multiply(groups, (0,), np.float64)[0], rest])
    except FloatingPointError:
        return _partial_products(rows, 4)


def _float64_total(x: Array, axes: Axes) -> Array:
    """Use Rump's extraction: slice off leading bits, so few that they add without rounding."""
    peak = np.abs(x).max(initial=0)
    if not 0 < peak < _SAFE:
        return add(decimals(x), axes)
    headroom = reduced_count(x.shape, axes).bit_length() + 1
    slices = []
    while peak > 0:
        pivot = math.ldexp(1, math.frexp(peak)[1] + headroom)
        leading = (x + pivot) - pivot
        slices.append(decimals(add(leading, axes)))
        x = x - leading
        peak = np.abs(x).max()
    return sum(slices[1:], slices[0])


def _float64_squares(x: Array, axes: Axes) -> Array:
    """Use Dekker's product: halves that multiply exactly give the error of the rounded square."""
    size = np.abs(x)
    if not np.all((size == 0) | ((size > 1 / _SAFE) & (size < _SAFE))):
        return add(np.square(decimals(x)), axes)
    scaled = x * (2**27 + 1)
    high = scaled - (scaled - x)
    low, square = x - high, x * x
    error = ((high * high - square) + 2 * high * low) + low * low
    return np.add(_float64_total(square, axes), _float64_total(error, axes))


def _integer_total(x: Array, axes: Axes) -> Array:
    if x.itemsize <= 2:
        return short_sums(x, axes).astype(np.int64)
    count = reduced_count(x.shape, axes)
    if (x.itemsize == 4 and count < 2**31) or _peak(x) * count < 2**63:
        return add(x, axes, np.int64)
    return by_inputs(lambda block: _long_total(block, axes), x, axes)


def _long_total(x: Array, axes: Axes) -> Array:
    """Sum the high and the low halves apart, and join them as Python integers."""
    x = x if x.itemsize == 8 else x.astype(np.int64)
    high, low = add(x >> 32, axes), add(x & 0xFFFFFFFF, axes)
    return np.asarray((high.astype(object) << 32) + low.astype(object))


def _peak(x: Array) -> int:
    return max(-int(x.min(initial=0)), int(x.max(initial=0)))
