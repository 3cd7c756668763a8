"""Quantized reductions: the exact result, and each real kernel's, bit for bit."""

from .fixed_point import Multiplier, quantize_multiplier
from .ops import (
    ARITHMETICS,
    POOL_ARITHMETICS,
    quantized_max,
    quantized_mean,
    quantized_min,
    quantized_prod,
    quantized_sum,
    tflite_results,
)
from .params import NotModelled, Quant

__all__ = [
    "ARITHMETICS",
    "POOL_ARITHMETICS",
    "Multiplier",
    "NotModelled",
    "Quant",
    "quantize_multiplier",
    "quantized_max",
    "quantized_mean",
    "quantized_min",
    "quantized_prod",
    "quantized_sum",
    "tflite_results",
]
