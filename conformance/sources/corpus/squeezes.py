"""Squeeze: which axes go, and how they are named."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from refops.shapes import Axes, Shape

from ...model.case import Case
from . import payload
from .kernel import Kernel, Tier, Tiers

Drop: TypeAlias = tuple[Shape, Axes | None]

_SPARSE = (1, 3, 1, 2, 1)

_DROPS: list[Tiers[Drop]] = [
    # Without axes, every axis of length 1 goes, and there may be none.
    Tiers(
        rare=[(_SPARSE, None)],
        common=[((2, 3), None), ((), None)],
        main=[((1, 1, 1, 5), None), ((5, 1, 1, 1), None)],
    ),
    # With axes, the others of length 1 stay.
    Tiers(
        common=[((2, 1, 1, 3), (1, 2))],
        main=[
            *((_SPARSE, axes) for axes in ((0,), (2,), (4,), (0, 2, 4))),
            ((1, 1, 1), (1,)),
            ((1, 2, 2, 1), (3,)),
        ],
    ),
    # Negative and unsorted axes count in the input, however many have gone before them.
    Tiers(
        rare=[(_SPARSE, (-1, 0)), ((2, 1, 3), (-2,))],
        main=[(_SPARSE, axes) for axes in ((-5,), (4, 0, 2), (-3, -5))],
    ),
    # The formats differ on an empty list, and on an axis that is named twice.
    Tiers(common=[(_SPARSE, ()), ((1, 2, 1), (2, -1))], main=[((1, 3), (0, 0))]),
    # A scalar is left, which some runtimes give the shape [1].
    Tiers(
        rare=[((1, 1), None)],
        common=[((1,), (0,))],
        main=[((1,), None), ((1, 1, 1, 1), (0, 1, 2, 3))],
    ),
    # An axis of length 0 stays.
    Tiers(rare=[((1, 0, 2), (0,))], common=[((0, 1), None)], main=[((1, 0, 1), (-1,))]),
    # Many kernels hold a shape in four, five or six fixed slots.
    Tiers(
        common=[((1, 2, 1, 1, 2, 1, 1, 1), (7, 2, 5, 0, 3))],
        main=[((1,) * 8, None), ((1,) * 8, tuple(range(8))), ((2, 1, 2, 1, 2, 1), None)],
    ),
    # A long copy goes by blocks, and a length cut to 8 or 16 bits may look like 1.
    Tiers(common=[((1, 1031), (0,))], main=[((257, 1, 257), None), ((65537, 1), None)]),
]
# Each version of ONNX's operator has a kernel of its own.
_IN_EVERY_VERSION: list[Drop] = [
    (_SPARSE, (2,)),
    (_SPARSE, None),
    (_SPARSE, (-1,)),
    (_SPARSE, (2, 0)),
    (_SPARSE, (0, -3)),
    ((1, 1), (0, 1)),
    ((0, 1), None),
]
# The output's shape is known only at run time, or the axes come in another way.
_OTHER_SPELLINGS: list[dict[str, Any]] = [
    {"axes": (4, -5), "given": "fed", "declared": "symbolic"},
    {"given": "blank"},
    {"axes": (2,), "given": "node"},
    {"axes": (0,), "given": "fed"},
    {"axes": (), "given": "fed"},
    {"axes": (-1,), "declared": "symbolic"},
    {"declared": "symbolic"},
    {"axes": (-3,), "declared": "unranked"},
    {"declared": "unranked"},
]


def cases(kernel: Kernel) -> Iterator[Case]:
    is_main, sparse = kernel.tier == Tier.MAIN, payload.problem(kernel, _SPARSE)
    for format in kernel.formats:
        for shape, axes in kernel.rows(_DROPS):
            yield from kernel.spell(payload.problem(kernel, shape), format, axes=axes)
        yield from kernel.spell(payload.fragile(kernel), format, axes=(0,))
    for opset in kernel.opsets:
        others = _IN_EVERY_VERSION[1:3] if opset == 11 else _IN_EVERY_VERSION[:1]
        for shape, axes in _IN_EVERY_VERSION if is_main else others:
            problem = payload.problem(kernel, shape)
            yield from kernel.spell(problem, "onnx", opset=opset, axes=axes)
    for arguments in _OTHER_SPELLINGS if is_main else _OTHER_SPELLINGS[:1]:
        yield from kernel.spell(sparse, "onnx", **arguments)
    yield from kernel.spell(sparse, "tflite", axes=(2,), declared="symbolic")
    if is_main:
        for opset in (10, 12, 20):
            yield from kernel.spell(sparse, "onnx", opset=opset, axes=(0, 4))
