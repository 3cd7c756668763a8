"""What a reader finds in a whole model, whatever its format."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from refops.dtypes import Array
from refops.intervals import Format
from refops.shapes import Shape

from ..model.case import Operation
from ..model.report import Reason
from ..model.tensor import Tensor
from ..text import one_line

MAX_CONSTANT_BYTES = 2**16  # Larger constants are weights, which stay in the file.
_LONGEST_NAME = 200


class NoCase(Exception):
    """No case can stand for the node."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, one_line(detail)


def invalid(why: str) -> NoCase:
    return NoCase("invalid", f"the node is invalid: {why}")


class Step(NamedTuple):
    """A node of the model. One with an operation takes in the quantizers around it."""

    name: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    operation: Operation | None = None  # It is None if no case can hold the node.
    opset: int = 0
    subgraph: str = ""


class ModelInput(NamedTuple):
    name: str
    dtype: str  # It is empty for what is no tensor.
    shape: Shape | None


class Observed(NamedTuple):
    """A tensor as one run of the whole model had it."""

    dtype: str
    shape: Shape
    values: Array | None = None


Observations = Mapping[str, Observed]


Patch = tuple[int, int, bytes]  # The bytes take the place of those from a start to a stop.


class Probe(NamedTuple):
    """How to make a run of the whole model show some of its tensors."""

    patches: Sequence[Patch]
    shapes: Sequence[str | int]  # Tensors are named as the format's runtime knows them.
    values: Sequence[str | int]


@dataclass
class ModelGraph:
    format: Format
    inputs: list[ModelInput]
    lengths: dict[str, int]  # The open dimensions have these.
    steps: list[Step] = field(default_factory=list)  # They are in an order in which they can run.
    outputs: set[str] = field(default_factory=set)  # Those of subgraphs count too.
    tensors: dict[str, Tensor] = field(default_factory=dict)  # Operations read these, without data.
    constants: dict[str, Tensor | None] = field(default_factory=dict)  # A weight is None.
    skipped: dict[str, NoCase] = field(default_factory=dict)  # It is by the node's name.
    unjudged: Counter[str] = field(default_factory=Counter)  # Other ops hold reductions too.
    custom_ops: set[str] = field(default_factory=set)
    masks: set[str] = field(default_factory=set)  # A cast from bool makes these tensors.
    # A run can show these tensors, which the runtime knows by the given name or index.
    observable: dict[str, str | int] = field(default_factory=dict)
    unknown_shapes: list[str] = field(default_factory=list)
    # These arguments come at run time. True says that the inputs' shapes alone decide one.
    unknown_values: dict[str, bool] = field(default_factory=dict)


class Names:
    """Gives out names that are printable and distinct."""

    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()

    def new(self, wanted: str) -> str:
        name = stem = one_line(wanted)[:_LONGEST_NAME]
        while self._uses[name]:
            self._uses[stem] += 1
            name = f"{stem}~{self._uses[stem]}"
        self._uses[name] = 1
        return name
