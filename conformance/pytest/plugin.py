"""The pytest plugin. It loads in every project, so it imports the suite only for its marker."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from .marked import RefopsCase

# Properties of a test, which reach the controller under xdist, and JUnit XML.
BACKEND, NOTE = "refops_backend", "refops_note"
# The first marks a test that showed a kernel to work, and the second one that the baseline excuses.
SHOWN, EXCUSED = "refops_shown", "refops_excused"


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "refops(spec, **settings): a test for each golden case, given as the fixture refops_case",
    )
    if not hasattr(config, "workerinput"):  # One worker of xdist sees only some of the tests.
        config.pluginmanager.register(_Summary())


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    test = metafunc.definition
    if "refops_case" not in metafunc.fixturenames:
        if any(marker.name == "refops" for marker in test.own_markers):
            pytest.fail(f"{test.name} is marked refops, but takes no refops_case", pytrace=False)
    elif marker := test.get_closest_marker("refops"):
        from .marked import cases_of

        cases = cases_of(marker, test.path.parent, metafunc.config)
        metafunc.parametrize("refops_case", cases, ids=[case.id for case in cases], indirect=True)


@pytest.fixture
def refops_case(request: pytest.FixtureRequest) -> RefopsCase:
    """It is one golden case, on the backend of the refops marker. Call its check()."""
    if not hasattr(request, "param"):
        pytest.fail("refops_case needs @pytest.mark.refops(SPEC)", pytrace=False)
    case: RefopsCase = request.param
    case.properties = request.node.user_properties
    if case.entry.valid:  # A rerun of one invalid model, as under --lf, can be a success.
        case.properties.append((BACKEND, case.backend))
    return case


class _Summary:
    """Prints notes, and fails a session in which a backend had tests but showed nothing to work."""

    def __init__(self) -> None:
        self.seen: dict[str, set[str]] = {BACKEND: set(), SHOWN: set(), NOTE: set()}
        self.unexcused: set[str] = set()
        self.idle: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for name, value in report.user_properties:
            if name in self.seen:
                self.seen[name].add(str(value))
        properties = dict(report.user_properties)
        if report.when == "teardown" and BACKEND in properties and EXCUSED not in properties:
            self.unexcused.add(str(properties[BACKEND]))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        backends = self.seen[BACKEND]
        is_green = session.exitstatus == pytest.ExitCode.OK and not session.config.option.setuponly
        if is_green and backends:
            from ..model.idle import idle_backends

            self.idle = idle_backends(sorted(backends), self.seen[SHOWN], backends - self.unexcused)
        if self.idle:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        for note in sorted(self.seen[NOTE]):  # They are no warnings, which may count as errors.
            terminalreporter.write_line(f"refops: {note}", yellow=True)
        for backend in self.idle:
            terminalreporter.write_line(
                f"FAILED: refops judged no valid case on {backend} to pass: those selected are "
                "unsupported, known faults or advisory, or the test does not call check()",
                red=True,
            )
