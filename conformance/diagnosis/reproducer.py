"""A folder for a bug report: the model, its tensors, and a script that needs only the runtime."""

import ast
import io
import platform
from collections.abc import Iterator
from pathlib import Path

import jinja2
import numpy as np

from refops.dtypes import Array, is_numpy_type

from .. import files
from ..backends import adapters
from ..backends.runner import extras_of
from ..formats import model_of
from ..judging import describe
from ..judging.examiner import runs_for
from ..judging.session import Session
from ..model.expected import Expected
from ..model.outcome import Trial
from ..model.tensor import name_of
from ..text import printable
from . import legality
from .grouping import UNKNOWN

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters["python"] = ascii  # Whatever a user or a backend wrote stays a literal.
_ADAPTERS = Path(adapters.__file__).parent
_VALUES_SHOWN = 32
_HAPPENED = {
    "off-by-one": "The model below gives a result that is one quantization step off.",
    "wrong-value": "The model below gives a wrong result, without any error.",
    "wrong-form": "The model below gives outputs of the wrong type, shape or number.",
    "refused": "The model below is valid, but it is refused.",
    "accepted": "The model below is invalid, but it runs.",
    "crash": "The model below ends the process.",
    "timeout": "The model below does not finish.",
}


def write(folder: Path, trial: Trial, session: Session, summary: str) -> None:
    """The script calls a copy of the adapter, so it runs the backend exactly as refops did."""
    case, expected, backend = trial.case, trial.expected, session.backend
    model, inputs, _ = model_of(case)
    files.write(folder / f"model.{case.format}", model)
    tensors = {f"input_{i}": array for i, array in enumerate(inputs)}
    tensors |= {f"got_{i}": array for i, array in enumerate(trial.outcome.outputs)}
    readings = list(_readings(expected))
    tensors |= {name: x for reading in readings for each in reading for name, x in each.items()}
    earlier = None
    for before in runs_for(case, expected, backend)[:-1]:
        model, given, _ = model_of(before)
        files.write(folder / f"earlier.{case.format}", model)
        tensors |= {f"earlier_input_{i}": array for i, array in enumerate(given)}
        earlier = {"inputs": len(given), "extras": extras_of(before, session.description.extras)}
    for name, array in tensors.items():
        files.write(folder / f"{name}.npy", _npy(array))
    own = [backend.source[1:]] if backend.source.startswith(".") else []
    for source in _with_imports(["__init__", "_loading", "_serve", *own]):
        files.write(folder / "adapters" / source.name, source.read_bytes())
    script = _TEMPLATES.get_template("reproduce.py.jinja").render(
        case=case,
        expected=expected,
        backend=backend,
        directory=str(backend.directory or Path.cwd()),
        extras=extras_of(case, session.description.extras),
        functions=session.description.functions,
        inputs=len(inputs),
        earlier=earlier,
        readings=[[list(each) for each in reading] for reading in readings],
        dtypes={name: name_of(array.dtype) for name, array in tensors.items()},
        refusal_is_right=expected.refusal != "forbidden",
        acceptance_is_wrong=trial.judgement.symptom == "accepted",
        timeout=session.criteria.timeout,
    )
    files.write(folder / "reproduce.py", script)
    needs_ml_dtypes = any(
        x.dtype != object and not is_numpy_type(x.dtype) for x in tensors.values()
    )
    files.write(folder / "README.txt", _bug_report(trial, session, summary, needs_ml_dtypes))


def _readings(expected: Expected) -> Iterator[list[dict[str, Array]]]:
    """Yield each accepted reading of the model: for each output, its arrays by their file."""
    for prefix, outputs in (("", expected.outputs), ("other_", expected.other_reading)):
        masks = () if prefix else expected.doubtful
        reading = [
            {f"{prefix}{name}_{index}": array for name, array in output._asdict().items()}
            | {f"{prefix}doubtful_{index}": masks[index] if masks else np.array(False)}
            for index, output in enumerate(outputs)
        ]
        if reading or not prefix:
            yield reading


def _with_imports(names: list[str]) -> Iterator[Path]:
    """Yield these adapter modules, and the others that they import."""
    for name in names:
        source = _ADAPTERS / f"{name}.py"
        yield source
        for node in ast.walk(ast.parse(source.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.level:
                imported = [node.module] if node.module else [each.name for each in node.names]
                names += [each for each in imported if each not in names]


def _bug_report(trial: Trial, session: Session, summary: str, needs_ml_dtypes: bool) -> str:
    """It reads as plain text and as Markdown, and its first line is a title."""
    backend, description, judgement = session.backend, session.description, trial.judgement
    runtime = f"{backend.identity} {description.version}"
    rows = [
        ("runtime", runtime),
        ("options", ", ".join(f"{key}={value}" for key, value in backend.options.items())),
        ("device", description.device),
        ("system", f"{platform.system()} on {description.machine}"),
        *describe.in_full(trial.case, trial.expected, _VALUES_SHOWN),
        ("got", describe.got(trial.outcome, _VALUES_SHOWN)),
        (judgement.verdict, judgement.detail if trial.outcome.kind == "ran" else ""),
        *legality.rows(trial, backend.precision),
    ]
    summary = summary.replace(f", {UNKNOWN}", "")
    return _TEMPLATES.get_template("README.txt.jinja").render(
        title=printable(f"{runtime}: {summary}"),
        happened=_HAPPENED[judgement.symptom or "wrong-value"],
        rows=describe.aligned((label, printable(text)) for label, text in rows),
        needs="the runtime, NumPy and ml_dtypes" if needs_ml_dtypes else "the runtime and NumPy",
        format=trial.case.format,
        has_outputs=bool(trial.outcome.outputs),
        is_valid=trial.expected.valid,
    )


def _npy(array: Array) -> bytes:
    """Write no pickles, which nobody should load from a bug report."""
    if array.dtype == object:
        array = array.astype(str)
    elif not is_numpy_type(array.dtype):
        array = array.view(f"V{array.itemsize}")
    content = io.BytesIO()
    np.save(content, array, allow_pickle=False)
    return content.getvalue()
