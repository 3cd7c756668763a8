"""luci-interpreter of Samsung ONE. It has no package to run, so this is read from its source."""

from collections.abc import Sequence

from ..shapes import Reduction, Shape, as_integers, squeezing

MAX_RANK = 8


def squeeze(shape: Shape, squeeze_dims: Sequence[int] = ()) -> Reduction:
    """An empty list means every axis of length 1. Unlike in TFLite, it may be of any length."""
    if len(shape) > MAX_RANK:
        raise ValueError(f"Squeeze takes rank {MAX_RANK} at most, not {len(shape)}")
    return squeezing(shape, as_integers(squeeze_dims, "an axis") or None)
