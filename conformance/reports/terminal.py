"""The matrix and the failures, for standard output."""

import shlex
from collections import Counter, defaultdict

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .model import BackendReport, Report
from .summary import Group, Standing, by_cause, count

_MARKS: dict[Standing, tuple[str, str]] = {
    "passed": ("", "green"),
    "new": ("F", "bold red"),
    "known": ("k", "yellow"),
    "differs": ("d", "cyan"),
    "unsupported": ("u", "dim"),
}
_LEGEND = "passed, then F new failures, k known failures, d differs (advisory), u unsupported"
_CHANGES = {
    "new": "new",
    "worse": "worse than the baseline has it",
    "new-case": "in cases that are newer than the baseline",
}
_LISTED = 5  # case ids, before "and more"
_NEW_GROUPS_IN_FULL = 30


def console() -> Console:
    """Text stays text, and a log file has no width to wrap at."""
    out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
    if not out.is_terminal:
        out.width = 240
    return out


def show(report: Report) -> None:
    out = console()
    show_matrix(out, report)
    for backend in report.backends:
        _show_backend(out, report, backend)
    out.print()
    show_conclusion(out, report)


def show_matrix(out: Console, report: Report) -> None:
    out.print(_matrix(report), soft_wrap=False)
    out.print(_LEGEND, style="dim")


def show_conclusion(out: Console, report: Report) -> None:
    chosen = [*report.filters, *(["--arithmetic", report.arithmetic] if report.arithmetic else [])]
    if report.shard:
        chosen += ["--shard", "/".join(map(str, report.shard))]
    if chosen:
        out.print(f"Selected with: {shlex.join(chosen)}")
    stamp = [
        f"refops {report.refops}",
        report.golden and f"golden data {report.golden}",
        report.cpu,
    ]
    out.print(", ".join(filter(None, stamp)), style="dim")
    out.print(_conclusion(report), style="bold green" if report.conforms else "bold red")


def _matrix(report: Report) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column("op", no_wrap=True)
    rows: dict[str, dict[int, Counter[Standing]]] = defaultdict(dict)
    for column, backend in enumerate(report.backends):
        heading = backend.name.partition("==")[0].replace(":", ":\n")
        table.add_column(Text(f"{heading}\n{backend.version}"), overflow="fold")
        for op in {result.op for result in backend.results}:
            rows[op][column] = count(result for result in backend.results if result.op == op)
    for op, cells in sorted(rows.items()):
        table.add_row(Text(op), *(_cell(cells.get(i)) for i in range(len(report.backends))))
    totals = (_cell(count(backend.results)) for backend in report.backends)
    table.add_row("all", *totals, style="bold")
    return table


def _cell(counts: Counter[Standing] | None) -> Text:
    if not counts:
        return Text("-", "dim")
    return Text(" ").join(
        Text(f"{counts[standing]}{mark}", style)
        for standing, (mark, style) in _MARKS.items()
        if counts[standing] or not mark
    )


def _show_backend(out: Console, report: Report, backend: BackendReport) -> None:
    out.print(f"\n{backend.name} ({backend.version})", style="bold")
    for notice in backend.notices:
        out.print(f"  Note: {notice}", style="yellow")
    for index, group in enumerate(by_cause(backend.results)):
        _show_group(out, group, in_full=not group.known and index < _NEW_GROUPS_IN_FULL)
        if not group.known and index < _NEW_GROUPS_IN_FULL:
            out.print(f"      {backend.command(group.results[0].case, report.arithmetic)}")
    lost = [f"{r.case}: {r.detail}" for r in backend.results if r.change == "lost"]
    fixed = [result.case for result in backend.results if result.change == "fixed"]
    _show_list(out, "worked in the baseline, and now unsupported", lost, "bold red")
    _show_list(out, "fixed; --update-baseline takes them off the baseline", fixed, "green")
    show_habits(out, backend)


def show_habits(out: Console, backend: BackendReport) -> None:
    """Its instability, if any, and its fingerprint."""
    unstable = "failed, but not again in a fresh worker: an earlier case corrupts the backend"
    _show_list(out, unstable, backend.unstable, "yellow" if backend.unstable_is_known else "red")
    arithmetics = defaultdict(list)
    for each in backend.fingerprints:
        subject = f"{each.op.removeprefix('reduce_')} {each.dtype}"
        if len({other.format for other in backend.fingerprints}) > 1:
            subject += f" ({each.format})"
        arithmetics[", ".join(each.matches) or "no known arithmetic"].append(subject)
    for names, subjects in arithmetics.items():
        out.print(f"  Fingerprint of {', '.join(subjects)}: {names}")


def _show_group(out: Console, group: Group, in_full: bool) -> None:
    first = group.results[0]
    label = ("known" if group.known else "NEW") + (", off by one step" if group.off_by_one else "")
    heading = f"  [{label}] {group.cause} ({cases(len(group.results))})"
    out.print(heading, style="yellow" if group.known else "bold red")
    out.print(f"      {first.case}: {first.detail}")
    if not in_full:
        return
    changes = Counter(result.change for result in group.results if result.change in _CHANGES)
    if set(changes) - {"new"}:
        out.print("      " + "; ".join(f"{n} {_CHANGES[str(c)]}" for c, n in changes.items()))
    if first.evidence:
        out.print(f"      input   {first.evidence.input}")
        out.print(f"      got     {first.evidence.got}")
        out.print(f"      wanted  {first.evidence.wanted}")


def _show_list(out: Console, what: str, lines: list[str], style: str) -> None:
    if lines:
        out.print(f"  {cases(len(lines))} {what}", style=style)
    for line in lines[:_LISTED]:
        out.print(f"      {line}")
    if len(lines) > _LISTED:
        out.print(f"      and {len(lines) - _LISTED} more")


def _conclusion(report: Report) -> str:
    counts = count(result for backend in report.backends for result in backend.results)
    totals = (
        f"{counts['passed']} passed, {counts['new']} new failures, {counts['known']} known, "
        f"{counts['differs']} differ, {counts['unsupported']} unsupported"
    )
    failed = [backend.name for backend in report.backends if not backend.conforms(report.strict)]
    return f"FAILED ({', '.join(failed)}): {totals}" if failed else f"OK: {totals}"


def cases(number: int) -> str:
    return f"{number} case{'s' * (number != 1)}"
