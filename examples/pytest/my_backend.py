"""A backend with one fault: its sum of nothing is 1."""

import numpy as np


def reduce_sum(x, axes=None, keepdims=False):
    if x.dtype != np.float32:
        raise NotImplementedError("only float32")
    return np.asarray(x.sum(axes, keepdims=keepdims, initial=0 if x.size else 1))
