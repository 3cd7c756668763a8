"""The nodes around each node under test that an optimiser may rewrite together with it."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from refops.dtypes import kind_of

from ...formats.graph import ModelGraph, NoCase, Step
from ...model.case import Operation
from ...model.tensor import dtype_named
from ...ops.families.elementwise import Elementwise
from ...oracle.validity import ambiguities
from .parts import Part, operation_of, together

# A layer norm ends five nodes after its second mean, and with its residual sum and that sum's
# bias it starts two before its first.
STEPS_BEFORE, STEPS_AFTER = 2, 5
MOST_NODES = 32


class Neighbourhood(NamedTuple):
    part: Part
    subjects: tuple[str, ...]  # These name its nodes under test. It is named after the first.


class _Reach(NamedTuple):
    """A neighbourhood may go on from a step, by its index, for so many steps each way."""

    step: int
    before: int
    after: int


def neighbourhoods(graph: ModelGraph, subjects: Collection[str]) -> Iterator[Neighbourhood]:
    """Each of these nodes that has neighbours is in at least one."""
    finder, covered = _Finder(graph, subjects), set[int]()
    for index, step in enumerate(graph.steps):
        if step.name in subjects and index not in covered and finder.can_join(index):
            members = finder.grown_from(index, covered)
            own = [i for i in sorted(members - covered) if graph.steps[i].name in subjects]
            covered |= members
            with suppress(NoCase):
                if part := finder.part(members):
                    yield Neighbourhood(part, tuple(graph.steps[i].name for i in own))


class _Finder:
    def __init__(self, graph: ModelGraph, subjects: Collection[str]) -> None:
        self.graph, self.steps, self.subjects = graph, graph.steps, subjects
        self.producers = {y: index for index, step in enumerate(self.steps) for y in step.outputs}
        self.consumers: dict[str, list[int]] = defaultdict(list)
        for index, step in enumerate(self.steps):
            for name in (
                set(step.inputs) - graph.constants.keys() if step.operation else step.inputs
            ):
                self.consumers[name].append(index)
        self.can_join = cache(self._can_join)

    def part(self, members: set[int]) -> Part | None:
        """Return None if these steps ask no more than their node under test does alone."""
        steps = [self.steps[index] for index in sorted(members)]
        needed = {
            name
            for step in steps
            for name in step.outputs
            if name in self.graph.outputs or not members.issuperset(self.consumers[name])
        }
        if together(self.graph, steps, needed).blank.is_one_call:
            return None
        readers = [each for step in steps for each in self._readers(step, needed)]
        needed -= {name for each in readers for name in each.inputs}
        needed |= {name for each in readers for name in each.outputs}
        return together(self.graph, steps + readers, needed)

    def _readers(self, step: Step, needed: Collection[str]) -> Iterator[Step]:
        """An optimiser spares a graph's outputs, so a Neg stands in for the model's next node."""
        node, _, targets = operation_of(step)
        if not _is_subject(step) or node.gives_indices or any(targets):
            return
        x = self.graph.tensors.get(node.inputs[0])
        for name in step.outputs if x and x.dtype == "float32" else ():
            if name in needed and name not in self.graph.outputs:
                neg = Elementwise(op="neg", inputs=(name,), outputs=(f"{name}:read",))
                yield Step("", neg.inputs, neg.outputs, Operation(neg, (None,), (None,)))

    def grown_from(self, start: int, covered: set[int]) -> set[int]:
        """Every node under test that joins has its own reach, so that patterns stay whole."""
        members, first = {start}, self.steps[start]
        queue = deque([_Reach(start, STEPS_BEFORE, STEPS_AFTER)])
        best = {start: queue[0]}
        while queue:
            for reach in self._next_to(queue.popleft(), members):
                index, step = reach.step, self.steps[reach.step]
                if index not in members:
                    is_beside = (step.subgraph, step.opset) == (first.subgraph, first.opset)
                    fits = len(members) < MOST_NODES and is_beside and self.can_join(index)
                    if not fits or self._has_detour(members | {index}):
                        continue
                    members.add(index)
                if step.name in self.subjects and index not in covered:
                    reach = _Reach(index, STEPS_BEFORE, STEPS_AFTER)
                known = best.get(index, _Reach(index, -1, -1))
                if reach.before > known.before or reach.after > known.after:
                    before, after = max(reach.before, known.before), max(reach.after, known.after)
                    best[index] = _Reach(index, before, after)
                    queue.append(best[index])
        return members

    def _next_to(self, reach: _Reach, members: set[int]) -> Iterator[_Reach]:
        step = self.steps[reach.step]
        for index in (index for name in step.outputs for index in self.consumers[name]):
            makers = {self.producers.get(name) for name in self.steps[index].inputs}
            if reach.after or len(makers & members) > 1:  # A join ends a pattern, however late.
                yield _Reach(index, 0, max(reach.after - 1, 0))
        for name in (name for name in step.inputs if name not in self.graph.constants):
            if reach.before and name in self.producers:
                yield _Reach(self.producers[name], reach.before - 1, 0)
            if step.name in self.subjects:
                siblings = (i for i in self.consumers[name] if self.steps[i].name in self.subjects)
                yield from (_Reach(index, 0, 0) for index in siblings)

    def _can_join(self, index: int) -> bool:
        """Whether a graph can hold the step, and the oracle can follow its values."""
        step = self.steps[index]
        if not step.operation or (_is_subject(step) and step.name not in self.subjects):
            return False
        try:
            case = together(self.graph, [step], step.outputs).blank
        except NoCase:
            return False
        kinds = {kind_of(dtype_named(each.dtype)) for each in case.types.values()}
        is_numeric = kinds <= {"float", "int"}
        return is_numeric and not any(each.undefined for each in ambiguities(case))

    def _has_detour(self, members: set[int]) -> bool:
        """Whether one member feeds another through a node that cannot join, as a residual does."""
        earliest = min(members)
        stack, seen = [(index, False) for index in members], set()
        while stack:
            index, is_outside = stack.pop()
            for maker in (self.producers.get(name, -1) for name in self.steps[index].inputs):
                if maker in members and is_outside:
                    return True
                if maker > earliest and maker not in members:
                    state = maker, is_outside or not self.can_join(maker)
                    if state not in seen:
                        seen.add(state)
                        stack.append(state)
        return False


def _is_subject(step: Step) -> bool:
    return operation_of(step).node.role == "subject"
