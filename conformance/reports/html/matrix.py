"""The rows and cells of the page."""

from collections import defaultdict
from string import digits
from typing import NamedTuple

from ...judging.baselines.record import smallest_first
from ...model.report import BackendReport, Report, Result
from ..marks import Mark
from ..summary import grouped
from .plot import Plot, plot_of

MOST_REASONS = 25  # One mark of a cell names this many, and lists the other cases together.


class MatrixRow(NamedTuple):
    op: str
    dtype: str
    quantized: bool
    pool: bool
    graph: bool

    @property
    def variant(self) -> str:
        """Return what tells this row from the others of its op."""
        text = f"quantized {self.dtype}" if self.quantized else self.dtype
        if self.graph:
            return f"{text} graph"
        return f"{text} pool" if self.pool else text

    def order(self) -> tuple[str, bool, bool, str, int, str]:
        """int8 comes before int16."""
        kind = self.dtype.rstrip(digits)
        return self.op, self.pool, self.quantized, kind, len(self.dtype), self.dtype


class Reason(NamedTuple):
    mark: Mark
    text: str
    results: list[Result]  # The smallest case is first.


class Cell(NamedTuple):
    results: dict[Mark, list[Result]]
    reasons: list[Reason]
    plots: list[Plot]


class Section(NamedTuple):
    title: str
    rows: dict[MatrixRow, list[Cell | None]]


def sections(report: Report, columns: list[list[tuple[Mark, Result]]]) -> list[Section]:
    """The rows that fail the run come first, and graphs stand apart from kernels."""
    cells = [_cells(*pair) for pair in zip(report.backends, columns, strict=True)]
    found: dict[tuple[bool, bool], dict[MatrixRow, list[Cell | None]]] = defaultdict(dict)
    for row in sorted({row for column in cells for row in column}, key=MatrixRow.order):
        line = [column.get(row) for column in cells]
        conforms = not any(mark.blocks for cell in line if cell for mark in cell.results)
        found[conforms, row.graph][row] = line
    titled = []
    for (conforms, graph), rows in sorted(found.items()):
        title = "Graphs" if graph else "Kernels"
        if not conforms:
            title += " that fail the run"
        elif (False, graph) in found:
            title = f"Other {title.lower()}"
        titled.append(Section(title, rows))
    return titled


def _cells(backend: BackendReport, column: list[tuple[Mark, Result]]) -> dict[MatrixRow, Cell]:
    rows: dict[MatrixRow, dict[Mark, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for mark, result in column:
        rows[_row_of(result)][mark].append(result)
    fingerprints = defaultdict(list)
    for each in backend.fingerprints:
        fingerprints[MatrixRow(each.op, each.dtype, True, each.pool, graph=False)].append(each)
    cells = {}
    for row, by_mark in rows.items():
        results = {mark: by_mark[mark] for mark in Mark if mark in by_mark}
        reasons = [reason for pair in results.items() for reason in _reasons(*pair)]
        listed = [result for reason in reasons for result in reason.results]
        cells[row] = Cell(results, reasons, [plot_of(each, listed) for each in fingerprints[row]])
    return cells


def _row_of(result: Result) -> MatrixRow:
    traits, graph = result.traits, "graph" in result.traits
    # Reports of 0.1.0 have no traits.
    quantized = "quantized" in traits or result.case.startswith(f"{result.op}/q{result.dtype}/")
    return MatrixRow(result.op, result.dtype, quantized, "pool" in traits and not graph, graph)


def _reasons(mark: Mark, results: list[Result]) -> list[Reason]:
    """Passes are only counted, which keeps the page small."""
    if mark in (Mark.PASSED, Mark.REFUSED, Mark.UNDECIDED):
        return []
    if results[0].failing:
        reasons = [Reason(mark, group.cause, group.results) for group in grouped(results)]
    else:
        by_text = defaultdict(list)
        for result in smallest_first(results):
            by_text[result.cause or result.doubt or result.detail].append(result)
        reasons = [Reason(mark, text, members) for text, members in by_text.items()]
        reasons.sort(key=lambda reason: -len(reason.results))
    if others := [result for reason in reasons[MOST_REASONS:] for result in reason.results]:
        reasons[MOST_REASONS:] = [Reason(mark, "Other reasons", others)]
    return reasons
