"""Follows an ONNX model's values through its graph, its subgraphs and its functions."""

import heapq
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple

import onnx

from ...errors import RefopsError
from .dimensions import Declared, Wishes, fixed, lengths_for
from .onnx_values import Step, Value, constant, infer, typed

MAX_STEPS = 10**6


class _Scope(NamedTuple):
    values: ChainMap[str, Value]
    opsets: Mapping[str, int]
    attributes: Mapping[str, onnx.AttributeProto]  # of the function that is being called
    prefix: str = ""
    unused: str = ""


class Walk:
    """`steps` has every node, in an order in which they can run."""

    def __init__(self, model: onnx.ModelProto, folder: Path, wishes: Wishes) -> None:
        self.steps: list[Step] = []
        self._folder, self._count = folder, 0
        self._functions = {(f.domain, f.name, f.overload): f for f in model.functions}
        graph = model.graph
        weights = {tensor.name for tensor in graph.initializer}
        inputs = [value for value in graph.input if value.name not in weights]
        shapes = [_declared_shape(value) for value in inputs]
        self.lengths = lengths_for(shapes, wishes)
        scope = _Scope(ChainMap(), _opsets(model.opset_import), {})
        for index, (info, shape) in enumerate(zip(inputs, shapes, strict=True)):
            value = scope.values[info.name] = Value(info.type)
            if info.type.HasField("tensor_type"):
                wished = None if index else wishes.input_shape
                known = wished if shape is None else fixed(shape, self.lengths)
                value.type = typed(value.element_type, known).type
                if shape is None or known != tuple(shape):
                    value.declared = "unranked" if shape is None else "symbolic"
            value.no_shape = f"depends on the input {info.name}, which declares none"
        for value in self._graph(graph, scope):
            value.consumers.append(None)

    def _graph(self, graph: onnx.GraphProto, scope: _Scope) -> list[Value]:
        for tensor in graph.initializer:
            scope.values[tensor.name] = constant(tensor, self._folder)
        for sparse in graph.sparse_initializer:
            scope.values[sparse.values.name] = typed(sparse.values.data_type, tuple(sparse.dims))
        self._nodes(graph.node, [*graph.value_info, *graph.output], scope)
        return [_look_up(value.name, scope) for value in graph.output]

    def _nodes(
        self, nodes: Sequence[onnx.NodeProto], infos: Iterable[onnx.ValueInfoProto], scope: _Scope
    ) -> None:
        declarations = {info.name: info for info in infos}
        for node in _in_order(nodes):
            self._count += 1
            if self._count > MAX_STEPS:
                raise RefopsError(f"the model has more than the limit of {MAX_STEPS:,} nodes")
            name = f"{scope.prefix}{node.name or next(iter(node.output), '') or node.op_type}"
            inputs = [_look_up(each, scope) if each else None for each in node.input]
            opset = scope.opsets.get(node.domain.removesuffix("ai.onnx"), 0)
            step = Step(name, _bound(node, scope), opset, inputs, unused=scope.unused)
            if function := self._functions.get((node.domain, node.op_type, node.overload)):
                step.outputs = self._call(step, function, scope)
            else:
                self._apply(step, scope)
            for output, value in zip(node.output, step.outputs, strict=False):
                if value.shape is None and output in declarations:
                    value.type = self._as_declared(declarations[output], value).type
                scope.values[output] = value

    def _apply(self, step: Step, scope: _Scope) -> None:
        self.steps.append(step)
        attributes = {attribute.name: attribute for attribute in step.node.attribute}
        if step.op == "Constant" and "value" in attributes:
            step.outputs = [constant(attributes["value"].t, self._folder)]
        elif step.op == "If":
            step.outputs = self._if(step, scope)
        elif step.op == "Loop":
            step.outputs = self._loop(step, attributes["body"].g, scope)
        elif graphs := list(_subgraphs(step.node)):
            for label, graph in graphs:
                self._body(step, label, graph, scope, [])
            step.outputs = [_decided_by(step) for _ in step.node.output]
        else:
            step.outputs = infer(step)
        for value in filter(None, step.inputs):
            value.consumers.append(step)
        for value in step.outputs:
            value.producer = step

    def _call(self, step: Step, function: onnx.FunctionProto, scope: _Scope) -> list[Value]:
        absent = dict.fromkeys(function.input)
        values = ChainMap(absent | dict(zip(function.input, step.inputs, strict=False)))
        attributes = {each.name: each for each in (*function.attribute_proto, *step.node.attribute)}
        opsets = {**scope.opsets, **_opsets(function.opset_import)}
        inner = _Scope(values, opsets, attributes, f"{step.name}/", scope.unused)  # type: ignore[arg-type]
        self._nodes(function.node, [], inner)
        return [_look_up(name, inner) for name in function.output]

    def _body(
        self, step: Step, label: str, graph: onnx.GraphProto, scope: _Scope, inputs: list[Value]
    ) -> list[Value]:
        """Inputs of no known shape take the one that the graph declares."""
        inner = scope._replace(values=scope.values.new_child(), prefix=f"{step.name}/{label}/")
        for index, info in enumerate(graph.input):
            given = inputs[index] if index < len(inputs) else _decided_by(step)
            inner.values[info.name] = (
                self._as_declared(info, given) if given.shape is None else given
            )
        outputs = self._graph(graph, inner)
        for value in outputs:
            value.consumers.append(step)
        return outputs

    def _if(self, step: Step, scope: _Scope) -> list[Value]:
        condition, taken = step.input(0), []
        for label, graph in _subgraphs(step.node):
            if (
                condition
                and condition.data is not None
                and condition.data.all() != (label == "then_branch")
            ):
                unused = "its branch is not taken with these dimensions"
                self._body(step, label, graph, scope._replace(unused=unused), [])
            else:
                taken.append(self._body(step, label, graph, scope, []))
        return [
            Value(first.type, None if others else first.data, first.no_shape)
            if all(other.type == first.type for other in others)
            else _decided_by(step)
            for first, *others in zip(*taken, strict=True)
        ]

    def _loop(self, step: Step, body: onnx.GraphProto, scope: _Scope) -> list[Value]:
        """A carried value has a shape only if a round leaves it as it was."""
        carried = [Value(x.type, None, x.no_shape) if x else Value() for x in step.inputs[2:]]
        start = len(self.steps)
        while True:
            counters = [typed(onnx.TensorProto.INT64, ()), typed(onnx.TensorProto.BOOL, ())]
            after = self._body(step, "body", body, scope, counters + carried)[1:]
            changed = [i for i, x in enumerate(carried) if x.shape not in (None, after[i].shape)]
            if not changed:
                break
            del self.steps[start:]
            for index in changed:
                carried[index] = _decided_by(step)
        stacked = [_decided_by(step) for _ in step.node.output[len(carried) :]]
        return [Value(x.type, None, x.no_shape) for x in carried] + stacked

    def _as_declared(self, info: onnx.ValueInfoProto, otherwise: Value) -> Value:
        shape = _declared_shape(info)
        if shape is None or any(isinstance(n, str) and n not in self.lengths for n in shape):
            return otherwise
        return typed(info.type.tensor_type.elem_type, fixed(shape, self.lengths))


def _decided_by(step: Step) -> Value:
    return Value(no_shape=f"is decided at run time by {step.name} ({step.op})")


def _declared_shape(info: onnx.ValueInfoProto) -> Declared | None:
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


def _look_up(name: str, scope: _Scope) -> Value:
    if name not in scope.values:
        raise ValueError(f"nothing in the graph makes the value {name!r}")
    return scope.values[name]


def _bound(node: onnx.NodeProto, scope: _Scope) -> onnx.NodeProto:
    """The node, with the attributes and without the absent inputs of its function's call."""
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
    """The file's order, where it is a topological one. Runtimes accept others too."""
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
