"""Each arithmetic equals the real kernel that it models, on every output."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
import pytest

import refops
from refops.shapes import reduced_count
from refops_conformance.backends.config import Settings
from refops_conformance.backends.pool import Pool
from refops_conformance.backends.spec import resolve
from refops_conformance.case import Case, Quant
from refops_conformance.tensor import Tensor

BYTES, SIGNED, ALL = ("int8", "uint8"), ("int8", "int16"), ("int8", "uint8", "int16")


class Counterpart(NamedTuple):
    backend: str
    arithmetic: str
    op: str
    dtypes: tuple[str, ...]
    outputs: int = 100_000


COUNTERPARTS = [
    *(
        Counterpart(f"litert:{kernels}", f"tflite-{kernels}", op, dtypes)
        for kernels in ("reference", "optimized")
        for op, dtypes in [("mean", ALL), ("sum", ALL), ("prod", SIGNED)]
    ),
    *(Counterpart("litert:xnnpack", "xnnpack", op, BYTES) for op in ("mean", "sum")),
    *(Counterpart("onnxruntime", "onnx-qdq", op, ALL) for op in ("mean", "sum", "prod", "max")),
]


def random_layout(rng, op):
    """Up to rank 4, with last axes on both sides of a vector's length."""
    while True:
        rank = rng.integers(2, 5)
        shape = tuple(rng.choice([1, 2, 2, 3, 4, 5, 8, 13, 16, 37], rank).tolist())
        axes = tuple(sorted(rng.choice(rank, rng.integers(1, rank), replace=False).tolist()))
        keepdims = bool(rng.integers(2))
        if rank == 4 and rng.random() < 0.4:
            axes, keepdims = (1, 2), True  # TFLite's spatial mean
        size, n = math.prod(shape), reduced_count(shape, axes)
        is_worth_a_model = size // n >= 40 or rng.random() < 0.1
        if is_worth_a_model and size <= 20_000 and (op != "prod" or n <= 5):
            return shape, axes, keepdims


def random_quantization(rng, counterpart, dtype):
    """A third each: equal, a power of two apart (which makes ties), and unrelated."""
    info = np.iinfo(dtype)
    z_in, z_out = rng.integers(info.min, info.max, 2, endpoint=True).tolist()
    if dtype == "int16":
        z_in = z_out = 0  # as TFLite demands
    s_in, s_out = (2 ** rng.uniform(-5, 0, 2)).astype(np.float32).tolist()
    if counterpart.arithmetic == "onnx-qdq" or rng.random() < 0.3:
        s_in = 2.0 ** int(rng.integers(-5, 0))  # so that no order of evaluation rounds
    style = rng.integers(counterpart.backend == "onert" and counterpart.op == "sum", 3)
    if style == 0:  # onert has no sum for this
        return Quant(s_in, z_in), Quant(s_in, z_in)
    if style == 1:
        s_out = s_in * 2.0 ** int(rng.choice([-2, -1, 1, 2, 3]))
    return Quant(s_in, z_in), Quant(s_out, z_out)


def random_case(rng, counterpart):
    dtype = str(rng.choice(counterpart.dtypes))
    shape, axes, keepdims = random_layout(rng, counterpart.op)
    quant = random_quantization(rng, counterpart, dtype)
    info, n = np.iinfo(dtype), reduced_count(shape, axes)
    spread = int(rng.choice([3, 20, 255, info.max]))
    is_onnx = counterpart.arithmetic == "onnx-qdq"
    if is_onnx:  # every partial result must fit in the 24 bits of a float32
        spread = min(spread, int(2 ** (24 / n)) if counterpart.op == "prod" else 2**24 // n)
    x = quant[0].zero_point + rng.integers(-spread, spread, shape, endpoint=True)
    return Case(
        op=f"reduce_{counterpart.op}",
        format="onnx" if is_onnx else "tflite",
        opset=21 * is_onnx,
        input=Tensor.of(x.clip(info.min, info.max).astype(dtype)),
        quant=quant,
        axes=axes,
        keepdims=keepdims,
    )


def census(op, case):
    """How many outputs there are, and how many are exact ties, too low and too high."""
    (s_in, z_in), (s_out, z_out) = ((quant.scale, quant.zero_point) for quant in case.quant)
    real = (case.input.array().astype(np.float64) - z_in) * s_in
    steps, info = getattr(np, op)(real, case.axes) / s_out + z_out, np.iinfo(case.input.dtype)
    low, high = steps < info.min - 1, steps > info.max + 1
    ties = (steps % 1 == 0.5) & ~low & ~high
    return Counter(outputs=steps.size, ties=ties.sum(), low=low.sum(), high=high.sum())


@pytest.mark.parametrize("counterpart", COUNTERPARTS, ids=lambda each: "-".join(each[:3]))
def test_an_arithmetic_equals_its_live_kernel(counterpart, live_backend):
    rng, seen = np.random.default_rng(list("".join(counterpart[:3]).encode())), Counter()
    model = getattr(refops, f"quantized_{counterpart.op}")
    with Pool(live_backend(counterpart.backend)) as pool:
        while seen["outputs"] < counterpart.outputs or seen["cases"] < 300:
            case = random_case(rng, counterpart)
            x = case.input.array()
            story = f"{x.dtype} {x.shape} {case.spelling} {case.quant}"
            outcome = pool.run(case)
            assert outcome.outputs, f"{story}: {outcome}"
            wanted = model(x, *case.quant, case.axes, case.keepdims, counterpart.arithmetic)
            np.testing.assert_array_equal(outcome.outputs[0], wanted, story, strict=True)
            seen += census(counterpart.op, case) + Counter(cases=1)
    assert min(seen["ties"], seen["low"] + seen["high"]) > seen["outputs"] / 1000
    assert seen["low"] + seen["high"] < seen["outputs"] * 0.6


@pytest.fixture
def live_backend():
    return lambda spec: resolve([spec], Settings())[0]
