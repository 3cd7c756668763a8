"""TensorFlow Lite for Microcontrollers, with its reference kernels."""

from __future__ import annotations

from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from tflite_micro.python.tflite_micro import runtime

from ._limits import TFLITE_LACKS_OP, unsupported_if
from ._native import fill_new_memory, with_printed_reason

if TYPE_CHECKING:
    from refops.dtypes import Array

FORMAT = "tflite"
VERSION = version("tflite-micro")
_LIMITS = (
    f"{TFLITE_LACKS_OP}"
    # It lacks the type.
    "|[Oo]nly .* (is|are) supported|currently not supported|not currently supported"
    r"|Type \w+ \(\d+\) not supported"
    "|Non-constant .* is not supported"
    "|Dynamic tensors are not supported"  # It calls those with a length of 0 dynamic.
    "|Got value of type NOTYPE"  # The binding lacks the type.
)

fill_new_memory()


def run(model: bytes, inputs: list[Array], node: dict[str, Any]) -> list[Array]:
    # Room for the inputs, results as large, and an int64 accumulator for each of their elements.
    # The fixed part holds what lies between the nodes of a graph.
    arena = 2**22 if "graph" in node["traits"] else 2**16
    arena += sum(x.nbytes * (1 + node["outputs"]) + 16 * x.size for x in inputs)
    with unsupported_if(_LIMITS), with_printed_reason():
        interpreter = runtime.Interpreter.from_bytes(model, arena_size=arena)
        for index, array in enumerate(inputs):
            if tuple(interpreter.get_input_details(index)["shape"]) != array.shape:
                raise NotImplementedError("it runs a model only at the stored shape")
            interpreter.set_input(array, index)
        interpreter.invoke()
        return [interpreter.get_output(index) for index in range(node["outputs"])]
