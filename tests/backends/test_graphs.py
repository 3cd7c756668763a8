import numpy as np
import onnx
import onnxruntime as ort
import pytest
from ai_edge_litert import schema_py_generated as schema

from refops_conformance.backends.adapters import litert, onnx_reference, onnxruntime

from . import graphs
from .graphs import KEEP, X, floats, ints, onnx_graph, tflite_graph


@pytest.mark.parametrize("graph", [graphs.ONNX_MIXED, graphs.ONNX_POOL, graphs.CONTRIB_POOL])
def test_onnxruntime_runs_graphs_and_pools(graph):
    onnxruntime.probe()
    graph.check(onnxruntime.run)
    graph.check(onnxruntime.run_unoptimized)


def test_a_type_that_numpy_lacks_may_be_any_input():
    halves = X.astype(onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16))
    text = """(float[2, 4] x0, bfloat16[2, 4] x1) => (bfloat16[2, 4] y0, float[2, 4] y1) {
        y0 = Identity (x1)
        y1 = Identity (x0)
    }"""
    onnxruntime.probe()
    onnx_graph(text, [X, halves], [halves, X]).check(onnxruntime.run)


def test_an_op_that_a_runtime_lacks_is_unsupported():
    with pytest.raises(NotImplementedError, match="QLinearGlobalAveragePool"):
        graphs.CONTRIB_POOL.run(onnx_reference.run)
    unknown = onnx_graph(
        "(float[2, 4] x0) => (float[2, 4] y0) { y0 = com.microsoft.Zz (x0) }", [X], []
    )
    onnxruntime.probe()
    with pytest.raises(NotImplementedError, match="Zz"):
        unknown.run(onnxruntime.run)


@pytest.mark.parametrize(
    ("provider", "traits", "options", "optimized"),
    [
        ("cpu", [], {}, True),
        ("cpu", ["graph"], {}, True),
        ("cpu", ["graph"], {"optimize": "False"}, False),
        ("azure", [], {}, False),
        ("azure", ["graph"], {}, True),
        ("azure", ["graph"], {"optimize": False}, False),
    ],
)
def test_when_the_optimizer_is_on(monkeypatch, provider, traits, options, optimized):
    class Opened(BaseException):
        pass

    def open_session(_model, settings, *_, **__):
        raise Opened(
            settings.graph_optimization_level != ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        )

    onnxruntime.probe(provider, **options)
    monkeypatch.setattr(ort, "InferenceSession", open_session)
    with pytest.raises(Opened, match=str(optimized)):
        onnxruntime.run(b"", [X], traits, **options)
    with pytest.raises(Opened, match="False"):
        onnxruntime.run_unoptimized(b"", [X], **options)


def test_a_provider_that_takes_no_node_passes_no_graph():
    onnxruntime.probe("azure")
    with pytest.raises(NotImplementedError, match="fallback"):
        graphs.ONNX_MIXED.run(onnxruntime.run)


@pytest.mark.parametrize("variant", ["reference", "optimized", "xnnpack"])
def test_litert_runs_graphs_pools_and_other_shapes(variant):
    litert.probe(variant)
    for graph in (graphs.TFLITE_GROWING, graphs.TFLITE_POOLS, graphs.TFLITE_RESIZED):
        graph.check(litert.run, variant=variant)
    with pytest.raises(NotImplementedError, match="version '99'"):
        graphs.TFLITE_TOO_NEW.run(litert.run, variant=variant)


def test_a_delegate_that_takes_only_a_neighbor_passes_nothing():
    graph = tflite_graph(
        {"x0": floats(2, 4), "sum": floats(2, 4), "axis": ints(1), "y0": ("int32", [2])},
        [
            ("ADD", "x0 x0", "sum", schema.AddOptionsT()),
            ("ARG_MAX", "sum axis", "y0", schema.ArgMaxOptionsT(schema.TensorType.INT32)),
        ],
        [X],
        [ints(1, 0)],
    )
    litert.probe("xnnpack")
    graph.check(litert.run, variant="optimized")
    with pytest.raises(NotImplementedError, match=r"did not take ARG_MAX$"):
        graph.run(litert.run, variant="xnnpack")


def test_a_delegate_may_leave_a_neighbor_to_the_host():
    """XNNPACK has no ZEROS_LIKE, so it takes the two reductions as two nodes of its own."""
    graph = tflite_graph(
        {"x0": floats(2, 4), "rows": ints(1), "columns": ints(0), "y0": floats(2, 1)}
        | {"zeros": floats(2, 1), "y1": floats(1, 1)},
        [
            ("SUM", "x0 rows", "y0", KEEP),
            ("ZEROS_LIKE", "y0", "zeros", schema.ZerosLikeOptionsT()),
            ("MEAN", "zeros columns", "y1", KEEP),
        ],
        [X],
        [X.sum(1, keepdims=True), np.zeros((1, 1), np.float32)],
    )
    litert.probe("xnnpack")
    graph.check(litert.run, variant="xnnpack")
