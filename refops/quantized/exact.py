"""The true result: rational arithmetic, one rounding with ties away from zero, and a clamp."""

import math
from fractions import Fraction

import numpy as np

from ..dtypes import Array
from ..reduce import reduce_max, reduce_min
from ..shapes import as_rows
from .problem import Problem


def mean_or_sum(p: Problem) -> Array:
    factor = _fraction(p.s_in) / _fraction(p.s_out) / (max(p.n, 1) if p.op == "mean" else 1)
    return p.from_sums(lambda sums: _scale(sums - p.n * p.z_in, factor) + p.z_out)


def prod(p: Problem) -> Array:
    """A long product has millions of digits, so one that must vanish or saturate is not formed."""
    factors = as_rows(p.x, p.axes).astype(np.int32) - p.z_in
    bits = np.log2(np.abs(factors)).sum(1) + p.n * math.log2(p.s_in) - math.log2(p.s_out)
    steps = np.sign(factors).prod(1) * np.where(bits > 0, 2**17, 0)
    if (in_reach := (bits > -2) & (bits < 17)).any():
        products = np.multiply.reduce(factors[in_reach].astype(object), 1, initial=1)
        steps[in_reach] = _scale(products, _fraction(p.s_in) ** p.n / _fraction(p.s_out))
    return p.saturate(steps + p.z_out)


def max_or_min(p: Problem) -> Array:
    stored = stored_extreme(p)
    if p.n == 0:  # an infinity saturates at any scale
        return stored
    factor = _fraction(p.s_in) / _fraction(p.s_out)
    return p.saturate(_scale(stored.astype(np.int64) - p.z_in, factor) + p.z_out)


def stored_extreme(p: Problem) -> Array:
    """The largest or smallest stored integer, with no regard to the quantization."""
    return (reduce_max if p.op == "max" else reduce_min)(p.x, p.axes, keepdims=True)


def _fraction(scale: np.float32) -> Fraction:
    return Fraction(float(scale))


def _scale(x: Array, factor: Fraction) -> Array:
    """x * factor, ties away from zero: floor(v + 1/2), or a hair less where v is negative."""
    top, bottom = factor.as_integer_ratio()
    if max(-int(x.min(initial=-1)), int(x.max(initial=1))) * top + bottom >= 2**61:
        x = x.astype(object)
    return np.asarray((2 * top * x + bottom - (x < 0)) // (2 * bottom))
