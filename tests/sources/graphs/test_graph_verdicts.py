"""A failing graph's verdict says what is to blame, and every command takes graphs."""

import json
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
from backends.runtimes.live import without_baseline
from harness import refops, results, run_pytest, seeded, write

PATTERN = "/float32/transpose_reduce_transpose.op_max.axes0.keep0.shared0/onnx13"
BACKEND = """
import onnx

def run(model, inputs):
    ops = [node.op_type for node in onnx.load_from_string(model).graph.node]
    if {refuses}:
        raise RuntimeError("no such operator")
    outputs = correct(model, inputs)
    return [y + (y < 100) for y in outputs] if {is_wrong} else outputs
"""
IN_A_REWRITE = "{'Transpose', 'ReduceMax'} <= set(ops)"


def backend(tmp_path, is_wrong=False, refuses=False):
    return seeded(tmp_path / "b.py", BACKEND.format(is_wrong=is_wrong, refuses=refuses))


def result_of(tmp_path, **fault):
    report = tmp_path / "report.json"
    passing = "reduce_sum/float32/3x4_over0/onnx13"
    refops("run", "-b", backend(tmp_path, **fault), "-k", PATTERN, "-k", passing, "--json", report)
    (result,) = (each for each in results(report) if PATTERN in each["case"])
    return result


def test_a_rewrite_is_blamed_if_each_node_is_right_alone(tmp_path):
    result = result_of(tmp_path, is_wrong=IN_A_REWRITE)
    assert (result["verdict"], result["origin"]) == ("fail", "rewrite")
    assert result["operators"] == ["Transpose", "ReduceMax", "Transpose"]
    assert "right_unoptimized" not in result


def test_a_kernel_is_blamed_if_it_fails_alone(tmp_path):
    result = result_of(tmp_path, is_wrong="'ReduceMax' in ops")
    assert (result["verdict"], result["origin"]) == ("fail", "kernel")
    assert "ReduceMax fails alone too" in result["detail"]


@pytest.mark.parametrize("fault", ["refuses", "is_wrong"])
def test_a_missing_or_wrong_neighbour_is_no_failure(tmp_path, fault):
    result = result_of(tmp_path, **{fault: "'Transpose' in ops"})
    assert result["verdict"] == "unsupported"
    assert result["detail"].startswith("Transpose")


def test_a_rewrite_that_only_refuses_still_fails(tmp_path):
    result = result_of(tmp_path, refuses=IN_A_REWRITE)
    assert (result["verdict"], result["origin"]) == ("fail", "rewrite")


def test_onnxruntime_is_tried_with_its_optimiser_off_too():
    report = without_baseline("-b", "onnxruntime", "-k", "/layer_norm.keep0/onnx13")["onnxruntime"]
    (result,) = report["results"]
    assert (result["origin"], result["right_unoptimized"]) == ("rewrite", True)


def test_compare_shrinks_a_graph_to_the_nodes_that_fail_together(tmp_path):
    path, report = backend(tmp_path, is_wrong=IN_A_REWRITE), tmp_path / "report.json"
    selection = ["--only", "graph", "--dtype", "int32", "--cases", 150, "--seed", 1]
    refops("compare", "-b", path, *selection, "--json", report, "--out", tmp_path / "out")
    findings = json.loads(report.read_text())["findings"]
    folders = [Path(each["reproducer"]) for each in findings]
    models = (onnx.load(folder / "model.onnx") for folder in folders)
    assert {tuple(sorted(node.op_type for node in each.graph.node)) for each in models} == {
        ("ReduceMax", "Transpose")
    }
    script = [sys.executable, folders[0] / "reproduce.py"]
    assert subprocess.run(script, capture_output=True, check=False).stdout.endswith(b"WRONG\n")
    backend(tmp_path)
    assert subprocess.run(script, capture_output=True, check=False).returncode == 0

    drawn = next(each["case"] for each in results(report) if each["verdict"] == "fail")
    assert "Transpose(" in refops("show", drawn).out


def test_a_baseline_knows_a_graphs_fault(tmp_path):
    path = backend(tmp_path, is_wrong=IN_A_REWRITE)
    run = ["run", "-b", path, "-k", "/transpose_reduce_transpose."]
    assert refops(*run).status == 1
    run += ["--baseline", tmp_path / "known.json"]
    assert refops(*run, "--update-baseline").status == 0
    assert refops(*run).status == 0


def test_pytest_fails_a_graph_with_its_verdict(tmp_path):
    backend(tmp_path, is_wrong=IN_A_REWRITE)
    code = f"""
    import pytest

    @pytest.mark.refops("b.py", k={PATTERN!r})
    def test_it(refops_case):
        refops_case.check()
    """
    done = run_pytest(tmp_path, write(tmp_path / "test_it.py", code))
    assert "1 failed" in done.out
    assert "each node is right alone" in done.out


def test_an_export_has_graphs_only_when_they_are_asked_for(tmp_path):
    selection = ["-k", PATTERN, "-k", "reduce_sum/float32/3x4_over0/onnx13"]
    for name, more in {"plain": [], "graphs": ["--only", "graph"]}.items():
        assert refops("export", tmp_path / name, *selection, *more).status == 0
        sizes = {len(onnx.load(each).graph.node) for each in (tmp_path / name).rglob("model.onnx")}
        assert (3 in sizes) == bool(more)
