"""What every arithmetic is given: one reduction, with its arguments checked."""

from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..blocks import by_outputs
from ..dtypes import Array, as_array, integer_range
from ..shapes import AxesLike, as_integer, reduced_count, reduction
from ..short_sums import SMALL, short_sums

INT8, UINT8, INT16 = np.dtype(np.int8), np.dtype(np.uint8), np.dtype(np.int16)


class Quant(NamedTuple):
    """A stored integer q stands for the real number (q - zero_point) * scale."""

    scale: float
    zero_point: int


QuantLike: TypeAlias = Any  # It is a (scale, zero_point) tuple, or any object with those fields.


class NotModelled(ValueError):
    """The arithmetic has no kernel for this op, type or shape, or its result there is undefined."""


class Params:
    """Names follow docs/arithmetics.md: s is a float32 scale, z a zero point, n the count."""

    def __init__(
        self,
        op: str,
        x: ArrayLike,
        input: QuantLike,
        output: QuantLike,
        axes: AxesLike,
        keepdims: bool,
    ) -> None:
        x = as_array(x)
        self.dtype = x.dtype.newbyteorder("=")
        if self.dtype not in (INT8, UINT8, INT16):
            raise ValueError(f"quantized_{op} takes uint8, int8 or int16 input, not {x.dtype}")
        self.op, self.keepdims = op, keepdims
        self.x = np.atleast_1d(x).astype(self.dtype, copy=False)
        self.s_in, self.z_in = _checked(input, self.dtype, "input")
        self.s_out, self.z_out = _checked(output, self.dtype, "output")
        self.axes, self.shape = reduction(x.shape, axes, keepdims)
        self.n = reduced_count(x.shape, self.axes)

    @cached_property
    def sums(self) -> Array:
        """These are the exact sums of the stored integers. Reduced axes stay, with length 1."""
        return short_sums(self.x, self.axes)

    def from_sums(self, formula: Callable[[Array], Array]) -> Array:
        """Apply an element-wise formula to the sums, which it gets as int64, and saturate."""

        def compute(sums: Array) -> Array:
            return self.saturate(formula(sums.astype(np.int64)))

        return by_outputs(self._tabulated(compute), self.sums, (), self.dtype)

    def _tabulated(self, compute: Callable[[Array], Array]) -> Callable[[Array], Array]:
        """Where many outputs must share a sum, looking it up is quicker."""
        if self.sums.size > SMALL:
            least, most = int(self.sums.min()), int(self.sums.max())
            if most - least < self.sums.size // 2:
                table = by_outputs(compute, np.arange(least, most + 1), (), self.dtype)
                return lambda sums: table.take(np.subtract(sums, least, dtype=np.intp), mode="wrap")
        return compute

    def saturate(self, values: Array) -> Array:
        """Clamp whole numbers to the stored type. NaN goes to its lowest value."""
        lowest, highest = integer_range(self.dtype)
        if values.dtype.kind == "f":
            values = np.fmax(values, lowest)
        bound = values.dtype.type
        return np.asarray(values.clip(bound(lowest), bound(highest)), self.dtype)


KernelFunction: TypeAlias = Callable[[Params], Array]


def vectors_then_scalars(vector: Array, scalar: Array) -> Array:
    """Join results as a loop over the last axis does: whole vectors of 16, then the rest."""
    whole = vector.shape[-1] // 16 * 16
    return np.concatenate([vector[..., :whole], scalar[..., whole:]], axis=-1)


def require(condition: bool | np.bool_, otherwise: str) -> None:
    if not condition:
        raise NotModelled(otherwise)


def _checked(quant: QuantLike, dtype: np.dtype[Any], name: str) -> tuple[np.float32, int]:
    try:
        pair = (quant.scale, quant.zero_point) if hasattr(quant, "scale") else quant
        scale, zero_point = (as_array(value).item() for value in pair)
    except (AttributeError, TypeError, ValueError):
        raise ValueError(f"{name} must be a scale and a zero point, not {quant!r}") from None
    # These are the limits of what rounds to a positive, finite float32.
    if not (isinstance(scale, int | float | Fraction) and 2.0**-150 < scale < 2.0**128 - 2.0**103):
        raise ValueError(f"the {name} scale must be a positive, finite float32, not {scale!r}")
    zero_point = as_integer(zero_point, f"the {name} zero point")
    lowest, highest = integer_range(dtype)
    if not lowest <= zero_point <= highest:
        raise ValueError(f"the {name} zero point {zero_point} is out of range for {dtype}")
    return np.float32(float(scale)), zero_point
