"""Runs pytest on small projects, as their authors would."""

from xml.etree import ElementTree

import pytest
from export.support import copy_of_examples, example, posix_only, shell
from harness import ROOT, refops, results, run_pytest, seeded, write

FEW = ["--op", "max", "--dtype", "int32", "--max-elements", "24", "--max-nodes", 1]
KEYWORDS = "op=['max'], dtype='int32', max_elements=24, max_nodes=1"
FAULTY = """
def run(model, inputs, node):
    fault = {faults!r}.get(node["id"])
    if fault == "crash":
        os._exit(3)
    if fault == "unsupported":
        raise NotImplementedError("gone")
    outputs = correct(model, inputs)
    return [outputs[0] ^ 1] if fault == "wrong" else outputs
"""


def marked(path, arguments, body="refops_case.check()"):
    path.parent.mkdir(exist_ok=True)
    text = f"@pytest.mark.refops({arguments})\ndef test_it(refops_case):\n    {body}\n"
    return write(path, f"import pathlib, pytest\n{text}")


def outcomes(folder):
    """By case id: the verdict, what pytest made of it, and the message."""
    found = {}
    for test in ElementTree.parse(folder / "junit.xml").iter("testcase"):
        verdict = test.find(".//property[@name='refops_verdict']").get("value")
        end = next((child for child in test if child.tag != "properties"), None)
        name = "passed" if end is None else end.get("type", end.tag).removeprefix("pytest.")
        message = "" if end is None else end.get("message")
        found[test.get("name").removeprefix("test_it[")[:-1]] = verdict, name, message
    return found


@pytest.fixture(scope="module")
def passing(tmp_path_factory):
    """The ids of cases that pass, and have a result to get wrong."""
    folder = tmp_path_factory.mktemp("clean")
    backend = seeded(folder / "b.py", "def run(m, x): assert x[0].size; return correct(m, x)")
    refops("run", "-b", backend, *FEW, "--valid-only", "--json", folder / "r.json")
    return [each["case"] for each in results(folder / "r.json") if each["verdict"] == "pass"]


@pytest.mark.parametrize(("more", "strict"), [([], False), (["-n", "2"], True)])
def test_verdicts_are_those_of_refops_run(tmp_path, passing, more, strict):
    known, worse, fixed, new, crashing, lost, absent = passing[:7]
    before = dict.fromkeys([known, worse, fixed], "wrong") | {absent: "unsupported"}
    after = dict.fromkeys([known, new], "wrong") | dict.fromkeys([worse, crashing], "crash")
    after |= dict.fromkeys([lost, absent], "unsupported")
    command = ["run", "-b", "b.py", *FEW, "--baseline", "known.json", "--json", "r.json"]
    seeded(tmp_path / "b.py", FAULTY.format(faults=before))
    refops(*command, "--update-baseline", cwd=tmp_path)
    seeded(tmp_path / "b.py", FAULTY.format(faults=after))
    refops(*command, cwd=tmp_path)
    marked(tmp_path / "test_a.py", f"'b.py', {KEYWORDS}, baseline='known.json', strict={strict}")

    run, found = run_pytest(tmp_path, *more), outcomes(tmp_path)
    assert run.status == 1
    assert {case: each[0] for case, each in found.items()} == {
        each["case"]: each["verdict"] for each in results(tmp_path / "r.json")
    }
    failed = {case for case, each in found.items() if each[1] == "failure"}
    assert failed == {worse, new, crashing, lost} | ({fixed} if strict else set())
    assert (found[known][1], found[absent][1]) == ("xfail", "skip")
    assert "worse than the baseline" in found[worse][2]
    assert "worked in the baseline" in found[lost][2]
    assert f"refops show {new} -b b.py" in found[new][2]
    assert strict or f"fixed, but in the baseline: {fixed}" in run.out


def test_a_failure_that_does_not_repeat_is_not_blamed_on_its_case(tmp_path, passing):
    code = f"""
    seen = []
    def run(model, inputs, node):
        seen.append(node["id"])
        outputs = correct(model, inputs)
        return [outputs[0] ^ 1] if seen[1:] and node["id"] == {passing[3]!r} else outputs
    """
    seeded(tmp_path / "b.py", code)
    test = marked(tmp_path / "test_a.py", f"'b.py', {KEYWORDS}")
    assert run_pytest(tmp_path, *(f"{test}::test_it[{case}]" for case in passing[:5])).status == 1
    verdict, outcome, message = outcomes(tmp_path)[passing[3]]
    assert (verdict, outcome) == ("pass", "failure")
    assert "an earlier case corrupts the backend" in message


@pytest.mark.parametrize(
    ("code", "body", "more"),
    [
        ("def run(*_): raise NotImplementedError", "refops_case.check()", []),
        ("def run(*_): raise NotImplementedError", "refops_case.check()", ["-n", "2"]),
        ("", "pass", []),
    ],
)
def test_running_no_valid_case_is_not_green(tmp_path, code, body, more):
    seeded(tmp_path / "b.py", code)
    marked(tmp_path / "test_a.py", f"'b.py', {KEYWORDS}", body)
    run = run_pytest(tmp_path, *more)
    assert run.status == 1
    assert "refops judged no valid case on b.py" in run.out


def test_a_mistake_in_the_marker_is_named(tmp_path):
    mistakes = {
        "'absent.py'": "the backend file absent.py does not exist",
        "'broken.py'": "cannot start: ModuleNotFoundError",
        "'b.py', op='meen'": "there is no op 'meen'",
        "'b.py', ops=['mean']": "unknown field `ops`",
        "'b.py', max_rank='2'": "$.max_rank",
        "'b.py', op='any', dtype='int8'": "no valid case",
        "'b.py', baseline='absent.json'": "--update-baseline writes it",
        "'b.py', arithmetic='mine'": "the arithmetics are exact",
        "": "takes one SPEC",
    }
    seeded(tmp_path / "b.py")
    write(tmp_path / "broken.py", "import a_missing_runtime")
    for index, arguments in enumerate(mistakes):
        marked(tmp_path / f"test_{index}.py", arguments)
    write(tmp_path / "test_z.py", "import pytest\n@pytest.mark.refops('b.py')\ndef test_z(): pass")
    run = run_pytest(tmp_path)
    assert run.status == 2
    assert [words for words in [*mistakes.values(), "no refops_case"] if words not in run.out] == []
    assert "marked.py" not in run.out


def test_paths_start_from_the_test_file_or_the_root(tmp_path, passing):
    write(tmp_path / "pyproject.toml", "[tool.refops.backends.mine]\nspec = 'top.py'\n")
    write(tmp_path / "pytest.ini", "[pytest]\n")
    specs = ["'top.py'", "'top'", "'mine'", "'beside.py'", "pathlib.Path('beside.py')"]
    for index, spec in enumerate([*specs, "'onnxruntime'"]):
        marked(tmp_path / "tests" / f"test_{index}.py", f"{spec}, {KEYWORDS}, k={passing[0]!r}")
    seeded(tmp_path / "top.py")
    seeded(tmp_path / "tests" / "beside.py")
    (tmp_path / "elsewhere").mkdir()
    run = run_pytest(tmp_path / "elsewhere", "../tests", "-k", passing[0])
    assert run.status == 0, run.out
    assert run.out.splitlines()[0].startswith("......")


def test_other_projects_load_nothing_heavy_and_keep_their_own_packages(tmp_path, passing):
    for name in ("conformance", "golden"):
        (tmp_path / name).mkdir()
        write(tmp_path / name / "__init__.py", "MINE = True")
    own = """
    import sys, conformance, golden
    def test_own():
        assert conformance.MINE and golden.MINE
        assert sorted(name for name in sys.modules if name.startswith(("refops", "numpy"))) == [
            "refops_conformance", "refops_conformance.pytest", "refops_conformance.pytest.plugin"]
    """
    write(tmp_path / "conformance" / "test_own.py", own)
    assert run_pytest(tmp_path).status == 0
    seeded(tmp_path / "conformance" / "b.py")
    test = marked(tmp_path / "conformance" / "test_a.py", f"'b.py', {KEYWORDS}")
    run = run_pytest(tmp_path, test, "-k", passing[0])
    assert run.status == 0, run.out


@posix_only
def test_the_pages_example_is_green_on_a_known_fault(tmp_path):
    shown = example("mark.refops", "python", "ci.md")
    assert shown == (ROOT / "examples" / "pytest" / "test_conformance.py").read_text()
    out = shell(example("pytest -q", page="ci.md"), copy_of_examples(tmp_path) / "pytest")
    assert "xfailed" in out.splitlines()[-1]
