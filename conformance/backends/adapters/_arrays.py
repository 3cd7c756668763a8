"""Arrays as built-in types, and back."""

from __future__ import annotations

import math
import re
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from refops.dtypes import Array

STRAY_BYTE = 0x5A  # It fills outputs beforehand, so that one that is never written shows.

Packed = tuple[str, tuple[int, ...], Any]

_STAND_INS: dict[np.dtype[Any], str] = {}  # Each holds the bits of the type with this name.


def pack(array: Array) -> Packed:
    if array.dtype.kind in "OUST":
        texts = array.ravel().tolist()
        if not all(isinstance(text, (str, bytes)) for text in texts):
            raise TypeError("an array of objects that are not strings")
        return (
            "string",
            array.shape,
            [t.decode() if isinstance(t, bytes) else str(t) for t in texts],
        )
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    return name_of(array.dtype), array.shape, array.tobytes()


def pack_recipe(shape: tuple[int, ...], pattern: Array, places: list[int], marks: Array) -> Packed:
    """A long input is quicker to fill in the worker than to send."""
    return "recipe", shape, (pack(pattern), places, pack(marks))


def unpack(packed: Packed, as_bits: bool = False) -> Array:
    """The array is new and writable, as runtimes expect.

    With `as_bits`, a type that NumPy lacks gets a stand-in, so that ml_dtypes is not needed.
    """
    name, shape, content = packed
    if name == "recipe":
        pattern, places, marks = content
        flat, size = unpack(pattern, as_bits), math.prod(shape)
        flat = np.tile(flat, -(-size // flat.size))[:size]
        flat[places] = unpack(marks, as_bits)
        return flat.reshape(shape)
    if name == "string":
        return np.array(content, object).reshape(shape)
    return np.frombuffer(content, dtype_named(name, as_bits)).reshape(shape).copy()


@cache
def numpy_lacks(dtype: np.dtype[Any]) -> bool:
    return dtype in _STAND_INS or dtype.type.__module__.partition(".")[0] == "ml_dtypes"


@cache
def name_of(dtype: np.dtype[Any]) -> str:
    if dtype.kind not in "biufc" and not numpy_lacks(dtype):
        raise TypeError(f"an array of {dtype}")
    return _STAND_INS.get(dtype, dtype.name)


@cache
def dtype_named(name: str, as_bits: bool = False) -> Any:
    if name in np.sctypeDict and not numpy_lacks(np.dtype(name)):
        return np.dtype(name)
    if as_bits:
        bits = int(re.findall(r"\d+", name)[0])
        stand_in = np.dtype([(name, f"u{math.ceil(bits / 8)}")])
        _STAND_INS[stand_in] = name
        return stand_in
    try:
        import ml_dtypes

        return np.dtype(getattr(ml_dtypes, name))
    except (ImportError, AttributeError):
        raise NotImplementedError(f"the worker's environment has no ml_dtypes.{name}") from None
