"""Integer reductions are exact, unless they overflow or their result is not a whole number."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .. import wide
from ..dtypes import Array, integer_range
from ..reduce import Reducer
from ..shapes import Axes, as_rows
from .accepted import Accepted, Derived, Doubt, Rule, everywhere, joined

_OVERFLOW = "an intermediate result can overflow, which no specification defines"


class IntegerTerms(NamedTuple):
    x: Array  # It has a row for each output.
    rounding_is_open: bool  # ONNX does not say how to round, while TFLite's kernels truncate.

    def overflow(self, *totals: Array) -> Doubt | None:
        lowest, highest = integer_range(self.x.dtype)
        exact = [total.ravel().astype(object) for total in totals]
        return joined(*(Doubt((total < lowest) | (total > highest), _OVERFLOW) for total in exact))


class IntegerBound(NamedTuple):
    doubt: Doubt | None = None
    ends: tuple[Array, Array] | None = None


def derive(
    reducer: Reducer,
    bound: Callable[[IntegerTerms], IntegerBound],
    x: Array,
    axes: Axes,
    rule: Rule,
) -> Derived:
    """The output is flat."""
    value = reducer(x, axes).ravel()
    with np.errstate(all="ignore"):
        doubt, ends = bound(IntegerTerms(as_rows(x, axes), rounding_is_open=rule.format == "onnx"))
        if ends is None or np.array_equal(*ends):
            return Derived(Accepted.exactly(value), "integers are exact", doubt)
        undecided = doubt.where if doubt else False
        lo, hi = (
            np.where(undecided, value, np.where(undecided, 0, end).astype(x.dtype)) for end in ends
        )
    why = "the result is one of the two nearest integers"
    return Derived(Accepted(value, lo, hi), why, doubt, "kernels truncate an integer result")


def _one_sided_totals(x: Array) -> tuple[Array, Array]:
    zero = x.dtype.type(0)
    return wide.total(np.minimum(x, zero), (1,)), wide.total(np.maximum(x, zero), (1,))


def of_sum(terms: IntegerTerms) -> IntegerBound:
    return IntegerBound(terms.overflow(*_one_sided_totals(terms.x)))


def of_l1(terms: IntegerTerms) -> IntegerBound:
    negative, positive = _one_sided_totals(terms.x)
    return IntegerBound(terms.overflow(positive.astype(object) - negative.astype(object)))


def of_sum_square(terms: IntegerTerms) -> IntegerBound:
    return IntegerBound(terms.overflow(wide.total_of_squares(terms.x, (1,))))


def of_mean(terms: IntegerTerms) -> IntegerBound:
    doubt, n = of_sum(terms).doubt, terms.x.shape[1]
    if not n or not terms.rounding_is_open:
        return IntegerBound(doubt)
    total = wide.total(terms.x, (1,)).ravel().astype(object)
    return IntegerBound(doubt, (total // n, -(-total // n)))


def of_prod(terms: IntegerTerms) -> IntegerBound:
    factors = np.where(terms.x == 0, np.ones_like(terms.x), terms.x)
    # Such a product may have millions of digits, so it is not formed.
    is_huge = np.abs(factors.astype(np.float64)).prod(1) > 2.0**65
    factors[is_huge] = 1
    products = np.abs(factors.astype(object).prod(1))
    return IntegerBound(joined(Doubt(is_huge, _OVERFLOW), terms.overflow(products)))


def of_l2(terms: IntegerTerms) -> IntegerBound:
    """ONNX defines it through a float32 root, which is sure to be exact only on small sums."""
    squares = wide.total_of_squares(terms.x, (1,)).ravel()
    root = np.sqrt(squares.astype(np.float64))
    slack = np.where(root < 2**12, 0, root * 2.0**-23)
    return IntegerBound(terms.overflow(squares), (np.floor(root - slack), np.ceil(root + slack)))


def of_logarithm(terms: IntegerTerms) -> IntegerBound:
    reason = "ONNX never defined the logarithm of an integer, and opset 28 drops it"
    return IntegerBound(everywhere(np.empty(len(terms.x)), reason))
