import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
from harness import refops, results, run_pytest, seeded, write
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from sources.user_model.building import onnx_model

from refops import Quant
from refops.intervals.quantized import as_stored
from refops_conformance.errors import RefopsError
from refops_conformance.formats import FORMATS
from refops_conformance.model.tensor import Tensor, dtype_named
from refops_conformance.ops import OPS
from refops_conformance.ops.building import one_op
from refops_conformance.oracle.expect import expect
from refops_conformance.oracle.validity import ambiguities
from refops_conformance.sources.catalog import Catalog
from refops_conformance.sources.corpus.kernel import kernels
from refops_conformance.sources.drawing.drawer import Drawer
from refops_conformance.sources.selection import Filters
from refops_conformance.sources.suite import reading, saving
from refops_conformance.sources.suite.saving import Offered

SAMPLE = Path(__file__).parent / "suite_format_1" / "suite.toml"
SUM = """\
format = 1

[[case]]
name = "total"
format = "onnx"
op = "sum"
dtype = "int32"
shape = [2, 2]
axes = [1]
values = [
    1, 2,
    3, 4,
]
"""
GRAPH = """\
format = 1

[[case]]
name = "flipped"
format = "tflite"
inputs = [{ name = "x", dtype = "float32", shape = [2, 3] }]

[[case.nodes]]
node = "transpose"
perm = [1, 0]
outputs = ["t"]

[[case.nodes]]
op = "max"
inputs = ["t"]
axes = [0]
"""
DROPS_THE_LAST = """
def run(model, inputs):
    x = inputs[0].copy()
    x.reshape(-1)[-1:] = 0
    return correct(model, [x, *inputs[1:]])
"""
WRONG_WHEN_FUSED = """
def run(model, inputs):
    is_fused = b"Sub" in model and b"ReduceMean" in model
    return [y + 1 if is_fused else y for y in correct(model, inputs)]
"""


def content(case):
    """Return all that makes the case, however its values are spelled."""
    inputs, constants = (
        tuple(x.holding(Tensor.of(x.array())) for x in tensors)
        for tensors in (case.inputs, case.constants)
    )
    nodes = tuple(
        replace(node, quant=as_stored(node.quant)) if node.role == "quantizer" else node
        for node in case.nodes
    )
    return replace(case, id="", inputs=inputs, constants=constants, nodes=nodes)


def digest(arrays):
    texts = (str(x.tolist()).encode() if x.dtype == object else x.tobytes() for x in arrays)
    return hashlib.sha256(b"".join(texts)).hexdigest()[:12]


def test_a_suite_of_format_1_keeps_its_ids_and_its_data():
    found = {case.id: digest(x.array() for x in case.inputs) for _, case in reading.read(SAMPLE)}
    assert found == {
        "reduce_mean/qint8/suite/head/tflite.axes1_2": "65e470d7e700",
        "arg_max/float32/suite/tie/onnx13.axis-1.last1": "429dcc4d14b4",
        "reduce_sum/float32/suite/recorded/onnx21.axes0.keep0.fed.open0": "f496d08fa736",
        "split/float16/suite/qkv/onnx21.sizes4_4_4.axis1.into3": "9485dcf6f3ff",
        "reduce_mean/quint8/suite/saturated/"
        "tflite.pool.window4_4.channels_last.relu6": "a26606b53198",
        "reduce_mean/float32/suite/centred/onnx21.graph3": "a1285657eb38",
    }


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """Return a case without values for each op and type."""
    offered = []
    for op in (op for op in OPS.values() if op.name.startswith(("reduce", "arg", "split", "squ"))):
        for kernel in kernels(op):
            format = kernel.formats[0]
            arguments = {"axis": 1} if op.name.startswith("arg") else {"axes": (1,)}
            arguments = {"split": {"axis": 1, "sizes": (36, 1), "outputs": 2}, "squeeze": {}}.get(
                op.name, arguments
            )
            zero = 128 if kernel.dtype == "uint8" else 0
            quant = (Quant(1.0, zero),) * 2 if kernel.quantized else None
            opset = (21 if quant else kernel.opsets[-1]) if format == "onnx" else 0
            x = Tensor(kernel.dtype, (9, 37))
            if kernel.dtype != "string":
                case = one_op(op.name, format, x, opset=opset, quant=quant, **arguments)
                offered.append(Offered(op.name, case))
    path = tmp_path_factory.mktemp("filled") / "suite.toml"
    assert not saving.save(path, offered).refused
    return [case for _, case in reading.read(path)]


def test_the_data_that_is_filled_in_never_changes(filled):
    common = ("float32", "float16", "int32", "int8", "uint8", "bool")
    chosen = {(case.op, case.input.dtype, bool(case.quant)): case for case in filled}
    arrays = [chosen[key].input.array() for key in sorted(chosen) if key[1] in common]
    assert (len(arrays), digest(arrays)) == (78, "90805f3df0e8")


def test_the_data_that_is_filled_in_decides_every_element_and_varies(filled):
    for case in filled:
        if any(ambiguities(case)) or ("log" in case.op and "int" in case.input.dtype):
            continue  # No data could decide these.
        expected = expect(case)
        assert not expected.doubtful, case.id
        assert len({*map(str, expected.outputs[0].value.ravel())}) > 1, case.id


def test_cases_of_every_kind_read_back_exactly(tmp_path):
    entries = [each for each in Catalog().load(Filters(), FORMATS)[::97] if each.valid]
    cases = [each.case for each in entries if each.case.size < 5000 and expect(each.case).required]
    cases += [case for _, case in reading.read(SAMPLE)]
    cases = list(dict.fromkeys(map(content, cases)))
    saved = saving.save(tmp_path / "all.toml", [Offered("a/b c", case) for case in cases])
    assert saved == (len(cases), 0, [])
    assert [content(case) for _, case in reading.read(tmp_path / "all.toml")] == cases


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(st.integers(0, 2**32), st.sampled_from(FORMATS), st.text(), st.text())
def test_any_drawn_case_reads_back_under_any_name(tmp_path_factory, seed, format, name, comment):
    path = tmp_path_factory.mktemp("drawn") / "s.toml"
    drawn = (each.case for each in Drawer(seed, Filters(), ((format,),)).entries(5))
    cases = list(dict.fromkeys(map(content, drawn)))
    offered = [Offered(name, case, comment) for case in cases]
    assert saving.save(path, offered) == (len(cases), 0, [])
    assert [content(case) for _, case in reading.read(path)] == cases
    assert saving.save(path, offered) == (0, len(cases), [])


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.text(), min_size=1), st.text(min_size=1))
def test_any_text_reads_back(tmp_path_factory, values, node_name):
    path = tmp_path_factory.mktemp("text") / "s.toml"
    x = Tensor.of(np.array(values, object))
    case = one_op("squeeze", "onnx", x, opset=21, name=node_name)
    assert saving.save(path, [Offered("text", case)]) == (1, 0, [])
    assert content(reading.read(path)[0].case) == content(case)


@pytest.mark.parametrize(
    "dtype", ["float16", "bfloat16", "float32", "float64", "uint64", "float8_e5m2"]
)
@pytest.mark.parametrize("size", [3, 2000])
def test_any_bits_read_back(tmp_path, dtype, size):
    bits = b"\xff" * 8 + np.random.default_rng(0).bytes(size * 8)
    x = Tensor.of(np.frombuffer(bits, dtype_named(dtype), size))
    saving.save(tmp_path / "s.toml", [Offered("bits", one_op("squeeze", "onnx", x, opset=21))])
    assert reading.read(tmp_path / "s.toml")[0].case.input == x


@pytest.mark.parametrize(
    ("text", "old", "new", "line", "complaint"),
    [
        (SUM, "format = 1", "format = 2", 1, "has format 2"),
        (SUM, "format = 1", "", 1, "starts with the line"),
        (SUM, "[[case]]", "[[cases]]", 3, "is it case?"),
        (SUM, "[[case]]", "[case]", 3, "bad case"),
        (SUM, "axes", "axis", 9, "unknown key 'axis' (is it axes?)"),
        (SUM, 'name = "total"', "", 3, "name is missing"),
        (SUM, "total", "a b", 4, "only ASCII letters"),
        (SUM, "onnx", "caffe", 5, "onnx or tflite"),
        (SUM, '"sum"', '"summ"', 6, "no op 'summ'"),
        (SUM, "int32", "int31", 7, "no dtype"),
        (SUM, "int32", "int8", 3, "does not take int8"),
        (SUM, "[2, 2]", "[2, 3]", 10, "needs 6 values, and there are 4"),
        (SUM, "[2, 2]", "[2, -2]", 8, "bad shape"),
        (SUM, "[2, 2]", "[99999, 99999]", 8, "past the limit"),
        (SUM, "[1]", "[2]", 9, "axis 2 is out of range"),
        (SUM, "[1]", '"1"', 9, "bad axes"),
        (SUM, "[1]", "[1", 10, "not valid TOML"),
        (SUM, "4,", "2147483648,", 12, "int32 cannot hold 2147483648"),
        (SUM, "3,", "3.5,", 12, "cannot hold 3.5"),
        (SUM, "1, 2,\n    3, 4,", "[1, 2],\n    [3],", 12, "must have 2 values"),
        (SUM.replace("int32", "float16"), "4,", "7e4,", 12, "float16 cannot hold 70000"),
        (SUM, "axes = [1]", "opset = 99", 9, "bad opset"),
        (SUM, "axes = [1]", "dynamic = [2]", 9, "from 0 to 1"),
        (SUM, "axes = [1]", "outputs = 2", 9, "gives 1 output"),
        (SUM, "axes = [1]", "input_quant = { scale = 1 }", 9, "can be quantized, not int32"),
        (SUM, "axes = [1]", "input_quant.scale = 0", 9, "must be a positive"),
        (SUM, "axes = [1]", "input_quant = { scale = 1, zero = 1 }", 9, "unknown key 'zero'"),
        (
            SUM.replace("int32", "int8"),
            "axes = [1]",
            "input_quant = { scale = 1, zero_point = 128 }",
            9,
            "zero point 128",
        ),
        (
            SUM.replace("onnx", "tflite").replace("sum", "argmax"),
            "axes = [1]",
            "last = true",
            3,
            "first of tied",
        ),
        (SUM.replace("sum", "argmax"), "axes = [1]", 'output_type = "int32"', 3, "no valid model"),
        (
            SUM + SUM[11:].replace("total", "other"),
            "other",
            "Total",
            16,
            "earlier case has the name",
        ),
        (GRAPH, "[1, 0]", "[1, 1]", 10, "no permutation"),
        (GRAPH, "perm = [1, 0]", "", 8, "perm is missing"),
        (GRAPH, 'inputs = ["t"]', 'inputs = ["u"]', 15, "gives the tensor 'u'"),
        (GRAPH, 'outputs = ["t"]', 'outputs = ["x"]', 11, "a name of its own"),
        (GRAPH, "shape =", "shap =", 6, "is it shape?"),
        (GRAPH, '"max"', '"l2"', 3, "no operator for this reduce_l2"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, text, old, new, line, complaint):
    assert old in text
    with pytest.raises(RefopsError, match=rf"s\.toml.*line {line}\b") as caught:
        reading.read(write(tmp_path / "s.toml", text.replace(old, new)))
    assert complaint in str(caught.value)


@pytest.mark.parametrize(
    ("store", "complaint"),
    [
        (lambda path: None, "does not exist"),
        (lambda path: path.write_bytes(b""), "as a .npy array"),
        (lambda path: np.save(path, np.array([{}, 1, 2, 3]), allow_pickle=True), "as a .npy array"),
        (lambda path: np.save(path, np.ones((2, 2))), "holds float64, not int32"),
        (lambda path: np.save(path, np.ones((1, 4), "i4")), "the shape [1, 4], not [2, 2]"),
    ],
)
def test_a_bad_data_file_is_named_with_its_line(tmp_path, store, complaint):
    store(tmp_path / "x.npy")
    with pytest.raises(RefopsError, match="line 10") as caught:
        reading.read(write(tmp_path / "s.toml", SUM.partition("values")[0] + 'file = "x.npy"'))
    assert complaint in str(caught.value)


def test_line_ends_letter_case_and_a_files_layout_change_nothing(tmp_path):
    np.save(tmp_path / "x.npy", np.asfortranarray(np.array([[1, 2], [3, 4]], ">i4")))
    other = SUM.partition("values")[0].replace('"sum"', '"ReduceSum"').replace("onnx", "ONNX")
    text = f'{other}file = "x.npy"'.replace("\n", "\r\n")
    (tmp_path / "b.toml").write_bytes(text.encode("utf-8-sig"))
    assert reading.read(tmp_path / "b.toml") == reading.read(write(tmp_path / "a.toml", SUM))


def test_a_case_does_not_depend_on_the_others(tmp_path):
    alone = reading.read(write(tmp_path / "a.toml", GRAPH))
    assert reading.read(write(tmp_path / "b.toml", SUM + GRAPH[11:]))[1:] == alone


def test_several_suites_may_share_a_case_but_not_an_id(tmp_path):
    a, b = write(tmp_path / "a.toml", SUM), write(tmp_path / "b.toml", SUM + GRAPH[11:])
    assert len(Catalog(suites=(a, b)).load(Filters(), FORMATS)) == 2
    before = Catalog(suites=(b,)).digest()
    write(b, SUM.replace("4,", "5,") + GRAPH[11:])
    assert Catalog(suites=(b,)).digest() != before
    with pytest.raises(RefopsError, match="unlike cases named 'total'"):
        Catalog(suites=(a, b)).digest()
    with pytest.raises(RefopsError, match="there is no case in"):
        Catalog(suites=(write(a, "format = 1"),)).digest()


def test_saving_adds_to_a_suite_and_keeps_every_edit(tmp_path):
    path = write(tmp_path / "s.toml", edited := f"# Mine.\n{SUM}# No line end")
    large = one_op("reduce_max", "onnx", Tensor.of(np.arange(999, dtype="f4")), opset=18)
    offered = [Offered("total", large), Offered("again", reading.read(path)[0].case)]
    assert saving.save(path, offered) == (1, 1, [])
    assert path.read_text().startswith(edited)
    assert saving.save(path, offered) == (0, 2, [])
    (data,) = tmp_path.glob("s_data/*.npy")
    np.save(data, np.ones(999, "f4"))
    assert saving.save(path, offered).added == 1
    assert [name for name, _ in reading.read(path)] == ["total", "total-2", "total-3"]
    assert np.load(data).sum() == 999


@pytest.mark.parametrize("text", ["[project]\nname = 'mine'\n", "notes", SUM.replace("axes", "a")])
def test_saving_leaves_any_other_file_alone(tmp_path, text):
    path = write(tmp_path / "s.toml", text)
    done = refops("compare", "-b", "onnxruntime", "--cases", 1, "--save", path)
    assert (done.status, path.read_text()) == (2, text)
    assert "leaves" in done.err


def test_a_backend_gets_what_its_format_can_say_and_the_rest_is_counted(tmp_path):
    report = tmp_path / "r.json"
    backends = ("-b", "onnxruntime", "-b", "litert:reference")
    done = refops("run", *backends, "--suite", SAMPLE, "-j1", "--json", report)
    assert done.status == 0
    columns = json.loads(report.read_text())["backends"]
    counts = [(len(each["results"]), sum(each["left_out"].values())) for each in columns]
    assert counts == [(5, 1), (4, 2)]
    translated = results(report)[0]["case"]
    assert translated == "reduce_mean/qint8/suite/head/onnx21.axes1_2.keep0"
    for name in (translated, "head"):
        shown = refops("show", name, "--suite", SAMPLE, "-b", "onnxruntime")
        assert (shown.status, translated in shown.out) == (0, True)


def test_saved_findings_fail_where_they_were_found_and_a_baseline_holds_them(tmp_path):
    wrong, suite = seeded(tmp_path / "wrong.py", DROPS_THE_LAST), tmp_path / "found.toml"
    search = ("--op", "sum", "--dtype", "int32", "--cases", 12, "--seed", 1, "-j1")
    assert refops("compare", "-b", wrong, *search, "--save", suite).status == 1
    assert max(case.size for _, case in reading.read(suite)) <= 4
    run = ("run", "--suite", suite, "-j1", "-b")
    assert refops(*run, "onnxruntime").status == 0
    assert refops(*run, wrong).status == 1
    write(suite, suite.read_text() + GRAPH[11:] + SUM[11:].replace("4,", "0,"))
    gate = (*run, wrong, "--baseline", tmp_path / "known.json")
    assert refops(*gate, "--update-baseline").status == 0
    write(
        suite,
        suite.read_text().replace("[[case]]", SUM[11:].replace("total", "new") + "[[case]]", 1),
    )
    done = refops(*gate, "--json", tmp_path / "r.json")
    new = [each["case"] for each in results(tmp_path / "r.json") if each.get("change")]
    assert (done.status, new) == (1, ["reduce_sum/int32/suite/new/onnx21.axes1"])


def test_an_export_counts_what_it_lacks_and_its_results_are_judged(tmp_path):
    done = refops("export", tmp_path / "e", "--suite", SAMPLE, "--format", "tflite")
    assert "Wrote 3 cases" in done.out
    assert "2 left out as written for onnx" in done.out
    assert "1 left out as beyond case.txt" in done.out
    answers = sorted(tmp_path.glob("e/*/*/expected_*.bin"))
    for path in answers:
        path.with_name(path.name.replace("expected", "result")).write_bytes(path.read_bytes())
    run = ("run", "--outputs", tmp_path / "e", "-j1")
    assert "3 passed" in refops(*run, "--suite", SAMPLE).out
    forgotten = refops(*run)
    assert (forgotten.status, "--suite" in forgotten.err) == (2, True)
    answers[0].with_name("result_0.bin").write_bytes(bytes(answers[0].stat().st_size))
    assert refops(*run, "--suite", SAMPLE).status == 1


def test_the_marker_takes_suites_beside_the_test(tmp_path):
    write(tmp_path / "a.toml", SUM)
    seeded(tmp_path / "wrong.py", DROPS_THE_LAST)
    code = """
        import pytest

        @pytest.mark.refops("onnxruntime", suite="a.toml")
        def test_right(refops_case):
            refops_case.check()

        @pytest.mark.refops("wrong.py", suite=["a.toml"])
        def test_wrong(refops_case):
            refops_case.check()
    """
    done = run_pytest(tmp_path.parent, write(tmp_path / "test_own.py", code))
    assert "1 failed, 1 passed" in done.out
    assert f"--suite {tmp_path / 'a.toml'}" in done.out


def test_a_models_graphs_are_saved_and_fail_where_the_model_does(tmp_path):
    model = onnx_model("""
        g (float[4, 6] x) => (float[4, 6] y) <int64[1] axes = {1}>
        {
            [norm] mean = ReduceMean(x, axes)
            y = Sub(x, mean)
        }""")
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    wrong = seeded(tmp_path / "wrong.py", WRONG_WHEN_FUSED)
    search = ("--model", tmp_path / "m.onnx", "--save", tmp_path / "s.toml", "--seed", 1, "-j1")
    assert refops("compare", "-b", wrong, *search).status == 1
    saved = {name: case.is_graph for name, case in reading.read(tmp_path / "s.toml")}
    assert saved == {"norm": False, "norm-around": True, "reduce_mean-float32": True}
    run = ("run", "--suite", tmp_path / "s.toml", "-j1", "-b")
    assert "OK: 3 passed" in refops(*run, "onnxruntime").out
    assert "1 passed, 2 new failures" in refops(*run, wrong).out
