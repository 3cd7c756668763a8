"""Arm NN, through its TFLite parser. CpuRef is its own kernels, CpuAcc is Arm Compute Library."""

from __future__ import annotations

import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarmnn as ann

# No public class will do: those refuse int64 and bool, and take no memory of the caller's.
from pyarmnn._generated.pyarmnn import ConstTensor, Tensor

from ._forked import Forked
from ._limits import unsupported_if
from ._native import fill_new_memory, own_trouble, padded, stray, with_printed_reason
from ._options import thread_count

if TYPE_CHECKING:
    from refops.dtypes import Array

FORMAT = "tflite"
_LIMITS = (
    "Operator not supported|Operator code .* is out of range|Unsupported data type"
    "|Tensor type is not supported|parser doesn't support fused activation"
    "|Tensor numDimensions must be|unexpected number of dimensions"
    "|Unspecified dimension while using"  # It infers no shapes unless it is asked to.
    "|Failed to assign a backend"  # The backend's own validation has declined the layer.
)
# By armnn::DataType.
_TYPES = {0: "f2", 1: "f4", 2: "u1", 3: "i4", 4: "?", 5: "i2", 6: "i1", 7: "i1", 9: "i8"}

fill_new_memory()


@cache
def _runtime() -> Any:
    options = ann.CreationOptions()
    # Debian keeps the backends there.
    for plugin in Path(sys.base_prefix).glob("lib/*/armnn*/*_backend.so"):
        options.m_DynamicBackendsPath = str(plugin.parent)
    return ann.IRuntime(options)


def probe(variant: str, threads: int = 1) -> str:
    thread_count(threads)
    available = sorted(str(each) for each in _runtime().GetDeviceSpec().GetSupportedBackends())
    if variant not in available:
        raise ValueError(f"this build has no {variant}, only {', '.join(available) or 'a parser'}")
    return str(ann.ARMNN_VERSION)


def run(
    model: bytes, inputs: list[Array], node: dict[str, Any], variant: str, threads: int = 1
) -> list[Array]:
    with unsupported_if(_LIMITS), with_printed_reason():
        outputs: list[Array] = _run_apart(model, inputs, variant, int(threads))
    for index, (_, shape) in enumerate(node.get("forms", ())):
        if not shape and outputs[index].shape == (1,):  # Arm NN writes a scalar so.
            outputs[index] = outputs[index].reshape(())
    return outputs


@Forked  # It crashes on hundreds of cases, and under qemu a new worker takes seconds.
def _run_apart(model: bytes, inputs: list[Array], variant: str, threads: int) -> list[Array]:
    runtime, parser, options = _runtime(), ann.ITfLiteParser(), ann.OptimizerOptions()
    if variant == "CpuAcc":
        tuning = ann.BackendOptions(ann.BackendId(variant))
        tuning.AddOption(ann.BackendOption("NumberOfThreads", threads))
        options.m_ModelOptions = (tuning,)
    with own_trouble("write the model to a temporary file"), tempfile.TemporaryFile() as file:
        file.write(model)  # It has no name, so a crash cannot leave it behind.
        file.flush()
        network = parser.CreateNetworkFromBinaryFile(f"/dev/fd/{file.fileno()}")
    optimized, _ = ann.Optimize(network, [ann.BackendId(variant)], runtime.GetDeviceSpec(), options)
    handle, _ = runtime.LoadNetwork(optimized)
    try:
        return _infer(parser, handle, [padded(array) for array in inputs])
    finally:
        runtime.UnloadNetwork(handle)


def _infer(parser: Any, handle: int, inputs: list[Array]) -> list[Array]:
    sources, targets, outputs = [], [], []
    for name, array in zip(parser.GetSubgraphInputTensorNames(0), inputs, strict=True):
        binding, info = parser.GetNetworkInputBindingInfo(0, name)
        if tuple(info.GetShape()) != (array.shape or (1,)):
            raise NotImplementedError("its Python binding runs a model only at the stored shape")
        info.SetConstant()
        sources.append((binding, ConstTensor(info, array.data)))
    for name in parser.GetSubgraphOutputTensorNames(0):
        binding, info = parser.GetNetworkOutputBindingInfo(0, name)
        outputs.append(stray(list(info.GetShape()), _TYPES[info.GetDataType()]))
        targets.append((binding, Tensor(info, outputs[-1].data)))
    _runtime().EnqueueWorkload(handle, sources, targets)
    return outputs
