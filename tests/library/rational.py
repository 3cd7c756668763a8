"""Slow, plain oracles in Python integers and fractions. They share no code with refops."""

import itertools
import math
from fractions import Fraction

import ml_dtypes
import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

quick = settings(derandomize=True, database=None, deadline=None, max_examples=30)


def groups(x, axes):
    """For each output in row-major order, the list of its inputs in row-major order."""
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    result = {key: [] for key in itertools.product(*(range(x.shape[axis]) for axis in kept))}
    for index in itertools.product(*map(range, x.shape)):
        result[tuple(index[axis] for axis in kept)].append(x[index].item())
    return list(result.values())


def wrapped(value, dtype):
    info = ml_dtypes.iinfo(dtype)
    return (value - int(info.min)) % 2**info.bits + int(info.min)


def clamped(value, dtype):
    info = ml_dtypes.iinfo(dtype)
    return max(int(info.min), min(value, int(info.max)))


def away(value):
    return math.floor(abs(value) + Fraction(1, 2)) * (-1 if value < 0 else 1)


def up(value):
    return math.floor(value + Fraction(1, 2))


def nearest(value, dtype):
    """The nearest number of a float type, ties to even, as if its exponent had no upper limit."""
    value, info = Fraction(value), ml_dtypes.finfo(dtype)
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    exponent -= abs(value) < Fraction(2) ** exponent
    step = Fraction(2) ** (max(exponent, int(info.minexp)) - int(info.nmant))
    return round(value / step) * step


def integers_of(dtype):
    info = ml_dtypes.iinfo(dtype)
    lowest, highest = int(info.min), int(info.max)
    return st.integers(lowest, highest) | st.sampled_from([lowest, highest, 0, 1])


@st.composite
def reductions(draw, dtype, elements, min_side=0):
    """A small tensor of any rank, and some of its axes in any order."""
    shape = draw(hnp.array_shapes(min_dims=0, max_dims=4, min_side=min_side, max_side=3))
    size = math.prod(shape)
    values = draw(st.lists(elements, min_size=size, max_size=size))
    axes = [axis for axis in draw(st.permutations(range(len(shape)))) if draw(st.booleans())]
    return np.array(values, dtype).reshape(shape), axes
