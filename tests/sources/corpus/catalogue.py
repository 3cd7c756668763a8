"""Every fault model, by its family."""

import hashlib
from collections import defaultdict

import msgspec
from sources.corpus.faults.arguments import arguments
from sources.corpus.faults.arithmetic import arithmetic
from sources.corpus.faults.crossed import crossed
from sources.corpus.faults.halves import halves
from sources.corpus.faults.layout import layout
from sources.corpus.faults.loops import loops, slips
from sources.corpus.faults.omissions import omissions
from sources.corpus.faults.pools import pools
from sources.corpus.faults.quantization import quantization
from sources.corpus.faults.shipped import shipped
from sources.corpus.faults.validation import validation
from sources.corpus.kernels import probes

from refops_conformance.sources.budget.catches import CatchTable

_OF_VALUES = (shipped, crossed, arithmetic, quantization, halves)
_OF_SHAPES = (slips, loops, layout, pools)
_OF_MODELS = (arguments, omissions, validation)
FAMILIES = {family.__name__: list(family()) for family in (*_OF_VALUES, *_OF_SHAPES, *_OF_MODELS)}
FAULTS = [fault for faults in FAMILIES.values() for fault in faults]


def digest_of_corpus():
    cases = sorted((probe.case for probe in probes()), key=lambda case: case.id)
    return hashlib.sha256(msgspec.json.encode(cases)).hexdigest()[:16]


def table_of_catches():
    """Simulate every fault on every case of its kernels. This takes minutes."""
    cases = defaultdict(list)
    for number, fault in enumerate(FAULTS):
        for kernel in fault.kernels():
            for probe in fault.catchers(kernel):
                cases[probe.case.id].append(number)
    return CatchTable(digest_of_corpus(), [fault.name for fault in FAULTS], dict(cases))
