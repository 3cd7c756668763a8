"""Finds the modelled mistakes that reproduce a backend's wrong values.

A failure is put down to a mistake only if the model gives every one of its outputs. That may still
be chance, so a model must also account for most of what one kernel gets wrong.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from refops.dtypes import Array, kind_of
from refops.intervals import Accepted
from refops.quantized import NotModelled

from ..model.outcome import Trial
from ..ops.families.pool import Pool
from .causes import CAUSES, arithmetics
from .causes.view import Cause, Inapplicable, View, flat
from .symptoms import subject_of

_CONVINCING = 5  # Fewer cases, or distinct wrong outputs, may fit a model by chance.
_SEEDS, _SAMPLE = 3, 12  # All models are tried on the first, and those that fit on the second.
_MOST_PER_KERNEL = 3
# The search is bounded by work, not by time, so that it always gives the same names. Trying a model
# costs one unit, and one more for each so many elements.
_EFFORT, _ELEMENTS_PER_UNIT = 5000, 2000

KernelKey: TypeAlias = tuple[str, str, bool]


class _Observation:
    """What a backend gave for a valid case of one op."""

    def __init__(self, trial: Trial) -> None:
        self.trial, self.effort = trial, 0
        self._fits: dict[Cause, bool] = {}

    @cached_property
    def view(self) -> View:
        expected = self.trial.expected
        return View(self.trial.case, None if expected.demanded else expected)

    @cached_property
    def got(self) -> Array:
        return flat(self.trial.outcome.outputs)

    @cached_property
    def is_legal(self) -> bool:
        """A failure is legal if it only differs from the arithmetic that was demanded."""
        return self.trial.expected.demanded and not self._outside(self.view.right).any()

    def distinct_errors(self) -> int:
        wanted = flat([output.value for output in self.trial.expected.outputs])
        places = (self.got != wanted) if self.is_legal else self._outside(self.view.right)
        pairs = zip(self.got[places][:99].tolist(), wanted[places][:99].tolist(), strict=True)
        return len(set(map(str, pairs)))

    def is_evidence_for(self, cause: Cause) -> bool:
        if self.is_legal:
            return cause.phrase == arithmetics.PHRASE
        return cause.is_evidence(self.view)

    def fits(self, cause: Cause) -> bool:
        """Whether a kernel with this mistake could give these outputs."""
        if cause not in self._fits:
            self._fits[cause] = self._try(cause)
        return self._fits[cause]

    def _try(self, cause: Cause) -> bool:
        try:
            with np.errstate(all="ignore"):
                predicted = cause.model(self.view)
        except (Inapplicable, NotModelled):
            return not self.trial.failing
        self.effort += 1 + self.trial.case.size // _ELEMENTS_PER_UNIT
        if self.is_legal:
            return np.array_equal(predicted.value, self.got)
        return not self._outside(predicted).any()

    def _outside(self, accepted: Accepted) -> Array:
        got, expected = self.got, self.trial.expected
        if kind_of(got.dtype) == "int" and (wraps := accepted.lo > accepted.hi).any():
            is_inside = wraps & ((got >= accepted.lo) | (got <= accepted.hi))
            got = np.where(is_inside, accepted.value, got)
            accepted = Accepted(*(np.where(wraps, accepted.value, end) for end in accepted))
        wrong = accepted.excludes(got, expected.same_bytes)
        return np.asarray(wrong & ~flat(expected.doubtful)) if expected.doubtful else wrong


class _Match(NamedTuple):
    cause: Cause
    failures: list[_Observation]


def explained(failures: Sequence[Trial], passes: Sequence[Trial] = ()) -> dict[str, list[Trial]]:
    """Return the failures that some mistake explains, by its description."""
    failing = _by_kernel([trial for trial in failures if trial.judgement.wrong_values])
    passing = _by_kernel(passes)
    largest_first = sorted(failing, key=lambda kernel: (-len(failing[kernel]), kernel))
    matches: list[_Match] = []
    effort = 0
    for kernel in largest_first:
        for _ in range(_MOST_PER_KERNEL):
            if not (left := failing[kernel]):
                break
            # What other kernels of this backend do wrong is the likeliest, and cheap to try.
            match = _whole(_causes_of(matches), left)
            if not match and effort < _EFFORT:
                match = _best(left, passing.get(kernel, []))
                effort += sum(each.effort for each in _spread(left, _SAMPLE))
            if not match:
                break
            matches.append(match)
            failing[kernel] = _without(left, match.failures)
    established = _causes_of(matches)
    for kernel in largest_first:
        matches += _stragglers(established, failing[kernel])
    return _by_description(matches)


def _by_kernel(trials: Sequence[Trial]) -> dict[KernelKey, list[_Observation]]:
    kernels = defaultdict(list)
    for trial in trials:
        case = trial.case
        if case.is_one_call and case.size:
            kernels[*subject_of(trial), isinstance(case.node, Pool)].append(_Observation(trial))
    return kernels


def _whole(causes: Sequence[Cause], failures: list[_Observation]) -> _Match | None:
    """Return the first of these causes that accounts for all the failures."""
    for cause in causes:
        is_evident = (each.is_evidence_for(cause) for each in failures)
        if all(each.fits(cause) for each in failures) and any(is_evident):
            return _Match(cause, failures)
    return None


def _best(failures: list[_Observation], passes: list[_Observation]) -> _Match | None:
    """Return the simplest cause that accounts for the most failures of one kernel."""
    sample = _spread(failures, _SAMPLE)
    seeds = _spread(sample, _SEEDS)
    candidates = [cause for cause in CAUSES if any(each.fits(cause) for each in seeds)]
    hits = {cause: [each for each in sample if each.fits(cause)] for cause in candidates}
    for cause in sorted(candidates, key=lambda cause: -len(hits[cause])):
        if 2 * len(hits[cause]) < len(sample) or not _stands_out(cause, sample):
            continue
        match = _Match(cause, [each for each in failures if each.fits(cause)])
        if _stands_out(cause, failures) and _is_convincing(match, passes):
            return match
    return None


def _stands_out(cause: Cause, failures: list[_Observation]) -> bool:
    """Whether the cause fits most failures. Errors of one step are so alike that it needs all."""
    near = [each for each in failures if _is_off_by_one(each)]
    if any(each.fits(cause) for each in near) and not all(each.fits(cause) for each in near):
        return False
    misses = [each for each in failures if not each.fits(cause)]
    if not misses:
        return any(each.is_evidence_for(cause) for each in failures)
    evident = [each for each in failures if each.fits(cause) and each.is_evidence_for(cause)]
    return len(evident) >= len(misses)


def _is_convincing(match: _Match, passes: list[_Observation]) -> bool:
    """A runtime may make a mistake on only one of its paths, but it takes many cases to tell."""
    if len(match.failures) >= _CONVINCING:
        return True
    has_errors = sum(each.distinct_errors() for each in match.failures) >= _CONVINCING
    return (has_errors or bool(passes)) and all(each.fits(match.cause) for each in passes)


def _stragglers(established: Sequence[Cause], failures: list[_Observation]) -> Iterator[_Match]:
    """A kernel with several faults may share one with other kernels, in a few of its cases."""
    left = [each for each in failures if not _is_off_by_one(each)]
    if (near := _without(failures, left)) and (match := _whole(established, near)):
        yield match
    for cause in established:
        if any(each.fits(cause) for each in _spread(left, _SAMPLE)):
            hits = [each for each in left if each.fits(cause) and each.is_evidence_for(cause)]
            left = _without(left, hits)
            yield _Match(cause, hits)


def _by_description(matches: list[_Match]) -> dict[str, list[Trial]]:
    by_cause: dict[Cause, list[_Observation]] = defaultdict(list)
    for cause, failures in matches:
        by_cause[cause] += failures
    described: dict[str, list[Trial]] = defaultdict(list)
    for cause, failures in by_cause.items():
        siblings = [each for each in CAUSES if each.variant and each.phrase == cause.phrase]
        variants = (
            sibling.variant for sibling in siblings if all(each.fits(sibling) for each in failures)
        )
        text = f"{cause.phrase} {' or '.join(dict.fromkeys(variants))}".strip()
        described[text] += [each.trial for each in failures]
    return described


def _causes_of(matches: list[_Match]) -> list[Cause]:
    return list(dict.fromkeys(match.cause for match in matches))


def _is_off_by_one(observation: _Observation) -> bool:
    return observation.trial.judgement.symptom == "off-by-one"


def _spread(failures: list[_Observation], count: int) -> list[_Observation]:
    """Return up to so many at even distances, from the smallest on."""
    places = dict.fromkeys(index * len(failures) // count for index in range(count))
    return [failures[place] for place in places] if failures else []


def _without(failures: list[_Observation], gone: list[_Observation]) -> list[_Observation]:
    excluded = set(gone)
    return [each for each in failures if each not in excluded]
