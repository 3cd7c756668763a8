"""From a case to a model, and what each format can say.

A format's library takes long to import, and most runs need one, so each is loaded on first use.
"""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import NamedTuple, Protocol, cast

from refops.dtypes import Array
from refops.intervals import Format

from ..caches import remembered
from ..model.case import Case, Operation
from ..model.node import Ambiguity, Node
from ..model.tensor import TensorType
from ..ops import Op

FORMATS: tuple[Format, ...] = ("onnx", "tflite")


class Model(NamedTuple):
    content: bytes
    inputs: list[Array]  # In graph order, the data comes before the arguments that are fed.
    signature: dict[str, dict[str, TensorType]]  # It has "inputs" and "outputs", each by name.


class Rules(Protocol):
    """The module `rules` of a format."""

    OMISSIONS: dict[str, str]

    def operator_name(self, node: Node) -> str | None: ...

    def opsets(self, op: Op, dtype: str, quantized: bool) -> tuple[int, ...]:
        """Return one opset for each version of the operator that takes the type, or () if none."""

    def dtypes(self, op: Op) -> tuple[str, ...]:
        """Return the types that the op takes without quantization."""

    def violations(self, case: Case, operation: Operation, dtype: str) -> Iterator[str]: ...

    def ambiguities(self, case: Case, operation: Operation, dtype: str) -> Iterator[Ambiguity]: ...


@cache
def rules(format: Format) -> Rules:
    return cast(Rules, import_module(f".{format}.rules", __name__))


def operator_names(case: Case) -> tuple[str, ...]:
    """Return the format's names in graph order, without quantizers."""
    return _operator_names(case.without_data)


@remembered
def _operator_names(case: Case) -> tuple[str, ...]:
    name = rules(case.format).operator_name
    return tuple(name(each.node) or each.node.op for each in case.operations)


def model_of(case: Case) -> Model:
    model = model_without_data(case)
    return model._replace(inputs=[*(tensor.array() for tensor in case.inputs), *model.inputs])


def model_without_data(case: Case) -> Model:
    return _written(case.without_data)


@remembered
def _written(case: Case) -> Model:
    model: Model = import_module(f".{case.format}.writer", __name__).write(case)
    return model
