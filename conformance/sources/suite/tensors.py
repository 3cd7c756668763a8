"""A tensor in a suite: its declaration, and its values inline or in a .npy file."""

import io
import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tokenize import TokenError
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from refops.dtypes import Array, integer_range, is_numpy_type, kind_of
from refops.shapes import Shape

from ... import files
from ...errors import RefopsError
from ...model.tensor import Tensor, dtype_named, name_of
from ..selection import dtype_name
from .tables import Place, TomlTable

KEYS = ("dtype", "shape", "values", "repeat", "file", "dynamic", "ranked", "stored_shape")
MOST_ELEMENTS = 2**25
MOST_INLINE = 256  # A larger tensor is saved to a file.
_MOST_AXES = 32
_Shape = Annotated[tuple[Annotated[int, Meta(ge=0, lt=2**31)], ...], Meta(max_length=_MOST_AXES)]


def read(table: TomlTable, name: str, folder: Path) -> Tensor:
    """The tensor is blank if the table gives no values."""
    if "file" in table and "values" in table:
        raise table.mistake("give either values or a file", "file")
    if "file" in table:
        x = Tensor.of(_filling(table, "file", _from_file(table, folder)))
    elif "values" in table:
        x = Tensor.of(_filling(table, "values", _from_values(table)))
    else:
        x = Tensor(_dtype(table), _shape(table))
    rank = len(x.shape)
    dynamic = table.get("dynamic", tuple[int, ...], ())
    if not all(0 <= axis < rank for axis in dynamic) or len(set(dynamic)) < len(dynamic):
        raise table.mistake(f"dynamic must list different axes from 0 to {rank - 1}", "dynamic")
    stored = table.get("stored_shape", _Shape, None)
    if stored is not None:
        pairs = enumerate(zip(stored, x.shape, strict=False))
        if len(stored) != rank or any(a != b and axis not in dynamic for axis, (a, b) in pairs):
            message = "stored_shape may differ from shape only along dynamic axes"
            raise table.mistake(message, "stored_shape")
    ranked = table.get("ranked", bool, True)
    return replace(x, name=name, dynamic=dynamic, ranked=ranked, stored_shape=stored)


def is_blank(x: Tensor) -> bool:
    return x.size > 0 and x.dtype != "string" and x == x.blank()


def declaration(x: Tensor) -> dict[str, Any]:
    """Return the keys of all but the values."""
    items: dict[str, Any] = {"dtype": x.dtype, "shape": x.shape}
    if x.dynamic:
        items["dynamic"] = x.dynamic
    if not x.ranked:
        items["ranked"] = False
    if x.stored_shape is not None:
        items["stored_shape"] = x.stored_shape
    return items


def inline(array: Array) -> list[Any] | None:
    """Return the values for TOML, unless there are many or text would lose some of their bits."""
    flat, kind = array.ravel(), kind_of(array.dtype)
    if array.dtype == object:
        return list(flat)
    if flat.size > MOST_INLINE or kind == "other":
        return None
    if kind == "float":
        # NumPy prints the fewest digits that tell a number from its neighbours in the type.
        values = [float(str(value)) for value in flat]
        return values if np.array(values).astype(flat.dtype).tobytes() == flat.tobytes() else None
    values = flat.tolist()
    return values if max(values, default=0) < 2**63 else None  # TOML's integers end there.


def as_npy(array: Array) -> bytes:
    """The format has no names for the types of ml_dtypes, so those are stored as plain bytes."""
    buffer = io.BytesIO()
    stored = array if is_numpy_type(array.dtype) else array.view(f"V{array.itemsize}")
    np.save(buffer, stored, allow_pickle=False)
    return buffer.getvalue()


def _dtype(table: TomlTable) -> str:
    try:
        return dtype_name(table.get("dtype", str))
    except RefopsError as error:
        raise table.mistake(str(error), "dtype") from None


def _shape(table: TomlTable) -> Shape:
    shape: Shape = table.get("shape", _Shape)
    require_size(table, shape, "shape")
    return shape


def require_size(table: TomlTable, shape: Shape, *inner: str) -> None:
    if math.prod(filter(None, shape)) > MOST_ELEMENTS:
        message = f"the shape {list(shape)} is past the limit of {MOST_ELEMENTS:,} elements"
        raise table.mistake(message, *inner)


def _filling(table: TomlTable, key: str, array: Array) -> Array:
    """Give flat values the declared shape. Others must have it already."""
    shape = _shape(table) if "shape" in table else array.shape
    if table.get("repeat", bool, False) and 0 < array.size <= math.prod(shape):
        return np.resize(array, shape)
    if array.ndim > 1 and array.shape != shape:
        raise table.mistake(f"the values have the shape {[*array.shape]}, not {[*shape]}", key)
    if array.size != math.prod(shape):
        message = (
            f"the shape {[*shape]} needs {math.prod(shape)} values, and there are {array.size}"
        )
        raise table.mistake(message, key)
    return array.reshape(shape)


def _from_file(table: TomlTable, folder: Path) -> Array:
    path = folder / table.get("file", str)
    try:
        files.require_file(path, "the file", 2**30)
        array: Array = np.lib.format.open_memmap(path, "r")  # It never unpickles.
    except RefopsError as error:
        raise table.mistake(str(error), "file") from None
    except (OSError, ValueError, SyntaxError, TokenError, OverflowError) as error:
        raise table.mistake(f"cannot read {path} as a .npy array: {error}", "file") from None
    require_size(table, array.shape, "file")
    array = np.array(array, array.dtype.newbyteorder("="), order="C")
    if array.dtype.kind == "U":
        array = array.astype(object)
    if "dtype" in table:
        wanted = dtype_named(_dtype(table))
        if not is_numpy_type(wanted) and array.dtype == f"V{wanted.itemsize}":
            array = array.view(wanted)
        if array.dtype != wanted:
            raise table.mistake(f"{path} holds {array.dtype}, not {name_of(wanted)}", "file")
    elif array.dtype.kind not in "biufcO":
        raise table.mistake(f"{path} holds {array.dtype}; name its type with dtype", "file")
    return array


def _from_values(table: TomlTable) -> Array:
    dtype, values = _dtype(table), table.items["values"]
    if dtype.startswith("complex"):
        raise table.mistake("complex values need a .npy file", "values")
    shape: list[int] = []
    first = values
    while isinstance(first, list) and len(shape) < _MOST_AXES:
        shape.append(len(first))
        first = first[0] if first else None
    flat = []
    for place, value in _leaves(table, values, tuple(shape), ("values",)):
        if not _holds(dtype, value):
            raise table.mistake(f"{dtype} cannot hold {value!r}{_hint(dtype)}", *place)
        flat.append(value)
    carrier = np.float64 if kind_of(dtype_named(dtype)) == "float" else dtype_named(dtype)
    return np.array(flat, carrier).astype(dtype_named(dtype)).reshape(shape)


def _leaves(
    table: TomlTable, values: Any, shape: Shape, place: Place
) -> Iterator[tuple[Place, Any]]:
    if not shape:
        yield place, values
    elif isinstance(values, list) and len(values) == shape[0]:
        for index, value in enumerate(values):
            yield from _leaves(table, value, shape[1:], (*place, index))
    else:
        raise table.mistake(f"this row must have {shape[0]} values, as the first has", *place)


def _holds(dtype: str, value: Any) -> bool:
    """A float may be rounded, but not to infinity."""
    if dtype == "string":
        return isinstance(value, str)
    if dtype == "bool":
        return isinstance(value, bool)
    if kind_of(dtype) == "int":
        lowest, highest = integer_range(dtype)
        return type(value) is int and lowest <= value <= highest
    if type(value) in (int, float):
        with suppress(OverflowError), np.errstate(all="ignore"):
            stored = float(np.array(float(value)).astype(dtype_named(dtype)))
            return math.isfinite(stored) if math.isfinite(value) else str(stored) == str(value)
    return False


def _hint(dtype: str) -> str:
    if kind_of(dtype_named(dtype)) == "int":
        return "; it holds whole numbers from {} to {}".format(*integer_range(dtype))
    return "; write true or false" if dtype == "bool" else ""
