"""Models of several nodes, with their answers, for calling an adapter directly."""

import inspect
from typing import NamedTuple

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema

X = np.array([[1, 5, 2, 0], [7, 3, 4, 6]], np.float32)
MAP = np.arange(24, dtype=np.float32).reshape(1, 2, 4, 3)


class Graph(NamedTuple):
    format: str
    model: bytes
    operators: list[str]
    inputs: list[np.ndarray]
    outputs: list[np.ndarray]

    def run(self, function, **options):
        def declared(prefix, arrays):
            forms = ({"dtype": array.dtype.name, "shape": array.shape} for array in arrays)
            return [{"name": f"{prefix}{index}"} | form for index, form in enumerate(forms)]

        node = {"id": "graph", "op": "reduce_max", "format": self.format, "traits": ["graph"]}
        node |= {"operators": self.operators, "outputs": len(self.outputs)}
        signature = {"inputs": declared("x", self.inputs), "outputs": declared("y", self.outputs)}
        offered = {"node": node, "signature": signature}
        offered |= {name: node[name] for name in ("operators", "traits")}
        wanted = offered.keys() & inspect.signature(function).parameters.keys()
        return function(self.model, self.inputs, **{key: offered[key] for key in wanted}, **options)

    def check(self, function, **options):
        for got, wanted in zip(self.run(function, **options), self.outputs, strict=True):
            np.testing.assert_array_equal(got, wanted, strict=True)


def onnx_graph(text, inputs, outputs):
    header = '<ir_version: 8, opset_import: ["": 13, "com.microsoft": 1]>'
    model = onnx.parser.parse_model(f"{header} main {text}")
    operators = [node.op_type for node in model.graph.node]
    return Graph("onnx", model.SerializeToString(), operators, inputs, outputs)


def tflite_graph(tensors, nodes, inputs, outputs, version=1):
    """A tensor is a constant array, or a dtype and a stored shape in which -n is open."""
    graph = schema.SubGraphT(name="main", tensors=[], operators=[])
    model = schema.ModelT(version=3, subgraphs=[graph], operatorCodes=[])
    model.buffers = [schema.BufferT()]
    for name, given in tensors.items():
        constant = isinstance(given, np.ndarray)
        dtype, shape = (given.dtype.name, given.shape) if constant else given
        tensor = schema.TensorT(name=name, shape=[abs(length) for length in shape])
        tensor.type = getattr(schema.TensorType, dtype.upper())
        tensor.quantization = schema.QuantizationParametersT()
        if any(length < 0 for length in shape):
            tensor.shapeSignature = [max(length, -1) for length in shape]
        if constant:
            tensor.buffer = len(model.buffers)
            model.buffers.append(schema.BufferT(data=np.frombuffer(given.tobytes(), np.uint8)))
        graph.tensors.append(tensor)
    names = list(tensors)
    graph.inputs = [names.index(f"x{index}") for index in range(len(inputs))]
    graph.outputs = [names.index(f"y{index}") for index in range(len(outputs))]
    for index, (name, sources, targets, options) in enumerate(nodes):
        code = getattr(schema.BuiltinOperator, name)
        model.operatorCodes.append(schema.OperatorCodeT(code, version=version, builtinCode=code))
        operator = schema.OperatorT(index, builtinOptions=options)
        operator.inputs = [names.index(each) for each in sources.split()]
        operator.outputs = [names.index(each) for each in targets.split()]
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__[:-1])
        graph.operators.append(operator)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return Graph("tflite", bytes(builder.Output()), [node[0] for node in nodes], inputs, outputs)


def ints(*values):
    return np.array(values, np.int32)


def floats(*shape):
    return "float32", shape


KEEP = schema.ReducerOptionsT(keepDims=True)
WHOLE_MAP = schema.Pool2DOptionsT(schema.Padding.VALID, 1, 1, filterWidth=4, filterHeight=2)

ONNX_MIXED = onnx_graph(
    """(float[n, 4] x0, int32[2, 4] x1) => (float[n, 8] y0, int32[2, 1] y1, int64[n, 1] y2) {
        y0 = Concat <axis = 1> (x0, x0)
        y1 = ReduceMax <axes = [1]> (x1)
        y2 = ArgMax <axis = 1> (x0)
    }""",
    [X, X.astype(np.int32)],
    [np.tile(X, 2), ints([5], [7]), np.array([[1], [0]], np.int64)],
)
ONNX_POOL = onnx_graph(
    "(float[1, 2, 4, 3] x0) => (float[1, 2, 1, 1] y0) { y0 = GlobalAveragePool (x0) }",
    [MAP],
    [MAP.mean((2, 3), keepdims=True)],
)
CONTRIB_POOL = onnx_graph(
    """(uint8[1, 2, 2, 2] x0) => (uint8[1, 2, 1, 1] y0) <float s = {1}, uint8 z = {0}> {
        y0 = com.microsoft.QLinearGlobalAveragePool <channels_last = 0> (x0, s, z, s, z)
    }""",
    [X.astype(np.uint8).reshape(1, 2, 2, 2)],
    [np.array([2, 5], np.uint8).reshape(1, 2, 1, 1)],
)
# One output is larger than all inputs together.
TFLITE_GROWING = tflite_graph(
    {"x0": floats(2, 4), "x1": floats(2, 4), "axes": ints(1), "y0": floats(2, 12)}
    | {"y1": floats(2, 1)},
    [
        ("CONCATENATION", "x0 x1 x0", "y0", schema.ConcatenationOptionsT(axis=1)),
        ("REDUCE_MAX", "y0 axes", "y1", KEEP),
    ],
    [X, X + 1],
    [np.hstack([X, X + 1, X]), np.float32([[6], [8]])],
)
TFLITE_POOLS = tflite_graph(
    {"x0": floats(1, 2, 4, 3), "y0": floats(1, 1, 1, 3), "y1": floats(1, 1, 1, 3)},
    [("AVERAGE_POOL_2D", "x0", "y0", WHOLE_MAP), ("MAX_POOL_2D", "x0", "y1", WHOLE_MAP)],
    [MAP],
    [MAP.mean((1, 2), keepdims=True), MAP.max((1, 2), keepdims=True)],
)


def tflite_sum(stored, version=1):
    tensors = {"x0": floats(2, stored), "axes": ints(1), "y0": floats(2, 1)}
    nodes = [("SUM", "x0 axes", "y0", KEEP)]
    return tflite_graph(tensors, nodes, [X], [X.sum(1, keepdims=True)], version)


TFLITE_RESIZED = tflite_sum(stored=-2)
TFLITE_TOO_NEW = tflite_sum(stored=4, version=99)
