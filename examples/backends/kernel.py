import numpy as np


def quantized_mean(x, input, output, axes, keepdims):
    if not x.size:
        raise NotImplementedError("no empty tensors")
    mean = np.mean(x.astype(np.int64) - input.zero_point, axis=axes, keepdims=keepdims)
    steps = np.rint(mean * input.scale / output.scale) + output.zero_point
    return np.clip(steps, np.iinfo(x.dtype).min, np.iinfo(x.dtype).max).astype(x.dtype)
