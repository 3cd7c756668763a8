"""Finding, reading and writing baselines. docs/baselines.md gives the format."""

import hashlib
import json
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from . import files, store
from .backends.spec import Backend
from .baseline import Known, Record
from .errors import RefopsError
from .reports.model import BackendReport

FORMAT = 1
MAX_BASELINE_BYTES = 64 * 2**20


class _File(Struct, forbid_unknown_fields=True):
    format: int
    backends: dict[str, Any]


class Baseline(NamedTuple):
    """The baseline that applies to one backend in one run."""

    known: Known
    label: str = ""
    built_in: bool = False
    notices: tuple[str, ...] = ()


def find(backend: Backend, given: Path | None, alone: bool, may_be_new: bool) -> Baseline:
    """`alone` is whether the run has no other backend."""
    path = given or backend.baseline
    if path is None:
        path = _built_in_path(backend, store.default_directory())
        record = _entry(read(path), backend) if path and path.exists() else None
        return Baseline(Known(record), "built-in", True) if record else Baseline(Known(Record()))
    if not path.exists() and not may_be_new:
        raise RefopsError(f"the baseline {path} does not exist; --update-baseline writes it")
    records = read(path) if path.exists() else {}
    record, notices = _entry(records, backend), []
    if record is None and not may_be_new:
        if alone and len(records) == 1 and not backend.built_in_name:  # its file was renamed
            ((name, record),) = records.items()
            notices.append(f"{path} has no entry {backend.name!r}, so that of {name!r} is used")
        else:
            notices.append(f"{path} has no entry {backend.name!r}, only {[*records]}")
    return Baseline(Known(record or Record()), str(path), False, tuple(notices))


def path_to_update(backend: Backend, given: Path | None) -> Path:
    """Never a file inside the installation."""
    checkout = store.checkout_directory()
    path = given or backend.baseline or (checkout and _built_in_path(backend, checkout))
    if not path:
        raise RefopsError(f"--update-baseline needs --baseline FILE for {backend.name}")
    return path


def update(path: Path, backend: Backend, report: BackendReport) -> Known:
    """Reads the file anew under a lock, since shards may update it side by side."""
    from filelock import FileLock
    from platformdirs import user_runtime_path

    key = hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]
    with FileLock(user_runtime_path("refops", ensure_exists=True) / f"{key}.lock"):
        records = read(path) if path.exists() else {}
        known = Known(_entry(records, backend) or Record())
        record = known.updated(report.version, report.results, bool(report.unstable))
        write(path, records | {_names(backend)[0]: record})
    return Known(record)


def read(path: Path) -> dict[str, Record]:
    place = ""
    try:
        text = files.read_text(path, "the baseline", MAX_BASELINE_BYTES)
        document = json.loads(text, object_pairs_hook=_without_repeats)
        if isinstance(document, dict) and document.get("format", FORMAT) != FORMAT:
            raise ValueError(f"it has format {document['format']!r}; this refops reads {FORMAT}")
        records = {}
        for name, entry in msgspec.convert(document, _File).backends.items():
            place = f" in the entry {name!r}"
            records[name] = msgspec.convert(entry, Record)
            _without_repeats([(case, 0) for fault in records[name].faults for case in fault.cases])
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise RefopsError(f"cannot read the baseline {path}{place}: {error}") from error
    return records


def write(path: Path, records: dict[str, Record]) -> None:
    document = msgspec.json.encode(_File(FORMAT, dict(sorted(records.items()))))
    files.write(path, msgspec.json.format(document) + b"\n")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON would keep the last silently, and an update would then lose the others."""
    for key, times in Counter(key for key, _ in pairs).most_common(1):
        if times > 1:
            raise ValueError(f"{key!r} appears twice")
    return dict(pairs)


def _built_in_path(backend: Backend, golden: Path) -> Path | None:
    if not (backend.runtime and backend.built_in_name):
        return None
    return golden / "baselines" / f"{backend.runtime.name}.json"


def _names(backend: Backend) -> list[str]:
    """Under which a backend may be recorded, the best first. `litert` is `litert:optimized`."""
    name, equals, version = backend.name.partition("==")
    if backend.built_in_name and backend.directory is None:
        name = backend.built_in_name
    return [name + equals + version, backend.name, name, backend.built_in_name]


def _entry(records: dict[str, Record], backend: Backend) -> Record | None:
    return next((records[name] for name in _names(backend) if name in records), None)
