"""Element types: what kind each is, and its limits."""

from functools import cache
from typing import Any, Literal, NamedTuple, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Kind: TypeAlias = Literal["bool", "int", "float", "other"]


class FloatFormat(NamedTuple):
    roundoff: float  # the largest relative error of one rounding
    smallest_normal: float
    largest: float


@cache
def kind_of(dtype: DTypeLike) -> Kind:
    """Classify by name, since NumPy gives the types of ml_dtypes no kind of their own."""
    name = np.dtype(dtype).name
    if name == "bool":
        return "bool"
    if name.startswith(("int", "uint")):
        return "int"
    return "float" if name.startswith(("float", "bfloat")) and name != "float128" else "other"


@cache
def integer_range(dtype: DTypeLike) -> tuple[int, int]:
    info = ml_dtypes.iinfo(dtype)
    return int(info.min), int(info.max)


@cache
def float_format(dtype: DTypeLike) -> FloatFormat:
    info = ml_dtypes.finfo(dtype)
    return FloatFormat(float(info.eps) / 2, float(info.smallest_normal), float(info.max))


def extremes(dtype: DTypeLike) -> tuple[float, float]:
    """The identities of max and of min."""
    if kind_of(dtype) == "bool":
        return False, True
    if kind_of(dtype) == "int":
        return integer_range(dtype)
    has_infinity = np.isinf(np.array(np.inf).astype(dtype))
    largest = np.inf if has_infinity else float_format(dtype).largest
    return -largest, largest


def require_kind(x: Array, op: str, *kinds: Kind) -> None:
    if kind_of(x.dtype) not in kinds:
        raise ValueError(f"{op} takes {' or '.join(kinds)} input, not {x.dtype}")
