"""The suite's speed beside its peers, its use of cores, and how it grows. Needs POSIX.

python benchmarks/suite.py [rates] [cores] [waits] [plugin] [growth]
python benchmarks/suite.py release PYTHON    # PYTHON has another release of refops installed
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.table import Table

ROUNDS = 3
Row = tuple[str, str, str]
# The main process ends by writing its own CPU time, which leaves out that of its children.
MAIN = """
import atexit, sys, time
from refops_conformance.cli import main
atexit.register(lambda: print(time.process_time(), file=sys.stderr))
main()
"""
SUITE_CASE = """
[[case]]
name = "mean{0}"
format = "onnx"
op = "mean"
dtype = "float32"
shape = [{1}, 7, {2}]
axes = [1]
"""


class Cost(NamedTuple):
    seconds: float
    cpu: float  # It counts the seconds of all processes.
    main_cpu: float
    megabytes: float  # It is that of the largest process.


def refops(*arguments: object, python: str = sys.executable) -> Cost:
    command = [python, "-P", "-c", MAIN, *map(str, arguments)]
    with tempfile.TemporaryDirectory() as outside, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors, cwd=outside)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        errors.seek(0)
        *complaints, main_cpu = errors.read().splitlines()
    if process.returncode not in (0, 1):
        raise SystemExit(f"refops {arguments} could not judge: {complaints}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, float(main_cpu), usage.ru_maxrss / 1024)


def typical(*arguments: object) -> Cost:
    return sorted(refops(*arguments) for _ in range(ROUNDS))[ROUNDS // 2]


def side_by_side(ours: Callable[[], float], theirs: Callable[[], float]) -> list[float]:
    """Return the median of each and of their ratio. Each round measures both."""
    rounds = [(a := ours(), b := theirs(), a / b) for _ in range(ROUNDS)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def compare(cases: int, *more: object) -> Cost:
    return refops("compare", "-b", "onnxruntime", "--seed", 1, "--cases", cases, *more)


def rates(_: Path) -> Iterator[Row]:
    """A run of a few cases gives the start-up, which is left out as it is for the peers."""
    import peers

    from refops_conformance.sources.golden import store

    cases = sum(1 for _ in store.load(store.PACKAGED, lambda format, _: format == "onnx"))
    few = ["--op", "split", "--dtype", "bfloat16"]  # Each worker then imports ml_dtypes too.

    def run(*more: object) -> float:
        whole, start_up = (refops("run", "-b", "onnxruntime", *more, *a).seconds for a in ((), few))
        return cases / (whole - start_up)

    def draw() -> float:
        return 10_000 / (compare(12_000).seconds - compare(2000).seconds)

    for name, ours, beside, theirs in (
        ("run", run, "ONNX's node tests", peers.node_tests()),
        ("run --jobs 1", lambda: run("--jobs", 1), "a bare loop", peers.bare_loop()),
        ("compare", draw, "a Hypothesis loop", peers.hypothesis_loop),
    ):
        our_rate, their_rate, ratio = side_by_side(ours, theirs)
        yield name, f"{our_rate:,.0f} cases/s", f"{ratio:.2f}x {beside} ({their_rate:,.0f})"
    many, some = (compare(cases, "--only", "graph").cpu for cases in (6000, 1000))
    yield "compare --only graph", f"{5000 / (many - some):,.0f} graphs a core second", ""


def cores(_: Path) -> Iterator[Row]:
    for name, cost in (("run", refops("run", "-j2")), ("compare", compare(12_000, "-j2"))):
        yield (
            name,
            f"{cost.cpu:.1f} s of CPU",
            f"{cost.main_cpu / cost.cpu:.0%} in the main process",
        )
    one, two, ratio = side_by_side(
        lambda: compare(12_000, "-j1").seconds, lambda: compare(12_000, "-j2").seconds
    )
    yield "compare, two jobs over one", f"{one:.1f} s and {two:.1f} s", f"{ratio:.2f}x"


def release(scratch: Path, python: str) -> Iterator[Row]:
    def row(name: str, *arguments: object) -> Row:
        ours, theirs, ratio = side_by_side(
            lambda: refops("run", *arguments).seconds, lambda: refops("run", python=python).seconds
        )
        return name, f"{ours:.1f} s", f"{ratio:.2f}x the other release's {theirs:.1f} s"

    shared = golden_data_in_common(scratch, python)
    yield row("the default run")
    yield row("the cases of both", "--golden", shared)
    if sys.platform == "linux":
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        yield row("those on one core", "--golden", shared)


def golden_data_in_common(scratch: Path, python: str) -> Path:
    """Write our golden data for the cases that the other release runs too."""
    from refops_conformance.sources.golden import store

    report, folder = scratch / "report.json", scratch / "golden"
    refops("run", "--json", report, python=python)
    backends = json.loads(report.read_bytes())["backends"]
    ids = {result["case"] for backend in backends for result in backend["results"]}
    entries = store.load(store.PACKAGED, lambda *_: True)
    store.write_entries(folder, (entry for entry in entries if entry.case.id in ids))
    return folder


def waits(scratch: Path) -> Iterator[Row]:
    for arguments in (
        "--help",
        "show reduce_mean/qint8/1x4_over0/tflite.axes0.keep1",
        "run -b onnxruntime --op mean",
        "run -b litert --op mean",
        "run --budget 500",
        "run",
        "compare -b onnxruntime --seed 1",
    ):
        cost = typical(*arguments.split())
        yield arguments, f"{cost.seconds:.2f} s", f"{cost.megabytes:.0f} MB"
    cost = refops("golden", "regenerate", "--dir", scratch / "golden")
    yield "golden regenerate", f"{cost.seconds:.2f} s", f"{cost.megabytes:.0f} MB"


def plugin(scratch: Path) -> Iterator[Row]:
    """The same cases as pytest tests, beside as many tests that do nothing."""
    from refops_conformance.sources.golden import store

    def seconds(code: str) -> float:
        (scratch / "test_it.py").write_text(f"import pytest\n{code}\n")
        start = time.perf_counter()
        command = [sys.executable, "-m", "pytest", "-q", "test_it.py"]
        subprocess.run(command, cwd=scratch, check=True, capture_output=True)
        return time.perf_counter() - start

    everything = sum(1 for _ in store.load(store.PACKAGED, lambda format, _: format == "onnx"))
    for count, keywords in ((100, "budget=100"), (everything, "")):
        marker = f'@pytest.mark.refops("onnxruntime", {keywords})'
        ours = seconds(f"{marker}\ndef test(refops_case): refops_case.check()")
        empty = seconds(f'@pytest.mark.parametrize("i", range({count}))\ndef test(i): pass')
        yield (
            f"pytest, {count:,} cases",
            f"{ours:.1f} s",
            f"{ours / empty:.1f}x as many empty tests",
        )


def growth(scratch: Path) -> Iterator[Row]:
    """Each row sets some work against ten times as much."""
    import numpy as np

    from refops_conformance.formats import model_of
    from refops_conformance.model.tensor import Tensor
    from refops_conformance.ops.building import one_op

    def suite(times: int) -> Cost:
        cases = (SUITE_CASE.format(i, 1 + i % 3, 1 + i % 97) for i in range(500 * times))
        (scratch / "suite.toml").write_text("format = 1\n" + "".join(cases))
        return refops("run", "-b", "onnxruntime", "--suite", scratch / "suite.toml")

    def tensor(times: int) -> Cost:
        shape = (1000 * times, 10_000)
        case = one_op("reduce_mean", "onnx", Tensor("float32", shape, "1"), opset=18, axes=(1,))
        model, path = scratch / "model.onnx", scratch / "input.npy"
        model.write_bytes(model_of(case).content)
        np.save(path, np.random.default_rng(0).random(shape, np.float32))
        return refops("compare", "-b", "onnxruntime", "--model", model, "--input", path)

    for name, measure in (("a suite of 5,000 cases", suite), ("--input of 10^8 floats", tensor)):
        small, large = measure(1), measure(10)
        yield (
            name,
            f"{large.seconds:.1f} s, {large.seconds / small.seconds:.1f}x a tenth",
            f"{large.megabytes:.0f} MB, {large.megabytes / small.megabytes:.1f}x a tenth",
        )


PARTS = {part.__name__: part for part in (rates, cores, waits, plugin, growth)}


def show(part: Callable[..., Iterator[Row]], *arguments: str) -> None:
    table = Table(part.__name__, "", "", box=None)
    with tempfile.TemporaryDirectory() as folder:
        for row in part(Path(folder), *arguments):
            table.add_row(*row)
    Console(width=120).print(table)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["release", python]:
            show(release, python)
        case [name]:
            show(PARTS[name])
        case names:  # A child's peak memory counts its parent's, so each part starts small.
            for name in names or PARTS:
                subprocess.run([sys.executable, __file__, name], check=True)
