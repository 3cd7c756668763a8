"""The integer steps that kernels are made of. Products are int64, and only `wrap` overflows."""

import math
import sys
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..dtypes import Array
from .params import require


class Multiplier(NamedTuple):
    """This stands for the real number mantissa * 2**(exponent - 31)."""

    mantissa: int
    exponent: int


def quantize_multiplier(real: float | np.floating[Any] | Fraction) -> Multiplier:
    """Write a ratio of scales as TFLite does: an int32 multiplier, and a shift to the left.

    The mantissa is rounded to 31 bits, ties away from zero. Below 2**-32, both parts are 0.
    """
    number = real.item() if isinstance(real, np.generic) else real
    if isinstance(number, bool) or not isinstance(number, int | float | Fraction):
        raise ValueError(f"the ratio of scales must be one real number, not {real!r}")
    if not 0 <= number <= sys.float_info.max:
        raise ValueError(f"the ratio of scales must be finite and not negative, not {real!r}")
    fraction, exponent = math.frexp(number)
    mantissa = math.floor(fraction * 2**31 + 0.5)
    if mantissa == 2**31:
        mantissa, exponent = 2**30, exponent + 1
    return Multiplier(mantissa, exponent) if exponent >= -31 else Multiplier(0, 0)


def wrap(x: Array, dtype: DTypeLike = np.int32) -> Array:
    """Keep the bits that fit in `dtype`."""
    return np.asarray(x, dtype)


def shift_ties_up(x: Array, bits: int) -> Array:
    """Round x / 2**bits to the nearest integer, with ties towards +infinity."""
    half = 2**bits // 2
    return np.asarray((x + half) >> bits)


def shift_ties_away(x: Array, bits: int) -> Array:
    """Round x / 2**bits to the nearest integer, with ties away from zero."""
    if bits == 0:
        return x
    nudge = x >> 63  # This is -1 where x is negative, and 0 elsewhere.
    return shift_ties_up(x + nudge, bits)


def divide_ties_away(x: Array, divisor: int) -> Array:
    """Divide as C code does in int32: add half the divisor to the magnitude, and truncate."""
    nudged = wrap(x + np.where(x > 0, divisor // 2, -(divisor // 2))).astype(np.int64)
    return np.asarray(np.sign(nudged) * (np.abs(nudged) // divisor))


def scale_rounding_twice(x: Array, by: Multiplier) -> Array:
    """Round the product to 32 bits, then round again in the shift, as gemmlowp does."""
    return shift_ties_away(_high_product(x, by), max(-by.exponent, 0))


def scale_rounding_twice_up(x: Array, by: Multiplier) -> Array:
    """Round twice as vector code does, whose rounding shift takes ties up."""
    return shift_ties_up(_high_product(x, by), max(-by.exponent, 0))


def scale_rounding_once(x: Array, by: Multiplier) -> Array:
    """Round the 64-bit product once, ties up. The multiplier saturates below 2**30."""
    mantissa, exponent = by if by.exponent <= 30 else (2**31 - 1, 30)
    return wrap(shift_ties_up(_times(x, mantissa), 31 - exponent))


def scale_by_16_bits(x: Array, by: Multiplier) -> Array:
    """Round the mantissa to 15 bits, and then its product with a 48-bit x once, ties up."""
    require(by.exponent < 15, "a multiplier of 2**14 or more needs an undefined shift")
    mantissa = min((by.mantissa + 2**15) >> 16, 2**15 - 1)
    return wrap(shift_ties_up(_times(x, mantissa), 15 - by.exponent))


def _high_product(x: Array, by: Multiplier) -> Array:
    require(by.exponent < 32, "a multiplier of 2**31 or more needs an undefined shift")
    shifted = wrap(_times(x, 2**by.exponent)) if by.exponent > 0 else x
    return shift_ties_up(_times(shifted, by.mantissa), 31)


def _times(x: Array, factor: int) -> Array:
    return np.asarray(np.multiply(x, factor, dtype=np.int64))
