"""Models that break one rule each, and a few whose validity the specifications leave open."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from refops import Quant
from refops.shapes import Shape

from ...formats.onnx import rules, schema
from ...model.case import Case
from ...ops.families.reduce import Reduce
from ...ops.families.split import Split
from ...ops.families.squeeze import Squeeze
from . import data, payload
from .kernel import Kernel, Problem, Tier

Arguments: TypeAlias = dict[str, Any]

_FOREIGN_TYPES = ("bool", "int8", "int32", "bfloat16")


def cases(kernel: Kernel) -> Iterator[Case]:
    if kernel.tier < Tier.COMMON:
        return
    is_main = kernel.tier == Tier.MAIN and not kernel.quantized
    yield from _axes_out_of_range(kernel, is_main)
    if kernel.op.node is Split:
        yield from _splits(kernel, is_main)
    if kernel.op.node is Squeeze:
        yield from _squeezes(kernel, is_main)
    if is_main:
        yield from _onnx_types(kernel)
        yield from _tflite_types(kernel)
    if kernel.quantized:
        yield from _tflite_quantization(kernel)


def _input(kernel: Kernel, rule: str, shape: Shape = (1, 2)) -> Problem:
    return payload.problem(kernel, shape)._replace(name=rule)


def _along(kernel: Kernel, axis: int) -> Arguments:
    """These arguments are valid on a tensor of shape 1x2, if the axis is 0."""
    if kernel.op.node is Split:
        return {"axis": axis, "sizes": (1,)}
    return {"axis": axis} if kernel.op.node.gives_indices else {"axes": (axis,)}


def _axes_out_of_range(kernel: Kernel, is_main: bool) -> Iterator[Case]:
    """Axes 2 and -4 would be valid if they wrapped, and -3 if it were clamped."""
    problem, node = _input(kernel, "axis_out_of_range"), kernel.op.node
    for format in kernel.formats:
        for axis in (2, -3, -4) if is_main else (2, -3):
            yield from kernel.spell(problem, format, **_along(kernel, axis))
        can_be_fed = node is not Squeeze if format == "tflite" else not node.gives_indices
        if is_main and can_be_fed:
            yield from kernel.spell(problem, format, given="fed", **_along(kernel, 2))
        if is_main and node in (Reduce, Squeeze):
            yield from kernel.spell(problem, format, axes=(0, 5))
    if not is_main:
        return
    scalar = _input(kernel, "axis_of_a_scalar", ())
    for declared in ("static", "unranked"):
        yield from kernel.spell(scalar, "onnx", declared=declared, **_along(kernel, 0))
    yield from kernel.spell(problem, "onnx", declared="unranked", **_along(kernel, -3))
    yield from kernel.spell(problem, "onnx", opset=kernel.opsets[0], **_along(kernel, 2))
    yield from kernel.spell(problem, "onnx", **_along(kernel, 2**32))
    if node.gives_indices:
        yield from kernel.spell(problem, "tflite", axis=2**32 + 1, index_type="int64")
        yield from kernel.spell(_input(kernel, "empty_axis", (2, 0)), "tflite", axis=1)
    if node is Split:
        yield from kernel.spell(problem, "tflite", axis=3, outputs=2)


def _splits(kernel: Kernel, is_main: bool) -> Iterator[Case]:
    def six(rule: str) -> Problem:
        return _input(kernel, rule, (6,))

    by_sizes = {"sizes_short": (2, 3), "sizes_long": (4, 4)}
    if is_main:
        by_sizes |= {"size_negative": (8, -2), "two_rests": (-1, -1), "rest_negative": (7, -1)}
    for format in kernel.formats:
        for rule, sizes in by_sizes.items():
            for given in ("constant", "fed") if is_main else ("constant",):
                yield from kernel.spell(
                    six(rule), format, axis=0, sizes=sizes, outputs=2, given=given
                )
    yield from kernel.spell(six("indivisible"), "tflite", axis=0, outputs=4)
    yield from kernel.spell(six("indivisible"), "onnx", opset=13, outputs=4)
    if not is_main:
        return
    for format in kernel.formats:
        yield from kernel.spell(six("too_many_sizes"), format, axis=0, sizes=(2, 2, 2), outputs=2)
        yield from kernel.spell(six("too_few_sizes"), format, axis=0, sizes=(3, 3), outputs=3)
        yield from kernel.spell(six("count_mismatch"), format, axis=0, parts=3, outputs=2)
    yield from kernel.spell(six("sizes_short"), "onnx", opset=11, sizes=(2, 3), outputs=2)
    yield from kernel.spell(six("indivisible"), "onnx", opset=11, outputs=4)
    yield from kernel.spell(six("indivisible"), "onnx", opset=13, outputs=4, declared="symbolic")
    yield from kernel.spell(six("rest_in_onnx"), "onnx", sizes=(2, -1), outputs=2)
    yield from kernel.spell(six("sizes_and_count"), "onnx", sizes=(3, 3), parts=2, outputs=2)
    yield from kernel.spell(six("no_sizes_or_count"), "onnx", opset=18, outputs=2)
    yield from kernel.spell(six("count_zero"), "onnx", parts=0)
    yield from kernel.spell(_input(kernel, "no_last_piece", (7,)), "onnx", parts=5, outputs=5)


def _squeezes(kernel: Kernel, is_main: bool) -> Iterator[Case]:
    problem = _input(kernel, "length_not_one", (3, 1, 2))
    for format in kernel.formats:
        for axes in ((2,), (1, -3)) if is_main else ((2,),):
            yield from kernel.spell(problem, format, axes=axes)
        if is_main:
            yield from kernel.spell(_input(kernel, "length_zero", (0, 1)), format, axes=(0,))
    if is_main:
        for arguments in ({"opset": 11}, {"given": "fed"}, {"declared": "symbolic"}):
            yield from kernel.spell(problem, "onnx", axes=(0,), **arguments)


def _onnx_types(kernel: Kernel) -> Iterator[Case]:
    """Try a type in the last version that lacks it, and an attribute before it came."""
    op, operator, valid = kernel.op, kernel.onnx_operator, _along(kernel, 0)
    # The max of bools is their any.
    shares_operator = op.node is Reduce and data.one_decides(kernel)
    for dtype in _FOREIGN_TYPES:
        if shares_operator and (dtype == "bool") != (op.data == "truths"):
            continue
        versions = schema.versions(operator.name) if op.data != "truths" else (18,)
        lacking = [opset for opset in versions if dtype not in rules.dtypes_at(operator, opset)]
        if lacking:
            foreign = kernel._replace(dtype=dtype)
            yield foreign.case(
                _input(foreign, "type_not_taken"), "onnx", opset=lacking[-1], **valid
            )
    opset = kernel.opsets[-1] if op.data == "truths" else 18
    if schema.tensor_arguments(operator.name, opset):
        problem = _input(kernel, "index_type")
        yield kernel.case(problem, "onnx", opset=opset, index_type="int32", **valid)
    if 11 in kernel.opsets and not op.node.copies:
        early = {"last" if op.node.gives_indices else "noop": True}
        yield kernel.case(_input(kernel, "early_attribute"), "onnx", opset=11, **valid, **early)


def _tflite_types(kernel: Kernel) -> Iterator[Case]:
    wrong = "float32" if kernel.op.node.gives_indices else "int32"
    problem = _input(kernel, "output_type")
    yield from kernel.spell(problem, "tflite", output_type=wrong, **_along(kernel, 0))
    if kernel.op.data == "truths":
        foreign = kernel._replace(dtype="float32")
        yield foreign.case(_input(foreign, "type_not_taken"), "tflite", axes=(0,))


def _tflite_quantization(kernel: Kernel) -> Iterator[Case]:
    mid, valid = data.middle(kernel.dtype), _along(kernel, 0)
    usual = Quant(0.5, mid)

    def spell(rule: str, quant: tuple[Quant, Quant] | None, **arguments: Any) -> Iterator[Case]:
        problem = _input(kernel, rule)._replace(quant=quant)
        return kernel.spell(problem, "tflite", **valid, **arguments)

    if not kernel.op.node.gives_indices and kernel.op.data in ("ranked", "any"):
        yield from spell("unequal_scales", (usual, Quant(1.0, mid)))
        if kernel.dtype != "int16":
            yield from spell("unequal_zero_points", (usual, Quant(0.5, mid + 3)))
    elif kernel.op.data in ("terms", "averaged") and kernel.dtype == "int8":
        yield from spell("scale_zero", (usual, Quant(0.0, mid)))
        yield from spell("scale_negative", (Quant(-0.5, mid), usual))
        yield from spell("zero_point_out_of_range", (Quant(0.5, 200), usual))
        yield from spell("output_type", (usual, usual), output_type="uint8")
        yield from spell("not_quantized", None)
        problem = _input(kernel, "per_channel", (2, 2))
        yield from kernel.spell(problem, "tflite", axes=(1,), per_channel=True)
