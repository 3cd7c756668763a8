"""Quantized results: round to nearest and clamp, with slack for evaluation in float32."""

import math

import numpy as np

from ..dtypes import Array, FloatFormat, float_format, integer_range
from ..quantized import Quant, tflite_results
from ..quantized.ops import QuantizedReducer
from ..shapes import Axes, as_rows, reduced_count
from ..short_sums import short_sums
from . import floats
from .accepted import ALLOWANCE, Accepted, Derived, Doubt, Rule, everywhere, joined
from .floats import summable

_FLOAT32 = float_format("float32")
_AS_TFLITE = (
    "round to nearest or as a TFLite kernel does, and clamp (TFLite itself names no rounding)"
)


def derive(
    reducer: QuantizedReducer,
    x: Array,
    source: Quant,
    target: Quant,
    axes: Axes,
    keepdims: bool,
    rule: Rule,
) -> Derived:
    """The output is flat."""
    usual = _at_full_precision(reducer, x, source, target, axes, keepdims, rule)
    if not rule.precision or not x.size:
        return usual
    source, target, number = as_stored(source), as_stored(target), float_format(rule.precision)
    op, rows = reducer.op, as_rows(x, axes)
    if op in ("max", "min"):
        op, rows, axes = "sum", reducer(rows, source, source, 1, True), ()
    real, error, doubt = _of_dequantized(op, rows, len(axes), source, number)
    ends = requantized(real, error, target, x.dtype.name, number)
    value, lo, hi = usual.accepted
    lo, hi = np.fmin(lo, ends[0]).astype(x.dtype), np.fmax(hi, ends[1]).astype(x.dtype)
    if not (fits(source, x.dtype.name, number) and fits(target, x.dtype.name, number)):
        doubt = everywhere(value, f"a scale is past the range of {rule.precision}")
    why = f"dequantize, reduce in any order and quantize, at the precision of {rule.precision}"
    accepted = Accepted(value, lo, hi)
    return Derived(accepted, why, joined(usual.doubt, doubt, too_wide(accepted, rule)))


def _at_full_precision(
    reducer: QuantizedReducer,
    x: Array,
    source: Quant,
    target: Quant,
    axes: Axes,
    keepdims: bool,
    rule: Rule,
) -> Derived:
    op, n = reducer.op, reduced_count(x.shape, axes)
    value = reducer(x, source, target, axes).ravel()
    source, target, exact = as_stored(source), as_stored(target), Accepted.exactly(value)
    if rule.format == "onnx" and _leaves_float32(x, n, source):
        reason = "the dequantized values can leave the range of float32"
        return Derived(exact, reason, everywhere(value, reason))
    if op == "prod":
        reason = "kernels round or overflow after each factor, so the order decides"
        doubt = joined(Doubt(~_rounds_nowhere(as_rows(x, axes), source, target), reason))
        return Derived(exact, "no step of the product rounds", doubt)
    if op in ("max", "min"):
        if source == target or not n:
            return Derived(exact, "the result is one of the elements")
        op, x, axes = "sum", reducer(x, source, source, axes), ()
    steps, error = unrounded(op, as_rows(x, axes), len(axes), source, target)
    ends = nearest(steps + target.zero_point, error)
    lo, hi = (np.clip(end, *integer_range(x.dtype)).astype(x.dtype) for end in ends)
    if rule.format == "onnx" or not x.size:
        return Derived(Accepted(value, lo, hi), "round to nearest, and clamp")
    for result in tflite_results(op, x, source, target, axes, keepdims):
        near = np.abs(result.ravel().astype(np.int64) - value) <= 1
        result = np.where(near, result.ravel(), value)
        lo, hi = np.minimum(lo, result), np.maximum(hi, result)
    return Derived(Accepted(value, lo, hi), _AS_TFLITE)


def unrounded(op: str, rows: Array, k: int, source: Quant, target: Quant) -> tuple[Array, Array]:
    """Return each row's mean or sum in output steps from the zero point, and float32's error."""
    n, u = rows.shape[1], _FLOAT32.roundoff
    divisor = max(n, 1) if op == "mean" else 1
    ratio = source.scale / target.scale / divisor
    lowest, highest = integer_range(rows.dtype)
    zero = rows.dtype.type(source.zero_point)
    # The distances from the zero point fit the unsigned type, which spares a wide copy.
    distances = (np.maximum(rows, zero) - np.minimum(rows, zero)).view(f"u{rows.itemsize}")
    total, size = _totals(rows) - n * source.zero_point, _totals(distances)
    m = _totals((distances != 0).view(np.uint8))

    error = np.expm1((m + 3 * k) * math.log1p(u)) * ratio * size
    if divisor.bit_count() == 1:
        # Two terms stand for a row: they have its common power of two, and its one-sided total.
        bits = np.bitwise_or.reduce(distances, 1)
        common, reach = bits & -bits, (size + np.abs(total)) / 2
        terms = np.array([common, reach - common]).T
        error[summable(terms * (source.scale / divisor), _FLOAT32)] = 0
    # Some kernels fold the zero points, or the type's range, into one float32 bias.
    folded = ratio * (np.abs(total + n * source.zero_point) + n * abs(source.zero_point))
    error += ALLOWANCE * u * (folded + abs(target.zero_point) + highest - lowest)
    return ratio * total, error


def _totals(rows: Array) -> Array:
    return short_sums(rows, (1,)).ravel().astype(np.float64)


def _of_dequantized(
    op: str, rows: Array, k: int, source: Quant, number: FloatFormat
) -> tuple[Array, Array, Doubt | None]:
    """Return each row's real result, and the error of a kernel that computes it in `number`."""
    x = (rows.astype(np.float64) - source.zero_point) * source.scale
    with np.errstate(all="ignore"):
        if op == "prod":
            terms = floats.Terms(x, x.prod(1), k, number, 0)
            _, error, doubt, _ = floats.of_prod(terms)
            return terms.v, error, joined(doubt, Doubt(error > 0, "the product rounds"))
        n = x.shape[1] if op == "mean" else 1
        terms = floats.Terms(x, x.sum(1) / n, k, number, 0)
        _, error, doubt, _ = floats.of_mean(terms) if op == "mean" else floats.of_sum(terms)
        # The integer, the scale and their product each round, unless the terms are summable.
        of_terms = terms.growth(np.array(3)) * (np.abs(x).sum(1) / n + error)
        return terms.v, np.where(error > 0, error + of_terms, 0), doubt


def requantized(
    real: Array, error: Array, quant: Quant, dtype: str, number: FloatFormat
) -> tuple[Array, Array]:
    """Return the least and greatest integer that quantizing in a narrow float type can give.

    A GPU counts steps from the bottom of the range, which takes five roundings. It turns the count
    back into a float with four more, and its host quantizes that.
    """
    (scale, zero_point), (lowest, highest) = quant, integer_range(dtype)
    lo, hi = (
        np.clip(end / scale + zero_point, lowest, highest) for end in (real - error, real + error)
    )
    largest = np.maximum(np.maximum(hi, zero_point) - lowest, -lowest)  # No operand is larger.
    rounding = largest * number.roundoff
    if math.frexp(scale)[0] == 0.5 and (highest - lowest) * number.roundoff < 1:
        rounding = np.where((lo == hi) & (lo == np.rint(lo)), 0, rounding)
    for count in (5, 4):
        lo, hi = nearest(lo, count * rounding)[0], nearest(hi, count * rounding)[1]
    return lo.clip(lowest, highest), hi.clip(lowest, highest)


def fits(quant: Quant, dtype: str, number: FloatFormat) -> bool:
    """Whether the scale, its reciprocal and the width of the range are normal numbers."""
    lowest, highest = integer_range(dtype)
    in_range = number.smallest_normal <= quant.scale <= 1 / number.smallest_normal
    return in_range and max(quant.scale, 1) * (highest - lowest) < number.largest


def too_wide(accepted: Accepted, rule: Rule) -> Doubt:
    """A result that passes in a quarter of its type's range shows nothing."""
    lowest, highest = integer_range(accepted.value.dtype)
    width = accepted.hi.astype(np.float64) - accepted.lo
    return Doubt(np.asarray(width > (highest - lowest) / 4), f"{rule.precision} leaves no digit")


def nearest(real: Array, error: Array) -> tuple[Array, Array]:
    """Return the least and greatest integer that rounding can give, whichever way a tie goes."""
    return np.ceil(real - error - 0.5), np.floor(real + error + 0.5)


def as_stored(quant: Quant) -> Quant:
    """A model stores its scales as float32."""
    return Quant(float(np.float32(quant.scale)), quant.zero_point)


def _leaves_float32(x: Array, n: int, source: Quant) -> bool:
    """Whether a dequantized value, a sum of them or a share of one can be out of range."""
    lowest, highest = integer_range(x.dtype)
    too_large = source.scale * (highest - lowest) * n > _FLOAT32.largest
    return too_large or source.scale < _FLOAT32.smallest_normal * n


def _rounds_nowhere(rows: Array, source: Quant, target: Quant) -> Array:
    """Return the rows in which float32, and TFLite's rescaling after each factor, are exact."""
    (mantissa_in, shift_in), (mantissa_out, shift_out) = map(math.frexp, (source[0], target[0]))
    n = rows.shape[1]
    if mantissa_in != 0.5 or mantissa_out != 0.5:
        return np.zeros(len(rows), bool)
    if n == 0:
        return np.full(len(rows), target.scale <= 1)
    shift, remainder = divmod((shift_in - 1) * n - (shift_out - 1), n)
    if remainder or abs(shift) > 6:
        return np.zeros(len(rows), bool)
    d = rows.astype(np.float64) - source.zero_point
    steps = np.ldexp(d, shift)
    with np.errstate(over="ignore"):
        reach = np.maximum(np.abs(steps), 1).prod(1) * 2.0 ** abs(shift)
    in_range = (reach < 2**24) & (abs(shift_in - 1 - shift) * n < 100)
    return np.asarray(in_range & (steps == np.rint(steps)).all(1))
