"""Makes a failing case smaller and plainer for as long as it fails in the same way."""

import math
from collections.abc import Iterator
from itertools import chain

import numpy as np
from msgspec.structs import replace

from refops import Quant
from refops.dtypes import Array, integer_range, is_numpy_type, kind_of
from refops.shapes import reduced_count, reduction

from ..judging.examiner import Examiner
from ..judging.judge import wrong_elements
from ..model.case import Case
from ..model.outcome import Trial
from ..model.tensor import Tensor
from ..ops import OPS
from ..ops.building import changed, named, part, problem_name
from ..oracle.expect import expect, right_tensors
from .symptoms import failure_kind

# Effort is counted in runs, not seconds, so that a seed always gives the same result.
_EFFORT = 1500
_COST = {"crash": 40, "timeout": 400}
_ELEMENTS_PER_RUN = 20_000
_ONE_BY_ONE = 32  # Up to this many elements, each is simplified on its own.


def shrunk(examiner: Examiner, trial: Trial) -> Trial:
    """Return the smallest case that was found to fail alike, in a fresh worker too."""
    smallest = _shrink(examiner, trial.culprit or trial)
    # Shrinking ran many cases in one worker, which one of them may have corrupted.
    examiner.runner.close()
    again = examiner.rerun(smallest)
    return again if again.failing else trial


def _shrink(examiner: Examiner, trial: Trial) -> Trial:
    effort, tried, progress = 0, {trial.case}, trial.expected.valid
    while progress:
        progress = False
        for candidate in _candidates(trial):
            if effort >= _EFFORT:
                break
            if not candidate.has_meaning:
                continue
            case = named(candidate, problem_name(trial.case))
            if case in tried or case == trial.case or not _is_as_sound(case, trial):
                continue
            if case.size < _ELEMENTS_PER_RUN:
                tried.add(case)
            if (attempt := examiner.trial(case)) is None:
                continue
            runs = len(case.operations) if attempt.failing else 1
            effort += _COST.get(attempt.outcome.kind, runs) + case.size // _ELEMENTS_PER_RUN
            if _fails_alike(attempt, trial):
                trial, progress = attempt, True
                break
    return trial


def _is_as_sound(case: Case, trial: Trial) -> bool:
    """Whether a smaller case is still valid, and no more doubtful or trivial."""
    if is_trivial(case) and not is_trivial(trial.case):
        return False
    expected = expect(case)
    return expected.is_certain or (expected.valid and not trial.expected.is_certain)


def _fails_alike(attempt: Trial, trial: Trial) -> bool:
    if not attempt.failing or attempt.judgement.origin != trial.judgement.origin:
        return False
    if trial.case.is_one_call:
        return failure_kind(attempt) == failure_kind(trial)
    return attempt.judgement.symptom == trial.judgement.symptom


def is_trivial(case: Case) -> bool:
    """A reduction of single elements is small, but tells a kernel's author little."""
    is_reduction = case.is_one_call and case.has_meaning and case.op.startswith("reduce_")
    return is_reduction and reduced_count(case.input.shape, case.call.axes) == 1


def _candidates(trial: Trial) -> Iterator[Case]:
    """The largest cuts come first. Some are invalid models, which the caller skips."""
    if trial.case.is_one_call:
        return chain(_failing_row(trial), _smaller_calls(trial.case))
    return _smaller_graphs(trial.case)


def _smaller_graphs(case: Case) -> Iterator[Case]:
    """Drop nodes from either end and then one by one, each replaced by its right outputs."""
    operations, values = case.operations, right_tensors(case)
    count = len(operations)
    halves = [operations[: count // 2], operations[count // 2 :]] if count > 3 else []
    all_but_one = (operations[:i] + operations[i + 1 :] for i in reversed(range(count)))
    for kept in chain(halves, all_but_one):
        if any(each.node.role == "subject" for each in kept):
            yield part(case, kept, values)
    for name in case.outputs if len(case.outputs) > 1 else ():
        yield replace(case, outputs=tuple(each for each in case.outputs if each != name))
    if any(x.dynamic for x in case.inputs):
        static = (replace(x, dynamic=(), stored_shape=None) for x in case.inputs)
        yield replace(case, inputs=tuple(static))
    yield from _shorter_inputs(case)


def _shorter_inputs(case: Case) -> Iterator[Case]:
    """Cut all axes of one length together, in inputs and constants, so that they still fit."""
    lengths = {length for x in case.inputs for length in x.shape if length > 2}
    for length in sorted(lengths, reverse=True):
        for shorter in dict.fromkeys((2, 3, 4, length // 2)):
            if 1 < shorter < length:
                inputs, constants = (
                    tuple(_cut(x, length, shorter) for x in tensors)
                    for tensors in (case.inputs, case.constants)
                )
                yield replace(case, inputs=inputs, constants=constants)


def _cut(x: Tensor, length: int, shorter: int) -> Tensor:
    cuts = tuple(slice(shorter if each == length else None) for each in x.shape)
    return x.holding(Tensor.of(np.asarray(x.array()[cuts])))


def _failing_row(trial: Trial) -> Iterator[Case]:
    """Yield the inputs of the first wrong output alone."""
    case = trial.case
    x, axes = case.input.array(), case.call.axes
    kept = reduction(x.shape, axes, keepdims=True).shape
    if trial.judgement.wrong_values and not case.node.copies:
        wrong = wrong_elements(trial.expected, 0, trial.outcome.outputs[0])
        if wrong.size == math.prod(kept):
            place = np.unravel_index(wrong.argmax(), kept)
            row = (slice(None) if axis in axes else slice(i, i + 1) for axis, i in enumerate(place))
            yield changed(case, input=Tensor.of(np.asarray(x[tuple(row)])))


def _smaller_calls(case: Case) -> Iterator[Case]:
    x = case.input.array()
    longest_first = sorted(range(x.ndim), key=lambda axis: -x.shape[axis])
    for level in range(max(x.shape, default=0).bit_length() + 1):
        for axis in longest_first:
            for kept in _cuts(x.shape[axis], level):
                smaller = Tensor.of(x.take(kept, axis))
                for node in case.node.resized(x.shape, smaller.shape):
                    yield changed(case, input=smaller, node=node)
    for axis in range(x.ndim):
        if x.shape[axis] == 1:
            node = case.node.without_axis(axis, x.ndim)
            yield changed(case, input=Tensor.of(x.squeeze(axis)), node=node)
    yield replace(case, inputs=(replace(case.input, dynamic=(), ranked=True),), omitted=())
    yield from (changed(case, node=node) for node in case.node.simpler(x.ndim))
    yield from _plainer_quantization(case, x)
    if kind_of(x.dtype) != "other" and x.size and not case.node.copies:
        for values in _plainer_values(case, x.ravel()):
            yield changed(case, input=Tensor.of(values.reshape(x.shape)))


def _cuts(length: int, level: int) -> Iterator[Array]:
    """Yield the indices to keep: one or two alone, then all but a half, a quarter, and so on."""
    indices = np.arange(length)
    if level == 0:
        few = range(length) if length <= 8 else (0, length - 1)
        yield from (indices[i : i + 1] for i in few if length > 1)
        yield from (part for part in (indices[:2], indices[-2:]) if length > 2)
    elif chunk := length >> level:
        starts = range(0, length, chunk) if length <= _ONE_BY_ONE else (length - chunk, 0)
        yield from (np.delete(indices, slice(start, start + chunk)) for start in starts)


def _plainer_quantization(case: Case, x: Array) -> Iterator[Case]:
    if not case.quant:
        return
    source, target = case.quant
    moved = np.clip(x.astype(np.int64) - source.zero_point, *integer_range(x.dtype)).astype(x.dtype)
    for data in (x, moved):
        for first, second in (
            (Quant(1.0, 0), Quant(1.0, 0)),
            (Quant(1.0, source.zero_point), Quant(1.0, target.zero_point)),
            (Quant(source.scale, 0), target),
            (source, Quant(target.scale, 0)),
        ):
            if (first, second) != case.quant:
                yield changed(case, input=Tensor.of(data), quant=(first, second))


def _plainer_values(case: Case, flat: Array) -> Iterator[Array]:
    zero = case.quant[0].zero_point if case.quant else 0
    neutral = zero + 1 if OPS[case.op].data == "factors" else zero
    if flat.size > _ONE_BY_ONE:
        for parts in (2, 4, 8):
            for some in np.array_split(np.arange(flat.size), parts):
                if (flat[some] != neutral).any():
                    yield _with(flat, some, neutral)
        return
    for index, value in enumerate(flat if is_numpy_type(flat.dtype) else flat.astype(np.float64)):
        if value != neutral:
            yield from (_with(flat, index, each) for each in _simpler(value.item(), neutral))


def _simpler(value: float, neutral: int) -> list[float]:
    """Each is nearer to `neutral`, or has fewer digits, so shrinking ends."""
    if isinstance(value, bool):
        return [False]
    if isinstance(value, int):
        sign, distance = (1 if value > neutral else -1), abs(value - neutral)
        power = 1 << distance.bit_length() - 1
        nearer = (0, 1, distance // 2, power, power + 1, distance - 1 if distance < 300 else 0)
        return [neutral + sign * each for each in nearer if each < distance]
    rounded = [float(f"{value:.{digits}g}") for digits in (1, 3)]
    return [neutral, *([1.0] if value != 1 else []), *(each for each in rounded if each != value)]


def _with(flat: Array, where: Array | int, value: float) -> Array:
    changed = flat.copy()
    with np.errstate(over="ignore"):
        changed[where] = np.array(value).astype(flat.dtype)
    return changed
