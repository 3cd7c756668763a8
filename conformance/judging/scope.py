"""Which of the selected cases a backend gets."""

from collections import Counter
from collections.abc import Iterable, Sequence

from refops.intervals import Format

from ..errors import RefopsError
from ..formats import FORMATS
from ..model.case import Entry
from ..ops.traits import traits_of
from ..oracle.expect import demand, expected_of
from ..sources.selection import Filters, suits_bare_kernel, trait_names
from .session import Session


def formats_for(session: Session) -> Sequence[Format]:
    """A user's baseline may know a format that the backend no longer takes."""
    is_users = session.baseline.label and not session.baseline.built_in
    return FORMATS if is_users else session.description.formats


def in_scope(
    session: Session, entries: Iterable[Entry], filters: Filters, are_own: bool = False
) -> list[Entry]:
    """Return the entries for the backend, and count in its report those that its scope leaves out.

    `are_own` says that they are a user's own cases, which keep their format's rule everywhere.
    """
    backend, formats = session.backend, session.description.formats
    kept = [
        entry
        for entry in entries
        if entry.format in formats or session.baseline.known.worked(entry.case.id)
    ]
    if session.description.functions:
        calls = [each for each in kept if each.valid and suits_bare_kernel(each.case, are_own)]
        if are_own and len(calls) < len(kept):
            session.report.left_out["more than one call of a bare kernel"] = len(kept) - len(calls)
        kept = calls
    only, skip = trait_names(backend.only), trait_names(backend.skip)
    unreadable = filters.beyond_case_files() if backend.reads_case_files else {}
    if not (only or skip or unreadable):
        return kept
    inside, left_out = [], Counter(session.report.left_out)
    for entry in kept:
        traits = traits_of(entry.case, entry.valid)
        reasons = [f"out of its scope: not {trait}" for trait in only if trait not in traits]
        reasons += [f"out of its scope: {trait}" for trait in skip if trait in traits]
        reasons += [why for trait, why in unreadable.items() if trait in traits]
        if reasons:
            left_out[reasons[0]] += 1
        else:
            inside.append(entry)
    session.report.left_out = dict(left_out)
    return inside


def require_arithmetic_applies(arithmetic: str, entries: Iterable[Entry]) -> None:
    def applies(entry: Entry) -> bool:
        case = entry.case
        return bool(case.quant) and demand(arithmetic, case, expected_of(entry)).demanded

    if arithmetic and not any(map(applies, entries)):
        raise RefopsError(f"the arithmetic {arithmetic} applies to none of the selected cases")
