"""Lengths for the dimensions that a model's inputs leave open."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from refops.shapes import Shape

from ..errors import RefopsError
from ..text import one_line

DEFAULT_BATCH, DEFAULT_LENGTH = 1, 32

DeclaredShape = Sequence[int | str]  # Each entry is a length, or the name of an open one.


class Dimensions(NamedTuple):
    """What a user says of a model's open dimensions."""

    lengths: Mapping[str, int] = {}  # They are by name, and "" is for all the others.
    input_shapes: Mapping[str, Shape] = {}  # They are by name, and "" is for the only input.

    def shape_of(self, input: str) -> Shape | None:
        return self.input_shapes.get(input, self.input_shapes.get(""))


def lengths_for(
    inputs: Mapping[str, DeclaredShape | None], given: Dimensions, stored: Mapping[str, int] = {}
) -> dict[str, int]:
    """`stored` are lengths that the model itself suggests."""
    shapes = [shape for shape in inputs.values() if shape]
    batches = {shape[0] for shape in shapes if len(shape) > 1}
    names = [size for shape in shapes for size in shape if isinstance(size, str)]
    defaults = {name: DEFAULT_BATCH if name in batches else DEFAULT_LENGTH for name in names}
    defaults |= stored
    if unknown := [name for name in given.lengths if name and name not in defaults]:
        known = f"only {', '.join(defaults)}" if defaults else "nor any other symbolic one"
        raise RefopsError(one_line(f"the model has no dimension {unknown[0]}, {known}"))
    chosen = {
        name: given.lengths.get(name, given.lengths.get("", default))
        for name, default in defaults.items()
    }
    for input, shape in inputs.items():
        for name, length in zip(shape or (), given.shape_of(input) or (), strict=False):
            if isinstance(name, str):
                if given.lengths.get(name, length) != length:
                    raise RefopsError(f"--dim {name} contradicts the input, where it is {length}")
                chosen[name] = length
    return chosen


def fixed(shape: DeclaredShape, lengths: Mapping[str, int]) -> Shape:
    return tuple(lengths[size] if isinstance(size, str) else size for size in shape)
