"""The index of the largest or smallest element."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .dtypes import Array, as_array, is_numpy_type, require_kind
from .shapes import arg_reduction


def arg_max(x: ArrayLike, axis: int, keepdims: bool = False, last: bool = False) -> Array:
    """Return the int64 index of the largest element.

    A tie gives the first index, or with `last` the last. NaN beats every number.
    """
    return _index("arg_max", np.argmax, as_array(x), axis, keepdims, last)


def arg_min(x: ArrayLike, axis: int, keepdims: bool = False, last: bool = False) -> Array:
    """Return the int64 index of the smallest element. Ties and NaN are as in `arg_max`."""
    return _index("arg_min", np.argmin, as_array(x), axis, keepdims, last)


def _index(
    op: str, find: Callable[..., Any], x: Array, axis: int, keepdims: bool, last: bool
) -> Array:
    require_kind(x, op, "bool", "int", "float")
    (axis,), shape = arg_reduction(x.shape, axis, keepdims)
    if not is_numpy_type(x.dtype):  # float32 holds every such type.
        x = x.astype(np.float32)
    index = find(np.flip(x, axis) if last else x, axis)
    if last:
        index = x.shape[axis] - 1 - index
    return np.asarray(index, np.int64).reshape(shape)
