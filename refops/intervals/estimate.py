"""Intervals that pass from node to node, and hold under any rewriting of sums and products.

However an optimiser reorders, distributes or merges them, the result is a sum of the same terms.
So its error is bounded by the number of roundings times the sum of the terms' magnitudes. That
covers both formulas for a variance. If every term is a small multiple of one power of two, nothing
rounds at all.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import Self

import numpy as np

from ..dtypes import Array, FloatFormat, float_format, integer_range, kind_of
from ..quantized import Quant
from ..shapes import Axes, reduced_count
from .accepted import ALLOWANCE, Accepted, Derived, Doubt, Rule, joined
from .quantized import as_stored, fits, nearest, requantized, too_wide

_UNBOUNDED = "an input is not finite, or a step can overflow, divide by zero or pick another index"


@dataclass(frozen=True)
class Estimate:
    """A tensor's true value, and how far from it a correct runtime can be.

    NumPy warns of the infinities and NaN that mark an unbounded element, unless told not to.
    """

    dtype: str
    rule: Rule
    value: Array
    magnitude: Array  # It is the value that results if every term counts as positive.
    inherited: Array  # It is the error from roots, divisions and quantizers before.
    step: float  # Every term is a multiple of this power of two, unless it is 0.
    roundings: int = 0  # No term passes through more than these.
    grid: Quant | None = None  # The values are dequantized integers of this quantization.
    saturates: bool = False  # A quantizer made the values, so they cannot overflow.

    @classmethod
    def of(cls, x: Array, rule: Rule) -> Self:
        value = x.astype(np.float64)
        given = cls(x.dtype.name, rule, value, np.abs(value), np.zeros(x.shape), _step(value))
        return given._stored()

    @property
    def is_integer(self) -> bool:
        return kind_of(self.dtype) != "float"

    @property
    def _is_narrowed(self) -> bool:
        return self.dtype == "float32" and bool(self.rule.precision)

    @property
    def _number(self) -> FloatFormat:
        return _format_of(self.rule.precision if self._is_narrowed else self.dtype)

    @cached_property
    def _is_exact(self) -> bool:
        """Whether no element has any error, which is common and spares most of the work."""
        roundoff, smallest, largest = self._number
        if not self.step or self.step < smallest or np.count_nonzero(self.inherited):
            return False
        peak = float(self.magnitude.max(initial=0))
        return peak * roundoff < self.step and peak <= largest

    @cached_property
    def error(self) -> Array:
        """It is infinite where no bound holds."""
        if self._is_exact:
            return self.inherited
        roundoff, smallest, largest = self._number
        error = self.inherited
        if not self.is_integer:
            is_exact = (self.magnitude * roundoff < self.step) & (self.step >= smallest)
            growth = np.expm1(self.roundings * math.log1p(roundoff))
            rounding = growth * (self.magnitude + error) + 2 * self.roundings * smallest
            error = error + np.where(is_exact & (error == 0), 0, rounding)
        if self.saturates:
            return error
        return np.where(self.magnitude + error <= largest, error, np.inf)

    def derived(self) -> Derived:
        is_unbounded = np.asarray(~np.isfinite(self.error))
        error = np.where(is_unbounded, 0, self.error)
        lo, hi = self.value - error, self.value + error
        if self.is_integer:
            ends = np.nan_to_num([np.rint(self.value), np.ceil(lo), np.floor(hi)])
            ends = ends.clip(*integer_range(self.dtype))
        else:
            ends = np.array([self.value, lo, hi]) + 0.0  # The sign of a zero differs among NumPys.
        accepted = Accepted(*(np.asarray(end).astype(self.dtype) for end in ends))
        if error.any():
            why = "any valid rewriting of the graph stays inside"
        else:
            why = "every valid rewriting of the graph is exact"
        blunt = self._blunt(accepted) if self.rule.precision else None
        return Derived(accepted, why, joined(Doubt(is_unbounded, _UNBOUNDED), blunt))

    def _blunt(self, accepted: Accepted) -> Doubt:
        """Return the elements whose interval is too wide to show that a kernel works."""
        if self.is_integer:
            return too_wide(accepted, self.rule)
        largest = self.magnitude[np.isfinite(self.error)].max(initial=0)
        is_blunt = np.asarray(self.error > largest / 4)
        return Doubt(is_blunt, f"{self.rule.precision} leaves no digit")

    def moved(self, move: Callable[[Array], Array]) -> Self:
        """Apply a function that only picks or rearranges elements."""
        value, magnitude, inherited = map(move, (self.value, self.magnitude, self._carried))
        rest = self.step, self.roundings, self.grid
        return type(self)(self.dtype, self.rule, value, magnitude, inherited, *rest)

    def concatenated(self, others: Sequence[Self], axis: int) -> Self:
        parts = [self, *others]
        return replace(
            self,
            value=np.concatenate([part.value for part in parts], axis),
            magnitude=np.concatenate([part.magnitude for part in parts], axis),
            inherited=np.concatenate([part._carried for part in parts], axis),
            step=min(part.step for part in parts),
            roundings=max(part.roundings for part in parts),
            grid=self.grid if all(part.grid == self.grid for part in parts) else None,
        )

    def __neg__(self) -> Self:
        return replace(self, value=-self.value, grid=None)

    def __abs__(self) -> Self:
        return replace(self, value=np.abs(self.value), grid=None)

    def __add__(self, other: Self) -> Self:
        return self._computed(
            self.value + other.value,
            self.magnitude + other.magnitude,
            self._carried + other._carried,
            min(self.step, other.step),
            max(self.roundings, other.roundings) + 1,
        )

    def __sub__(self, other: Self) -> Self:
        return self + -other

    def __mul__(self, other: Self) -> Self:
        ours, theirs = self._carried + self._flushed, other._carried + other._flushed
        return self._computed(
            self.value * other.value,
            self.magnitude * other.magnitude,
            ours * other.magnitude + theirs * self.magnitude + ours * theirs,
            self.step * other.step,
            self.roundings + other.roundings + 1,
        )

    def __truediv__(self, other: Self) -> Self:
        if self.is_integer:
            is_known = (self.error == 0) & (other.error == 0) & (other.value != 0)
            return self._whole(np.trunc(self.value / other.value), np.where(is_known, 0, np.inf))
        return self * other.reciprocal()

    def squared_by_pow(self) -> Self:
        """A kernel for powers may go through exp and log, so it is never exact."""
        product = self * self
        return replace(product, step=0, roundings=product.roundings + 4 * ALLOWANCE)

    def unbounded(self) -> Self:
        return self._whole(self.value, np.inf)

    def maximum(self, other: Self) -> Self:
        return self._computed(
            np.maximum(self.value, other.value),
            np.maximum(self.magnitude, other.magnitude),
            np.maximum(self._carried, other._carried),
            min(self.step, other.step),
            max(self.roundings, other.roundings),
        )

    def clamped(self, lowest: float, highest: float) -> Self:
        value = self.value.clip(lowest, highest)
        return replace(self, value=value, step=min(self.step, 1), grid=None)

    def reciprocal(self) -> Self:
        if not self.error.any() and (np.abs(np.frexp(self.value)[0]) == 0.5).all():
            inverse = 1 / self.value
            return self._computed(inverse, np.abs(inverse), self.error, _step(inverse), 0)
        return self._through(np.reciprocal, np.where(np.abs(self.value) > self.error, 0, np.inf))

    def sqrt(self) -> Self:
        return self._through(np.sqrt)

    def log(self) -> Self:
        return self._through(np.log, ALLOWANCE * self._number.roundoff)

    def exp(self) -> Self:
        """A fused softmax shifts the argument by up to the largest one, and rounds that."""
        largest = self.magnitude[np.isfinite(self.magnitude)].max(initial=0)
        shift = 2 * self._number.roundoff * (self.magnitude + largest)
        return replace(self, inherited=self.inherited + shift)._through(np.exp)

    def sigmoid(self) -> Self:
        """Kernels approximate it with an absolute error."""
        absolute = 4 * ALLOWANCE * self._number.roundoff
        return self._through(lambda x: 1 / (1 + np.exp(-x)), absolute)

    def sum(self, axes: Axes) -> Self:
        """Reductions keep their axes, with length 1."""
        total = self.moved(lambda array: array.sum(axes, keepdims=True))
        return replace(total, roundings=self.roundings + self._count(axes), grid=None)

    def mean(self, axes: Axes) -> Self:
        total, count = self.sum(axes), self._count(axes)
        if not self.is_integer:
            mean = total / self._constant(count)
            return replace(mean, roundings=mean.roundings + 3 * len(axes))
        real, error = total.value / count, total.error / count
        if self.rule.format == "tflite":
            return self._whole(np.trunc(real), np.ceil(error))
        return self._whole(real, np.maximum(real - np.floor(real), np.ceil(real) - real) + error)

    def prod(self, axes: Axes) -> Self:
        def product(array: Array) -> Array:
            return np.asarray(array.prod(axes, keepdims=True))

        if self.grid and self.rule.format == "tflite":  # Its kernel rounds after each factor.
            return self._whole(product(self.value), np.inf)
        count, magnitude = self._count(axes), product(self.magnitude)
        factors = np.where(self.magnitude == 0, 1, self.magnitude)
        in_range = product(np.maximum(factors, 1)) < self._number.largest
        in_range &= product(np.minimum(factors, 1)) >= self._number.smallest_normal
        inherited = np.where(in_range, product(self.magnitude + self._carried) - magnitude, np.inf)
        step, roundings = min(self.step, 1) ** count, count * (self.roundings + 1)
        return self._computed(product(self.value), magnitude, inherited, step, roundings)

    def max(self, axes: Axes) -> Self:
        if not self._count(axes):
            return self.sum(axes).unbounded()
        return self.moved(lambda array: array.max(axes, keepdims=True))

    def min(self, axes: Axes) -> Self:
        return replace(-(-self).max(axes), grid=self.grid)

    def arg_max(self, axis: int, last: bool, ties_are_decided: bool, dtype: str) -> Self:
        surely = (self.value - self.error).max(axis, keepdims=True)
        rivals = (self.value + self.error >= surely).sum(axis, keepdims=True)
        is_exact = (self.error == 0).all(axis, keepdims=True)
        is_known = (rivals == 1) | (is_exact & ties_are_decided)
        is_known &= np.isfinite(self.error).all(axis, keepdims=True)
        index = (np.flip(self.value, axis) if last else self.value).argmax(axis, keepdims=True)
        index = self.value.shape[axis] - 1 - index if last else index
        indices = replace(self, dtype=dtype)
        return indices._whole(index.astype(np.float64), np.where(is_known, 0, np.inf))

    def dequantized(self, quant: Quant) -> Self:
        scale, zero_point = quant = as_stored(quant)
        centred = self.value - zero_point
        steps = replace(self, dtype="float32")._whole(centred, self.error)._stored()
        return replace(steps * steps._constant(scale), grid=quant)

    def quantized(self, quant: Quant, dtype: str) -> Self:
        """The value stays unrounded, as an optimiser may drop a pair of quantizers."""
        scale, zero_point = quant = as_stored(quant)
        steps, limits = self / self._constant(scale), integer_range(dtype)
        real, error = steps.value + zero_point, steps.error
        # Some kernels fold the zero points, or the type's range, into one float32 bias.
        bias = ALLOWANCE * self._number.roundoff * (np.abs(real) + limits[1] - limits[0])
        lo, hi = nearest(real, np.where(error > 0, error + bias, 0))
        if self._is_narrowed:
            lo, hi = requantized(self.value, self.error, quant, dtype, self._number)
            error = self.error if fits(quant, dtype, self._number) else np.array(np.inf)
        if self.rule.format == "tflite" and self.grid != quant:
            # TFLite's kernels round twice, which can cost a step unless nothing is rounded.
            slack = np.where((error == 0) & (real == np.rint(real)), 0, 1)
            lo, hi = lo - slack, hi + slack
        real, lo, hi = (np.clip(each, *limits) for each in (real, lo, hi))
        real = np.where(lo == hi, np.where(np.abs(real - lo) < 2**-10, lo, real), real)
        distance = np.where(np.isfinite(error), np.maximum(real - lo, hi - real), np.inf)
        # The margin keeps both ends inside when the distance is added back.
        stored = replace(self, dtype=dtype)._whole(real, distance * (1 + 2.0**-20))
        return replace(stored, saturates=True)

    @property
    def _carried(self) -> Array:
        """Return the inherited error, which is infinite where this tensor has no bound."""
        if self._is_exact:
            return self.inherited
        return np.where(np.isfinite(self.error), self.inherited, np.inf)

    @property
    def _flushed(self) -> Array:
        """Return what underflow may have cost, since a later factor magnifies that."""
        if self._is_exact:
            return self.inherited
        smallest = self._number.smallest_normal
        is_exact = (self.error == 0) & (self.step >= smallest)
        return np.where(is_exact, 0, 2 * (self.roundings + 1) * smallest)

    def _count(self, axes: Axes) -> int:
        return reduced_count(self.value.shape, axes)

    def _constant(self, number: float) -> Self:
        value = np.array(float(number))
        return self._computed(value, np.abs(value), np.zeros(()), _step_of(number), 0)._stored()

    def _stored(self) -> Self:
        """Under a declared precision, a number rounds once before any op reads it."""
        return replace(self, roundings=1) if self._is_narrowed else self

    def _whole(self, value: Array, error: Array | float) -> Self:
        inherited = np.broadcast_to(error, np.shape(value)).astype(np.float64)
        return self._computed(value, np.abs(value), inherited, 1, 0)

    def _through(self, function: Callable[[Array], Array], extra: Array | float = 0) -> Self:
        """Apply a monotonic function, which a kernel approximates."""
        if self.is_integer:
            return self.unbounded()
        value = function(self.value)
        below, above = function(self.value - self.error), function(self.value + self.error)
        inherited = np.maximum(np.abs(below - value), np.abs(above - value)) + extra
        inherited = np.where(np.isfinite(self.error), inherited, np.inf)
        return self._computed(value, np.abs(value), inherited, 0, ALLOWANCE)

    def _computed(
        self, value: Array, magnitude: Array, inherited: Array, step: float, roundings: int
    ) -> Self:
        value, magnitude, inherited = map(np.asarray, (value, magnitude, inherited))
        return type(self)(self.dtype, self.rule, value, magnitude, inherited, step, roundings)


@cache
def _format_of(dtype: str) -> FloatFormat:
    if kind_of(dtype) != "float":
        return FloatFormat(0, 0, min(integer_range(dtype)[1] + 1, 2**53))
    return float_format(dtype)


@lru_cache
def _step_of(number: float) -> float:
    return _step(np.array(float(number)))


def _step(values: Array) -> float:
    """Return the largest power of two that divides every finite value."""
    fractions, exponents = np.frexp(values[np.isfinite(values) & (values != 0)])
    significands = np.ldexp(fractions, 53).astype(np.int64)
    lowest_bits = np.ldexp((significands & -significands).astype(np.float64), exponents - 53)
    return float(lowest_bits.min()) if lowest_bits.size else 1.0
