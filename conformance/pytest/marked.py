"""What stands behind one refops marker: the steps of `refops run`, taken one test at a time."""

import os
from contextlib import chdir
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import pytest
from msgspec import Meta
from msgspec.structs import asdict

import refops

from ..backends import DEFAULT_TIMEOUT
from ..backends.config import Settings
from ..backends.spec import Backend, resolve, split_command
from ..caches import forget_cases
from ..commands.gate import selection_for
from ..errors import RefopsError
from ..jobs import Jobs
from ..judging import describe
from ..judging.baselines import store as baselines
from ..judging.examiner import Criteria
from ..judging.scope import require_arithmetic_applies
from ..judging.session import Session
from ..model.case import Entry
from ..model.report import Result
from ..sources.catalog import Catalog
from ..sources.selection import Filters
from .plugin import EXCUSED, NOTE, SHOWN

Names = str | tuple[str, ...]


class Marker(Settings, frozen=True):
    """The marker's arguments, named as the options of `refops run` are."""

    spec: str
    op: Names = ()
    dtype: Names = ()
    k: Names = ()
    only: Names = ()
    skip: Names = ()
    format: Literal["onnx", "tflite"] | None = None
    max_rank: int | None = None
    max_elements: int | None = None
    max_nodes: Annotated[int, Meta(ge=1)] | None = None
    budget: Annotated[int, Meta(ge=1)] | None = None
    constant_axes: bool = False
    valid_only: bool = False
    baseline: str = ""
    strict: bool = False
    arithmetic: str = ""
    require_refusal: bool = False
    timeout: Annotated[float, Meta(gt=0)] = DEFAULT_TIMEOUT
    golden: str = ""
    suite: Names = ()

    def filters(self) -> Filters:
        chosen = {name: value for name, value in asdict(self).items() if name in Filters._fields}
        lists: dict[str, Names] = {"ops": self.op, "dtypes": self.dtype, "texts": self.k}
        lists |= {"only": self.only, "skip": self.skip}
        chosen |= {name: _listed(each) for name, each in lists.items()}
        return Filters(**chosen).checked()

    def criteria(self) -> Criteria:
        if self.arithmetic not in ("", *refops.ARITHMETICS):
            raise RefopsError(f"the arithmetics are {', '.join(refops.ARITHMETICS)}")
        return Criteria(self.timeout, self.arithmetic, self.require_refusal)


@dataclass
class RefopsCase:
    """The value of the fixture `refops_case`."""

    id: str
    backend: str
    session: Session = field(repr=False)
    entry: Entry = field(repr=False)
    strict: bool = field(repr=False)
    properties: list[tuple[str, object]] = field(default_factory=list, repr=False)

    def check(self) -> None:
        """Run the case, and fail, xfail or skip the test as its verdict says."""
        __tracebackhide__ = True
        result, report = self._judged(), self.session.report
        self.properties.append(("refops_verdict", result.verdict))
        while report.notices:
            self.properties.append((NOTE, f"{self.backend}: {report.notices.pop()}"))
        if result.shows_a_kernel:
            self.properties.append((SHOWN, self.backend))
        if self.session.baseline.known.excuses(result):
            self.properties.append((EXCUSED, self.backend))
        if self.id in report.unstable and not report.unstable_is_known:
            message = (
                "failed, but not again in a fresh worker: an earlier case corrupts the backend"
            )
            pytest.fail(message, pytrace=False)
        if result.blocks(self.strict):
            pytest.fail(self._complaint(result), pytrace=False)
        if result.known:
            raise pytest.xfail.Exception(result.cause, pytrace=False)
        if result.verdict == "unsupported":
            pytest.skip(f"unsupported: {result.detail}")
        if result.change == "fixed":
            self.properties.append((NOTE, f"{self.backend}: fixed, but in the baseline: {self.id}"))

    def _judged(self) -> Result:
        __tracebackhide__ = True
        try:
            judged = list(self.session.judge([self.entry]))
        except RefopsError as error:
            raise pytest.fail.Exception(f"refops: {error}", pytrace=False) from None
        if not judged:
            pytest.fail(f"refops: {self.session.report.incomplete}", pytrace=False)
        if judged[0].result is None:
            pytest.skip(f"beyond what {self.session.backend.precision} can judge")
        return judged[0].result

    def _complaint(self, result: Result) -> str:
        headings: dict[Any, str] = {
            "lost": f"worked in the baseline, and now unsupported: {result.detail}",
            "fixed": "fixed; `refops run --update-baseline` takes it off the baseline",
            "worse": f"{result.verdict}, worse than the baseline has it: {result.detail}",
        }
        heading = headings.get(result.change, f"{result.verdict}: {result.detail}")
        rows = [(name, getattr(result.evidence, name, "")) for name in ("input", "got", "wanted")]
        command = self.session.report.command(self.id, self.session.criteria.arithmetic)
        rows += [("again", command), ("from", str(self.session.backend.directory or ""))]
        return f"{heading}\n{describe.aligned(rows)}"


def cases_of(mark: pytest.Mark, test_folder: Path, config: pytest.Config) -> list[RefopsCase]:
    try:
        if len(mark.args) != 1:
            raise RefopsError("the marker takes one SPEC, and then keywords")
        given = msgspec.to_builtins({"spec": mark.args[0], **mark.kwargs}, enc_hook=os.fspath)
        return _cases(msgspec.convert(given, Marker), (test_folder, config.rootpath), config)
    except (RefopsError, OSError, msgspec.ValidationError, TypeError) as error:
        raise pytest.fail.Exception(f"refops: {error}", pytrace=False) from None


def _cases(marker: Marker, folders: tuple[Path, ...], config: pytest.Config) -> list[RefopsCase]:
    """A relative path starts from the first of `folders` that has it."""
    filters, criteria, backend = marker.filters(), marker.criteria(), _backend(marker, folders)
    baseline, golden = (_located(folders, path) for path in (marker.baseline, marker.golden))
    suites = tuple(_home(folders, path) / path for path in _listed(marker.suite))
    # This worker ends with the block, so that fixtures run before the one that takes cases.
    with Session(Jobs(1), backend, criteria, baselines.find(backend, baseline)) as session:
        entries = selection_for(session, Catalog(golden, suites), filters)
    config.add_cleanup(session.close)
    config.add_cleanup(forget_cases)  # Or pytest's last collections of garbage would take seconds.
    if not any(entry.valid for entry in entries):
        raise RefopsError(session.report.why_idle())
    require_arithmetic_applies(criteria.arithmetic, entries)
    report = session.report
    report.notices += [f"{number} cases are {why}" for why, number in report.left_out.items()]
    name = _name_in_summary(backend)
    return [RefopsCase(each.case.id, name, session, each, marker.strict) for each in entries]


def _name_in_summary(backend: Backend) -> str:
    """Backends that start differently must each show something to work."""
    name = f"{backend.identity}=={backend.release}" if backend.release else str(backend.identity)
    settings = zip(backend.arguments[2::2], backend.arguments[3::2], strict=True)
    others = [
        f"{key} {value}" for key, value in settings if key not in ("--provider", "--delegate")
    ]
    return " ".join([name, *others])


def _listed(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names


def _located(folders: tuple[Path, ...], path: str) -> Path | None:
    return _home(folders, path) / path if path else None


def _backend(marker: Marker, folders: tuple[Path, ...]) -> Backend:
    module = marker.spec.partition(".")[0]
    words = [word for x in (marker.command, marker.python) if x for word in split_command(x)]
    paths = [marker.spec] if marker.spec.lower().endswith(".py") else [module, f"{module}.py"]
    home = _home(folders, *paths, *words, marker.delegate, str(marker.options.get("outputs", "")))
    settings = Settings(**{name: getattr(marker, name) for name in Settings.__struct_fields__})
    with chdir(home):
        (backend,) = resolve([marker.spec], settings)
    plain_runtime = backend.built_in_name and not marker.python
    return backend if backend.directory or plain_runtime else replace(backend, directory=home)


def _home(folders: tuple[Path, ...], *paths: str) -> Path:
    relative = [path for path in paths if path and not Path(path).is_absolute()]
    having = (f for f in folders if any((f / path).exists() for path in relative))
    return next(having, folders[0])
