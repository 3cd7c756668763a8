"""The order in which a budget takes cases."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, cycle, islice, zip_longest
from typing import TypeVar

import numpy as np

from ...model.case import Case, Entry
from ...oracle.validity import valid_sibling
from . import catches
from .catches import Catches
from .cover import greedy_cover, numbered
from .facts import FactKind, facts_of, scopes_of

E = TypeVar("E", bound=Entry)

GRAPH_EVERY = 5  # The catalogue has no faults of optimisers, so graphs have a fixed share.

# What the first case with a fact is worth in each of its scopes. benchmarks/budget.py scores this.
_WORTH: dict[FactKind, tuple[int, ...]] = {
    # format, family, family and kind, dtype, op, op and kind, kernel
    "fault": (16, 0, 0, 4, 2, 1, 1),
    "trait": (16, 16, 4, 2, 4, 2, 0),
    "data": (32, 16, 4, 4, 4, 4, 1),
    "broken rule": (32, 32, 0, 0, 16, 0, 0),
    # An optimiser's faults sit in near misses, so a pattern with many changes gets more cases.
    "pattern": (32, 0, 0, 0, 0, 0, 0),
    "change": (32, 0, 0, 0, 16, 0, 0),
    "part": (8, 0, 0, 0, 0, 0, 0),
}


def most_telling(entries: Sequence[E], budget: int | None) -> list[E]:
    """Return that many entries of each format, in the order in which they were given."""
    if budget is None:
        return list(entries)
    return [entries[place] for place in _places_of_most_telling(tuple(entries), budget)]


@lru_cache(maxsize=2)  # The backends of a format mostly share one selection.
def _places_of_most_telling(entries: tuple[Entry, ...], budget: int) -> list[int]:
    chosen = {id(entry) for order in orders(entries) for entry in islice(order, budget)}
    return [place for place, entry in enumerate(entries) if id(entry) in chosen]


def across_formats(entries: Sequence[E]) -> Iterator[E]:
    """Yield all entries, the most telling first, with the formats in turn."""
    return filter(None, chain.from_iterable(zip_longest(*orders(entries))))


def orders(entries: Sequence[E], caught: Catches | None = None) -> Iterator[Iterator[E]]:
    """Yield the entries of each format, the most telling first."""
    caught = catches.read().cases if caught is None else caught
    for format in sorted({entry.format for entry in entries}):
        own = [entry for entry in entries if entry.format == format]
        own.sort(key=lambda entry: (entry.case.size, entry.case.id))
        graphs = _by_gain([entry for entry in own if entry.case.is_graph], caught)
        others = _by_gain([entry for entry in own if not entry.case.is_graph], caught)
        yield _siblings_first(_in_turn(others, graphs), own)


def _by_gain(entries: Sequence[E], caught: Catches) -> Iterator[E]:
    """A goal is a fact in a scope, such as a negative axis in the op reduce_max."""
    if not entries:
        return
    owned = [
        [*facts_of(e.case, e.valid), *(("fault", n) for n in caught.get(e.case.id, ()))]
        for e in entries
    ]
    owners = np.repeat(np.arange(len(entries)), [len(own) for own in owned])
    distinct, facts = numbered(chain.from_iterable(owned))
    _, scopes = numbered(scope for e in entries for scope in enumerate(scopes_of(e.case)))
    goals = scopes.reshape(len(entries), -1)[owners] * len(distinct) + facts[:, None]
    worths = np.array([_WORTH[kind] for kind, _ in distinct], np.int64)[facts]
    rows, columns = worths.nonzero()
    order = greedy_cover(owners[rows], goals[rows, columns], worths[rows, columns])
    yield from (entries[index] for index in order)


def _in_turn(others: Iterator[E], graphs: Iterator[E]) -> Iterator[E]:
    for turn in cycle([others] * (GRAPH_EVERY - 1) + [graphs]):
        entry = next(turn, None) or next(others, None) or next(graphs, None)
        if entry is None:
            return
        yield entry


def _siblings_first(order: Iterator[E], entries: Sequence[E]) -> Iterator[E]:
    """In a recording, a refusal passes only beside a valid case of the same kernel."""
    early: set[int] = set()
    shown: set[tuple[str, str]] = set()
    for entry in order:
        kernel = _kernel(entry.case if entry.valid else valid_sibling(entry.case))
        if not entry.valid and kernel not in shown:
            own = (each for each in entries if each.valid and _kernel(each.case) == kernel)
            if sibling := next((each for each in own if each.case.size > 1), None):
                early.add(id(sibling))
                yield sibling
        shown.add(kernel)
        if id(entry) not in early:
            yield entry


def _kernel(case: Case) -> tuple[str, str]:
    return case.op, case.input.dtype
