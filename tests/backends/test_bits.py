"""A worker that takes the types that NumPy lacks as bits, and so needs no ml_dtypes."""

import shlex
import sys

import ml_dtypes
import numpy as np
import pytest
from harness import write
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

from refops_conformance.backends.adapters._arrays import pack, pack_recipe, unpack

NAMES = [name for name in ml_dtypes.__all__ if "float" in name or name.startswith(("int", "uint"))]


@given(st.sampled_from(NAMES), array_shapes(min_dims=0, min_side=0, max_side=3), st.data())
def test_bits_come_back_as_the_type_that_was_sent(name, shape, data):
    blank = np.empty(shape, getattr(ml_dtypes, name))
    packed = name, shape, data.draw(st.binary(min_size=blank.nbytes, max_size=blank.nbytes))
    bits = unpack(packed, as_bits=True)
    assert bits.dtype != blank.dtype
    assert pack(bits) == packed


def test_a_long_input_is_filled_with_bits():
    pattern, marks = (np.array(values, ml_dtypes.bfloat16) for values in ([1, 2], [-3]))
    recipe = pack_recipe((5,), pattern, [3], marks)
    assert unpack(pack(unpack(recipe, as_bits=True))).tolist() == [1, 2, 1, -3, 1]


def test_a_record_is_no_type():
    with pytest.raises(TypeError, match="an array of"):
        pack(np.zeros(1, [("bfloat16", "u4")]))


def test_onnxruntime_gives_the_same_verdicts_without_ml_dtypes(run, tmp_path):
    (tmp_path / "lacking").mkdir()
    write(tmp_path / "lacking" / "ml_dtypes.py", "raise ImportError")
    python = shlex.join(["env", f"PYTHONPATH={tmp_path / 'lacking'}", sys.executable])
    selection = "-b", "onnxruntime", "--op", "squeeze", "--skip", "graph"
    done, verdicts = run(*selection, "--python", python)
    assert done.status == 0
    assert "bfloat16" in {each["dtype"] for each in verdicts["pass"]}
    assert verdicts == run(*selection)[1]
