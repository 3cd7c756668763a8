"""A job summary or a pull-request comment."""

import re
from collections import defaultdict

from markupsafe import Markup

from ..model.report import Report, Result
from ..text import printable
from .changes import against_baselines, between_releases
from .facts import deviations, limits
from .marks import Mark, counted, marked
from .summary import by_cause
from .templating import template

MAX_BYTES = 65_000  # GitHub takes 65,536 characters in a comment
_LONGEST_TEXT = 400  # bytes


def render(report: Report) -> str:
    """Lists get shorter until the whole fits."""
    page = template("report.md.jinja", _code, cell=_cell, verbatim=_verbatim)
    columns = [list(marked(report, backend)) for backend in report.backends]
    content = {
        "report": report,
        "total": counted(mark for column in columns for mark, _ in column),
        "totals": [counted(mark for mark, _ in column) for column in columns],
        "kernels": _by_op(columns, graphs=False),
        "graphs": _by_op(columns, graphs=True),
        "limited": [backend for backend in report.backends if limits(backend)],
        "deviations": list(map(deviations, report.backends)),
        "changes": against_baselines(report),
        "upgrades": list(between_releases(report)),
        "known": [by_cause(r for r in each.results if r.known) for each in report.backends],
    }
    texts = (page.render(content, most=most) for most in (40, 20, 12, 8, 5, 3, 2, 1, 0))
    return next(text for text in texts if len(text.encode()) < MAX_BYTES)


def _by_op(
    columns: list[list[tuple[Mark, Result]]], graphs: bool
) -> dict[str, list[dict[Mark, int]]]:
    rows: dict[str, list[list[Mark]]] = defaultdict(lambda: [[] for _ in columns])
    for index, column in enumerate(columns):
        for mark, result in column:
            if ("graph" in result.traits) == graphs:
                is_pool = "pool" in result.traits and not graphs
                rows[f"{result.op} as a pool" if is_pool else result.op][index].append(mark)
    return {op: list(map(counted, cells)) for op, cells in rows.items()}


def _code(text: str) -> Markup:
    """Only in a code span does a forge leave mentions, links, emoji and tags alone."""
    text = _clipped(text).strip() or "-"
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " * (len(fence) > 1)
    return Markup(fence + padding + text + padding + fence)


def _cell(text: str) -> Markup:
    return Markup(str(_code(printable(text))).replace("|", r"\|"))


def _verbatim(text: str) -> Markup:
    """It goes into a fenced block after a word of ours, so that it cannot close the fence."""
    return Markup(_clipped(printable(text), 3 * _LONGEST_TEXT))


def _clipped(text: str, longest: int = _LONGEST_TEXT) -> str:
    data = text.encode()
    return text if len(data) <= longest else data[:longest].decode(errors="ignore") + "..."
