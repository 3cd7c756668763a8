"""The interpreter API that LiteRT and tflite-runtime share."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ._arrays import STRAY_BYTE
from ._limits import TFLITE_LACKS_OP, unsupported_if
from ._options import thread_count

if TYPE_CHECKING:
    from refops.dtypes import Array

_RESOLVERS = {
    "reference": "BUILTIN_REF",
    "optimized": "BUILTIN_WITHOUT_DEFAULT_DELEGATES",
    "xnnpack": "AUTO",
}
_NO_KERNEL = (  # These say that there is no kernel for the type.
    "Unsupported quantized data type|is_supported_type|currently not supported"
    "|not currently supported|input_type == kTfLite|Got value of type NOTYPE"
)
# An error that names neither a node nor a delegate is the host's too.
_NOT_THE_DELEGATE = r"(?is)\A(?!.*(Node number|delegate))|only supports static-sized tensors"
_REDUCTION = r"SUM|MEAN|REDUCE_\w+"
_UNDER_TEST = rf"{_REDUCTION}|ARG_M..|SPLIT|SPLIT_V|UNPACK|SQUEEZE|(AVERAGE|MAX)_POOL_2D"


def host_failed(operators: Sequence[str]) -> str:
    """Match the failure of one of the model's own nodes. A delegate's are numbered after them."""
    numbers = "|".join(map(str, range(len(operators))))
    return rf"Node number ({numbers}) \("


class Interpreters:
    def __init__(self, api: Any, version: str) -> None:
        self.api, self.version = api, version

    def probe(self, variant: str, delegate: str = "", threads: int = 1, **options: Any) -> str:
        thread_count(threads)
        if options and not delegate:
            raise ValueError(f"only a delegate takes the option {', '.join(options)}")
        if delegate and variant == "xnnpack":
            raise ValueError("XNNPACK would take the nodes that the delegate leaves")
        if delegate and Path(delegate).is_file():  # The loader would not look in this folder.
            delegate = str(Path(delegate).resolve())
        self.delegates = [self.api.load_delegate(delegate, options)] if delegate else []
        return self.version

    def run(
        self,
        model: bytes,
        inputs: list[Array],
        operators: Sequence[str],
        variant: str,
        threads: int = 1,
        **_: Any,
    ) -> list[Array]:
        delegated = variant == "xnnpack" or self.delegates
        limits = f"{TFLITE_LACKS_OP}|{host_failed(operators) if delegated else _NO_KERNEL}"
        if inputs[0].dtype == np.float16:  # TFLite's definitions of these ops do not list it.
            limits += rf"|Node number \d+ \(({_REDUCTION})\)"
        untaken = f"{_NOT_THE_DELEGATE}|{limits}" if self.delegates else limits
        with unsupported_if(untaken):
            interpreter = self.api.Interpreter(
                model_content=model,
                experimental_op_resolver_type=self.api.OpResolverType[_RESOLVERS[variant]],
                experimental_delegates=self.delegates,
                num_threads=None if int(threads) == 1 else int(threads),  # LiteRT 1.1 needs None
            )
            _allocate(interpreter, inputs)
        with unsupported_if(limits):
            if delegated and (left := _left_to_host(interpreter)):
                raise NotImplementedError(f"the delegate did not take {', '.join(left)}")
            if not _invoke(interpreter, inputs) and not inputs[0].size:
                _invoke(interpreter, inputs)  # The first gave the outputs their memory.
        # The binding cannot return an empty tensor whose shape came at run time.
        return [
            interpreter.get_tensor(output["index"])
            if all(output["shape"])
            else np.empty(output["shape"], output["dtype"])
            for output in interpreter.get_output_details()
        ]


def _allocate(interpreter: Any, inputs: list[Array]) -> None:
    """Allocate at the stored shapes first, as an application does, so that a stale plan shows."""
    interpreter.allocate_tensors()
    pairs = zip(interpreter.get_input_details(), inputs, strict=True)
    resized = {detail["index"]: x.shape for detail, x in pairs if tuple(detail["shape"]) != x.shape}
    for index, shape in resized.items():
        interpreter.resize_tensor_input(index, shape, strict=True)
    if resized:
        interpreter.allocate_tensors()


def _left_to_host(interpreter: Any) -> list[str]:
    """Return the operators under test that no delegate has taken.

    A delegate's node joins the model's own, and stands for those between its inputs and outputs.
    """
    nodes = interpreter._get_ops_details()  # No public call tells what a delegate took.
    own = {node["index"]: node for node in nodes if node["op_name"] != "DELEGATE"}
    producers = {tensor: index for index, node in own.items() for tensor in node["outputs"]}
    for delegate in (node for node in nodes if node["op_name"] == "DELEGATE"):
        tensors = list(delegate["outputs"])
        while tensors:
            tensor = tensors.pop()
            if tensor not in delegate["inputs"] and producers.get(tensor) in own:
                tensors.extend(own.pop(producers[tensor])["inputs"])
    return [node["op_name"] for node in own.values() if re.fullmatch(_UNDER_TEST, node["op_name"])]


def _invoke(interpreter: Any, inputs: list[Array]) -> bool:
    """Fill the outputs first, so that one that is never written cannot pass by luck.

    Return whether that could be done: an output whose shape comes at run time has no memory yet.
    """
    filled = False
    with suppress(ValueError):
        for output in interpreter.get_output_details():
            stray = np.empty(output["shape"], output["dtype"])
            stray.reshape(-1).view(np.uint8).fill(STRAY_BYTE)
            interpreter.set_tensor(output["index"], stray)
        filled = True
    for detail, array in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(detail["index"], array)
    interpreter.invoke()
    return filled
