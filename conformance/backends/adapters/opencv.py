"""OpenCV's dnn module on the CPU, which reads both formats."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from ._arrays import numpy_lacks
from ._limits import unsupported_if
from ._native import fill_new_memory

if TYPE_CHECKING:
    from refops.dtypes import Array

FORMAT = ("onnx", "tflite")
VERSION = cv2.__version__
_LIMITS = (
    r"error: \(-213:"  # This status says that something is not implemented.
    "|Can't create layer|Unknown operation type"  # It lacks the op, or lacks it for int8.
    "|unsupported data type"
    # It lists the types that it takes.
    r"|::getTypes\(.*\n(?!> All inputs should have equal types)"
    r"|\(CV_64SC1\)\s+> must be equal"  # It takes only int64 axes.
    "|Axis must be 0 when input is empty"
    r"|data type = \w+ is not supported"  # The binding lacks the type.
)
_TO_CHANNELS_FIRST, _TO_CHANNELS_LAST = (0, 3, 1, 2), (0, 2, 3, 1)

cv2.setNumThreads(2)
fill_new_memory()


def run(
    model: bytes, inputs: list[Array], node: dict[str, Any], signature: dict[str, Any]
) -> list[Array]:
    for array in inputs:
        if numpy_lacks(array.dtype):
            raise NotImplementedError(f"the Python binding takes no {array.dtype} arrays")
    if node["format"] == "onnx":
        return _run(cv2.dnn.readNetFromONNX, model, inputs, signature)
    if all(array.ndim != 4 for array in inputs):
        return _run(cv2.dnn.readNetFromTFLite, model, inputs, signature)
    # It takes a TFLite model's tensors of rank 4 with their channels first, and gives them so.
    if not _layout_is_known(node, signature):
        raise NotImplementedError(
            "it moves the channels, and does not say where an output has them"
        )
    moved = [x.transpose(_TO_CHANNELS_FIRST).copy() if x.ndim == 4 else x for x in inputs]
    outputs = _run(cv2.dnn.readNetFromTFLite, model, moved, signature)
    return [y.transpose(_TO_CHANNELS_LAST) if y.ndim == 4 else y for y in outputs]


def _run(read: Any, model: bytes, inputs: list[Array], signature: dict[str, Any]) -> list[Array]:
    with unsupported_if(_LIMITS):
        network = read(np.frombuffer(model, np.uint8))
        for declared, array in zip(signature["inputs"], inputs, strict=True):
            network.setInput(cv2.Mat(array, wrap_channels=False), declared["name"])
        outputs = network.forward([declared["name"] for declared in signature["outputs"]])
    return list(outputs)


def _layout_is_known(node: dict[str, Any], signature: dict[str, Any]) -> bool:
    """Whether each output has rank 4 throughout, or its axes in the same order either way."""
    if {"RESHAPE", "TRANSPOSE"} & set(node["operators"]):
        return False
    if all(len(declared["shape"]) == 4 for declared in signature["outputs"]):
        return True
    axes = set(node.get("axes", ()))
    return "graph" not in node["traits"] and (3 in axes or {1, 2} <= axes or not axes)
