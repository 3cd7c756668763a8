"""From a user's whole model to its graph.

Shape inference is native code that a damaged model can crash or stall, so it gets a process.
"""

import mmap
import pickle
import subprocess
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from .. import files
from ..errors import RefopsError
from ..text import one_line
from .dimensions import Dimensions
from .graph import ModelGraph, Observations, Probe

MAX_MODEL_BYTES = 64 * 2**30
MAX_SECONDS = 300
_FOREIGN = {
    b"version https://git-lfs": "a Git LFS pointer",
    b"PK\x03\x04": "a zip archive",
    b"\x1f\x8b": "a gzip archive",
}


def read_graph(path: Path, dimensions: Dimensions, observed: Observations) -> ModelGraph:
    """`observed` has what a run showed of the tensors that an earlier reading left unknown."""
    files.require_file(path, "the model", MAX_MODEL_BYTES)
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=pickle.dumps((path, dimensions, observed)),
            capture_output=True,
            timeout=MAX_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise RefopsError(f"reading {path} takes more than the limit of {MAX_SECONDS} s") from None
    if child.returncode:
        raise RefopsError(f"{path} is damaged or too large: the process that read it died")
    answer: ModelGraph | RefopsError = pickle.loads(child.stdout)
    if isinstance(answer, RefopsError):
        raise answer
    return answer


def read_here(path: Path, dimensions: Dimensions, observed: Observations) -> ModelGraph:
    """Do the same in this process."""
    try:
        if not path.stat().st_size:
            raise RefopsError(f"the model {path} is empty")
        with path.open("rb") as file:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as error:
        raise RefopsError(f"cannot read the model {path}: {error.strerror}") from error
    for start, what in _FOREIGN.items():
        if content[: len(start)] == start:
            raise RefopsError(f"{path} is {what}, not an ONNX or TFLite model")
    format = "tflite" if content[4:8] == b"TFL3" else "onnx"
    reader = import_module(f".{format}.reader", __package__)
    try:
        graph: ModelGraph = reader.read(content, path, dimensions, observed)
    except RefopsError:
        raise
    except Exception as error:  # The formats' libraries raise many kinds on damaged input.
        what = "a damaged TFLite model" if format == "tflite" else "damaged, or not ONNX or TFLite"
        raise RefopsError(f"{path} is {what}: {one_line(str(error))[:400]}") from error
    return graph


def probe_for(path: Path, graph: ModelGraph, shapes: Sequence[str], values: Sequence[str]) -> Probe:
    """Return the probe for the shapes of some tensors, and the values of others."""
    module = import_module(f".{graph.format}.probe", __package__)
    places = [[graph.observable[name] for name in names] for names in (shapes, values)]
    return Probe(module.patches(path, *places), *places)


def _serve() -> None:
    answer: ModelGraph | RefopsError
    try:
        answer = read_here(*pickle.load(sys.stdin.buffer))
    except RefopsError as error:
        answer = error
    pickle.dump(answer, sys.stdout.buffer)


if __name__ == "__main__":
    _serve()
