"""What is known of an ONNX value before the model runs: its type, and if it is small its data.

ONNX's own data propagation stops at ops such as Where, Div and Range, which exporters put
into shape computations. So each node is inferred on its own, and evaluated where that is possible.
"""

import math
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from refops.dtypes import Array
from refops.shapes import Axes, Shape

# Only integers, and a few scales or limits, can decide a shape.
_MOST_INTEGERS, _MOST_OTHERS = 4096, 16
_INTEGERS = (onnx.TensorProto.INT32, onnx.TensorProto.INT64, onnx.TensorProto.BOOL)
_EVALUATED = """
    Abs Add And Cast CastLike Ceil Clip Concat Constant ConstantOfShape Div Equal Expand Flatten
    Floor Gather Greater GreaterOrEqual Identity Less LessOrEqual Max Min Mod Mul Neg NonZero Not Or
    Pow Range Reciprocal ReduceMax ReduceMin ReduceProd ReduceSum Reshape Round ScatterND Slice
    Split Sqrt Squeeze Sub Tile Transpose Unsqueeze Where
"""
EVALUATED = frozenset(_EVALUATED.split())
_SLIDES_A_WINDOW = re.compile("Conv|Pool|STFT")
_UNREADABLE = "are in external data that cannot be read"


@dataclass(eq=False)
class OnnxValue:
    type: onnx.TypeProto = field(default_factory=onnx.TypeProto)
    data: Array | None = None
    no_shape: str = "is not declared"  # It is the reason, if it has none.
    no_data: str = "come at run time"
    emptied: str = ""  # It is the reason, if it is empty only because a window did not fit.
    name: str = ""  # No other value has it, in any subgraph or function.
    stored: onnx.TensorProto | None = None  # A constant has this, though a weight's has no data.
    is_observed: bool = False  # Its data is that of one run.
    is_output: bool = False
    dynamic: Axes = ()
    ranked: bool = True
    producer: "Use | None" = None

    @property
    def element_type(self) -> int:
        return self.type.tensor_type.elem_type

    @property
    def shape(self) -> Shape | None:
        tensor = self.type.tensor_type
        known = all(dim.HasField("dim_value") and dim.dim_value >= 0 for dim in tensor.shape.dim)
        if known and tensor.HasField("shape") and tensor.elem_type:
            return tuple(dim.dim_value for dim in tensor.shape.dim)
        return None

    @property
    def small(self) -> bool:
        most = _MOST_INTEGERS if self.element_type in _INTEGERS else _MOST_OTHERS
        return self.shape is not None and math.prod(size or 1 for size in self.shape) <= most


@dataclass(eq=False)
class Use:
    """One use of a node. A function's nodes have one for each call of the function."""

    name: str
    node: onnx.NodeProto
    opset: int  # It is that of the node's domain.
    inputs: list[OnnxValue | None]
    outputs: list[OnnxValue] = field(default_factory=list)
    unused: str = ""  # It is the reason, if it never runs.
    subgraph: str = ""

    @property
    def op(self) -> str:
        standard = self.node.domain in ("", "ai.onnx")
        return f"{self.node.op_type}" if standard else f"{self.node.domain}.{self.node.op_type}"

    def input(self, index: int) -> OnnxValue | None:
        return self.inputs[index] if index < len(self.inputs) else None


def typed(element_type: int, shape: Shape | None) -> OnnxValue:
    return OnnxValue(helper.make_tensor_type_proto(element_type, shape))


def constant(tensor: onnx.TensorProto, folder: Path) -> OnnxValue:
    value = typed(tensor.data_type, tuple(tensor.dims))
    value.stored, value.no_data = tensor, "are too many"
    if value.small:
        value.data = array_of(tensor, folder)
        value.no_data = _UNREADABLE
    return value


def array_of(tensor: onnx.TensorProto, folder: Path) -> Array | None:
    """Return None for external data that cannot be read."""
    if tensor.data_location != tensor.EXTERNAL:
        return numpy_helper.to_array(tensor)
    with suppress(OSError, ValueError, onnx.checker.ValidationError):
        return numpy_helper.to_array(tensor, str(folder))
    return None


def infer(use: Use) -> list[OnnxValue]:
    """Return the outputs of a node that has no graph of its own."""
    inputs = {name: x for name, x in zip(use.node.input, use.inputs, strict=True) if x}
    try:
        types = _output_types(use, inputs)
        problem = f"is decided at run time by {use.name} ({use.op})"
    except onnx.defs.SchemaError:
        types, problem = {}, f"comes from {use.name}, and ONNX does not define {use.op}"
    except Exception as error:  # The native code raises several kinds.
        types, problem = {}, f"cannot be inferred at {use.name}: {error}"
    problem = next((x.no_shape for x in inputs.values() if x.shape is None), problem)
    outputs = [
        OnnxValue(types.get(name, onnx.TypeProto()), None, problem) for name in use.node.output
    ]
    too_short = f"is too short for {use.name} ({use.op})"
    for output in outputs:
        if any(x.data is None and x.no_data == _UNREADABLE for x in inputs.values()):
            output.no_shape, output.no_data = (
                f"depends on constants that {_UNREADABLE}",
                _UNREADABLE,
            )
        elif any(length.dim_value < 0 for length in output.type.tensor_type.shape.dim):
            output.no_shape = too_short
        elif 0 in (output.shape or ()):
            own = too_short if _SLIDES_A_WINDOW.search(use.op) else ""
            output.emptied = next((x.emptied for x in inputs.values() if x.emptied), own)
    if types and (arrays := _evaluate(use, inputs, outputs)):
        for output, array in zip(outputs, arrays, strict=True):
            if output.shape in (None, array.shape):
                output.type, output.data = typed(output.element_type, array.shape).type, array
    return outputs


def _output_types(use: Use, inputs: dict[str, OnnxValue]) -> dict[str, onnx.TypeProto]:
    node, opset = use.node, use.opset
    if use.op.startswith("com.microsoft.") and node.op_type in (
        "QuantizeLinear",
        "DequantizeLinear",
    ):  # They are the standard ones, with more types.
        node, opset = helper.make_node(node.op_type, node.input, node.output), 21
    schema = onnx.defs.get_schema(node.op_type, opset, node.domain.removesuffix("ai.onnx"))
    data = {
        name: numpy_helper.from_array(x.data, name)
        for name, x in inputs.items()
        if x.data is not None
    }
    types = {name: x.type for name, x in inputs.items()}
    opsets = [helper.make_opsetid(schema.domain, opset)]
    if schema.has_type_and_shape_inference_function:
        return onnx.shape_inference.infer_node_outputs(schema, node, types, data, None, opsets)
    # Whole-model inference also follows an op's definition as a function.
    declared = [helper.make_value_info(name, type) for name, type in types.items()]
    graph = helper.make_graph([node], "node", declared, [], list(data.values()))
    inferred = onnx.shape_inference.infer_shapes(helper.make_model(graph, opset_imports=opsets))
    if not inferred.graph.value_info:
        raise ValueError(f"ONNX has no rule for {use.op} in opset {opset}")
    return {value.name: value.type for value in inferred.graph.value_info}


def _evaluate(
    use: Use, inputs: dict[str, OnnxValue], outputs: list[OnnxValue]
) -> list[Array] | None:
    if use.op in ("Shape", "Size") and (x := use.input(0)):
        return _measure(use, x)
    if use.op not in EVALUATED or any(x.data is None for x in inputs.values()):
        return None
    if use.op != "NonZero" and not all(output.small for output in outputs):
        return None
    from onnx.reference import ReferenceEvaluator  # It is slow to import.

    with suppress(Exception), warnings.catch_warnings(action="ignore"):  # Then it stays unknown.
        # Given a bare node, it would take the newest opset.
        graph = helper.make_graph([use.node], "node", [], [])
        evaluator = ReferenceEvaluator(graph, opsets={use.node.domain: use.opset})
        arrays = evaluator.run(list(use.node.output), {k: x.data for k, x in inputs.items()})
        return [
            np.asarray(array, helper.tensor_dtype_to_np_dtype(output.element_type))
            for array, output in zip(arrays, outputs, strict=True)
        ]
    return None


def _measure(use: Use, x: OnnxValue) -> list[Array] | None:
    if x.shape is None:
        return None
    ends = {attribute.name: attribute.i for attribute in use.node.attribute}
    lengths = x.shape[ends.get("start") : ends.get("end")]
    with suppress(OverflowError):
        return [np.array(lengths if use.op == "Shape" else math.prod(lengths), np.int64)]
    return None
