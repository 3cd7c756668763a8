"""Named facts about a case. They select cases, declare a backend's scope, and describe faults."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

import numpy as np

from refops.dtypes import kind_of

from ..caches import remembered
from ..errors import RefopsError
from ..model.case import Case
from ..model.node import Quantizer
from ..model.tensor import Tensor, dtype_named
from . import NODE_TYPES
from .families.reduce import requantizes

_USUAL_RATIOS = (2.0**-8, 2.0**8)  # These bound the input's scale over the output's.
_USUAL_SCALES = (1e-7, 1e3)

PHRASES = {
    "graph": "graphs of several nodes",
    "invalid": "invalid models",
    "empty": "empty inputs",
    "scalar": "scalars",
    "large": "inputs of 65,536 elements or more",
    "non-finite": "inputs with infinities or NaN",
    "dynamic": "shapes that the model leaves open",
    "unranked": "inputs without a declared rank",
    "resized": "models that run at another shape than they store",
    "quantized": "quantized tensors",
    "requantizing": "unequal quantization of input and output",
    "zero-point": "zero points other than 0",
    "extreme-scale": "extreme scales",
    "old-opset": "opsets before 13",
    "omission": "files that lack an optional part",
    **{name: phrase for node in NODE_TYPES for name, phrase in node.TRAITS.items()},
}
_NUMBERED = re.compile(r"(rank|opset)-?(\d{1,4})")


def traits_of(case: Case, valid: bool) -> tuple[str, ...]:
    """A graph has the traits of each node under test in it."""
    return _traits(case.without_data, valid, any(map(_is_non_finite, case.inputs)))


@remembered
def _traits(case: Case, valid: bool, is_non_finite: bool) -> tuple[str, ...]:
    found = set(_of_graph(case))
    types = case.types if case.is_graph else {}
    for operation in case.operations:
        node = operation.node
        if node.role == "subject":
            found.update(node.traits(case.dialect, types.get(node.inputs[0], case.input.type)))
            if operation.sources[0]:
                quantizers = filter(None, (*operation.sources, *operation.targets))
                found.update(_of_quantizers(list(quantizers)))
    if not valid:
        found.add("invalid")
    if is_non_finite:
        found.add("non-finite")
    return tuple(sorted(found))


def trait_named(text: str) -> str:
    name = text.strip().lower().replace("_", "-")
    if numbered := _NUMBERED.fullmatch(name):
        return f"{numbered[1]}{int(numbered[2])}"
    if name in PHRASES:
        return name
    guess = "".join(f" (is it {each}?)" for each in get_close_matches(name, PHRASES, 1))
    names = ", ".join([*sorted(PHRASES), "rankN", "opsetN"])
    raise RefopsError(f"there is no trait {text!r}{guess}; the traits are {names}")


def phrase_for(trait: str) -> str:
    return PHRASES.get(trait) or _NUMBERED.sub(r"\1 \2", trait)


def _of_graph(case: Case) -> Iterator[str]:
    yield f"rank{len(case.input.shape)}"
    if case.opset:
        yield f"opset{case.opset}"
    if 0 < case.opset < 13:
        yield "old-opset"
    if case.is_graph:
        yield "graph"
    if case.omitted:
        yield "omission"
    if case.size >= 2**16:
        yield "large"
    for x in case.inputs:
        holds = {
            "empty": 0 in x.shape,
            "scalar": not x.shape,
            "dynamic": x.dynamic or not x.ranked,
            "unranked": not x.ranked,
            "resized": x.stored_shape is not None,
        }
        yield from (trait for trait, is_so in holds.items() if is_so)


def _is_non_finite(x: Tensor) -> bool:
    if "float" not in x.dtype:
        return False
    if x.raw and kind_of(dtype_named(x.dtype)) == "float":
        return not np.isfinite(x.array()).all()
    # Of the words for floats, only inf and nan hold this letter.
    return "n" in x.values or any("n" in text for _, text in x.marks)


def _of_quantizers(quantizers: list[Quantizer]) -> Iterator[str]:
    yield "quantized"
    quants = tuple(quantizer.quant for quantizer in quantizers)
    scales = [quant.scale for quant in quants]
    if requantizes(quants):
        yield "requantizing"
    if any(quant.zero_point for quant in quants):
        yield "zero-point"
    if not (
        all(_USUAL_SCALES[0] <= scale <= _USUAL_SCALES[1] for scale in scales)
        and _USUAL_RATIOS[0] <= scales[0] / scales[-1] <= _USUAL_RATIOS[1]
    ):
        yield "extreme-scale"
