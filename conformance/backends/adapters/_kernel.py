"""A module with some of the library's own functions, and no model parser."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from refops.dtypes import Array

# By the first word of a function's name: what it is given by position, and by name.
_SIGNATURES = {
    "reduce": (["x"], ["axes", "keepdims"]),
    "quantized": (["x", "input", "output"], ["axes", "keepdims"]),
    "arg": (["x"], ["axis", "keepdims"]),
    "split": (["x", "parts"], ["axis"]),
    "squeeze": (["x"], ["axes"]),
}


class Quantization(NamedTuple):
    scale: float
    zero_point: int


class BareKernel:
    FORMAT = ("onnx", "tflite")

    def __init__(self, module: Any, library: Sequence[str]) -> None:
        self.module = module
        self.functions = [name for name in library if callable(getattr(module, name, None))]
        self._signatures = {name: _signature(getattr(module, name)) for name in self.functions}

    def probe(self, **options: Any) -> Any:
        """A call that cannot be made must not pass for a refusal of every case."""
        for key in options:
            if not any(self._takes(name, key) for name in self.functions):
                raise ValueError(f"none of its functions takes the option {key}")
        for name in self.functions:
            positional, named = _SIGNATURES[name.partition("_")[0]]
            try:
                given = dict.fromkeys(named) | self._options_of(name, options)
                self._signatures[name].bind(*positional, **given)
            except TypeError as error:
                call = ", ".join([*positional, *(f"{key}=..." for key in named)])
                raise ValueError(f"cannot call {name}({call}): {error}") from None
        return getattr(self.module, "VERSION", getattr(self.module, "__version__", ""))

    def run(self, model: bytes, inputs: list[Array], node: dict[str, Any], **options: Any) -> Any:
        name, arguments = node["function"], dict(node["arguments"])
        if name not in self.functions:
            raise NotImplementedError(f"the module has no {name}()")
        if "last" in arguments and "last" not in self._signatures[name].parameters:
            raise NotImplementedError(f"{name}() has no parameter `last`")
        given = [Quantization(float(np.float32(scale)), zero) for scale, zero in node["quant"]]
        given += [arguments.pop("parts")] if name == "split" else []
        arguments |= self._options_of(name, options)
        try:
            result = getattr(self.module, name)(inputs[0], *given, **arguments)
        except ValueError as error:
            if type(error).__name__ == "NotModelled":  # It is the library's word for unsupported.
                raise NotImplementedError(str(error)) from error
            raise
        if name.startswith("arg_") and getattr(result, "dtype", None) == np.int64:
            result = result.astype(node["dtype"])  # A TFLite case may ask for int32.
        return result if name == "split" else [result]

    def _takes(self, name: str, key: str) -> bool:
        parameters = self._signatures[name].parameters
        return key in parameters or any(p.kind == p.VAR_KEYWORD for p in parameters.values())

    def _options_of(self, name: str, options: dict[str, Any]) -> dict[str, Any]:
        own = {key: value for key, value in options.items() if self._takes(name, key)}
        arithmetic = self._signatures[name].parameters.get("arithmetic")
        if arithmetic and arithmetic.default is arithmetic.empty:
            own.setdefault("arithmetic", "exact")
        return own


def _signature(function: Any) -> inspect.Signature:
    try:
        return inspect.signature(function)
    except ValueError:  # A compiled function may not tell.
        return inspect.signature(lambda *_, **__: None)
