"""The kernels that pool a whole feature map. The layout changes no result, so any axes will do."""

import numpy as np

from ..dtypes import Array
from . import exact
from .fixed_point import divide_ties_away, wrap
from .floating import f32, round_even
from .params import UINT8, Params, require


def onnxruntime_average(p: Params) -> Array:
    """QLinearGlobalAveragePool scales the centred sum in float32, and rounds ties to even."""
    require(p.dtype.itemsize == 1, "there is no int16 kernel")
    require(0 < p.n < 2**24, "the map must have 1 to 2**24 - 1 elements")
    factor = p.s_in / (p.s_out * f32(p.n))
    require(2.0**-32 <= factor < 256, "the sum's factor must be at least 2**-32 and below 256")

    def formula(sums: Array) -> Array:
        centred = wrap(sums - p.n * p.z_in)
        return np.asarray(round_even(centred.astype(f32) * factor) + f32(p.z_out))

    return p.from_sums(formula)


def tflite_average(p: Params) -> Array:
    """AVERAGE_POOL_2D averages the stored integers, with no regard to the quantization."""
    require(p.n > 0, "the map must not be empty")
    if p.dtype == UINT8:
        fits = int(p.sums.max(initial=0)) + p.n // 2 < 2**31
        require(fits, "the reference and the optimized kernel overflow in different ways")
    return p.from_sums(lambda sums: divide_ties_away(wrap(sums), p.n))


def tflite_max(p: Params) -> Array:
    """MAX_POOL_2D compares the stored integers, with no regard to the quantization."""
    require(p.n > 0, "the map must not be empty")
    return exact.stored_extreme(p)
