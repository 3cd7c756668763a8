"""Split: equal, uneven and by sizes."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from refops.shapes import Shape

from ...model.case import Case
from . import payload
from .kernel import Kernel, Problem, Tier, Tiers

Pieces: TypeAlias = int | tuple[int, ...]  # It is their number, or their sizes.
Cut: TypeAlias = tuple[Shape, int, Pieces]  # The number is the axis.

_CUTS: list[Tiers[Cut]] = [
    # Equal pieces are cut from an outer, a middle or the last axis.
    Tiers(
        rare=[((6,), 0, 3), ((2, 4, 3), 1, 2)],
        common=[((1, 2, 2, 4), 3, 4), ((2, 5, 1, 2), 1, 5)],
        main=[
            *(((2, 4, 2), axis, 2) for axis in (0, 2, -3)),
            *(((2, 2, 2, 2), axis, 2) for axis in range(4)),
            ((3, 3, 3), 1, 3),
            ((4,), 0, 4),
        ],
    ),
    # Where the count does not divide the length, only the last piece is shorter.
    Tiers(
        rare=[((2, 7), 1, 3)],
        common=[((10, 2), -2, 4)],
        main=[
            *(((n,), 0, count) for n, count in ((5, 2), (6, 4), (8, 3), (11, 3), (13, 5))),
            ((2, 5, 2), -2, 3),
        ],
    ),
    # Listed sizes give each piece an offset of its own.
    Tiers(
        rare=[((2, 6), -1, (1, 3, 2))],
        main=[
            *(((2, 4, 2), axis, (1, 1)) for axis in (0, 2, -3)),
            ((4,), 0, (2, 2)),
            ((2, 7), 1, (2, 3, 2)),
        ],
    ),
    # TFLite's -1 stands for the rest, wherever it is and even if nothing is left.
    Tiers(
        common=[((2, 6), -1, (-1, 2, 1)), ((6, 2), 0, (1, -1, 2)), ((6,), 0, (2, 1, -1))],
        main=[((4,), 0, (-1,)), ((4,), 0, (4, -1)), ((2, 4), 1, (0, -1, 1))],
    ),
    # A runtime may drop a split that has one piece.
    Tiers(rare=[((3, 2), -2, 1)], main=[((4,), 0, (4,)), ((1, 1), 1, 1)]),
    # An empty piece or input has no memory, but must have its shape.
    Tiers(
        rare=[((5, 2), 0, (2, 0, 3)), ((0, 4), 1, 2)],
        common=[((2, 0), 1, (0, 0)), ((4,), 0, (0, 4, 0))],
        main=[((2, 0), 1, 2), ((0,), 0, 3), ((3, 0), 0, (1, 2))],
    ),
    # Many kernels hold a shape in four, five or six fixed slots.
    Tiers(
        common=[((2, 1, 2, 3, 2), -2, (2, 1)), ((2, 1, 2, 1, 1, 2, 2, 2), 5, 2)],
        main=[((2, 1, 2, 1, 2, 3), 5, 3)],
    ),
    # Copies go by vectors and blocks, which may leave a tail.
    Tiers(
        rare=[((3, 259), 1, (67, 1, 191))],
        common=[((17, 32), 1, 2), ((2, 4, 67), 1, (3, 1)), ((259, 4), 1, 2)],
        main=[((33, 2 * width), 1, 2) for width in (8, 15, 17, 64)],
    ),
    # The outputs pass a fixed number of slots, or what 8 bits can count.
    Tiers(
        common=[((33,), 0, 33)],
        main=[((18,), 0, 9), ((34, 16), 0, 17), ((8, 66), 1, (1, 2) * 22), ((2, 260), 1, 260)],
    ),
    # A length passes what 16 bits can count.
    Tiers(common=[((2, 65544), 1, (65537, 7))], main=[((131074,), 0, 2), ((65543, 2), 1, 2)]),
]


def cases(kernel: Kernel) -> Iterator[Case]:
    for shape, axis, pieces in kernel.rows(_CUTS):
        yield from _spelled(kernel, payload.problem(kernel, shape), axis, pieces)
    for pieces in (2, (1, 5)):
        yield from _spelled(kernel, payload.fragile(kernel), 2, pieces)

    box, is_main = payload.problem(kernel, (4, 2)), kernel.tier == Tier.MAIN
    for opset in kernel.opsets:
        yield from kernel.spell(box, "onnx", opset=opset, axis=0, sizes=(1, 3), outputs=2)
        parts = 2 if opset >= 18 else None
        axes = [{11: -1, 18: None}.get(opset, 1)]
        if is_main:
            axes = [1, -1] if opset == 1 else [None, 1, -1]
        for named in axes:
            yield from kernel.spell(box, "onnx", opset=opset, axis=named, parts=parts, outputs=2)
    for format in kernel.formats:
        yield from kernel.spell(
            box, format, axis=-2, sizes=(3, 1), outputs=2, given="fed", declared="symbolic"
        )
    yield from kernel.spell(box, "tflite", axis=-1, outputs=2, given="fed")
    yield from kernel.spell(box, "onnx", opset=13, outputs=2, given="blank")
    yield from kernel.spell(box, "tflite", axis=0, sizes=(-1, 1), outputs=2, index_type="int64")
    if is_main:
        yield from _other_spellings(kernel, box)


def _other_spellings(kernel: Kernel, box: Problem) -> Iterator[Case]:
    by_sizes: dict[str, Any] = {"axis": -2, "sizes": (1, 3), "outputs": 2}
    for opset in (13, 18):
        equal: dict[str, Any] = {"opset": opset, "outputs": 2, "parts": 2 if opset >= 18 else None}
        yield from kernel.spell(box, "onnx", given="blank", **equal)
        for given in ("node", "fed"):
            yield from kernel.spell(box, "onnx", opset=opset, given=given, **by_sizes)
        for declared in ("symbolic", "unranked"):
            yield from kernel.spell(box, "onnx", opset=opset, declared=declared, **by_sizes)
            yield from kernel.spell(box, "onnx", declared=declared, **equal)
    for opset in (10, 12, 17, 21):
        yield from kernel.spell(box, "onnx", opset=opset, sizes=(3, 1), outputs=2)
    yield from kernel.spell(box, "onnx", opset=11, axis=0, sizes=(0, 4), outputs=2)
    uneven = payload.problem(kernel, (2, 7))
    yield from kernel.spell(uneven, "onnx", axis=-1, parts=3, outputs=3, declared="symbolic")
    yield from kernel.spell(box, "tflite", declared="symbolic", **by_sizes)
    yield from kernel.spell(box, "tflite", axis=0, sizes=(1, -1), outputs=2, given="fed")


def _spelled(kernel: Kernel, problem: Problem, axis: int, pieces: Pieces) -> Iterator[Case]:
    name, length = problem.name, problem.input.shape[axis]
    if isinstance(pieces, tuple):
        for format in kernel.formats:
            if format == "tflite" or -1 not in pieces:
                count = len(pieces)
                yield from kernel.spell(problem, format, axis=axis, sizes=pieces, outputs=count)
        return
    is_equal = length % pieces == 0
    if is_equal:
        yield from kernel.spell(problem, "tflite", axis=axis, outputs=pieces)
    if is_equal and kernel.choices(name, axis).bits(1):
        yield from kernel.spell(problem, "onnx", opset=13, axis=axis, outputs=pieces)
    else:
        yield from kernel.spell(problem, "onnx", axis=axis, parts=pieces, outputs=pieces)
