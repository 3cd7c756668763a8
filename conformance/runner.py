"""`refops run`: golden cases on backends, judged and set against their baselines."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from packaging.version import InvalidVersion, Version

from . import baseline_files, describe, diagnosis, store
from .backends.pool import DEFAULT_TIMEOUT, Pool
from .backends.spec import Backend
from .baseline import Known
from .baseline_files import Baseline
from .errors import RefopsError
from .expected import Expected
from .fingerprint import Fingerprinter
from .judge import Outcome
from .ops import OPS
from .progress import Progress, progress_bars
from .reports.model import BackendReport, Report, Result
from .reports.stamp import backend_report, new_report
from .selection import Filters
from .trial import Trial, confirm

_STRANGERS_NAMED = 5


@dataclass(frozen=True)
class Plan:
    backends: Sequence[Backend]
    filters: Filters
    golden: Path
    jobs: int = 1
    timeout: float = DEFAULT_TIMEOUT
    shard: tuple[int, int] | None = None
    arithmetic: str = ""
    baseline: Path | None = None
    update_baseline: bool = False
    strict: bool = False


def run(plan: Plan) -> Report:
    alone, updating = len(plan.backends) == 1, plan.update_baseline
    targets = {
        b.name: baseline_files.path_to_update(b, plan.baseline) for b in plan.backends if updating
    }
    report = new_report(plan.filters, plan.arithmetic)
    report.golden, report.shard, report.strict = store.digest(plan.golden), plan.shard, plan.strict
    with ExitStack() as stack:
        pools = [stack.enter_context(Pool(b, plan.jobs, plan.timeout)) for b in plan.backends]
        baselines = {
            b.name: baseline_files.find(b, plan.baseline, alone, updating) for b in plan.backends
        }
        pools, left_out = _started(pools)
        formats = {name for pool in pools for name in pool.description.formats}
        entries = list(
            store.load(plan.golden, lambda f, op: f in formats and plan.filters.wants_file(f, op))
        )
        with progress_bars() as progress:
            for pool in pools:
                baseline = baselines[pool.backend.name]
                report.backends.append(_run_backend(plan, pool, baseline, entries, progress))
                pool.close()
    report.backends[0].notices += left_out
    _require_judged(report, baselines)
    for pool, each in zip(pools, report.backends, strict=True):
        if updating:
            each.baseline = str(targets[each.name])
            _mark(each, baseline_files.update(targets[each.name], pool.backend, each))
            each.notices.append(f"the baseline {each.baseline} now holds this run")
    return report


def expectation(entry: store.Entry, arithmetic: str) -> Expected:
    if not arithmetic:
        return entry.expected()
    from .oracle.expect import demand

    return demand(arithmetic, entry.case, entry.expected())


def result_of(trial: Trial) -> Result:
    case, (verdict, symptom, detail) = trial.case, trial.judgement
    evidence = describe.evidence(case, trial.expected, trial.outcome) if trial.failing else None
    return Result(
        *(case.id, case.op, case.input.dtype, verdict, False, detail, case.format, case.opset),
        valid=bool(trial.expected.outputs),
        symptom=symptom,
        evidence=evidence,
    )


def _started(pools: list[Pool]) -> tuple[list[Pool], list[str]]:
    started, left_out = [], []
    for pool in pools:
        try:
            pool.description  # noqa: B018
            started.append(pool)
        except RefopsError as error:
            if not pool.backend.optional:
                raise
            left_out.append(f"left out of this run: {error}")
    return started, left_out


def _run_backend(
    plan: Plan, pool: Pool, baseline: Baseline, loaded: list[store.Entry], progress: Progress
) -> BackendReport:
    entries = [
        e for e in loaded if plan.filters.keeps(e.case, e.valid) and pool.takes(e.case, e.valid)
    ]
    if plan.shard:
        entries = entries[plan.shard[0] - 1 :: plan.shard[1]]
    name, known = pool.backend.name, baseline.known
    advance, fingerprinter = progress.task(name, len(entries)), Fingerprinter()
    suspects: dict[int, Trial] = {}

    def finish(index: int, outcome: Outcome) -> Result:
        trial = Trial.of(entries[index].case, expectation(entries[index], plan.arithmetic), outcome)
        if trial.failing and not known.covers(trial.case.id, trial.judgement.symptom):
            suspects[index] = trial
        else:
            fingerprinter.add(*trial[:3])
        advance(1)
        return result_of(trial)

    results = pool.map([entry.case for entry in entries], finish)
    indices = sorted(suspects)
    retried = confirm(pool, [suspects[index] for index in indices]) if indices else []
    kinds = diagnosis.causes(trial for trial in retried if trial.failing)
    causes = {trial.case.id: cause for cause, kind in kinds for trial in kind}
    for index, trial in zip(indices, retried, strict=True):
        results[index] = result_of(trial)
        results[index].cause = causes.get(trial.case.id, "")
        fingerprinter.add(*trial[:3])

    report = backend_report(pool, results)
    report.baseline, report.fingerprints = baseline.label, fingerprinter.result()
    report.unstable = [trial.case.id for trial in retried if not trial.failing]
    _mark(report, known)
    report.notices = [*baseline.notices, *_remarks(report, baseline, loaded, plan.filters)]
    return report


def _mark(report: BackendReport, known: Known) -> None:
    report.unstable_is_known = bool(known.record.unstable)
    for result in report.results:
        known.mark(result)


def _remarks(
    report: BackendReport, baseline: Baseline, loaded: list[store.Entry], filters: Filters
) -> list[str]:
    remarks, recorded = [], baseline.known.record.version
    if recorded and recorded != report.version:
        remarks.append(
            f"this is version {report.version}, but the baseline ({baseline.label}) "
            f"was recorded with {recorded}"
        )
        if baseline.built_in and _is_older(report.version, recorded):
            for result in report.results:  # a kernel that came later has not been lost
                result.change = None if result.change == "lost" else result.change
    if not baseline.built_in and not filters.format:
        skipped_ops = set(OPS) - set(filters.ops or OPS)
        strangers = baseline.known.strangers({entry.case.id for entry in loaded}, skipped_ops)
        remarks += [
            f"{baseline.label}: {s}"
            for _, s in zip(range(_STRANGERS_NAMED), strangers, strict=False)
        ]
    if not report.baseline and any(result.symptom == "refused" for result in report.results):
        remarks.append("if a refused model is beyond the backend, raise NotImplementedError for it")
    if changed := sum("changed its input" in result.detail for result in report.results):
        remarks.append(f"the backend changed its input in {changed} cases, which count as differs")
    return remarks


def _is_older(version: str, other: str) -> bool:
    try:
        return Version(version) < Version(other)
    except InvalidVersion:
        return False


def _require_judged(report: Report, baselines: dict[str, Baseline]) -> None:
    """Running nothing is no success. Beside others, a backend may lack what it is known to lack."""
    idle = [backend for backend in report.backends if not backend.judged]
    for backend in sorted(idle, key=lambda backend: not backend.results):
        valid = [result for result in backend.results if result.valid]
        expected = baselines[backend.name].known.record.unsupported and backend.conforms(False)
        if len(idle) < len(report.backends) and (expected or not valid):
            continue
        if not valid:
            raise RefopsError(f"no valid case is selected for {backend.name}")
        raise RefopsError(
            f"{backend.name} supports none of the {len(valid)} valid cases selected"
            + (f"; it says: {valid[0].detail}" if valid[0].detail else "")
        )
