"""Kernels that dequantize every element, reduce in float32 in row-major order, and quantize."""

from collections.abc import Callable

import numpy as np

from ..blocks import BLOCK, blocks, by_outputs
from ..dtypes import Array
from ..shapes import as_rows, kept_shape
from . import exact
from .floating import f32, round_away, round_even
from .params import Params, require


def onnx_qdq(p: Params) -> Array:
    """Run DequantizeLinear, the op and QuantizeLinear. ONNX leaves the op's order open."""
    if p.n == 0:
        require(p.op != "mean", "an empty mean is undefined")
        if p.op in ("max", "min"):
            return exact.stored_extreme(p)
    return _through_floats(p, round_even)


def armnn(p: Params) -> Array:
    """Arm NN's reference backend, CpuRef, rounds ties away from zero."""
    require(p.n > 0, "an empty reduction crashes")
    return _through_floats(p, round_away)


def dequantize(p: Params, stored: Array) -> Array:
    return np.asarray((stored.astype(f32) - f32(p.z_in)) * p.s_in)


def _through_floats(p: Params, rounding: Callable[[Array], Array]) -> Array:
    def compute(part: Array) -> Array:
        if p.op in ("max", "min"):
            real = dequantize(p, part.max(p.axes) if p.op == "max" else part.min(p.axes))
        else:
            step = np.multiply if p.op == "prod" else np.add
            real = _in_order(p, step, as_rows(part, p.axes).T)
        if p.op == "mean":
            real = real / f32(p.n)
        require(not np.isnan(real).any(), "float32 overflows to NaN, which cannot be quantized")
        stored = p.saturate(rounding(real / p.s_out) + f32(p.z_out))
        return stored.reshape(kept_shape(part.shape, p.axes))

    return by_outputs(compute, p.x, p.axes, p.dtype)


def _in_order(p: Params, step: np.ufunc, columns: Array) -> Array:
    """Fold each column from top to bottom."""
    count, outputs = columns.shape
    result = np.full(outputs, step.identity, f32)
    for (some,) in blocks((count,), BLOCK // max(outputs, 1)):
        terms = dequantize(p, np.ascontiguousarray(columns[some]))
        terms[0] = step(result, terms[0])
        # `reduce` keeps the order only across a slow axis, and is quick only across many columns.
        result = step.reduce(terms) if outputs >= 8 else step.accumulate(terms)[-1]
    return result
