"""TFLite's reference and optimized kernels."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ..dtypes import Array
from ..shapes import as_rows
from . import exact
from .fixed_point import (
    Multiplier,
    quantize_multiplier,
    scale_by_16_bits,
    scale_rounding_twice,
    scale_rounding_twice_up,
    wrap,
)
from .floating import MultiplyAdd, add_half_and_truncate, f32, multiply_add, round_away, to_int32
from .params import UINT8, Params, require, vectors_then_scalars

Scaling: TypeAlias = Callable[[Array, Multiplier], Array]


def integer_mean_or_sum(p: Params, scale: Scaling = scale_rounding_twice) -> Array:
    """Scale the centred sum in fixed point. A mean folds 1/n into the multiplier, truncating."""
    if p.n == 0:
        return p.from_sums(np.zeros_like)  # It is a stored 0, not the zero point.
    mantissa, exponent = quantize_multiplier(float(p.s_in) / float(p.s_out))
    if p.op == "mean":
        shift = min(p.n.bit_length() - 1, 32, 31 + exponent)
        mantissa, exponent = (mantissa << shift) // p.n, exponent - shift
    by = Multiplier(mantissa, exponent)
    return p.from_sums(lambda sums: wrap(scale(wrap(sums - p.n * p.z_in), by) + p.z_out))


def is_spatial_mean(p: Params) -> bool:
    """Tell whether the optimized kernel takes its path for pooling an NHWC image."""
    is_pooling = p.x.ndim == 4 and p.keepdims and set(p.axes) == {1, 2}
    return p.op == "mean" and is_pooling and p.dtype.itemsize == 1 and p.n > 0


def spatial_mean(p: Params, scale: Scaling) -> Array:
    """Scale the raw sum. The input's zero point is scaled and rounded on its own."""
    offset = to_int32(add_half_and_truncate(np.array([f32(p.z_in) * p.s_in / p.s_out])))
    factor = p.s_in / (f32(p.n) * p.s_out)
    require(np.isfinite(factor), "the ratio of the scales overflows")
    by = quantize_multiplier(factor)
    return p.from_sums(lambda sums: wrap(scale(wrap(sums), by) + (p.z_out - offset)))


def optimized_mean(p: Params) -> Array:
    """On the spatial path, whole vectors of channels round ties unlike the channels left over."""
    if not is_spatial_mean(p):
        return integer_mean_or_sum(p)
    vector, scalar = spatial_mean(p, scale_rounding_twice_up), spatial_mean(p, scale_rounding_twice)
    return vectors_then_scalars(vector, scalar)


def float_sum(p: Params, sums: Array, mul_add: MultiplyAdd = multiply_add) -> Array:
    """Scale the raw sums in float32, with the input's zero point as a bias. Do not clamp."""
    ratio = p.s_in / p.s_out
    bias = f32(-p.z_in) * ratio * f32(p.n)
    return to_int32(round_away(mul_add(wrap(sums), ratio, bias))) + p.z_out


def optimized_sum(p: Params, mul_add: MultiplyAdd = multiply_add) -> Array:
    require(p.n > 0, "the output of an empty sum is left unwritten")
    return p.from_sums(lambda sums: float_sum(p, sums, mul_add))


def prod(p: Params) -> Array:
    """Multiply in row-major order, and round to an integer after every factor."""
    require(p.dtype != UINT8, "there is no uint8 kernel")
    require(p.n > 0, "the output of an empty product is left unwritten")
    by = quantize_multiplier(float(p.s_in) / float(p.s_out) ** (1 / p.n))
    product, *factors = as_rows(p.x, p.axes).T.astype(np.int64) - p.z_in
    for factor in factors:
        product = scale_by_16_bits(product * factor, by)
    return p.saturate(wrap(scale_by_16_bits(product, by) + p.z_out))


def optimized_prod(p: Params) -> Array:
    """A lone factor is copied, with no regard to the quantization."""
    return p.x.copy() if p.n == 1 and p.dtype != UINT8 else prod(p)


def max_or_min(p: Params) -> Array:
    require((p.s_in, p.z_in) == (p.s_out, p.z_out), "the two quantizations must be equal")
    return exact.stored_extreme(p)
