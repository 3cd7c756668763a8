"""Takes a session through its cases, and finishes its report. `run` and `compare` share this."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ..diagnosis import fingerprint, grouping
from ..judging.job import Judged, is_suspect
from ..judging.session import Session
from ..model.case import Entry
from ..model.outcome import Trial
from ..model.report import BackendReport, Fingerprint, Result
from ..progress import Advance, ignore

PASSES_KEPT = 600  # An explanation of a few failures is tested against about this many.


class Judging:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._results: dict[int, Result] = {}
        self._fingerprints: list[Fingerprint] = []
        self._failures: list[tuple[Result, Trial]] = []
        self._started = 0  # This many entries have been given so far.

    def judge(
        self, entries: Sequence[Entry], advance: Advance = ignore, keep_all: bool = False
    ) -> Iterator[Judged]:
        stride, first = max(1, len(entries) // PASSES_KEPT), self._started
        self._started += len(entries)
        for judged in self.session.judge(entries, advance, keep_all, stride):
            index, result, trial, found, _ = judged
            if result:
                self._results[first + index] = result
                self._fingerprints += [found] if found else []
            if result and trial and is_suspect(judged):
                self._failures.append((result, trial))
            yield judged

    def so_far(self, why: str) -> BackendReport:
        """Return the report of a run that has not ended, which a later one can resume."""
        report = self.session.report
        return replace(
            report,
            incomplete=why,
            results=[*report.results, *self.session.unconfirmed()],
            fingerprints=fingerprint.merged([*report.fingerprints, *self._fingerprints]),
        )

    def finish(self) -> dict[str, list[Trial]]:
        """Name the cause of each new failure, and return those failures by their cause."""
        report = self.session.report
        judged_here = set(map(id, self._results.values()))
        earlier = [result for result in report.results if id(result) not in judged_here]
        report.results = earlier + [result for _, result in sorted(self._results.items())]
        report.fingerprints = fingerprint.merged([*report.fingerprints, *self._fingerprints])
        self._fingerprints.clear()
        passes = self.session.sampled_passes() if self._failures else []
        groups = grouping.by_cause([trial for _, trial in self._failures], passes, report.results)
        causes = {trial.case.id: cause for cause, trials in groups.items() for trial in trials}
        for result, _ in self._failures:
            result.cause = causes[result.case]
        report.notices += [hint for hint in _hints(report) if hint not in report.notices]
        return groups


def _hints(report: BackendReport) -> Iterator[str]:
    if not report.baseline and any(result.symptom == "refused" for result in report.results):
        yield "a backend says that a model is beyond it by raising NotImplementedError"
    if changed := sum(result.deviation == "changed-input" for result in report.results):
        yield f"the backend changed its input in {changed} cases, which count as differs"
    if demanded := sum(result.demanded for result in report.results):
        yield f"the arithmetic was demanded in {demanded} cases"
