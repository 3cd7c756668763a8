"""Reads what another program left in a case's folder. docs/export.md gives the layout."""

from __future__ import annotations

import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ._arrays import pack, unpack
from ._ended import Ended

if TYPE_CHECKING:
    from refops.dtypes import Array

NAMES = "result_0.bin, result_0.npy, result_0.pb or result.txt"
_NOTE = "result.txt"
_RESULT = re.compile(r"result(_\d+\.(bin|npy|pb)|\.txt)")
_KINDS = {"refused": "refused", "unsupported": "unsupported", "crashed": "crash"}
_KINDS |= {"timeout": "timeout"}
_SPARE_BYTES = 16 * 2**20  # A file may have this much beyond what its elements can need.
_WIDEST_ELEMENT = 16


class Form(NamedTuple):
    dtype: str
    shape: tuple[int, ...]
    stated: bool = False  # The runner itself has stated it.


def result_files(folder: Path) -> list[Path]:
    """A board's FAT file system may have made the names capitals."""
    return sorted(path for path in folder.iterdir() if _RESULT.fullmatch(path.name.lower()))


@contextmanager
def never_refusing() -> Iterator[None]:
    """Any other error of an adapter would count as refusing the model, and so might pass."""
    try:
        yield
    except Ended:
        raise
    except Exception as error:
        raise Ended("error", f"refops could not get a result: {error}") from error


def read(paths: list[Path], node: dict[str, Any]) -> list[Array]:
    """The outputs in some `result_files`, or `Ended` with what there is instead."""
    named = {path.name.lower().partition(".")[0]: path for path in paths}
    if twice := [path for path in paths if path not in named.values()]:
        raise Ended("error", f"{twice[0].name} is not the only file for that result")
    forms = [Form(dtype, tuple(shape)) for dtype, shape in node.get("forms", ())]
    limit = _SPARE_BYTES + _WIDEST_ELEMENT * sum(math.prod(form.shape) for form in forms)
    if note := named.pop("result", None):
        with _reading(note, limit):
            forms = _noted_forms(note.read_text("utf-8-sig"), bool(named)) or forms
    outputs = []
    for index in range(max(len(named), len(forms), 1)):
        if not (path := named.get(f"result_{index}")):
            raise Ended("malformed", f"result_{index} is missing")
        with _reading(path, limit):
            form = forms[index] if index < len(forms) else Form("uint8", (path.stat().st_size,))
            outputs.append(unpack(pack(_READERS[path.suffix.lower()](path, form))))
    return outputs


@contextmanager
def _reading(path: Path, limit: int) -> Iterator[None]:
    try:
        if not path.is_file():
            raise ValueError("it is not a regular file")
        if path.stat().st_size > limit:
            raise ValueError(f"it is larger than the limit of {limit // 2**20} MiB")
        yield
    except Ended:
        raise
    except Exception as error:  # Each parser has errors of its own.
        raise Ended("error", f"cannot read {path.name}: {error}") from error


def _noted_forms(text: str, has_outputs: bool) -> list[Form]:
    status, *message = text.split(maxsplit=1) or [""]
    status, rest = status.lower().removesuffix(":"), "".join(message)
    if status == "ran":
        lines = (line.lower().split() for line in rest.splitlines() if line.strip())
        return [Form(dtype, tuple(map(int, shape)), stated=True) for dtype, *shape in lines]
    if status not in _KINDS:
        raise ValueError(f"it starts with {status[:20]!r}, not with ran, {', '.join(_KINDS)}")
    if has_outputs and status in ("refused", "unsupported"):
        raise ValueError(f"it says {status}, but there are outputs too; one of them is stale")
    raise Ended(_KINDS[status], rest or f"{_NOTE} says {status}")


def _raw(path: Path, form: Form) -> Array:
    content = path.read_bytes()
    if form.dtype == "string":
        *texts, unended = content.decode().split("\0")
        if unended:
            raise ValueError("its last string does not end with a zero byte")
        return np.array(texts, object).reshape(form.shape)
    dtype = _dtype(form).newbyteorder("<")
    if len(content) != (size := math.prod(form.shape) * dtype.itemsize):
        sizes = f"has {len(content)} bytes, but {form.dtype}{[*form.shape]} has {size}"
        if form.stated or len(content) % dtype.itemsize:
            raise ValueError(f"it {sizes}")
        raise Ended("malformed", f"{path.name} {sizes}")  # A kernel's wrong shape has this effect.
    return np.frombuffer(content, dtype).reshape(form.shape)


def _npy(path: Path, form: Form) -> Array:
    header, key, data = path.read_bytes().partition(b"'fortran_order'")
    if b"'<f1'" in header:  # NumPy saves float8_e5m2 under a name that it cannot read back
        header, form = header.replace(b"'<f1'", b"'|V1'"), form._replace(dtype="float8_e5m2")
    with io.BytesIO(header + key + data) as file:
        array: Array = np.lib.format.read_array(file, allow_pickle=False)
        if file.read(1):
            raise ValueError("more bytes follow the array")
    # NumPy saves bfloat16 and its kin as bytes without a type.
    return array.view(_dtype(form)) if array.dtype.kind == "V" else array


def _proto(path: Path, _: Form) -> Array:
    import onnx
    from onnx.numpy_helper import to_array

    tensor = onnx.load_tensor_from_string(path.read_bytes())
    if not tensor.data_type or tensor.data_location:
        raise ValueError("it is not a TensorProto that holds its own data")
    return to_array(tensor)


def _dtype(form: Form) -> np.dtype[Any]:
    try:
        return unpack((form.dtype, (0,), b"")).dtype
    except NotImplementedError:
        raise ValueError(f"there is no dtype {form.dtype!r}") from None


_READERS = {".bin": _raw, ".npy": _npy, ".pb": _proto}
