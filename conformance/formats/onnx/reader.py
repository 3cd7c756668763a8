"""Reads a whole ONNX model, through the table of operators."""

import math
import re
from collections import defaultdict
from mmap import mmap
from pathlib import Path
from typing import Any

import onnx
from msgspec.structs import replace

from refops import Quant

from ...model.case import Operation
from ...model.node import Dequantize, Node, Quantize
from ...model.tensor import Tensor, dtype_named
from ...ops.families.pool import Pool
from ...ops.op import QUANTIZED_DTYPES
from ..dimensions import Dimensions
from ..graph import (
    MAX_CONSTANT_BYTES,
    ModelGraph,
    ModelInput,
    Names,
    NoCase,
    Observations,
    Step,
    invalid,
)
from . import schema
from .file import without_weights
from .operators import OPERATORS, Operator
from .values import OnnxValue, Use, array_of
from .walk import Walk

_LOOKS_OURS = re.compile(r"(?<!All)Reduce|Arg(Max|Min)|^Split$|^Squeeze$|Global(Average|Max)Pool")
_HOLDS_A_REDUCTION = re.compile(
    r"Softmax|Hardmax|(?<!Batch)Norm(alization|$)|LRN|Pool|Attention|Loss|Einsum"
)
_FLAGS = ("keepdims", "noop", "last", "channels_last", "ceil_mode", "count_include_pad")
_LISTS = ("axes", "sizes", "window", "strides", "perm", "shape")
# With these values, an attribute that no node type holds changes nothing.
_DEFAULTS = {"auto_pad": b"NOTSET", "pads": 0, "dilations": 1, "storage_order": 0, "allowzero": 0}


class _Windowed(Exception):
    """The pool's window is not its whole map."""


def read(content: mmap, path: Path, dimensions: Dimensions, observed: Observations) -> ModelGraph:
    walk = Walk(without_weights(content), path.parent, dimensions, observed)
    return _Reader(walk, path.parent).read()


class _Reader:
    def __init__(self, walk: Walk, folder: Path) -> None:
        self.walk, self.folder = walk, folder
        inputs = [ModelInput(name, _dtype_if_any(x), x.shape) for name, x in walk.inputs.items()]
        self.graph = ModelGraph("onnx", inputs, walk.lengths)
        self.consumers: dict[OnnxValue | None, list[Use]] = defaultdict(list)
        names = Names()
        for use in walk.uses:
            use.name = names.new(use.name)
            for x in use.inputs:
                self.consumers[x].append(use)

    def read(self) -> ModelGraph:
        graph, uses = self.graph, self.walk.uses
        graph.outputs = {y.name for use in uses for y in use.outputs if y.is_output}
        main = {name: x for name, x in self.walk.main_values.items() if name and not x.stored}
        graph.observable = {x.name: f"{name}" for name, x in main.items()}
        graph.unknown_shapes = [
            x.name for x in main.values() if x.shape is None and self._is_tensor(x)
        ]
        steps = [
            self._step(use) for use in uses if any(map(_is_computed, use.outputs)) or _is_ours(use)
        ]
        # A quantizer is a step of its own only where no operation has taken it in.
        operations = [step.operation for step in steps if step.operation]
        targets = {node.name for each in operations for node in each.targets if node}
        sources = {node.name for each in operations for node in each.sources if node}
        needed = graph.outputs.union(*(step.inputs for step in steps if step.name not in targets))
        graph.steps = [
            step
            for step in steps
            if step.name not in targets
            and (step.name not in sources or needed.intersection(step.outputs))
        ]
        return graph

    def _is_tensor(self, x: OnnxValue) -> bool:
        return bool(x.element_type) or any(
            OPERATORS.named(each.node.op_type) for each in self.consumers[x]
        )

    def _step(self, use: Use) -> Step:
        try:
            if _is_ours(use) or _rows(use):
                operation = self._operation(use)
                opset = (
                    use.opset if not use.node.domain.removesuffix("ai.onnx") else self.walk.opset
                )
                return Step(
                    use.name, operation.inputs, operation.outputs, operation, opset, use.subgraph
                )
        except NoCase as error:
            if _is_ours(use):
                self.graph.skipped[use.name] = error
        except _Windowed:
            self.graph.unjudged[use.op] += 1
        else:
            if _HOLDS_A_REDUCTION.search(f"{use.node.op_type}"):
                self.graph.unjudged[use.op] += 1
            elif use.op != f"{use.node.op_type}":
                self.graph.custom_ops.add(use.op)
        inputs = [x.name for x in use.inputs if x and _is_computed(x)]
        return Step(use.name, inputs, [y.name for y in use.outputs])

    def _operation(self, use: Use) -> Operation:
        row = _row(use)
        tensor_arguments = () if row.domain else schema.tensor_arguments(row.name, use.opset)
        argument = next((name for name in row.arguments if name in tensor_arguments), None)
        takes_one = row.node.role == "subject" or (row.node.copies and row.op != "concat")
        data = [x for x in (use.inputs[:1] if takes_one else use.inputs) if x]
        most = 5 if row.holds_quantizers else len(data) + len([argument] if argument else [])
        if not data or not use.outputs or (len(use.outputs) > 1 and row.op != "split"):
            if row.node is not Pool:
                raise invalid("it has the wrong number of inputs or outputs")
            raise NoCase("operator", "it gives indices too")
        if len(use.inputs) > most:
            raise invalid(
                f"it has {len(use.inputs)} inputs, which opset {use.opset} does not define"
            )
        fields = {**row.fixed, **_attributes(use, row)}
        if argument and len(use.inputs) > 1:
            fields |= self._argument(use.inputs[1], row.arguments[argument], row.node)
        for x in data:
            self._declare(x)
        if row.op == "transpose":
            fields.setdefault("perm", tuple(reversed(range(len(data[0].shape or ())))))
        fields |= {"inputs": _names(data), "outputs": _names(use.outputs), "name": use.name}
        try:
            node = row.node(op=row.op, **fields)
        except TypeError:
            raise invalid("it lacks an argument") from None
        if isinstance(node, Pool) and node.window not in (None, (data[0].shape or ())[2:]):
            raise _Windowed
        if row.holds_quantizers:
            return _with_own_quantizers(use, node)
        return self._with_quantizers(use, node, data)

    def _argument(self, x: OnnxValue | None, name: str, node_type: type[Node]) -> dict[str, Any]:
        if x is None:
            return {"given": "blank"}
        if x.data is None:
            if node_type.role == "subject" and x.name in self.graph.observable:
                self.graph.unknown_values[x.name] = False
            raise NoCase("arguments", f"its {name} {x.no_data}")
        if x.data.dtype != "int64" or x.data.ndim != 1:
            held = f"{x.data.dtype}{list(x.data.shape)}"
            raise invalid(f"its {name} are {held}, where ONNX wants a list of int64")
        fields: dict[str, Any] = {name: tuple(x.data.tolist())}
        if "given" in node_type.__struct_fields__:
            if x.is_observed:
                fields["given"] = "fed"
            elif x.producer and x.producer.op == "Constant":
                fields["given"] = "node"
        return fields

    def _declare(self, x: OnnxValue) -> None:
        if x.shape is None or x.emptied:
            raise NoCase("shape", f"the shape of its input {x.emptied or x.no_shape}")
        tensor = Tensor(_dtype(x), x.shape, name=x.name, dynamic=x.dynamic, ranked=x.ranked)
        self.graph.tensors[x.name] = tensor
        cast = _if_op(x.producer, "Cast")
        if cast and (cast.input(0) or OnnxValue()).element_type == onnx.TensorProto.BOOL:
            self.graph.masks.add(x.name)
        if not _is_computed(x) and x.name not in self.graph.constants:
            array = x.data
            size = tensor.size * dtype_named(tensor.dtype).itemsize
            if array is None and x.stored and size <= MAX_CONSTANT_BYTES // 2:
                array = array_of(x.stored, self.folder)
            self.graph.constants[x.name] = None if array is None else Tensor.of(array)

    def _with_quantizers(self, use: Use, node: Node, data: list[OnnxValue]) -> Operation:
        """Take in each DequantizeLinear before the node, and each QuantizeLinear after it."""
        before = [_if_op(x.producer, "DequantizeLinear") for x in data]
        after = [_if_op(self._only_consumer(y), "QuantizeLinear") for y in use.outputs]
        try:
            sources = tuple(self._dequantize(each) if each else None for each in before)
            targets = tuple(_quantize(each) if each else None for each in after)
        except NoCase:
            if all(before) and all(after):  # A runtime may fuse these into a quantized operator.
                raise
            return Operation(node, (None,) * len(before), (None,) * len(after))
        return Operation(node, sources, targets)

    def _only_consumer(self, y: OnnxValue) -> Use | None:
        consumers = self.consumers[y]
        is_only = len(consumers) == 1 and not y.is_output and consumers[0].input(0) is y
        return consumers[0] if is_only else None

    def _dequantize(self, use: Use) -> Dequantize:
        stored = use.input(0) or OnnxValue()
        quant = _quant(use, stored, use.input(1), use.input(2))
        self._declare(stored)
        if len(use.outputs) != 1 or _dtype(use.outputs[0]) != "float32":
            raise NoCase("quantization", "it does not compute in float32 between its quantizers")
        return Dequantize(
            inputs=(stored.name,), outputs=_names(use.outputs), name=use.name, quant=quant
        )


def _quantize(use: Use) -> Quantize:
    x, stored = use.input(0) or OnnxValue(), next(iter(use.outputs), OnnxValue())
    quant = _quant(use, stored, use.input(1), use.input(2))
    precision = next((each.i for each in use.node.attribute if each.name == "precision"), 0)
    if _dtype(x) != "float32" or precision not in (0, onnx.TensorProto.FLOAT):
        raise NoCase("quantization", "it does not compute in float32 between its quantizers")
    return Quantize(
        inputs=(x.name,), outputs=(stored.name,), name=use.name, quant=quant, dtype=_dtype(stored)
    )


def _with_own_quantizers(use: Use, node: Node) -> Operation:
    stored = use.input(0) or OnnxValue()
    x, y = f"{use.name}:x", f"{use.name}:y"
    source, target = (_quant(use, stored, use.input(i), use.input(i + 1)) for i in (1, 3))
    return Operation(
        replace(node, inputs=(x,), outputs=(y,)),
        (Dequantize(inputs=node.inputs, outputs=(x,), quant=source),),
        (Quantize(inputs=(y,), outputs=node.outputs, quant=target, dtype=_dtype(stored)),),
    )


def _quant(
    use: Use, stored: OnnxValue, scale: OnnxValue | None, zero_point: OnnxValue | None
) -> Quant:
    def refusal(why: str) -> NoCase:
        return NoCase("quantization", why)

    if use.op.startswith("com.") and not _rows(use):
        raise refusal("its quantizers are not the standard ones")
    if scale is None or math.prod(scale.shape or ()) != 1:
        raise refusal(f"{use.name} quantizes per axis or per block, and a case has one scale")
    for value in filter(None, (scale, zero_point)):
        if value.data is None:
            raise NoCase("arguments", f"the parameters of {use.name} {value.no_data}")
    assert scale.data is not None
    if scale.data.dtype != "float32" or not 0 < scale.data.item() < math.inf:
        raise refusal(f"the scale of {use.name} is not a positive float32")
    if _dtype(stored) not in QUANTIZED_DTYPES:
        raise refusal(f"refops has no quantized {_dtype(stored)}")
    if zero_point is None or zero_point.data is None:
        return Quant(scale.data.item(), 0)
    if zero_point.data.size != 1 or stored.element_type != zero_point.element_type:
        raise invalid(f"the zero point of {use.name} does not fit its tensor")
    return Quant(scale.data.item(), int(zero_point.data.item()))


def _rows(use: Use) -> list[Operator]:
    domain = f"{use.node.domain}".removesuffix("ai.onnx")
    return [row for row in OPERATORS.named(use.node.op_type) if row.domain == domain]


def _is_ours(use: Use) -> bool:
    """Whether the node has to be checked, or else listed."""
    is_subject = any(row.node.role == "subject" for row in _rows(use))
    return is_subject or bool(_LOOKS_OURS.search(f"{use.node.op_type}"))


def _row(use: Use) -> Operator:
    if use.unused:
        raise NoCase("branch", use.unused)
    if not (rows := _rows(use)):
        raise NoCase("operator", f"{use.op} is not a standard op")
    if not rows[0].domain:
        if not (
            0 < use.opset <= onnx.defs.onnx_opset_version() and onnx.defs.has(use.op, use.opset)
        ):
            raise NoCase(
                "operator", f"onnx {onnx.__version__} has no {use.op} of opset {use.opset}"
            )
        if schema.schema(use.op, use.opset).since_version > schema.NEWEST_OPSET:
            raise NoCase("operator", f"refops does not know {use.op} of opset {use.opset}")
    is_logical = (use.input(0) or OnnxValue()).element_type == onnx.TensorProto.BOOL
    return next((row for row in rows if row.is_logical == is_logical), rows[0])


def _attributes(use: Use, row: Operator) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    known = row.arguments if row.domain else schema.attributes(row.name, use.opset)
    for attribute in use.node.attribute:
        name, kind = attribute.name, attribute.type
        if name not in known:
            raise invalid(f"opset {use.opset} has no attribute {name}")
        field = row.arguments.get(name)
        if field is None:
            _require_default(use, attribute, row)
        elif field in _LISTS and kind == attribute.INTS:
            fields[field] = tuple(attribute.ints)
        elif field in _FLAGS and kind == attribute.INT and attribute.i in (0, 1):
            fields[field] = bool(attribute.i)
        elif field not in (*_LISTS, *_FLAGS) and kind == attribute.INT:
            fields[field] = attribute.i
        else:
            raise invalid(f"its attribute {name} has the wrong type or value")
    if row.needs and row.needs not in fields:
        raise invalid(f"it has no {row.needs}")
    return fields


def _require_default(use: Use, attribute: onnx.AttributeProto, row: Operator) -> None:
    value = onnx.helper.get_attribute_value(attribute)
    values = value if isinstance(value, list) else [value]
    if value == b"VALID" or all(each == _DEFAULTS.get(attribute.name) for each in values):
        return
    if attribute.name == "allowzero" and 0 not in (use.outputs[0].shape or (0,)):
        return  # Without a length of 0, the shape has none to allow.
    if row.node is Pool:
        raise _Windowed
    raise NoCase("operator", f"no case has the attribute {attribute.name}")


def _if_op(use: Use | None, op_type: str) -> Use | None:
    return use if use and use.node.op_type == op_type else None


def _is_computed(x: OnnxValue) -> bool:
    return x.is_observed or (x.data is None and x.stored is None)


def _names(values: list[OnnxValue]) -> tuple[str, ...]:
    return tuple(value.name for value in values)


def _dtype_if_any(x: OnnxValue) -> str:
    is_known = x.element_type in onnx.helper.get_all_tensor_dtypes()
    return schema.dtype_of(x.element_type) if is_known else ""


def _dtype(x: OnnxValue) -> str:
    if dtype := _dtype_if_any(x):
        return dtype
    raise NoCase("shape", "the type of one of its tensors is unknown")
