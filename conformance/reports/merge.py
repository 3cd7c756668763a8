"""Many reports into one: the shards of a run join, and all else stands side by side."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import islice, zip_longest
from typing import NamedTuple, TypeVar

from msgspec.structs import asdict, replace

from ..diagnosis import fingerprint
from ..errors import RefopsError
from ..model.report import FORMAT, BackendReport, Conditions, Report
from .reading import repeated_case

T = TypeVar("T")

_NAMED = 8  # A message names this many missing shards.


class _Part(NamedTuple):
    """One backend in one file."""

    file: str
    shard: tuple[int, int]
    run: Conditions
    backend: BackendReport

    def identity(self) -> dict[str, str]:
        """Return what the shards of a run share. Not the CPU: CI hands out whichever it has."""
        return {
            "name": self.backend.runtime,
            "version": self.backend.version,
            "architecture": self.backend.machine,
            "backend options": shlex.join(self.backend.arguments),
            "number of shards": str(self.shard[1]),
            "filters": shlex.join(self.run.filters),
            "arithmetic": self.run.arithmetic,
            "demand for refusals": str(self.run.require_refusal),
            "golden digest": self.run.golden,
            "refops version": self.run.refops,
        }


def merge(reports: Mapping[str, Report], strict: bool = False) -> Report:
    """`reports` are by the name of their file."""
    parts = [
        _Part(file, report.shard or (1, 1), report.conditions_of(backend), backend)
        for file, report in reports.items()
        for backend in report.backends
    ]
    columns = []
    for shards in _runs(parts):
        _require_whole(shards, parts)
        columns.append(_joined(sorted(shards, key=lambda part: part.shard), strict))
    for namesakes in _split(columns, lambda part: (part.backend.runtime, part.backend.version)):
        _tell_apart(namesakes)
    runs = [asdict(column.run) for column in columns]
    shared = {key: value for key, value in runs[0].items() if all(r[key] == value for r in runs)}
    return Report(format=FORMAT, backends=[column.backend for column in columns], **shared)


def _runs(parts: list[_Part]) -> Iterable[list[_Part]]:
    def run_of(part: _Part) -> Hashable:
        return tuple(part.identity().values()) if part.shard[1] > 1 else id(part)

    for alike in _split(parts, run_of):
        by_cpu = _split(alike, lambda part: part.run.cpu)
        yield from by_cpu if all(len(each) == each[0].shard[1] for each in by_cpu) else [alike]


def _require_whole(shards: list[_Part], parts: list[_Part]) -> None:
    first, total = shards[0], shards[0].shard[1]
    for one, *others in _split(shards, lambda part: part.shard):
        if others:
            raise RefopsError(
                f"shard {one.shard[0]}/{total} of {one.backend.name} is repeated: "
                f"it is in {one.file} and in {others[0].file}"
            )
    if len(shards) == total:
        return
    present = {part.shard[0] for part in shards}
    missing = islice((f"{i}/{total}" for i in range(1, total + 1) if i not in present), _NAMED)
    listed = ", ".join(missing) + ", ..." * (total - len(present) > _NAMED)
    raise RefopsError(
        f"{first.backend.name} is missing shard {listed}, so this is not a whole run"
        + _mismatch(first, [part for part in parts if part.shard[0] not in present])
    )


def _mismatch(first: _Part, candidates: list[_Part]) -> str:
    """Say why a shard that looks like the missing one does not fit."""
    ours = first.identity()
    for other in candidates:
        if other.backend.runtime == first.backend.runtime and other.shard[1] > 1:
            differences = [
                f"{key} {theirs!r}, not {ours[key]!r}"
                for key, theirs in other.identity().items()
                if theirs != ours[key]
            ]
            return f"; {other.file} does not match {first.file}: it has {'; '.join(differences)}"
    return ""


def _joined(shards: list[_Part], strict: bool) -> _Part:
    backends = [part.backend for part in shards]
    run = replace(
        shards[0].run,
        cpu=", ".join(dict.fromkeys(part.run.cpu for part in shards)),
        strict=strict or any(part.run.strict for part in shards),
    )
    unstable = [each for each in backends if each.unstable] or backends
    cases = [case for each in backends for case in each.unstable]
    limit = min(each.unstable_limit for each in unstable)
    backend = replace(
        backends[0],
        conditions=run,
        notices=list(dict.fromkeys(notice for each in backends for notice in each.notices)),
        incomplete=next(filter(None, (each.incomplete for each in backends)), ""),
        idle_is_known=all(each.idle_is_known for each in backends),
        left_out=dict(sum((Counter(each.left_out) for each in backends), Counter[str]())),
        unstable=cases,
        # Reports of 0.1.0 have no limit.
        unstable_is_known=all(each.unstable_is_known for each in unstable)
        and (not limit or len(cases) <= limit),
        fingerprints=fingerprint.merged(each for part in backends for each in part.fingerprints),
        # Cases are dealt out in turn, so this restores their order.
        results=[
            r for turn in zip_longest(*(each.results for each in backends)) for r in turn if r
        ],
    )
    if (case := repeated_case(backend)) is not None:
        raise RefopsError(f"two shards of {backend.name} hold {case!r}, so they are not of one run")
    return _Part(shards[0].file, (1, 1), run, backend)


def _tell_apart(namesakes: list[_Part]) -> None:
    """Name the first thing in which they all differ."""
    if len(namesakes) == 1:
        return
    traits = [
        (
            *(part.backend.place, part.backend.machine, part.run.cpu),
            *(shlex.join(part.run.filters), part.file, f"{part.file} {number}"),
        )
        for number, part in enumerate(namesakes, start=1)
    ]
    places = next(trait for trait in zip(*traits, strict=True) if len(set(trait)) == len(trait))
    for part, place in zip(namesakes, places, strict=True):
        part.backend.place = place


def _split(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())
