"""A declared precision excuses the rounding of a narrow type, and nothing else."""

import json
from collections import Counter
from random import Random

import numpy as np
import pytest
from harness import refops as command
from harness import run_pytest, write
from hypothesis import given, settings
from hypothesis import strategies as st
from library.orders import random_tree
from oracle import narrow

import refops
from refops import Quant
from refops.testing import accepted
from refops_conformance.formats import FORMATS
from refops_conformance.judging.judge import judge
from refops_conformance.model.outcome import Outcome
from refops_conformance.model.tensor import Tensor
from refops_conformance.ops.building import is_quantized, one_op
from refops_conformance.ops.families.pool import Pool
from refops_conformance.oracle.expect import at_precision, expect
from refops_conformance.sources.catalog import Catalog
from refops_conformance.sources.selection import Filters
from refops_conformance.sources.suite import reading

PRECISIONS = ["float16", "bfloat16"]
KERNELS = [
    (narrow.forwards, narrow.quantized_plainly),
    (narrow.backwards, narrow.quantized_as_on_a_gpu),
    (narrow.pairwise, narrow.quantized_as_on_a_gpu),
    (random_tree(Random(0)), narrow.quantized_plainly),
]
GRAPHS = """
format = 1

[[case]]
name = "norm"
format = "onnx"
inputs = [{ dtype = "float32", file = "x.npy" }]
nodes = [
    { op = "mean", axes = [1], outputs = ["mean"] },
    { node = "elementwise", op = "sub", inputs = ["x", "mean"], outputs = ["centred"] },
    { op = "l2", axes = [1], inputs = ["centred"], outputs = ["norm"] },
    { node = "elementwise", op = "div", inputs = ["centred", "norm"] },
]

[[case]]
name = "cubes"
format = "tflite"
inputs = [{ dtype = "float32", file = "x.npy" }]
outputs = ["cube", "y"]
nodes = [
    { node = "elementwise", op = "square", outputs = ["square"] },
    { node = "elementwise", op = "mul", inputs = ["square", "x"], outputs = ["cube"] },
    { op = "sum", axes = [1], inputs = ["cube"] },
]

[[case]]
name = "softmax"
format = "onnx"
inputs = [{ dtype = "float32", file = "x.npy" }]
nodes = [
    { node = "elementwise", op = "exp", outputs = ["exp"] },
    { op = "sum", axes = [1], inputs = ["exp"], outputs = ["total"] },
    { node = "elementwise", op = "div", inputs = ["exp", "total"] },
]

[[case]]
name = "quantized"
format = "onnx"
inputs = [{ dtype = "int8", file = "q.npy" }]
nodes = [
    { node = "dequantize", quant = { scale = 0.03, zero_point = 5 }, outputs = ["a"] },
    { node = "transpose", perm = [1, 0], inputs = ["a"], outputs = ["b"] },
    { node = "quantize", dtype = "int8", quant = { scale = 0.03, zero_point = 5 }, inputs = ["b"], outputs = ["c"] },
    { node = "dequantize", quant = { scale = 0.03, zero_point = 5 }, inputs = ["c"], outputs = ["d"] },
    { op = "sum", axes = [1], inputs = ["d"], outputs = ["e"] },
    { node = "quantize", dtype = "int8", quant = { scale = 0.11 }, inputs = ["e"] },
]
"""  # noqa: E501
IN_FLOAT16 = """
import numpy as np

def reduce_sum(x, axes, keepdims):
    return x.astype(np.float16).sum(axes, keepdims=keepdims).astype(x.dtype)
"""
SUMS = """
format = 1
case = [
    { name = "short", format = "onnx", op = "sum", dtype = "float32", shape = [9, 7], axes = [1] },
    { name = "huge", format = "onnx", op = "sum", dtype = "float32", values = [1e6, 1] },
]
"""


def verdict(case, precision, outputs):
    expected = at_precision(case, expect(case), precision)
    return judge(case, expected, Outcome("ran", outputs)).verdict if expected else "left out"


def kind(case):
    form = "graph" if case.is_graph else "pool" if isinstance(case.node, Pool) else "one op"
    return form, "quantized" if is_quantized(case) else "float"


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """Return a sample of the golden cases that a precision reaches, and graphs on inexact data."""
    folder = tmp_path_factory.mktemp("graphs")
    x = np.random.default_rng(0).uniform(-2, 2, (400, 4)).astype("f4")
    np.save(folder / "x.npy", x)
    np.save(folder / "q.npy", (x.T * 63).astype("i1"))
    graphs = [case for _, case in reading.read(write(folder / "graphs.toml", GRAPHS))]
    golden = [
        case
        for case in (each.case for each in Catalog().load(Filters(), FORMATS)[::11] if each.valid)
        if 0 < case.size < 1500 and (is_quantized(case) or case.input.dtype == "float32")
    ]
    return graphs + [case for case in golden if expect(case).refusal == "forbidden"]


@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_narrow_kernel_passes_in_any_order_and_needs_the_declaration(cases, precision):
    excused = Counter()
    for case in cases:
        usual = expect(case)
        if expected := at_precision(case, usual, precision):
            for kernel in KERNELS:
                outcome = Outcome("ran", narrow.run(case, precision, *kernel))
                judgement = judge(case, expected, outcome)
                assert judgement.verdict != "fail", (case.id, judgement.detail)
                excused[kind(case)] += judge(case, usual, outcome).verdict == "fail"
    assert len(excused) == 6
    assert all(excused.values()), excused


@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_dropped_element_still_fails(cases, precision):
    caught, missed = Counter(), Counter()
    for case in cases:
        outputs = narrow.run(case, "float32", narrow.dropping_the_last)
        if verdict(case, "", outputs) == "fail":
            found = verdict(case, precision, outputs)
            caught[kind(case)] += found == "fail"
            missed[kind(case)] += found in ("pass", "differs")
    assert len(caught) == 6
    assert all(caught.values()), caught
    # On inexact data, a small element can hide in the rounding.
    assert caught.total() > 3 * missed.total(), (caught, missed)


@st.composite
def quantized_cases(draw):
    dtype, format = (
        draw(st.sampled_from(["int8", "uint8", "int16"])),
        draw(st.sampled_from(FORMATS)),
    )
    op = draw(st.sampled_from(["reduce_sum", "reduce_mean", "reduce_max", "squeeze"]))
    limits, random = np.iinfo(dtype), np.random.default_rng(draw(st.integers(0, 2**32)))
    scales = st.floats(2**-10, 8) | st.sampled_from([2**-15, 2**-4, 1.0, 512.0])
    zero_points = st.integers(limits.min, limits.max) if limits.bits == 8 else st.just(0)
    source, target = (draw(st.builds(Quant, scales, zero_points)) for _ in range(2))
    if op in ("reduce_max", "squeeze") or draw(st.booleans()):
        target = source
    n = 1 if op == "squeeze" else draw(st.sampled_from([1, 2, 3, 4, 9, 16]))
    x = Tensor.of(random.integers(limits.min, limits.max, (500, n), dtype, endpoint=True))
    opset = 21 if format == "onnx" else 0
    return one_op(op, format, x, opset=opset, quant=(source, target), axes=(1,))


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(quantized_cases(), st.sampled_from(PRECISIONS), st.sampled_from(KERNELS))
def test_no_quantization_takes_a_narrow_kernel_outside(case, precision, kernel):
    assert verdict(case, precision, narrow.run(case, precision, *kernel)) != "fail"


@pytest.mark.parametrize("precision", PRECISIONS)
def test_what_the_narrow_type_computes_exactly_stays_one_point(precision):
    x, half = np.array([[3, -1, 8, 2]]), Quant(0.5, 1)
    for call, answer in [
        ((refops.reduce_mean, x.astype("f4")), 3),
        ((refops.quantized_sum, x.astype("i1"), half, half), 9),
    ]:
        assert accepted(*call, precision=precision) == (answer,) * 3


@pytest.mark.parametrize("dtype", ["float16", "float64", "int32", "int8"])
def test_other_types_are_judged_as_before(dtype):
    case = one_op("reduce_max", "onnx", Tensor.of(np.array([101.1, 7]).astype(dtype)), opset=18)
    usual = expect(case)
    assert at_precision(case, usual, "bfloat16") is usual


@pytest.mark.parametrize(
    ("op", "x", "quant", "judged_in"),
    [
        ("reduce_sum", np.float32([1e6, 1]), None, ["bfloat16"]),
        ("reduce_sum", np.float32([4e4, 4e4]), None, ["bfloat16"]),
        ("reduce_max", np.float32([1e-6, 2e-6]), None, ["bfloat16"]),
        ("reduce_mean", np.full(100, 0.1, "f4"), None, ["float16"]),
        ("reduce_mean", np.full(1000, 0.1, "f4"), None, []),
        ("reduce_mean", np.int8([1, 2]), (Quant(1e-6, 0),) * 2, ["bfloat16"]),
        ("reduce_sum", np.int8([127, -127] * 2), (Quant(3, 0), Quant(0.3, 0)), ["float16"]),
    ],
)
def test_a_case_is_left_out_where_the_type_has_no_range_or_no_digit(op, x, quant, judged_in):
    case = one_op(op, "onnx", Tensor.of(x), opset=21, quant=quant)
    assert [each for each in PRECISIONS if at_precision(case, expect(case), each)] == judged_in


@pytest.fixture
def project(tmp_path):
    write(tmp_path / "half.py", IN_FLOAT16)
    write(tmp_path / "drops.py", IN_FLOAT16.replace("return x", "return x[..., :-1]"))
    write(tmp_path / "sums.toml", SUMS)
    named = '[tool.refops.backends.npu]\nspec = "half.py"\nprecision = "float16"\n'
    write(tmp_path / "pyproject.toml", named)
    return tmp_path


def test_the_option_and_a_named_backends_key_declare_it(project):
    def run(*arguments):
        return command("run", "--suite", "sums.toml", "-j1", *arguments, cwd=project)

    assert run("-b", "half.py").status == 1
    assert run("-b", "drops.py", "--precision", "float16").status == 1
    for backend in (["half.py", "--precision", "float16"], ["npu"]):
        done = run("-b", *backend, "--json", "r.json")
        (column,) = json.loads((project / "r.json").read_text())["backends"]
        assert (done.status, [each["verdict"] for each in column["results"]]) == (0, ["pass"])
        assert column["left_out"] == {"beyond what float16 can judge": 1}
        assert "beyond what float16 can judge" in done.out
    assert run("-b", "npu", "-k", "huge").status == 2


def test_the_markers_key_declares_it(project):
    code = """
        import pytest

        @pytest.mark.refops("half.py", suite="sums.toml", precision="float16")
        def test_half(refops_case):
            refops_case.check()

        @pytest.mark.refops("drops.py", suite="sums.toml", precision="float16")
        def test_drops(refops_case):
            refops_case.check()
    """
    done = run_pytest(project, write(project / "test_own.py", code))
    assert "1 failed, 1 passed, 2 skipped" in done.out
    assert "FAILED test_own.py::test_drops" in done.out
