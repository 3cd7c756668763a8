"""The reduce ops. Each is written once, unrounded; `Reducer` adds axes, shape and the rounding."""

import math
from collections.abc import Callable
from decimal import ROUND_FLOOR
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from . import wide
from .blocks import by_inputs, by_outputs
from .dtypes import Array, Kind, as_array, extremes, is_numpy_type, kind_of, require_kind
from .shapes import Axes, AxesLike, reduced_count, reduction

__all__ = [
    "reduce_all",
    "reduce_any",
    "reduce_l1",
    "reduce_l2",
    "reduce_log_sum",
    "reduce_log_sum_exp",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_prod",
    "reduce_sum",
    "reduce_sum_square",
]

Formula = Callable[[Array, Axes], Array]


class Reducer:
    """A public reduce op, made from a formula that keeps the reduced axes and does not round."""

    def __init__(self, formula: Formula, kinds: tuple[Kind, ...]) -> None:
        self.unrounded = formula
        self.kinds = kinds
        self.__name__, self.__doc__ = formula.__name__, formula.__doc__

    def __call__(self, x: ArrayLike, axes: AxesLike = None, keepdims: bool = False) -> Array:
        """Reduce over `axes` (None is all, () is none). The result has the type of `x`."""
        x = as_array(x)
        require_kind(x, self.__name__, *self.kinds)
        reduced, shape = reduction(x.shape, axes, keepdims)
        dtype = x.dtype

        def compute(part: Array) -> Array:
            return wide.narrow(self.unrounded(_computable(part), reduced), dtype)

        with wide.arithmetic():
            return by_outputs(compute, np.atleast_1d(x), reduced, dtype).reshape(shape)


def reducer(*kinds: Kind) -> Callable[[Formula], Reducer]:
    return lambda formula: Reducer(formula, kinds)


def _computable(x: Array) -> Array:
    if is_numpy_type(x.dtype):
        return x.astype(x.dtype.newbyteorder("="), copy=False)
    # NumPy cannot compute in 2 or 4 bits. An empty tensor keeps its type, and so its identities.
    return x.astype(np.int8) if _is_integer(x) and x.size else x


def _is_integer(x: Array) -> bool:
    return kind_of(x.dtype) == "int"


@reducer("int", "float")
def reduce_sum(x: Array, axes: Axes) -> Array:
    """Return the sum. An integer that does not fit wraps."""
    return wide.add(x, axes) if _is_integer(x) else wide.total(x, axes)


@reducer("int", "float")
def reduce_mean(x: Array, axes: Axes) -> Array:
    """Return the mean. An integer one truncates towards zero. An empty one is NaN, or 0."""
    total, count = wide.total(x, axes), reduced_count(x.shape, axes)
    if _is_integer(x):
        return np.asarray(np.sign(total) * (np.abs(total) // max(count, 1)))
    return np.asarray(total / count)


@reducer("int", "float")
def reduce_prod(x: Array, axes: Axes) -> Array:
    """Return the product. An integer that does not fit wraps."""
    return wide.product(x, axes)


@reducer("int", "float")
def reduce_l1(x: Array, axes: Axes) -> Array:
    """Return the sum of magnitudes."""
    return by_inputs(lambda block: reduce_sum.unrounded(np.abs(block), axes), x, axes)


@reducer("int", "float")
def reduce_sum_square(x: Array, axes: Axes) -> Array:
    """Return the sum of squares."""
    if _is_integer(x):
        return by_inputs(lambda block: wide.add(np.square(block), axes), x, axes)
    return wide.total_of_squares(x, axes)


@reducer("int", "float")
def reduce_l2(x: Array, axes: Axes) -> Array:
    """Return the root of the sum of squares. An integer root truncates, and wraps if need be."""
    squares = wide.total_of_squares(x, axes)
    if not _is_integer(x):
        return wide.sqrt(squares)
    if squares.max(initial=0) < 2**52:  # Below this, float64 never rounds a root up to an integer.
        return np.asarray(np.sqrt(squares.astype(np.float64)), np.int64)
    return wide.each(math.isqrt, squares)


@reducer("int", "float")
def reduce_log_sum(x: Array, axes: Axes) -> Array:
    """Return the natural logarithm of the sum.

    An integer one truncates. Where the sum is not positive, it is the type's lowest value.
    """
    total = wide.total(x, axes)
    if not _is_integer(x):
        return wide.log(total)
    if total.max(initial=0) < 2**44:  # Below this, float64 never rounds a log up to an integer.
        return wide.log(total.astype(np.float64))
    logs = wide.log(wide.decimals(total))
    return wide.each(lambda log: log.to_integral_value(ROUND_FLOOR), logs).astype(np.float64)


@reducer("int", "float")
def reduce_log_sum_exp(x: Array, axes: Axes) -> Array:
    """Return log(sum(exp(x))). The terms are shifted by the maximum, so that nothing overflows."""
    peak = reduce_max.unrounded(x, axes)
    if _is_integer(x) and x.size:
        return _integer_log_sum_exp(x, axes, peak)
    shift = wide.widen(np.where(np.isfinite(peak), peak, np.zeros_like(peak)))

    def terms(block: Array, shift: Array, with_peak: bool = True) -> Array:
        below = wide.widen(block) - shift
        return wide.add(wide.exp(below if with_peak else np.where(below < 0, below, -np.inf)), axes)

    total = by_inputs(terms, x, axes, shift)
    log = wide.log(total)
    if x.dtype != np.float64 and (near_zero := (log >= 0) & (log < 2**-16)).any():
        # In float64, the peak's own term of 1 has rounded away the digits of the others.
        others = by_inputs(partial(terms, with_peak=False), x, axes, shift)
        log = np.where(near_zero, np.log1p(others), log)
    return np.asarray(shift + log)


def _integer_log_sum_exp(x: Array, axes: Axes, peak: Array) -> Array:
    """Truncate peak + log(terms) in integers, as float64 cannot hold every peak."""

    def terms(block: Array, peak: Array) -> Array:
        below = peak.astype(np.uint64) - block.astype(np.uint64)
        return wide.add(np.exp(-np.minimum(below, 64).astype(np.float64)), axes)

    rest = np.log(by_inputs(terms, x, axes, peak)).astype(np.int64)
    floor = peak.astype(np.int64 if x.itemsize < 8 else object) + rest
    if reduced_count(x.shape, axes) == 1:
        return np.asarray(floor)
    # With several terms the result is never whole, so a negative one truncates to above its floor.
    return np.asarray(np.where(floor < 0, floor + 1, floor))


def _extreme(x: Array, axes: Axes, pick: np.ufunc, identity: float) -> Array:
    result: Array = pick.reduce(x, axes, keepdims=True, initial=x.dtype.type(identity))
    if kind_of(x.dtype) == "float" and (result == 0).any():
        # NumPy keeps whichever zero its vector code meets; IEEE 754 orders -0 below +0.
        is_positive = pick.reduce(~np.signbit(x), axes, keepdims=True)
        result = np.where(result == 0, np.where(is_positive, 0.0, -0.0).astype(x.dtype), result)
    return result


@reducer("bool", "int", "float")
def reduce_max(x: Array, axes: Axes) -> Array:
    """Return the largest element, or NaN if there is one. An empty max is the lowest value."""
    return _extreme(x, axes, np.maximum, extremes(x.dtype)[0])


@reducer("bool", "int", "float")
def reduce_min(x: Array, axes: Axes) -> Array:
    """Return the smallest element, or NaN if there is one. An empty min is the highest value."""
    return _extreme(x, axes, np.minimum, extremes(x.dtype)[1])


@reducer("bool")
def reduce_any(x: Array, axes: Axes) -> Array:
    """Return whether some element is true."""
    return reduce_max.unrounded(x, axes)


@reducer("bool")
def reduce_all(x: Array, axes: Axes) -> Array:
    """Return whether every element is true."""
    return reduce_min.unrounded(x, axes)
