"""Every fault model."""

from corpus.faults.arguments import arguments
from corpus.faults.arithmetic import arithmetic
from corpus.faults.crossed import crossed
from corpus.faults.layout import layout
from corpus.faults.loops import loops, slips
from corpus.faults.quantization import quantization
from corpus.faults.shipped import shipped
from corpus.faults.validation import validation

_GROUPS = (shipped, slips, loops, crossed, arguments, arithmetic, quantization, layout, validation)
FAULTS = [fault for group in _GROUPS for fault in group()]
