"""The reduce ops. Each is written once, unrounded; `Reducer` adds axes, shape and the rounding."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from . import wide
from .dtypes import Array, Kind, extremes, kind_of, require_kind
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
    def __init__(self, formula: Formula, kinds: tuple[Kind, ...]) -> None:
        self.unrounded = formula
        self.kinds = kinds
        self.__name__, self.__doc__ = formula.__name__, formula.__doc__

    def __call__(self, x: ArrayLike, axes: AxesLike = None, keepdims: bool = False) -> Array:
        """Reduce over `axes` (None is all, () is none). The result has the type of `x`."""
        x = np.asarray(x)
        require_kind(x, self.__name__, *self.kinds)
        gone, shape = reduction(x.shape, axes, keepdims)
        native = np.atleast_1d(x).astype(x.dtype.newbyteorder("="), copy=False)
        if _is_integer(x) and x.dtype.kind not in "iu" and x.size:
            native = native.astype(np.int8)  # NumPy cannot compute in 2 or 4 bits
        with wide.arithmetic():
            return wide.narrow(self.unrounded(native, gone), x.dtype).reshape(shape)


def reducer(*kinds: Kind) -> Callable[[Formula], Reducer]:
    return lambda formula: Reducer(formula, kinds)


def _is_integer(x: Array) -> bool:
    return kind_of(x.dtype) == "int"


@reducer("int", "float")
def reduce_sum(x: Array, axes: Axes) -> Array:
    """The sum. An integer that does not fit wraps."""
    return wide.add(x, axes) if _is_integer(x) else wide.total(x, axes)


@reducer("int", "float")
def reduce_mean(x: Array, axes: Axes) -> Array:
    """The mean. An integer mean truncates towards zero. The mean of nothing is NaN, or 0."""
    total, count = wide.total(x, axes), reduced_count(x.shape, axes)
    if _is_integer(x):
        return np.multiply(np.sign(total), np.abs(total) // max(count, 1))
    return np.divide(total, count)


@reducer("int", "float")
def reduce_prod(x: Array, axes: Axes) -> Array:
    """The product. An integer that does not fit wraps."""
    return wide.product(x, axes)


@reducer("int", "float")
def reduce_l1(x: Array, axes: Axes) -> Array:
    """The sum of magnitudes."""
    return reduce_sum.unrounded(np.abs(x), axes)


@reducer("int", "float")
def reduce_sum_square(x: Array, axes: Axes) -> Array:
    """The sum of squares."""
    return wide.add(np.square(x), axes) if _is_integer(x) else wide.total_of_squares(x, axes)


@reducer("int", "float")
def reduce_l2(x: Array, axes: Axes) -> Array:
    """The root of the sum of squares. An integer root truncates."""
    squares = wide.total_of_squares(x, axes)
    if not _is_integer(x):
        return wide.sqrt(squares)
    if squares.max(initial=0) < 2**52:  # below this, float64 never rounds a root up to an integer
        return np.sqrt(squares.astype(np.float64))
    return np.asarray(np.frompyfunc(math.isqrt, 1, 1)(squares))


@reducer("int", "float")
def reduce_log_sum(x: Array, axes: Axes) -> Array:
    """The natural logarithm of the sum."""
    total = wide.total(x, axes)
    return wide.log(total.astype(np.float64) if _is_integer(x) else total)


@reducer("int", "float")
def reduce_log_sum_exp(x: Array, axes: Axes) -> Array:
    """log(sum(exp(x))), shifted by the maximum so that nothing overflows."""
    peak = reduce_max.unrounded(x, axes)
    if _is_integer(x) and x.size:
        below = (peak.astype(np.uint64) - x.astype(np.uint64)).astype(np.float64)
        rest = np.log(wide.add(np.exp(-below), axes))
        # Truncate peak + rest in integers: float64 cannot hold every peak.
        whole = peak.astype(object) + np.floor(rest).astype(np.int64)
        return np.add(whole, (whole < 0) & (reduced_count(x.shape, axes) > 1))
    shift = wide.widen(np.where(np.isfinite(peak), peak, np.zeros_like(peak)))
    return np.add(shift, wide.log(wide.add(wide.exp(wide.widen(x) - shift), axes)))


def _extreme(x: Array, axes: Axes, pick: np.ufunc, identity: float) -> Array:
    result: Array = pick.reduce(x, axes, keepdims=True, initial=x.dtype.type(identity))
    if kind_of(x.dtype) == "float" and (result == 0).any():
        # NumPy keeps whichever zero its vector code meets; IEEE 754 orders -0 below +0.
        loser = np.copysign(0.0, identity)
        wins = np.any((x == 0) & (np.signbit(x) != np.signbit(loser)), axes, keepdims=True)
        result = np.where(result == 0, np.where(wins, -loser, loser).astype(x.dtype), result)
    return result


@reducer("bool", "int", "float")
def reduce_max(x: Array, axes: Axes) -> Array:
    """The largest element, or NaN if there is one. Over nothing, the type's lowest value."""
    return _extreme(x, axes, np.maximum, extremes(x.dtype)[0])


@reducer("bool", "int", "float")
def reduce_min(x: Array, axes: Axes) -> Array:
    """The smallest element, or NaN if there is one. Over nothing, the type's highest value."""
    return _extreme(x, axes, np.minimum, extremes(x.dtype)[1])


@reducer("bool")
def reduce_any(x: Array, axes: Axes) -> Array:
    """Whether some element is true."""
    return reduce_max.unrounded(x, axes)


@reducer("bool")
def reduce_all(x: Array, axes: Axes) -> Array:
    """Whether every element is true."""
    return reduce_min.unrounded(x, axes)
