"""ONNX Runtime, on the CPU or on one execution provider alone."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import onnxruntime as ort

from ._arrays import dtype_named, name_of, numpy_lacks
from ._limits import ONNXRUNTIME, unsupported_if
from ._options import boolean, thread_count
from ._provider import CPU, Provider

if TYPE_CHECKING:
    from refops.dtypes import Array

FORMAT = "onnx"
TAKES_BITS = True  # The binding has no use for ml_dtypes, which is slow to import.
# Only large inputs are divided among threads, and starting a pool costs more than a small case.
_LARGE, _THREADS_FOR_LARGE = 2**14, 4
# ONNX's numbers of the whole-byte types that NumPy lacks.
_ELEMENT_TYPES = {
    "bfloat16": 16,
    "float8_e4m3fn": 17,
    "float8_e4m3fnuz": 18,
    "float8_e5m2": 19,
    "float8_e5m2fnuz": 20,
    "float8_e8m0fnu": 24,
}
_TYPE_NAMES = {number: name for name, number in _ELEMENT_TYPES.items()}

_provider: Provider


def probe(provider: str = CPU, threads: int = 1, optimize: object = True, **options: Any) -> str:
    global _provider
    thread_count(threads)
    boolean("optimize", optimize)
    ort.set_default_logger_severity(4)
    _provider = Provider(provider, options)
    version = str(ort.__version__)
    return version if _provider.name == CPU else f"{version} with {_provider.name}"


def run(
    model: bytes,
    inputs: list[Array],
    traits: Sequence[str],
    threads: int = 0,
    optimize: object = True,
    **_: Any,
) -> Any:
    # The host could fold or drop a single node before another provider is asked for it.
    may_optimize = _provider.name == CPU or "graph" in traits
    return _run(model, inputs, int(threads), may_optimize and boolean("optimize", optimize))


def run_unoptimized(model: bytes, inputs: list[Array], threads: int = 0, **_: Any) -> Any:
    return _run(model, inputs, int(threads), optimize=False)


def _run(model: bytes, inputs: list[Array], threads: int, optimize: bool) -> Any:
    settings = ort.SessionOptions()
    settings.enable_cpu_mem_arena = False  # It is slow to set up, and serves one run only.
    if not optimize:
        settings.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    usual_threads = _THREADS_FOR_LARGE if any(x.size >= _LARGE for x in inputs) else 1
    settings.intra_op_num_threads = threads or usual_threads
    if settings.intra_op_num_threads > 1:  # Idle threads would take the other workers' cores.
        settings.add_session_config_entry("session.intra_op.allow_spinning", "0")
    with unsupported_if(ONNXRUNTIME):
        session = _provider.session(model, settings)
        feeds = dict(zip((value.name for value in session.get_inputs()), inputs, strict=True))
        if not any(numpy_lacks(x.dtype) for x in inputs):
            return session.run(None, feeds)
        values = {name: _to_value(array) for name, array in feeds.items()}
        return [_to_array(y, inputs) for y in session.run_with_ort_values(None, values)]


def _to_value(array: Array) -> Any:
    if not numpy_lacks(array.dtype):
        return ort.OrtValue.ortvalue_from_numpy(array)
    name = name_of(array.dtype)
    convert = getattr(ort.OrtValue, "ortvalue_from_numpy_with_onnx_type", None)
    if not convert or name not in _ELEMENT_TYPES:
        raise NotImplementedError(f"the Python binding takes no {name} arrays")
    return convert(array.view(f"u{array.itemsize}"), _ELEMENT_TYPES[name])


def _to_array(value: Any, inputs: list[Array]) -> Any:
    """An output comes as bits if the input of its type did."""
    if value.element_type() not in _TYPE_NAMES:
        return value.numpy()
    name = _TYPE_NAMES[value.element_type()]
    given = {name_of(x.dtype): x.dtype for x in inputs if numpy_lacks(x.dtype)}
    array = np.empty(value.shape(), given[name] if name in given else dtype_named(name))
    if array.size:
        ctypes.memmove(array.ctypes.data, value.data_ptr(), array.nbytes)
    return array
