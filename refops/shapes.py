"""Axes and shapes, and the canonical forms that every dialect translates its arguments to."""

import math
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple, TypeAlias

import numpy as np

from .dtypes import Array, as_array

Shape: TypeAlias = tuple[int, ...]
Axes: TypeAlias = tuple[int, ...]
AxesLike: TypeAlias = int | Sequence[int] | Array | None


class Reduction(NamedTuple):
    """The axes that a reduce, arg or squeeze op consumes, and the shape of its output."""

    axes: Axes
    shape: Shape


class Partition(NamedTuple):
    """The axis that a split cuts, and the length of each piece."""

    axis: int
    sizes: tuple[int, ...]

    @property
    def offsets(self) -> tuple[int, ...]:
        return (0, *accumulate(self.sizes[:-1]))

    def shapes(self, shape: Shape) -> list[Shape]:
        return [(*shape[: self.axis], size, *shape[self.axis + 1 :]) for size in self.sizes]


def as_integer(value: object, what: str) -> int:
    if type(value) is int:
        return value
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise ValueError(f"{what} must be an integer, not {value!r}")
    return int(value)


def as_integers(values: object, what: str) -> tuple[int, ...]:
    """Accept one integer, a sequence of them, or an array of any rank."""
    if isinstance(values, np.ndarray):
        values = as_array(values).ravel().tolist()
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        values = [values]
    return tuple(as_integer(value, what) for value in values)


def resolve_axis(axis: object, rank: int) -> int:
    """Count a negative axis from the end."""
    index = as_integer(axis, "an axis")
    if not -rank <= index < rank:
        raise ValueError(f"axis {index} is out of range for rank {rank}")
    return index % rank


def resolve_axes(axes: AxesLike, rank: int) -> Axes:
    """None means all. Repeats count once; the order is kept, as some kernels follow it."""
    if axes is None:
        return tuple(range(rank))
    return tuple(dict.fromkeys(resolve_axis(axis, rank) for axis in as_integers(axes, "an axis")))


def reduction(shape: Shape, axes: AxesLike, keepdims: bool) -> Reduction:
    reduced = resolve_axes(axes, len(shape))
    if keepdims:
        return Reduction(reduced, kept_shape(shape, reduced))
    return Reduction(reduced, tuple(size for i, size in enumerate(shape) if i not in reduced))


def arg_reduction(shape: Shape, axis: int, keepdims: bool) -> Reduction:
    if shape[resolve_axis(axis, len(shape))] == 0:
        raise ValueError(f"axis {axis} is empty, so it has no largest or smallest element")
    return reduction(shape, axis, keepdims)


def squeezing(shape: Shape, axes: AxesLike) -> Reduction:
    """None means every axis of length 1."""
    if axes is None:
        axes = [axis for axis, size in enumerate(shape) if size == 1]
    result = reduction(shape, axes, keepdims=False)
    for axis in result.axes:
        if shape[axis] != 1:
            raise ValueError(f"cannot squeeze axis {axis}, which has length {shape[axis]}")
    return result


def partition(shape: Shape, parts: int | Sequence[int] | Array, axis: int) -> Partition:
    """`parts` is a number of equal pieces, or their sizes, of which one may be -1 for the rest."""
    axis = resolve_axis(axis, len(shape))
    length = shape[axis]
    if np.ndim(parts) == 0:
        (count,) = as_integers(parts, "the number of parts")
        if count < 1 or length % count != 0:
            raise ValueError(f"cannot split length {length} into {count} equal parts")
        return Partition(axis, (length // count,) * count)
    sizes = list(as_integers(parts, "a size"))
    if not sizes or min(sizes) < -1 or sizes.count(-1) > 1:
        raise ValueError(f"sizes must be one or more lengths, at most one of them -1: {sizes}")
    rest = length - sum(size for size in sizes if size != -1)
    if rest < 0 or (rest > 0 and -1 not in sizes):
        raise ValueError(f"sizes {sizes} do not add up to length {length}")
    return Partition(axis, tuple(rest if size == -1 else size for size in sizes))


def kept_shape(shape: Shape, axes: Axes) -> Shape:
    """Return the output's shape when reduced axes stay, with length 1."""
    return tuple(1 if axis in axes else size for axis, size in enumerate(shape))


def reduced_count(shape: Shape, axes: Axes) -> int:
    """Count the elements that go into one output."""
    return math.prod(shape[axis] for axis in axes)


def as_rows(x: Array, axes: Axes) -> Array:
    """Make one row for each output, which holds its inputs in row-major order."""
    kept = tuple(axis for axis in range(x.ndim) if axis not in axes)
    rows = x.transpose(*kept, *sorted(axes)) if x.ndim else x
    return rows.reshape(reduced_count(x.shape, kept), reduced_count(x.shape, axes))


def from_rows(rows: Array, shape: Shape, axes: Axes) -> Array:
    """Undo `as_rows`."""
    order = [*(axis for axis in range(len(shape)) if axis not in axes), *sorted(axes)]
    return rows.reshape([shape[axis] for axis in order]).transpose(np.argsort(order)).copy()
