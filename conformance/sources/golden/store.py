"""The golden files: a header line, then one case a line. docs/corpus.md gives the format."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

import refops_golden

from ... import files
from ...errors import RefopsError
from .entry import FORMAT, GoldenEntry

MANIFEST = "manifest.json"
PACKAGED = Path(refops_golden.__file__).parent

T = TypeVar("T")


class Header(Struct):
    format: int
    cases: int = 0
    sha256: str = ""  # It is that of the other lines.


class GoldenManifest(Struct):
    format: int
    files: list[str]
    sha256: str  # It is that of their names, so that none drops out unnoticed.


def checkout_directory() -> Path | None:
    """Return golden/ of the refops checkout that holds the working directory, if there is one."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / "refops" / "reduce.py").is_file() and (folder / "golden").is_dir():
            return folder / "golden"
    return None


def default_directory() -> Path:
    return checkout_directory() or PACKAGED


def file_of(format: str, op: str) -> str:
    return f"cases/{format}/{op}.jsonl"


def listed_files(directory: Path) -> list[str]:
    path = directory / MANIFEST
    manifest = _decode(GoldenManifest, files.read_text(path, "the golden manifest"), path)
    if manifest.sha256 != header_of(manifest.files).sha256:
        raise RefopsError(f"the golden manifest {path} was changed; regenerate the golden data")
    return manifest.files


def require_ours(directory: Path, names: Iterable[str]) -> None:
    """A runtime's repository may have golden files of its own, under the very same names."""
    paths = [path for name in names if (path := directory / name).exists()]
    foreign = [path for path in paths if not _starts_as_ours(path)]
    manifest = directory / MANIFEST
    try:
        _decode(GoldenManifest, files.read_text(manifest, "the golden manifest"), manifest)
    except RefopsError as error:
        # Beside our own cases, it is ours and only damaged, unless it is some other JSON.
        is_damaged = len(foreign) < len(paths) and not _is_foreign_json(manifest)
        if manifest.exists() and not is_damaged:
            raise RefopsError(f"{error}; move it, or name another folder") from error
        if foreign and len(foreign) == len(paths):
            raise RefopsError(f"{foreign[0]} is not golden data of refops") from error


def load(directory: Path, wanted: Callable[[str, str], bool]) -> Iterator[GoldenEntry]:
    """Yield the cases of each file whose format and op are wanted. Damaged data judges nobody."""
    for name in listed_files(directory):
        path = directory / name
        if wanted(path.parent.name, path.stem):
            first, *lines = files.read_text(path, "the golden file").strip().split("\n")
            header = _decode(Header, first, path)
            entries = [GoldenEntry(line, path.parent.name, header.format) for line in lines]
            is_intact = header == header_of(lines, header.format)
            if not is_intact or any(file_of(e.case.format, e.case.op) != name for e in entries[:1]):
                raise RefopsError(
                    f"the golden file {path} was changed or cut short; "
                    f"`refops golden check --dir {directory}` names the cases"
                )
            yield from entries


def find(directory: Path, text: str) -> GoldenEntry:
    """Return the case with this id, or the only one whose id holds this text."""
    ops = {Path(name).stem for name in listed_files(directory)}
    ops = ops & {text.strip().lower().partition("/")[0]} or ops
    return matching({each.case.id: each for each in load(directory, lambda _, op: op in ops)}, text)


def matching(by_id: dict[str, T], text: str) -> T:
    text = text.strip().lower()
    matches = [each for each in by_id if each.lower() == text]
    matches = matches or [each for each in by_id if text in each.lower()]
    if len(matches) == 1:
        return by_id[matches[0]]
    problem = f"{len(matches)} cases match {text!r}" if matches else f"there is no case {text!r}"
    if similar := matches[:10] or get_close_matches(text, by_id, cutoff=0.85):
        problem = "\n  ".join([f"{problem}; try one of", *similar])
    raise RefopsError(problem)


def digest(directory: Path) -> str:
    """Return that of all the golden data, from the checksum in each header."""
    total = hashlib.sha256()
    for name in listed_files(directory):
        files.require_file(directory / name, "the golden file", files.MAX_TEXT_BYTES)
        total.update(_header_in(directory / name).sha256.encode())
    return total.hexdigest()[:16]


def header_of(lines: list[str], format: int = FORMAT) -> Header:
    return Header(format, len(lines), hashlib.sha256("\n".join(lines).encode()).hexdigest())


def header_line(lines: list[str], format: int = FORMAT) -> str:
    return msgspec.json.encode(header_of(lines, format)).decode()


def write_entries(directory: Path, entries: Iterable[GoldenEntry]) -> None:
    """Write golden data that holds only these entries, which have the current format."""
    lines = defaultdict(list)
    for entry in entries:
        lines[file_of(entry.format, entry.case.op)].append(entry.line)
    for name, own in lines.items():
        write_cases(directory / name, own)
    write_manifest(directory, lines)


def write_cases(path: Path, lines: list[str]) -> None:
    files.write(path, "\n".join([header_line(lines), *lines, ""]))


def write_manifest(directory: Path, names: Iterable[str]) -> None:
    manifest = GoldenManifest(FORMAT, sorted(names), header_of(sorted(names)).sha256)
    text = msgspec.json.format(msgspec.json.encode(manifest))
    files.write(directory / MANIFEST, text + b"\n")


def _header_in(path: Path) -> Header:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return _decode(Header, file.readline(1024), path)


def _starts_as_ours(path: Path) -> bool:
    try:
        return bool(_header_in(path).sha256)
    except RefopsError:
        return False


def _is_foreign_json(path: Path) -> bool:
    try:
        document = msgspec.json.decode(files.read_text(path, "the golden manifest"))
    except (RefopsError, msgspec.DecodeError, RecursionError):
        return False
    return not isinstance(document, dict) or "sha256" not in document


def _decode(kind: type[T], text: str, path: Path) -> T:
    try:
        number = msgspec.json.decode(text, type=Header).format
        if not 1 <= number <= FORMAT:
            raise RefopsError(f"{path} has format {number}; this refops reads 1 to {FORMAT}")
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise RefopsError(f"{path} is not golden data of refops: {error}") from error
