"""Element types: what kind each is, and its limits."""

from functools import cache
from importlib import import_module
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Kind: TypeAlias = Literal["bool", "int", "float", "other"]


class FloatFormat(NamedTuple):
    roundoff: float  # It is the largest relative error of one rounding.
    smallest_normal: float
    largest: float


def as_array(x: ArrayLike) -> Array:
    """Convert an argument. A masked array is refused, since NumPy would drop its mask."""
    if _has_mask(x):
        raise ValueError("masked arrays are not supported; use .filled() or .compressed() first")
    return np.asarray(x)


def _has_mask(x: object) -> bool:
    if isinstance(x, list | tuple):
        return any(_has_mask(item) for item in x if type(item) not in (int, float))
    # Only a subclass can be masked. Asking that first spares the slow import of numpy.ma.
    is_subclass = isinstance(x, np.ndarray) and type(x) is not np.ndarray
    return is_subclass and np.ma.isMaskedArray(x)


def as_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """ml_dtypes takes longer to import than all else here, so it waits until a name needs it."""
    if isinstance(dtype, str) and dtype not in np.sctypeDict:
        import_module("ml_dtypes")
    return np.dtype(dtype)


def kind_of(dtype: DTypeLike) -> Kind:
    return _kind_of(as_dtype(dtype))


@cache
def _kind_of(dtype: np.dtype[Any]) -> Kind:
    """Classify by name, since NumPy gives the types of ml_dtypes no kind of their own."""
    name = dtype.name
    if name == "bool":
        return "bool"
    if name.startswith(("int", "uint")):
        return "int"
    return "float" if name.startswith(("float", "bfloat")) and dtype.itemsize <= 8 else "other"


def is_numpy_type(dtype: np.dtype[Any]) -> bool:
    """Tell NumPy's own types from those of ml_dtypes, in which NumPy computes little."""
    return dtype.type.__module__ == "numpy"


@cache
def _limits(dtype: np.dtype[Any], info: Literal["iinfo", "finfo"]) -> Any:
    return getattr(np if is_numpy_type(dtype) else import_module("ml_dtypes"), info)(dtype.type)


def integer_range(dtype: DTypeLike) -> tuple[int, int]:
    info = _limits(as_dtype(dtype), "iinfo")
    return int(info.min), int(info.max)


def float_format(dtype: DTypeLike) -> FloatFormat:
    info = _limits(as_dtype(dtype), "finfo")
    return FloatFormat(float(info.eps) / 2, float(info.smallest_normal), float(info.max))


def extremes(dtype: DTypeLike) -> tuple[float, float]:
    """Return the lowest and the highest value, which are the identities of max and of min."""
    if kind_of(dtype) == "bool":
        return False, True
    if kind_of(dtype) == "int":
        return integer_range(dtype)
    if np.isinf(np.array(np.inf).astype(dtype)):
        return -np.inf, np.inf
    info = _limits(as_dtype(dtype), "finfo")
    return float(info.min), float(info.max)


def require_kind(x: Array, op: str, *kinds: Kind) -> None:
    if kind_of(x.dtype) not in kinds:
        raise ValueError(f"{op} takes {' or '.join(kinds)} input, not {x.dtype}")
