from refops_conformance.backends.config import Settings
from refops_conformance.backends.spec import resolve
from refops_conformance.jobs import Jobs
from refops_conformance.judging.baselines.store import Baseline
from refops_conformance.judging.examiner import Criteria
from refops_conformance.judging.session import Session
from refops_conformance.sources.golden import store


def test_the_sample_has_every_third_pass_of_all_jobs():
    stored = store.load(store.PACKAGED, lambda *file: file == ("tflite", "squeeze"))
    entries = [each for each in stored if "/float32/" in each.case.id and each.case.size < 100]
    (backend,) = resolve(["litert:reference"], Settings())
    with Jobs(2) as jobs, Session(jobs, backend, Criteria(), Baseline()) as session:
        judged = list(session.judge(entries, sample_every=3))
        sample = [trial.case.id for trial in session.sampled_passes()]
    passed = [entries[each.place] for each in judged if each.result.verdict == "pass"]
    thirds = [each for each in entries[::3] if each in passed and each.stored().is_certain]
    assert len(sample) > 10
    assert sample == sorted(each.case.id for each in thirds)
    assert not any(each.trial for each in judged)
