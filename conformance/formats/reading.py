"""From a user's whole model to the cases of its nodes."""

from pathlib import Path
from typing import NamedTuple

from refops.shapes import Shape

from ..case import Case


class Nodes(NamedTuple):
    cases: dict[str, Case]  # by unique node name, in graph order; inputs have no data
    skipped: dict[str, str]  # our ops' nodes that no case can stand for, and why
    notes: list[str]  # such as the lengths that symbolic dimensions were given
    other_ops: int  # nodes that are neither ours, nor constants, nor the (de)quantizers of ours


def read_nodes(path: Path, dims: dict[str, int], input_shape: Shape | None = None) -> Nodes:
    """`dims` gives symbolic dimensions their lengths, by name; "" is for all the others.

    `input_shape` does the same for those of the first input.
    """
    raise NotImplementedError
