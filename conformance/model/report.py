"""A report as data. Its JSON form is this, field for field; docs/reports.md describes it."""

import shlex
from typing import Literal, TypeAlias

from msgspec import Struct, convert

from ..errors import RefopsError
from .idle import idle_backends
from .outcome import FAILING, Deviation, Error, Origin, Symptom, Verdict

FORMAT = 1

# These are against the baseline. "new-case" fails too, but the baseline is older than the case.
Change: TypeAlias = Literal["new", "new-case", "worse", "lost", "fixed"]

# Why a node of a user's model is not checked.
Reason: TypeAlias = Literal[
    "shape", "arguments", "quantization", "operator", "invalid", "branch", "size",
    "unsupported", "undecided", "budget",
]  # fmt: skip


class NodeCounts(Struct):
    """How much of a user's model was checked on one backend."""

    checked: int
    unchecked: dict[Reason, int]


class Evidence(Struct):
    """A failing case in a few short lines."""

    elements: int  # The inputs have this many, by which the smallest case is found.
    input: str
    got: str
    wanted: str


class Result(Struct, omit_defaults=True, gc=False):
    case: str
    op: str
    dtype: str
    verdict: Verdict
    known: bool
    detail: str
    format: str = ""
    opset: int = 0
    operators: tuple[str, ...] = ()
    traits: tuple[str, ...] = ()
    valid: bool = True  # The model is.
    required: bool = True  # It is false for a valid model of which no element is decided.
    demanded: bool = False  # It was judged by `--arithmetic`.
    symptom: Symptom | None = None
    error: Error | None = None
    deviation: Deviation | None = None
    doubt: str = ""  # It says why an answer or a refusal that differs is no failure.
    origin: Origin | None = None
    right_unoptimized: bool | None = None
    cause: str = ""  # It is the baseline's, or else our best description.
    change: Change | None = None
    evidence: Evidence | None = None

    @property
    def failing(self) -> bool:
        return self.verdict in FAILING

    @property
    def tests_a_kernel(self) -> bool:
        return self.valid and self.required

    @property
    def shows_a_kernel(self) -> bool:
        """Whether this shows that something works. A legal but unusual answer does too."""
        is_legal = self.verdict == "pass" or self.deviation in ("unconventional", "changed-input")
        return self.tests_a_kernel and is_legal

    @property
    def checks_a_node(self) -> bool:
        """Whether a required answer was judged, rightly given or not."""
        is_declined = self.verdict == "unsupported" or self.deviation == "refused"
        return self.failing or (self.tests_a_kernel and not is_declined)

    def blocks(self, strict: bool) -> bool:
        """Whether this result fails the run."""
        if self.failing:
            return not self.known
        return self.change == "lost" or (strict and self.change == "fixed")


class Fingerprint(Struct):
    """Which arithmetics give a backend's quantized results bit for bit."""

    op: str
    dtype: str
    format: str
    matches: list[str]
    ruled_out: list[str]  # These are kept so that shards can be merged.
    steps: dict[int, int]  # It counts outputs by their distance from exact. The ends hold the rest.
    failing_steps: dict[int, int] = {}  # These are the ones among them that are not accepted.
    long_failures: int = 0  # This many failing cases are too long to count towards `matches`.
    pool: bool = False


class Conditions(Struct, kw_only=True):
    """How a run was made."""

    refops: str = ""  # It is the version.
    cpu: str = ""
    golden: str = ""  # It is the digest of the golden data, or of the suites.
    filters: list[str] = []  # They are as on the command line.
    arithmetic: str = ""
    require_refusal: bool = False
    strict: bool = False


class BackendReport(Struct, kw_only=True):
    name: str
    version: str
    identity: str = ""  # It is the key of its baseline.
    device: str = ""
    machine: str = ""  # It is the worker's, which may be emulated.
    precision: str = ""
    arguments: list[str] = []  # They select this backend on a command line.
    show_options: list[str] = []  # With these, `refops show` finds and judges its cases alike.
    baseline: str = ""
    older_than: str = ""  # Its built-in baseline was recorded with this later release.
    notices: list[str] = []
    left_out: dict[str, int] = {}  # It counts the selected cases that did not run, by the reason.
    incomplete: str = ""  # Why the run ended early. Such a report is never green.
    unstable: list[str] = []  # These cases failed, and then did not in a fresh worker.
    unstable_is_known: bool = False
    unstable_limit: int = 0  # The baseline tolerates this many.
    idle_is_known: bool = False  # The baseline says of each case that it does not pass.
    fingerprints: list[Fingerprint] = []
    nodes: NodeCounts | None = None  # Only `compare --model` has them.
    # Only `refops report` sets these three.
    conditions: Conditions | None = None  # They are those of the run that it came from.
    place: str = ""  # It tells this backend from others of its name and version.
    rerun: list[str] = []  # This `refops compare` drew its cases.
    results: list[Result]

    @property
    def runtime(self) -> str:
        return self.identity or self.name.partition("==")[0]

    @property
    def edition(self) -> str:
        return f"{self.version}, {self.place}" if self.place else self.version

    @property
    def label(self) -> str:
        return f"{self.runtime} ({self.edition})"

    @property
    def shows_a_kernel(self) -> bool:
        return any(result.shows_a_kernel for result in self.results)

    def fails(self, strict: bool) -> bool:
        """Whether something was shown to be wrong."""
        strict = strict or bool(self.conditions and self.conditions.strict)
        is_unstable = bool(self.unstable) and not self.unstable_is_known
        if strict and self.nodes and self.nodes.unchecked:
            return True
        return is_unstable or any(result.blocks(strict) for result in self.results)

    def conforms(self, strict: bool) -> bool:
        return not (self.incomplete or self.fails(strict))

    def command(self, case: str, arithmetic: str = "") -> str:
        """Return the command that shows one case on this backend."""
        arithmetic = self.conditions.arithmetic if self.conditions else arithmetic
        words = self.rerun or ["show", case, *(self.arguments or ["-b", self.name])]
        words = [*words, *self.show_options]
        return shlex.join(["refops", *words, *(["--arithmetic", arithmetic] if arithmetic else [])])

    def why_idle(self) -> str:
        """Say why no case showed a kernel to work."""
        tests = [result for result in self.results if result.tests_a_kernel]
        if not tests:
            reasons = "".join(f"; {n} are left out as {why}" for why, n in self.left_out.items())
            return f"no valid case with a required answer is selected for {self.runtime}{reasons}"
        verb = "supports" if all(each.verdict == "unsupported" for each in tests) else "passes"
        says = f"; it says: {tests[0].detail}" if tests[0].detail else ""
        return f"{self.runtime} {verb} none of the {len(tests)} valid cases selected{says}"


class Report(Conditions, kw_only=True):
    """Merged from several runs, it has only the conditions that they share."""

    format: int
    shard: tuple[int, int] | None = None  # (i, n), counting from 1
    backends: list[BackendReport]

    @property
    def conforms(self) -> bool:
        return all(backend.conforms(self.strict) for backend in self.backends)

    @property
    def status(self) -> int:
        """Return the exit status. A run that ended early and found nothing could not judge."""
        if any(backend.fails(self.strict) for backend in self.backends):
            return 1
        return 0 if self.conforms else 2

    def require_something_shown(self) -> None:
        """Raise an error for a run that would be green, though a backend showed nothing to work."""
        if not self.conforms:
            return
        columns = dict(enumerate(self.backends))
        idle = idle_backends(
            columns,
            shown={index for index, each in columns.items() if each.shows_a_kernel},
            excused={index for index, each in columns.items() if each.idle_is_known},
        )
        if idle:
            raise RefopsError(
                max((columns[i] for i in idle), key=lambda b: len(b.results)).why_idle()
            )

    @property
    def selections(self) -> list[str]:
        return [each for each in dict.fromkeys(map(self.selection, self.backends)) if each]

    def conditions_of(self, backend: BackendReport) -> Conditions:
        return backend.conditions or convert(self, Conditions, from_attributes=True)

    def is_strict(self, backend: BackendReport) -> bool:
        return self.strict or self.conditions_of(backend).strict

    def selection(self, backend: BackendReport) -> str:
        """Return the options that chose its cases and their verdicts."""
        run = self.conditions_of(backend)
        words = list(run.filters)
        options = {"--arithmetic": run.arithmetic, "--precision": backend.precision}
        options["--shard"] = "/".join(map(str, self.shard or ()))
        words += [word for option in options.items() if option[1] for word in option]
        flags = {"--require-refusal": run.require_refusal, "--strict": run.strict}
        return shlex.join(words + [flag for flag, is_given in flags.items() if is_given])
