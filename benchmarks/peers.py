"""Cases a second of what refops is set beside. Each runs ONNX Runtime in this process."""

import os
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime as ort
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from onnx.backend.test.case.node import collect_testcases
from onnx.reference import ReferenceEvaluator

from refops_conformance.backends.adapters import onnxruntime as adapter
from refops_conformance.formats import model_of
from refops_conformance.formats.onnx.operators import OPERATORS
from refops_conformance.ops import OPS
from refops_conformance.sources.golden import store

ort.set_default_logger_severity(4)


def _rate(cases: int, work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return cases / (time.perf_counter() - start)


def _run(model: bytes, inputs: list[Any]) -> Any:
    session = ort.InferenceSession(model, enable_fallback=0)
    names = (value.name for value in session.get_inputs())
    return session.run(None, dict(zip(names, inputs, strict=True)))


def node_tests() -> Callable[[], float]:
    """ONNX's own node tests of our ops: a default session, then assert_allclose."""
    with warnings.catch_warnings(action="ignore"):
        everything = collect_testcases(None)
    node_types = {op.node for op in OPS.values()}
    names = {row.name for row in OPERATORS.rows if row.node in node_types}
    cases = [
        (case.model.SerializeToString(), *case.data_sets[0])
        for case in everything
        if len(case.model.graph.node) == 1 and case.model.graph.node[0].op_type in names
    ] * 20

    def loop() -> None:
        passed = 0
        for model, inputs, outputs in cases:
            with suppress(Exception):  # a failure has cost its time too
                for got, wanted in zip(_run(model, inputs), outputs, strict=True):
                    np.testing.assert_allclose(got, wanted, rtol=1e-3, atol=1e-7)
                passed += 1
        assert passed > len(cases) / 2

    return lambda: _rate(len(cases), loop)


def bare_loop() -> Callable[[], float]:
    """Only loads and runs our own models, built beforehand, with our session settings."""
    entries = store.load(store.PACKAGED, lambda format, _: format == "onnx")
    models = [model_of(entry.case) for entry in entries]

    adapter.probe()

    def loop() -> None:
        ran = 0
        for model, inputs, _ in models:
            with suppress(Exception):
                ran += bool(adapter.run(model, inputs, traits=()))
        assert ran > len(models) / 2

    return lambda: _rate(len(models), loop)


def hypothesis_loop() -> float:
    """Stands in for onnx-tests, which has no package: draw, run, and trust onnx.reference."""
    examples, helper = 1000, onnx.helper
    shapes = arrays.array_shapes(max_dims=4, max_side=5)

    @settings(
        max_examples=examples, database=None, deadline=None, suppress_health_check=HealthCheck
    )
    @given(arrays.arrays("float32", shapes, elements=st.floats(-9, 9, width=32)), st.data())
    def loop(x: Any, data: Any) -> None:
        axes = data.draw(arrays.valid_tuple_axes(x.ndim, min_size=1))
        node = helper.make_node("ReduceMean", ["x"], ["y"], axes=axes)
        inputs = [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, x.shape)]
        graph = helper.make_graph([node], "mean", inputs, [onnx.ValueInfoProto(name="y")])
        model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 13)])
        wanted = ReferenceEvaluator(model).run(None, {"x": x})
        np.testing.assert_allclose(_run(model.SerializeToString(), [x]), wanted, atol=1e-4)

    return _rate(examples, loop)
