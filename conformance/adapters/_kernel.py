"""A module with some of the library's own functions, and no model parser."""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from refops.dtypes import Array

_PREFIXES = ("reduce_", "quantized_", "arg_")


class Quant(NamedTuple):
    scale: float
    zero_point: int


class BareKernel:
    FORMAT = ("onnx", "tflite")

    def __init__(self, module: Any) -> None:
        self.module = module
        self.functions = [
            name
            for name in dir(module)
            if (name.startswith(_PREFIXES) or name in ("split", "squeeze"))
            and callable(getattr(module, name))
        ]

    @classmethod
    def of(cls, module: Any) -> BareKernel | None:
        kernel = cls(module)
        return kernel if kernel.functions else None

    def run(self, model: bytes, inputs: list[Array], node: dict[str, Any], **options: Any) -> Any:
        name, arguments = node["function"], node["arguments"]
        function = getattr(self.module, name, None)
        if function is None:
            raise NotImplementedError(f"the module has no {name}()")
        if "last" in arguments and "last" not in inspect.signature(function).parameters:
            raise NotImplementedError(f"{name}() has no parameter `last`")
        quant = [Quant(float(np.float32(scale)), zero) for scale, zero in node["quant"]]
        if name == "split":  # the library's documented call passes the parts by position
            return function(inputs[0], arguments.pop("parts"), **arguments, **options)
        result = function(inputs[0], *quant, **arguments, **options)
        if name.startswith("arg_") and getattr(result, "dtype", None) == np.int64:
            result = result.astype(node["dtype"])  # a TFLite case may ask for int32
        return [result]
