"""Samsung ONE: the kernel library cker, and the runtime onert that is built on it."""

import numpy as np

from ..dtypes import Array
from .fixed_point import wrap
from .floating import add_half_and_truncate, f32, multiply_add, round_away, to_int32
from .params import UINT8, Params, require
from .tflite import float_sum


def cker_sum(p: Params) -> Array:
    """This is TFLite's float sum without its clamp, so a result that does not fit wraps."""
    if p.n == 0:
        return p.from_sums(np.zeros_like)  # It is a stored 0, not the zero point.
    return p.from_sums(lambda sums: wrap(float_sum(p, sums), p.dtype))


def cker_mean(p: Params) -> Array:
    """Round the real mean, then add the output's zero point."""
    if p.n == 0:
        return p.from_sums(np.zeros_like)
    return p.from_sums(lambda sums: round_away(_real_mean(p, sums)) + f32(p.z_out))


def onert_sum(p: Params) -> Array:
    require(p.dtype == UINT8, "there is only a uint8 kernel")
    return cker_sum(p)


def onert_mean(p: Params) -> Array:
    """Add the output's zero point, then round: ties go up wherever the result is positive."""
    require(p.dtype == UINT8, "there is only a uint8 kernel")
    require(p.n > 0, "an empty mean crashes")
    return p.from_sums(
        lambda sums: to_int32(add_half_and_truncate(_real_mean(p, sums) + f32(p.z_out)))
    )


def _real_mean(p: Params, sums: Array) -> Array:
    ratio = p.s_in / p.s_out
    return multiply_add(wrap(sums).astype(f32) / f32(p.n), ratio, f32(-p.z_in) * ratio)
