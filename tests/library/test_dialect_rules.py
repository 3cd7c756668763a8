import numpy as np
import pytest

from refops.dialects import acl, armnn, cker, luci, onnx, tflite

SHAPE = (2, 3, 4)


@pytest.mark.parametrize(
    ("call", "axes", "shape"),
    [
        (lambda: onnx.reduce(SHAPE), (0, 1, 2), (1, 1, 1)),
        (lambda: onnx.reduce(SHAPE, np.array([0])), (0,), (1, 3, 4)),
        (lambda: onnx.reduce(SHAPE, [], noop_with_empty_axes=True), (), SHAPE),
        (lambda: onnx.reduce(SHAPE, [1], False, noop_with_empty_axes=True), (1,), (2, 4)),
        (lambda: onnx.arg(SHAPE), (0,), (1, 3, 4)),
        (lambda: tflite.reduce(SHAPE, [-1, 2, 0], keep_dims=True), (2, 0), (1, 3, 1)),
        (lambda: tflite.arg(SHAPE, -1), (2,), (2, 3)),
        (lambda: cker.reduce(SHAPE, [-1, 2, 0]), (2, 0), (3,)),
        (lambda: cker.reduce((), [7]), (), ()),
        (lambda: cker.reduce((2**31 - 1,) * 4, [0, 1]), (0, 1), (2**31 - 1,) * 2),
        (lambda: armnn.reduce(SHAPE, keep_dims=True), (0, 1, 2), (1, 1, 1)),
        (lambda: armnn.reduce(SHAPE, [0, 1, 2]), (0, 1, 2), (1,)),
        (lambda: armnn.reduce(SHAPE, [1]), (1,), (2, 4)),
        (lambda: acl.reduce(SHAPE, 0), (2,), (2, 3, 1)),
        (lambda: acl.reduce(SHAPE, 2, keep_dims=False), (0,), (3, 4)),
        (lambda: acl.reduce(SHAPE, 3), (), SHAPE),
        (
            lambda: acl.validate(SHAPE, "int8", 2, "ARG_IDX_MAX", True, (3, 4), "u4"),
            (0,),
            (1, 3, 4),
        ),
        (lambda: luci.squeeze((1,) * 8), tuple(range(8)), ()),
        (lambda: luci.squeeze((1, 2, 1), [-1, 2] * 5), (2,), (1, 2)),
    ],
)
def test_arguments_translate_to_canonical_axes_and_a_shape(call, axes, shape):
    assert call() == (axes, shape)


@pytest.mark.parametrize(
    ("call", "axis", "sizes", "offsets"),
    [
        (lambda: onnx.split((10,), 4, num_outputs=4), 0, (3, 3, 3, 1), (0, 3, 6, 9)),
        (lambda: onnx.split((2, 6), 2, -1, opset=13), 1, (3, 3), (0, 3)),
        (lambda: onnx.split((6,), 3, sizes=[4, 0, 2]), 0, (4, 0, 2), (0, 4, 4)),
        (lambda: tflite.split((6,), 2, 0, [6, -1]), 0, (6, 0), (0, 6)),
        (lambda: acl.split((4, 10), 2), 1, (5, 5), (0, 5)),
        (lambda: acl.split((4, 10), 2, -1), 0, (2, 2), (0, 2)),
        (lambda: acl.split((10,), 3, 0, [-1, 2, 3]), 0, (5, 2, 3), (0, 5, 7)),
        (lambda: acl.split((10,), 3, 0, [2, -1, 3]), 0, (2, 5, 3), (0, 2, 7)),
        (lambda: acl.split((10,), 3, 0, [2, 3, -1]), 0, (2, 3, 5), (0, 2, 5)),
    ],
)
def test_a_split_translates_to_an_axis_and_sizes(call, axis, sizes, offsets):
    assert (*call(), call().offsets) == (axis, sizes, offsets)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: onnx.split((6,), 2), "either sizes or num_outputs"),
        (lambda: onnx.split((6,), 2, num_outputs=2, opset=13), "needs opset 18"),
        (lambda: onnx.split((6,), 2, num_outputs=10**12), "does not match"),
        (lambda: onnx.split((6,), 0, num_outputs=0), "positive"),
        (lambda: onnx.split((7,), 5, num_outputs=5), "equal chunks"),
        (lambda: onnx.split((6,), 3, sizes=[3, 3]), "do not match"),
        (lambda: tflite.reduce(SHAPE, None), "must be an integer"),
        (lambda: tflite.split((6,), 2, 0, num_splits=3), "does not match"),
        (lambda: tflite.split((6,), 3, 0, [3, 3]), "do not match"),
        (lambda: tflite.squeeze((1,) * 9), "at most 8"),
        (lambda: tflite.integer_mean([1.0], [0]), "int32 or int64"),
        (lambda: armnn.reduce((2, 3), [0, 1, 1]), "cannot drop 3 axes"),
        (lambda: cker.reduce((2**22,) * 3, []), "overflows"),
        (lambda: cker.reduce((2**22,) * 3, [0, 1, 2]), "overflows"),
        (lambda: acl.reduce(SHAPE, -1), "0 to 3"),
        (lambda: acl.reduce((2,) * 6, 4), "0 to 3"),
        (lambda: acl.reduce((2,) * 7, 0), "rank 6"),
        (lambda: acl.validate(SHAPE, "int16", 0, "SUM"), "does not take int16"),
        (lambda: acl.validate(SHAPE, "uint8", 0, "SUM_SQUARE"), "does not take uint8"),
        (lambda: acl.validate(SHAPE, "float32", 0, "L2"), "unknown operation"),
        (lambda: acl.validate(SHAPE, "int8", 0, "SUM", output_dtype="int32"), "must be int8"),
        (lambda: acl.validate(SHAPE, "int8", 0, "ARG_IDX_MIN", output_dtype="i8"), "must be int32"),
        (lambda: acl.validate(SHAPE, "int8", 0, "SUM", output_shape=(2, 3)), "must have shape"),
        (lambda: acl.split((10,), 2, 1), "out of range"),
        (lambda: acl.split((10,), 3, 0, [5, 5]), "do not match"),
        (lambda: acl.split((10,), 2, 0, [8, 8]), "add up"),
        (lambda: luci.squeeze((1,) * 9), "rank 8"),
        (lambda: luci.squeeze((1, 2), [1]), "has length 2"),
    ],
)
def test_what_a_system_does_not_allow_is_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_acls_eight_operations_map_to_the_library():
    x = np.float32([[1, 6, -1]])
    (axis,), _ = acl.reduce(x.shape, 0)
    assert {name: op(x, axis).item() for name, op in acl.OPERATIONS.items()} == {
        "ARG_IDX_MAX": 1,
        "ARG_IDX_MIN": 2,
        "MEAN_SUM": 2,
        "PROD": -6,
        "SUM_SQUARE": 38,
        "SUM": 6,
        "MIN": -1,
        "MAX": 6,
    }


def test_tflites_integer_mean_truncates_a_sum_that_wraps_at_64_bits():
    x = np.int64([[2**63 - 1] * 2, [-1, -2], [-(2**62)] * 2])
    assert tflite.integer_mean(x, [1]).tolist() == [-1, -1, -(2**62)]
    assert tflite.integer_mean(np.int32([2**31 - 1] * 2), [0]) == 2**31 - 1
    assert tflite.integer_mean(np.int32([]), [0]) == 0
