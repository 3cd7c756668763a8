"""tract, Sonos's inference engine, with its optimizer on."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import numpy as np
import tract

from ._arrays import numpy_lacks
from ._limits import unsupported_if
from ._native import as_file

if TYPE_CHECKING:
    from refops.dtypes import Array

FORMAT = "onnx"
VERSION = tract.version()
_LIMITS = (
    "is not a number|does not support [UI][0-9]"  # It lacks the type.
    "|expected axes as a constant|Need (axes|splits) to be a constant"
    "|Source node without a determined fact"  # It needs the rank of each input.
    r"|Unimplemented\("  # It lacks the op.
)

os.environ["RUST_BACKTRACE"] = "0"  # Each error would carry one, which is slow to make.
_onnx = tract.onnx()
_load = getattr(_onnx, "load", None) or _onnx.model_for_path  # Both had other names before 0.23.
_Tensor = getattr(tract, "Tensor", None) or tract.Value
# Older bindings read every output as float32, and make a vector of a scalar.
_TAKES_SCALARS = _Tensor.from_numpy(np.zeros((), np.float32)).to_numpy().ndim == 0
_GIVES_ANY_TYPE = _Tensor.from_numpy(np.zeros(1, np.int32)).to_numpy().dtype == np.int32


def run(model: bytes, inputs: list[Array]) -> list[Array]:
    for array in inputs:
        if array.dtype.kind not in "biuf" or numpy_lacks(array.dtype):
            raise NotImplementedError(f"the Python binding takes no {array.dtype} arrays")
        if not (array.ndim or _TAKES_SCALARS):
            raise NotImplementedError("this release's Python binding takes no scalars")
    with unsupported_if(_LIMITS):
        with as_file(model, ".onnx") as path:
            graph = _load(path)
        graph = graph.into_model() if hasattr(graph, "into_model") else graph.into_optimized()
        facts = (str(graph.output_fact(index)).upper() for index in range(graph.output_count()))
        if not (_GIVES_ANY_TYPE or all("F32" in fact for fact in facts)):
            raise NotImplementedError("this release's Python binding gives only float32 arrays")
        return [y.to_numpy() for y in graph.into_runnable().run(inputs)]
