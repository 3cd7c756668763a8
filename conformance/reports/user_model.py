"""What a comparison says of a model's nodes, for standard output."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from rich.console import Console
from rich.table import Table

from ..model.comparison import Comparison, ModelPart
from ..model.report import Result
from ..text import one_line
from .summary import count

_NAMED = 3  # A line names this many of the nodes that have one reason.


def show_nodes(out: Console, comparison: Comparison) -> None:
    out.print(_table(comparison), soft_wrap=False)
    by_reason = defaultdict(list)
    for name, why in comparison.skipped.items():
        by_reason[why].append(name)
    for why, names in by_reason.items():
        more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
        out.print(f"Not checked: {', '.join(names[:_NAMED])}{more}: {why}", style="yellow")


def _table(comparison: Comparison) -> Table:
    table = Table("node", "op", "dtype", box=None, pad_edge=False)
    table.columns[0].overflow = "fold"
    for heading in (*(backend.name for backend in comparison.backends), "input"):
        table.add_column(heading, no_wrap=True)
    by_id = [{result.case: result for result in each.results} for each in comparison.backends]
    for parts in _rows(comparison):
        first, ids = parts[0], [id for part in parts for id in part.cases]
        cells = (_cell([found[id] for id in ids if id in found]) for found in by_id)
        name = f"around {first.name}" if first.operators else first.name
        table.add_row(one_line(name), first.op, first.dtype, *cells, _extent(parts))
    return table


def _rows(comparison: Comparison) -> Iterable[list[ModelPart]]:
    """Neighbourhoods of the same operators and shape share a row, unless they fail."""
    failing = {r.case for backend in comparison.backends for r in backend.results if r.failing}
    rows: dict[Hashable, list[ModelPart]] = defaultdict(list)
    for index, part in enumerate(comparison.parts):
        is_shared = part.operators and failing.isdisjoint(part.cases)
        rows[(part.dtype, part.shape, *part.operators) if is_shared else index].append(part)
    return rows.values()


def _extent(parts: list[ModelPart]) -> str:
    first, nodes = parts[0], sum(len(part.nodes) for part in parts)
    words = [str(list(first.shape))]
    if first.operators:
        words.append(f"graph of {len(first.operators)}")
    if nodes > 1:
        words.append(f"stands for {nodes}")
    return ", ".join(words)


def _cell(results: list[Result]) -> str:
    """A case that requires no answer shows nothing, whatever the backend gives."""
    counts = count(each for each in results if each.required or each.failing)
    words = [f"{n} {'FAILED' if category == 'new' else category}" for category, n in counts.items()]
    if undecided := len(results) - counts.total():
        words.append(f"{undecided} undecided")
    return ", ".join(words) or "-"
