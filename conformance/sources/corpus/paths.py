"""Hard values on the paths that have a kernel of their own: pools, split axes and whole tensors."""

import math
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from refops import Quant
from refops.dtypes import Array, float_format, integer_range, kind_of
from refops.shapes import Axes, Shape, from_rows, reduced_count

from ...model.case import Case
from ...model.tensor import Tensor
from . import data, values
from .kernel import Kernel, Problem, Tier
from .reduction import spelled

Layouts: TypeAlias = dict[str, tuple[Shape, Axes]]


def cases(kernel: Kernel) -> Iterator[Case]:
    is_ranked = kernel.op.data == "ranked"
    if kernel.dtype == "bool" or kernel.tier < (Tier.RARE if is_ranked else Tier.COMMON):
        return
    if kernel.quantized and not is_ranked:
        if kernel.op.data != "factors":
            yield from _requantized(kernel)
        return
    problems = {name: rows for name, rows in values.hard_rows(kernel) if name not in values.OPEN}
    alone = {name: rows[0] for name, rows in problems.items() if name in _alone(kernel)}
    close = {"close": _close(kernel)} if is_ranked else {}
    together = [*(row for rows in problems.values() for row in rows), *close.values()]
    x = data.array(together, kernel)
    for name, (shape, axes) in _layouts(kernel, len(x)).items():
        yield from _ask(kernel, f"hard_{name}", spread(kernel, x, shape, axes), axes)
    if kernel.op.data == "exponents":
        yield from _from_opset_18(kernel, x)
    if kernel.tier >= Tier.COMMON:
        for name, row in (alone | close).items():
            tensor = spread(kernel, data.array([row], kernel), (math.prod(_image(kernel)),), (0,))
            yield from _ask(kernel, f"{name}_whole", tensor, (0,))
    if kernel.op.data == "squared" or kernel.op.name == "reduce_l1":
        problem = Problem("negative_scalar", Tensor.written(data.array([-3], kernel), ()))
        yield from kernel.spell(problem, "onnx")


def _from_opset_18(kernel: Kernel, x: Array) -> Iterator[Case]:
    """Earlier versions of LogSumExp require no result for values far from zero."""
    layouts: Layouts = {"batch": ((2, 3, 1, len(x) - 1), (1, 2))}
    if kernel.dtype == "float32":
        layouts = {name: _layouts(kernel, len(x))[name] for name in ("apart", "planes")}
    for name, (shape, axes) in layouts.items():
        problem = Problem(f"hard_{name}", spread(kernel, x, shape, axes))
        yield from kernel.spell(problem, "onnx", opset=18, axes=axes, keepdims=True)


def _alone(kernel: Kernel) -> list[str]:
    """A whole tensor has one result, so each of these problems takes a case for its first row."""
    kind = kernel.op.data
    if kind == "ranked":
        return ["all_infinite"]
    if kind_of(kernel.dtype) == "int":
        beyond_floats = "past24bits" if kernel.dtype == "int32" else "past53bits"
        return [beyond_floats, "signs"] if kind == "averaged" else [beyond_floats]
    names = ["nan", "infinite"] if kernel.tier == Tier.MAIN else ["nan"]
    if kind == "exponents":
        return [*names, "magnitudes", "minus_infinity", "faint"]
    return names if kernel.dtype == "float16" else [*names, "precise"]


def _close(kernel: Kernel) -> list[float]:
    """The winner loses to zero, and no narrower type tells it from its neighbours."""
    is_high = data.prefers_high(kernel.op)
    if kind_of(kernel.dtype) == "float":
        step = 2 * float_format(kernel.dtype).roundoff
        winner = -1 - step if is_high else 1 + step
    else:
        lowest, highest = integer_range(kernel.dtype)
        step, winner = 1, lowest + 3 if is_high and lowest else highest - 2
    loser = winner - step if is_high else winner + step
    return [loser, winner, loser]


def _image(kernel: Kernel) -> Shape:
    """It has over 1,024 elements, unless so many would hide an error of the result."""
    is_blunt = values.is_blunt(kernel) or (kernel.op.data, kernel.dtype) == ("averaged", "int32")
    return (3, 7) if is_blunt else (31, 35)


def _layouts(kernel: Kernel, rows: int) -> Layouts:
    channels = max(rows, 19)
    if kernel.op.node.gives_indices:
        return {"long": ((rows, 1085), (1,)), "channels_last": ((1, 35, channels), (1,))}
    layouts: Layouts = {
        "apart": ((2, rows, 9), (0, 2)),
        "channels_last": ((1, 3, 7, channels), (1, 2)),
    }
    if kernel.tier >= Tier.COMMON:
        layouts["planes"] = (1, rows, *_image(kernel)), (2, 3)
    return layouts


def spread(
    kernel: Kernel, x: Array, shape: Shape, axes: Axes, padding: Array | None = None
) -> Tensor:
    """A row of three goes to the start, the middle and the end of what one output reduces."""
    n, size = reduced_count(shape, axes), math.prod(shape)
    places = from_rows(np.arange(size).reshape(-1, n), shape, axes).argsort(None).reshape(-1, n)
    rows = np.resize(x, (len(places), 3))
    marks = dict(zip(places[:, [0, n // 2, -1]].ravel().tolist(), rows.ravel(), strict=True))
    return Tensor.written(values.padding(kernel, x) if padding is None else padding, shape, marks)


def _ask(
    kernel: Kernel,
    name: str,
    tensor: Tensor,
    axes: Axes,
    quant: tuple[Quant, Quant] | None = None,
) -> Iterator[Case]:
    problem = Problem(name, tensor, quant or data.unchanged_quant(kernel, kernel.choices(name)))
    fixed = {"keepdims": True} if len(tensor.shape) == 4 else {}
    return spelled(kernel, problem, axes, **fixed)


def _requantized(kernel: Kernel) -> Iterator[Case]:
    """Results round away from zero or saturate, and totals pass 16 bits."""
    (lowest, highest), mid = integer_range(kernel.dtype), data.middle(kernel.dtype)
    rows = [[mid + 2, mid - 1, mid + 2], [mid - 5, mid, mid - 1], [highest] * 3, [lowest] * 3]
    x, zero = data.array(rows, kernel), data.array([mid], kernel)
    run = data.array([highest, highest - 3, highest - 9], kernel)
    layouts: Layouts = {
        "apart": ((2, 4, 259), (0, 2)),
        "planes": ((1, 4, 31, 35), (2, 3)),
        "whole": ((1085,), (0,)),
    }
    for name, (shape, axes) in layouts.items():
        n = reduced_count(shape, axes)
        count = n if kernel.op.data == "averaged" else 1
        steep = Quant(0.5, mid), Quant(float(f"{0.385 / count:.3g}"), mid)
        yield from _ask(kernel, f"hard_{name}", spread(kernel, x, shape, axes, zero), axes, steep)
        averaging = Quant(0.5, mid), Quant(0.5 * n / count, mid)
        yield from _ask(kernel, f"high_run_{name}", Tensor.written(run, shape), axes, averaging)
