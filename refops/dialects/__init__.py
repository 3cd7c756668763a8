"""Each system's rules for axes, shapes and validity, as functions to one canonical form."""

from . import acl, armnn, cker, luci, onnx, tflite

__all__ = ["acl", "armnn", "cker", "luci", "onnx", "tflite"]
