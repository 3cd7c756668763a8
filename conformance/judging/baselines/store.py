"""Finding, reading and writing baselines. docs/ci.md gives the format."""

import hashlib
import json
import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, get_args

import msgspec
from msgspec import Struct
from packaging.version import InvalidVersion, Version

from ... import files
from ...backends.spec import Backend
from ...errors import RefopsError
from ...model.outcome import Symptom
from ...model.report import BackendReport
from ...sources.golden import store as golden
from .record import Known, Record

FORMAT = 2
MAX_BASELINE_BYTES = 64 * 2**20
_LINES_NAMED = 4


class _File(Struct, forbid_unknown_fields=True):
    format: int
    backends: dict[str, Any]


class Owner(NamedTuple):
    """The backend that an entry belongs to."""

    identity: str
    spec: str  # It is as it was typed, with any `==VERSION`.
    file: Path | None = None
    built_in_name: str = ""  # A named backend without an entry of its own falls back on this one.

    @classmethod
    def of(cls, backend: Backend) -> "Owner":
        is_file = backend.identity.runtime.lower().endswith(".py")
        file = Path(backend.source).resolve() if is_file else None
        return cls(str(backend.identity), backend.name, file, backend.built_in_name)

    @classmethod
    def of_report(cls, report: BackendReport) -> "Owner":
        file = Path(report.runtime).resolve() if report.runtime.lower().endswith(".py") else None
        return cls(report.runtime, report.name, file)


class Baseline(NamedTuple):
    """The baseline that applies to one backend in one run."""

    known: Known = Known(Record())
    label: str = ""
    built_in: bool = False

    def later_release(self, version: str) -> str:
        """Return the release that a built-in baseline describes, if `version` is an older one."""
        recorded = self.known.record.version
        with suppress(InvalidVersion):
            if self.built_in and Version(version) < Version(recorded):
                return recorded
        return ""

    def notices(self, version: str) -> Iterator[str]:
        recorded = self.known.record.version
        if recorded and recorded != version:
            notice = f"this is version {version}, but the baseline ({self.label}) was recorded with"
            if self.later_release(version):
                yield (
                    f"{notice} {recorded}. Failures marked as new are this older release's, and "
                    f"do not occur in {recorded}; --baseline FILE --update-baseline records them"
                )
            else:
                yield f"{notice} {recorded}"


def find(backend: Backend, given: Path | None, may_be_new: bool = False) -> Baseline:
    path = given or backend.baseline
    if path is None:
        path = _built_in_path(backend, golden.default_directory())
        record = read(path).get(backend.built_in_name) if path and path.exists() else None
        return Baseline(Known(record), "built-in", True) if record else Baseline()
    return find_for(Owner.of(backend), path, may_be_new)


def find_for(owner: Owner, path: Path, may_be_new: bool = False) -> Baseline:
    if may_be_new:
        records = _read_to_update(path)
        keys = (key for key in _keys(records, owner, path) if key in records)
        return Baseline(Known(records.get(next(keys, ""), Record())), str(path))
    if not path.exists():
        raise RefopsError(f"the baseline {path} does not exist; --update-baseline writes it")
    format, records = _read(path)
    keys_to_try = _keys(records, owner, path)
    if format == 1:  # Its keys were the SPEC as typed, whatever the provider or delegate.
        keys_to_try += [owner.spec, owner.spec.partition("==")[0]]
    for key in keys_to_try:
        if key in records:
            return Baseline(Known(records[key]), str(path))
    others = ", ".join(map(repr, records))
    raise RefopsError(
        f"the baseline {path} has no entry {owner.identity!r}"
        + (f", only {others}. If one of those is this backend's, rename it" if records else "")
        + "; --update-baseline adds an entry"
    )


def path_to_update(backend: Backend, given: Path | None) -> Path:
    """It is never a file inside the installation."""
    checkout = golden.checkout_directory()
    path = given or backend.baseline or (checkout and _built_in_path(backend, checkout))
    if not path:
        raise RefopsError(f"--update-baseline needs --baseline FILE for {backend.name}")
    return path


def update(path: Path, owner: Owner, report: BackendReport) -> Known:
    """Read the file anew under a lock, since shards may update it side by side."""
    from filelock import FileLock

    user = hashlib.sha256(bytes(Path.home())).hexdigest()[:16]
    with FileLock(Path(tempfile.gettempdir(), f"refops-baselines-{user}.lock")):
        records = _read_to_update(path)
        keys = _keys(records, owner, path)
        earlier = next((records[key] for key in keys if key in records), Record())
        record = Known(earlier).updated(report.version, report.results)
        write(path, records | {keys[0]: record})
    return Known(record)


def read(path: Path) -> dict[str, Record]:
    return _read(path)[1]


def _read(path: Path) -> tuple[int, dict[str, Record]]:
    """Format 2 only adds keys to format 1, and names each entry by the backend's identity."""
    text, place = files.read_text(path, "the baseline", MAX_BASELINE_BYTES), ""
    try:
        if not text.strip():
            raise ValueError("it is empty; --update-baseline fills it")
        document = json.loads(text, object_pairs_hook=_without_repeats)
        # This refuses half a surrogate pair now, and not after the run.
        msgspec.json.encode(document)
        if isinstance(document, dict) and document.get("format", FORMAT) not in (1, FORMAT):
            raise ValueError(f"it has format {document['format']!r}; this refops reads 1 and 2")
        if isinstance(document, dict) and isinstance(document.get("backends"), list):
            raise ValueError("it is a report of --json; --update-baseline writes a baseline")
        file, records = msgspec.convert(document, _File), {}
        for name, entry in file.backends.items():
            place = f" in the entry {name!r}"
            records[name] = msgspec.convert(entry, Record)
            _without_repeats([(case, 0) for fault in records[name].faults for case in fault.cases])
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        problem = _located(str(error), text)
        raise RefopsError(f"cannot read the baseline {path}{place}: {problem}") from error
    return file.format, records


def write(path: Path, records: dict[str, Record]) -> None:
    document = msgspec.json.encode(_File(FORMAT, dict(sorted(records.items()))))
    files.write(path, msgspec.json.format(document) + b"\n")


def _read_to_update(path: Path) -> dict[str, Record]:
    is_new = not path.exists() or (path.is_file() and not path.stat().st_size)
    return {} if is_new else read(path)


def _located(problem: str, text: str) -> str:
    """Add the lines that hold the key or the value that a message quotes."""
    if quoted := re.match(
        r"(?:Object contains unknown field|Invalid enum value|) ?[`'](.*?)[`']", problem
    ):
        written = f'"{quoted[1]}"'
        lines = [str(n) for n, line in enumerate(text.split("\n"), start=1) if written in line]
        problem += f" (line {', '.join(lines)})" if 0 < len(lines) <= _LINES_NAMED else ""
    if problem.startswith("Invalid enum value") and ".cases" in problem:
        problem += f"; a symptom is one of {', '.join(get_args(Symptom))}"
    return problem


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON would keep the last silently, and an update would then lose the others."""
    for key, times in Counter(key for key, _ in pairs).most_common(1):
        if times > 1:
            raise ValueError(f"{key!r} appears twice")
    return dict(pairs)


def _built_in_path(backend: Backend, folder: Path) -> Path | None:
    if not (backend.runtime and backend.built_in_name):
        return None
    return folder / "baselines" / f"{backend.runtime.name}.json"


def _keys(records: dict[str, Record], owner: Owner, path: Path) -> list[str]:
    """Return the keys under which a backend may be recorded, the best first."""
    identity, release = owner.identity, owner.spec.partition("==")[2]
    if owner.file:  # The same file has another relative path from another working directory.
        same = (key for key in records if key == identity or _file(key, path) == owner.file)
        return [*sorted(same, key=lambda key: key != identity), identity]
    keys = [f"{identity}=={release}", identity] if release else [identity]
    return [*keys, owner.built_in_name] if owner.built_in_name else keys


def _file(name: str, baseline: Path) -> Path | None:
    """Return the file that an entry names, from here or from a folder that holds the baseline."""
    # Unlike Path.is_file, isfile has an answer for a name that no file can have.
    places = (folder / name for folder in (Path.cwd(), *baseline.resolve().parents))
    return next((place.resolve() for place in places if os.path.isfile(place)), None)  # noqa: PTH113
