import math
from decimal import Decimal, localcontext
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from library.rational import groups, integers_of, quick, reductions, wrapped

import refops

DTYPES = [f"{sign}int{bits}" for sign in ("", "u") for bits in (2, 4, 8, 16, 32, 64)]


def log_sum(row, limits):
    return int(Decimal(sum(row)).ln()) if sum(row) > 0 else limits.min


def log_sum_exp(row, limits):
    if len(row) < 2:
        return row[0] if row else limits.min
    with localcontext(prec=60):
        terms = sum(Decimal(max(value - max(row), -60)).exp() for value in row)
        return int(max(row) + terms.ln())


ORACLES = {
    refops.reduce_sum: lambda row, _: sum(row),
    refops.reduce_mean: lambda row, _: int(Fraction(sum(row), len(row) or 1)),
    refops.reduce_prod: lambda row, _: math.prod(row),
    refops.reduce_l1: lambda row, _: sum(map(abs, row)),
    refops.reduce_sum_square: lambda row, _: sum(value**2 for value in row),
    refops.reduce_l2: lambda row, _: math.isqrt(sum(value**2 for value in row)),
    refops.reduce_log_sum: log_sum,
    refops.reduce_log_sum_exp: log_sum_exp,
    refops.reduce_max: lambda row, limits: max(row, default=limits.min),
    refops.reduce_min: lambda row, limits: min(row, default=limits.max),
}


@pytest.mark.parametrize("dtype", DTYPES)
@quick
@given(data=st.data())
def test_an_integer_result_is_exact_truncated_and_wrapped(dtype, data):
    x, axes = data.draw(reductions(dtype, integers_of(dtype)))
    limits = ml_dtypes.iinfo(x.dtype)
    for op, oracle in ORACLES.items():
        y = op(x, axes)
        assert y.dtype == x.dtype
        wanted = [wrapped(int(oracle(row, limits)), x.dtype) for row in groups(x, axes)]
        assert y.ravel().tolist() == wanted, op.__name__


@quick
@given(reductions(bool, st.booleans()))
def test_any_and_all_are_the_max_and_min_of_bool(case):
    rows = groups(*case)
    for op in (refops.reduce_any, refops.reduce_max):
        assert op(*case).ravel().tolist() == [any(row) for row in rows]
    for op in (refops.reduce_all, refops.reduce_min):
        assert op(*case).ravel().tolist() == [all(row) for row in rows]


@pytest.mark.parametrize("power", range(1, 44))
def test_an_integer_logarithm_steps_exactly_at_each_power_of_e(power):
    below = int(Decimal(power).exp())
    x = np.array([[below], [below + 1]], np.int64)
    assert refops.reduce_log_sum(x, 1).tolist() == [power - 1, power]


@pytest.mark.parametrize("root", [2**26 - 1, 2**26, 2**27 + 2, 2**31, 2**40])
def test_an_integer_root_just_below_a_square_is_not_rounded_up(root):
    x = np.array([root, math.isqrt(2 * root)], np.int64)
    assert refops.reduce_l2(x) == root
