"""Quantized reductions: the exact result, and each real kernel's, bit for bit."""

from .ops import (
    ARITHMETICS,
    quantized_max,
    quantized_mean,
    quantized_min,
    quantized_prod,
    quantized_sum,
    tflite_results,
)
from .problem import NotModelled, Quant

__all__ = [
    "ARITHMETICS",
    "NotModelled",
    "Quant",
    "quantized_max",
    "quantized_mean",
    "quantized_min",
    "quantized_prod",
    "quantized_sum",
    "tflite_results",
]
