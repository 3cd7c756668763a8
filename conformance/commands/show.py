"""`refops show`: one case in full, and what backends make of it."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from ..backends.spec import Backend
from ..diagnosis import findings, grouping, legality
from ..errors import RefopsError
from ..jobs import Jobs
from ..judging import describe
from ..judging.baselines import store as baselines
from ..judging.baselines.store import Baseline
from ..judging.examiner import Criteria, Examiner
from ..judging.session import Session
from ..model.case import Entry, Given
from ..model.report import BackendReport, Result
from ..oracle.expect import demand, expect, expected_of
from ..sources.catalog import Catalog
from ..sources.selection import Filters, suits_bare_kernel
from ..sources.translate import spelled_for
from ..text import printable
from .judging import Judging

if TYPE_CHECKING:
    from ..sources.user_model.model import ModelSource


class Shown(NamedTuple):
    rows: list[tuple[str, str]]
    report: BackendReport


def find_case(case_id: str, source: "ModelSource | None", catalog: Catalog) -> Entry:
    """Return the case with this id from the model, or without one from the catalog.

    The code for models imports onnx, which takes longer than all the rest of this command.
    """
    if source:
        from .user_model import checks_of

        with checks_of(source, Filters()) as checks:
            return Given(checks.find(case_id).case)
    try:
        return catalog.find(case_id)
    except RefopsError:
        from ..sources.user_model.entries import Label

        if Label.of(case_id):
            raise RefopsError(f"{case_id} is a case of a model; name that with --model") from None
        raise


def in_full(entry: Entry, criteria: Criteria, precision: str) -> list[tuple[str, str]]:
    expected = expect(entry.case, precision) if precision else expected_of(entry)
    return describe.in_full(entry.case, demand(criteria.arithmetic, entry.case, expected))


def on_backend(
    entry: Entry, backend: Backend, criteria: Criteria, out: Path | None, is_own: bool = False
) -> Shown:
    """With `out`, a failing case is shrunk, and its reproducer is written there.

    A user's own case is translated for a backend of the other format.
    """
    with Jobs(1) as jobs, Session(jobs, backend, criteria, Baseline()) as session:
        description, report = session.description, session.report
        asked = entry.case
        if is_own and (case := spelled_for(asked, description.formats)):
            entry = Given(case)
        is_too_much = description.functions and not (
            entry.valid and suits_bare_kernel(entry.case, True)
        )
        if entry.format not in description.formats or is_too_much:
            raise RefopsError(f"{backend.name} does not take this {entry.format} case")
        judging = Judging(session)
        (judged,) = judging.judge([entry], keep_all=True)
        if judged.trial is None:
            raise RefopsError(f"this case is beyond what {backend.precision} can judge")
        (printed,) = session.map(_printed, [None])
        judgement, groups = judged.trial.judgement, judging.finish()
        rows = [
            ("backend", f"{backend.name} ({description.version})"),
            ("run as", entry.case.id if entry.case.id != asked.id else ""),
            ("device", description.device),
            ("got", describe.got(judged.trial.outcome, describe.MANY)),
            ("verdict", ": ".join(filter(None, (judgement.verdict, judgement.detail)))),
            *legality.rows(judged.trial, backend.precision),
            (
                "unstable",
                "it failed, and then did not in a fresh worker" if report.unstable else "",
            ),
            ("printed", printed),
        ]
        if groups and (cause := _confirmed_cause(backend, report.results[0])):
            groups = {cause: [judged.trial]}
        rows += [("cause", cause) for cause in groups if grouping.UNKNOWN not in cause]
        if out and not groups:
            rows.append(("reproducer", "none, since the case does not fail"))
        for finding in findings.investigate(groups, session, out) if out else ():
            if finding.elements < entry.case.size:
                rows.append(("shrunk", f"from {entry.case.size} elements to {finding.elements}"))
            rows.append(("reproducer", finding.reproducer))
    return Shown(rows, report)


def _confirmed_cause(backend: Backend, result: Result) -> str:
    """One case says little of its cause, but the built-in baseline may know it."""
    if backend.baseline:
        return ""
    marked = replace(result)
    baselines.find(backend, None).known.mark(marked)
    return printable(marked.cause) if marked.known else ""


def _printed(examiner: Examiner, _: None) -> str:
    return examiner.runner.printed()
