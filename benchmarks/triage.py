"""How well a first run's failures are grouped, against the causes in the built-in baselines.

python benchmarks/triage.py SPEC... [--python FILE] [--keep DIR] [-v]

Each backend runs without a baseline, so the grouping never sees one. The score uses only which
cases share a confirmed cause, not the words for it. Failures that the baseline does not list are
grouped with the others, and left out of the score.
"""

import pickle
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, get_args

import click
from rich.console import Console
from rich.table import Table

from refops_conformance.backends.config import Settings
from refops_conformance.backends.spec import Backend, resolve
from refops_conformance.commands.gate import selection_for
from refops_conformance.commands.judging import PASSES_KEPT
from refops_conformance.diagnosis import grouping
from refops_conformance.jobs import Jobs
from refops_conformance.judging.baselines import store as baselines
from refops_conformance.judging.examiner import Criteria, Examiner
from refops_conformance.judging.job import is_plain_pass
from refops_conformance.judging.results import result_of
from refops_conformance.judging.session import Session
from refops_conformance.model.case import Entry
from refops_conformance.model.outcome import Trial
from refops_conformance.model.report import Result
from refops_conformance.sources.catalog import Catalog
from refops_conformance.sources.selection import Filters

Run = tuple[list[Trial], list[Result]]


class Score(NamedTuple):
    failures: int
    causes: int
    groups: int
    within_two: int  # This many causes have at most two groups.
    pure: int  # This many failures have the commonest cause of their group.
    mistake: int  # These four count failures by what the name of their group rests on.
    trait: int
    message: int
    nothing: int
    seconds: float


@click.command()
@click.argument("specs", nargs=-1, required=True)
@click.option("--python", default="", help="The interpreter that has these runtimes.")
@click.option("--keep", type=click.Path(path_type=Path), help="Save runs here, and reuse them.")
@click.option("-v", "--verbose", is_flag=True, help="Also list the groups.")
def main(specs: tuple[str, ...], python: str, keep: Path | None, verbose: bool) -> None:
    scores = {}
    for backend in resolve(specs, Settings(python=python) if python else Settings()):
        run = _kept(backend, keep) if keep else _run(backend)
        scores[backend.name] = _score(backend, run, verbose)
    scores["all"] = Score._make(map(sum, zip(*scores.values(), strict=True)))
    shares = ("purity", "mistake", "trait", "message", "unnamed")
    table = Table("backend", "failures", "causes", "groups", "in 1 or 2", *shares, "CPU", box=None)
    for name, each in scores.items():
        percentages = (f"{count / max(each.failures, 1):.0%}" for count in each[4:-1])
        table.add_row(name, *map(str, each[:4]), *percentages, f"{each.seconds:.2f} s")
    Console(width=120).print(table)


def _run(backend: Backend) -> Run:
    with Jobs(1) as jobs, Session(jobs, backend, Criteria(), baselines.Baseline()) as session:
        entries = selection_for(session, Catalog(), Filters())
        (run,) = session.map(_trials, [entries])
    return run


def _trials(examiner: Examiner, entries: Sequence[Entry]) -> Run:
    """Failures are not confirmed, since only those that a baseline lists are scored."""
    failures, passes, results = [], [], []
    for index, trial in examiner.trials(entries):
        if trial:
            results.append(result_of(trial))
            if trial.failing:
                failures.append(trial)
            elif index % max(1, len(entries) // PASSES_KEPT) == 0 and is_plain_pass(trial):
                passes.append(trial)
    return failures + passes, results


def _kept(backend: Backend, folder: Path) -> Run:
    path = folder / f"{backend.name.replace(':', '-')}.pickle"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(_run(backend)))
    run: Run = pickle.loads(path.read_bytes())
    return run


def _score(backend: Backend, run: Run, verbose: bool) -> Score:
    trials, results = run
    failures = [trial for trial in trials if trial.failing]
    passes = sorted(filter(is_plain_pass, trials), key=lambda trial: trial.case.id)
    began = time.process_time()
    groups = list(grouping.groups(failures, passes, results))
    seconds = time.process_time() - began
    faults = baselines.find(backend, None).known.record.faults
    confirmed = {case: index for index, fault in enumerate(faults) for case in fault.cases}
    members: dict[str, Counter[int]] = defaultdict(Counter)
    bases = Counter[str]()
    for name, basis, group in groups:
        causes = [confirmed[trial.case.id] for trial in group if trial.case.id in confirmed]
        bases[basis] += len(causes)
        if causes:
            members[name].update(causes)
        if verbose:
            click.echo(f"{backend.name}: {len(group)} {dict(Counter(causes))} {name[:200]}")
    spread = Counter(cause for counts in members.values() for cause in counts)
    return Score(
        bases.total(),
        len(spread),
        len(members),
        len([cause for cause, count in spread.items() if count <= 2]),
        sum(max(counts.values()) for counts in members.values()),
        *(bases[basis] for basis in get_args(grouping.Basis)),
        seconds,
    )


if __name__ == "__main__":
    main()
