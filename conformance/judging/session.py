"""The one loop that runs cases and yields confirmed results. Every front consumes it."""

import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, count, zip_longest
from typing import Any, Self, TypeVar

from ..backends.spec import Backend
from ..backends.worker import Description
from ..errors import RefopsError
from ..jobs import Jobs
from ..model.case import Entry
from ..model.outcome import Trial
from ..model.report import BackendReport, Result
from ..oracle.validity import valid_sibling
from ..progress import Advance, ignore
from ..text import printable
from . import job
from .baselines.store import Baseline
from .examiner import Criteria, Examiner, without_sibling
from .job import GivenUp, Job, Judged, Observer, Task, is_suspect
from .results import result_of

T = TypeVar("T")
R = TypeVar("R")

_BATCH = 128  # A job takes up to this many cases at a time.
_CANARIES, _FEWEST_TO_GIVE_UP = 32, 12
# Confirming may take this share of the time that the cases took, so a fifth of the whole at most.
_CONFIRMING_SHARE = 0.2
_LEAST_CONFIRMING = 0.3  # A fresh worker gets at least this many seconds for its suspects.
_FREE_STARTS = 10  # Fresh workers may take this many seconds beyond that share.
_MOST_WHILE_UNSTABLE = 90  # An unstable backend is given up after this many seconds of confirming.

_numbers = count()


class Session:
    """One backend, judged against its baseline. `report` gathers all that `judge` has yielded."""

    def __init__(
        self,
        jobs: Jobs,
        backend: Backend,
        criteria: Criteria,
        baseline: Baseline,
        observe: Observer = job.observe_nothing,
    ) -> None:
        self.backend, self.criteria, self.baseline = backend, criteria, baseline
        self._jobs, self._number, self._observe = jobs, next(_numbers), observe
        self._running = self._confirming = 0.0  # They count seconds.
        self._held: dict[int, Judged] = {}
        self._stalls: list[Judged] = []
        self._kernels_run: set[tuple[str, str, str]] = set()
        jobs.each(job.open_job, (self._number, Job(backend, criteria, baseline.known, observe)))
        self._in_one_job(Job.start, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End all workers. The session starts new ones if it is used again."""
        if self._jobs.are_idle:
            self._in_each_job(Job.close, None)

    @cached_property
    def description(self) -> Description:
        description: Description = self._in_one_job(Job.describe, None)[0]
        return description

    @cached_property
    def report(self) -> BackendReport:
        backend, description = self.backend, self.description
        return BackendReport(
            name=backend.name,
            version=description.version,
            identity=str(backend.identity),
            device=description.device,
            machine=description.machine,
            precision=backend.precision,
            arguments=list(backend.arguments),
            show_options=self.criteria.arguments(),
            baseline=printable(self.baseline.label),
            older_than=self.baseline.later_release(description.version),
            notices=list(map(printable, self.baseline.notices(description.version))),
            unstable_limit=self.baseline.known.unstable_limit,
            idle_is_known=True,
            results=[],
        )

    def expect_cases_like(self, entries: Sequence[Entry]) -> None:
        """Tell the jobs of the whole selection, so that they can give up a hopeless backend."""
        if len(entries) >= _FEWEST_TO_GIVE_UP:
            # Steps of the golden ratio spread any first few over the whole.
            places = dict.fromkeys(int(i * 0.618 % 1 * len(entries)) for i in range(1, _CANARIES))
            canaries = [entries[place] for place in places]
            self._in_each_job(Job.expect_cases_like, canaries)

    def judge(
        self,
        entries: Sequence[Entry],
        advance: Advance = ignore,
        keep_all: bool = False,
        sample_every: int | None = None,
    ) -> Iterator[Judged]:
        """Yield a result for each entry, in no fixed order, unless the backend is given up.

        Failures that no baseline explains come last, once they are confirmed. They have their
        trials, as do all under `keep_all`. `sample_every` is for `sampled_passes`.
        """
        began, held = time.monotonic(), self._held
        for judged in self._first_results(entries, keep_all, sample_every):
            if is_suspect(judged) or self._waits_for_sibling(judged):
                held[judged.place] = judged
            else:
                yield self._recorded(judged)
            advance(1)
        seconds = time.monotonic() - began
        self._running += seconds
        self._confirm(held, seconds)
        self._held = {}
        yield from (self._recorded(self._with_sibling(held[place])) for place in sorted(held))

    def unconfirmed(self) -> list[Result]:
        """Return the failures that `judge` has met, but not yet confirmed and yielded."""
        return [each.result for each in self._held.values() if each.result and is_suspect(each)]

    def sampled_passes(self) -> list[Trial]:
        """Fetch these from the jobs, where they wait because only a failure needs them."""
        return sorted(self._in_each_job(Job.sampled_passes, None), key=lambda trial: trial.case.id)

    def map(self, function: Callable[[Examiner, T], R], items: Sequence[T]) -> list[R]:
        """Call `function` on each item in some job, which has a worker for further runs."""
        tasks = [(function, index, item) for index, item in enumerate(items)]
        return [result for _, result in sorted(self._spread(Job.apply, tasks), key=lambda p: p[0])]

    def record(self, result: Result) -> None:
        """Add a result to the report, such as one that an earlier run has judged."""
        report = self.report
        if result.change == "lost" and report.older_than:
            result.change = None  # The kernel came later.
        report.results.append(result)
        if report.idle_is_known and not self.baseline.known.excuses(result):
            report.idle_is_known = False

    def note_unstable(self, cases: Iterable[str]) -> None:
        report = self.report
        report.unstable = sorted({*report.unstable, *cases})
        report.unstable_is_known = 0 < len(report.unstable) <= report.unstable_limit

    def _first_results(
        self, entries: Sequence[Entry], keep_all: bool, sample_every: int | None
    ) -> Iterator[Judged]:
        size = max(1, min(_BATCH, len(entries) // (8 * self._jobs.count)))
        if self.backend.is_recording:
            keep_all = True  # An invalid case may have to wait for its siblings.
        starts = range(0, len(entries), size)
        tasks = [Task(i, entries[i : i + size], keep_all, sample_every) for i in starts]
        for item in self._spread(Job.judge, tasks, lambda: not self.report.incomplete):
            if isinstance(item, GivenUp):
                self.report.incomplete = self.report.incomplete or item.reason
            else:
                yield item

    def _recorded(self, judged: Judged) -> Judged:
        if judged.result is None:
            reason = f"beyond what {self.backend.precision} can judge"
            self.report.left_out = dict(Counter(self.report.left_out) + Counter([reason]))
            return judged
        self.record(judged.result)
        if is_suspect(judged) and judged.trial:
            return judged._replace(fingerprint=self._observe(judged.trial))
        return judged

    def _waits_for_sibling(self, judged: Judged) -> bool:
        """A recording cannot run a sibling, so any valid case of the kernel stands for one."""
        result, trial = judged.result, judged.trial
        if not (self.backend.is_recording and result and trial):
            return False
        if result.valid and trial.outcome.kind == "ran":
            self._kernels_run.add((result.format, result.op, result.dtype))
        return not result.valid and trial.outcome.kind == "refused"

    def _with_sibling(self, judged: Judged) -> Judged:
        result, trial = judged.result, judged.trial
        if not (result and trial and self._waits_for_sibling(judged)):
            return judged
        sibling = valid_sibling(trial.case)
        if (sibling.format, sibling.op, sibling.input.dtype) in self._kernels_run:
            return judged
        trial = without_sibling(trial)
        return judged._replace(result=result_of(trial), trial=trial)

    def _confirm(self, held: dict[int, Judged], seconds: float) -> None:
        """Replace each suspect by what it comes to in a worker that no other case has corrupted.

        They first run together, the latest first, for a share of the `seconds` that they took.
        Only if one does not repeat does every failure get a worker of its own.
        """
        suspects = _latest_of_each_kind_first(filter(is_suspect, held.values()))
        if not suspects or self.backend.is_recording:
            return
        _require_room_for_files()
        is_doubtful = bool(self.report.unstable or self._stalls or self.report.unstable_limit)
        if self.report.incomplete or not (is_doubtful or self._seconds_left_to_confirm() > 0):
            return
        began = time.monotonic()
        if not is_doubtful:
            allowance = max(_LEAST_CONFIRMING, _CONFIRMING_SHARE * seconds)
            for again in self._in_one_job(Job.confirm_together, (suspects, allowance)):
                if not is_suspect(again):
                    is_doubtful = True
                    self._note_unrepeated(held[again.place])
                    held[again.place] = again
        if is_doubtful:
            self._confirm_each(held, [each for each in suspects if is_suspect(held[each.place])])
        self._confirming += time.monotonic() - began

    def _confirm_each(self, held: dict[int, Judged], suspects: list[Judged]) -> None:
        """Once one failure has repeated alone, the run is red, and time limits the rest."""
        began, report, is_red = time.monotonic(), self.report, False
        waiting = {each.place for each in suspects}

        def is_unstable() -> bool:
            return len(report.unstable) > report.unstable_limit

        def is_worthwhile() -> bool:
            seconds = time.monotonic() - began
            if is_unstable():
                return seconds < _MOST_WHILE_UNSTABLE
            return not is_red or seconds < self._seconds_left_to_confirm()

        for again in self._spread(Job.confirm_alone, suspects, is_worthwhile):
            if is_suspect(again):
                is_red = True
            else:
                self._note_unrepeated(held[again.place])
            held[again.place] = again
            waiting.remove(again.place)
        if waiting and is_unstable():
            report.incomplete = f"given up as unstable, with {len(waiting)} failures unconfirmed"
            for index in waiting:
                del held[index]
        elif waiting:
            report.notices.append(
                f"{len(waiting)} failures were not repeated, to save time; `refops show` tries one"
            )

    def _seconds_left_to_confirm(self) -> float:
        return _FREE_STARTS + _CONFIRMING_SHARE * self._running - self._confirming

    def _note_unrepeated(self, first: Judged) -> None:
        """A cold cache may stall each job's first call, and a busy machine one more."""
        assert first.result
        report = self.report
        if first.result.verdict == "timeout":
            alike = sum(each.was_first == first.was_first for each in self._stalls)
            if alike < (self._jobs.count if first.was_first else 1):
                self._stalls.append(first)
                report.notices.append(
                    f"{first.result.case} timed out once, and not again; raise --timeout"
                )
                return
        self.note_unstable([first.result.case])

    def _spread(
        self, method: Any, tasks: Sequence[Any], wanted: Callable[[], bool] = lambda: True
    ) -> Iterator[Any]:
        return self._jobs.spread(job.call, [(self._number, method, t) for t in tasks], wanted)

    def _in_one_job(self, method: Any, task: Any) -> list[Any]:
        return list(self._spread(method, [task]))

    def _in_each_job(self, method: Any, task: Any) -> list[Any]:
        return self._jobs.each(job.call, (self._number, method, task))


def _latest_of_each_kind_first(suspects: Iterable[Judged]) -> list[Judged]:
    """The latest failure is the likeliest victim, and a few crashes must not hide among many."""
    kinds = defaultdict(list)
    for each in sorted(suspects, key=lambda each: -each.place):
        assert each.result
        kinds[each.result.symptom, each.result.op].append(each)
    return list(filter(None, chain.from_iterable(zip_longest(*kinds.values()))))


def _require_room_for_files() -> None:
    """A backend that fails because the disk is full is not to blame."""
    try:
        with tempfile.TemporaryFile() as file:
            file.write(bytes(2**16))
    except OSError as error:
        raise RefopsError(f"cannot write a temporary file: {error.strerror}") from error
