"""XNNPACK, the default delegate of TFLite."""

import numpy as np

from ..dtypes import Array
from . import exact
from .fixed_point import wrap
from .floating import MultiplyAdd, f32, multiply_add, round_even
from .params import Params, require


def mean_or_sum(p: Params, mul_add: MultiplyAdd = multiply_add) -> Array:
    """Scale the raw sum in float32. Both zero points are in the bias, so they decide ties."""
    _require_8_bits(p)
    ratio = p.s_in / p.s_out
    if p.op == "mean":
        ratio *= f32(1) / f32(p.n)
    bias = f32(mul_add(-f32(p.n * p.z_in), ratio, f32(p.z_out)))

    def formula(sums: Array) -> Array:
        real = mul_add(wrap(sums), ratio, bias)
        return np.where(np.isnan(real), f32(0), round_even(real))

    return p.from_sums(formula)


def max_or_min(p: Params) -> Array:
    _require_8_bits(p)
    return exact.stored_extreme(p)


def _require_8_bits(p: Params) -> None:
    require(p.dtype.itemsize == 1, "there is no int16 kernel")
