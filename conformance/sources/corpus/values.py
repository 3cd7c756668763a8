"""Values at which arithmetic goes wrong. A problem is a few short rows, laid out several ways."""

import math
from collections.abc import Iterator
from itertools import combinations, product
from typing import Any, TypeAlias

import numpy as np

from refops.dtypes import Array, extremes, float_format, integer_range, kind_of
from refops.shapes import Shape, from_rows

from ...model.case import Case
from ...model.tensor import Tensor, dtype_named
from . import data
from .kernel import Kernel, Problem, Tier, shape_name
from .reduction import spelled

Rows: TypeAlias = list[list[Any]]
HardRows: TypeAlias = Iterator[tuple[str, Rows]]

INF, NAN = math.inf, math.nan
OPEN = ("overflow", "subnormal", "signed_zero", "unordered")  # No answer is required.
# The common types also get the first row of these alone.
_FLAT = ("nan", "all_infinite", "precise", "extremes", "signs", "past24bits")
_RUNS: dict[str, list[tuple[Any, Shape]]] = {
    "float16": [(1, (3000, 2))],
    "float32": [(0.3, (2**20, 1)), (1, (13, 17))],
}
_NEUTRAL = {"factors": 1}


def cases(kernel: Kernel) -> Iterator[Case]:
    if kernel.tier == Tier.TOKEN or (kernel.quantized and not data.one_decides(kernel)):
        return
    for name, rows in hard_rows(kernel):
        x = data.array(rows, kernel)
        layouts = kernel.up_to_tier(["rows"], ["columns", "flat"], ["long"])
        if kernel.tier == Tier.COMMON:
            layouts = ["long", "columns", "flat"] if name in _FLAT else ["long", "columns"]
        for layout in layouts[:2] if name in OPEN else layouts:
            tensor, axis = _laid_out(kernel, x, layout)
            quant = data.unchanged_quant(kernel, kernel.choices(name, layout))
            yield from spelled(kernel, Problem(f"{name}_{layout}", tensor, quant), (axis,))
    if kernel.op.data == "exponents":
        yield from _far_from_zero(kernel)
    if kernel.op.node.gives_indices:
        yield from _ties(kernel)
    elif not kernel.quantized:
        yield from _runs(kernel)


def _laid_out(kernel: Kernel, x: Array, layout: str) -> tuple[Tensor, int]:
    """Return the tensor, and the axis along which the rows of `x` lie in it."""
    if layout == "rows":
        return Tensor.written(x), 1
    if layout == "flat":
        return Tensor.written(x[0]), 0
    if layout == "columns":  # They make a vector of sixteen, and a tail.
        return Tensor.written(np.resize(x, (18, 3)).T.reshape(1, 3, 1, 18)), 1
    n = 19 if is_blunt(kernel) else 259
    marks = {row * n + place * (n // 2): value for (row, place), value in np.ndenumerate(x)}
    return Tensor.written(padding(kernel, x), (len(x), n), marks), 1


def is_blunt(kernel: Kernel) -> bool:
    """Whether the interval grows so fast with a row's length that a long row proves nothing."""
    return kernel.op.data == "exponents" and dtype_named(kernel.dtype).itemsize == 2


def padding(kernel: Kernel, x: Array) -> Array:
    """Return a value that changes no row's result, except for a mean's count."""
    numbers = x[x == x]
    if data.one_decides(kernel):
        return np.atleast_1d(numbers.min() if data.prefers_high(kernel.op) else numbers.max())
    if kernel.op.data == "exponents":
        return data.array([min(float(numbers.min()), -2000)], kernel)
    return data.array([_NEUTRAL.get(kernel.op.data, 0)], kernel)


def hard_rows(kernel: Kernel) -> HardRows:
    kind = kind_of(kernel.dtype)
    if kind == "bool":
        return iter([("truth_table", [list(row) for row in product((False, True), repeat=3)])])
    if data.one_decides(kernel):
        return _ranked_floats(kernel) if kind == "float" else _ranked_integers(kernel)
    if kind == "int":
        return _integers(kernel)
    return _exponents(kernel) if kernel.op.data == "exponents" else _floats(kernel)


def _precise(kernel: Kernel, count: int) -> list[float]:
    """They lie between 1 and 2, with every bit of the significand in use."""
    choices, steps = kernel.choices("precise"), round(0.5 / float_format(kernel.dtype).roundoff)
    return [1 + (choices.between(0, steps - 1) | 1) / steps for _ in range(count)]


def _floats(kernel: Kernel) -> HardRows:
    kind, number = kernel.op.data, float_format(kernel.dtype)
    sign = 1 if kind == "positive" else -1
    a, b, c, d, e = _precise(kernel, 5)
    lone = _NEUTRAL.get(kind, 0)
    yield "precise", [[a, b, sign * c], [lone, d, lone], [sign * e / 8, lone, a * 4]]

    # As far from 1 as the op's intermediate results allow.
    power = {"squared": 2, "factors": 3}.get(kind, 1)
    huge = 2.0 ** (math.frexp(number.largest)[1] // power - 4)
    tiny = 2.0 ** (math.frexp(number.smallest_normal)[1] // power + 5)
    yield "magnitudes", [[3 * unit, sign * unit, 5 * unit] for unit in (huge, tiny, 1)]

    if kind == "positive":
        yield "signs", [[5, -2, 1.5], [-1, -2, 3.5], [0, 0, 0], [0.5, 0.25, 0.25], [2, -2, 0]]
        yield "infinite", [[1, INF, 2], [INF, 1, INF], [1, 2, 3]]
    else:
        big = 0.25 / number.roundoff if power == 1 else 7
        yield "signs", [[-1.5, -2, -7], [0, 0, 0], [big, 1, -big], [-0.0, 4, -0.0], [3, 3, 3]]
        yield "infinite", [[1, -INF, 2], [INF, 1, INF], [INF, 1, -INF], [0, 2, INF], [1, 2, 3]]
    yield "nan", [[NAN, 1, 2], [0, NAN, 2], [1, 2, NAN], [1, 2, 3]]
    if kernel.tier == Tier.MAIN:
        yield "overflow", [[number.largest, number.largest, sign * number.largest]]
        yield "subnormal", [[number.smallest_normal / size for size in (2, 4, 8)]]


def _exponents(kernel: Kernel) -> HardRows:
    a, b, c = _precise(kernel, 3)
    yield "precise", [[a, -b, c], [-300, a, -300], [-0.75, -0.625, -25]]
    yield (
        "magnitudes",
        [[120, 119, 3], [-130, -131, -140], [1, 2, 0], [-600, 600, 598], [-600, -601, -650]],
    )
    yield "signs", [[-1.5, -2, -7], [0, 0, 0], [3, 3, -1], [-20, -21, -20]]
    if not is_blunt(kernel):
        yield "faint", [[100.03, 90, 89.5], [0, -10, -10.5], [-3, 4, -2]]
    yield "minus_infinity", [[-INF, -INF, -INF], [-INF, 1, 2], [1, 2, 3]]
    yield "infinite", [[1, INF, 2], [INF, -INF, INF], [1, 2, 3]]
    yield "nan", [[NAN, 1, 2], [0, NAN, 2], [1, 2, NAN], [1, 2, 3]]
    if kernel.tier == Tier.MAIN:
        yield "overflow", [[10000, 9999, 0], [-10000, -10001, -20000]]


def _far_from_zero(kernel: Kernel) -> Iterator[Case]:
    """How far a LogSumExp must reach depends on the opset, so these name theirs."""
    rows = {
        18: [[120, 119, 3], [-130, -131, -140], [-600, 600, 598], [1, 2, 0]],
        28: [[1000, 1000, 0], [-1000, -1001, -2000], [30000, -30000, 3], [1, 2, 0]],
    }
    for opset, far in rows.items():
        for layout in ("rows", "columns", "long", "flat"):
            tensor, axis = _laid_out(kernel, data.array(far, kernel), layout)
            problem = Problem(f"far_{layout}", tensor)
            yield from kernel.spell(problem, "onnx", opset=opset, axes=(axis,), keepdims=False)


def _integers(kernel: Kernel) -> HardRows:
    kind, (lowest, highest) = kernel.op.data, integer_range(kernel.dtype)
    sign = -1 if lowest else 1

    def reaching(total: int) -> Rows:
        """A row's largest intermediate result is odd, and a little under `total`."""
        if kind in ("terms", "averaged"):
            return [[total - 9, 2, 7], [sign * 5, sign * (total - 20), sign * 3]]
        root = math.isqrt(total) - 3 | 1
        if kind == "squared":
            return [[root, 0, 2], [0, sign * (root - 2), 0]]
        return [[root, 1, root - 2], [sign * 3, total // 3 - 1 | 1, 1]]

    rows = [[-7, -2, -4], [-1, -2, -2], [0, 0, 0], [5, 0, -3], [1, 2, 2], [9, 4, 7], [-3, -3, -3]]
    yield "signs", [[value if lowest else abs(value) for value in row] for row in rows]
    for bits in (24, 32, 53):
        if 2 ** (bits + 6) <= highest + 1:
            yield f"past{bits}bits", reaching(45 * 2**bits + 1001)
    yield "extremes", reaching(highest)
    if kernel.dtype == "int32":
        yield "overflow", [[highest - 4, highest - 9, 10], [lowest, -5, -7]]


def _each_place(winner: Any, loser: Any) -> Rows:
    return [[loser, winner, loser], [winner, loser, winner]]


def _ranked_floats(kernel: Kernel) -> HardRows:
    number, way = float_format(kernel.dtype), 1 if data.prefers_high(kernel.op) else -1
    step, top, tiny = 2 * number.roundoff, number.largest, number.smallest_normal
    yield (
        "signs",
        [[-3 * way, -1.5 * way, -7 * way], [way, 4 * way, 2 * way], [-9, 0, 8], [2, 2, 2]],
    )
    yield "neighbours", [*_each_place(1 + step, 1), *_each_place(-1 - step, -1)]
    rows = [[-way * top] * 3, [top / 2, top, top / 4], [-top / 2, -top, -top / 4]]
    yield "extremes", [*rows, [2 * tiny, 4 * tiny, tiny], [2 * tiny, tiny, 4 * tiny]]
    yield "all_infinite", [[-way * INF] * 3, [1, 2, 3]]
    yield "infinite", [[1, way * INF, 2], [-way * INF, -7, -way * INF], [way * top, 0, way * INF]]
    if kernel.tier == Tier.MAIN:
        yield "unordered", [[NAN, 1, 2], [1, NAN, 0], [1, 2, NAN], [NAN, NAN, NAN]]
        yield "signed_zero", _each_place(0.0, -0.0)
        yield "subnormal", [[tiny / 4, tiny / 2, tiny / 8]]


def _ranked_integers(kernel: Kernel) -> HardRows:
    lowest, highest = integer_range(kernel.dtype)
    mid = data.middle(kernel.dtype)
    signs = [[-3, -1, -7], [1, 4, 2], [-9, 0, 8], [7, -2, 1], [-1, 0, -1]]
    yield "signs", [[mid + value for value in row] for row in signs]
    worst = lowest if data.prefers_high(kernel.op) else highest
    yield "extremes", [[worst] * 3, *_each_place(highest, lowest), [mid, lowest, highest]]
    yield "neighbours", [*_each_place(highest, highest - 1), *_each_place(lowest + 1, lowest)]
    for bits in (8, 24, 32):
        if highest.bit_length() in range(bits + 1, 2 * bits + 1):  # The low bits rank otherwise.
            unit = 2**bits
            close = (unit + 1, unit) if data.prefers_high(kernel.op) else (unit + 3, unit + 4)
            rows = [*_each_place(*close), [unit + 5, 2 * unit, 7]]
            yield f"past{bits}bits", rows


def _runs(kernel: Kernel) -> Iterator[Case]:
    """One value comes many times, so that a count wraps or a total stops growing."""
    runs: list[tuple[Any, Shape]] = []
    if kernel.op.data == "truths":
        runs = [(truth, (n, 1)) for truth in (False, True) for n in (256, 65536)]
    elif kernel.op.data in ("terms", "averaged"):
        runs = _RUNS.get(kernel.dtype, [(1, (13, 2))])
    for value, shape in runs:
        tensor = Tensor.written(data.array([value], kernel), shape)
        yield from spelled(kernel, Problem(f"run_of_{value:g}_{shape_name(shape)}", tensor), (0,))


def _ties(kernel: Kernel) -> Iterator[Case]:
    """Two equal extremes lie in one vector lane or in two, in one block or in two."""
    high = data.prefers_high(kernel.op)
    winner, others = 9 if high else 1, [5, 3, 7, 4, 6, 2, 8]
    if kernel.dtype == "bool":
        winner, others = high, [not high]
    near = [(0, 1), (3, 4), (2, 6), (7, 8), (1, 9), (15, 16), (5, 21), (31, 33), (2, 34), (0, 66)]
    far = [(255, 256), (7, 1031), (1023, 2048), (100, 4098), (4096, 4097)]
    short = list(combinations(range(3), 2))
    layouts: list[tuple[Shape, list[tuple[int, int]]]] = kernel.up_to_tier(
        [((10, 67), near), ((1, 67, 1, 20), near * 2)],
        [((1, 3), short[1:2]), ((5, 4099), far)],
        [
            *(((3, 3), short), ((1, 3, 3), short), ((17, 2), short[:1] * 17)),
            *(((1, 4099, 5), far), ((1, 4099), far[1:2])),
        ],
    )
    for shape, pairs in layouts:
        places = from_rows(np.arange(math.prod(shape)).reshape(len(pairs), -1), shape, (1,)).ravel()
        tied = [row * shape[1] + spot for row, pair in enumerate(pairs) for spot in pair]
        marks = dict.fromkeys(np.flatnonzero(np.isin(places, tied)).tolist(), winner)
        tensor = Tensor.written(data.array(others, kernel), shape, marks)
        name = f"ties_{shape_name(shape)}"
        problem = Problem(name, tensor, data.unchanged_quant(kernel, kernel.choices(name)))
        for last in (None, True):
            yield from spelled(kernel, problem, (1,), last=last)

    if kernel.tier >= Tier.COMMON:
        tensor = Tensor.written(data.array(others, kernel), (65543,), {3: winner, 65540: winner})
        problem = Problem("ties_65543", tensor, data.unchanged_quant(kernel, kernel.choices()))
        for last in (None, True):
            yield from spelled(kernel, problem, (0,), last=last)

    worst = extremes(dtype_named(kernel.dtype))[0 if high else 1]
    tensor = Tensor.written(data.array([worst], kernel), (2, 19))
    problem = Problem("all_tied", tensor, data.unchanged_quant(kernel, kernel.choices()))
    yield from kernel.spell(problem, "tflite", axis=1)
    yield from kernel.spell(problem, "onnx", opset=12, axis=1, last=True)
    if kernel.tier == Tier.MAIN:
        for opset, last in product(kernel.opsets, (None, False, True)):
            yield from kernel.spell(problem, "onnx", opset=opset, axis=1, last=last)
