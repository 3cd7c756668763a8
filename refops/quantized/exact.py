"""The true result: rational arithmetic, one rounding with ties away from zero, and a clamp."""

import math
from fractions import Fraction

import numpy as np

from ..dtypes import Array
from ..reduce import reduce_max, reduce_min
from ..shapes import as_rows
from .params import Params


def mean_or_sum(p: Params) -> Array:
    factor = _fraction(p.s_in) / _fraction(p.s_out)
    if p.op == "mean" and p.n > 0:
        factor /= p.n
    return p.from_sums(lambda sums: _scale(sums - p.n * p.z_in, factor) + p.z_out)


def prod(p: Params) -> Array:
    """A long product has millions of digits, so one that must vanish or saturate is not formed."""
    factors = as_rows(p.x, p.axes).astype(np.int32) - p.z_in
    bits = np.log2(np.abs(factors)).sum(1) + p.n * math.log2(p.s_in) - math.log2(p.s_out)
    steps = np.sign(factors).prod(1) * np.where(bits > 0, 2**17, 0)
    if (in_reach := (bits > -2) & (bits < 17)).any():
        products = np.multiply.reduce(factors[in_reach].astype(object), 1, initial=1)
        steps[in_reach] = _scale(products, _fraction(p.s_in) ** p.n / _fraction(p.s_out))
    return p.saturate(steps + p.z_out)


def max_or_min(p: Params) -> Array:
    stored = stored_extreme(p)
    if p.n == 0:  # An infinity saturates at any scale.
        return stored
    factor = _fraction(p.s_in) / _fraction(p.s_out)
    return p.saturate(_scale(stored.astype(np.int64) - p.z_in, factor) + p.z_out)


def stored_extreme(p: Params) -> Array:
    """Pick the largest or smallest stored integer, with no regard to the quantization."""
    pick = reduce_max if p.op == "max" else reduce_min
    return pick(p.x, p.axes, keepdims=True)


def _fraction(scale: np.float32) -> Fraction:
    return Fraction(float(scale))


def _scale(x: Array, factor: Fraction) -> Array:
    """Round x * factor to the nearest integer, with ties away from zero."""
    numerator, denominator = factor.as_integer_ratio()
    peak = max(-int(x.min(initial=-1)), int(x.max(initial=1)))
    if peak * numerator + denominator >= 2**61:
        x = x.astype(object)
    magnitude = (2 * numerator * np.abs(x) + denominator) // (2 * denominator)
    return np.asarray(np.sign(x) * magnitude)
