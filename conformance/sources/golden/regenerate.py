"""Makes the golden data from the corpus, and checks stored data against it."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from ... import files
from ...errors import RefopsError
from ...formats import FORMATS
from ...jobs import Jobs, available_cores
from ...ops import OPS
from ...oracle.expect import expect
from .. import corpus
from . import store
from .entry import FORMAT, GoldenEntry, encode

Lines = dict[str, str]  # They are by case id.


class Discrepancy(NamedTuple):
    state: Literal["stale", "missing", "damaged", "extra"]
    subject: str  # It is a case id, or a place in a file.


def regenerate(directory: Path) -> int:
    """Return the number of cases. Files that would not change are left alone."""
    store.require_ours(directory, (store.file_of(each, op) for each in FORMATS for op in OPS))
    generated = _generate()
    for name, lines in generated.items():
        if any(_compare(directory / name, lines)):
            store.write_cases(directory / name, list(lines.values()))
    store.write_manifest(directory, generated)
    return sum(map(len, generated.values()))


def check(directory: Path) -> list[Discrepancy]:
    if not directory.is_dir():
        raise RefopsError(f"the golden folder {directory} does not exist")
    generated = _generate()
    try:
        current = store.listed_files(directory) == sorted(generated)
        discrepancies = [] if current else [Discrepancy("stale", store.MANIFEST)]
    except RefopsError as error:
        discrepancies = [Discrepancy("damaged", str(error))]
    for name, lines in generated.items():
        discrepancies += _compare(directory / name, lines)
    return discrepancies


def _generate() -> dict[str, Lines]:
    generated: dict[str, Lines] = defaultdict(dict)
    with Jobs(available_cores()) as jobs:
        for name, case_id, line in jobs.spread(_lines_of, corpus.parts()):
            assert case_id not in generated[name], f"two cases have the id {case_id}"
            generated[name][case_id] = line
    return {name: dict(sorted(lines.items())) for name, lines in sorted(generated.items())}


def _lines_of(part: corpus.Part) -> Iterator[tuple[str, str, str]]:
    for case in part():
        yield store.file_of(case.format, case.op), case.id, encode(case, expect(case))


def _compare(path: Path, wanted: Lines) -> Iterator[Discrepancy]:
    """A file that agrees with its own checksum is stale where it differs; any other, damaged."""
    try:
        header, *lines = files.read_text(path, "the golden file").strip().split("\n")
    except RefopsError as error:
        yield Discrepancy("damaged" if path.exists() else "missing", str(error))
        yield from (Discrepancy("missing", case_id) for case_id in wanted)
        return
    if header == store.header_line(lines) and lines == list(wanted.values()):
        return
    whole = [n for n in range(1, FORMAT + 1) if header == store.header_line(lines, n)]
    intact, file_format = bool(whole), next(iter(whole), FORMAT)
    unseen = dict(wanted)
    for number, line in enumerate(lines, start=2):
        try:
            case_id = GoldenEntry(line, path.parent.name, file_format).case.id
        except RefopsError:
            yield Discrepancy("damaged", f"{path}, line {number}")
            continue
        if case_id not in unseen:
            yield Discrepancy("extra", case_id)
        elif unseen.pop(case_id) != line:
            yield Discrepancy("stale" if intact else "damaged", case_id)
    yield from (Discrepancy("missing", case_id) for case_id in unseen)
    yield Discrepancy("stale" if intact else "damaged", str(path))
