"""A folder for each case, and a manifest of them all."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from refops.dtypes import Array, kind_of
from refops.intervals import Accepted

from ..backends.adapters import _folder
from ..errors import RefopsError
from ..judging.judge import same_bytes
from ..model.expected import Expected
from ..model.tensor import name_of
from . import manifest
from .cases import Exported

_STAGE = "unfinished-export"


def write(target: Path, cases: Iterable[Exported], origin: manifest.Origin) -> None:
    """Nothing is in its place until all is written, and the manifest comes last."""
    target.mkdir(parents=True, exist_ok=True)
    if occupant := min(target.iterdir(), default=None):
        raise RefopsError(
            f"{target} is not empty (it holds {occupant.name}); name a new folder, or empty it"
        )
    stage = target / _STAGE
    stage.mkdir()
    try:
        manifest.write(stage, origin, [_write_case(stage, each) for each in cases])
        for path in sorted(stage.iterdir(), key=Path.is_file):
            path.rename(target / path.name)
    except OSError as error:
        raise RefopsError(f"cannot write the export in {target}: {error.strerror}") from error
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _write_case(stage: Path, each: Exported) -> manifest.ListedCase:
    case, expected, (model, inputs, _), node = each
    name = each.folder()
    folder = stage / name
    folder.parent.mkdir(exist_ok=True)
    _folder.write(folder, model, inputs, node)
    if case.format == "onnx" and expected.is_certain:
        _write_for_stock_runners(folder, each)
    return manifest.ListedCase(
        id=case.id,
        folder=name,
        format=case.format,
        opset=case.opset,
        op=case.op,
        model=f"model.{case.format}",
        must_refuse=not expected.outputs,
        advisory=each.advisory,
        same_bytes=expected.same_bytes,
        why=expected.doubt or expected.why,
        habit=expected.convention,
        inputs=[
            manifest.ListedInput(name_of(array.dtype), array.shape, f"input_{index}.bin")
            for index, array in enumerate(inputs)
        ],
        outputs=[_write_output(folder, index, expected) for index in range(len(expected.outputs))],
    )


def _write_output(folder: Path, index: int, expected: Expected) -> manifest.ListedOutput:
    def written(role: str, array: Array) -> str:
        name = f"{role}_{index}.bin"
        (folder / name).write_bytes(_folder.to_raw(array))
        return name

    accepted = expected.outputs[index]
    value = accepted.value
    exact = written("expected", value)
    lo, hi = (
        exact if same_bytes(end, value) else written(role, end)
        for role, end in (("lo", accepted.lo), ("hi", accepted.hi))
    )
    has_nan = not expected.same_bytes and kind_of(value.dtype) == "float" and np.isnan(value).any()
    nan = written("nan", np.isnan(value)) if has_nan else None
    doubtful = written("doubtful", expected.doubtful[index]) if expected.doubtful else None
    return manifest.ListedOutput(name_of(value.dtype), value.shape, exact, lo, hi, nan, doubtful)


def _write_for_stock_runners(folder: Path, each: Exported) -> None:
    from onnx import load_model_from_string

    outputs, graph = each.expected.outputs, load_model_from_string(each.model.content).graph
    _folder.write_protos(folder, "output", [output.value for output in outputs], graph.output)
    tolerances = {
        "rtol": 0,
        "atol": 0 if each.expected.same_bytes else max(map(_widest_error, outputs)),
    }
    (folder / "data.json").write_text(json.dumps(tolerances))


def _widest_error(accepted: Accepted) -> float:
    """ONNX's runner has one tolerance a case. With its default, it would blame correct results."""
    value, lo, hi = (array.astype(np.float64) for array in accepted)
    with np.errstate(invalid="ignore", over="ignore"):
        return float(np.nan_to_num([value - lo, hi - value]).max(initial=0))
