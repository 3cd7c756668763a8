"""The table of ops and backends, for standard output."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich import box
from rich.table import Table
from rich.text import Text

from ..model.report import BackendReport, Result
from ..text import printable
from .screen import Screen
from .summary import Category, count

_GRAPHS, _INVALID = "graphs", "invalid models"
_TOTALS: dict[Category, tuple[str, str]] = {
    "passed": ("passed", "green"),
    "new": ("new failures", "bold red"),
    "known": ("known failures", "yellow"),
    "differs": ("differ", "cyan"),
    "unsupported": ("unsupported", "dim"),
}
_ONLY_THE_GRAVEST = "A cell has only its gravest count; a wider terminal shows the others."
_NARROWEST = 11  # A heading is folded to this width before the table is cut in two.


class _Column(NamedTuple):
    heading: str
    cells: dict[str, list[Text]]  # Each row has its facts, the gravest first.
    totals: Counter[Category]


def show_matrix(out: Screen, backends: Sequence[BackendReport]) -> None:
    """A narrow terminal gets only the gravest fact of each cell, and then several tables."""
    waiting = [_column(backend) for backend in backends]
    unbounded = out.options.update_width(10**6)
    while waiting:
        for shown, table in _layouts(waiting):  # noqa: B007
            if out.measure(table, options=unbounded).maximum <= out.width:
                break
        out.print(table, soft_wrap=False)
        if waiting := waiting[shown:]:
            out.print()


def _layouts(columns: list[_Column]) -> Iterator[tuple[int, Table]]:
    """Yield tables of the first few columns, from the widest to the narrowest."""
    for shown in range(len(columns), 0, -1):
        yield shown, _table(columns[:shown], facts=4, width=None)
        yield shown, _table(columns[:shown], facts=1, width=None)
        yield shown, _table(columns[:shown], facts=1, width=_NARROWEST)


def _table(columns: list[_Column], facts: int, width: int | None) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    table.caption_style = "dim"
    table.add_column("op", no_wrap=True)
    for column in columns:
        heading = column.heading.replace("-", "-\n") if width else column.heading
        table.add_column(Text(heading), overflow="fold", max_width=width)
    rows = {row for column in columns for row in column.cells}
    for row in sorted(rows, key=lambda row: (row == _INVALID, row == _GRAPHS, row)):
        cells = (column.cells.get(row, [Text("-", "dim")])[:facts] for column in columns)
        table.add_row(row, *map(Text(", ").join, cells))
    if any(len(cell) > facts for column in columns for cell in column.cells.values()):
        table.caption, table.caption_justify = _ONLY_THE_GRAVEST, "left"
    table.add_row()
    for category, (label, style) in _TOTALS.items():
        numbers = [column.totals[category] for column in columns]
        if any(numbers) or category == "passed":
            table.add_row(label, *(Text(str(n), style if n else "dim") for n in numbers))
    return table


def _column(backend: BackendReport) -> _Column:
    rows = defaultdict(list)
    for result in backend.results:
        rows[_row_of(result)].append(result)
    runtime = printable(backend.runtime).replace(":", ":\n")
    cells = {row: _facts(results) for row, results in rows.items()}
    return _Column(f"{runtime}\n{printable(backend.edition)}", cells, count(backend.results))


def _row_of(result: Result) -> str:
    if not result.valid:
        return _INVALID
    return _GRAPHS if "graph" in result.traits else result.op.removeprefix("reduce_")


def _facts(results: list[Result]) -> list[Text]:
    """Only a right answer to a valid model counts as "ok"."""
    counts = count(results)
    good = [(len([each for each in results if each.shows_a_kernel]), "ok", "green")]
    if not results[0].valid:
        accepted = [each for each in results if each.verdict == "differs"]
        good = [(counts["passed"], "refused", "dim"), (len(accepted), "ran", "dim")]
    lost = [each for each in results if each.change == "lost"]
    numbers = [
        (counts["new"], "FAILED", "bold red"),
        (len(lost), "LOST", "bold red"),
        (counts["known"], "known", "yellow"),
        *good,
    ]
    facts = [Text(f"{number} {word}", style) for number, word, style in numbers if number]
    return facts or [Text("unsupported" if counts["unsupported"] else "undecided", "dim")]
