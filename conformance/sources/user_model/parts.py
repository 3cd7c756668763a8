"""Some steps of a model as a case without data."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ...formats.graph import ModelGraph, NoCase, Step, invalid
from ...model.case import Case, InvalidArguments, Operation
from ...model.node import Dialect, Node, output_names
from ...ops.building import around
from ...oracle.validity import violations

MAX_ELEMENTS, MAX_RANK = 2**27, 32


class Part(NamedTuple):
    blank: Case  # Its inputs have no data.
    inputs: tuple[str, ...]  # These are the model's tensors that its inputs stand for.
    is_mask: bool = False  # Its one input can hold only 0 and 1.


def operation_of(step: Step) -> Operation:
    assert step.operation
    return step.operation


def alone(graph: ModelGraph, step: Step) -> Part:
    """Return a node under test, with its quantizers if they make one quantized operator of it.

    Otherwise an ONNX node computes in float, and its neighbourhood has the quantizers.
    """
    operation, dialect = operation_of(step), Dialect(graph.format, step.opset)
    node, quant, name = operation.node, operation.quant, operation.inputs[0]
    if not _of_operations(graph, dialect, [operation], operation.outputs, ()).blank.is_one_call:
        if graph.format == "tflite":
            raise NoCase("quantization", "its outputs differ in quantization")
        quant, name = None, node.inputs[0]
    blank = _checked(around(node, dialect, graph.tensors[name], quant))
    return Part(blank, (name,), name in graph.masks and not node.copies)


def together(graph: ModelGraph, steps: Sequence[Step], needed: Collection[str]) -> Part:
    """Return these steps with the model's constants. Their outputs are those that are `needed`."""
    operations = list(map(operation_of, steps))
    outputs = [name for step in steps for name in step.outputs if name in needed]
    dialect = Dialect(graph.format, steps[0].opset)
    part = _of_operations(graph, dialect, operations, outputs, graph.constants)
    if not (outputs and part.inputs):
        raise NoCase("invalid", "it has no inputs, or no outputs")
    return part._replace(blank=_checked(part.blank))


def without_names(case: Case) -> Case:
    """Return what identical parts of a model have in common."""
    return replace(case, nodes=tuple(replace(node, name="") for node in case.nodes))


def _of_operations(
    graph: ModelGraph,
    dialect: Dialect,
    operations: Sequence[Operation],
    outputs: Sequence[str],
    constants: Collection[str],
) -> Part:
    """Tensors get short names by their places, so that equal parts are equal cases."""
    nodes = dict.fromkeys(node for operation in operations for node in operation.nodes)
    made = [name for node in nodes for name in node.outputs]
    given = [x for x in dict.fromkeys(x for node in nodes for x in node.inputs) if x not in made]
    inputs = [name for name in given if name not in constants]
    fixed = {name: data for name in given if name in constants and (data := graph.constants[name])}
    if len(inputs) + len(fixed) < len(given):
        raise NoCase("size", "it reads a weight")
    names = {
        **{name: f"t{index}" for index, name in enumerate(made)},
        **{name: f"c{index}" for index, name in enumerate(fixed)},
        **{name: f"x{index or ''}" for index, name in enumerate(inputs)},
        **dict(zip(outputs, output_names(len(outputs)), strict=True)),
    }

    def renamed(node: Node) -> Node:
        inputs, outputs = (tuple(map(names.__getitem__, x)) for x in (node.inputs, node.outputs))
        return replace(node, inputs=inputs, outputs=outputs)

    subjects_first = sorted(operations, key=lambda each: each.node.role != "subject")
    case = Case(
        op=subjects_first[0].node.op,
        format=dialect.format,
        opset=dialect.opset,
        inputs=tuple(replace(graph.tensors[name], name=names[name]) for name in inputs),
        constants=tuple(replace(data, name=names[name]) for name, data in fixed.items()),
        nodes=tuple(map(renamed, nodes)),
        outputs=tuple(names[name] for name in outputs),
    )
    return Part(case, tuple(inputs))


def _checked(case: Case) -> Case:
    """Return the case if it is valid and within the limits, or else raise NoCase."""
    try:
        shapes = [each.shape for each in case.types.values()]
    except InvalidArguments as error:
        raise NoCase(
            "invalid", f"the node is invalid on {list(case.input.shape)}: {error}"
        ) from None
    if max(map(len, shapes)) > MAX_RANK:
        raise NoCase("size", f"its input has more than the limit of {MAX_RANK} dimensions")
    if any(math.prod(length or 1 for length in shape) > MAX_ELEMENTS for shape in shapes):
        raise NoCase("size", f"its input has more than the limit of {MAX_ELEMENTS:,} elements")
    if violation := next(violations(case), None):
        raise invalid(violation)
    return _with_usable_stored_shapes(case)


def _with_usable_stored_shapes(case: Case) -> Case:
    """Drop the shapes that a TFLite file stores, unless this part of it has a meaning on them."""
    if all(x.stored_shape is None for x in case.inputs):
        return case
    stored = tuple(replace(x, shape=x.stored_shape or x.shape) for x in case.inputs)
    if replace(case, inputs=stored).has_meaning:
        return case
    return replace(case, inputs=tuple(replace(x, stored_shape=None) for x in case.inputs))
