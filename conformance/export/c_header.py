"""The cases as constant C data, and the checker that goes with them."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from .. import files
from ..backends.adapters._folder import to_raw
from ..errors import RefopsError
from ..judging.baselines.record import Record
from ..model.case import Case, Entry
from ..model.tensor import dtype_named
from ..sources.budget.order import across_formats
from . import c_data
from .c_data import Constants, padded
from .cases import Exported, spelled_out
from .manifest import Origin

MAX_BYTES = 16 * 2**20  # As text it is five times that, and compilers need far more.
CHECKER, CASES = "refops_check.h", "refops_cases.h"
_MARK = b"/* Written by `refops export --c`"
_TEMPLATES = Path(__file__).with_name("templates")
_ENVIRONMENT = Environment(
    loader=FileSystemLoader(_TEMPLATES),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_ENVIRONMENT.filters |= {"string": c_data.string, "float32": c_data.float32}

# These are the sizes of the checker's types with pointers of 64 bits, which is the worst case.
_POINTER, _TENSOR, _ACCEPTED, _CASE = 8, 40, 64, 160
_LARGE_PART = 32  # Under a limit, an input that takes more than this part of it comes last.
_MOST_MISSES = 32  # After this many cases that do not fit, the header counts as full.


class CHeader:
    def __init__(self, origin: Origin, baseline: Record, with_models: bool) -> None:
        self._origin, self._with_models = origin, with_models
        self._faults = {case: fault for fault in baseline.faults for case in fault.cases}
        self._constants = Constants()
        self._definitions: list[str] = []
        self._output_sizes: list[list[int]] = []
        self.known_faults = 0

    def __len__(self) -> int:
        return len(self._definitions)

    @property
    def size(self) -> int:
        """Return the most bytes of flash that its constants take."""
        return padded(self._constants.size)

    def add_all(self, entries: Sequence[Entry]) -> None:
        for each in spelled_out(entries, self._origin.arithmetic):
            if not self._add(each, MAX_BYTES):
                raise RefopsError(
                    f"these cases take more than {MAX_BYTES // 2**20} MiB, the limit for a header; "
                    "select fewer, as with --max-bytes 500000 or --max-elements 1024"
                )

    def fill(self, entries: Sequence[Entry], limit: int) -> None:
        """Add the most telling cases that fit."""
        small = [e for e in entries if _input_bytes(e.case) <= limit // _LARGE_PART]
        large = [e for e in entries if limit // _LARGE_PART < _input_bytes(e.case) <= limit]
        misses = 0
        for entry in chain(across_formats(small), across_formats(large)):
            if not self._add(Exported.of(entry, self._origin.arithmetic), limit):
                misses += 1
                if misses == _MOST_MISSES:
                    break
        if not self._definitions:
            raise RefopsError(f"no selected case fits in {limit} bytes")

    def write(self, target: Path) -> None:
        """Only headers from an earlier export are replaced."""
        for path in (target / CHECKER, target / CASES):
            if path.is_symlink() or (path.exists() and not _is_ours(path)):
                raise RefopsError(
                    f"{path} was not written by refops; move it, or name another folder"
                )
        header = _ENVIRONMENT.get_template(f"{CASES}.jinja").render(
            origin=self._origin,
            with_models=self._with_models,
            constants=self._constants,
            definitions=self._definitions,
            most_outputs=max(1, *map(len, self._output_sizes)),
            most_bytes=max(1, *map(sum, self._output_sizes)),
            highest_rank=max(1, *map(len, self._constants.lists)),
        )
        files.write(target / CHECKER, (_TEMPLATES / CHECKER).read_bytes())
        files.write(target / CASES, header)

    def _add(self, each: Exported, limit: int) -> bool:
        """Return whether the case fits. One that does not leaves nothing behind."""
        mark, fault = self._constants.mark(), self._faults.get(each.case.id)
        definition = _ENVIRONMENT.get_template("case.h.jinja").render(
            index=len(self),
            each=each,
            constants=self._constants,
            with_models=self._with_models,
            fault=fault,
        )
        self._constants.size += _size_of_structs(each)
        if self.size > limit:
            self._constants.roll_back(mark)
            return False
        self._definitions.append(definition)
        self._output_sizes.append([len(to_raw(output.value)) for output in each.expected.outputs])
        if fault:
            self.known_faults += 1
        return True


def _input_bytes(case: Case) -> int:
    return sum(x.size * dtype_named(x.dtype).itemsize for x in case.inputs)


def _size_of_structs(each: Exported) -> int:
    outputs = len(each.expected.outputs) + len(each.expected.other_reading)
    sizes = _CASE, _TENSOR * len(each.model.inputs), _ACCEPTED * outputs
    return _POINTER + sum(padded(size) for size in sizes if size)


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_MARK)) == _MARK
