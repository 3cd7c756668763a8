"""What the HTML, Markdown and JUnit forms all say of a run, a backend and a result."""

from collections import Counter
from typing import TypeAlias

from ..diagnosis.fingerprint import LARGEST_INPUT
from ..model.outcome import Deviation, Origin
from ..model.report import BackendReport, Fingerprint, Report, Result
from ..text import printable
from .summary import arithmetics, cases, judged_as, nodes_checked

Facts: TypeAlias = list[tuple[str, str]]  # Each is a term and its text.

_DEVIATIONS: dict[Deviation, str] = {
    "accepted": "an invalid model ran, which no specification forbids",
    "refused": "a model was refused that the specification leaves in doubt",
    "doubtful": "an unusual answer, where the specification does not decide",
    "unconventional": "a legal answer, but not the usual one",
    "changed-input": "the answer is right, but the input was overwritten",
}
_ORIGINS: dict[Origin, str] = {
    "kernel": "a kernel, since one node fails alone too",
    "rewrite": "the optimiser or fusion, since every node is right alone",
}
_UNOPTIMIZED = {True: "right with the optimiser off", False: "wrong with the optimiser off too"}


def outcome(report: Report, *backends: BackendReport) -> str:
    """Return the word for these backends, or for all of them."""
    chosen = backends or report.backends
    words = []
    if any(backend.fails(report.strict) for backend in chosen):
        words.append("FAILED")
    if any(backend.incomplete for backend in chosen):
        words.append("INCOMPLETE")
    return ", ".join(words) or "OK"


def limits(backend: BackendReport) -> Facts:
    """Return what a reader must know before trusting the counts."""
    facts = [("INCOMPLETE", backend.incomplete)]
    if backend.older_than:
        later = f"the built-in baseline is of {backend.older_than}"
        facts.append(("older release", f"{later}, so new failures may be mended there"))
    if backend.precision:
        facts.append(("precision", judged_as(backend.precision)))
    if backend.nodes:
        facts.append(("model", nodes_checked(backend.nodes)))
    facts += [("left out", f"{cases(n)}, {why}") for why, n in backend.left_out.items()]
    return _stated(facts)


def conditions(report: Report, backend: BackendReport) -> Facts:
    run = report.conditions_of(backend)
    unstable = ""
    if backend.unstable_limit:
        unstable = (
            f"{cases(len(backend.unstable))}; the baseline tolerates {backend.unstable_limit}"
        )
    return _stated(
        [
            ("filters", report.selection(backend) or "none"),
            ("baseline", backend.baseline or "none"),
            ("unstable", unstable),
            ("device", backend.device),
            ("cpu", run.cpu),
            ("machine", backend.machine),
            ("refops", run.refops),
            ("golden", run.golden),
            *(("notice", notice) for notice in backend.notices),
        ]
    )


def evidence(result: Result) -> Facts:
    facts = [("case", result.case)]
    if "graph" in result.traits or "pool" in result.traits:
        facts.append(("operators", ", ".join(result.operators)))
    facts.append((result.verdict, result.detail))
    if result.deviation:
        facts.append(("kind", _DEVIATIONS[result.deviation]))
    if shown := result.evidence:
        facts += [("input", shown.input), ("got", shown.got), ("wanted", shown.wanted)]
    if result.change == "worse" and result.error is not None:
        facts.append(("error", f"{result.error}, as the sum of the relative errors"))
    if result.origin:
        facts.append(("origin", _ORIGINS[result.origin]))
    if result.right_unoptimized is not None:
        facts.append(("rerun", _UNOPTIMIZED[result.right_unoptimized]))
    return _stated(facts)


def deviations(backend: BackendReport) -> list[tuple[str, int]]:
    """Count the results that differ, by the way in which they do."""
    found = (_DEVIATIONS[result.deviation] for result in backend.results if result.deviation)
    return Counter(found).most_common()


def command(report: Report, backend: BackendReport, result: Result) -> str:
    return printable(backend.command(result.case, report.arithmetic))


def kernel_of(fingerprint: Fingerprint) -> str:
    pool = " as a pool" if fingerprint.pool else ""
    return f"{fingerprint.op} {fingerprint.dtype}{pool} ({fingerprint.format})"


def rounding(fingerprint: Fingerprint) -> str:
    """Name the arithmetics that match, with the limit of that claim, and count what fails."""
    sentences = [
        f"On inputs of up to {LARGEST_INPUT:,} elements, "
        f"it matches {arithmetics(fingerprint)} bit for bit."
    ]
    if fingerprint.long_failures:
        sentences.append(f"On longer ones it fails {cases(fingerprint.long_failures)}.")
    if failing := sum(fingerprint.failing_steps.values()):
        sentences.append(f"It fails on {failing:,} of {sum(fingerprint.steps.values()):,} outputs.")
    return " ".join(sentences)


def _stated(facts: Facts) -> Facts:
    return [(term, printable(text)) for term, text in facts if text]
