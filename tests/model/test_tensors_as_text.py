import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from refops_conformance.backends.adapters._arrays import pack, unpack
from refops_conformance.model.tensor import Tensor, from_text, to_text

WIDE = ["float32", "float64", "int64", "uint64", "int32", "complex64", "complex128"]
NARROW = [np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, np.int8]


def without_nan(array):
    with np.errstate(invalid="ignore"):
        return array[array == array]


@given(st.sampled_from(WIDE), st.binary(min_size=64, max_size=64))
def test_text_keeps_every_bit(dtype, content):
    array = without_nan(np.frombuffer(content, dtype))
    assert from_text(to_text(array), dtype).tobytes() == array.tobytes()


@pytest.mark.parametrize("dtype", NARROW)
def test_text_keeps_every_value_of_a_narrow_type(dtype):
    size = np.dtype(dtype).itemsize
    array = without_nan(np.arange(256**size).astype(f"u{size}").view(dtype))
    assert from_text(to_text(array), array.dtype.name).tobytes() == array.tobytes()


@given(st.lists(st.text(), min_size=1, max_size=4))
def test_text_keeps_every_string(strings):
    assert Tensor.written(np.array(strings, object)).array().tolist() == strings


def test_a_pattern_repeats_and_marks_overwrite_it():
    tensor = Tensor.written(np.int8([1, 2, 3]), (2, 4), {-1: 9, 1: 7})
    assert tensor.array().tolist() == [[1, 7, 3, 1], [2, 3, 1, 9]]


def test_tensors_with_the_same_text_do_not_share_their_elements():
    plain, marked = (Tensor.written(np.int8([1, 2, 3]), marks=marks) for marks in ({}, {0: 7}))
    plain.array()[1] = 9
    assert (marked.array().tolist(), plain.array().tolist()) == ([7, 2, 3], [1, 2, 3])


@pytest.mark.parametrize(
    "array",
    [
        np.array(2.5, ml_dtypes.bfloat16),
        np.empty((2, 0), np.int16),
        np.arange(6, dtype=">i4").reshape(2, 3).T,
        np.array(["", "é b"], object),
    ],
)
def test_arrays_cross_to_a_worker_unchanged(array):
    arrived = unpack(pack(array))
    assert (arrived.dtype.name, arrived.tolist()) == (array.dtype.name, array.tolist())
    assert arrived.shape == array.shape
