"""Finds out what kind of backend a module is, and calls it."""

from __future__ import annotations

import ctypes
import errno
import importlib.util
import inspect
import platform
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

import numpy as np

from ._arrays import STRAY_BYTE, Packed, pack, unpack
from ._ended import Ended
from ._kernel import BareKernel
from ._onnx_backend import StandardBackend

_LONGEST_MESSAGE = 4000  # characters
_EXTRAS = ("node", "signature")  # A backend gets each of these if `run` has such a parameter.
_OWN_EXTRAS = (*_EXTRAS, "operators", "traits")  # These parts of `node` cost less than the whole.
_OUT_OF_RESOURCES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EMFILE)
_M_PERTURB = -6


class Adapter:
    def __init__(self, module: Any, options: dict[str, Any], library: Sequence[str] = ()) -> None:
        self.backend = backend = _recognize(module, library)
        self.options, self.is_built_in = options, getattr(module, "__package__", "") == __package__
        self.takes_bits = self.is_built_in and getattr(module, "TAKES_BITS", False)
        signature = inspect.signature(backend.run)
        offered = _OWN_EXTRAS if self.is_built_in else _EXTRAS
        self.extras = [name for name in offered if name in signature.parameters]
        try:
            signature.bind(b"", [], **options, **dict.fromkeys(self.extras))
        except TypeError as error:
            raise ValueError(f"cannot call run(model, inputs, **options): {error}") from None
        version = getattr(module, "VERSION", getattr(module, "__version__", ""))
        if hasattr(backend, "probe"):
            version = backend.probe(**options)
        device = getattr(backend, "device", None)
        self.description = {
            "formats": _formats(backend, options),
            "version": str(version or "unknown"),
            "device": str(device() or "") if inspect.isroutine(device) else "",
            "machine": platform.machine(),
            "extras": self.extras,
            "can_skip_optimizer": hasattr(backend, "run_unoptimized"),
            "functions": backend.functions if isinstance(backend, BareKernel) else [],
        }

    def call(self, model: bytes, inputs: list[Any], extras: Any, optimized: bool = True) -> Any:
        run = self.backend.run if optimized else self.backend.run_unoptimized
        # Without input, a kernel may write nothing, and memory that is new is often all zeros.
        may_write_nothing = not self.is_built_in and not inputs[0].size
        with _dirty_memory() if may_write_nothing else nullcontext():
            return run(model, inputs, **self.options, **{key: extras[key] for key in self.extras})

    def answer(
        self, model: bytes, inputs: list[Packed], extras: Any, most_bytes: int, optimized: bool
    ) -> tuple[str, list[Packed], str, bool]:
        """Return the fields of an Outcome. The kind "error" is refops's own trouble."""
        try:
            arrays = [unpack(array, self.takes_bits) for array in inputs]
            before = [pack(array) for array in arrays]
            outputs = self.call(model, list(arrays), extras, optimized)
        except Exception as error:
            kind, message = _classified(error)
            return kind, [], message[:_LONGEST_MESSAGE], False
        try:
            results = _packed_outputs(outputs, most_bytes)
        except (TypeError, ValueError) as error:
            return "malformed", [], str(error)[:_LONGEST_MESSAGE], False
        return "ran", results, "", [pack(array) for array in arrays] != before


def _classified(error: Exception) -> tuple[str, str]:
    if isinstance(error, NotImplementedError):
        return "unsupported", str(error)
    if isinstance(error, Ended):
        return error.kind, str(error)
    if isinstance(error, ChildProcessError):
        return "crash", str(error) or "the backend's child process crashed"
    message = f"{type(error).__name__}: {error}"
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    is_in_adapter = frame.f_globals.get("__package__") == __package__
    if is_in_adapter and isinstance(error, (NameError, ImportError, AttributeError)):
        return "error", f"its adapter does not fit this release: {message}"
    if isinstance(error, OSError) and error.errno in _OUT_OF_RESOURCES:
        return "error", message
    return "refused", message


@contextmanager
def _dirty_memory() -> Iterator[None]:
    """Have glibc fill what is allocated meanwhile with stray bytes."""
    mallopt = getattr(ctypes.CDLL(None), "mallopt", None) if sys.platform == "linux" else None
    if mallopt:
        mallopt(_M_PERTURB, STRAY_BYTE ^ 0xFF)
    try:
        yield
    finally:
        if mallopt:
            mallopt(_M_PERTURB, 0)


def load(source: str, options: dict[str, Any], library: Sequence[str]) -> Adapter:
    """`source` is a path, a module's name, or with a leading dot one of the adapters here.

    `library` names the functions that a bare kernel may have.
    """
    if source.startswith(".") and source[1:].isidentifier():
        return Adapter(import_module(source, __package__), options)
    if not source.lower().endswith(".py"):
        # It comes last, as a runtime's sources would hide its build.
        sys.path.append(str(Path.cwd()))
        return Adapter(import_module(source), options, library)
    sys.path.insert(0, str(Path(source).parent))
    loader = SourceFileLoader("refops_backend", source)
    spec = importlib.util.spec_from_loader(loader.name, loader)
    assert spec
    module = sys.modules[loader.name] = importlib.util.module_from_spec(spec)
    # Not through a cached .pyc, which misses an edit made within a second of the last.
    exec(loader.source_to_code(Path(source).read_bytes(), source), vars(module))
    return Adapter(module, options, library)


def _recognize(module: Any, library: Sequence[str]) -> Any:
    if hasattr(module, "FORMAT") and hasattr(module, "run"):
        return module
    if standard := StandardBackend.of(module):
        return standard
    if (kernel := BareKernel(module, library)).functions:
        return kernel
    if hasattr(module, "run"):
        raise ValueError('it has run(), but no FORMAT = "onnx" or "tflite"')
    raise ValueError(
        "it has neither FORMAT and run(), nor ONNX's prepare(), nor a function such as reduce_sum()"
    )


def _formats(backend: Any, options: dict[str, Any]) -> list[str]:
    declared = backend.FORMAT(**options) if callable(backend.FORMAT) else backend.FORMAT
    names = [str(name).lower() for name in np.atleast_1d(declared)]
    if not names or not set(names) <= {"onnx", "tflite"}:
        raise ValueError(f'FORMAT must be "onnx" or "tflite", not {declared!r}')
    return names


def _packed_outputs(outputs: Any, most_bytes: int) -> list[Packed]:
    wanted = "the outputs must be a list of NumPy arrays, but it gave"
    if not isinstance(outputs, (list, tuple)):
        raise TypeError(f"{wanted} {type(outputs).__name__}")
    for output in outputs:
        if not isinstance(output, (np.ndarray, np.generic)):
            raise TypeError(f"{wanted} a list that holds {type(output).__name__}")
    if (size := sum(map(_size, outputs))) > most_bytes:
        forms = ", ".join(f"{each.dtype}{list(each.shape)}" for each in outputs[:4])
        raise ValueError(f"got {forms}: {size:,} bytes, far more than this model can give")
    try:
        return [pack(np.asarray(output)) for output in outputs]
    except (TypeError, ValueError) as error:
        raise TypeError(f"{wanted} {error}") from None


def _size(output: Any) -> int:
    """Count at least a byte for each output, and the text that an array of objects points to."""
    texts = output.ravel().tolist() if output.dtype == object else ()
    return 1 + int(output.nbytes) + sum(len(t) for t in texts if isinstance(t, (str, bytes)))
