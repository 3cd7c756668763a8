"""A module that follows ONNX's standard backend API, onnx.backend.base."""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any

from ._limits import ONNXRUNTIME, unsupported_if

if TYPE_CHECKING:
    from refops.dtypes import Array


class StandardBackend:
    FORMAT = "onnx"

    def __init__(self, backend: Any) -> None:
        self.backend = backend

    @classmethod
    def of(cls, module: Any) -> StandardBackend | None:
        """The API's functions are the module's own, or those of a class that it defines."""
        classes = [
            value
            for value in vars(module).values()
            if inspect.isclass(value) and value.__module__ == module.__name__
        ]
        found = [each for each in (module, *reversed(classes)) if hasattr(each, "prepare")]
        return cls(found[0]) if found else None

    def run(self, model: bytes, inputs: list[Array], device: str = "CPU", **options: Any) -> Any:
        from unittest import SkipTest

        import onnx

        proto = onnx.load_model_from_string(model)
        is_compatible = getattr(self.backend, "is_compatible", None)
        if is_compatible and not is_compatible(proto, device):
            raise NotImplementedError("is_compatible() returned False")
        try:
            with unsupported_if(ONNXRUNTIME):  # most such backends are built on it
                return self.backend.prepare(proto, device, **options).run(inputs)
        except SkipTest as error:  # the API's way to say unsupported
            raise NotImplementedError(str(error)) from error
