"""Counts and groups, which every form of a report shares."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

from ..judging.baselines.record import smallest_first
from ..model.outcome import gravity
from ..model.report import Fingerprint, NodeCounts, Reason, Report, Result

Category: TypeAlias = Literal["passed", "known", "new", "differs", "unsupported"]

_REASONS: dict[Reason, str] = {
    "shape": "of unknown shape",
    "arguments": "with arguments that come at run time",
    "quantization": "with quantization that refops lacks",
    "operator": "of an operator that refops lacks",
    "invalid": "invalid",
    "branch": "in a branch that is not taken",
    "size": "too large",
    "unsupported": "unsupported by the backend",
    "undecided": "without a required answer",
    "budget": "beyond the budget",
}


class Group(NamedTuple):
    """Results with one cause. Those that are off by one step never share a group with others."""

    cause: str
    known: bool
    off_by_one: bool
    results: list[Result]  # The smallest case comes first.

    @property
    def order(self) -> tuple[bool, int, int, bool, str]:
        """New comes before known, wrong answers before refusals, and large before small."""
        gravest = min(gravity(result.symptom) for result in self.results)
        return self.known, gravest, -len(self.results), self.off_by_one, self.cause


def category(result: Result) -> Category:
    if result.failing:
        return "known" if result.known else "new"
    if result.verdict == "differs" or result.verdict == "unsupported":
        return result.verdict
    return "passed"


def count(results: Iterable[Result]) -> Counter[Category]:
    return Counter(map(category, results))


def off_by_one(result: Result) -> bool:
    return result.symptom == "off-by-one"


def grouped(results: Iterable[Result]) -> list[Group]:
    groups = defaultdict(list)
    for result in results:
        cause = result.cause or f"{result.op} of {result.dtype}: {result.verdict}"
        groups[result.known, off_by_one(result), cause].append(result)
    found = (
        Group(cause, known, near, smallest_first(members))
        for (known, near, cause), members in groups.items()
    )
    return sorted(found, key=lambda group: group.order)


def by_cause(results: Iterable[Result]) -> list[Group]:
    """Group the failures alone."""
    return grouped(result for result in results if result.failing)


def totals(report: Report) -> str:
    results = [result for backend in report.backends for result in backend.results]
    counts, near = count(results), count(filter(off_by_one, results))
    unseen = sum(result.change == "new-case" for result in results)
    new = _aside({"in new cases": unseen, "off by one step": near["new"]})
    known = _aside({"off by one step": near["known"]})
    changes = Counter(result.change for result in results)
    others = {
        "no longer supported": changes["lost"],
        "unstable": sum(len(backend.unstable) for backend in report.backends),
        "fixed": changes["fixed"],
    }
    return (
        f"{counts['passed']} passed, {counts['new']} new failures{new}, "
        f"{counts['known']} known{known}, "
        f"{counts['differs']} differ, {counts['unsupported']} unsupported"
        + "".join(f", {number} {what}" for what, number in others.items() if number)
        + "".join(
            dict.fromkeys(
                f"; {nodes_checked(each.nodes)}" for each in report.backends if each.nodes
            )
        )
    )


def nodes_checked(nodes: NodeCounts) -> str:
    """Say how much of a user's model was checked, and why not the rest."""
    unchecked = Counter(nodes.unchecked)
    text = f"{nodes.checked} of {nodes.checked + unchecked.total()} nodes checked"
    reasons = ", ".join(f"{number} {_REASONS[why]}" for why, number in unchecked.most_common())
    return f"{text}, {unchecked.total()} not checked ({reasons})" if unchecked else text


def _aside(counts: dict[str, int]) -> str:
    text = ", ".join(f"{number} {what}" for what, number in counts.items() if number)
    return text and f" ({text})"


def judged_as(precision: str) -> str:
    return f"real numbers are judged as if computed in {precision}"


def arithmetics(fingerprint: Fingerprint) -> str:
    return ", ".join(fingerprint.matches) or "no known arithmetic"


def cases(number: int) -> str:
    return counted(number, "case")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"
