"""The selected cases, each with everything spelled out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

from ..backends.adapters._folder import folder_name
from ..backends.runner import node_of
from ..errors import RefopsError
from ..formats import FORMATS, Model, model_of
from ..model.case import Case, Entry
from ..model.expected import Expected
from ..ops.traits import traits_of
from ..oracle.expect import demand, expected_of
from ..progress import progress_bars
from ..sources.budget.order import most_telling
from ..sources.catalog import Catalog
from ..sources.selection import Filters


class Exported(NamedTuple):
    case: Case
    expected: Expected
    model: Model
    node: dict[str, Any]

    @classmethod
    def of(cls, entry: Entry, arithmetic: str) -> Self:
        case = entry.case
        expected = demand(arithmetic, case, expected_of(entry))
        return cls(case, expected, model_of(case), node_of(case))

    @property
    def advisory(self) -> bool:
        """Whether a runner that knows only `lo` and `hi` could blame a correct answer."""
        return not self.expected.is_certain and self.expected.refusal != "required"

    def folder(self) -> str:
        group: str = self.case.format
        if not self.expected.is_certain:
            group += "-advisory" if self.expected.valid else "-invalid"
        return f"{group}/{folder_name(self.model.inputs, self.node)}"


def select(catalog: Catalog, filters: Filters) -> list[Entry]:
    describable = filters._replace(skip=(*filters.skip, *filters.beyond_case_files()))
    entries = describable.select(catalog.load(filters, FORMATS))
    if not entries:
        raise RefopsError("; ".join(["no case is selected", *left_out(catalog, filters)]))
    return most_telling(entries, filters.budget)


def left_out(catalog: Catalog, filters: Filters) -> Iterator[str]:
    """Say which selected cases of a user's suites an export lacks."""
    counts = Counter(catalog.left_out(filters, FORMATS))
    unreadable = filters.beyond_case_files()
    for entry in filters.select(catalog.load(filters, FORMATS)) if catalog.are_own else ():
        traits = traits_of(entry.case, entry.valid)
        counts.update([why for trait, why in unreadable.items() if trait in traits][:1])
    return (f"{number} left out as {why}" for why, number in counts.items())


def spelled_out(entries: Sequence[Entry], arithmetic: str) -> Iterator[Exported]:
    with progress_bars() as progress:
        advance = progress.task("export", len(entries))
        for entry in entries:
            yield Exported.of(entry, arithmetic)
            advance(1)
