"""Ways to say the same thing, crossed with operator versions, scalars and empty tensors."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from refops.intervals import Format
from refops.shapes import Axes, Shape

from ...model.case import Case
from ...model.node import Node
from ...ops.families.arg import Arg
from ...ops.families.reduce import Reduce
from . import data
from .kernel import WIDELY_RUN, Kernel, Tier, Tiers

Arguments: TypeAlias = dict[str, Any]
Spelling: TypeAlias = tuple[Shape, Arguments]

_RECENT_OPSET = 23
_BOX = (2, 3, 2)
_WIDE = (3, 2, 4)


def _on(shapes: list[Shape], *spellings: Arguments) -> list[Spelling]:
    return [(shape, arguments) for shape in shapes for arguments in spellings]


_NO_AXES: list[Arguments] = [{}, {"given": "blank"}, {"axes": ()}, {"axes": (), "given": "fed"}]
# An empty axis that is kept gives an empty output.
_EMPTY_OUTPUT = Tiers(
    rare=_on([(0, 3)], {"axes": (1,), "keepdims": False}),
    common=_on([(2, 0, 3)], {"axes": (0,), "keepdims": True}),
)
_ONNX_REDUCE: list[Tiers[Spelling]] = [
    # No axes means all axes, or none under noop_with_empty_axes, however that is written.
    Tiers(
        rare=_on([_BOX], {"keepdims": None}, {"axes": (), "noop": True, "keepdims": False}),
        common=_on([_BOX], {"noop": True}, {"axes": (), "keepdims": False}),
        main=_on(
            [_BOX],
            *({**way, "noop": noop} for way in _NO_AXES for noop in (None, True)),
            {"noop": False},
            {"axes": (), "noop": False},
            {"axes": (), "given": "node"},
        ),
    ),
    # Beside axes, noop_with_empty_axes has no effect.
    Tiers(
        common=_on([_BOX], {"axes": (1,), "noop": True, "declared": "symbolic"}),
        main=_on([_BOX], {"axes": (0,), "given": "fed", "noop": True}),
    ),
    # Axes may be negative, unsorted or repeated.
    Tiers(
        rare=_on([(3, 2, 7)], {"axes": (-1, -3), "given": "fed"}),
        main=_on([_BOX], {"axes": (2, 0), "given": "node"}, {"axes": (2, 1, 0)}, {"axes": (2, -1)}),
    ),
    # The shape or the rank is known only at run time.
    Tiers(
        main=_on(
            [_BOX],
            {"axes": (-1,), "declared": "unranked"},
            {"declared": "unranked"},
            {"axes": (-2, 2), "given": "fed", "declared": "symbolic"},
        )
    ),
    # Scalars and empty tensors leave a kernel early, perhaps before it has read its arguments.
    Tiers(
        rare=_on([()], {}),
        main=_on(
            [(), (2, 0)],
            {"given": "blank"},
            {"axes": ()},
            {"noop": True},
            {"axes": (), "given": "fed", "noop": True},
        ),
    ),
    # A reduction of nothing gives the op's identity.
    Tiers(
        rare=_on([(2, 0)], {"axes": (1,), "keepdims": True}),
        common=_on([(0, 2)], {"given": "blank", "keepdims": False}),
        main=[
            *_on([(0,), (0, 0)], {"axes": (0,), "keepdims": True}),
            *_on([(2, 0)], {"keepdims": True}),
            *_on(
                [(2, 0, 3)],
                {"axes": (-2,), "given": "fed", "keepdims": False},
                {"axes": (2, 1)},
                {"axes": (1,), "declared": "symbolic"},
            ),
        ],
    ),
    _EMPTY_OUTPUT,
]
_TFLITE_REDUCE: list[Tiers[Spelling]] = [
    # An empty list reduces nothing.
    Tiers(
        rare=_on([_BOX, ()], {"axes": ()}),
        main=[*_on([_BOX], {"axes": (), "given": "fed"}), *_on([(2, 0)], {"axes": ()})],
    ),
    # Axes may be negative or unsorted.
    Tiers(
        rare=_on([(3, 2, 7)], {"axes": (-1, -3), "given": "fed"}),
        main=_on([_BOX], {"axes": (2, 1, 0)}, {"axes": (-3, -1)}),
    ),
    # A repeated axis counts once, even if the list is then longer than the rank.
    Tiers(
        rare=_on([_BOX], {"axes": (1, -2)}),
        common=_on([_BOX], {"axes": (2, 0, 1, 2), "keepdims": True}),
        main=[
            *_on([_BOX], {"axes": (1, 1), "given": "fed"}, {"axes": (0, 0, 1)}),
            *_on([(2, 2)], {"axes": (1,) * 6}),
        ],
    ),
    # A scalar has no axis, but the kernels ignore those that are named.
    Tiers(main=_on([()], {"axes": (0,)})),
    # The tensor of axes has another rank or type than usual.
    Tiers(
        common=_on([_BOX], {"axes": (-3,), "scalar_axis": True, "declared": "symbolic"}),
        main=_on(
            [_BOX], {"axes": (1,), "scalar_axis": True}, {"axes": (1,), "index_type": "int64"}
        ),
    ),
    # These just meet, or just miss, the condition of the kernel for a mean over height and width.
    Tiers(
        main=_on(
            [(2, 2, 3, 2)],
            {"axes": (2, 1), "keepdims": True},
            {"axes": (-3, -2), "keepdims": True},
            {"axes": (1, 2, 2), "keepdims": True},
            {"axes": (1, 2), "keepdims": False},
            {"axes": (1, 2), "keepdims": True, "given": "fed"},
            {"axes": (1, 1), "keepdims": True},
        )
    ),
    # A reduction of nothing gives the op's identity.
    Tiers(
        rare=_on([(2, 0)], {"axes": (1,), "keepdims": True}),
        common=_on([(0, 2)], {"axes": (0, 1), "keepdims": False}),
        main=[
            *_on([(0,), (0, 0)], {"axes": (0,), "keepdims": True}),
            *_on([(2, 0, 3)], {"axes": (-2,), "given": "fed", "keepdims": False}),
        ],
    ),
    _EMPTY_OUTPUT,
]
_ONNX_ARG: list[Tiers[Spelling]] = [
    # An attribute that is left out has its default.
    Tiers(
        rare=_on([_WIDE], {"keepdims": None}),
        main=_on([_WIDE], {"keepdims": False}, {"last": True}),
    ),
    # A negative axis needs the rank, which may be known only at run time.
    Tiers(
        rare=_on([_WIDE], {"axis": -2, "last": False}),
        common=_on([_WIDE], {"axis": -3, "last": True, "declared": "symbolic"}),
        main=_on([_WIDE], {"axis": -1, "declared": "unranked"}),
    ),
    # One element gives a scalar.
    Tiers(common=_on([(1,)], {"keepdims": False, "last": True})),
    # An empty input gives an empty output, unless its empty axis is the reduced one.
    Tiers(
        rare=_on([(0, 3)], {"axis": 1}),
        main=_on(
            [(2, 0, 3)], {"axis": 0, "keepdims": True}, {"axis": -1, "keepdims": False}, {"axis": 1}
        ),
    ),
]
_TFLITE_ARG: list[Tiers[Spelling]] = [
    # Each pair of the axis's type and the output's has a kernel of its own.
    Tiers(
        rare=_on([_WIDE], {"axis": 2, "output_type": "int64"}, {"axis": -3, "index_type": "int64"}),
        common=_on(
            [_WIDE], {"axis": 1, "index_type": "int64", "output_type": "int64", "given": "fed"}
        ),
        main=_on([_WIDE], {"axis": 0, "output_type": "int64"}),
    ),
    # The output's shape is known only at run time.
    Tiers(
        rare=_on([(2, 19, 2)], {"axis": -2, "given": "fed"}),
        common=_on([(2, 259)], {"axis": 1, "output_type": "int64", "declared": "symbolic"}),
    ),
    # An empty input gives an empty output.
    Tiers(rare=_on([(0, 3)], {"axis": 1}), main=_on([(2, 0, 3)], {"axis": -1})),
]
_TABLES: dict[tuple[type[Node], Format], list[Tiers[Spelling]]] = {
    (Reduce, "onnx"): _ONNX_REDUCE,
    (Reduce, "tflite"): _TFLITE_REDUCE,
    (Arg, "onnx"): _ONNX_ARG,
    (Arg, "tflite"): _TFLITE_ARG,
}

# The main type gets these in every operator version, since each has a kernel of its own.
_VERSIONED: dict[type[Node], list[Spelling]] = {
    Reduce: [
        *_on([_BOX], {"keepdims": None}, {"keepdims": False}, {"axes": (2, 0), "keepdims": None}),
        *_on([()], {}),
        *_on([(2, 0)], {"axes": (1,)}),
    ],
    Arg: [
        *_on([_WIDE], {"keepdims": None}, {"axis": 2, "keepdims": True}),
        *_on([(0, 3)], {"axis": 1}),
    ],
}


def cases(kernel: Kernel) -> Iterator[Case]:
    for format in kernel.formats:
        for shape, arguments in kernel.rows(_TABLES[kernel.op.node, format]):
            yield from _spelled(kernel, format, shape, arguments)
    is_main = kernel.tier == Tier.MAIN and not kernel.quantized
    # The other families fill the widely run versions.
    opsets = [v for v in kernel.opsets if v not in WIDELY_RUN or kernel.tier == Tier.TOKEN]
    if kernel.quantized:
        opsets = [opset for opset in kernel.opsets if opset < 19]
    elif is_main:  # A runtime picks the version from a range of opsets, so each end is tried.
        opsets += [opset - 1 for opset in kernel.opsets[1:]] + [_RECENT_OPSET]
    for opset in opsets:
        axis = -2 if opset >= 11 else 1
        along = {"axis": axis} if kernel.op.node.gives_indices else {"axes": (axis,)}
        yield from _spelled(
            kernel, "onnx", (2, 19, 2), {**along, "keepdims": False, "opset": opset}
        )
    for opset in kernel.opsets if is_main else ():
        for shape, arguments in _VERSIONED[kernel.op.node]:
            yield from _spelled(kernel, "onnx", shape, {**arguments, "opset": opset})


def _spelled(kernel: Kernel, format: Format, shape: Shape, given: Arguments) -> Iterator[Case]:
    problem = data.problem(kernel, shape, _meant(kernel, format, len(shape), given))
    arguments = dict(given)
    if format == "onnx" or kernel.op.node is Reduce:
        choices = (None, False, False, True) if format == "onnx" else (False, True)
        arguments.setdefault("keepdims", kernel.choices(shape, given).pick(choices))
    return kernel.spell(problem, format, **arguments)


def _meant(kernel: Kernel, format: Format, rank: int, arguments: Arguments) -> Axes:
    listed = (arguments.get("axis", 0),) if kernel.op.node.gives_indices else arguments.get("axes")
    if listed and rank:
        return tuple(sorted({axis % rank for axis in listed}))
    return () if format == "tflite" or arguments.get("noop") else tuple(range(rank))
