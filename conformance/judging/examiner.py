"""Runs cases on one worker and judges them, with the further runs that a verdict may need."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from ..backends import DEFAULT_TIMEOUT
from ..backends.runner import Runner
from ..backends.spec import Backend
from ..formats import operator_names
from ..model.case import Case, Entry, Given
from ..model.expected import Expected
from ..model.outcome import Judgement, Outcome, Trial
from ..model.tensor import Tensor, dtype_named
from ..ops.building import changed, named, part, problem_name
from ..oracle.expect import at_precision, demand, expected_of, right_tensors
from ..oracle.validity import valid_sibling
from .judge import tried

_BATCH_ELEMENTS = 2**22  # The inputs that are in memory at once have about this many.
_FORMAT_GONE = Outcome("unsupported", message="the backend no longer takes this format")


@dataclass(frozen=True)
class Criteria:
    """What a user sets of how cases are judged."""

    timeout: float = DEFAULT_TIMEOUT
    arithmetic: str = ""
    require_refusal: bool = False

    def arguments(self) -> list[str]:
        """Return these as on the command line, apart from the arithmetic, which reports hold."""
        timeout = ["--timeout", f"{self.timeout:g}"] if self.timeout != DEFAULT_TIMEOUT else []
        return [*timeout, "--require-refusal"] if self.require_refusal else timeout


class Examiner:
    def __init__(self, backend: Backend, criteria: Criteria) -> None:
        self.backend, self.criteria = backend, criteria
        self.runner = Runner(backend, criteria.timeout)
        self._sibling_runs: dict[Case, bool] = {}

    def expected(self, entry: Entry) -> Expected | None:
        """Return None for a case that the backend's declared precision cannot judge."""
        expected = at_precision(entry.case, expected_of(entry), self.backend.precision)
        return expected and demand(self.criteria.arithmetic, entry.case, expected)

    def trial(self, case: Case) -> Trial | None:
        """Run one case. It is None if the case cannot be judged."""
        expected = self.expected(Given(case))
        return None if expected is None else self._run(case, expected)

    def rerun(self, trial: Trial) -> Trial:
        return self._run(trial.case, trial.expected)

    def trials(self, entries: Iterable[Entry]) -> Generator[tuple[int, Trial | None], None, None]:
        """Yield each entry's index and trial, of which those that need further runs come late."""
        batch: dict[int, tuple[Case, Expected]] = {}
        elements = 0
        for index, entry in enumerate(entries):
            if (expected := self.expected(entry)) is None:
                yield index, None
                continue
            batch[index], elements = (entry.case, expected), elements + entry.case.size
            if elements > _BATCH_ELEMENTS:
                yield from self._of_batch(batch)
                batch, elements = {}, 0
        yield from self._of_batch(batch)

    def _run(self, case: Case, expected: Expected) -> Trial:
        (first,) = self._first_trials([(case, expected)])
        return self._settled(first)

    def _of_batch(self, batch: dict[int, tuple[Case, Expected]]) -> Iterator[tuple[int, Trial]]:
        unsettled = {}
        with closing(self._first_trials(list(batch.values()))) as trials:
            for index, trial in zip(batch, trials, strict=True):
                # Once a worker is lost, none is busy with the rest of the batch.
                if _needs_further_runs(trial) and self.runner.is_busy:
                    unsettled[index] = trial
                else:
                    yield index, self._settled(trial)
        yield from ((index, self._settled(trial)) for index, trial in unsettled.items())

    def _first_trials(self, pairs: Sequence[tuple[Case, Expected]]) -> Generator[Trial, None, None]:
        formats = self.runner.description.formats
        runs = [
            runs_for(*pair, self.backend) if pair[0].format in formats else [] for pair in pairs
        ]
        with closing(self.runner.run_all([case for each in runs for case in each])) as outcomes:
            for (case, expected), own in zip(pairs, runs, strict=True):
                *_, outcome = _FORMAT_GONE, *(next(outcomes) for _ in own)
                yield tried(case, expected, outcome, self.criteria.require_refusal)

    def _settled(self, trial: Trial) -> Trial:
        if not _needs_further_runs(trial) or self.backend.is_recording:
            return trial
        if trial.expected.valid:
            return self._node_by_node(trial)
        sibling = named(valid_sibling(trial.case), "sibling")
        if sibling not in self._sibling_runs:
            self._sibling_runs[sibling] = self.runner.run(sibling).kind == "ran"
        return trial if self._sibling_runs[sibling] else without_sibling(trial)

    def _node_by_node(self, graph: Trial) -> Trial:
        """Run each node of a failing graph on its right inputs, to tell a kernel from a rewrite."""
        case, judgement = graph.case, graph.judgement
        values, culprit, lacking = right_tensors(case), None, ""
        subjects_first = sorted(case.operations, key=lambda each: each.node.role != "subject")
        for operation in subjects_first:
            alone = named(part(case, [operation], values), problem_name(case))
            if (trial := self.trial(alone)) is None:
                continue
            if trial.failing and operation.node.role == "subject":
                culprit = trial
                break
            if trial.failing or trial.outcome.kind in ("unsupported", "refused"):
                state = "fails" if trial.failing else "is unsupported"
                lacking = f"{operator_names(alone)[0]} {state} alone: {trial.judgement.detail}"
                break
        if lacking:
            return graph._replace(judgement=Judgement("unsupported", None, lacking))
        if culprit:
            detail = f"{judgement.detail} ({operator_names(culprit.case)[0]} fails alone too)"
            return graph._replace(
                judgement=judgement._replace(detail=detail, origin="kernel"), culprit=culprit
            )
        remark, is_right = "each node is right alone", None
        if self.runner.description.can_skip_optimizer:
            again = tried(case, graph.expected, self.runner.run(case, optimized=False))
            if again.judgement.verdict != "unsupported":
                is_right = not again.failing
                remark += f"; with the optimiser off it is {'right' if is_right else 'wrong too'}"
        detail = f"{judgement.detail} ({remark})"
        judgement = judgement._replace(detail=detail, origin="rewrite", right_unoptimized=is_right)
        return graph._replace(judgement=judgement)


def runs_for(case: Case, expected: Expected, backend: Backend) -> list[Case]:
    """An output that is never written may hold zeros by luck, unless another came before."""
    fills_from_nothing = not case.size and expected.required and expected.outputs[0].value.size
    if not fills_from_nothing or not case.is_one_call or backend.reads_case_files:
        return [case]
    shape = tuple(length or 1 for length in case.input.shape)
    is_zero = not expected.outputs[0].value.any()
    filled = Tensor.of(np.full(shape, 7 if is_zero else 0).astype(dtype_named(case.input.dtype)))
    return [named(changed(case, input=filled), "before"), case]


def without_sibling(trial: Trial) -> Trial:
    """A backend that refuses everything must not pass the invalid models."""
    detail = f"refused, but does not run the valid sibling either: {trial.outcome.message}"
    return trial._replace(judgement=Judgement("unsupported", None, detail))


def _needs_further_runs(trial: Trial) -> bool:
    if trial.case.is_graph:
        return trial.failing and trial.expected.valid
    return not trial.expected.valid and trial.outcome.kind == "refused"
