"""Sorts failures that no baseline explains into kinds, and names each as well as we can."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from .trial import Trial

_SCREENED_WITH = 24  # of a kind's smallest cases, which rule most explanations out cheaply
_CONVINCING = 5  # failing cases; fewer may fit a model by chance, so passes must fit it too


def subject_of(trial: Trial) -> tuple[str, str]:
    case = trial.case
    return case.op, "quantized " * bool(case.quant) + case.input.dtype


def failure_kind(trial: Trial) -> tuple[str, str, str]:
    """Failures of one kind probably share a cause."""
    (op, dtype), symptom = subject_of(trial), trial.judgement.symptom
    if symptom in ("off-by-one", "wrong-value"):
        return op, "value", dtype
    if symptom == "accepted":
        return op, symptom, f"accepts an invalid model: {_without_numbers(trial.expected.why)}"
    return op, str(symptom), _without_numbers(trial.judgement.detail)[:160]


def causes(
    failures: Iterable[Trial], passes: Sequence[Trial] = ()
) -> Iterator[tuple[str, list[Trial]]]:
    """Each cause with its failures, the smallest first. A cause may come more than once."""
    kinds = defaultdict(list)
    for trial in sorted(failures, key=lambda trial: (trial.case.input.size, trial.case.id)):
        kinds[failure_kind(trial)].append(trial)
    for (op, symptom, text), kind in sorted(kinds.items()):
        if symptom != "value":
            yield f"{op}: {text}", kind
            continue
        peers = [trial for trial in passes if subject_of(trial) == (op, text)]
        prefix = "quantized " * text.startswith("quantized") + op
        if explanation := _explanation(kind, peers):
            yield f"{prefix}: {explanation}", kind
        else:
            yield f"{op} of {text}: wrong values, cause unknown", kind


def _explanation(kind: list[Trial], passes: list[Trial]) -> str | None:
    try:
        from .causes import explain
    except ImportError:  # TEMPORARY
        return None

    if len(kind) < _CONVINCING:
        if not passes:
            return None
        kind = kind + passes
    observed = [(trial.case, trial.outcome.outputs) for trial in kind]
    if len(observed) > _SCREENED_WITH and not explain(observed[:_SCREENED_WITH]):
        return None
    return explain(observed)


def _without_numbers(text: str) -> str:
    """So that messages that differ only in shapes, axes or addresses fall together."""
    text = re.sub(r"(?<!\w)-?(0x[\da-f]+|\d[\d.]*(e[+-]?\d+)?)", "N", text)
    return re.sub(r"[\[({][N, ]*[\])}]", "[...]", text)
