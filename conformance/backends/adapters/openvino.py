"""OpenVINO's CPU device, which reads both formats."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
import openvino

from . import _trivial
from ._arrays import STRAY_BYTE, numpy_lacks
from ._limits import unsupported_if
from ._native import as_file

if TYPE_CHECKING:
    from refops.dtypes import Array

# Releases before 2023.1 have Core only in openvino.runtime.
ov = openvino if hasattr(openvino, "Core") else import_module("openvino.runtime")

FORMAT = ("onnx", "tflite")
VERSION = ov.get_version().partition("-")[0]
_LIMITS = (
    "doesn't support (?!NullNode).* with dynamic rank"  # A NullNode is its own making.
    "|not supported with non-constant axis|Second tensor is not constant"
    "|Unsupported (input )?type|has zero dimension which is not allowed"
    "|No conversion rule found|No translator found|does not support the following ONNX operations"
)
_SETTINGS = {
    "INFERENCE_PRECISION_HINT": "f32",  # It would compute in 16 bits on CPUs that can.
    "INFERENCE_NUM_THREADS": "2",  # With 1, it loses errors in shapes and then corrupts memory.
    "ENABLE_CPU_PINNING": "NO",  # All workers would share the first core.
}
# The CPU device's manual lists the types that it computes in. These are narrowed to one of them.
_NARROWED = {"float64": "float32", "int64": "int32", "uint64": "int32", "uint32": "int32"}
_WITHOUT_ARITHMETIC = ("reduce_max", "reduce_min", "arg_max", "arg_min", "split", "squeeze")

_core = ov.Core()


def probe(**options: Any) -> str:
    # A bad property must not look like a refusal of each model.
    _compile(_trivial.ONNX, "onnx", options)
    return str(VERSION)


def run(model: bytes, inputs: list[Array], node: dict[str, Any], **options: Any) -> list[Array]:
    _require_precision(inputs[0], node["op"])
    with unsupported_if(_LIMITS):
        compiled = _compile(model, node["format"], options)
    request, dtypes = compiled.create_infer_request(), {}
    for index, array in enumerate(inputs):
        port = compiled.input(index)
        if not port.partial_shape.compatible(ov.PartialShape(list(array.shape))):
            raise NotImplementedError(f"it compiled the model for {port.partial_shape} alone")
        request.set_input_tensor(index, _to_tensor(array, port.element_type))
        dtypes[str(port.element_type)] = array.dtype
    for tensor in request.output_tensors:
        if tensor.element_type.bitwidth % 8 == 0 and inputs[0].dtype != object:
            tensor.data.reshape(-1).view(np.uint8).fill(STRAY_BYTE)
    request.infer()
    return [
        _to_array(tensor, dtypes.get(str(tensor.element_type))) for tensor in request.output_tensors
    ]


def _compile(model: bytes, format: str, options: dict[str, Any]) -> Any:
    with as_file(model, f".{format}") as path:
        graph = _core.read_model(path)
    return _core.compile_model(graph, "CPU", _SETTINGS | options)


def _require_precision(data: Array, op: str) -> None:
    """A wide type is still judged where narrowing it can lose nothing."""
    if narrow := _NARROWED.get(data.dtype.name):
        with np.errstate(over="ignore"):
            survives = np.array_equal(data.astype(narrow), data, equal_nan=True)
        if not (survives and op in _WITHOUT_ARITHMETIC):
            raise NotImplementedError(f"the CPU device computes {data.dtype} in {narrow}")


def _to_tensor(array: Array, element_type: Any) -> Any:
    if array.dtype == object:
        return ov.Tensor(array.astype(str))
    if not numpy_lacks(array.dtype):
        return ov.Tensor(array)
    if element_type.bitwidth % 8:
        raise NotImplementedError(f"the Python binding takes no {array.dtype} arrays")
    return ov.Tensor(array.view(f"u{array.itemsize}"), ov.Shape(array.shape), element_type)


def _to_array(tensor: Any, dtype: np.dtype[Any] | None) -> Array:
    """The binding gives a type that NumPy lacks as another of the same size."""
    if dtype is None:
        return np.array(tensor.data)
    return np.array(tensor.str_data, object) if dtype.hasobject else tensor.data.view(dtype).copy()
