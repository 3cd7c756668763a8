"""Arm Compute Library 24.11 on one arm64 thread.

It reduces one axis at a time, in the order given, and stores 8 bits after each. Across the last
axis, whole vectors of columns go through other code than the columns left over.
"""

import math

import numpy as np

from ..dtypes import Array
from . import exact
from .dequantized import dequantize
from .fixed_point import wrap
from .floating import (
    add_half_and_truncate,
    f32,
    fused_multiply_add,
    multiply_add,
    round_away,
    round_even,
)
from .params import Params, require, vectors_then_scalars


def reduce(p: Params) -> Array:
    require(p.dtype.itemsize == 1, "there is no int16 kernel")
    require(len(p.axes) > 0 and p.n > 0, "there must be something to reduce")
    require(min(p.axes) >= p.x.ndim - 4, "only the last four axes can be reduced")
    kernel = {"mean": _mean, "sum": _sum, "prod": _prod}.get(p.op, exact.stored_extreme)
    x, input, output = p.x, (p.s_in, p.z_in), (p.s_out, p.z_out)
    for axis in p.axes:
        step = Params(p.op, x, input, output, axis, keepdims=True)
        x, input = kernel(step).reshape(step.shape), output
    return x


def _is_along_rows(p: Params) -> bool:
    return p.axes == (p.x.ndim - 1,)


def _mean(p: Params) -> Array:
    ratio = p.s_in / (p.s_out * f32(p.n))
    bias = f32(p.z_out) - p.s_in * f32(p.z_in) / p.s_out
    if _is_along_rows(p):
        return p.from_sums(
            lambda sums: add_half_and_truncate(fused_multiply_add(sums, ratio, bias))
        )
    vector = p.from_sums(lambda sums: round_even(multiply_add(sums, ratio, bias)))
    scalar = p.from_sums(lambda sums: round_even(fused_multiply_add(sums, ratio, bias)))
    return vectors_then_scalars(vector, scalar)


def _sum(p: Params) -> Array:
    """The output's quantization is ignored."""
    surplus = (p.n - 1) * p.z_in
    result = p.from_sums(lambda sums: sums - surplus)
    if surplus < 0 and not _is_along_rows(p):  # The scalar code takes it as unsigned, so as huge.
        return vectors_then_scalars(result, np.full_like(result, np.iinfo(p.dtype).min))
    return result


def _prod(p: Params) -> Array:
    """The output's quantization is ignored. Vector code truncates; scalar code wraps at 32 bits."""
    factors = dequantize(p, p.x)
    whole = p.n // 16 * 16
    if _is_along_rows(p) and whole > 0:
        # Four vectors of four lanes run side by side, and are then multiplied into one.
        lanes = factors[..., :whole].reshape(*p.x.shape[:-1], whole // 16, 4, 4)
        one_vector = _product_in_order(_product_in_order(lanes, -3), -2)
        factors = np.concatenate([one_vector, factors[..., whole:]], -1)
    real = np.expand_dims(_product_in_order(factors, p.axes[0]), p.axes)
    scalar = p.saturate(wrap(_to_int64(round_away(real / p.s_in)) + p.z_in))
    if _is_along_rows(p):
        return scalar
    steps = fused_multiply_add(real, _reciprocal(p.s_in), f32(p.z_in))
    return vectors_then_scalars(p.saturate(_to_int64(steps)), scalar)


def _product_in_order(factors: Array, axis: int) -> Array:
    return np.asarray(np.multiply.accumulate(factors, axis).take(-1, axis))


def _to_int64(x: Array) -> Array:
    """Truncate as Arm does: what does not fit saturates, and NaN becomes 0."""
    fitting = np.where(x < 2.0**63, np.maximum(x, f32(-(2.0**63))), f32(0)).astype(np.int64)
    return np.where(x >= 2.0**63, 2**63 - 1, fitting)


def _reciprocal(x: f32) -> f32:
    """Refine NEON's 8-bit estimate of 1/x by two Newton steps. The last bit may be off."""
    fraction, exponent = math.frexp(x)
    estimate = (2**19 // (2 * int(fraction * 512) + 1) + 1) // 2
    result = f32(math.ldexp(estimate / 256, -exponent))
    for _ in range(2):
        result *= f32(fused_multiply_add(-x, result, f32(2)))
    return result
