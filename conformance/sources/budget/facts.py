"""What sets a case apart from others, told without building its tensors."""

import re
from collections.abc import Hashable, Iterable, Iterator
from itertools import groupby
from typing import Literal, NamedTuple, TypeAlias

from refops.dtypes import kind_of

from ...model.case import Case
from ...model.tensor import dtype_named
from ...ops.building import problem_name
from ...ops.traits import traits_of

FactKind: TypeAlias = Literal["fault", "trait", "data", "broken rule", "pattern", "change", "part"]
Fact: TypeAlias = tuple[FactKind, Hashable]

_NUMBERS = re.compile(r"-?\d[\dex._-]*")


class Scopes(NamedTuple):
    """These are the sets of cases in each of which a fact should occur, from wide to narrow."""

    format: Hashable
    family: Hashable
    family_and_kind: Hashable
    dtype: Hashable
    op: Hashable  # For a graph, its pattern stands for the op.
    op_and_kind: Hashable
    kernel: Hashable  # Only the types that most models have are told apart to this depth.


def scopes_of(case: Case) -> Scopes:
    family, dtype = type(case.node), case.input.dtype
    op = _pattern(case) if case.is_graph else (case.op, family)
    kind = "quantized" if case.quant else kind_of(dtype_named(dtype))
    is_usual = dtype in ("int8", "uint8") if case.quant else dtype == "float32"
    kernel = (op, dtype) if is_usual else (op, kind)
    return Scopes(case.format, family, (family, kind), (dtype, kind), op, (op, kind), kernel)


def facts_of(case: Case, valid: bool) -> list[Fact]:
    """An id names a case's data, the rule that it breaks, or its pattern and its changes."""
    if not valid:
        return [("broken rule", _NUMBERS.sub("", problem_name(case)))]
    traits: list[Hashable] = ["valid", *traits_of(case, valid), *case.omitted]
    if case.is_graph:
        pattern, *changes = problem_name(case).split(".")
        parts = [*traits, *(node.op for node in case.nodes)]
        return [("pattern", pattern), *_each("change", changes), *_each("part", parts)]
    data = _NUMBERS.sub("", problem_name(case))
    return [("data", data), *_each("trait", [*traits, *_layout(case)])]


def _each(kind: FactKind, values: Iterable[Hashable]) -> list[Fact]:
    return [(kind, value) for value in dict.fromkeys(values)]


def _pattern(graph: Case) -> str:
    return problem_name(graph).partition(".")[0]


def _layout(case: Case) -> Iterator[Hashable]:
    """Yield the size's power of four, and the loops that are left once a kernel has merged axes."""
    yield case.size.bit_length() // 2
    if case.is_one_call:
        lengths, axes = enumerate(case.input.shape), case.call.axes
        loops = ((axis in axes, length == 0) for axis, length in lengths if length != 1)
        yield tuple(loop for loop, _ in groupby(loops))
