"""Samsung ONE's runtime, whose CPU kernels are cker.

It is called through its C API, because its Python binding cannot take quantized tensors.
"""

from __future__ import annotations

import ctypes
import math
from ctypes import byref, c_int, c_size_t, c_void_p
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import onert

from ._ended import Ended
from ._limits import unsupported_if
from ._native import as_file, fill_new_memory, padded, stray, with_printed_reason

if TYPE_CHECKING:
    from refops.dtypes import Array

FORMAT = "tflite"
VERSION = version("onert")
_LIMITS = (
    "Unsupported operation|[Uu]nsupported (data|input|tensor) type"
    "|type that runtime API does not support"
)
_LIMITS_FOR_BOOL = f"{_LIMITS}|OperationValidator failed"  # Its list of an arg op's types lacks it.
_MAX_RANK = 6
_LEAST_ROOM = 2**16  # An output gets this many elements, as a graph's may outgrow its inputs.
_TYPES = ("float32", "int32", "uint8", "bool", "uint8", "int64", "int8", "int16")  # NNFW_TYPE

_library = ctypes.CDLL(str(next(Path(onert.__file__).parent.rglob("libonert.so"))))
fill_new_memory()


class _TensorInfo(ctypes.Structure):
    _fields_ = (("type", c_int), ("rank", c_int), ("dims", c_int * _MAX_RANK))

    @property
    def shape(self) -> list[int]:
        return list(self.dims[: self.rank])

    @property
    def dtype(self) -> str:
        return str(_TYPES[self.type])


def run(model: bytes, inputs: list[Array], node: dict[str, Any]) -> list[Array]:
    if any(array.ndim > _MAX_RANK for array in inputs):
        raise NotImplementedError(f"NNFW_MAX_RANK is {_MAX_RANK}")
    arg_of_bool = node["op"] in ("arg_max", "arg_min") and inputs[0].dtype == bool
    session = c_void_p()
    _call("create_session", byref(session))
    try:
        with unsupported_if(_LIMITS_FOR_BOOL if arg_of_bool else _LIMITS), with_printed_reason():
            with as_file(model, ".tflite") as path:
                _call("load_model_from_file", session, path.encode())
            _call("set_available_backends", session, b"cpu")
            _call("prepare", session)
            return _infer(session, [padded(array) for array in inputs], node["outputs"])
    finally:
        _call("close_session", session)


def _infer(session: c_void_p, inputs: list[Array], count: int) -> list[Array]:
    for index, array in enumerate(inputs):
        info = _info(session, "input", index)
        if tuple(info.shape) != array.shape:
            info.dims[: array.ndim] = array.shape
            _call("set_input_tensorinfo", session, index, byref(info))
        _bind(session, "input", index, array)
    # An output's shape may be final only after the run.
    room = max(_LEAST_ROOM, sum(math.prod(max(length, 1) for length in x.shape) for x in inputs))
    infos = [_info(session, "output", index) for index in range(count)]
    memories = [stray([max(room, math.prod(info.shape))], info.dtype) for info in infos]
    for index, memory in enumerate(memories):
        _bind(session, "output", index, memory)
    _call("run", session)
    shapes = [_info(session, "output", index).shape for index in range(count)]
    if any(-1 in shape for shape in shapes):
        raise Ended("malformed", f"the outputs have shapes {shapes} after the run")
    return [np.ndarray(s, m.dtype, m) for s, m in zip(shapes, memories, strict=True)]


def _bind(session: c_void_p, side: str, index: int, array: Array) -> None:
    memory = c_void_p(array.ctypes.data), c_size_t(array.nbytes)
    _call(f"set_{side}", session, index, _info(session, side, index).type, *memory)


def _info(session: c_void_p, side: str, index: int) -> _TensorInfo:
    info = _TensorInfo()
    _call(f"{side}_tensorinfo", session, index, byref(info))
    return info


def _call(name: str, *arguments: Any) -> None:
    if status := getattr(_library, f"nnfw_{name}")(*arguments):
        raise RuntimeError(f"(nnfw_{name} gave status {status})")
