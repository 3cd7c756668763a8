"""A module that follows ONNX's standard backend API, onnx.backend.base."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ._limits import ONNXRUNTIME, unsupported_if

if TYPE_CHECKING:
    from refops.dtypes import Array

_BASE = "onnx.backend.base"
# The base class runs ONNX's checker, which wants a rank for each input and output. That says
# nothing of the op, whether the case is valid or not.
_NO_RANK = "Field 'shape' of 'type' is required but missing"


class StandardBackend:
    FORMAT = "onnx"

    def __init__(self, module: Any, backend: Any) -> None:
        self.module, self.backend = module, backend

    @classmethod
    def of(cls, module: Any) -> StandardBackend | None:
        """The API's functions are the module's own, or those of its one backend class."""
        if hasattr(module, "prepare") or hasattr(module, "run_model"):
            return cls(module, module)
        classes = {each for each in vars(module).values() if _is_backend_class(each, module)}
        classes = {each for each in classes if each.__module__ == module.__name__} or classes
        leaves = classes - {base for each in classes for base in each.__mro__[1:]}
        if len(leaves) > 1:
            names = sorted(each.__name__ for each in leaves)
            raise ValueError(
                f"it has the backends {', '.join(names)}; "
                f"choose one with a line such as: prepare = {names[0]}.prepare"
            )
        return cls(module, leaves.pop()()) if leaves else None

    def probe(self, device: str = "CPU", **_: Any) -> Any:
        import onnx  # noqa: F401  # if it is missing, that is no refusal of a model

        if hasattr(self.backend, "supports_device") and not self.backend.supports_device(device):
            raise ValueError(f"it has no device {device}; name one with --option device=NAME")
        owners = (self.module, sys.modules.get(self.module.__name__.partition(".")[0]))
        versions = (getattr(each, key, "") for each in owners for key in ("VERSION", "__version__"))
        return next(filter(None, versions), "")

    def run(self, model: bytes, inputs: list[Array], device: str = "CPU", **options: Any) -> Any:
        from unittest import SkipTest

        import onnx

        proto, backend = onnx.load_model_from_string(model), self.backend
        try:
            with unsupported_if(f"{ONNXRUNTIME}|{_NO_RANK}"):  # Most are built on ONNX Runtime.
                if hasattr(backend, "is_compatible") and not backend.is_compatible(proto, device):
                    raise NotImplementedError("is_compatible() returned False")
                prepare = getattr(backend, "prepare", None)
                prepared = prepare(proto, device, **options) if prepare else None
                if prepared is None:  # The base class gives None.
                    outputs = backend.run_model(proto, inputs, device, **options)
                else:
                    outputs = prepared.run(inputs)
        except SkipTest as error:  # It is the API's way to say unsupported.
            raise NotImplementedError(str(error)) from error
        if isinstance(outputs, Mapping):
            return [outputs.get(value.name) for value in proto.graph.output]
        return outputs


def _is_backend_class(value: Any, module: Any) -> bool:
    if not (inspect.isclass(value) and hasattr(value, "prepare")) or value.__module__ == _BASE:
        return False
    derived = any(base.__module__ == _BASE for base in value.__mro__)
    return derived or value.__module__ == module.__name__
