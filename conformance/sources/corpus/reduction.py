"""Spells a reduce or arg problem for both formats."""

from collections.abc import Iterator

from refops.shapes import Axes

from ...model.case import Case
from .kernel import Kernel, Problem


def spelled(kernel: Kernel, problem: Problem, axes: Axes, **fixed: bool | None) -> Iterator[Case]:
    """Use a common spelling. It varies from problem to problem, and so meets all the rest."""
    is_arg, rank = kernel.op.node.gives_indices, len(problem.input.shape)
    if is_arg and len(axes) != 1:
        return
    choices = kernel.choices(problem.name, axes)
    keepdims = fixed.get("keepdims", choices.pick((False, True)))
    listed = tuple(axis - rank for axis in axes) if choices.bits(2) == 0 else axes
    if is_arg:
        last = fixed.get("last", choices.pick((None, True)))
        yield from kernel.spell(problem, "onnx", axis=listed[0], keepdims=keepdims, last=last)
        yield from kernel.spell(problem, "tflite", axis=listed[0])
        return
    in_onnx = None if len(axes) == rank and choices.bits(1) else listed
    yield from kernel.spell(problem, "onnx", axes=in_onnx, keepdims=keepdims)
    yield from kernel.spell(problem, "tflite", axes=listed, keepdims=keepdims)
