"""The part of a session that runs in each job, beside that job's worker."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple, Protocol

from ..backends.spec import Backend
from ..backends.worker import Description
from ..model.case import Entry
from ..model.outcome import Trial
from ..model.report import Fingerprint, Result
from .baselines.record import Known
from .examiner import Criteria, Examiner
from .results import result_of

# After this many lost workers in a row, or this many seconds lost to them, other cases are tried.
_STREAK_LENGTH, _STREAK_SECONDS = 8, 50
_CANARIES_LOST = 3


class Observer(Protocol):
    def __call__(self, trial: Trial) -> Fingerprint | None: ...


def observe_nothing(trial: Trial) -> None:
    """It is the observer of a session that takes no fingerprints."""


class Judged(NamedTuple):
    place: int  # It is the index of the entry, among those that were given together.
    result: Result | None  # It is None if the declared precision cannot judge the case.
    trial: Trial | None = None  # Failures that no baseline explains have it, and others on request.
    fingerprint: Fingerprint | None = None
    was_first: bool = False  # Its worker had run nothing before.


class Task(NamedTuple):
    start: int  # It is the place of the first entry.
    entries: Sequence[Entry]
    keep_all: bool  # Every result comes with its trial.
    sample_every: int | None

    def samples(self, place: int) -> bool:
        return self.sample_every is not None and place % self.sample_every == 0


class GivenUp(NamedTuple):
    reason: str


class Job:
    def __init__(
        self, backend: Backend, criteria: Criteria, known: Known, observe: Observer
    ) -> None:
        self.examiner, self.known, self.observe = Examiner(backend, criteria), known, observe
        self.runner = self.examiner.runner
        self.canaries: Sequence[Entry] = ()
        self._passes: list[Trial] = []
        self._streak, self._streak_began = 0, time.monotonic()

    def start(self, _: None) -> Iterator[None]:
        self.runner.start()
        yield

    def describe(self, _: None) -> Iterator[Description]:
        yield self.runner.description

    def close(self, _: None) -> Iterator[None]:
        self.runner.close()
        yield

    def expect_cases_like(self, canaries: Sequence[Entry]) -> Iterator[None]:
        """These show whether a backend that loses case after case can run anything at all."""
        self.canaries = canaries
        yield

    def judge(self, task: Task) -> Iterator[Judged | GivenUp]:
        self.runner.start()  # It loads its runtime while the first models are built.
        self._streak_began = self._streak_began if self._streak else time.monotonic()
        pending = dict(enumerate(task.entries, task.start))
        while pending:
            order = list(pending)
            with closing(self.examiner.trials(list(pending.values()))) as trials:
                for position, trial in trials:
                    index = order[position]
                    del pending[index]
                    judged = self._judged(index, trial, task.keep_all)
                    if trial and task.samples(index) and is_plain_pass(trial):
                        self._passes.append(trial)
                    yield judged
                    if self._is_on_a_losing_streak(judged):
                        break
                else:
                    return
            if reason := self._why_hopeless():
                yield GivenUp(reason)
                return

    def sampled_passes(self, _: None) -> Iterator[Trial]:
        yield from self._passes

    def confirm_together(self, task: tuple[Sequence[Judged], float]) -> Iterator[Judged]:
        """Run suspects again in one fresh worker, for some seconds or until one does not fail."""
        suspects, seconds = task
        self.runner.close()
        self.runner.start().describe()
        deadline = time.monotonic() + seconds
        for suspect in suspects:
            again = self._again(suspect)
            yield again
            if not is_suspect(again) or time.monotonic() > deadline:
                return

    def confirm_alone(self, suspect: Judged) -> Iterator[Judged]:
        """Run a suspect again. A failure counts only from a worker that has run nothing else."""
        again = self._again(suspect)
        if is_suspect(again) and not again.was_first:
            self.runner.close()
            again = self._again(suspect)
        if is_suspect(again):
            self.runner.close()
        yield again

    def apply(self, task: tuple[Callable[[Examiner, Any], Any], int, Any]) -> Iterator[Any]:
        function, index, item = task
        yield index, function(self.examiner, item)

    def _again(self, suspect: Judged) -> Judged:
        assert suspect.trial
        was_first = self.runner.is_fresh
        trial = self.examiner.rerun(suspect.trial)
        return self._judged(suspect.place, trial, keep=True)._replace(was_first=was_first)

    def _judged(self, index: int, trial: Trial | None, keep: bool) -> Judged:
        if trial is None:
            return Judged(index, None)
        result = result_of(trial)
        self.known.mark(result)
        if result.failing and not result.known:
            return Judged(index, result, trial, was_first=self.runner.lost_at_first_call)
        return Judged(index, result, trial if keep else None, self.observe(trial))

    def _is_on_a_losing_streak(self, judged: Judged) -> bool:
        result = judged.result
        if result is None or result.verdict == "unsupported":
            return False
        if result.known or result.verdict not in ("crash", "timeout"):
            self._streak, self._streak_began = 0, time.monotonic()
            return False
        self._streak += 1
        seconds = time.monotonic() - self._streak_began
        return self._streak >= _STREAK_LENGTH or seconds > _STREAK_SECONDS

    def _why_hopeless(self) -> str:
        streak, lost = self._streak, []
        self._streak = 0
        for canary in self.canaries:
            if canary.case.format not in self.runner.description.formats:
                continue
            outcome = self.runner.run(canary.case)
            if outcome.kind == "ran":
                self.canaries = [canary, *(each for each in self.canaries if each is not canary)]
                break
            lost += [outcome] if outcome.lost_worker else []
            if len(lost) == _CANARIES_LOST:
                return (
                    f"given up after {streak + len(lost)} cases in a row, from all over the "
                    f"selection, crashed or hung: {outcome.message}"
                )
        self._streak_began = time.monotonic()
        return ""


def is_plain_pass(trial: Trial) -> bool:
    return (
        trial.judgement.verdict == "pass" and trial.expected.is_certain and trial.case.size < 2**12
    )


def is_suspect(judged: Judged) -> bool:
    """Whether this is a failure that has to be confirmed."""
    return bool(judged.result and judged.result.failing and not judged.result.known)


_JOBS: dict[int, Job] = {}  # These are this process's, by their session's number.


def open_job(task: tuple[int, Job]) -> Iterator[None]:
    number, job = task
    _JOBS[number] = job
    yield


def call(task: tuple[int, Callable[[Job, Any], Iterator[Any]], Any]) -> Iterator[Any]:
    number, method, argument = task
    return method(_JOBS[number], argument)
