"""Counts and groups, which every form of a report shares."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

from .model import Result

Standing: TypeAlias = Literal["passed", "known", "new", "differs", "unsupported"]


class Group(NamedTuple):
    """Failures with one cause. Those that are off by one step never share a group with others."""

    cause: str
    known: bool
    off_by_one: bool
    results: list[Result]  # the smallest case first


def standing(result: Result) -> Standing:
    if result.failing:
        return "known" if result.known else "new"
    if result.verdict == "differs" or result.verdict == "unsupported":
        return result.verdict
    return "passed"


def count(results: Iterable[Result]) -> Counter[Standing]:
    return Counter(map(standing, results))


def smallest_first(results: Iterable[Result]) -> list[Result]:
    return sorted(results, key=lambda r: (r.evidence.elements if r.evidence else 0, r.case))


def by_cause(results: Iterable[Result]) -> list[Group]:
    """New before known, and gross errors before those of one step."""
    groups = defaultdict(list)
    for result in results:
        if result.failing:
            groups[result.known, result.symptom == "off-by-one", result.cause].append(result)
    return [
        Group(cause, known, off_by_one, smallest_first(members))
        for (known, off_by_one, cause), members in sorted(groups.items())
    ]
