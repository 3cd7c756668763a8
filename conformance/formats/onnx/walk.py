"""Follows an ONNX model's values through its graph, its subgraphs and its functions.

onnx-ir's inliner cannot serve here. It drops the name of the call from a function's nodes, and
refuses a function whose opset is not the model's, which ONNX Runtime runs.
"""

import heapq
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple

import onnx

from ...errors import RefopsError
from ..dimensions import DeclaredShape, Dimensions, fixed, lengths_for
from ..graph import Names, Observations
from . import schema
from .values import OnnxValue, Use, constant, infer, typed

MAX_NODES = 10**6


class _Scope(NamedTuple):
    values: ChainMap[str, OnnxValue]
    opsets: Mapping[str, int]
    attributes: Mapping[str, onnx.AttributeProto]  # They are those of the function's call.
    prefix: str = ""
    unused: str = ""
    subgraph: str = ""


class Walk:
    """`uses` has every node, in an order in which they can run."""

    def __init__(
        self, model: onnx.ModelProto, folder: Path, dimensions: Dimensions, observed: Observations
    ) -> None:
        self.uses: list[Use] = []
        self._names, self._observed = Names(), observed
        self._folder, self._count = folder, 0
        self._functions = {(f.domain, f.name, f.overload): f for f in model.functions}
        weights = {tensor.name for tensor in model.graph.initializer}
        inputs = [value for value in model.graph.input if value.name not in weights]
        shapes = {f"{info.name}": _declared_shape(info) for info in inputs}
        self.lengths = lengths_for(shapes, dimensions)
        scope = _Scope(ChainMap(), _opsets(model.opset_import), {})
        self.opset = scope.opsets.get("", 0)
        self.inputs: dict[str, OnnxValue] = {}
        for info in inputs:
            name = f"{info.name}"
            value, shape = OnnxValue(info.type), shapes[name]
            if info.type.HasField("tensor_type"):
                known = dimensions.shape_of(name) if shape is None else fixed(shape, self.lengths)
                value.type, value.ranked = typed(value.element_type, known).type, shape is not None
            for dim, length in zip(info.type.tensor_type.shape.dim, shape or (), strict=True):
                if isinstance(length, str):  # With a name, inference can follow it.
                    dim.dim_param = length
            value.no_shape = f"depends on the input {name}, which declares none"
            self.inputs[name] = self._define(info.name, value, info, scope)
        with suppress(onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
            # This shows which axes are still open further on, as a runtime sees them.
            model = onnx.shape_inference.infer_shapes(model) if self.lengths else model
        self._graph(model.graph, scope)
        self.main_values = dict(scope.values)

    def _define(
        self, name: str, value: OnnxValue, info: onnx.ValueInfoProto | None, scope: _Scope
    ) -> OnnxValue:
        """Name a value, and complete it from a run or from its declaration."""
        value.name = value.name or self._names.new(f"{scope.prefix}{name}")
        if seen := self._observed.get(value.name):
            value.type = typed(schema.element_type(seen.dtype), seen.shape).type
            if seen.values is not None:
                value.data, value.is_observed = seen.values, True
        elif info and value.shape is None:
            value.type = self._as_declared(info, value).type
        declared = _declared_shape(info) if info else None
        if declared and value.shape and len(declared) == len(value.shape):
            # A length of 1 may be open only because ONNX's inference is weaker than a runtime's.
            value.dynamic = tuple(
                axis
                for axis, length in enumerate(declared)
                if length in self.lengths or (isinstance(length, str) and value.shape[axis] != 1)
            )
        scope.values[name] = value
        return value

    def _graph(self, graph: onnx.GraphProto, scope: _Scope) -> list[OnnxValue]:
        for tensor in graph.initializer:
            self._define(tensor.name, constant(tensor, self._folder), None, scope)
        for sparse in graph.sparse_initializer:
            value = typed(sparse.values.data_type, tuple(sparse.dims))
            self._define(sparse.values.name, value, None, scope)
        self._nodes(graph.node, graph.value_info, graph.output, scope)
        outputs = [_look_up(value.name, scope) for value in graph.output]
        for value in outputs:
            value.is_output = True
        return outputs

    def _nodes(
        self,
        nodes: Sequence[onnx.NodeProto],
        infos: Sequence[onnx.ValueInfoProto],
        outputs: Sequence[onnx.ValueInfoProto],
        scope: _Scope,
    ) -> None:
        declarations = {info.name: info for info in (*infos, *outputs)}
        results = {info.name for info in outputs}
        for node in _in_order(nodes):
            self._count += 1
            if self._count > MAX_NODES:
                raise RefopsError(f"the model has more than the limit of {MAX_NODES:,} nodes")
            name = f"{scope.prefix}{node.name or next(iter(node.output), '') or node.op_type}"
            inputs = [_look_up(each, scope) if each else None for each in node.input]
            opset = scope.opsets.get(node.domain.removesuffix("ai.onnx"), 0)
            use = Use(name, _bound(node, scope), opset, inputs, [], scope.unused, scope.subgraph)
            if function := self._functions.get((node.domain, node.op_type, node.overload)):
                use.outputs = self._call(use, function, scope)
            elif (x := _passed_on(use)) and results.isdisjoint(node.output):
                use.outputs = [x]
            else:
                self._apply(use, scope)
            for output, value in zip(node.output, use.outputs, strict=False):
                self._define(output, value, declarations.get(output), scope)

    def _apply(self, use: Use, scope: _Scope) -> None:
        self.uses.append(use)
        attributes = {attribute.name: attribute for attribute in use.node.attribute}
        if use.op == "Constant" and "value" in attributes:
            use.outputs = [constant(attributes["value"].t, self._folder)]
        elif use.op == "If":
            use.outputs = self._if(use, scope)
        elif use.op == "Loop":
            use.outputs = self._loop(use, attributes["body"].g, scope)
        elif graphs := list(_subgraphs(use.node)):
            for label, graph in graphs:
                self._body(use, label, graph, scope, [])
            use.outputs = [_decided_by(use) for _ in use.node.output]
        else:
            use.outputs = infer(use)
        for value in use.outputs:
            value.producer = use

    def _call(self, use: Use, function: onnx.FunctionProto, scope: _Scope) -> list[OnnxValue]:
        absent = dict.fromkeys(function.input)
        values = ChainMap(absent | dict(zip(function.input, use.inputs, strict=False)))
        attributes = {each.name: each for each in (*function.attribute_proto, *use.node.attribute)}
        opsets = {**scope.opsets, **_opsets(function.opset_import)}
        inner = _Scope(values, opsets, attributes, f"{use.name}/", scope.unused, scope.subgraph)  # type: ignore[arg-type]
        self._nodes(function.node, [], [], inner)
        return [_look_up(name, inner) for name in function.output]

    def _body(
        self, use: Use, label: str, graph: onnx.GraphProto, scope: _Scope, inputs: list[OnnxValue]
    ) -> list[OnnxValue]:
        """Inputs of no known shape take the one that the graph declares."""
        prefix = f"{use.name}/{label}/"
        inner = scope._replace(values=scope.values.new_child(), prefix=prefix, subgraph=prefix)
        for index, info in enumerate(graph.input):
            given = inputs[index] if index < len(inputs) else _decided_by(use)
            self._define(info.name, OnnxValue(given.type, None, given.no_shape), info, inner)
        return self._graph(graph, inner)

    def _if(self, use: Use, scope: _Scope) -> list[OnnxValue]:
        condition, taken = use.input(0), []
        for label, graph in _subgraphs(use.node):
            if (
                condition
                and condition.data is not None
                and condition.data.all() != (label == "then_branch")
            ):
                unused = "its branch is not taken with these dimensions"
                self._body(use, label, graph, scope._replace(unused=unused), [])
            else:
                taken.append(self._body(use, label, graph, scope, []))
        return [
            OnnxValue(first.type, None if others else first.data, first.no_shape)
            if all(other.type == first.type for other in others)
            else _decided_by(use)
            for first, *others in zip(*taken, strict=True)
        ]

    def _loop(self, use: Use, body: onnx.GraphProto, scope: _Scope) -> list[OnnxValue]:
        """A carried value has a shape only if a round leaves it as it was."""
        carried = [
            OnnxValue(x.type, None, x.no_shape) if x else OnnxValue() for x in use.inputs[2:]
        ]
        start = len(self.uses)
        while True:
            counters = [typed(onnx.TensorProto.INT64, ()), typed(onnx.TensorProto.BOOL, ())]
            after = self._body(use, "body", body, scope, counters + carried)[1:]
            changed = [i for i, x in enumerate(carried) if x.shape not in (None, after[i].shape)]
            if not changed:
                break
            del self.uses[start:]
            for index in changed:
                carried[index] = _decided_by(use)
        stacked = [_decided_by(use) for _ in use.node.output[len(carried) :]]
        return [OnnxValue(x.type, None, x.no_shape) for x in carried] + stacked

    def _as_declared(self, info: onnx.ValueInfoProto, otherwise: OnnxValue) -> OnnxValue:
        shape = _declared_shape(info)
        if shape is None or any(isinstance(n, str) and n not in self.lengths for n in shape):
            return otherwise
        return typed(info.type.tensor_type.elem_type, fixed(shape, self.lengths))


def _passed_on(use: Use) -> OnnxValue | None:
    """Return the input of a node that does nothing. Runtimes drop those before they fuse."""
    x = use.input(0)
    to = next((each.i for each in use.node.attribute if each.name == "to"), None)
    is_idle = x and (use.op == "Identity" or (use.op == "Cast" and to == x.element_type))
    return x if is_idle and len(use.node.output) == 1 else None


def _decided_by(use: Use) -> OnnxValue:
    return OnnxValue(no_shape=f"is decided at run time by {use.name} ({use.op})")


def _declared_shape(info: onnx.ValueInfoProto) -> DeclaredShape | None:
    if not info.type.tensor_type.HasField("shape"):
        return None
    return [
        dim.dim_value
        if dim.HasField("dim_value") and dim.dim_value >= 0
        else f"{dim.dim_param}".strip("?") or f"{info.name}.{axis}"
        for axis, dim in enumerate(info.type.tensor_type.shape.dim)
    ]


def _opsets(imports: Iterable[onnx.OperatorSetIdProto]) -> dict[str, int]:
    return {each.domain.removesuffix("ai.onnx"): each.version for each in imports}


def _look_up(name: str, scope: _Scope) -> OnnxValue:
    if name not in scope.values:
        raise ValueError(f"nothing in the graph makes the value {name!r}")
    return scope.values[name]


def _bound(node: onnx.NodeProto, scope: _Scope) -> onnx.NodeProto:
    """Return the node with the attributes, and without the absent inputs, of its call."""
    if not scope.prefix:
        return node
    bound = onnx.NodeProto()
    bound.CopyFrom(node)
    bound.input[:] = [name if scope.values.get(name) else "" for name in node.input]
    del bound.attribute[:]
    for attribute in node.attribute:
        reference = attribute.ref_attr_name
        if source := scope.attributes.get(reference) if reference else attribute:
            bound.attribute.append(source)
            bound.attribute[-1].name = attribute.name
    return bound


def _subgraphs(node: onnx.NodeProto) -> Iterator[tuple[str, onnx.GraphProto]]:
    for attribute in node.attribute:
        for graph in [attribute.g] if attribute.HasField("g") else attribute.graphs:
            yield attribute.name, graph


def _names_used(node: onnx.NodeProto) -> set[str]:
    names = set(node.input)
    for _, graph in _subgraphs(node):
        inner = {value.name for value in graph.output}.union(*map(_names_used, graph.node))
        own = {value.name for value in graph.input} | {each.name for each in graph.initializer}
        names |= inner - own.union(*(each.output for each in graph.node))
    return names


def _in_order(nodes: Sequence[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    """Keep the file's order where it is a topological one. Runtimes accept others too."""
    makers = {name: index for index, node in enumerate(nodes) for name in node.output if name}
    needs = ({makers[name] for name in _names_used(node) if name in makers} for node in nodes)
    sorter = TopologicalSorter(dict(enumerate(needs)))
    try:
        sorter.prepare()
    except CycleError:
        raise ValueError("its graph has a cycle") from None
    ready: list[int] = []
    while sorter.is_active():
        for index in sorter.get_ready():
            heapq.heappush(ready, index)
        index = heapq.heappop(ready)
        yield nodes[index]
        sorter.done(index)
