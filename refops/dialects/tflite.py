"""TFLite (LiteRT). It has no written specification; these are its reference kernels' rules."""

from collections.abc import Sequence

from ..shapes import Partition, Reduction, Shape, arg_reduction, partition, reduction, squeezing

MAX_SQUEEZE_RANK = 8


def reduce(shape: Shape, axes: Sequence[int], keep_dims: bool = False) -> Reduction:
    """Empty axes reduce nothing. A scalar ignores its axes."""
    return reduction(shape, axes if shape else (), keep_dims)


def arg(shape: Shape, axis: int) -> Reduction:
    """The axis is always dropped."""
    return arg_reduction(shape, axis, keepdims=False)


def squeeze(shape: Shape, squeeze_dims: Sequence[int] | None = None) -> Reduction:
    """An absent or empty list means every axis of length 1."""
    listed = () if squeeze_dims is None else tuple(squeeze_dims)
    if max(len(shape), len(listed)) > MAX_SQUEEZE_RANK:
        raise ValueError(f"SQUEEZE takes at most {MAX_SQUEEZE_RANK} dimensions")
    return squeezing(shape, listed or None)


def split(
    shape: Shape,
    outputs: int,
    axis: int,
    sizes: Sequence[int] | None = None,
    num_splits: int | None = None,
) -> Partition:
    """SPLIT, or with `sizes` SPLIT_V, where one -1 takes the rest."""
    if num_splits not in (None, outputs):
        raise ValueError(f"num_splits {num_splits} does not match {outputs} outputs")
    if sizes is not None and len(sizes) != outputs:
        raise ValueError(f"{len(sizes)} sizes do not match {outputs} outputs")
    return partition(shape, outputs if sizes is None else sizes, axis)
