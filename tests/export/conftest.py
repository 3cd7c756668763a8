import pytest
from harness import refops

from refops_conformance.oracle.validity import valid_sibling
from refops_conformance.sources.golden import store
from refops_conformance.sources.golden.entry import LARGEST_LISTED_OUTPUT


def _kernel(case):
    return case.format, case.op, case.input.dtype


def _kinds(entry):
    case, expected = entry.case, entry.stored()
    family, outputs = type(case.node), expected.outputs
    form = expected.refusal, bool(expected.doubtful), bool(expected.other_reading)
    form += getattr(case.node, "given", None), min(case.size, 2), len(case.outputs) > 1
    yield case.format, family, form
    yield family, bool(getattr(case.node, "last", None)), bool(case.input.marks)
    yield family, any(each.value.size > LARGEST_LISTED_OUTPUT for each in outputs)
    if entry.valid and case.size > 2:
        data = case.input.dtype, bool(case.quant), bool(expected.convention)
        data += (any(each.lo is not each.hi for each in outputs),)
        yield family, data, '"nan' in entry.line, "inf" in case.input.values


@pytest.fixture(scope="session")
def sample():
    """A golden case of each kind that files or C must express by default, by id."""
    kinds, valid = {}, {}
    for entry in store.load(store.PACKAGED, lambda *_: True):
        case = entry.case
        if case.size < 2000 and not case.is_graph and not getattr(case.node, "activation", None):
            if entry.valid:
                valid.setdefault(_kernel(case), entry)
            for kind in _kinds(entry):
                kinds.setdefault(kind, entry)
    siblings = (valid_sibling(each.case) for each in kinds.values() if not each.valid)
    chosen = [*kinds.values(), *(valid[_kernel(case)] for case in siblings)]
    return {entry.case.id: entry for entry in chosen}


@pytest.fixture(scope="session")
def golden(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("golden")
    store.write_entries(folder, sample.values())
    return folder


@pytest.fixture(scope="session")
def export(golden, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    assert refops("export", folder, "--golden", golden).status == 0
    return folder
