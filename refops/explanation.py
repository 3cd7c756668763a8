"""Whether one element of a result is legal, and why."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from . import reduce, wide
from .dtypes import Array, kind_of
from .neon import cker_neon_sum
from .quantized import ARITHMETICS, NotModelled
from .quantized.ops import QuantizedReducer
from .quantized.params import Params
from .shapes import Axes, as_rows, resolve_axes


class Explanation(NamedTuple):
    """One element of a kernel's result. `str` gives all of this in sentences."""

    legal: bool
    output: int | None  # It is None unless there are several.
    element: tuple[int, ...]
    got: Any
    unrounded: float | None  # The true value, on the stored scale. It is None if nothing rounds.
    value: Any  # The exact result, rounded once.
    lo: Any
    hi: Any
    why: str  # The ground of the interval.
    doubt: str  # Why no specification decides this element, if none does.
    arithmetics: tuple[str, ...] | None  # These give this element. It is None unless quantized.
    identical_arithmetics: tuple[str, ...]  # These give every element.
    illegal_count: int
    inexact_count: int
    size: int

    def __str__(self) -> str:
        return "\n".join(self.sentences())

    def sentences(self) -> Iterator[str]:
        place = f"element {list(self.element)}" if self.element else "the result"
        place += "" if self.output is None else f" of output {self.output}"
        yield f"{place} is {self.got!s}, which is {'legal' if self.legal else 'not legal'}."
        if self.unrounded is None:
            yield f"The exact result is {self.value!s}."
        else:
            true = f"The true value before rounding is {self.unrounded!r}"
            yield f"{true}, and the exact result is {self.value!s}."
        if self.doubt:
            yield f"Anything is accepted: {self.doubt}."
        else:
            yield f"The accepted interval is [{self.lo!s}, {self.hi!s}]: {self.why}."
        if self.arithmetics:
            yield f"Arithmetics that give {self.got!s} there: {', '.join(self.arithmetics)}."
            if self.size > 1:
                names = ", ".join(self.identical_arithmetics) or "none"
                yield f"Those that give the whole result: {names}."
        elif self.arithmetics is not None:
            yield f"No known arithmetic gives {self.got!s} there."
        if self.size > 1:
            counts = f"{self.inexact_count} not exact, {self.illegal_count} not legal"
            yield f"Of {self.size} elements: {counts}."


def unrounded(
    flat: int, function: Callable[..., Any], x: Array, arguments: Mapping[str, Any]
) -> float | None:
    """Return the true value of the output element at this flat index, if the op rounds."""
    with wide.arithmetic():
        if isinstance(function, QuantizedReducer):
            quant = arguments["input"], arguments["output"]
            return _on_stored_scale(
                Params(function.op, x, *quant, arguments.get("axes"), False), flat
            )
        if function is cker_neon_sum:
            return unrounded(flat, reduce.reduce_sum, x, {"axes": -1})
        if not isinstance(function, reduce.Reducer) or "bool" in function.kinds:
            return None
        row = _row(x, resolve_axes(arguments.get("axes"), x.ndim), flat)
        if kind_of(x.dtype) == "int":
            if function not in (reduce.reduce_mean, reduce.reduce_l2):
                return None
            row = row.astype(np.float64)
        return float(function.unrounded(row, (0,)).item())


def arithmetics_giving(
    got: Array, flat: int, function: Callable[..., Any], x: Array, arguments: Mapping[str, Any]
) -> tuple[tuple[str, ...] | None, tuple[str, ...]]:
    """Return the arithmetics that give one element of `got`, and those that give all."""
    if not isinstance(function, QuantizedReducer):
        return None, ()
    equal = {}
    for name in ARITHMETICS:
        with suppress(NotModelled):
            equal[name] = np.asarray(function(x, **{**arguments, "arithmetic": name}) == got)
    return (
        tuple(name for name, mask in equal.items() if mask.flat[flat]),
        tuple(name for name, mask in equal.items() if mask.all()),
    )


def _row(x: Array, axes: Axes, flat: int) -> Array:
    return np.asarray(as_rows(x, axes)[flat])


def _on_stored_scale(p: Params, flat: int) -> float | None:
    steps = (_row(p.x, p.axes, flat).astype(np.int64) - p.z_in).tolist()
    scale = Decimal(float(p.s_in))
    match p.op:
        case "prod":
            real = math.prod((step * scale for step in steps), start=Decimal(1))
        case "sum":
            real = sum(steps) * scale
        case _ if not steps:
            return None
        case "mean":
            real = sum(steps) * scale / len(steps)
        case _:
            real = (max(steps) if p.op == "max" else min(steps)) * scale
    return float(real / Decimal(float(p.s_out)) + p.z_out)
