"""Reads a whole TFLite model, through the table of operators.

Where a signature has -1, the file holds a placeholder, and only TFLite's kernels have the rules.
So such a shape is known only from a run.
"""

import re
from mmap import mmap
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from refops.dtypes import Array
from refops.shapes import Shape

from ...model.case import Operation
from ...model.node import Dequantize, Dialect, Node, Quantize
from ...model.tensor import Tensor
from ...ops.families.pool import ACTIVATIONS, Pool
from ...ops.op import QUANTIZED_DTYPES
from ..dimensions import Dimensions, fixed, lengths_for
from ..graph import ModelGraph, ModelInput, Names, NoCase, Observations, Step, invalid
from .file import StoredOperator, Subgraph, subgraphs_of
from .operators import DATA, OPERATORS, Operator, type_code

_LOOKS_OURS = re.compile(
    r"STABLEHLO_REDUCE|Flex(Mean|Sum|Prod|Max|Min|Any|All|ArgMax|ArgMin|SplitV?|Squeeze)"
)
_HOLDS_A_REDUCTION = re.compile(r"SOFTMAX|NORMALIZATION|POOL|REDUCE_WINDOW|SEGMENT")
_STATEFUL = ("RANDOM", "MULTINOMIAL", "READ_VARIABLE", "VAR_HANDLE", "HASHTABLE")


def read(content: mmap, path: Path, dimensions: Dimensions, observed: Observations) -> ModelGraph:
    main, *others = subgraphs_of(content)
    names = {index: main.tensor_name(index) or str(index) for index in main.inputs}
    declared: dict[str, list[int | str]] = {}
    stored: dict[str, int] = {}
    for index, name in names.items():
        declared[name] = list(main.signature(index))
        for axis, size in enumerate(main.stored_shape(index)):
            if declared[name][axis] == -1:
                declared[name][axis] = f"{name}.{axis}"
                stored |= {f"{name}.{axis}": size} if size > 1 else {}  # 1 stands for any length.
    lengths = lengths_for(declared, dimensions, stored)
    inputs = {
        index: ModelInput(name, main.dtype(index), fixed(declared[name], lengths))
        for index, name in names.items()
    }
    graph, node_names = ModelGraph("tflite", list(inputs.values()), lengths), Names()
    _Reader(graph, main, "", node_names, observed, inputs).read()
    for subgraph in others:
        _Reader(graph, subgraph, f"{node_names.new(subgraph.name)}/", node_names, {}, {}).read()
    return graph


class _Reader:
    """Adds one subgraph to the graph. Only the first has no prefix, and can be run."""

    def __init__(
        self,
        graph: ModelGraph,
        subgraph: Subgraph,
        prefix: str,
        node_names: Names,
        observed: Observations,
        inputs: dict[int, ModelInput],
    ) -> None:
        self.graph, self.subgraph, self.prefix = graph, subgraph, prefix
        self.node_names, self.observed, self.inputs = node_names, observed, inputs
        self.from_shapes: set[int] = set()  # Shapes and constants alone decide these tensors.

    def read(self) -> None:
        self.graph.outputs.update(map(self._name, self.subgraph.outputs))
        self.graph.observable |= {self._name(index): index for index in self.inputs}
        for number, operator in enumerate(self.subgraph.operators):
            name = "".join(map(self.subgraph.tensor_name, operator.outputs[:1])) or f"node{number}"
            self.graph.steps.append(self._step(self.node_names.new(self.prefix + name), operator))
            self._follow(operator)

    def _name(self, index: int) -> str:
        """Tensors may share a name, so they go by their indices."""
        return self.inputs[index].name if index in self.inputs else f"{self.prefix}#{index}"

    def _follow(self, operator: StoredOperator) -> None:
        inputs = [index for index in operator.inputs if index >= 0]
        is_stateful = operator.custom or operator.name.startswith(_STATEFUL)
        is_known = (i in self.from_shapes or self.subgraph.is_constant(i) for i in inputs)
        if operator.name in ("SHAPE", "RANK") or (not is_stateful and all(is_known)):
            self.from_shapes.update(operator.outputs)
        if operator.name == "CAST" and list(map(self.subgraph.dtype, inputs)) == ["bool"]:
            self.graph.masks.update(map(self._name, operator.outputs))
        for index in operator.outputs if not self.prefix else ():
            self.graph.observable[self._name(index)] = index
            if self._shape(index) is None:
                self.graph.unknown_shapes.append(self._name(index))

    def _step(self, name: str, operator: StoredOperator) -> Step:
        rows = () if operator.custom else OPERATORS.named(operator.name)
        try:
            operation = self._operation(name, operator, rows[0]) if rows else None
        except NoCase as error:
            if rows[0].node.role == "subject":
                self.graph.skipped[name] = error
        else:
            if operation:
                return Step(name, operation.inputs, operation.outputs, operation, 0, self.prefix)
            self._count_other(name, operator)
        inputs = [self._name(i) for i in operator.inputs if i >= 0 and i not in self.from_shapes]
        return Step(name, inputs, [*map(self._name, operator.outputs)])

    def _count_other(self, name: str, operator: StoredOperator) -> None:
        if _LOOKS_OURS.fullmatch(operator.name):
            why = f"{operator.name} is not one of TFLite's own reduce, arg or layout ops"
            self.graph.skipped[name] = NoCase("operator", why)
        elif _HOLDS_A_REDUCTION.search(operator.name.upper()):
            self.graph.unjudged[operator.name] += 1
        elif operator.custom:
            self.graph.custom_ops.add(operator.name)

    def _operation(self, name: str, operator: StoredOperator, row: Operator) -> Operation | None:
        """Return None for a pool whose window is not its whole map."""
        outputs = operator.outputs
        roles = row.inputs
        if row.node.role != "subject" and roles == (DATA,):
            roles *= len(operator.inputs)
        has_outputs = len(outputs) == 1 or (outputs and row.op == "split")
        if not roles or len(operator.inputs) != len(roles) or not has_outputs:
            raise invalid("it has the wrong number of inputs or outputs")
        given = list(zip(roles, operator.inputs, strict=True))
        data = [index for role, index in given if role == DATA]
        self._require_types(row, data, outputs)
        node = row.node(
            op=row.op,
            inputs=tuple(map(self._name, data)),
            outputs=tuple(map(self._name, outputs)),
            name=name,
            version=operator.version,
            **row.fixed,
            **self._arguments(row, {role: index for role, index in given if role != DATA}),
            **self._options(operator, row),
        )
        for index in data:
            self._declare(index)
        if isinstance(node, Pool):
            try:
                x = self.graph.tensors[node.inputs[0]].type
                replace(node, activation=None).call(Dialect("tflite"), x)
            except ValueError:
                return None
            if node.activation not in (None, *ACTIVATIONS):
                raise NoCase("operator", f"no case has the fused activation {node.activation}")
        return self._with_quantizers(node, data, outputs)

    def _require_types(self, row: Operator, data: list[int], outputs: list[int]) -> None:
        dtype, *others = map(
            self.subgraph.dtype, data if row.node.gives_indices else data + outputs
        )
        if dtype not in (*row.dtypes, *row.quantized):
            raise NoCase("operator", f"refops has no {row.name} of {dtype}")
        if other := min(set(others) - {dtype}, default=""):
            raise NoCase("quantization", f"it turns {dtype} into {other}, and a case has one type")

    def _options(self, operator: StoredOperator, row: Operator) -> dict[str, Any]:
        if row.options is None:
            return {}
        table = operator.options(row.options.table)
        fields = row.options.read(table)
        is_fused = hasattr(table, "FusedActivationFunction") and table.FusedActivationFunction()
        if is_fused and "activation" not in fields:
            raise NoCase("operator", f"no case has a fused activation on {row.name}")
        if row.node.gives_indices:
            dtype = self.subgraph.dtype(operator.outputs[0])
            if dtype not in ("int32", "int64") or table.OutputType() != type_code(dtype):
                raise invalid("its options and its output differ in type")
        if fields.get("parts") == len(operator.outputs):
            del fields["parts"]
        return fields

    def _arguments(self, row: Operator, indices: dict[str, int]) -> dict[str, Any]:
        arrays = {role: self._argument(row, role, index) for role, index in indices.items()}
        fields: dict[str, Any] = {}
        for role, array in arrays.items():
            if array is None:
                raise NoCase("arguments", f"its {role.replace('axis', 'axes')} come at run time")
            if role == "axis" and array.size != 1:
                raise invalid(f"it has {array.size} axes instead of one")
            if not fields and array.dtype.name != "int32":  # A node has the type of the first.
                fields["index_type"] = array.dtype.name
            if role == "axes" and not array.ndim and row.node.role == "subject":
                fields["scalar_axis"] = True
            fields[role] = array.item() if role == "axis" else tuple(array.ravel().tolist())
        if not all(map(self.subgraph.is_constant, indices.values())):
            fields["given"] = "fed"
        if not fields.keys() <= set(row.node.__struct_fields__):
            raise NoCase("operator", f"no case has {row.name} with such arguments")
        return fields

    def _argument(self, row: Operator, role: str, index: int) -> Array | None:
        if self.subgraph.dtype(index) not in ("int32", "int64"):
            raise invalid(f"it has {role} of {self.subgraph.dtype(index)}")
        if self.subgraph.is_constant(index):
            if (array := self.subgraph.constant(index)) is None:
                raise NoCase("size", f"its {role} are sparse, or too many")
            return array
        name = self._name(index)
        if row.node.role == "subject" and name in self.graph.observable:
            self.graph.unknown_values[name] = index in self.from_shapes
        return self.observed[name].values if name in self.observed else None

    def _shape(self, index: int) -> Shape | None:
        if index in self.inputs:
            return self.inputs[index].shape
        if self.subgraph.is_static(index) or self.subgraph.is_constant(index):
            return self.subgraph.stored_shape(index)
        seen = self.observed.get(self._name(index))
        return seen.shape if seen else None

    def _declare(self, index: int) -> None:
        subgraph, name, shape = self.subgraph, self._name(index), self._shape(index)
        if shape is None:
            where = ", and it is not in the first subgraph" if self.prefix else ""
            raise NoCase("shape", f"the shape of its input shows only when the model runs{where}")
        signature, stored = subgraph.signature(index), subgraph.stored_shape(index)
        tensor = Tensor(subgraph.dtype(index), shape, name=name)
        if len(signature) == len(shape) and -1 in signature:
            dynamic = tuple(axis for axis, length in enumerate(signature) if length == -1)
            is_resized = stored != shape and all(
                n in (-1, m) for n, m in zip(signature, shape, strict=True)
            )
            tensor = replace(tensor, dynamic=dynamic, stored_shape=stored if is_resized else None)
        self.graph.tensors[name] = tensor
        if subgraph.is_constant(index):
            array = subgraph.constant(index)
            self.graph.constants[name] = None if array is None else Tensor.of(array)

    def _with_quantizers(self, node: Node, data: list[int], outputs: list[int]) -> Operation:
        """A quantized tensor becomes its stored integers, with quantizers before and after."""
        dtype = self.subgraph.dtype(data[0])
        quants = {
            self._name(index): self.subgraph.quant(index)
            for index in (data if node.gives_indices else data + outputs)
        }
        if not any(quants.values()) or dtype.startswith("float"):  # Kernels ignore a float's scale.
            return Operation(node, (None,) * len(data), (None,) * len(outputs))
        if dtype not in QUANTIZED_DTYPES:
            raise NoCase("quantization", f"refops has no quantized {dtype}")
        if not all(quants.values()):
            raise NoCase("quantization", "only one of its input and its output is quantized")
        sources = [
            Dequantize(inputs=(x,), outputs=(f"{x}:dequantized",), quant=quant)
            for x in node.inputs
            if (quant := quants[x])
        ]
        targets = [
            Quantize(inputs=(f"{y}:real",), outputs=(y,), quant=quant, dtype=dtype)
            for y in node.outputs
            if (quant := quants.get(y))
        ]
        node = replace(
            node,
            inputs=tuple(each.outputs[0] for each in sources),
            outputs=tuple(each.inputs[0] for each in targets) or node.outputs,
        )
        return Operation(node, tuple(sources), tuple(targets) or (None,))
