"""The one function that says what is expected of a case, and why."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

import refops
from refops.dtypes import Array
from refops.intervals import Accepted, Derived, Estimate, derive, has_interval
from refops.quantized import POOL_ARITHMETICS, NotModelled

from ..model.case import Case, Entry
from ..model.expected import Expected
from ..model.node import Ambiguity
from ..ops.building import changed
from ..ops.families.pool import Pool
from ..ops.families.reduce import requantizes
from .validity import ambiguities, violations


def expect(case: Case, precision: str = "") -> Expected:
    """Under `precision`, float32 and quantized tensors may be computed in that narrower type."""
    if case.is_graph and not case.has_meaning:
        return _of_meaningless(case)
    if violation := next(violations(case), None):
        return Expected([], violation, "expected")
    if not case.has_meaning:
        return _of_meaningless(case)
    expected = _of_valid(case, precision)
    for ambiguity in ambiguities(case):
        expected = _left_open(case, expected, ambiguity, precision)
    return expected


def expected_of(entry: Entry) -> Expected:
    """What the source has stored comes before what the reference gives today."""
    return entry.stored() or expect(entry.case)


def at_precision(case: Case, usual: Expected, precision: str) -> Expected | None:
    """Return what is expected under a declared precision, or None if that cannot judge the case."""
    if not (precision and usual.valid):
        return usual
    is_quantized = any(node.role == "quantizer" for node in case.nodes)
    if not (is_quantized or any(x.dtype == "float32" for x in case.inputs)):
        return usual
    narrow = expect(case, precision)
    return None if usual.required and not narrow.required else narrow


def demand(arithmetic: str, case: Case, expected: Expected) -> Expected:
    """Accept one kernel's bits alone, wherever that kernel is modelled. "" demands none."""
    if not (arithmetic and expected.valid and expected.refusal == "forbidden"):
        return expected
    if (value := computed_by(arithmetic, case)) is None:
        return expected
    why = f"the arithmetic {arithmetic} was demanded"
    return Expected([Accepted.exactly(value)], why, demanded=True)


def computed_by(arithmetic: str, case: Case) -> Array | None:
    """Return a valid case's result in one arithmetic, or None where that has no such kernel."""
    is_pool = isinstance(case.node, Pool)
    if arithmetic != "exact" and is_pool != (arithmetic in POOL_ARITHMETICS):
        return None
    if case.is_one_call and case.call.quant and case.size:
        with suppress(NotModelled):
            return case.call.solve(case.input.array(), arithmetic=arithmetic)[0]
    return None


def estimates(case: Case, precision: str = "", only_outputs: bool = False) -> dict[str, Estimate]:
    """Return every tensor of a valid graph by its name, or free the inner ones on the way."""
    rule = case.dialect.rule(precision)
    last_readers = {x: node for node in case.nodes for x in node.inputs if x not in case.outputs}
    with np.errstate(all="ignore"):
        found = {x.name: Estimate.of(x.array(), rule) for x in (*case.inputs, *case.constants)}
        for node in case.nodes:
            outputs = node.estimate(case.dialect, *(found[name] for name in node.inputs))
            found.update(zip(node.outputs, outputs, strict=True))
            if only_outputs:
                found = {x: each for x, each in found.items() if last_readers.get(x) is not node}
    return found


def right_tensors(case: Case) -> dict[str, Array]:
    """Return the exact value of every tensor of a valid graph, rounded to its type."""
    with np.errstate(all="ignore"):
        return {name: each.derived().accepted.value for name, each in estimates(case).items()}


def _of_meaningless(case: Case) -> Expected:
    why = case.invalid_arguments
    if case.is_graph:
        return Expected([], why, "expected")
    if case.node.must_be_refused(case.dialect, case.input.type):
        return Expected([], f"{why}, for which ONNX's text demands an error", "required")
    if ambiguity := next(ambiguities(case), None):
        return Expected([], why, "allowed", ambiguity.reason)
    return Expected([], why, "expected")


def _of_valid(case: Case, precision: str) -> Expected:
    copies_rescale = case.node.copies and requantizes(case.quant or ())
    if not case.is_one_call or (copies_rescale and case.format == "onnx"):
        return _gathered(_propagated(case, precision))
    if any(quant.scale <= 0 for quant in case.quant or ()):  # No value is defined then.
        return _of_valid(changed(case, quant=((refops.Quant(1, 0),) * 2)), precision)
    call, x = case.call, case.input.array()
    function, rule = getattr(refops, call.function), case.dialect.rule(precision)
    # A copy, an index or a clamp is exact on stored integers, but not on dequantized ones.
    is_dequantized = precision and case.quant and x.size and (call.clamp or not call.quant)
    if is_dequantized or not has_interval(function):
        return _gathered(_propagated(case, precision))
    outputs = derive(function, x, *call.quant, rule=rule, **call.arguments)
    if call.clamp or case.node.gives_indices:
        outputs = [each._replace(accepted=_finished(case, each.accepted)) for each in outputs]
    rounds = bool(precision) and x.dtype == np.float32
    expected = _gathered(outputs)._replace(same_bytes=case.node.copies and not rounds)
    if copies_rescale:  # TFLite's kernels copy, but a delegate may requantize.
        rescaled = [each.accepted for each in _propagated(case, precision)]
        # Rescaling rounds, so intervals must apply. Those of the copy are single integers.
        return expected._replace(other_reading=rescaled, same_bytes=False)
    return expected


def _finished(case: Case, accepted: Accepted) -> Accepted:
    """Apply a fused activation, and give indices their type."""
    return Accepted(*(case.call.clamped(end.astype(case.call.dtype)) for end in accepted))


def _propagated(case: Case, precision: str) -> list[Derived]:
    found = estimates(case, precision, only_outputs=True)
    with np.errstate(all="ignore"):
        return [found[name].derived() for name in case.outputs]


def _gathered(outputs: Sequence[Derived]) -> Expected:
    widest = max(outputs, key=lambda each: each.accepted.lo is not each.accepted.hi)
    expected = Expected(
        [each.accepted for each in outputs], widest.why, convention=widest.convention
    )
    doubts = [each.doubt for each in outputs if each.doubt]
    if not doubts:
        return expected
    masks = [
        each.doubt.where if each.doubt else np.zeros(each.accepted.value.shape, bool)
        for each in outputs
    ]
    expected = expected._replace(doubt=doubts[0].reason, doubtful=masks)
    # Where nothing is decided, raising an error is as good as any answer.
    return expected if expected.required else expected._replace(refusal="allowed")


def _left_open(case: Case, expected: Expected, ambiguity: Ambiguity, precision: str) -> Expected:
    expected = expected._replace(refusal="allowed", doubt=expected.doubt or ambiguity.reason)
    if ambiguity.other_reading and not case.is_graph:
        other = _of_valid(changed(case, node=ambiguity.other_reading), precision)
        return expected._replace(other_reading=other.outputs)
    if ambiguity.undefined:
        masks = [np.ones(output.value.shape, bool) for output in expected.outputs]
        return expected._replace(doubt=ambiguity.reason, doubtful=masks)
    return expected
