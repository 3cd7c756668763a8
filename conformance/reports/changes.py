"""What changed: against a baseline, and from one release of a runtime to the next."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from ..judging.baselines.record import GROWTH, is_worse
from ..model.report import BackendReport, Report, Result
from .facts import kernel_of
from .summary import Group, arithmetics, grouped

# Each kind of change, the gravest first.
AGAINST_BASELINE = {
    "new": "New failures",
    "worse": "Worse than the baseline has it",
    "lost": "Became unsupported",
    "unstable": "Failed, but not again in a fresh worker",
    "new-case": "Failures in new cases, which the baseline has not seen",
    "partly-fixed": "Passing now, though other cases of the cause still fail",
    "fixed": "Fixed",
}
_BETWEEN_RELEASES = {
    "new": "Began to fail",
    "worse": "Became worse",
    "lost": "Became unsupported",
    "dropped": "Failed, and became unsupported",
    "partly-fixed": "Passing now, though other cases of the cause still fail",
    "fixed": "Fixed",
    "gained": "Became supported",
}
FIXED = ("partly-fixed", "fixed")


class Changed(NamedTuple):
    """The cases of one backend that changed in one way."""

    kind: str
    title: str
    backend: BackendReport  # It gave the results.
    groups: list[Group]
    blocks: bool = False  # They fail the run.
    explanation: str = ""

    @property
    def total(self) -> int:
        return sum(len(group.results) for group in self.groups)


class Upgrade(NamedTuple):
    old: BackendReport
    new: BackendReport
    compared: int  # Both ran this many cases.
    changed: list[Changed]
    rounding: list[tuple[str, str, str]]  # Each is a kernel, with its old and its new fingerprint.


def changes_of(backend: BackendReport) -> Iterator[tuple[str | None, Result]]:
    """Yield each result with its key of AGAINST_BASELINE, or with None if it has not changed."""
    unstable = set() if backend.unstable_is_known else set(backend.unstable)
    remaining = {result.cause for result in backend.results if result.known}
    for result in backend.results:
        if result.failing:
            yield None if result.known else result.change or "new", result
        elif result.case in unstable:
            yield "unstable", result
        elif result.change == "fixed":
            yield _how_fixed(result.cause, remaining), result
        else:
            yield result.change, result


def against_baselines(report: Report) -> list[Changed]:
    """The gravest kind comes first, and within a kind the backend that has the most."""
    found = []
    for backend in report.backends:
        strict = report.is_strict(backend)
        found += [
            each._replace(
                blocks=strict or each.kind not in FIXED,
                explanation=explanation(each.kind, backend, strict),
            )
            for each in _collected(changes_of(backend), backend, AGAINST_BASELINE)
        ]
    return _gravest_first(sorted(found, key=lambda each: -each.total), AGAINST_BASELINE)


def explanation(kind: str, backend: BackendReport, strict: bool) -> str:
    """Say what a kind of change means for the run, where its title does not."""
    if kind == "worse":
        return f"The symptom is graver, or the error is over {GROWTH} times as large."
    if kind == "unstable":
        return (
            f"These fail the run, since the baseline tolerates {backend.unstable_limit or 'none'}. "
            "An earlier case probably corrupts the backend, so each may pass by itself."
        )
    if kind not in FIXED:
        return ""
    if strict:
        return "These fail the run under --strict, until --update-baseline takes them off."
    if backend.baseline == "built-in":
        return "The built-in baseline lists these. Kernels vary with the CPU and the release."
    return "--update-baseline takes these off the baseline."


def between_releases(report: Report) -> Iterator[Upgrade]:
    """Set each column against the release before, on the same kind of machine if there is one."""
    families = defaultdict(list)
    for backend in report.backends:
        if not backend.rerun:
            families[backend.runtime, report.conditions_of(backend).arithmetic].append(backend)

    def host(backend: BackendReport) -> tuple[str, str]:
        return backend.machine, report.conditions_of(backend).cpu

    for family in families.values():
        with suppress(InvalidVersion):  # Commits and the like keep the order that they came in.
            family = sorted(family, key=lambda backend: Version(backend.version))
        for index, new in enumerate(family):
            alike = [old for old in family[:index] if host(old) == host(new)]
            earlier = alike or [old for old in family[:index] if old.version != new.version]
            if earlier and (upgrade := _upgrade(earlier[-1], new)).compared:
                yield upgrade


def _upgrade(old: BackendReport, new: BackendReport) -> Upgrade:
    before = {result.case: result for result in old.results}
    pairs = [(before[result.case], result) for result in new.results if result.case in before]
    remaining = {was.cause for was, now in pairs if was.failing and now.failing}
    kinds = [(_difference(was, now, remaining), was, now) for was, now in pairs]
    # A fault that is gone is shown as it was.
    gone = ((kind, was) for kind, was, now in kinds if was.failing and not now.failing)
    come = ((kind, now) for kind, was, now in kinds if now.failing or not was.failing)
    changed = _collected(gone, old, _BETWEEN_RELEASES) + _collected(come, new, _BETWEEN_RELEASES)
    earlier = {kernel_of(each): arithmetics(each) for each in old.fingerprints}
    rounding = [
        (kernel_of(each), was, arithmetics(each))
        for each in new.fingerprints
        if (was := earlier.get(kernel_of(each))) and was != arithmetics(each)
    ]
    # Other cases rule out other arithmetics.
    same_cases = len(pairs) == len(old.results) == len(new.results)
    changed = _gravest_first(changed, _BETWEEN_RELEASES)
    return Upgrade(old, new, len(pairs), changed, rounding if same_cases else [])


def _difference(was: Result, now: Result, remaining: set[str]) -> str | None:
    if was.failing and now.failing:
        return "worse" if is_worse(now, was.symptom, was.error) else None
    if was.failing:
        return "dropped" if now.verdict == "unsupported" else _how_fixed(was.cause, remaining)
    if now.failing:
        return "new"
    if now.valid and (was.verdict == "unsupported") != (now.verdict == "unsupported"):
        return "lost" if now.verdict == "unsupported" else "gained"
    return None


def _how_fixed(cause: str, remaining: set[str]) -> str:
    return "partly-fixed" if cause and cause in remaining else "fixed"


def _collected(
    kinds: Iterable[tuple[str | None, Result]], backend: BackendReport, titles: dict[str, str]
) -> list[Changed]:
    results = defaultdict(list)
    for kind, result in kinds:
        if kind:
            results[kind].append(result)
    return [Changed(kind, titles[kind], backend, grouped(each)) for kind, each in results.items()]


def _gravest_first(changed: list[Changed], titles: dict[str, str]) -> list[Changed]:
    return sorted(changed, key=lambda each: list(titles).index(each.kind))
