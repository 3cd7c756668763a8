"""Arm Compute Library 24.11 on one arm64 thread.

It reduces one axis at a time, in the order given, and stores 8 bits after each. Across the last
axis, whole vectors of columns go through other code than the columns left over.
"""

import numpy as np

from ..dtypes import Array
from . import exact
from .dequantized import dequantize
from .floating import f32, fused_multiply_add, multiply_add, round_away, round_even
from .problem import Problem, require, vectors_then_scalars


def reduce(p: Problem) -> Array:
    require(p.dtype.itemsize == 1, "there is no int16 kernel")
    require(p.axes and p.n, "there must be something to reduce")
    require(min(p.axes) >= p.x.ndim - 4, "only the last four axes can be reduced")
    kernel = {"mean": _mean, "sum": _sum, "prod": _prod}.get(p.op, exact.stored_extreme)
    x, input, output = p.x, (p.s_in, p.z_in), (p.s_out, p.z_out)
    for axis in p.axes:
        step = Problem(p.op, x, input, output, axis, keepdims=True)
        x, input = kernel(step).reshape(step.shape), output
    return x


def _is_along_rows(p: Problem) -> bool:
    return p.axes == (p.x.ndim - 1,)


def _mean(p: Problem) -> Array:
    ratio = p.s_in / (p.s_out * f32(p.n))
    bias = f32(p.z_out) - p.s_in * f32(p.z_in) / p.s_out
    if _is_along_rows(p):
        return p.from_sums(lambda sums: round_away(fused_multiply_add(sums, ratio, bias)))
    vector = p.from_sums(lambda sums: round_even(multiply_add(sums, ratio, bias)))
    scalar = p.from_sums(lambda sums: round_even(fused_multiply_add(sums, ratio, bias)))
    return vectors_then_scalars(vector, scalar)


def _sum(p: Problem) -> Array:
    """The output's quantization is ignored."""
    surplus = (p.n - 1) * p.z_in
    result = p.from_sums(lambda sums: sums - surplus)
    if surplus < 0 and not _is_along_rows(p):  # the scalar code takes it as unsigned, so as huge
        return vectors_then_scalars(result, np.full_like(result, np.iinfo(p.dtype).min))
    return result


def _prod(p: Problem) -> Array:
    """The output's quantization is ignored, and the vector code truncates."""
    running = np.multiply.accumulate(dequantize(p, p.x), p.axes[0])
    real = running.take([-1], p.axes[0]) / p.s_in
    scalar = p.saturate(round_away(real) + f32(p.z_in))
    if _is_along_rows(p):
        return scalar
    vector = p.saturate(np.trunc(real + f32(p.z_in)))
    return vectors_then_scalars(vector, scalar)
