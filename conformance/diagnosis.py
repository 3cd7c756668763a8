"""Sorts failures that no baseline explains into kinds, and names each as well as we can."""

import re
from collections import defaultdict
from collections.abc import Iterable

from .trial import Trial

UNKNOWN = "cause unknown"
_EXPLAINED_FROM = 40  # of a kind's smallest cases


def kind_of(trial: Trial) -> tuple[str, ...]:
    """Failures of one kind probably share a cause."""
    case, symptom = trial.case, trial.judgement.symptom
    if symptom in ("off-by-one", "wrong-value"):
        return case.op, "value", "q" * bool(case.quant) + case.input.dtype
    if symptom == "accepted":
        return case.op, symptom, _without_numbers(trial.expected.why)
    return case.op, str(symptom), _without_numbers(trial.judgement.detail)


def kinds(failures: Iterable[Trial]) -> list[list[Trial]]:
    """Each with its smallest case first."""
    groups = defaultdict(list)
    for trial in sorted(failures, key=lambda trial: (trial.case.input.size, trial.case.id)):
        groups[kind_of(trial)].append(trial)
    return [groups[kind] for kind in sorted(groups)]


def explanation(kind: list[Trial]) -> str | None:
    """The fault model that reproduces every observed output of a kind of wrong values."""
    from .causes import explain

    observed = [(trial.case, trial.outcome.outputs) for trial in kind]
    # Most models are ruled out by the small cases, and cheaply.
    if len(kind) > _EXPLAINED_FROM and not explain(observed[:_EXPLAINED_FROM]):
        return None
    return explain(observed)


def cause(kind: list[Trial]) -> str:
    first = kind[0]
    op, symptom, text = kind_of(first)
    if symptom == "value":
        dtype = "quantized " * bool(first.case.quant) + first.case.input.dtype
        return f"{op} of {dtype}: {explanation(kind) or f'wrong value, {UNKNOWN}'}"
    if symptom == "accepted":
        return f"{op}: accepts an invalid model: {text}"
    return f"{op}: {text[:160]}"


def _without_numbers(text: str) -> str:
    """So that messages that differ only in shapes, axes or addresses fall together."""
    text = re.sub(r"(?<!\w)-?(0x[\da-f]+|\d[\d.]*(e[+-]?\d+)?)", "N", text)
    return re.sub(r"[\[({][N, ]*[\])}]", "[...]", text)
