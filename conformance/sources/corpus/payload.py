"""Inputs for the ops that only move bytes."""

import math
from typing import Any

import numpy as np

from refops.dtypes import Array, float_format, integer_range, kind_of
from refops.shapes import Shape

from ...model.tensor import Tensor, dtype_named
from . import data
from .kernel import Kernel, Problem, shape_name

_PERIOD = 29


def problem(kernel: Kernel, shape: Shape) -> Problem:
    """The values differ, so that one out of place shows."""
    choices, name = kernel.choices(shape), shape_name(shape)
    pool = distinct_values(kernel.dtype)
    pattern = pool[choices.deal(range(len(pool)), min(math.prod(shape), _PERIOD))]
    return Problem(name, Tensor.written(pattern, shape), data.unchanged_quant(kernel, choices))


def fragile(kernel: Kernel) -> Problem:
    """It has the shape 1x2x6, and values that do not survive a conversion to another type."""
    tensor = Tensor.written(_fragile(kernel), (1, 2, 6))
    return Problem("fragile", tensor, data.unchanged_quant(kernel, kernel.choices("fragile")))


def distinct_values(dtype: str) -> Array:
    if dtype == "string":
        return np.array([f"s{number}" for number in range(_PERIOD)], object)
    if dtype == "bool":
        return np.resize([True, False], _PERIOD)
    if dtype.startswith("complex"):
        return np.array([complex(number, 9 - number) for number in range(1, 30)], dtype)
    if kind_of(dtype) == "int":
        lowest, highest = integer_range(dtype)
        return np.arange(max(lowest, -9), min(highest, _PERIOD) + 1).astype(dtype)
    if dtype_named(dtype).itemsize == 1:
        return _finite_values(dtype)
    return np.arange(-9, _PERIOD).astype(dtype)


def _finite_values(dtype: str) -> Array:
    codes = np.arange(16 if dtype.startswith("float4") else 256, dtype=np.uint8).view(dtype)
    return codes[np.isfinite(codes.astype(np.float64))]


def _fragile(kernel: Kernel) -> Array:
    dtype = kernel.dtype
    values: list[Any]
    if dtype == "string":
        values = ["a", "", "naïve", "漢字", "x" * 70, "a,b", "0"]
    elif dtype.startswith("complex"):
        values = [complex(0.1, -0.3), complex(1e30, 1e-30), complex(1, math.inf), 2j, 3]
    elif kind_of(dtype) == "int":
        lowest, highest = integer_range(dtype)
        values = [lowest, highest, lowest + 1, highest - 1, highest // 3, 0, highest // 2 + 1]
    elif dtype_named(dtype).itemsize == 1:
        return distinct_values(dtype)[::-3]
    else:
        u, tiny, largest = float_format(dtype)
        values = [math.nan, -0.0, math.inf, -math.inf, largest, -largest, tiny, tiny / 4]
        values += [1 + 2 * u, 2 * u - 2, 0.0]
    return data.array(values, kernel)
