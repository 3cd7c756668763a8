"""manifest.json of an export. Its JSON form is this, field for field; see docs/export.md."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from refops import ARITHMETICS
from refops.shapes import Shape

from .. import files
from ..backends.adapters._folder import FORMAT
from ..errors import RefopsError
from ..judging.examiner import Criteria
from ..sources.selection import Filters

NAME = "manifest.json"


class ListedInput(Struct):
    dtype: str
    shape: Shape
    file: str


class ListedOutput(Struct):
    dtype: str
    shape: Shape
    value: str
    lo: str
    hi: str
    nan: str | None
    doubtful: str | None


class ListedCase(Struct, kw_only=True):
    id: str
    folder: str
    format: str
    opset: int
    op: str
    model: str
    must_refuse: bool
    advisory: bool
    same_bytes: bool
    why: str
    habit: str
    inputs: list[ListedInput]
    outputs: list[ListedOutput]


class Origin(Struct, kw_only=True):
    format: int = FORMAT
    refops: str
    golden: str
    of_suite: bool = False
    filters: dict[str, Any]
    arithmetic: str


class Manifest(Origin, kw_only=True):
    cases: list[ListedCase]


class _Named(Struct):
    id: str


class _Listing(Origin, kw_only=True):
    cases: list[_Named]


def write(folder: Path, origin: Origin, cases: list[ListedCase]) -> None:
    manifest = Manifest(**msgspec.structs.asdict(origin), cases=cases)
    files.write(folder / NAME, msgspec.json.format(msgspec.json.encode(manifest), indent=1) + b"\n")


def inherit(folder: Path, given: Filters, criteria: Criteria, has_suite: bool) -> dict[str, Any]:
    """Return what the export in `folder`, if there is one, changes in the plan of a run.

    Its choices stand in for any that are not given, and only the cases that it lists are judged,
    so that the cases of a later release do not count as missing.
    """
    path = folder / NAME
    if not path.exists():
        return {}
    try:
        manifest = msgspec.json.decode(files.read_text(path, "the manifest"), type=_Listing)
        if manifest.format != FORMAT:
            raise ValueError(f"it has format {manifest.format}; this refops reads {FORMAT}")
        if manifest.arithmetic not in ("", *ARITHMETICS):
            raise ValueError(f"it has the unknown arithmetic {manifest.arithmetic!r}")
        # 0.1.0 took one text, and had fewer filters.
        chosen = Filters()._asdict() | {"texts": [manifest.filters.get("text", "")]}
        # The list of cases stands for the budget, since a later release may spend it otherwise.
        chosen |= manifest.filters | {"budget": None}
        exported = msgspec.convert([chosen[name] for name in Filters._fields], Filters)
    except (msgspec.DecodeError, ValueError, KeyError, RecursionError) as error:
        raise RefopsError(f"{path} is not the manifest of an export: {error}") from error
    if manifest.of_suite and not has_suite:
        raise RefopsError(f"{folder} is the export of a suite; name that with --suite")
    choices = zip(given, Filters(), exported.checked(), strict=True)
    ids = {case.id for case in manifest.cases}
    return {
        "filters": Filters._make(other if own == unset else own for own, unset, other in choices),
        "criteria": replace(criteria, arithmetic=criteria.arithmetic or manifest.arithmetic),
        "wanted": lambda entry: entry.case.id in ids,
    }
