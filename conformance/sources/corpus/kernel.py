"""What the corpus writes cases for: one op on one type, in each format that has the pair."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import Any, Generic, NamedTuple, TypeVar

from refops import Quant
from refops.dtypes import kind_of
from refops.intervals import Format
from refops.shapes import Shape

from ... import formats
from ...formats.onnx import schema
from ...formats.onnx.operators import OPERATORS, Operator
from ...model.case import Case
from ...model.tensor import Tensor
from ...ops import Op
from ...ops.building import named, one_op
from ...ops.op import QUANTIZED_DTYPES
from .choices import Choices

T = TypeVar("T")

_COMMON = ("int8", "uint8", "int32", "int64", "float16", "float32", "float64", "bool")
WIDELY_RUN = (13, 18)  # Old and new runtimes have the most kernels for these opsets.
_WIDELY_RUN_QUANTIZED = (19, 21)


class Tier(IntEnum):
    """How many cases a kernel gets."""

    TOKEN = 0  # No result is required, so each operator version gets one case.
    RARE = 1
    COMMON = 2
    MAIN = 3


class Tiers(NamedTuple, Generic[T]):
    """Rows of a table that look for one kind of fault. A tier gets those of the tiers below too."""

    rare: Sequence[T] = ()
    common: Sequence[T] = ()
    main: Sequence[T] = ()


class Problem(NamedTuple):
    """An input with a name. Its spellings share that name as the stem of their ids."""

    name: str
    input: Tensor
    quant: tuple[Quant, Quant] | None = None


class Kernel(NamedTuple):
    op: Op
    dtype: str
    quantized: bool = False

    @property
    def tier(self) -> Tier:
        if self.op.data in ("positive", "exponents") and kind_of(self.dtype) == "int":
            return Tier.TOKEN
        if self.dtype == "float32" or self.op.data == "truths":
            return Tier.MAIN
        if self.quantized and self.op.data in ("terms", "averaged") and self.dtype != "int16":
            return Tier.MAIN
        if self.quantized:  # LiteRT has no uint8 product
            is_rare = self.op.data == "factors" and self.dtype == "uint8"
            return Tier.RARE if is_rare else Tier.COMMON
        return Tier.COMMON if self.dtype in _COMMON else Tier.RARE

    def up_to_tier(self, rare: Sequence[T], common: Sequence[T], main: Sequence[T]) -> list[T]:
        return [item for tier in (rare, common, main)[: self.tier] for item in tier]

    def rows(self, table: Sequence[Tiers[T]]) -> list[T]:
        return [row for tiers in table for row in self.up_to_tier(*tiers)]

    @property
    def opsets(self) -> tuple[int, ...]:
        """Return one for each version of the ONNX operator that takes the type."""
        if self.quantized and not self.op.requantizes:
            return ()
        return formats.rules("onnx").opsets(self.op, self.dtype, self.quantized)

    @property
    def onnx_operator(self) -> Operator:
        return OPERATORS.of_op(self.op.node, self.op.name)[0]

    @property
    def formats(self) -> list[Format]:
        in_tflite = formats.rules("tflite").opsets(self.op, self.dtype, self.quantized)
        present: dict[Format, object] = {"onnx": self.opsets, "tflite": in_tflite}
        return [format for format, has in present.items() if has]

    def choices(self, *name: object) -> Choices:
        return Choices(self.op.name, self.dtype, self.quantized, *name)

    def spell(self, problem: Problem, format: Format, **arguments: Any) -> Iterator[Case]:
        """Yield the case, if the format can say it. By default it gets a widely run opset."""
        if format not in self.formats:
            return
        if format == "onnx":
            opsets = [arguments.pop("opset")] if "opset" in arguments else self.opsets
            opsets = [opset for opset in opsets if opset >= self.opsets[0]]
            opsets = [opset for opset in opsets if _can_say(self.onnx_operator, opset, arguments)]
            if not opsets:
                return
            liked: tuple[int, ...] = _WIDELY_RUN_QUANTIZED if self.quantized else WIDELY_RUN
            if self.op.name == "reduce_l2" and self.dtype == "float64":
                liked = liked[:1]  # From opset 18 on, a root may be taken in float32.
            opsets = [opset for opset in opsets if opset in liked] or opsets[-1:]
            arguments["opset"] = self.choices(problem.name, sorted(arguments.items())).pick(opsets)
        yield self.case(problem, format, **arguments)

    def case(self, problem: Problem, format: Format, **arguments: Any) -> Case:
        name, tensor, quant = problem
        return named(one_op(self.op.name, format, tensor, quant=quant, **arguments), name)


def kernels(op: Op) -> Iterator[Kernel]:
    plain = (dtype for format in formats.FORMATS for dtype in formats.rules(format).dtypes(op))
    yield from (Kernel(op, dtype) for dtype in dict.fromkeys(plain))
    quantized = (Kernel(op, dtype, quantized=True) for dtype in QUANTIZED_DTYPES)
    yield from (kernel for kernel in quantized if kernel.formats)


def shape_name(shape: Shape) -> str:
    return "x".join(map(str, shape)) or "scalar"


def _can_say(operator: Operator, opset: int, arguments: dict[str, Any]) -> bool:
    inputs = schema.tensor_arguments(operator.name, opset)
    if not inputs and arguments.get("given", "constant") != "constant":
        return False
    if not inputs and arguments.get("axes") == ():  # Most tools cannot write an empty attribute.
        return False
    listed = (*(arguments.get("axes") or ()), arguments.get("axis") or 0)
    used = {name for name, key in operator.arguments.items() if arguments.get(key) is not None}
    known = schema.attributes(operator.name, opset) | inputs
    return used <= known and (opset >= 11 or min(listed) >= 0)
