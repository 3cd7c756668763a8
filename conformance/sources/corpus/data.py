"""Inputs of any shape on which a wrong result shows. An op's `data` column picks the recipe.

An input is a short pattern, repeated. Where one element among so many would be lost in the accepted
interval, or only one decides the result, marks stand out at the places where loops begin and end.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

import refops
from refops import Quant
from refops.dtypes import Array, float_format, integer_range, kind_of
from refops.shapes import Axes, Shape, reduced_count

from ...model.tensor import Tensor, dtype_named
from ...ops import Op
from .choices import Choices
from .kernel import Kernel, Problem, shape_name

_SMALL = 24  # An input of up to this many elements is written out in full.
_MARKED_ROWS = 16
_BALANCED = (5, 6, -11, 7, -7, 9, -9, 13, -13, 18, -18, 22, -22, 8, -8, 15, -15, 10, -10)


class Recipe(NamedTuple):
    pool: Sequence[Any]  # The pattern is dealt from these.
    marks: Sequence[Any] = ()
    marks_per_row: int = 3
    quant: tuple[Quant, Quant] | None = None


def problem(kernel: Kernel, shape: Shape, axes: Axes, turn: int = 0) -> Problem:
    """Each `turn` moves the marks on to other places."""
    name = f"{shape_name(shape)}_over{'_'.join(map(str, axes)) or '_none'}"
    name += f"_turn{turn}" if turn else ""
    choices, size, n = kernel.choices(name), math.prod(shape), reduced_count(shape, axes)
    recipe = recipe_for(kernel, max(n, 1), choices)
    period = size if size <= _SMALL else _period(shape)
    pattern = array(
        choices.deal(recipe.pool[:period] if recipe.quant else recipe.pool, period), kernel
    )
    places = _places(shape, axes, recipe.marks_per_row, turn) if recipe.marks and size else []
    turned = recipe.marks[0 if kernel.dtype == "bool" else turn :]
    marks = dict(zip(places, cycle(turned), strict=False))
    if size <= _SMALL:
        pattern[places], marks = array(list(marks.values()), kernel), {}
    return Problem(name, Tensor.written(pattern, shape, marks), recipe.quant)


def diagonal(kernel: Kernel, n: int) -> Problem | None:
    """Each position decides one row and one column of a square. It is None if all count anyway."""
    choices = kernel.choices("diagonal", n)
    recipe = recipe_for(kernel, n, choices)
    if not recipe.marks:
        return None
    pattern = array([recipe.marks[0], *choices.deal(recipe.pool, n)], kernel)
    return Problem(f"diagonal{n}", Tensor.written(pattern, (n, n)), recipe.quant)


def one_decides(kernel: Kernel) -> bool:
    return kernel.op.data in ("ranked", "truths")


def array(values: Sequence[Any], kernel: Kernel) -> Array:
    if kind_of(dtype_named(kernel.dtype)) == "float":
        return np.array(values, np.float64).astype(kernel.dtype)
    return np.array(values, dtype_named(kernel.dtype))


@cache
def prefers_high(op: Op) -> bool:
    """It is true for max, any and arg_max, whose answer on [0, 1] is 1."""
    return bool(getattr(refops, op.name)(np.array([False, True]), 0))


def middle(dtype: str) -> int:
    """Return the zero point of a symmetric quantization."""
    return (sum(integer_range(dtype)) + 1) // 2


def zero_point(dtype: str, choices: Choices) -> int:
    """Pick one near the middle, of either sign and parity. TFLite's int16 has none."""
    return 0 if dtype == "int16" else middle(dtype) + choices.pick((-17, -6, -1, 0, 3, 12))


def unchanged_quant(kernel: Kernel, choices: Choices) -> tuple[Quant, Quant] | None:
    if not kernel.quantized:
        return None
    usual = zero_point(kernel.dtype, choices)
    ends = () if kernel.dtype == "int16" else integer_range(kernel.dtype)
    quant = Quant(choices.pick((0.05, 0.5, 3.0)), choices.pick((usual, usual, *ends)))
    return quant, quant


def is_signed(dtype: str) -> bool:
    return kind_of(dtype) == "float" or integer_range(dtype)[0] < 0


def _period(shape: Shape) -> int:
    """Return a prime that divides no length, so that no stride meets the same values again."""
    return next(prime for prime in (13, 17, 19) if all(length % prime for length in shape))


def _places(shape: Shape, axes: Axes, per_row: int, turn: int) -> list[int]:
    """Return flat indices in the first and last rows, at the ends and around powers of two."""
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    n, count = reduced_count(shape, axes), reduced_count(shape, tuple(kept))
    edges = (2**power - back for power in range((n - 1).bit_length() - 1, 0, -1) for back in (0, 1))
    spots = list(dict.fromkeys(spot % n for spot in (-1, 0, n // 2, -2, *edges)))
    wanted = _MARKED_ROWS if n > _SMALL else 5
    rows = range(count) if count <= wanted else (count - 1, 0, 1, count - 2)
    order = [*kept, *sorted(axes)]
    places = []
    for number, row in enumerate(rows):
        for mark in range(per_row):
            spot = spots[(turn + number * per_row + mark) % len(spots)]
            index = np.unravel_index(row * n + spot, [shape[axis] for axis in order])
            strides = (math.prod(shape[axis + 1 :]) for axis in order)
            places.append(sum(int(i) * stride for i, stride in zip(index, strides, strict=True)))
    return list(dict.fromkeys(places))


def recipe_for(kernel: Kernel, n: int, choices: Choices) -> Recipe:
    if one_decides(kernel):
        return _ranked(kernel, n, choices)._replace(quant=unchanged_quant(kernel, choices))
    if kernel.quantized:
        quantized = _quantized_factors if kernel.op.data == "factors" else _quantized_terms
        return quantized(kernel, n, choices)
    recipe = _RECIPES[kernel.op.data](kernel.dtype, n)
    is_linear = kernel.op.data in ("terms", "averaged", "positive")
    if (is_linear or kernel.dtype == "float64") and n <= 1100 and choices.between(1, 3) == 1:
        first, *others = recipe.pool
        return recipe._replace(pool=[_with_more_bits(first, kernel.dtype), *others])
    return recipe


def _with_more_bits(value: Any, dtype: str) -> Any:
    """The result no longer fits the next narrower type, so that a path through that type shows."""
    return value + {"float32": 2**-10, "float64": 2**-30, "int64": 2**33}.get(dtype, 0)


def _signed(sizes: Sequence[float], dtype: str) -> list[float]:
    """Make every third one negative, so that a long run does not cancel."""
    return [-size if i % 3 == 1 and is_signed(dtype) else size for i, size in enumerate(sizes)]


def _roundoff(dtype: str) -> float:
    return float_format(dtype).roundoff if kind_of(dtype) == "float" else 0


def _is_lost(dtype: str, n: int) -> bool:
    """Whether one of n like terms can hide in the rounding errors of all the others."""
    return n > 3 and n * n * _roundoff(dtype) > 1 / 256


def _halves(dtype: str) -> list[float]:
    return _signed([size / 2 for size in range(8, 21)], dtype)


def _integers(dtype: str, unit: int, heavy: int = 0) -> Recipe:
    """`unit` lifts each term above the rounding of the result, or else `heavy` lifts the marks."""
    pool = _signed([size * unit + size % 3 if unit > 1 else size for size in range(2, 15)], dtype)
    return Recipe(pool, _signed([heavy * size for size in (3, 4, 5)], dtype) if heavy else ())


def _rounded_terms(dtype: str, n: int) -> Recipe:
    pool = _halves(dtype)
    if not _is_lost(dtype, n):
        return Recipe(pool)
    if dtype_named(dtype).itemsize == 2:
        return Recipe([0], _signed([52, 28, 44, 60, 24, 36, 48], dtype), 3 if n < 100 else 2)
    weight = 2 ** int(n * n * _roundoff(dtype) * 256).bit_length()
    return Recipe(pool, [weight * value for value in pool[4:8]])


def _terms(dtype: str, n: int) -> Recipe:
    if kind_of(dtype) == "int":
        return _integers(dtype, 1)
    is_exact = n * 20 * _roundoff(dtype) <= 1
    return Recipe(_halves(dtype)) if is_exact else _rounded_terms(dtype, n)


def _averaged(dtype: str, n: int) -> Recipe:
    if kind_of(dtype) == "int":
        return _integers(dtype, min(2 * n, 1100), 2 * n if n > 550 else 0)
    return _terms(dtype, n) if n.bit_count() == 1 else _rounded_terms(dtype, n)


def _squared(dtype: str, n: int) -> Recipe:
    if kind_of(dtype) == "int":
        return _integers(dtype, 100) if n < 100 else _integers(dtype, 7, 1001)
    return _rounded_terms(dtype, n)


def _positive(dtype: str, n: int) -> Recipe:
    pool, marks, per_row, _ = (
        _terms(dtype, n) if kind_of(dtype) == "int" else _rounded_terms(dtype, n)
    )
    return Recipe([abs(value) for value in pool], [abs(mark) for mark in marks], min(per_row, 2))


def _exponents(dtype: str, n: int) -> Recipe:
    if kind_of(dtype) == "int":
        return Recipe(range(1, 6))
    if not _is_lost(dtype, n):
        return Recipe([step / 8 for step in range(-6, 7)])
    return Recipe([-200, -201, -203], [20.5, -18.75, 11, 15.5, -9.25], 1)


def _factors(dtype: str, n: int) -> Recipe:
    signs = _signed([1, 1, 1], dtype)
    if kind_of(dtype) == "int":
        if n <= 12:
            return Recipe(_signed([2, 3, 5, 3, 2, 4], dtype))
        return Recipe(signs, _signed([2, 3, 5, 7], dtype))
    if n <= 8:
        return Recipe(_signed([2, 3, 0.5, 1.5, 0.75, 2.5, 1.25], dtype))
    if n < 1100 and dtype_named(dtype).itemsize > 2:
        return Recipe(_signed([1 + step / 32 for step in (-3, -2, -1, 1, 2, 3, 4)], dtype))
    return Recipe(signs, [2, -3, 0.25, 5])


def _ranked(kernel: Kernel, n: int, choices: Choices) -> Recipe:
    """Zero beats most values but not all, and so does a value with the other sign bit."""
    dtype, high = kernel.dtype, prefers_high(kernel.op)
    if dtype == "bool":
        if n < 4:
            return Recipe([high, not high, not high, not high])
        blank = 1 if n <= _SMALL else 3  # This one marked row gives the other answer.
        return Recipe([not high], [high != (row == blank) for row in range(_MARKED_ROWS)], 1)
    centre = {"uint8": 128}.get(dtype, 0 if is_signed(dtype) else 60)
    unit = (0.5 if kind_of(dtype) == "float" else 1) * (1 if high else -1)
    if choices.between(1, 3) == 1:
        unit = _with_more_bits(unit, dtype) if unit > 0 else -_with_more_bits(-unit, dtype)
    steps = range(-40, -15), (-9, 3, -5, 8, -2, 11, -7)
    pool, marks = ([centre + step * unit for step in part] for part in steps)
    return Recipe(pool, marks, 1)


def _quantized_terms(kernel: Kernel, n: int, choices: Choices) -> Recipe:
    """The terms nearly cancel, and the scales let each move the result by several steps."""
    dtype, count = kernel.dtype, n if kernel.op.data == "averaged" else 1
    z_in, z_out = zero_point(dtype, choices), zero_point(dtype, choices)
    if n <= 1100:
        unit = 101 if dtype == "int16" else 1
        s_in, ratio = choices.pick(((0.5, 1), (0.11, 0.8), (0.03, 1.3), (2.0, 0.625)))
        quant = Quant(s_in, z_in), Quant(float(f"{s_in / ratio / count:.3g}"), z_out)
        return Recipe([z_in + unit * step for step in _BALANCED], quant=quant)
    z_in = min(z_in, 40)  # Kernels that fold n * z_in into a float32 widen the interval.
    quant = Quant(0.5, z_in), Quant(0.5 / 2 ** (count.bit_length() - 1), z_out)
    pool = _BALANCED if count.bit_count() == 1 else (0,)
    marks = () if count.bit_count() == 1 else (23, 31, -19, 37)
    return Recipe([z_in + step for step in pool], [z_in + step for step in marks], quant=quant)


def _quantized_factors(kernel: Kernel, n: int, choices: Choices) -> Recipe:
    """They stand for whole numbers, so that no step of the product rounds."""
    z_in, z_out = zero_point(kernel.dtype, choices), zero_point(kernel.dtype, choices)
    pool, marks = ((2, -3, 3, -2, 4), ()) if n <= 3 else ((1, -1, 1), (2, -3, 4, 3))
    stored_pool, stored_marks = ([z_in + 2 * real for real in reals] for reals in (pool, marks))
    return Recipe(stored_pool, stored_marks, quant=(Quant(0.5, z_in), Quant(1.0, z_out)))


_RECIPES: dict[str, Callable[[str, int], Recipe]] = {
    "terms": _terms,
    "averaged": _averaged,
    "squared": _squared,
    "positive": _positive,
    "exponents": _exponents,
    "factors": _factors,
}
