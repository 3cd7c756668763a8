import json
import re
import shlex
import subprocess
import sys

import pytest
from harness import refops, results, seeded, write

from refops_conformance.errors import RefopsError
from refops_conformance.ops import op_named
from refops_conformance.ops.building import is_quantized
from refops_conformance.sources.golden import store


def run(tmp_path, *arguments):
    finished = refops("run", *arguments, "--json", tmp_path / "report.json")
    return finished, json.loads((tmp_path / "report.json").read_text())


def test_a_known_fault_keeps_its_verdict_and_the_run_passes(tmp_path):
    finished, report = run(tmp_path, "-b", "onnxruntime", "--op", "ReduceSum", "--dtype", "INT64")
    failures = [each for each in report["backends"][0]["results"] if each["verdict"] == "fail"]
    assert finished.status == 0
    assert failures
    assert all(each["known"] for each in failures)
    assert "float64" in failures[0]["cause"]
    assert report["filters"] == ["--op", "reduce_sum", "--dtype", "int64"]


def test_a_broken_backend_turns_the_run_red(tmp_path):
    code = """
    def run(model, inputs):
        if inputs[0].ndim == 1 and inputs[0].size > 16:
            inputs = [inputs[0] * (np.arange(inputs[0].size) != 16), *inputs[1:]]
        return correct(model, inputs)
    """
    arguments = ["--op", "l1", "--dtype", "float32", "--valid-only"]
    assert refops("run", "-b", seeded(tmp_path / "sound.py"), *arguments).status == 0
    finished = refops("run", "-b", seeded(tmp_path / "broken.py", code), *arguments)
    assert finished.status == 1
    assert "wanted" in finished.out


def test_the_default_run_has_every_built_in_backend_and_every_selected_case(tmp_path):
    finished, report = run(tmp_path, "--op", "squeeze", "--dtype", "float32")
    counts = {backend["name"]: len(backend["results"]) for backend in report["backends"]}
    entries = store.load(store.PACKAGED, lambda _, op: op == "squeeze")
    formats = [entry.case.format for entry in entries if entry.case.input.dtype == "float32"]
    assert finished.status == 0
    assert counts["onnxruntime"] == counts["onnx-reference"] == formats.count("onnx")
    assert counts["litert:reference"] == counts["litert:xnnpack"] == formats.count("tflite")


def test_the_report_is_the_same_for_any_number_of_jobs(tmp_path):
    arguments = ["-b", "litert", "-b", "onnxruntime", "--op", "sum", "--dtype", "int8"]
    assert run(tmp_path, *arguments, "--jobs", 1)[1] == run(tmp_path, *arguments, "--jobs", 3)[1]


def test_the_main_process_of_a_green_run_imports_no_format(tmp_path):
    code = """
        import atexit, sys
        from refops_conformance.cli import main
        if __name__ == "__main__":
            atexit.register(lambda: print(*sys.modules, file=sys.stderr))
            main()
        """
    command = [sys.executable, write(tmp_path / "main.py", code), "run", "-b", "onnxruntime"]
    command += ["--op", "squeeze", "--jobs", "2"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "numpy" in done.stderr.split()
    assert {"onnx", "ml_dtypes"}.isdisjoint(done.stderr.split())


def test_filters_narrow_the_cases(tmp_path):
    filters = "--op mean --max-rank 2 --max-elements 9 --constant-axes --valid-only -k QINT8"
    run(tmp_path, "-b", "litert", *filters.split())
    ran = {each["case"] for each in results(tmp_path / "report.json")}
    assert ran == {
        entry.case.id
        for entry in store.load(store.PACKAGED, lambda *file: file == ("tflite", "reduce_mean"))
        if entry.valid and is_quantized(entry.case) and entry.case.input.dtype == "int8"
        if all(len(x.shape) <= 2 for x in entry.case.inputs) and entry.case.size <= 9
        if getattr(entry.case.node, "given", "") != "fed"
    }


def test_op_names_match_whole():
    assert {op_named(text).name for text in ("mean", "ReduceMean", "MEAN")} == {"reduce_mean"}
    assert [op_named(text).name for text in ("all", "argmax")] == ["reduce_all", "arg_max"]
    with pytest.raises(RefopsError):
        op_named("su")


def test_a_node_that_xnnpack_leaves_is_not_a_pass():
    finished = refops("run", "-b", "litert:xnnpack", "--op", "argmax")
    assert finished.status == 2
    assert "supports none" in finished.err


@pytest.mark.parametrize(
    ("variant", "arithmetic"),
    [("reference", "tflite-reference"), ("optimized", "tflite-optimized"), ("xnnpack", "xnnpack")],
)
def test_each_litert_variant_has_its_own_fingerprint(tmp_path, variant, arithmetic):
    report = run(tmp_path, "-b", f"litert:{variant}", "--op", "mean", "--dtype", "int8")[1]
    assert [f["matches"] for f in report["backends"][0]["fingerprints"] if not f["pool"]] == [
        [arithmetic]
    ]


@pytest.mark.parametrize(("arithmetic", "status"), [("tflite-reference", 0), ("exact", 1)])
def test_an_arithmetic_can_be_demanded(arithmetic, status):
    filters = ["--op", "mean", "--dtype", "uint8", "--max-elements", 64, "--max-rank", 2]
    assert (
        refops("run", "-b", "litert:reference", *filters, "--arithmetic", arithmetic).status
        == status
    )


def test_another_version_than_the_baselines_is_pointed_out(tmp_path):
    wrapper = write(
        tmp_path / "python.py",
        """
        import runpy, sys
        import onnxruntime
        onnxruntime.__version__ = "99.0"
        print("a banner")
        runpy.run_path(sys.argv[1], run_name="__main__")
        """,
    )
    python = shlex.join([sys.executable, str(wrapper)])
    finished = refops("run", "-b", "onnxruntime", "--python", python, "--op", "any")
    assert finished.status == 0
    assert "this is version 99.0, but the baseline" in finished.out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("-b nothing", "there is no backend 'nothing'"),
        ("-b no-thing", "there is no backend 'no-thing'"),
        ("-b litert:fast", "litert:reference"),
        ("-b missing.py", "does not exist"),
        ("-b onnxruntime==latest", "is not a version"),
        ("-b onnxruntime --python no-such-python", "cannot start no-such-python"),
        ("-b onnxruntime --delegate x.so", "does not apply"),
        ("-b onnxruntime --op median", "there is no op"),
        ("-b onnxruntime --dtype float", "there is no dtype"),
        ("-b onnxruntime --op any -k no-such-case", "no valid case"),
        ("-b litert --only emty", "is it empty?"),
        ("-b litert --op l2", "no valid case"),
        ("-b onnxruntime --shard 0/2", "from 1 to N"),
        ("-b onnxruntime --timeout nan", "positive"),
        ("-b onnxruntime --arithmetic fast", "tflite-reference"),
        ("-b onnxruntime --baseline missing.json", "does not exist"),
        ("-b onnxruntime --update-baseline", "needs --baseline"),
        ("-b onnxruntime --baseline same.json --json same.json", "named twice"),
        ("-b onnxruntime --golden nowhere", "does not exist"),
    ],
)
def test_bad_usage_gives_status_2_and_the_cause(tmp_path, arguments, words):
    finished = refops("run", *arguments.split(), cwd=tmp_path)
    assert finished.status == 2
    assert words in finished.err
    assert not list(tmp_path.iterdir())


def test_show_prints_a_case_and_what_a_backend_gives(tmp_path):
    run(tmp_path, "-b", "onnxruntime", "--op", "sum", "--dtype", "int64")
    case = next(r for r in results(tmp_path / "report.json") if r.get("symptom") == "wrong-value")
    plain, judged = (refops("show", case["case"], *more) for more in ([], ["-b", "onnxruntime"]))
    assert (plain.status, judged.status) == (0, 1)
    assert "ReduceSum" in plain.out
    assert case["detail"] in judged.out
    mistyped = refops("show", case["case"].replace("int64", "int46"))
    assert mistyped.status == 2
    assert case["case"] in mistyped.err


def test_backends_says_what_is_installed_and_how_to_get_the_rest():
    lines = {line.split()[0]: line for line in refops("backends").out.splitlines()}
    assert " installed, " in lines["litert:xnnpack"]
    assert "get it with" in lines["armnn:CpuAcc"]


SMALL = ["--op", "max", "--dtype", "int32", "--max-elements", "6"]
REFOPS = [sys.executable, "-m", "refops_conformance"]


def test_a_closed_pipe_does_not_change_the_status():
    with subprocess.Popen([*REFOPS, "run", "-b", "litert", *SMALL], stdout=subprocess.PIPE) as run:
        run.stdout.close()
    assert run.returncode == 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/stdout")
def test_a_report_to_standard_output_keeps_the_log(tmp_path):
    log = write(tmp_path / "log", "earlier\n")
    with log.open("a") as stream:
        command = [*REFOPS, "run", "-b", "litert", *SMALL, "--json", "/dev/stdout"]
        subprocess.run(command, stdout=stream, check=True)
    assert log.read_text().startswith('earlier\n{"')
    assert "OK: " in log.read_text()


def test_a_report_never_takes_the_backends_place(tmp_path):
    backend = seeded(tmp_path / "b.py")
    assert refops("run", "-b", backend, "--json", backend).status == 2
    assert "def run" in backend.read_text()


@pytest.mark.parametrize("command", ["run", "compare"])
def test_refusing_only_advisory_cases_is_no_success(tmp_path, command):
    backend = write(tmp_path / "b.py", "FORMAT = 'onnx'\ndef run(model, inputs): raise KeyError")
    selection = ["--op", "logsum", "--dtype", "int32", "--max-nodes", 1, "--skip", "empty"]
    assert refops(command, "-b", backend, *selection).status == 2


@pytest.mark.parametrize(
    "loss", ["FORMAT = 'onnx'", "def run(model, inputs, node): raise NotImplementedError"]
)
def test_losing_a_format_or_everything_is_red(tmp_path, loss):
    both = """
    import refops
    FORMAT = "onnx", "tflite"
    def run(model, inputs, node):
        return [refops.reduce_max(inputs[0], **node["arguments"])]
    """
    backend = write(tmp_path / "b.py", both)
    arguments = [
        "run",
        "-b",
        backend,
        *SMALL,
        "--valid-only",
        "--max-nodes",
        1,
        "--baseline",
        tmp_path / "b.json",
    ]
    assert refops(*arguments, "--update-baseline").status == 0
    backend.write_text(backend.read_text() + loss)
    finished = refops(*arguments)
    assert finished.status == 1
    assert "no longer" in finished.out
    update = refops(*arguments, "--update-baseline")
    assert " lost" in update.out if "FORMAT" in loss else "stays as it is" in update.err


def test_a_timeout_that_does_not_repeat_blames_nobody(tmp_path):
    code = """
    def run(model, inputs):
        if not os.path.exists(__file__ + ".warm"):
            open(__file__ + ".warm", "w").close()
            time.sleep(600)
        return correct(model, inputs)
    """
    backend = seeded(tmp_path / "b.py", code)
    selection = [*SMALL, "--valid-only", "--skip", "empty"]
    finished = refops("run", "-b", backend, *selection, "--timeout", 4, "-j", 1)
    assert finished.status == 0
    assert "timed out once" in finished.out


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file name that is not UTF-8")
def test_a_path_that_does_not_decode_still_gets_its_reports(tmp_path):
    backend, baseline = seeded(tmp_path / "k\udce9.py"), tmp_path / "b\udce9.json"
    arguments = ["-b", backend, *SMALL, "--baseline", baseline, "--update-baseline"]
    finished, report = run(tmp_path, *arguments)
    assert finished.status == 0
    assert report["backends"][0]["name"].endswith("k\\udce9.py")


@pytest.mark.parametrize(
    ("filters", "holds"),
    [
        (
            "-k 3x4_over0/ -k 3x1x2_over1/",
            lambda r: re.search("/(3x4_over0|3x1x2_over1)/", r["case"]),
        ),
        ("--only pool --only channels-last", lambda r: r["operators"][0] == "MAX_POOL_2D"),
        ("--only Rank-2,EMPTY", lambda r: {"rank2", "empty"} <= set(r["traits"])),
        ("--skip keepdims --max-nodes 1", lambda r: "keepdims" not in r["traits"]),
    ],
)
def test_texts_and_traits_select_cases(tmp_path, filters, holds):
    common = ["-b", "litert", "--op", "max", "--dtype", "float32", "--max-nodes", 1]
    everything = run(tmp_path, *common)[1]["backends"][0]["results"]
    finished = refops("run", *common, *filters.split(), "--json", tmp_path / "some.json")
    wanted = [each["case"] for each in everything if holds(each)]
    assert 2 <= len(wanted) < len(everything)
    assert [each["case"] for each in results(tmp_path / "some.json")] == wanted, finished.err
