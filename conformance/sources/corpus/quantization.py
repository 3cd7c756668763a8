"""Requantization: ratios, zero points, rounding, saturation and the width of the accumulator."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from refops import Quant
from refops.dtypes import integer_range
from refops.shapes import Axes, Shape, from_rows, reduced_count

from ...model.case import Case
from ...model.tensor import Tensor
from . import data
from .choices import Choices
from .kernel import Kernel, Problem, shape_name
from .reduction import spelled

# Input and output scale. Decimal ones give near ties, on which the float32 kernels part ways.
SCALES = {
    "same": (0.5, 0.5),
    "same_decimal": (0.1, 0.1),
    "unit": (0.25, 1.0),
    "halved": (0.5, 1.0),
    "tripled": (0.75, 0.25),
    "sixth": (0.1, 0.6),
    "sesqui": (0.3, 0.2),
    "above": (0.11, 0.07),
    "below": (0.0173, 0.0419),
    "almost_same": (0.1, 0.1009),
    "far_below": (0.003, 0.31),
    "steep": (4.1, 0.097),
    "tiny": (3e-9, 7e-9),
    "large": (5000.0, 3000.0),
}
_ROWS = 20


def cases(kernel: Kernel) -> Iterator[Case]:
    if not (kernel.quantized and kernel.op.requantizes):
        return
    if kernel.op.data == "factors":
        yield from _products(kernel)
    elif kernel.op.data == "ranked":
        yield from _requantized_extremes(kernel)
    else:
        for family in (_rounding, _zero_points, _saturation, _accumulators, _extreme_ratios):
            yield from family(kernel)


def _ask(
    kernel: Kernel, name: str, tensor: Tensor, axes: Axes, source: Quant, target: Quant
) -> Iterator[Case]:
    """Images keep their axes, as a network's pooling does, which has a kernel of its own."""
    problem = Problem(f"{name}_{shape_name(tensor.shape)}", tensor, (source, target))
    fixed = {"keepdims": True} if len(tensor.shape) == 4 else {}
    return spelled(kernel, problem, axes, **fixed)


def _written(kernel: Kernel, values: Sequence[Any], shape: Shape | None = None) -> Tensor:
    return Tensor.written(data.array(values, kernel), shape)


def _count(kernel: Kernel, n: int) -> int:
    return n if kernel.op.data == "averaged" else 1


def _hard_totals(choices: Choices, least: int, most: int, ratio: float, count: int) -> list[int]:
    """They have both signs and every size, and lie on a half step, beside one, or near zero."""
    small = [total for total in range(-12, 13) if least <= total <= most]
    totals = dict.fromkeys([*(choices.between(least, most) for _ in range(200)), *small])
    chosen = []
    for sign in (1, -1):
        beyond = {t: abs(t) * ratio % 1 - 0.5 for t in totals if t * sign > 0}
        closest = sorted(beyond, key=lambda total: abs(beyond[total]))
        chosen += closest[: count // 3 - 2]
        for inner, outer in ((0.004, 0.5), (-0.5, -0.004), (0.27, 0.5)):
            chosen += [total for total in closest if inner < beyond[total] < outer][:1]
    return choices.deal([*chosen, *choices.deal(small, count)][:count], count)


def _half_steps(
    kernel: Kernel, name: str, shape: Shape, axes: Axes, source: Quant, target: Quant
) -> Iterator[Case]:
    x = near_half_steps(kernel, name, shape, axes, source, target)
    return _ask(kernel, name, x, axes, source, target)


def near_half_steps(
    kernel: Kernel, name: str, shape: Shape, axes: Axes, source: Quant, target: Quant
) -> Tensor:
    choices, n = kernel.choices(name, shape), reduced_count(shape, axes)
    lowest, highest = integer_range(kernel.dtype)
    ratio = source.scale / target.scale / _count(kernel, n)
    least = max(n * (lowest - source.zero_point), int((lowest - target.zero_point) / ratio))
    most = min(n * (highest - source.zero_point), int((highest - target.zero_point) / ratio))
    rows = []
    for total in _hard_totals(choices, least, most, ratio, math.prod(shape) // n):
        share, rest = divmod(total + n * source.zero_point, n)
        row = [share + 1 if index < rest else share for index in range(n)]
        swing = choices.between(0, min(row[0] - lowest, highest - row[-1], 40))
        row[0] -= swing
        row[-1] += swing
        rows.append(row)
    return Tensor.written(from_rows(data.array(rows, kernel), shape, axes))


def _rounding(kernel: Kernel) -> Iterator[Case]:
    rows: list[tuple[Shape, Axes]] = [((_ROWS, 4), (1,)), ((_ROWS, 3), (1,)), ((_ROWS, 2), (1,))]
    others: list[tuple[Shape, Axes]] = [((2, _ROWS), (0,)), ((1, 2, 2, _ROWS), (1, 2))]
    for name, scales in SCALES.items():
        choices = kernel.choices(name)
        for shape, axes in (choices.pick(rows), *others):
            source, target = (Quant(s, data.zero_point(kernel.dtype, choices)) for s in scales)
            yield from _half_steps(kernel, name, shape, axes, source, target)
    source, target = (Quant(s, data.middle(kernel.dtype)) for s in SCALES["above"])
    for n in (1, 5, 6, 7, 9):
        yield from _half_steps(kernel, "counts", (12, n), (1,), source, target)
    mid = source.zero_point
    # Rounded to a fixed-point multiplier, this ratio carries into the next power of two.
    under_one = Quant(0.99999994, mid), Quant(1.0, mid)
    yield from _half_steps(kernel, "just_under_one", (12, 4), (1,), *under_one)
    # Each has a lone output.
    for name, sign in {"almost_eight": 1, "almost_minus_eight": -1}.items():
        tensor = _written(kernel, [mid + sign * step for step in (7, 8, 7, 9)])
        coarse = Quant(2 / _count(kernel, 4), mid)
        yield from _ask(kernel, name, tensor, (0,), Quant(0.5, mid), coarse)


def _zero_points(kernel: Kernel) -> Iterator[Case]:
    (lowest, highest), mid = integer_range(kernel.dtype), data.middle(kernel.dtype)
    pairs = {"none": (0, 0), "equal": (mid - 5, mid - 5), "shifted": (mid + 9, mid - 20)}
    if kernel.dtype == "int16":  # Only ONNX gives it a zero point.
        pairs = {"none": (0, 0), "shifted": (900, -2001)}
    else:
        pairs |= {"lowest": (lowest, lowest), "highest": (highest, highest)}
        pairs |= {"input_only": (mid + 21, 0), "output_only": (0, mid + 21)}
        pairs |= {"rising": (lowest, mid), "falling": (highest, mid)}
    yield from _half_steps(kernel, "whole", (12, 3), (1,), Quant(0.3, mid), Quant(1.0, 0))
    for name, (z_in, z_out) in pairs.items():
        layouts: list[tuple[Shape, Axes]] = [((1, 3, 1, 12), (1, 2)), ((12, 4), (1,))]
        for scales, (shape, axes) in zip(
            ("same", "above"), layouts[:: 1 if z_in == z_out else -1], strict=True
        ):
            source, target = Quant(SCALES[scales][0], z_in), Quant(SCALES[scales][1], z_out)
            label = f"zero_points_{name}_{scales}"
            for case in _half_steps(kernel, label, shape, axes, source, target):
                if case.format == "onnx" or kernel.dtype != "int16" or not z_in:
                    yield case


def _saturation(kernel: Kernel) -> Iterator[Case]:
    """Results lie at each end of the range, one step past it, and far past it."""
    (lowest, highest), mid = integer_range(kernel.dtype), data.middle(kernel.dtype)
    half, shift = (highest - lowest + 1) // 2, 0 if kernel.dtype == "int16" else 7
    totals = [half - 2, half - 1, half, half + 1, half + half // 2, 2 * half - 2, 3]
    totals += [-1 - total for total in totals]
    for name, z_out in {"saturated": mid, "saturated_shifted": mid + shift}.items():
        rows = data.array([[mid + total // 2, mid + (total + 1) // 2] for total in totals], kernel)
        source, target = Quant(0.5, mid), Quant(0.5 / _count(kernel, 2), z_out)
        yield from _ask(kernel, name, Tensor.written(rows), (1,), source, target)
        wide = Tensor.written(np.tile(rows.T, 2)[:, :19].reshape(1, 2, 1, 19))
        yield from _ask(kernel, name, wide, (1, 2), source, target)
    outside = [highest, highest - 9, highest - 2]
    for name, run in (("top", outside), ("bottom", [lowest + highest - q for q in outside])):
        layouts: list[tuple[Shape, Axes]] = [((259,), (0,)), ((4, 17), (0,))]
        for shape, axes in layouts:
            tensor = _written(kernel, run, shape)
            yield from _ask(kernel, f"past_{name}", tensor, axes, Quant(0.5, mid), Quant(0.3, mid))
    ends = _written(kernel, [[highest] * 3, [lowest] * 3, [highest, lowest, mid + 1]])
    yield from _ask(kernel, "ends", ends, (1,), Quant(0.25, mid), Quant(0.25, mid))
    source, target = (Quant(scale, mid) for scale in SCALES["almost_same"])
    yield from _ask(kernel, "ends_almost_same", ends, (1,), source, target)
    if shift:  # The distance from the zero point needs nine bits.
        for name, zero_point in {"ends_from_lowest": lowest, "ends_from_highest": highest}.items():
            target = Quant(1 / _count(kernel, 4), zero_point)
            yield from _ask(kernel, name, ends, (1,), Quant(0.25, zero_point), target)


def _accumulators(kernel: Kernel) -> Iterator[Case]:
    """Long runs of one sign take the totals past 2^15, 2^16, 2^20 and 2^24."""
    (lowest, highest), mid = integer_range(kernel.dtype), data.middle(kernel.dtype)
    layouts: list[tuple[Shape, Axes]] = [
        ((2, 49), (1,)), ((2, 300), (1,)), ((600, 2), (0,)), ((1, 24, 24, 17), (1, 2)),
        ((1, 128, 128, 2), (1, 2)),
    ]  # fmt: skip
    if kernel.dtype != "int16":
        layouts.append(((1, 140009), (1,)))
    for shape, axes in layouts:
        n = reduced_count(shape, axes)
        target = Quant(0.5 * n / _count(kernel, n), mid)
        for name, end, inward in (("high", highest, -1), ("low", lowest, 1)):
            run = _written(kernel, [end + inward * step for step in (0, 0, 3, 0, 9, 1, 0)], shape)
            yield from _ask(kernel, f"{name}_run", run, axes, Quant(0.5, mid), target)
    for name, end in (("lowest", lowest), ("highest", highest)):
        run, target = _written(kernel, [end], (1, 8256)), Quant(8256 / _count(kernel, 8256), mid)
        yield from _ask(kernel, f"only_{name}", run, (1,), Quant(1.0, mid), target)
    # A total that comes back into range shows an accumulator that saturates on the way.
    there_and_back = _written(kernel, [highest] * 300 + [lowest + 1] * 300, (1, 600))
    quant = Quant(0.5, mid), Quant(0.5 / _count(kernel, 600), mid)
    marked = Tensor(kernel.dtype, (1, 601), there_and_back.values, ((600, str(mid + 37)),))
    yield from _ask(kernel, "there_and_back", marked, (1,), *quant)
    if kernel.dtype == "int16":
        shape = (1, 300, 300, 1)
        target = Quant(0.001 * 90000 / _count(kernel, 90000), 0)
        run = _written(kernel, [30000], shape)
        yield from _ask(kernel, "past31bits", run, (1, 2), Quant(0.001, 0), target)


def _extreme_ratios(kernel: Kernel) -> Iterator[Case]:
    mid = data.middle(kernel.dtype)
    rows = _written(kernel, [[mid + 100, mid + 100], [mid - 100, mid - 90], [mid + 5, mid - 5]])
    for power in (-40, -33, -20, 10, 16, *((24,) if kernel.dtype == "int8" else ())):
        yield from _ask(
            kernel, f"ratio_2e{power}", rows, (1,), Quant(2.0**power, mid), Quant(1.0, mid)
        )


def _products(kernel: Kernel) -> Iterator[Case]:
    (lowest, highest), mid = integer_range(kernel.dtype), data.middle(kernel.dtype)
    z_in, z_out = (0, 0) if kernel.dtype == "int16" else (mid + 3, mid - 8)

    def ask(name: str, rows: list[list[int]], s_in: float, s_out: float) -> Iterator[Case]:
        x = data.array([[z_in + factor for factor in row] for row in rows], kernel)
        for tensor, axis in ((Tensor.written(x), 1), (Tensor.written(x.T), 0)):
            yield from _ask(kernel, name, tensor, (axis,), Quant(s_in, z_in), Quant(s_out, z_out))

    small = [[2, 3, -4], [-1, -5, -3], [7, 0, 9], [1, 1, 1]]
    yield from ask("unit", small, 1.0, 1.0)
    yield from ask("fine", small, 0.25, 2.0**-6)
    yield from ask("coarse", small, 2.0, 8.0)
    yield from ask("doubled", [[1, 2], [-3, 2], [-2, -5]], 1.0, 0.25)
    yield from ask("lone", [[1], [2], [3], [-6]], 0.5, 0.25)
    yield from ask("saturated", [[90, 80, 7], [-90, 80, 7], [120, 120, 0], [5, 5, 5]], 1.0, 1.0)
    ends = [[highest - max(z_in, z_out), 1], [lowest - min(z_in, z_out), 1], [1, 0]]
    yield from ask("ends", ends, 1.0, 1.0)
    if kernel.dtype != "int16":
        above = _written(kernel, [[lowest + 2, lowest + 100], [lowest + 7, lowest + 9]])
        yield from _ask(kernel, "from_lowest", above, (1,), Quant(1.0, lowest), Quant(1.0, lowest))
    yield from ask("rounded", [[1, 1, 120, 120], [120, 120, 1, 1]], 0.125, 0.0625)
    if kernel.dtype != "uint8":
        huge = _written(kernel, [z_in + 120], (1, 5))
        yield from _ask(kernel, "past31bits", huge, (1,), Quant(1.0, z_in), Quant(1.0, z_out))


def _requantized_extremes(kernel: Kernel) -> Iterator[Case]:
    """Only ONNX allows these. Optimisers drop the quantizers around a max or min."""
    choices, mid = kernel.choices("requantized"), data.middle(kernel.dtype)
    tensor = _written(kernel, [mid + choices.between(-120, 120) for _ in range(24)], (12, 2))
    for name, target in {
        "shifted": Quant(0.5, mid + 9),
        "coarser": Quant(1.9, mid),
        "finer": Quant(0.001 if kernel.dtype == "int16" else 0.3, mid - 3),
    }.items():
        problem = Problem(f"requantized_{name}", tensor, (Quant(0.5, mid), target))
        yield from kernel.spell(problem, "onnx", axes=(1,), keepdims=False)
