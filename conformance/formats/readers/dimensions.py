"""Lengths for the dimensions that a model's inputs leave open."""

from collections.abc import Sequence
from typing import NamedTuple

from refops.shapes import Shape

from ...errors import RefopsError
from ...text import one_line

DEFAULT_BATCH, DEFAULT_LENGTH = 1, 32

Declared = Sequence[int | str]  # a length, or the name of an open one


class Wishes(NamedTuple):
    dims: dict[str, int]  # by name; "" is for all the others
    input_shape: Shape | None  # of the first input


def lengths_for(
    inputs: Sequence[Declared | None], wishes: Wishes, stored: dict[str, int] | None = None
) -> dict[str, int]:
    """`stored` are lengths that the model itself suggests."""
    shapes = [shape for shape in inputs if shape]
    batches = {shape[0] for shape in shapes if len(shape) > 1}
    names = [size for shape in shapes for size in shape if isinstance(size, str)]
    chosen = {name: DEFAULT_BATCH if name in batches else DEFAULT_LENGTH for name in names}
    chosen |= stored or {}
    if unknown := [name for name in wishes.dims if name and name not in chosen]:
        known = f"only {', '.join(chosen)}" if chosen else "nor any other symbolic one"
        raise RefopsError(one_line(f"the model has no dimension {unknown[0]}, {known}"))
    chosen = {name: wishes.dims.get(name, wishes.dims.get("", n)) for name, n in chosen.items()}
    if inputs and wishes.input_shape is not None:
        for name, length in zip(inputs[0] or (), wishes.input_shape, strict=False):
            if isinstance(name, str):
                if wishes.dims.get(name, length) != length:
                    raise RefopsError(f"--dim {name} contradicts the input, where it is {length}")
                chosen[name] = length
    return chosen


def fixed(shape: Declared, lengths: dict[str, int]) -> Shape:
    return tuple(lengths[size] if isinstance(size, str) else size for size in shape)


def notes_on(lengths: dict[str, int], wishes: Wishes) -> list[str]:
    if not lengths or wishes.input_shape is not None:
        return []
    listed = ", ".join(f"{name}={length}" for name, length in lengths.items())
    return [f"Symbolic dimensions: {listed}. Set them with --dim NAME=N."]
