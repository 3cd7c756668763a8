"""The stored cases that a command works on: the golden data, or a user's suites."""

import hashlib
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from ..errors import RefopsError
from ..formats import FORMATS
from ..model.case import Case, Entry, Given
from ..text import printable
from .golden import store
from .selection import Filters

if TYPE_CHECKING:
    from .suite.reading import SuiteCase


@dataclass(frozen=True)
class Catalog:
    golden: Path | None = None  # It is given for golden data other than the default.
    suites: tuple[Path, ...] = ()

    def __post_init__(self) -> None:
        if self.golden and self.suites:
            raise RefopsError(
                "a suite takes the place of the golden data, so name only one of them"
            )

    @property
    def are_own(self) -> bool:
        """Whether the cases are a user's own."""
        return bool(self.suites)

    def load(self, filters: Filters, formats: Collection[str]) -> list[Entry]:
        """Return at least the entries of these formats that the filters' ops and format allow.

        A suite's case of another format is translated, if it can be.
        """
        if self.suites:
            spellings = (_spelled(each.case, filters, formats) for each in self._listed)
            return [Given(case) for case in spellings if case]

        def is_wanted(format: str, op: str) -> bool:
            return format in formats and filters.wants_file(format, op)

        return list(store.load(self._directory, is_wanted))

    def left_out(self, filters: Filters, formats: Collection[str]) -> dict[str, int]:
        """Count the selected cases of suites that `load` cannot translate, by the reason."""
        in_any_format = filters._replace(format=None)
        return Counter(
            f"written for {case.format}, with no form in the other format"
            for _, case in self._listed
            if in_any_format.keeps(case, valid=True) and not _spelled(case, filters, formats)
        )

    def find(self, text: str) -> Entry:
        """Return the case with this id or name, or the only one whose id holds this text."""
        if self.suites:
            return Given(self._find_own(text.strip().lower()))
        if "/seed" in text:
            from .drawing.drawer import redraw

            if case := redraw(text):
                return Given(case)
        return store.find(self._directory, text)

    def digest(self) -> str:
        if not self.suites:
            return store.digest(self._directory)
        total = hashlib.sha256()
        for case in sorted((each.case for each in self._listed), key=lambda case: case.id):
            total.update(msgspec.msgpack.encode(case))
        return total.hexdigest()[:16]

    def arguments(self) -> list[str]:
        """Return the options that name this catalog on a command line."""
        if self.golden:
            return ["--golden", printable(str(self.golden))]
        return [word for path in self.suites for word in ("--suite", printable(str(path)))]

    @property
    def _directory(self) -> Path:
        return self.golden or store.default_directory()

    @cached_property
    def _listed(self) -> list["SuiteCase"]:
        """A case that several suites hold counts once."""
        if not self.suites:
            return []
        from .suite import reading

        found: dict[str, tuple[Path, SuiteCase]] = {}
        for path in self.suites:
            for each in reading.read(path):
                other, first = found.setdefault(each.case.id.lower(), (path, each))
                if first != each:
                    raise RefopsError(f"{other} and {path} have unlike cases named {each.name!r}")
        if not found:
            raise RefopsError(f"there is no case in {' or '.join(map(str, self.suites))}")
        return [each for _, each in found.values()]

    def _find_own(self, text: str) -> Case:
        """A report may name a case by the id of its translation."""
        named = [case for name, case in self._listed if name.lower() == text]
        spellings = (_spelled(case, Filters(), [f]) for _, case in self._listed for f in FORMATS)
        exact = named or [case for case in spellings if case and case.id.lower() == text]
        if len(exact) == 1:
            return exact[0]
        return store.matching({case.id: case for _, case in self._listed}, text)


def _spelled(case: Case, filters: Filters, formats: Collection[str]) -> Case | None:
    from .translate import spelled_for

    wanted = [each for each in FORMATS if each in formats and filters.format in (None, each)]
    return spelled_for(case, wanted) if wanted else None
