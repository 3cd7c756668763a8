"""Which arithmetics a backend matches bit for bit, found by elimination as results arrive."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

import refops
from refops.dtypes import Array, float_format
from refops.intervals.floats import summable
from refops.shapes import as_rows

from ..caches import remembered
from ..judging.judge import wrong_elements
from ..model.case import Case
from ..model.outcome import Trial
from ..model.report import Fingerprint
from ..ops.families.pool import Pool
from ..oracle.expect import computed_by

LARGEST_STEP = 4
LARGEST_INPUT = 4096  # Longer cases test accumulators, whose faults are no part of an arithmetic.
_OPS = ("reduce_mean", "reduce_sum", "reduce_prod")


class Fingerprinter:
    """It gives each trial's own fingerprint, and skips the arithmetics that it has ruled out."""

    def __init__(self) -> None:
        self._ruled_out: dict[tuple[str, str, str, bool], set[str]] = defaultdict(set)

    def __call__(self, trial: Trial) -> Fingerprint | None:
        case, expected, outputs = trial.case, trial.expected, trial.outcome.outputs
        if not (case.quant and case.op in _OPS and case.size and case.is_one_call):
            return None
        is_undefined = expected.refusal == "allowed" and case.op != "reduce_prod"
        if not expected.valid or is_undefined or len(outputs) != 1:
            return None
        (got,), exact = outputs, expected.outputs[0].value
        if (got.dtype, got.shape) != (exact.dtype, exact.shape):
            return None
        if expected.demanded:
            (exact,) = case.call.solve(case.input.array())
        steps = (got.astype(np.int64) - exact).clip(-LARGEST_STEP, LARGEST_STEP)
        found = Fingerprint(case.op, case.input.dtype, case.format, [], [], _counts(steps))
        found.pool = isinstance(case.node, Pool)
        if trial.failing:
            found.failing_steps = _counts(steps[wrong_elements(expected, 0, got)])
        if case.size > LARGEST_INPUT:
            found.long_failures = 1 if trial.failing else 0
            return found
        ruled_out = self._ruled_out[_kernel_of(found)]
        for name in set(refops.ARITHMETICS) - ruled_out:
            if (predicted := _remembered_prediction(name, case)) is not None:
                (found.matches if np.array_equal(predicted, got) else found.ruled_out).append(name)
        ruled_out.update(found.ruled_out)
        return found


def merged(fingerprints: Iterable[Fingerprint]) -> list[Fingerprint]:
    """Return one for each kernel. An arithmetic matches if some agreed and none disagreed."""
    by_kernel = defaultdict(list)
    for each in fingerprints:
        by_kernel[_kernel_of(each)].append(each)
    return [_joined(parts) for _, parts in sorted(by_kernel.items())]


def prediction(arithmetic: str, case: Case) -> Array | None:
    """Return None where the arithmetic has no kernel, or the order of its steps is open."""
    axes = case.call.axes
    if arithmetic == "acl" and list(axes) != sorted(axes):
        return None  # It rounds after each axis, and its callers may sort them first.
    if arithmetic == "onnx-qdq" and case.quant:
        scale, zero_point = case.quant[0]
        centred = as_rows(case.input.array(), axes).astype(np.float64) - zero_point
        if not summable(centred * float(np.float32(scale)), float_format("float32")).all():
            return None
    return computed_by(arithmetic, case)


_remembered_prediction = remembered(prediction)  # It serves only inputs up to LARGEST_INPUT.


def _joined(parts: list[Fingerprint]) -> Fingerprint:
    ruled_out = {name for part in parts for name in part.ruled_out}
    matches = {name for part in parts for name in part.matches} - ruled_out
    steps, failing_steps = Counter[int](), Counter[int]()
    for part in parts:
        steps.update(part.steps)
        failing_steps.update(part.failing_steps)
    first = parts[0]
    return Fingerprint(
        first.op,
        first.dtype,
        first.format,
        _in_order(matches),
        _in_order(ruled_out),
        dict(sorted(steps.items())),
        dict(sorted(failing_steps.items())),
        sum(part.long_failures for part in parts),
        first.pool,
    )


def _in_order(names: set[str]) -> list[str]:
    """A report of a later release may have names that this one lacks."""
    known = [name for name in refops.ARITHMETICS if name in names]
    return known + sorted(names.difference(known))


def _kernel_of(fingerprint: Fingerprint) -> tuple[str, str, str, bool]:
    return fingerprint.op, fingerprint.dtype, fingerprint.format, fingerprint.pool


def _counts(steps: Array) -> dict[int, int]:
    return dict(Counter(steps.ravel().tolist()))
