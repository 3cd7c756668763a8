"""How far a float reduction may be from the true result, in any order of evaluation."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .. import wide
from ..dtypes import Array, FloatFormat, float_format
from ..reduce import Reducer
from ..shapes import Axes, as_rows
from .accepted import ALLOWANCE, Accepted, Derived, Doubt, Rule, joined

EXP_LIMIT = 690  # Past this, a plain exp in float64 is about to fail.
_MARGIN = 1 + 2.0**-20  # It covers the rounding of the bounds, so that no CPU decides an end.
_OVERFLOW = "an intermediate result can overflow"


class Terms(NamedTuple):
    x: Array  # It has a row of float64 for each output, with 0 in place of infinities and NaN.
    v: Array  # It is the true result of each row.
    k: int  # It counts the reduced axes.
    format: FloatFormat
    opset: int  # 0 outside ONNX

    @property
    def n(self) -> int:
        return int(self.x.shape[1])

    @property
    def m(self) -> Array:
        """Adding zero is exact, so only the other terms count."""
        return np.asarray((self.x != 0).sum(1))

    def growth(self, roundings: Array) -> Array:
        """Return (1 + u)^roundings - 1."""
        return np.expm1(roundings * math.log1p(self.format.roundoff))


class Bound(NamedTuple):
    below: Array
    above: Array
    doubt: Doubt | None = None
    convention: str = ""  # Why most kernels give the true result, though they need not.


def derive(
    reducer: Reducer, bound: Callable[[Terms], Bound], x: Array, axes: Axes, rule: Rule
) -> Derived:
    """The output is flat."""
    number = float_format(rule.precision or x.dtype)
    with wide.arithmetic():
        true = reducer.unrounded(np.atleast_1d(x), axes).ravel()
        value = wide.narrow(true, x.dtype)
        rows = as_rows(x, axes).astype(np.float64)
        rows[~np.isfinite(rows)] = 0
        terms = Terms(rows, true.astype(np.float64), len(axes), number, rule.opset)
        below, above, doubt, convention = bound(terms)
        if rule.precision:
            is_blunt = (terms.m * number.roundoff > 1 / 4) & (above > 0)
            doubt = joined(doubt, Doubt(is_blunt, f"so many terms leave {rule.precision} no digit"))
        if doubt:  # No bound holds there, so the conventional answer is one near the true result.
            near = np.where(doubt.where, np.abs(terms.v) / 16, np.nan)
            below, above = np.fmin(below, near), np.fmin(above, near)
        lo, hi = _end(true, value, -below), _end(true, value, above)
    if not ((lo != hi) & np.isfinite(value)).any():
        return Derived(Accepted.exactly(value), "every order of evaluation is exact", doubt)
    why = "any order of evaluation stays inside"
    return Derived(Accepted(value, lo, hi), why, doubt, convention)


def _end(true: Array, value: Array, distance: Array) -> Array:
    """Return the type's last number within `distance` of `true`, which may be `value` itself."""
    moves = np.isfinite(value) & (np.abs(distance) > 0)
    if not moves.any():
        return value
    distance = distance * _MARGIN
    limit = true + (wide.decimals(distance) if true.dtype == object else distance)
    end = wide.narrow(limit, value.dtype)
    beyond = np.where(distance > 0, wide.widen(end) > limit, wide.widen(end) < limit)
    return np.where(moves, np.where(beyond, np.nextafter(end, value), end), value)


def summable(x: Array, number: FloatFormat) -> Array:
    """Tell for each row whether every partial sum is exact."""
    reach = np.maximum(np.maximum(x, 0).sum(1), -np.minimum(x, 0).sum(1))
    if number.roundoff > 2.0**-53:  # In float64, a total of just 1/u steps may itself be rounded.
        reach = np.nextafter(reach, 0)
    step = np.maximum(np.ldexp(number.roundoff, np.frexp(reach)[1]), number.smallest_normal)
    step = step[:, None]
    return np.asarray((np.rint(x / step) * step == x).all(1))


def _sum_error(terms: Terms, addends: Array, extra_roundings: int) -> tuple[Array, Doubt | None]:
    size, m = np.abs(addends).sum(1), terms.m
    error = terms.growth(m + extra_roundings) * size + 2 * m * terms.format.smallest_normal
    error[summable(addends, terms.format) & ((addends != 0).sum(1) == m)] = 0
    return error, joined(Doubt(size + error > terms.format.largest, _OVERFLOW))


def of_sum(terms: Terms) -> Bound:
    error, doubt = _sum_error(terms, terms.x, 0)
    stalls = terms.m.max(initial=0) * terms.format.roundoff >= 1
    if stalls and summable(terms.x, float_format("float32")).all():
        return Bound(error, error, doubt, "most kernels add this many terms in float32")
    return Bound(error, error, doubt)


def of_l1(terms: Terms) -> Bound:
    return of_sum(terms._replace(x=np.abs(terms.x)))


def of_sum_square(terms: Terms) -> Bound:
    squares = np.square(terms.x)
    error, doubt = _sum_error(terms, squares, 1)
    # float64 squares only narrow numbers exactly, and its rounded squares can look summable.
    rounded = (terms.x != terms.x.astype(np.float32)).any(1) & (error == 0)
    error = np.where(rounded, terms.growth(terms.m + 1) * squares.sum(1), error)
    return Bound(error, error, doubt)


def of_mean(terms: Terms) -> Bound:
    n, m, smallest = max(terms.n, 1), terms.m, terms.format.smallest_normal
    # The count, its reciprocal and the product each round once for every axis.
    error = terms.growth(m + 3 * terms.k) * np.abs(terms.x).sum(1) / n + 2 * (m + 1) * smallest
    if n.bit_count() == 1:
        error[summable(terms.x, terms.format._replace(smallest_normal=smallest * n))] = 0
    underflow = Doubt(np.full(m.shape, 1 / n < smallest), "the count's reciprocal underflows")
    return Bound(error, error, joined(underflow, of_sum(terms).doubt))


def of_prod(terms: Terms) -> Bound:
    size = np.where(terms.x == 0, 1, np.abs(terms.x))
    significand = np.ldexp(np.frexp(size)[0], 53).astype(np.int64)
    odd_part = (significand // (significand & -significand)).astype(np.float64)
    growth = terms.growth((odd_part > 1).sum(1))
    growth[odd_part.prod(1) < 1 / terms.format.roundoff] = 0
    highest, lowest = np.maximum(size, 1).prod(1), np.minimum(size, 1).prod(1)
    underflows = lowest / (1 + growth) < terms.format.smallest_normal
    doubt = joined(
        Doubt(highest * (1 + growth) > terms.format.largest, _OVERFLOW),
        Doubt(underflows, "an intermediate result can underflow"),
    )
    return Bound(growth * np.abs(terms.v), growth * np.abs(terms.v), doubt)


def of_l2(terms: Terms) -> Bound:
    """It is never a point, as scaled norms and chains of hypot round even on exact data."""
    root = terms.format
    if terms.opset >= 18:  # ONNX's own definition casts the sum to float32, even from float64
        root = max(root, float_format("float32"), key=lambda number: number.roundoff)
    v, m, slack = terms.v, terms.m, ALLOWANCE * root.roundoff
    error = terms.growth(2 * m + 2) * v * v + 2 * m * root.smallest_normal
    least, most = np.sqrt(np.maximum(v * v - error, 0)), np.sqrt(v * v + error)
    below = np.where(least > 0, error / (v + least) + slack * least, v)
    above = error / (v + most) + slack * most
    size = np.square(terms.x).sum(1) * (1 + terms.growth(m + 1))
    return Bound(below, above, joined(Doubt(size > root.largest, _OVERFLOW)))


def of_log_sum(terms: Terms) -> Bound:
    error, doubt = _sum_error(terms, terms.x, 0)
    total = np.exp(terms.v)
    # A row without a finite result holds an infinity or NaN, unless its own sum decides.
    plain = np.where(np.isfinite(terms.v), total, terms.x.sum(1))
    exact_zero = (plain == 0) & (error == 0)
    near_zero = (plain - error < terms.format.smallest_normal) & ~exact_zero & (terms.v != np.inf)
    doubt = joined(doubt, Doubt(near_zero, "the sum can be zero or negative"))
    below, above = -np.log1p(-error / total), np.log1p(error / total)
    slack = ALLOWANCE * terms.format.roundoff
    below += slack * (1 + np.abs(terms.v - below))
    above += slack * (1 + np.abs(terms.v + above))
    return Bound(below, above, doubt)


def of_log_sum_exp(terms: Terms) -> Bound:
    n, size = max(terms.n, 1), np.abs(terms.v)
    error = terms.format.roundoff * (n + ALLOWANCE * max(terms.k, 1)) * (2 + size + math.log(n))
    too_many = Doubt(np.full(size.shape, n > terms.format.largest), _OVERFLOW)
    return Bound(error, error, joined(too_many, _exp_out_of_range(terms, size + math.log(n))))


def _exp_out_of_range(terms: Terms, reach: Array) -> Doubt | None:
    """Opset 18 defines the op through exp in float64, and opset 28 subtracts the maximum first."""
    if terms.opset >= 28:
        return None
    if 0 < terms.opset < 18:
        number = terms.format
        limit = min(math.log(number.largest) - 1, -math.log(number.smallest_normal), EXP_LIMIT)
        reason = "exp can overflow or underflow, and ONNX says how to avoid that from opset 18"
    else:
        limit, reason = EXP_LIMIT, "ONNX's own definition fails this far from zero before opset 28"
    return Doubt(np.isfinite(reach) & (reach > limit), reason)
