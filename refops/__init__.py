"""NumPy references for the reduce, arg, split and squeeze operators."""

from . import dialects
from .arg import arg_max, arg_min
from .layout import split, squeeze
from .neon import cker_neon_sum
from .quantized import (
    ARITHMETICS,
    Quant,
    quantized_max,
    quantized_mean,
    quantized_min,
    quantized_prod,
    quantized_sum,
)
from .reduce import (
    reduce_all,
    reduce_any,
    reduce_l1,
    reduce_l2,
    reduce_log_sum,
    reduce_log_sum_exp,
    reduce_max,
    reduce_mean,
    reduce_min,
    reduce_prod,
    reduce_sum,
    reduce_sum_square,
)

__all__ = [
    "ARITHMETICS",
    "Quant",
    "arg_max",
    "arg_min",
    "cker_neon_sum",
    "dialects",
    "quantized_max",
    "quantized_mean",
    "quantized_min",
    "quantized_prod",
    "quantized_sum",
    "reduce_all",
    "reduce_any",
    "reduce_l1",
    "reduce_l2",
    "reduce_log_sum",
    "reduce_log_sum_exp",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_prod",
    "reduce_sum",
    "reduce_sum_square",
    "split",
    "squeeze",
]
