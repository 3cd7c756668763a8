import math
from decimal import Decimal, localcontext
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from library.rational import groups, nearest, quick, reductions

import refops

INF, NAN = math.inf, math.nan
WITH_INFINITY = ["float8_e5m2", "bfloat16", "float16", "float32", "float64"]
DTYPES = ["float4_e2m1fn", "float8_e4m3fn", "float8_e4m3fnuz", *WITH_INFINITY]


def in_decimal(function):
    def oracle(row):
        with localcontext(prec=120):
            return Fraction(function([Decimal(v.numerator) / v.denominator for v in row]))

    return oracle


ORACLES = {
    refops.reduce_sum: sum,
    refops.reduce_mean: lambda row: sum(row) / len(row),
    refops.reduce_prod: math.prod,
    refops.reduce_l1: lambda row: sum(map(abs, row)),
    refops.reduce_sum_square: lambda row: sum(v * v for v in row),
    refops.reduce_l2: in_decimal(lambda row: sum(v * v for v in row).sqrt()),
    refops.reduce_log_sum: in_decimal(lambda row: sum(row).ln()),
    refops.reduce_log_sum_exp: in_decimal(lambda row: sum(v.exp() for v in row).ln()),
    refops.reduce_max: max,
    refops.reduce_min: min,
}


def floats_of(dtype):
    """Numbers that use the whole significand, yet add exactly in the wider type."""
    info = ml_dtypes.finfo(dtype)
    limit = min(float(info.max), 30)
    values = st.floats(-limit, limit).filter(lambda value: not 0 < abs(value) < 2**-10)
    return values.map(lambda value: float(nearest(value, dtype)))


@pytest.mark.parametrize("dtype", DTYPES)
@quick
@given(data=st.data())
def test_a_float_result_is_the_true_one_rounded_once(dtype, data):
    dtype = np.dtype(dtype)
    x, axes = data.draw(reductions(dtype, floats_of(dtype), min_side=1))
    rows = [[Fraction(value) for value in row] for row in groups(x, axes)]
    for op, oracle in ORACLES.items():
        y = op(x, axes)
        assert y.dtype == dtype
        for got, row in zip(y.ravel().tolist(), rows, strict=True):
            if op is not refops.reduce_log_sum or sum(row) > 0:
                wanted = nearest(oracle(row), dtype)
                if abs(wanted) <= float(ml_dtypes.finfo(dtype).max):
                    assert got == wanted, op.__name__


@quick
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8))
def test_float64_loses_nothing_at_any_magnitude(values):
    for op in (refops.reduce_sum, refops.reduce_mean, refops.reduce_sum_square, refops.reduce_prod):
        wanted = nearest(ORACLES[op]([Fraction(value) for value in values]), np.float64)
        if abs(wanted) >= 2**1024:
            wanted = INF if wanted > 0 else -INF
        assert op(values).item() == wanted, op.__name__


def test_bfloat16_is_not_rounded_through_float32():
    x = np.array([1, 2**-8, 2**-40], ml_dtypes.bfloat16)
    assert refops.reduce_sum(x) == 1 + 2**-7


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float64"])
@pytest.mark.parametrize("count", [12, 700])
def test_a_product_does_not_overflow_or_underflow_on_the_way(dtype, count):
    huge, tiny = [2.0**100] * count, [2.0**-100] * count
    x = np.array([[*huge, *tiny, 3], [*tiny, *huge, -3], [*huge, *huge, 0], [*huge, *huge, 1]])
    assert refops.reduce_prod(x.astype(dtype), 1).tolist() == [3, -3, 0, INF]


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float64"])
def test_log_sum_exp_neither_overflows_nor_loses_a_tiny_term(dtype):
    x = np.array([[2.0**100, 2.0**100], [0, -64]], dtype)
    tiny = nearest(ORACLES[refops.reduce_log_sum_exp]([Fraction(0), Fraction(-64)]), x.dtype)
    assert refops.reduce_log_sum_exp(x, 1).tolist() == [2.0**100, tiny]


@pytest.mark.parametrize("dtype", WITH_INFINITY)
@pytest.mark.parametrize(
    ("row", "wanted"),
    [
        # sum, mean, prod, l1, sum_square, l2, log_sum, log_sum_exp, max, min
        ([], [0, NAN, 1, 0, 0, 0, -INF, -INF, -INF, INF]),
        ([1, NAN, 2], [NAN] * 10),
        ([INF, NAN], [NAN] * 10),
        ([INF, 0], [INF, INF, NAN, INF, INF, INF, INF, INF, INF, 0]),
        ([INF, -INF], [NAN, NAN, -INF, INF, INF, INF, NAN, INF, INF, -INF]),
        ([-INF, -INF], [-INF, -INF, INF, INF, INF, INF, NAN, -INF, -INF, -INF]),
        ([-INF, 2], [-INF, -INF, -INF, INF, INF, INF, NAN, 2, 2, -INF]),
        ([0], [0, 0, 0, 0, 0, 0, -INF, 0, 0, 0]),
    ],
)
def test_special_values_and_empty_sets_follow_ieee_754(dtype, row, wanted):
    got = [op(np.array(row, dtype)).item() for op in ORACLES]
    np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize("dtype", WITH_INFINITY)
def test_negative_zero_is_below_positive_zero(dtype):
    x = np.array([[0.0, -0.0], [-0.0, 0.0], [-0.0, -0.0], [0.0, 0.0], [-1, -0.0], [1, 0.0]], dtype)
    assert np.signbit(refops.reduce_max(x, 1)).tolist() == [0, 0, 1, 0, 1, 0]
    assert np.signbit(refops.reduce_min(x, 1)).tolist() == [1, 1, 1, 0, 1, 0]


@pytest.mark.parametrize(
    ("dtype", "lowest", "highest"),
    [("float8_e4m3fn", -448, 448), ("float4_e2m1fn", -6, 6), ("float8_e8m0fnu", 2**-127, 2**127)],
)
def test_a_type_without_infinity_has_finite_identities(dtype, lowest, highest):
    nothing = np.empty(0, dtype)
    assert refops.reduce_max(nothing).item() == lowest
    assert refops.reduce_min(nothing).item() == highest


def neon_order(row):
    """Each lane on its own, from the offsets of the elements that it takes."""
    lanes, at = [np.float32(0)] * 4, 0
    trees = {
        32: lambda v: ((v[0] + v[4]) + (v[1] + v[5])) + ((v[2] + v[6]) + (v[3] + v[7])),
        16: lambda v: (v[0] + v[1]) + (v[2] + v[3]),
        8: lambda v: v[0] + v[1],
    }
    for size, tree in trees.items():
        while at + size <= len(row):
            lanes = [lanes[lane] + tree(row[at + lane : at + size : 4]) for lane in range(4)]
            at += size
    total = lanes[0] + lanes[1] + lanes[2] + lanes[3]
    for index in range(at, len(row)):
        total = total + row[index] if index else row[0]
    return total


def test_the_neon_sum_adds_in_ckers_order():
    rng = np.random.default_rng(0)
    for length in range(100):
        x = rng.standard_normal((2, 3, length), np.float32)
        x[0, 0] = -0.0
        wanted = np.array([[neon_order(row) for row in rows] for rows in x])
        assert refops.cker_neon_sum(x).tobytes() == wanted.tobytes()
    assert refops.cker_neon_sum(np.float32([2**24, 1, 0, 0, 0, 1, 0, 0]), True) == [2**24 + 2]
