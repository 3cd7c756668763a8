"""A tensor as plain data: text that a reviewer can read, or bytes when nobody will."""

import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple, Self
from urllib.parse import unquote

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from refops.dtypes import Array, as_dtype, float_format, kind_of
from refops.shapes import Axes, Shape

from ..caches import remembered


class TensorType(NamedTuple):
    dtype: str
    shape: Shape
    dynamic: Axes = ()  # The model leaves the lengths of these axes open.


class Tensor(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    dtype: str
    shape: Shape
    values: str = ""  # They are in row-major order, and repeat until the tensor is full.
    marks: tuple[tuple[int, str], ...] = ()  # Each is a flat index, and the value to put there.
    raw: bytes = b""  # It takes the place of both.

    # How the model declares it.
    name: str = "x"
    dynamic: Axes = ()
    ranked: bool = True
    stored_shape: Shape | None = None  # A TFLite model may store other lengths for dynamic axes.

    @classmethod
    def of(cls, array: Array) -> Self:
        """Return the quick form, for cases that are never stored."""
        if array.dtype == object:
            return cls.written(array)
        return cls(name_of(array.dtype), array.shape, raw=array.tobytes())

    @classmethod
    def written(
        cls, pattern: Array, shape: Shape | None = None, marks: Mapping[int, Any] | None = None
    ) -> Self:
        """Return the readable form: `pattern`, repeated to fill `shape`, with `marks` on top."""
        shape = pattern.shape if shape is None else shape
        size = math.prod(shape)
        texts = {
            index % size: to_text(np.array(value).astype(pattern.dtype))
            for index, value in (marks or {}).items()
        }
        values = to_text(pattern.ravel()[:size])
        return cls(name_of(pattern.dtype), shape, values, tuple(sorted(texts.items())))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def type(self) -> TensorType:
        return TensorType(self.dtype, self.shape, self.dynamic)

    def holding(self, data: "Tensor") -> Self:
        """Return the tensor that is declared like this one, with the type and values of `data`."""
        same_rank = len(data.shape) == len(self.shape)
        return replace(
            self,
            dtype=data.dtype,
            shape=data.shape,
            values=data.values,
            marks=data.marks,
            raw=data.raw,
            dynamic=self.dynamic if same_rank else (),
            stored_shape=self.stored_shape if data.shape == self.shape else None,
        )

    def blank(self) -> Self:
        return replace(self, values="", marks=(), raw=b"")

    def array(self) -> Array:
        size = self.size
        if not size:
            return np.empty(self.shape, dtype_named(self.dtype))
        if self.raw:
            return np.frombuffer(self.raw, dtype_named(self.dtype)).reshape(self.shape)
        pattern, places, marks = self.recipe()
        repeats = -(-size // pattern.size)
        flat = (np.tile(pattern, repeats) if repeats > 1 else pattern.copy())[:size]
        if places:
            flat[places] = marks
        return flat.reshape(self.shape)

    def recipe(self) -> tuple[Array, list[int], Array]:
        """Return the pattern, the flat indices of the marks, and their values."""
        pattern = _parsed(self.values, self.dtype)
        if not self.marks:
            return pattern, [], pattern[:0]
        places, texts = zip(*self.marks, strict=True)
        return pattern, list(places), _parsed(" ".join(texts), self.dtype)


@cache
def name_of(dtype: np.dtype[Any]) -> str:
    return "string" if dtype.kind in "OUST" else dtype.name


@cache
def dtype_named(name: str) -> np.dtype[Any]:
    return as_dtype(object if name == "string" else name)


def to_text(array: Array) -> str:
    """Put spaces between the values. They read back to the same bits under any NumPy."""
    spell, _, carrier = _notation(name_of(array.dtype))
    return " ".join(map(spell, array.astype(carrier).ravel().tolist()))


def from_text(text: str, dtype: str) -> Array:
    _, parse, carrier = _notation(dtype)
    words = text.split(" ") if text or dtype == "string" else []
    return np.array(list(map(parse, words)), carrier).astype(dtype_named(dtype), copy=False)


@remembered
def _parsed(text: str, dtype: str) -> Array:
    """All tensors with this text share the array, so nobody may write to it."""
    values = from_text(text, dtype)
    values.flags.writeable = False
    return values


def _escape_spaces(text: str) -> str:
    """Spaces separate values, so those within a string are escaped as in a URL."""
    return text.replace("%", "%25").replace(" ", "%20")


@cache
def _notation(name: str) -> tuple[Callable[[Any], str], Callable[[str], Any], Any]:
    """Return how to write one value, how to read it, and a NumPy type that holds it meanwhile."""
    if name == "string":
        return _escape_spaces, unquote, object
    if name.startswith("complex"):
        return repr, complex, np.complex128
    if kind_of(name) != "float":
        return str, int, np.uint64 if name == "uint64" else np.int64
    if name == "float64":
        return lambda value: repr(value).removesuffix(".0"), float, np.float64
    digits = math.ceil(1 - math.log10(float_format(name).roundoff))
    return f"{{:.{digits}g}}".format, float, np.float64
