"""Ways to say the same thing, crossed with operator versions, scalars and empty tensors."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from refops.shapes import Axes, Shape

from ..case import Case, Format
from ..formats import onnx_schema
from . import data
from .subject import Depth, Subject

Arguments: TypeAlias = dict[str, Any]
Tiers: TypeAlias = tuple[list[tuple[Shape, Arguments]], ...]

_BOX = (2, 3, 2)
_WIDE = (3, 2, 4)


def _on(shapes: list[Shape], *spellings: Arguments) -> list[tuple[Shape, Arguments]]:
    return [(shape, arguments) for shape in shapes for arguments in spellings]


# Each table has three tiers: for every type, for the common types, and for the main ones.
# fmt: off
_NO_AXES: list[Arguments] = [{}, {"given": "blank"}, {"axes": ()}, {"axes": (), "given": "fed"}]
_ONNX_REDUCE: Tiers = (
    [*_on([_BOX], {"keepdims": None}, {"axes": (), "noop": True},
          {"axes": (-1, 0), "given": "fed"}),
     *_on([()], {}), *_on([(2, 0)], {"axes": (1,)}), *_on([(0, 3)], {"axes": (1,)})],
    [*_on([_BOX], {"noop": True}, {"axes": ()}, {"axes": (1,), "noop": True}),
     *_on([(0, 2)], {})],
    [*_on([_BOX], *({**way, "noop": noop} for way in _NO_AXES for noop in (None, False, True))),
     *_on([(), (2, 0)], *({**way, "noop": noop} for way in _NO_AXES for noop in (None, True))),
     *_on([_BOX], {"axes": (), "given": "node"}, {"axes": (2, 0), "given": "node"},
          {"axes": (-2,), "noop": False}, {"axes": (2, 1, 0)}, {"axes": (-3, -1)},
          {"axes": (1, 1)}, {"axes": (2, -1)}, {"axes": (0,), "given": "fed", "noop": True},
          {"axes": (1,), "declared": "symbolic"}, {"axes": (-1,), "declared": "unranked"},
          {"declared": "unranked"}, {"axes": (-2, 2), "given": "fed", "declared": "symbolic"}),
     *_on([(0,), (0, 0), (2, 0, 3)], {"axes": (0,), "keepdims": True},
          {"axes": (-1,), "keepdims": False}),
     *_on([(2, 0, 3)], {"axes": (-2,), "given": "fed"}, {"axes": (2, 1)},
          {"axes": (1,), "declared": "symbolic"})],
)
_TFLITE_REDUCE: Tiers = (
    [*_on([_BOX], {"axes": ()}, {"axes": (-1, 0), "given": "fed"}, {"axes": (1, -2)}),
     *_on([()], {"axes": ()}), *_on([(2, 0), (0, 3)], {"axes": (1,)})],
    [*_on([_BOX], {"axes": (2, 0, 2)}, {"axes": (-3,), "scalar_axis": True}),
     *_on([(0, 2)], {"axes": (0, 1)})],
    [*_on([_BOX], {"axes": (), "given": "fed"}, {"axes": (2, 1, 0)}, {"axes": (-3, -1)},
          {"axes": (1, 1), "given": "fed"}, {"axes": (1,), "scalar_axis": True, "given": "fed"},
          {"axes": (0, 0, 1)}, {"axes": (1,), "declared": "symbolic"},
          {"axes": (1,), "index_type": "int64"}),
     *_on([(2, 2, 3, 2)], {"axes": (2, 1), "keepdims": True}, {"axes": (-3, -2), "keepdims": True},
          {"axes": (1, 2, 2), "keepdims": True}, {"axes": (1, 2), "keepdims": False},
          {"axes": (1, 2), "keepdims": True, "given": "fed"}, {"axes": (1, 1), "keepdims": True}),
     *_on([(2, 2)], {"axes": (1,) * 6}), *_on([()], {"axes": (0,)}), *_on([(2, 0)], {"axes": ()}),
     *_on([(0,), (2, 0, 3)], {"axes": (0,), "keepdims": True}, {"axes": (-1,), "keepdims": False}),
     *_on([(2, 0, 3)], {"axes": (-2,), "given": "fed"})],
)
_ONNX_ARG: Tiers = (
    [*_on([_WIDE], {"keepdims": None}, {"axis": -2, "last": False}), *_on([(0, 3)], {"axis": 1})],
    [*_on([_WIDE], {"axis": -3, "last": True}), *_on([(1,)], {"keepdims": False, "last": True})],
    [*_on([_WIDE], {"keepdims": False}, {"last": True}, {"axis": 1, "declared": "symbolic"},
          {"axis": -1, "declared": "unranked"}),
     *_on([(2, 0, 3)], {"axis": 0, "keepdims": True}, {"axis": -1, "keepdims": False},
          {"axis": 1})],
)
_TFLITE_ARG: Tiers = (
    [*_on([_WIDE], {"axis": -2, "given": "fed"}, {"axis": 2, "output_type": "int64"},
          {"axis": -3, "index_type": "int64"}),
     *_on([(0, 3)], {"axis": 1})],
    [*_on([_WIDE], {"axis": 1, "index_type": "int64", "output_type": "int64", "given": "fed"}),
     *_on([(2, 259)], {"axis": 1, "output_type": "int64"})],
    [*_on([_WIDE], {"axis": 1, "declared": "symbolic"}, {"axis": 0, "output_type": "int64"}),
     *_on([(2, 0, 3)], {"axis": -1})],
)
_TABLES: dict[tuple[str, Format], Tiers] = {
    ("reduce", "onnx"): _ONNX_REDUCE, ("reduce", "tflite"): _TFLITE_REDUCE,
    ("arg", "onnx"): _ONNX_ARG, ("arg", "tflite"): _TFLITE_ARG,
}

# What each operator version is asked. The first row is for every type.
_VERSIONED: dict[str, list[tuple[Shape, Arguments]]] = {
    "reduce": [*_on([_BOX], {"axes": (1,)}, {"keepdims": None}, {"keepdims": False},
                    {"axes": (2, 0), "keepdims": None}, {"axes": (-1, 1), "keepdims": False}),
               *_on([()], {}), *_on([(2, 0)], {"axes": (1,)})],
    "arg": [*_on([_WIDE], {"axis": 1}, {"keepdims": None}, {"axis": 2, "keepdims": False},
                 {"axis": -2, "keepdims": True}),
            *_on([(0, 3)], {"axis": 1})],
}
# fmt: on


def cases(subject: Subject) -> Iterator[Case]:
    for format in subject.formats:
        for shape, arguments in subject.up_to_depth(*_TABLES[subject.op.family, format]):
            yield from _spelled(subject, format, shape, arguments)
    versioned = _VERSIONED[subject.op.family]
    is_main = subject.depth == Depth.MAIN and not subject.quantized
    for opset in subject.opsets:
        for shape, arguments in versioned if is_main else versioned[:1]:
            yield from _spelled(subject, "onnx", shape, {**arguments, "opset": opset})
    if is_main:  # a runtime picks the version from a range of opsets, so try each range's end
        shape, arguments = versioned[0]
        for opset in (*subject.opsets[1:], onnx_schema.NEWEST_OPSET - 4):
            yield from _spelled(subject, "onnx", shape, {**arguments, "opset": opset - 1})


def _spelled(subject: Subject, format: Format, shape: Shape, given: Arguments) -> Iterator[Case]:
    question = data.question(subject, shape, _meant(subject, format, len(shape), given))
    arguments = dict(given)
    if format == "onnx" or subject.op.family == "reduce":
        choices = (None, False, False, True) if format == "onnx" else (False, True)
        arguments.setdefault("keepdims", subject.dice(shape, given).pick(choices))
    return subject.spell(question, format, **arguments)


def _meant(subject: Subject, format: Format, rank: int, arguments: Arguments) -> Axes:
    listed = (arguments.get("axis", 0),) if subject.op.family == "arg" else arguments.get("axes")
    if listed and rank:
        return tuple(sorted({axis % rank for axis in listed}))
    return () if format == "tflite" or arguments.get("noop") else tuple(range(rank))
