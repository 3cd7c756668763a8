"""Sorts the failures that no baseline explains into groups, and names each as well as we can.

Every part of a name is true of every failure in its group. docs/compare.md describes the method.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

from msgspec.structs import replace

from ..judging.results import result_of
from ..model.outcome import Trial, gravity
from ..model.report import Result
from . import messages, rewrites
from .contrast import Passes, in_words
from .symptoms import UNWRITTEN, Appearance, appearance_of

UNKNOWN = "cause unknown"
_MOST_LISTED = 3  # A name lists this many ops or types, and counts them beyond that.
_FEWEST_TO_GENERALIZE = 5

# A name rests on a mistake, on a trait, on the backend's message alone, or on nothing.
Basis: TypeAlias = Literal["mistake", "trait", "message", "nothing"]


class FailureGroup(NamedTuple):
    cause: str
    basis: Basis
    failures: list[Trial]


class _Failure(NamedTuple):
    trial: Trial
    blamed: Trial  # In a graph it is the node that fails alone, if there is one.
    result: Result  # This and the appearance are those of the trial that is blamed.
    appearance: Appearance


def by_cause(
    failures: Iterable[Trial], passes: Sequence[Trial], results: Sequence[Result]
) -> dict[str, list[Trial]]:
    """Return the failures by their cause: wrong answers before refusals, and the largest first."""
    found: dict[str, list[Trial]] = defaultdict(list)
    for group in groups(failures, passes, results):
        found[group.cause] += group.failures

    def order(cause: str) -> tuple[int, int, str]:
        symptoms = {trial.judgement.symptom for trial in found[cause]}
        return min(map(gravity, symptoms)), -len(found[cause]), cause

    return {cause: sorted(found[cause], key=_smallest_first) for cause in sorted(found, key=order)}


def groups(
    trials: Iterable[Trial], passes: Sequence[Trial], results: Sequence[Result]
) -> Iterator[FailureGroup]:
    """`passes` are some of the passing trials, and `results` are all of the backend's."""
    if not (ordered := sorted(trials, key=_smallest_first)):
        return
    by_id, passing = {result.case: result for result in results}, Passes(results)
    failures = [_failure(trial, by_id) for trial in ordered]
    mistakes, others = _by_mistake(failures, passes)
    for phrase, members in mistakes.items():
        yield FailureGroup(
            f"{_subject(members)}: {phrase}", "mistake", [each.trial for each in members]
        )
    parts = (part for members in _by_appearance(others) for part in _separated(members, passing))
    for part in _joined(parts, passing):
        yield _described(part, passing)


def _smallest_first(trial: Trial) -> tuple[int, str]:
    return trial.case.size, trial.case.id


def _failure(trial: Trial, results: dict[str, Result]) -> _Failure:
    blamed = trial.culprit or trial
    result = None if trial.culprit else results.get(trial.case.id)
    # Each failure gets a copy of its own, since ids repeat among the nodes of graphs.
    return _Failure(trial, blamed, replace(result or result_of(blamed)), appearance_of(blamed))


def _by_mistake(
    failures: list[_Failure], passes: Sequence[Trial]
) -> tuple[dict[str, list[_Failure]], list[_Failure]]:
    """Return the failures that a modelled mistake explains, and the others."""
    candidates = {
        id(each.blamed): each
        for each in failures
        if each.blamed.judgement.wrong_values and each.appearance != UNWRITTEN
    }
    if not candidates:
        return {}, failures
    from .mistakes import explained

    found = explained([each.blamed for each in candidates.values()], passes)
    mistakes = {text: [candidates[id(t)] for t in trials] for text, trials in found.items()}
    unexplained = {each.appearance for each in _without(failures, mistakes.values())}

    def is_half_the_story(members: list[_Failure]) -> bool:
        """Whether they all look alike, and so do others that the mistake does not explain."""
        first, *rest = {each.appearance for each in members}
        return not rest and not first.is_vague and first in unexplained

    mistakes = {text: each for text, each in mistakes.items() if not is_half_the_story(each)}
    return mistakes, _without(failures, mistakes.values())


def _without(failures: list[_Failure], gone: Iterable[list[_Failure]]) -> list[_Failure]:
    excluded = {id(each) for members in gone for each in members}
    return [each for each in failures if id(each) not in excluded]


def _by_appearance(failures: list[_Failure]) -> Iterable[list[_Failure]]:
    keys = messages.alike({"", *(each.appearance.message for each in failures)})
    kinds = defaultdict(list)
    for each in failures:
        phrase, message = each.appearance.phrase, each.appearance.message
        if each.blamed.case.is_graph and each.blamed.outcome.kind == "ran":
            phrase = ""  # One wrong rewrite can spoil an answer in any way.
        if each.blamed.outcome.lost_worker:
            message = ""  # One overrun of memory can end a process in any way.
        kinds[each.blamed.case.is_graph, phrase, keys[message]].append(each)
    return kinds.values()


def _separated(failures: list[_Failure], passing: Passes) -> Iterator[list[_Failure]]:
    """Where unrelated faults may look alike, tell them apart by the cases that they strike."""
    first, by_result = failures[0], {id(each.result): each for each in failures}
    results = [each.result for each in failures]
    parts: Iterable[Sequence[Result]]
    if first.blamed.case.is_graph:
        is_refusal = first.blamed.outcome.kind == "refused"
        parts = [results] if is_refusal else rewrites.separated(results, passing.graphs)
    else:
        kinds = passing.separated(results) if first.appearance.is_vague else [results]
        parts = (part for kind in kinds for part in passing.without_outliers(kind))
    return ([by_result[id(result)] for result in part] for part in parts)


def _joined(parts: Iterable[list[_Failure]], passing: Passes) -> Iterable[list[_Failure]]:
    """Join the refusals that one trait marks in the same ops, though their messages differ."""
    joined: dict[object, list[_Failure]] = defaultdict(list)
    for number, part in enumerate(parts):
        blamed, results = part[0].blamed, [each.result for each in part]
        is_refusal = blamed.outcome.kind == "refused" and not blamed.case.is_graph
        traits = passing.lacked(results) if is_refusal else []
        ops = frozenset(each.op for each in results)
        joined[(ops, *traits) if traits else number] += part
    return joined.values()


def _described(failures: list[_Failure], passing: Passes) -> FailureGroup:
    results, appearances = [each.result for each in failures], {f.appearance for f in failures}
    phrases = {each.phrase for each in appearances}
    is_vague = len(phrases) > 1 or any(each.is_vague for each in appearances)
    phrase = phrases.pop() if len(phrases) == 1 else "wrong outputs"
    message = messages.in_common(each.message for each in appearances)
    if failures[0].blamed.case.is_graph:
        operators = rewrites.shared_operators(results)
        traits = Passes(rewrites.like(results, passing.graphs)).lacked(results)
        subject = f"graphs with {_listed(operators)}" if operators else "graphs"
        remarks = [f"only {in_words(traits)}"] if traits else []
        if all(result.origin == "rewrite" for result in results):
            remarks.append("though each node is right alone")
        remark, has_trait = ", ".join(remarks), bool(operators or traits)
    else:
        traits = passing.lacked(results, failures[0].appearance.implied)
        remark = f"only {in_words(traits)}" if traits else _if_none_passes(failures, passing)
        subject, has_trait = _subject(failures, says_pool="pool" not in traits), bool(remark)
    basis: Basis
    if not is_vague and not message:
        basis = "mistake"
    elif has_trait:
        basis = "trait"
    elif not is_vague:
        basis = "message"
    else:
        basis, remark = "nothing", remark or UNKNOWN
    parts = subject, f"{phrase}, {remark}" if remark else phrase, message
    return FailureGroup(": ".join(filter(None, parts)), basis, [each.trial for each in failures])


def _if_none_passes(failures: list[_Failure], passing: Passes) -> str:
    results = [each.result for each in failures]
    # A run of graphs alone has no passes to set against the nodes that it blames.
    direct = [each for each in failures if each.trial is each.blamed]
    is_general = len(direct) >= _FEWEST_TO_GENERALIZE and all(each.valid for each in results)
    return "and no such case passes" if is_general and passing.has_none_like(results) else ""


def _subject(failures: list[_Failure], says_pool: bool = True) -> str:
    is_pool = says_pool and all("pool" in each.result.traits for each in failures)
    return f"{_kernels(failures)} as a pool" if is_pool else _kernels(failures)


def _kernels(failures: list[_Failure]) -> str:
    """Name the ops and types, such as "quantized reduce_mean" or "5 ops of int32 and int64"."""
    ops = sorted({each.result.op for each in failures})
    dtypes = sorted({each.result.dtype for each in failures}, key=lambda name: (len(name), name))
    text = _listed(ops) if len(ops) <= _MOST_LISTED else f"{len(ops)} ops"
    is_quantized = all("quantized" in each.result.traits for each in failures)
    if len(dtypes) < _MOST_LISTED:
        return f"{text} of {'quantized ' if is_quantized else ''}{_listed(dtypes)}"
    if is_quantized:
        return f"quantized {text}" if len(ops) <= _MOST_LISTED else f"{len(ops)} quantized ops"
    return text


def _listed(names: Sequence[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last
