"""Kernels that dequantize every element, reduce in float32 in row-major order, and quantize."""

import numpy as np

from ..dtypes import Array
from ..shapes import as_rows
from . import exact
from .floating import f32, round_away, round_even
from .problem import Problem, require


def onnx_qdq(p: Problem) -> Array:
    """DequantizeLinear, the op, QuantizeLinear. ONNX leaves the order of evaluation open."""
    if p.n == 0:
        require(p.op != "mean", "an empty mean is undefined")
        if p.op in ("max", "min"):
            return exact.stored_extreme(p)
    return p.saturate(round_even(_real_result(p) / p.s_out) + f32(p.z_out))


def armnn(p: Problem) -> Array:
    """Arm NN's reference backend, CpuRef."""
    require(p.n, "an empty reduction crashes")
    return p.saturate(round_away(_real_result(p) / p.s_out) + f32(p.z_out))


def dequantize(p: Problem, stored: Array) -> Array:
    return np.asarray((stored.astype(f32) - f32(p.z_in)) * p.s_in)


def _real_result(p: Problem) -> Array:
    if p.op in ("max", "min"):
        return dequantize(p, exact.stored_extreme(p))
    step = np.multiply if p.op == "prod" else np.add
    rows = dequantize(p, as_rows(p.x, p.axes))
    result = step.accumulate(rows, 1)[:, -1] if p.n else step.reduce(rows, 1)
    return np.asarray(result / f32(p.n) if p.op == "mean" else result)
