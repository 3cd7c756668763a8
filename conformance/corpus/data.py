"""Inputs of any shape on which a wrong result shows. An op's `data` column picks the recipe.

An input is a short pattern, repeated. Where one element among so many would be lost in the accepted
interval, or only one decides the result, marks stand out at the places where loops begin and end.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

import refops
from refops.dtypes import Array, float_format, integer_range, kind_of
from refops.shapes import Axes, Shape, reduced_count

from ..case import Quant
from ..ops import Op
from ..tensor import Tensor, dtype_named
from .dice import Dice
from .subject import Question, Subject, shape_name

_SMALL = 24  # elements; up to here an input is written out in full
_MARKED_ROWS = 16
_BALANCED = (5, 6, -11, 7, -7, 9, -9, 13, -13, 18, -18, 22, -22, 8, -8, 15, -15, 10, -10)


class Recipe(NamedTuple):
    pool: Sequence[Any]  # the pattern is dealt from these
    marks: Sequence[Any] = ()
    marks_per_row: int = 3
    quant: tuple[Quant, Quant] | None = None


def question(subject: Subject, shape: Shape, axes: Axes, turn: int = 0) -> Question:
    """Each `turn` moves the marks on to other places."""
    name = f"{shape_name(shape)}_over{'_'.join(map(str, axes)) or '_none'}"
    name += f"_turn{turn}" if turn else ""
    dice, size, n = subject.dice(name), math.prod(shape), reduced_count(shape, axes)
    recipe = _recipe(subject, max(n, 1), dice)
    period = size if size <= _SMALL else _period(shape)
    pattern = array(
        dice.deal(recipe.pool[:period] if recipe.quant else recipe.pool, period), subject
    )
    places = _places(shape, axes, recipe.marks_per_row, turn) if recipe.marks and size else []
    marks = dict(zip(places, dice.deal(recipe.marks, len(places)), strict=True))
    if size <= _SMALL:
        pattern[places], marks = array(list(marks.values()), subject), {}
    return Question(name, Tensor.written(pattern, shape, marks), recipe.quant)


def diagonal(subject: Subject, n: int) -> Question | None:
    """A square in which each position decides one row, and one column. None if all count anyway."""
    dice = subject.dice("diagonal", n)
    recipe = _recipe(subject, n, dice)
    if not recipe.marks:
        return None
    pattern = array([dice.pick(recipe.marks), *dice.deal(recipe.pool, n)], subject)
    return Question(f"diagonal{n}", Tensor.written(pattern, (n, n)), recipe.quant)


def one_decides(subject: Subject) -> bool:
    return subject.op.data in ("ranked", "truths")


def array(values: Sequence[Any], subject: Subject) -> Array:
    if kind_of(dtype_named(subject.dtype)) == "float":
        return np.array(values, np.float64).astype(subject.dtype)
    return np.array(values, dtype_named(subject.dtype))


@cache
def prefers_high(op: Op) -> bool:
    """True for max, any and arg_max, whose answer on [0, 1] is 1."""
    return bool(getattr(refops, op.name)(np.array([False, True]), 0))


def middle(dtype: str) -> int:
    """The zero point of a symmetric quantization."""
    return (sum(integer_range(dtype)) + 1) // 2


def zero_point(dtype: str, dice: Dice) -> int:
    """Near the middle, of either sign and parity. TFLite's int16 has none."""
    return 0 if dtype == "int16" else middle(dtype) + dice.pick((-17, -6, -1, 0, 3, 12))


def unchanged_quant(subject: Subject, dice: Dice) -> tuple[Quant, Quant] | None:
    if not subject.quantized:
        return None
    quant = Quant(dice.pick((0.05, 0.5, 3.0)), zero_point(subject.dtype, dice))
    return quant, quant


def is_signed(dtype: str) -> bool:
    return kind_of(dtype) == "float" or integer_range(dtype)[0] < 0


def _period(shape: Shape) -> int:
    """A prime that divides no length, so that no stride meets the same values again."""
    return next(prime for prime in (13, 17, 19) if all(length % prime for length in shape))


def _places(shape: Shape, axes: Axes, per_row: int, turn: int) -> list[int]:
    """Flat indices: in the first and last rows, at the ends and either side of powers of two."""
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    n, count = reduced_count(shape, axes), reduced_count(shape, tuple(kept))
    edges = (2**power - back for power in range((n - 1).bit_length() - 1, 0, -1) for back in (0, 1))
    spots = list(dict.fromkeys(spot % n for spot in (-1, 0, n // 2, *edges, -2)))
    wanted = _MARKED_ROWS // per_row if n > _SMALL else 4
    rows = range(count) if count <= wanted else (0, 1, count - 2, count - 1)
    order = [*kept, *sorted(axes)]
    places = []
    for number, row in enumerate(rows):
        for mark in range(per_row):
            spot = spots[(turn + number * per_row + mark) % len(spots)]
            index = np.unravel_index(row * n + spot, [shape[axis] for axis in order])
            strides = (math.prod(shape[axis + 1 :]) for axis in order)
            places.append(sum(int(i) * stride for i, stride in zip(index, strides, strict=True)))
    return list(dict.fromkeys(places))


def _recipe(subject: Subject, n: int, dice: Dice) -> Recipe:
    if one_decides(subject):
        return _ranked(subject, n)._replace(quant=unchanged_quant(subject, dice))
    if subject.quantized:
        quantized = _quantized_factors if subject.op.data == "factors" else _quantized_terms
        return quantized(subject, n, dice)
    return _RECIPES[subject.op.data](subject.dtype, n)


def _signed(sizes: Sequence[float], dtype: str) -> list[float]:
    """Every third one negative, so that a long run does not cancel."""
    return [-size if i % 3 == 1 and is_signed(dtype) else size for i, size in enumerate(sizes)]


def _roundoff(dtype: str) -> float:
    return float_format(dtype).roundoff if kind_of(dtype) == "float" else 0


def _is_too_long(dtype: str, n: int) -> bool:
    """Whether adding n terms in this type loses whole terms."""
    return n > 8 and n * _roundoff(dtype) > 1 / 128


def _terms(dtype: str, n: int, unit: int = 1, heavy: int = 0) -> Recipe:
    """`unit` scales integers past the rounding of a result, and `heavy` does so for the marks."""
    if kind_of(dtype) == "int":
        pool = _signed([size * unit + size % 3 * (unit > 1) for size in range(2, 15)], dtype)
        return Recipe(pool, _signed([heavy * size for size in (3, 4, 5)], dtype) if heavy else ())
    pool = _signed([size / 2 for size in range(4, 17)], dtype)
    if _is_too_long(dtype, n):
        return Recipe([0], pool[4:])
    weight = 2 ** int(n * n * _roundoff(dtype) * 64).bit_length()
    return Recipe(pool, [4 * weight * value for value in pool[4:8]] if weight > 1 else ())


def _averaged(dtype: str, n: int) -> Recipe:
    return _terms(dtype, n, unit=min(2 * n, 2100), heavy=2 * n if n > 1050 else 0)


def _squared(dtype: str, n: int) -> Recipe:
    return _terms(dtype, n, unit=100 if n < 100 else 7, heavy=0 if n < 100 else 1001)


def _positive(dtype: str, n: int) -> Recipe:
    recipe = _terms(dtype, n)
    if not any(recipe.pool):  # a row of zeros has no logarithm to speak of
        return Recipe([0] * 12 + [2**-6] * (n < 100), [abs(mark) for mark in recipe.marks])
    return Recipe([abs(value) for value in recipe.pool], [abs(mark) for mark in recipe.marks])


def _exponents(dtype: str, n: int) -> Recipe:
    if kind_of(dtype) == "int":
        return Recipe(range(1, 6))
    if n <= 8 or n * n * _roundoff(dtype) < 1 / 256:
        return Recipe([step / 8 for step in range(-6, 7)])
    return Recipe([-40, -41, -43], [0.5, -0.75, 1, 1.5, -1.25], 1)


def _factors(dtype: str, n: int) -> Recipe:
    signs = _signed([1, 1, 1], dtype)
    if kind_of(dtype) == "int":
        if n <= 12:
            return Recipe(_signed([2, 3, 5, 3, 2, 4], dtype))
        return Recipe(signs, _signed([2, 3, 5, 7], dtype))
    if n <= 8:
        return Recipe(_signed([2, 3, 0.5, 1.5, 0.75, 2.5, 1.25], dtype))
    if n < 1100 and not _is_too_long(dtype, n):
        return Recipe(_signed([1 + step / 32 for step in (-3, -2, -1, 1, 2, 3, 4)], dtype))
    return Recipe(signs, [2, -3, 0.25, 5])


def _ranked(subject: Subject, n: int) -> Recipe:
    high = prefers_high(subject.op)
    if subject.dtype == "bool":
        return Recipe([not high] * (2 * n if n < 7 else 1) + [high] * (n < 7), [high] * (n > 1), 1)
    centre = 0 if is_signed(subject.dtype) else 60
    unit = 0.5 if kind_of(subject.dtype) == "float" else 1
    pool = [centre + step * unit for step in range(-12, 13)]
    marks = [centre + (step if high else -step) * unit for step in range(20, 40)]
    return Recipe(pool, marks if n > 4 else (), 1)


def _quantized_terms(subject: Subject, n: int, dice: Dice) -> Recipe:
    """Terms that nearly cancel, and scales with which each moves the result by several steps."""
    dtype, count = subject.dtype, n if subject.op.data == "averaged" else 1
    z_in, z_out = zero_point(dtype, dice), zero_point(dtype, dice)
    if n <= 1100:
        unit = 101 if dtype == "int16" else 1
        s_in, ratio = dice.pick(((0.5, 1), (0.11, 0.8), (0.03, 1.3), (2.0, 0.625)))
        quant = Quant(s_in, z_in), Quant(float(f"{s_in / ratio / count:.3g}"), z_out)
        return Recipe([z_in + unit * step for step in _BALANCED], quant=quant)
    z_in = min(z_in, 40)  # kernels that fold n * z_in into a float32 widen the interval
    quant = Quant(0.5, z_in), Quant(0.5 / 2 ** (count.bit_length() - 1), z_out)
    pool = _BALANCED if count.bit_count() == 1 else (0,)
    marks = () if count.bit_count() == 1 else (23, 31, -19, 37)
    return Recipe([z_in + step for step in pool], [z_in + step for step in marks], quant=quant)


def _quantized_factors(subject: Subject, n: int, dice: Dice) -> Recipe:
    """Whole real numbers, so that no step of the product rounds."""
    z_in, z_out = zero_point(subject.dtype, dice), zero_point(subject.dtype, dice)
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
