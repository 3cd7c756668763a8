"""A run's report, in a screen or two of standard output."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ..diagnosis.fingerprint import LARGEST_INPUT
from ..model.report import BackendReport, Fingerprint, Report, Result
from .changes import Upgrade, between_releases
from .facts import outcome
from .screen import Screen
from .summary import Group, by_cause, cases, counted, judged_as, totals
from .terminal_matrix import show_matrix

_CHANGES = {
    "new": "new",
    "worse": "worse than the baseline has it",
    "new-case": "in new cases, which the baseline has not seen",
}
_CAUSES = 8  # The failing backends share this many groups.
_CAUSES_PER_BACKEND = 2  # Each gets at least this many.
_LISTED = 3  # Any other list shows this many items.
_HOW_TO_SEE = "-v lists them"


def show(report: Report, verbose: bool = False) -> None:
    out = Screen(verbose)
    show_matrix(out, report.backends)
    show_fingerprints(out, report.backends)
    failing = [each for each in report.backends if any(map(_is_new, each.results))]
    most_causes = max(_CAUSES_PER_BACKEND, _CAUSES // max(len(failing), 1))
    for backend in report.backends:
        with out.section(backend.label):
            show_conditions(out, backend)
            _show_failures(out, report, backend, most_causes)
            _show_changes(out, backend, report.is_strict(backend))
    for upgrade in between_releases(report):
        _show_upgrade(out, upgrade)
    out.print()
    _show_known(out, report)
    show_conclusion(out, report)


def show_conditions(out: Screen, backend: BackendReport) -> None:
    """Say what a reader must know before trusting the backend's counts."""
    if backend.incomplete:
        out.say(f"Incomplete: {backend.incomplete}", "bold red", "  ")
    if backend.device:
        out.say(f"Device: {backend.device}", lead="  ")
    if backend.precision:
        out.say(f"Precision: {judged_as(backend.precision)}", lead="  ")
    for why, number in backend.left_out.items():
        out.say(f"Left out: {cases(number)}, {why}", lead="  ")
    for notice in backend.notices:
        out.say(f"Note: {notice}", "yellow", "  ")
    _show_list(
        out,
        "failed, but not again in a fresh worker, so an earlier case corrupts the backend; "
        f"the baseline tolerates {backend.unstable_limit or 'none'}",
        backend.unstable,
        "yellow" if backend.unstable_is_known else "bold red",
    )


def show_fingerprints(out: Screen, backends: Sequence[BackendReport]) -> None:
    scope = f"bit for bit on inputs of up to {LARGEST_INPUT:,} elements"
    with out.section(f"Fingerprints of quantized kernels, {scope}"):
        for backend in backends:
            parts = list(_fingerprints(backend.fingerprints, out.verbose))
            if long_failures := sum(each.long_failures for each in backend.fingerprints):
                parts.insert(0, f"(fails {counted(long_failures, 'longer case')})")
            is_ambiguous = len([each for each in backends if each.runtime == backend.runtime]) > 1
            if parts:
                name = backend.label if is_ambiguous else backend.runtime
                out.say(f"{name} {' '.join(parts)}", lead="  ", most_lines=3)


def show_conclusion(out: Screen, report: Report) -> None:
    """Merged runs may differ in their conditions, and then each line says whose it is."""
    backends = defaultdict(list)
    for backend in report.backends:
        run = report.conditions_of(backend)
        stamp = [run.refops and f"refops {run.refops}", run.golden and f"golden data {run.golden}"]
        lines = report.selection(backend), ", ".join(filter(None, [*stamp, run.cpu]))
        backends[lines].append(backend.label)
    for (selection, made), labels in backends.items():
        if len(backends) > 1:
            out.say(f"For {', '.join(labels)}:")
        if selection:
            out.say(f"Selected with: {selection}")
        out.say(made, "dim")
    for backend in report.backends:
        if backend.older_than and any(map(_is_new, backend.results)):
            out.say(
                f"The new failures of {backend.runtime} are those of an older release: this is "
                f"{backend.version}, and the built-in baseline is of {backend.older_than}.",
                "bold yellow",
            )
    # It is never wrapped, so that the last line always starts with the verdict.
    out.print(_conclusion(report), style="bold green" if report.conforms else "bold red")


def _is_new(result: Result) -> bool:
    return result.failing and not result.known


def _fingerprints(fingerprints: list[Fingerprint], in_full: bool) -> Iterator[str]:
    """Yield the arithmetics with their kernels, in as few groups as possible unless `in_full`."""
    left = [each for each in fingerprints if each.matches]
    while left:
        ((commonest, _),) = Counter(name for each in left for name in each.matches).most_common(1)
        if in_full:
            group = [each for each in left if each.matches == left[0].matches]
        else:
            group = [each for each in left if commonest in each.matches]
        names = [name for name in group[0].matches if all(name in f.matches for f in group)]
        yield f"{_kernels(group, fingerprints)}: {', '.join(names)}."
        left = [each for each in left if each not in group]
    if unknown := [each for each in fingerprints if not each.matches]:
        yield f"{_kernels(unknown, fingerprints)}: no known arithmetic."


def _kernels(some: list[Fingerprint], everything: list[Fingerprint]) -> str:
    """Name a type or a format only where the op's other kernels are not among these."""

    def op_of(each: Fingerprint) -> str:
        return "pool" if each.pool else each.op.removeprefix("reduce_")

    def name(each: Fingerprint) -> str:
        others = [f for f in everything if f not in some and op_of(f) == op_of(each)]
        words = [op_of(each)]
        if any(other.format == each.format for other in others):
            words.insert(0, each.dtype)
        if any(other.format != each.format for other in others):
            words.insert(0, each.format)
        return " ".join(words)

    return ", ".join(dict.fromkeys(map(name, some)))


def _show_failures(out: Screen, report: Report, backend: BackendReport, most: int) -> None:
    groups = by_cause(each for each in backend.results if out.verbose or not each.known)
    shown, others = out.first(groups, most)
    for group in shown:
        _show_group(out, group)
        out.print(f"      {backend.command(group.results[0].case, report.arithmetic)}")
    if others:
        failures = cases(sum(len(group.results) for group in others))
        more = counted(len(others), "more cause")
        out.say(f"And {more}, with {failures}; {_HOW_TO_SEE}.", "bold red", "  ")


def _show_group(out: Screen, group: Group) -> None:
    changes = Counter(result.change for result in group.results if result.change in _CHANGES)
    label = "known" if group.known else "NEW CASE" if set(changes) == {"new-case"} else "NEW"
    out.say(f"[{label}] {_heading(group)}", "yellow" if group.known else "bold red", "  ")
    first, rows = group.results[0], []
    if len(changes) > 1 or "worse" in changes:
        rows.append(("cases", "; ".join(f"{n} {_CHANGES[str(c)]}" for c, n in changes.items())))
    if first.evidence:
        rows.append(("input", first.evidence.input))
    if first.evidence and out.verbose:
        rows += [("got", first.evidence.got), ("wanted", first.evidence.wanted)]
    if not group.cause.endswith(first.detail.removeprefix("refused the model: ")):
        rows.append((first.verdict, first.detail))
    out.rows(rows, indent=6, most_lines=2)


def _heading(group: Group) -> str:
    near = ", off by one step" if group.off_by_one else ""
    return f"{group.cause} ({cases(len(group.results))}{near})"


def _show_changes(out: Screen, backend: BackendReport, strict: bool) -> None:
    lost = [f"{r.case}: {r.detail}" for r in backend.results if r.change == "lost"]
    _show_list(out, "worked in the baseline, and now unsupported", lost, "bold red")
    fixed = [result.case for result in backend.results if result.change == "fixed"]
    advice = "fixed; --update-baseline takes them off the baseline"
    if backend.baseline == "built-in":
        advice = "of the built-in baseline passed here; kernels vary with the CPU and the release"
    if strict:
        _show_list(out, f"{advice}; --strict makes that an error", fixed, "bold red")
    else:
        _show_list(
            out, advice, fixed, "green", most=0 if backend.baseline == "built-in" else _LISTED
        )


def _show_list(out: Screen, what: str, lines: list[str], style: str, most: int = _LISTED) -> None:
    if lines:
        out.say(f"{cases(len(lines))} {what}", style, "  ")
    shown, others = out.first(lines, most)
    for line in shown:
        out.say(line, lead="      ", most_lines=2)
    if shown and others:
        out.say(f"and {len(others)} more", lead="      ")


def _show_known(out: Screen, report: Report) -> None:
    known = [(each.label, r.cause) for each in report.backends for r in each.results if r.known]
    if known and not out.verbose:
        faults = counted(len(set(known)), "known fault")
        out.say(f"The baselines excuse {faults}, in {cases(len(known))}; {_HOW_TO_SEE}.")


def _show_upgrade(out: Screen, upgrade: Upgrade) -> None:
    releases = f"From {upgrade.old.label} to {upgrade.new.label}"
    with out.section(f"{releases}, in the {cases(upgrade.compared)} that both ran"):
        for changed in upgrade.changed:
            out.say(f"{changed.title}: {cases(changed.total)}", lead="  ")
            shown, others = out.first(changed.groups, _LISTED)
            for group in shown:
                out.say(_heading(group), lead="    ")
                out.print(f"      {group.results[0].case}", style="dim")
            if others:
                out.say(f"and {counted(len(others), 'more cause')}; {_HOW_TO_SEE}", lead="    ")
        if not upgrade.changed:
            out.say("No verdict changed for better or worse", lead="  ")
        for subject, was, now in upgrade.rounding:
            out.say(f"The fingerprint of {subject} went from {was} to {now}", lead="  ")


def _conclusion(report: Report) -> str:
    failed = [backend.runtime for backend in report.backends if backend.fails(report.strict)]
    word = outcome(report).replace("FAILED", f"FAILED ({', '.join(failed)})")
    return f"{word}: {totals(report)}"
