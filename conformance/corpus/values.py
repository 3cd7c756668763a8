"""Values at which arithmetic goes wrong. A problem is a few short rows, laid out several ways."""

import math
from collections.abc import Iterator
from itertools import combinations, product
from typing import Any, TypeAlias

import numpy as np

from refops.dtypes import float_format, integer_range, kind_of

from ..case import Case
from ..tensor import Tensor
from . import data
from .reduction import spelled
from .subject import Depth, Question, Subject

Rows: TypeAlias = list[list[Any]]
Problems: TypeAlias = Iterator[tuple[str, Rows]]

INF, NAN = math.inf, math.nan
_LONG = 19  # a vector of sixteen, and a tail
_NEUTRAL = {"factors": 1, "exponents": -INF}


def cases(subject: Subject) -> Iterator[Case]:
    if subject.depth == Depth.TOKEN or (subject.quantized and not data.one_decides(subject)):
        return
    for name, rows in _problems(subject):
        layouts = subject.up_to_depth(["long"], ["columns"], ["rows", "flat"])
        for layout in ["rows"] if subject.depth == Depth.RARE else layouts:
            yield from _laid_out(subject, name, rows, layout)
    if subject.op.family == "arg" and subject.dtype != "bool":
        yield from _ties(subject)


def _laid_out(subject: Subject, name: str, rows: Rows, layout: str) -> Iterator[Case]:
    if layout == "long":
        rows = [_lengthened(subject, row) for row in rows]
    x = data.array(rows, subject)
    x, axis = {"columns": (x.T, 0), "flat": (x[0], 0)}.get(layout, (x, 1))
    tensor = Tensor.written(x)
    if layout == "long":  # mostly padding, so the rest is shorter as marks
        tensor = min(tensor, _as_marks(x), key=lambda form: len(repr(form)))
    quant = data.unchanged_quant(subject, subject.dice(name))
    return spelled(subject, Question(f"{name}_{layout}", tensor, quant), (axis,))


def _lengthened(subject: Subject, row: list[Any]) -> list[Any]:
    """Spread over a vector and its tail, among values that do not change the result."""
    padding = _NEUTRAL.get(subject.op.data, 0)
    if data.one_decides(subject):
        numbers = [value for value in row if value == value] or row
        padding = (min if data.prefers_high(subject.op) else max)(numbers)
    long = [padding] * _LONG
    for index, value in enumerate(row):
        long[index * (_LONG - 1) // (len(row) - 1)] = value
    return long


def _as_marks(x: Any) -> Tensor:
    flat = x.ravel()
    marks = {i: value for i, value in enumerate(flat) if value.tobytes() != flat[1].tobytes()}
    return Tensor.written(flat[1:2], x.shape, marks)


def _problems(subject: Subject) -> Problems:
    kind = kind_of(subject.dtype)
    if kind == "bool":
        return iter([("truth_table", [list(row) for row in product((False, True), repeat=3)])])
    if data.one_decides(subject):
        return _ranked_floats(subject) if kind == "float" else _ranked_integers(subject)
    if kind == "int":
        return _integers(subject)
    return _exponents(subject) if subject.op.data == "exponents" else _floats(subject)


def _precise(subject: Subject, count: int) -> list[float]:
    """Between 1 and 2, with every bit of the significand in use."""
    dice, steps = subject.dice("precise"), round(0.5 / float_format(subject.dtype).roundoff)
    return [1 + (dice.between(0, steps - 1) | 1) / steps for _ in range(count)]


def _floats(subject: Subject) -> Problems:
    kind, number = subject.op.data, float_format(subject.dtype)
    sign = 1 if kind == "positive" else -1
    a, b, c, d, e = _precise(subject, 5)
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
    if subject.depth == Depth.MAIN:
        yield "overflow", [[number.largest, number.largest, sign * number.largest]]
        yield "subnormal", [[number.smallest_normal / size for size in (2, 4, 8)]]


def _exponents(subject: Subject) -> Problems:
    a, b, c = _precise(subject, 3)
    yield "precise", [[a, -b, c], [-INF, a, -INF], [-0.75, -0.625, -30]]
    yield "magnitudes", [[120, 119, 3], [-130, -131, -140], [1, 2, 0], [-600, 600, 598]]
    yield "signs", [[-1.5, -2, -7], [0, 0, 0], [3, 3, -1], [-20, -21, -20]]
    yield "minus_infinity", [[-INF, -INF, -INF], [-INF, 1, 2], [1, 2, 3]]
    yield "infinite", [[1, INF, 2], [INF, -INF, INF], [1, 2, 3]]
    yield "nan", [[NAN, 1, 2], [0, NAN, 2], [1, 2, NAN], [1, 2, 3]]
    if subject.depth == Depth.MAIN:
        yield "overflow", [[10000, 9999, 0], [-10000, -10001, -20000]]


def _integers(subject: Subject) -> Problems:
    kind, (lowest, highest) = subject.op.data, integer_range(subject.dtype)
    sign = -1 if lowest else 1

    def reaching(total: int) -> Rows:
        """Rows whose largest intermediate result is odd, and a little under `total`."""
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
    extremes = reaching(highest)
    yield "extremes", extremes
    if subject.dtype == "int32":
        yield "overflow", [[highest - 4, highest - 9, 10], [lowest, -5, -7]]


def _each_place(winner: Any, loser: Any) -> Rows:
    return [[loser, winner, loser], [winner, loser, winner]]


def _ranked_floats(subject: Subject) -> Problems:
    number, way = float_format(subject.dtype), 1 if data.prefers_high(subject.op) else -1
    step, top, tiny = 2 * number.roundoff, number.largest, number.smallest_normal
    yield (
        "signs",
        [[-3 * way, -1.5 * way, -7 * way], [way, 4 * way, 2 * way], [-9, 0, 8], [2, 2, 2]],
    )
    yield "neighbours", [*_each_place(1 + step, 1), *_each_place(-1 - step, -1)]
    extremes = [[-way * top] * 3, [top / 2, top, top / 4], [-top / 2, -top, -top / 4]]
    yield "extremes", [*extremes, [2 * tiny, 4 * tiny, tiny]]
    yield "all_infinite", [[-way * INF] * 3, [1, 2, 3]]
    yield "infinite", [[1, way * INF, 2], [-way * INF, -7, -way * INF], [way * top, 0, way * INF]]
    if subject.depth == Depth.MAIN:
        yield "nan", [[NAN, 1, 2], [1, NAN, 0], [1, 2, NAN], [NAN, NAN, NAN]]
        yield "signed_zero", _each_place(0.0, -0.0)
        yield "subnormal", [[tiny / 4, tiny / 2, tiny / 8]]


def _ranked_integers(subject: Subject) -> Problems:
    lowest, highest = integer_range(subject.dtype)
    mid = data.middle(subject.dtype)
    signs = [[-3, -1, -7], [1, 4, 2], [-9, 0, 8], [7, -2, 1], [-1, 0, -1]]
    yield "signs", [[mid + value for value in row] for row in signs]
    worst = lowest if data.prefers_high(subject.op) else highest
    yield "extremes", [[worst] * 3, *_each_place(highest, lowest), [mid, lowest, highest]]
    yield "neighbours", [*_each_place(highest, highest - 1), *_each_place(lowest + 1, lowest)]
    for bits in (8, 24, 32):
        if highest.bit_length() in range(bits + 1, 2 * bits + 1):  # the low bits rank otherwise
            unit = 2**bits
            rows = [[unit + 1, unit + 2, unit], [unit + 5, 2 * unit, 7], [unit, unit + 1, unit - 1]]
            yield f"past{bits}bits", rows


def _ties(subject: Subject) -> Iterator[Case]:
    """Two equal extremes, in one vector lane or in two, in one block or in two."""
    winner = 9 if data.prefers_high(subject.op) else 1
    near = [(0, 1), (3, 4), (2, 6), (7, 8), (1, 9), (15, 16), (5, 21), (31, 33), (2, 34), (0, 66)]
    far = [(255, 256), (7, 1031), (1023, 2048), (100, 4098), (4096, 4097)]
    short = list(combinations(range(3), 2))
    for n, pairs in subject.up_to_depth([(67, near)], [(3, short), (4099, far)], []):
        for axis in (1, 0):
            shape = (len(pairs), n) if axis else (n, len(pairs))
            places = [
                (row, spot) if axis else (spot, row)
                for row in range(len(pairs))
                for spot in pairs[row]
            ]
            marks = {int(np.ravel_multi_index(place, shape)): winner for place in places}
            tensor = Tensor.written(data.array([5, 3, 7, 4, 6, 2, 8], subject), shape, marks)
            name = f"ties{n}_{'rows' if axis else 'columns'}"
            question = Question(name, tensor, data.unchanged_quant(subject, subject.dice(name)))
            for last in (None, True):
                yield from spelled(subject, question, (axis,), last=last)
    if subject.depth == Depth.MAIN:
        tied = Question("all_tied", Tensor.written(data.array([5], subject), (2, 3)))
        for opset, last in product(subject.opsets, (None, False, True)):
            yield from subject.spell(tied, "onnx", opset=opset, axis=1, last=last)
