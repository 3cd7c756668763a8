"""The shapes of a TFLite subgraph's tensors.

Where a signature has -1, the file holds a placeholder, and only TFLite's kernels have the rules.
So LiteRT runs such a model once, and a shape counts only if the data cannot have decided it.
"""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from refops.dtypes import Array
from refops.shapes import Shape

from .found import NoCase
from .tflite_graph import Graph, Operator

# The inputs whose values decide the shape of an operator's outputs.
_ALL, _FIRST, _LATER = slice(None), slice(1), slice(1, None)
_DECIDING = {
    name: inputs
    for inputs, names in (
        (_ALL, "RANGE WHERE UNIQUE NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SKIP_GRAM"),
        (_ALL, "IF WHILE STABLEHLO_WHILE STABLEHLO_COMPOSITE STABLEHLO_CASE"),
        (_ALL, "EMBEDDING_LOOKUP_SPARSE"),
        (_FIRST, "FILL SPLIT TRANSPOSE_CONV CONV_3D_TRANSPOSE RANDOM_UNIFORM"),
        (_FIRST, "RANDOM_STANDARD_NORMAL"),
        (_LATER, "RESHAPE SLICE STRIDED_SLICE TILE PAD PADV2 MIRROR_PAD BROADCAST_TO EXPAND_DIMS"),
        (_LATER, "TRANSPOSE RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR TOPK_V2 ONE_HOT SPLIT_V"),
        (_LATER, "MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN REDUCE_ANY REDUCE_ALL ARG_MAX"),
        (_LATER, "ARG_MIN BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND SEGMENT_SUM RFFT2D MULTINOMIAL"),
        (_LATER, "DILATE REDUCE_WINDOW"),
        (slice(1, 2), "SPARSE_TO_DENSE"),
        (slice(2, 3), "SCATTER_ND UNSORTED_SEGMENT_SUM UNSORTED_SEGMENT_PROD"),
        (slice(2, 3), "UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_MIN"),
    )
    for name in names.split()
}
_STATEFUL = ("RANDOM", "MULTINOMIAL", "READ_VARIABLE", "VAR_HANDLE", "HASHTABLE")


class Shapes:
    def __init__(self, graph: Graph, path: Path, inputs: dict[int, Shape] | None) -> None:
        """`inputs` are by tensor. Only the first subgraph has them, and can be run."""
        self._graph, self._path, self._inputs = graph, path, inputs
        self._decided: dict[int, str] = {}  # tensors whose shape the data decides, and where
        self._settled: set[int] = set()  # computed tensors whose values the data cannot change
        for operator in graph.operators:
            self._follow(operator)

    def of(self, index: int) -> Shape:
        if self._inputs and index in self._inputs:
            return self._inputs[index]
        if self._graph.is_static(index) or self._graph.is_constant(index):
            return self._graph.stored_shape(index)
        if index in self._decided:
            raise NoCase(f"the shape of its input is decided at run time by {self._decided[index]}")
        return tuple(self._ran()._get_tensor_details(index, 0)["shape"].tolist())

    def values(self, index: int, what: str) -> Array:
        if self._graph.is_constant(index):
            return self._graph.constant(index)
        if index not in self._settled:
            raise NoCase(f"its {what} come at run time")
        return np.asarray(self._ran().get_tensor(index))

    def is_settled(self, index: int) -> bool:
        return index in self._settled or self._graph.is_constant(index)

    def _follow(self, operator: Operator) -> None:
        inputs = [index for index in operator.inputs if index >= 0]
        cause = next((self._decided[index] for index in inputs if index in self._decided), "")
        deciding = _ALL if operator.custom else _DECIDING.get(operator.name, slice(0))
        if not cause and not all(self.is_settled(i) for i in operator.inputs[deciding] if i >= 0):
            cause = operator.name
        measures = operator.name in ("SHAPE", "RANK")
        stateful = operator.custom or operator.name.startswith(_STATEFUL)
        if not (cause or stateful) and (measures or all(map(self.is_settled, inputs))):
            self._settled.update(operator.outputs)
        if cause:
            self._decided |= {i: cause for i in operator.outputs if not self._graph.is_static(i)}

    def _ran(self) -> Any:
        if isinstance(self._run, str):
            raise NoCase(f"its shape or arguments show only when the model runs, {self._run}")
        return self._run

    @cached_property
    def _run(self) -> Any:
        """The interpreter afterwards, or why there is none."""
        from ai_edge_litert import interpreter as api

        if self._inputs is None:
            return "and it is not in the first subgraph"
        try:
            interpreter = api.Interpreter(
                model_path=str(self._path),
                experimental_op_resolver_type=api.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
                experimental_preserve_all_tensors=True,
            )
            for index, shape in self._inputs.items():
                interpreter.resize_tensor_input(index, shape)
            interpreter.allocate_tensors()
            for detail in interpreter.get_input_details():
                interpreter.set_tensor(detail["index"], np.ones(detail["shape"], detail["dtype"]))
            interpreter.invoke()
        except (ValueError, RuntimeError, MemoryError) as error:
            return f"and LiteRT cannot run it: {error}"
        return interpreter
