"""Shapes and axes: the ranks, strides and lengths at which kernels take another path."""

from collections.abc import Iterator
from itertools import combinations
from typing import TypeAlias

from refops.shapes import Axes, Shape

from ...model.case import Case
from . import data
from .kernel import Kernel, Tier, Tiers
from .reduction import spelled

Layout: TypeAlias = tuple[Shape, Axes]


def _every_choice(shape: Shape) -> list[Layout]:
    rank = len(shape)
    return [(shape, axes) for k in range(rank) for axes in combinations(range(rank), k + 1)]


def _rows(*shapes: Shape) -> list[Layout]:
    return [(shape, (len(shape) - 1,)) for shape in shapes]


def _columns(*shapes: Shape) -> list[Layout]:
    return [(shape, (len(shape) - 2,)) for shape in shapes]


_RANKS: list[Tiers[Layout]] = [
    # Kernels merge neighbouring axes, and have a loop for each order of reduced and kept ones.
    Tiers(
        rare=[((5,), (0,)), ((3, 4), (0,)), ((2, 3, 4), (0, 2))],
        common=[((2, 2, 3, 2), (0, 1))],
        main=[*_every_choice((3, 2, 4)), *_every_choice((2, 3, 2, 2))],
    ),
    # Kernels drop the reduced axes of length 1, and may then have nothing left to reduce.
    Tiers(
        rare=[((3, 1, 2), (1,))],
        main=[
            ((1,), (0,)),
            ((1, 1, 1), (0, 2)),
            ((4, 1), (1,)),
            ((1, 4), (0,)),
            ((2, 1, 1, 3), (1, 2)),
        ],
    ),
    # They drop the kept axes of length 1 too, which the output must still have.
    Tiers(common=[((1, 5, 1), (1,)), ((3, 3, 1, 3, 3), (1,))], main=[((2, 3, 1, 2, 2), (0,))]),
    # Many kernels hold a shape in four, five or six fixed slots.
    Tiers(
        rare=[((2, 3, 2, 3, 2), (1, 2, 4)), ((2, 1, 2, 1, 3, 1, 2, 2), (4,))],
        common=[((2, 2, 3, 1, 2, 2), (0, 1, 3, 4, 5))],
        main=[
            ((2, 2, 3, 2, 2), (0, 2, 4)),
            ((1, 2, 1, 3, 1, 2), (0, 1, 2, 3, 4, 5)),
            ((2, 3, 2, 1, 2, 3, 2), (0, 2, 5)),
        ],
    ),
]
_LENGTHS: list[Tiers[Layout]] = [
    # A row fills whole vectors, or leaves a tail.
    Tiers(
        rare=_rows((5, 15), (5, 64)),
        common=_rows((5, 16), (5, 33)),
        main=_rows(*((5, n) for n in (4, 7, 8, 9, 12, 17, 24, 31, 32, 48, 65, 100, 127, 128, 129))),
    ),
    # A longer row is cut into blocks, and its length passes what 8 bits can count.
    Tiers(
        rare=_rows((7, 259)),
        common=_rows((5, 190), (4, 256), (4, 701), (3, 1024), (16, 4099), (4, 12289)),
        main=_rows((5, 255), (5, 257), (5, 513), (5, 2049)),
    ),
    # Many short rows are taken several at a time.
    Tiers(common=_rows((521, 3), (2, 1, 3, 2, 1, 2)), main=_rows((32, 5), (4099, 5))),
    # Over an outer axis, the kept elements fill the vectors.
    Tiers(
        rare=_columns((33, 17), (3, 35)),
        common=_columns((2, 8, 16), (2, 1031)),
        main=_columns((3, 7), (3, 8), (3, 15), (3, 64), (2, 1024)),
    ),
    # A long outer axis is added up in several passes.
    Tiers(
        rare=_columns((1031, 3)), common=_columns((259, 34)), main=_columns((64, 4), (3, 4099, 2))
    ),
    # A length passes what 16 bits can count.
    Tiers(
        rare=_rows((3, 65543)),
        common=_columns((65543, 2)),
        main=[*_rows((2, 65536)), *_columns((2, 65543))],
    ),
]
# A whole tensor has a kernel of its own, which threads may share.
_WHOLE: Tiers[Shape] = Tiers(rare=[(67,)], common=[(3, 1367)], main=[(32,), (1024,), (131101,)])
_IMAGES: list[Tiers[Layout]] = [
    # With channels last, vectors of channels may leave a tail.
    Tiers(
        rare=[((2, 3, 5, 3), (1, 2))],
        common=[((1, 7, 7, 19), (1, 2))],
        main=[(shape, (1, 2)) for shape in ((1, 2, 2, 16), (3, 4, 8, 8), (1, 1, 9, 33))],
    ),
    # A large map needs a wide accumulator.
    Tiers(main=[((2, 17, 19, 2), (1, 2)), ((1, 56, 56, 3), (1, 2))]),
    # With channels first, a runtime may turn the reduction into a pool.
    Tiers(common=[((2, 3, 7, 5), (2, 3))]),
]


def cases(kernel: Kernel) -> Iterator[Case]:
    for shape, axes in kernel.rows([*_RANKS, *_LENGTHS]):
        fixed = {"keepdims": False} if len(shape) == 1 else {}  # That gives a scalar.
        yield from spelled(kernel, data.problem(kernel, shape, axes), axes, **fixed)
    for shape, axes in kernel.rows(_IMAGES):
        yield from spelled(kernel, data.problem(kernel, shape, axes), axes, keepdims=True)
    for shape in kernel.up_to_tier(*_WHOLE):
        axes = tuple(range(len(shape)))
        for turn in range(2 if data.one_decides(kernel) else 1):
            problem = data.problem(kernel, shape, axes, turn)
            yield from spelled(kernel, problem, axes, keepdims=len(shape) == 1)
    for n in kernel.up_to_tier([67], [], [7, 131]):
        if square := data.diagonal(kernel, n):
            for axis in (1, 0) if kernel.tier >= Tier.COMMON else (1,):
                yield from spelled(kernel, square, (axis,))
