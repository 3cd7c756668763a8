"""The quantized ops, and the table of which kernel computes each in every arithmetic."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..dtypes import Array
from ..shapes import AxesLike
from . import acl, dequantized, exact, one, pools, tflite, xnnpack
from .fixed_point import scale_rounding_once, scale_rounding_twice, scale_rounding_twice_up
from .floating import fused_multiply_add
from .params import KernelFunction, NotModelled, Params, QuantLike

_rounding_twice = tflite.integer_mean_or_sum
_rounding_once = partial(_rounding_twice, scale=scale_rounding_once)
_OPS = ("mean", "sum", "prod", "max", "min")

# For each arithmetic, the kernel of each op that it has.
_REDUCE_KERNELS: dict[str, dict[str, KernelFunction]] = {
    "exact": {
        "mean": exact.mean_or_sum,
        "sum": exact.mean_or_sum,
        "prod": exact.prod,
        "max": exact.max_or_min,
        "min": exact.max_or_min,
    },
    "tflite-reference": {
        "mean": _rounding_twice,
        "sum": _rounding_twice,
        "prod": tflite.prod,
        "max": tflite.max_or_min,
        "min": tflite.max_or_min,
    },
    "tflite-optimized": {
        "mean": tflite.optimized_mean,
        "sum": tflite.optimized_sum,
        "prod": tflite.optimized_prod,
        "max": tflite.max_or_min,
        "min": tflite.max_or_min,
    },
    "tflite-single-rounding": {
        "mean": _rounding_once,
        "sum": _rounding_once,
        "prod": tflite.prod,
        "max": tflite.max_or_min,
        "min": tflite.max_or_min,
    },
    "xnnpack": {
        "mean": xnnpack.mean_or_sum,
        "sum": xnnpack.mean_or_sum,
        "max": xnnpack.max_or_min,
        "min": xnnpack.max_or_min,
    },
    "onnx-qdq": dict.fromkeys(_OPS, dequantized.onnx_qdq),
    "cker": {"mean": one.cker_mean, "sum": one.cker_sum},
    "onert": {"mean": one.onert_mean, "sum": one.onert_sum},
    "armnn": dict.fromkeys(_OPS, dequantized.armnn),
    "acl": dict.fromkeys(_OPS, acl.reduce),
}
_POOL_KERNELS: dict[str, dict[str, KernelFunction]] = {
    "onnxruntime-pool": {"mean": pools.onnxruntime_average},
    "tflite-pool": {"mean": pools.tflite_average, "max": pools.tflite_max},
}
_KERNELS = _REDUCE_KERNELS | _POOL_KERNELS
ARITHMETICS = tuple(_KERNELS)
POOL_ARITHMETICS = tuple(_POOL_KERNELS)


class QuantizedReducer:
    """A public quantized op, which checks its arguments and calls the arithmetic's kernel."""

    def __init__(self, op: str, doc: str) -> None:
        self.op = op
        self.__name__, self.__doc__ = f"quantized_{op}", doc

    def __call__(
        self,
        x: ArrayLike,
        input: QuantLike,
        output: QuantLike,
        axes: AxesLike = None,
        keepdims: bool = False,
        arithmetic: str = "exact",
    ) -> Array:
        """Reduce the stored integers `x`. The result has their type and `output`'s quantization."""
        if arithmetic not in ARITHMETICS:
            raise ValueError(f"unknown arithmetic {arithmetic!r}; use {', '.join(ARITHMETICS)}")
        params = Params(self.op, x, input, output, axes, keepdims)
        kernel = _KERNELS[arithmetic].get(self.op)
        try:
            if kernel is None:
                raise NotModelled("there is no such kernel")
            with np.errstate(all="ignore"):
                return kernel(params).reshape(params.shape)
        except NotModelled as reason:
            raise NotModelled(f"{self.__name__} in {arithmetic}: {reason}") from None


quantized_mean = QuantizedReducer("mean", "Return the mean. An exact empty mean is the real 0.")
quantized_sum = QuantizedReducer("sum", "Return the sum.")
quantized_prod = QuantizedReducer("prod", "Return the product.")
quantized_max = QuantizedReducer("max", "Return the largest element, or the lowest value if empty.")
quantized_min = QuantizedReducer(
    "min", "Return the smallest element, or the highest value if empty."
)


def tflite_results(
    op: str, x: ArrayLike, input: QuantLike, output: QuantLike, axes: AxesLike, keepdims: bool
) -> list[Array]:
    """List a mean or sum as each build of TFLite computes it, on any CPU and number of threads."""
    if op not in ("mean", "sum"):
        raise ValueError(f"op must be 'mean' or 'sum', not {op!r}")
    params = Params(op, x, input, output, axes, keepdims)
    results = []
    with np.errstate(all="ignore"):
        for kernel in _tflite_kernels(params):
            with suppress(NotModelled):
                results.append(kernel(params).reshape(params.shape))
    return results


def _tflite_kernels(params: Params) -> Iterator[KernelFunction]:
    yield from (_rounding_twice, _rounding_once)
    yield from (xnnpack.mean_or_sum, partial(xnnpack.mean_or_sum, mul_add=fused_multiply_add))
    if params.op == "sum":
        yield from (tflite.optimized_sum, partial(tflite.optimized_sum, mul_add=fused_multiply_add))
    if tflite.is_spatial_mean(params):
        # Threads share out the channels, so any channel may meet the vector or the scalar code.
        for scale in (scale_rounding_twice, scale_rounding_twice_up, scale_rounding_once):
            yield partial(tflite.spatial_mean, scale=scale)
