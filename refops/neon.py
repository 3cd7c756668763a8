"""A float32 sum in the order of a real vector kernel, bit for bit."""

import numpy as np
from numpy.typing import ArrayLike

from .dtypes import Array, as_array
from .shapes import reduction

LANES = 4


def cker_neon_sum(x: ArrayLike, keepdims: bool = False) -> Array:
    """Sum the last axis as cker does on Arm.

    Four running lanes take blocks of 32, then 16, then 8 elements, each added as a tree. Then the
    lanes are added from left to right, and last the elements left over, one by one.
    """
    x = as_array(x)
    if x.dtype.type is not np.float32:
        raise ValueError(f"cker_neon_sum takes float32 input, not {x.dtype}")
    shape = reduction(x.shape, -1, keepdims).shape
    rest = np.moveaxis(x, -1, 0)
    if 0 < len(rest) < 2 * LANES:  # With no block, the sum starts at the first element, not at +0.
        lanes = rest[:0]
    else:
        lanes = np.zeros((LANES, *rest.shape[1:]), np.float32)
    with np.errstate(all="ignore"):
        for size in (32, 16, 8):
            while len(rest) >= size:
                lanes, rest = lanes + _tree(rest[:size]), rest[size:]
        return np.array(np.add.accumulate(np.concatenate([lanes, rest]))[-1]).reshape(shape)


def _tree(block: Array) -> Array:
    """Add a block down to one vector: neighbouring vectors pair up, but 32 fold in half first."""
    if len(block) == LANES:
        return block
    front, back = np.split(block, 2)
    return _tree(front + back) if len(block) == 32 else _tree(front) + _tree(back)
