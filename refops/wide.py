"""Arithmetic that is wider than its input, and the single rounding back.

Floats of up to 32 bits widen to float64. float64 widens to arrays of `Decimal`, which give the same
digits on every CPU, as `longdouble` does not. Reductions here keep their axes, with length 1.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from typing import Any

import numpy as np

from .dtypes import Array, integer_range, kind_of
from .shapes import Axes, reduced_count

# A float64 has at most 767 significant digits, so a sum that is a tie stays one.
_SUMS = Context(prec=800, Emin=MIN_EMIN, Emax=MAX_EMAX, traps=[])
_FUNCTIONS = Context(prec=32, Emin=MIN_EMIN, Emax=MAX_EMAX, traps=[])
_SAFE = 2.0**400  # within this magnitude and its inverse, splitting a float64 loses nothing

decimals = np.frompyfunc(Decimal, 1, 1)


@contextmanager
def arithmetic() -> Iterator[None]:
    """Inside, both wide types give infinities and NaN without complaint."""
    with localcontext(_SUMS), np.errstate(all="ignore"):
        yield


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
    elif kind_of(dtype) == "float" and dtype.type not in (np.float16, np.float32, np.float64):
        wide = _round_to_odd(wide)
    return wide.astype(dtype)


def _round_to_odd(wide: Array) -> Array:
    """To float32, which ml_dtypes passes through, such that a second rounding does no harm."""
    nearest = wide.astype(np.float32)
    bits = nearest.view(np.uint32) - (np.abs(nearest) > np.abs(wide))
    return np.asarray(bits | (nearest != wide), np.uint32).view(np.float32)


def total(x: Array, axes: Axes) -> Array:
    """The sum. It is exact for integers and float64."""
    if kind_of(x.dtype) == "int":
        return _integer_total(x, axes)
    return _float64_total(x, axes) if x.dtype == np.float64 else add(x, axes, np.float64)


def total_of_squares(x: Array, axes: Axes) -> Array:
    if kind_of(x.dtype) == "int":
        fits = _peak(x) < 2**31
        return _integer_total(np.square(x.astype(np.int64 if fits else object)), axes)
    if x.dtype != np.float64:
        return add(np.square(x, dtype=np.float64), axes)
    size = np.abs(x)
    if not np.all((size == 0) | ((size > 1 / _SAFE) & (size < _SAFE))):
        return add(np.square(decimals(x)), axes)
    # Dekker's product: the rounded square and its error, from halves whose products are exact.
    scaled = x * (2**27 + 1)
    high = scaled - (scaled - x)
    low, square = x - high, x * x
    error = ((high * high - square) + 2 * high * low) + low * low
    return np.add(total(square, axes), total(error, axes))


def product(x: Array, axes: Axes) -> Array:
    if x.dtype == np.float64:
        return np.multiply.reduce(decimals(x), axes, keepdims=True, initial=Decimal(1))
    dtype = x.dtype if kind_of(x.dtype) == "int" else np.dtype(np.float64)
    return np.multiply.reduce(x, axes, dtype, keepdims=True)


def add(x: Array, axes: Axes, dtype: Any = None) -> Array:
    """The plain sum, in the type of `x` unless another is given."""
    zero = Decimal(0) if x.dtype == object and dtype is None else 0
    return np.add.reduce(x, axes, dtype or x.dtype, keepdims=True, initial=zero)


def _float64_total(x: Array, axes: Axes) -> Array:
    """Rump's extraction: slice off leading bits, few enough that they add without rounding."""
    peak = np.abs(x).max(initial=0)
    if not 0 < peak < _SAFE:
        return add(decimals(x), axes)
    headroom = reduced_count(x.shape, axes).bit_length() + 1
    slices = []
    while peak:
        pivot = math.ldexp(1, math.frexp(peak)[1] + headroom)
        leading = (x + pivot) - pivot
        slices.append(decimals(add(leading, axes)))
        x = x - leading
        peak = np.abs(x).max()
    return np.add.reduce(slices)


def _integer_total(x: Array, axes: Axes) -> Array:
    count = reduced_count(x.shape, axes)
    if x.dtype == object:
        return add(x, axes, object)
    if (x.itemsize < 8 and count < 2**31) or _peak(x) * count < 2**63:
        return add(x, axes, np.int64)
    high, low = add(x >> 32, axes), add(x & 0xFFFFFFFF, axes)
    return np.add(high.astype(object) << 32, low.astype(object))


def _peak(x: Array) -> int:
    return max(-int(x.min(initial=0)), int(x.max(initial=0)))


def _elementwise(wide: Array, of_floats: np.ufunc, of_decimal: Any) -> Array:
    function = np.frompyfunc(of_decimal, 1, 1) if wide.dtype == object else of_floats
    return np.asarray(function(wide))


def sqrt(wide: Array) -> Array:
    return _elementwise(wide, np.sqrt, _FUNCTIONS.sqrt)


def exp(wide: Array) -> Array:
    return _elementwise(wide, np.exp, lambda value: _FUNCTIONS.exp(_FUNCTIONS.plus(value)))


def log(wide: Array) -> Array:
    return _elementwise(wide, np.log, _FUNCTIONS.ln)
