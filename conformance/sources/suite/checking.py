"""A suite holds only valid models, so that a slip of the pen never blames a backend."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from refops.dtypes import integer_range

from ...formats import model_without_data
from ...model.case import Case
from ...model.node import Dequantize, Node, Quantize, fields_of
from ...model.tensor import TensorType
from ...ops.op import QUANTIZED_DTYPES
from ...oracle.expect import expect
from ...oracle.validity import ambiguities, violations
from ...text import one_line
from .tables import TomlTable
from .tensors import require_size

_TRIED_ELEMENTS = 2**16  # The answer to a larger graph is left to the job that judges it.


def require_valid(case: Case, table: TomlTable) -> None:
    """`table` is the case's own."""
    places = table.tables("nodes") or [table] * len(case.nodes)
    types = {x.name: x.type for x in (*case.inputs, *case.constants)}
    for node, place in zip(case.nodes, places, strict=True):
        inputs = [types[name] for name in node.inputs]
        _require_storable(node, inputs, place)
        try:
            outputs = node.infer(case.dialect, *inputs)
        except (ValueError, IndexError) as error:
            message = f"{node.op} is not valid here: {error}"
            raise place.mistake(message, *_blamed(node, case, inputs, place)) from None
        if len(outputs) != len(node.outputs):
            message = f"{node.op} gives {len(outputs)} output, not {len(node.outputs)}"
            raise place.mistake(message, "outputs")
        for output in outputs:
            require_size(place, output.shape)
        types.update(zip(node.outputs, outputs, strict=True))
    used = {name for node in case.nodes for name in node.inputs}
    if unused := [x.name for x in case.inputs if x.name not in used]:
        raise table.mistake(f"no node reads the input {unused[0]!r}", "inputs")
    with _blaming(table, "the case makes no valid model"):
        if violation := next(violations(case), None):
            raise ValueError(violation)
        content = model_without_data(case).content
        if case.format == "onnx" and not any(ambiguities(case)):
            import onnx

            onnx.checker.check_model(content, full_check=True)


def require_answer(case: Case, table: TomlTable) -> None:
    if not case.is_one_call and case.size <= _TRIED_ELEMENTS:
        with _blaming(table, "refops cannot judge this graph"):
            expect(case)


@contextmanager
def _blaming(table: TomlTable, what: str) -> Iterator[None]:
    """The writers and the oracle count on sensible arguments, and raise anything on others."""
    try:
        yield
    except Exception as error:
        raise table.mistake(f"{what}: {one_line(str(error)) or type(error).__name__}") from error


def _require_storable(node: Node, inputs: list[TensorType], place: TomlTable) -> None:
    if not isinstance(node, Quantize | Dequantize):
        return
    if len(inputs) != 1:
        raise place.mistake(f"{node.op} takes one input", "inputs")
    dtype, key = inputs[0].dtype, "input_quant"
    if isinstance(node, Quantize):
        if dtype != "float32":
            raise place.mistake(f"quantize takes float32, not {dtype}", "inputs")
        dtype, key = node.dtype, "output_quant"
    key = "quant" if "quant" in place else key
    if dtype not in QUANTIZED_DTYPES:
        raise place.mistake(
            f"only {', '.join(QUANTIZED_DTYPES)} can be quantized, not {dtype}", key
        )
    lowest, highest = integer_range(dtype)
    if not lowest <= node.quant.zero_point <= highest:
        raise place.mistake(f"{dtype} cannot hold the zero point {node.quant.zero_point}", key)


def _blamed(node: Node, case: Case, inputs: list[TensorType], place: TomlTable) -> list[str]:
    """Return the key of the argument without which the node is valid, or else its first one."""
    own = (each for each in fields_of(type(node)) if each.name not in Node.__struct_fields__)
    given = [each for each in own if each.name in place]
    for field in (each for each in given if not each.required):
        try:
            replace(node, **{field.name: field.default}).infer(case.dialect, *inputs)
        except (ValueError, IndexError):
            continue
        return [field.name]
    return [field.name for field in given[:1]]
