"""From a suite's file to its cases, or to a message with the line of the first mistake."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from msgspec import Meta
from msgspec.structs import replace

from refops.intervals import Format

from ... import files, formats
from ...errors import RefopsError
from ...model.case import Case
from ...model.node import Dialect, Node, output_names
from ...model.tensor import Tensor
from ...ops.building import around, named
from ...text import printable
from . import checking, filling, nodes, tensors
from .tables import Mistake, TomlTable, line_of

FORMAT = 1
DEFAULT_OPSET = 21
LONGEST_NAME = 100
MOST_BYTES = 8 * 2**20
MOST_ELEMENTS = 2**28  # It counts the inputs and constants of all cases.
_MOST_NODES = _MOST_OUTPUTS = 1024

_CASE_KEYS = ("name", "format", "opset", "op", "outputs", "seed", "omitted")
_GRAPH_KEYS = (*_CASE_KEYS, "inputs", "constants", "nodes")
_QUANT_KEYS = ("input_quant", "output_quant", "per_channel")
_ONE_OP_KEYS = (*_CASE_KEYS, "node", "node_name", "version", *tensors.KEYS, *_QUANT_KEYS)


class SuiteCase(NamedTuple):
    name: str
    case: Case


def read(path: Path) -> list[SuiteCase]:
    return parsed(files.read_text(path, "the suite", MOST_BYTES), path)


def parsed(text: str, path: Path) -> list[SuiteCase]:
    try:
        return _cases(TomlTable(tomllib.loads(text)), path.parent)
    except tomllib.TOMLDecodeError as error:
        last = f"at the end, line {len(text.splitlines())}"
        reason = str(error).replace("at end of document", last)
        raise RefopsError(f"the suite {path} is not valid TOML: {reason}") from None
    except RecursionError:
        raise RefopsError(f"the suite {path} nests its lists too deeply") from None
    except Mistake as mistake:
        line = line_of(mistake.place, text)
        raise RefopsError(f"{path}, line {line}: {printable(str(mistake))}") from None


def own_arguments(node_type: type[Node]) -> list[str]:
    """Return the fields of a node type that a case of one op has as keys."""
    taken = (*Node.__struct_fields__, *_ONE_OP_KEYS)
    return [name for name in node_type.__struct_fields__ if name not in taken]


def _cases(top: TomlTable, folder: Path) -> list[SuiteCase]:
    number = top.items.get("format")
    if type(number) is not int:
        raise top.mistake(f"a suite starts with the line `format = {FORMAT}`", "format")
    if number != FORMAT:
        raise top.mistake(f"the suite has format {number}; this refops reads {FORMAT}", "format")
    top.allow(("format", "case"))
    listed: dict[str, SuiteCase] = {}
    elements = 0
    for table in top.tables("case"):
        case = case_of(table, folder)
        name = _name(table)
        if name.lower() in listed:
            raise table.mistake(f"an earlier case has the name {name!r} too", "name")
        elements += sum(x.size for x in (*case.inputs, *case.constants))
        if elements > MOST_ELEMENTS:
            raise table.mistake(f"the suite is past the limit of {MOST_ELEMENTS:,} elements")
        listed[name.lower()] = SuiteCase(name, named(case, f"suite/{name}"))
    return list(listed.values())


def case_of(table: TomlTable, folder: Path) -> Case:
    """Return a valid case with its data, and without an id."""
    is_graph = any(key in table for key in ("nodes", "inputs"))
    case = _graph(table, folder) if is_graph else _one_op(table, folder)
    case = replace(case, omitted=_omitted(table, case.format))
    sources = table.tables("inputs") if is_graph else [table]
    checking.require_valid(case, table)
    seed, inputs = table.get("seed", int, 0), list(case.inputs)
    for index, source in enumerate(sources):
        if not _has_values(source):
            inputs[index] = inputs[index].holding(Tensor.of(filling.hard_data(case, index, seed)))
    case = replace(case, inputs=tuple(inputs))
    checking.require_answer(case, table)
    return case


def _has_values(table: TomlTable) -> bool:
    return "values" in table or "file" in table


def _name(table: TomlTable) -> str:
    """A name goes into ids, and from there into folder names, commands and C source."""
    name: str = table.get("name", Annotated[str, Meta(min_length=1, max_length=LONGEST_NAME)])
    if not all(c.isascii() and (c.isalnum() or c in "_.-") for c in name):
        raise table.mistake(
            f"a name has only ASCII letters, digits, _, . and -, unlike {name!r}", "name"
        )
    return name


def _dialect(table: TomlTable) -> Dialect:
    name = table.get("format", str)
    format = next((each for each in formats.FORMATS if each == name.lower()), None)
    if format is None:
        raise table.mistake(f"a case's format is onnx or tflite, not {name!r}", "format")
    if format == "tflite":
        if "opset" in table:
            raise table.mistake("TFLite has no opsets", "opset")
        return Dialect(format)
    from ...formats.onnx.schema import NEWEST_OPSET

    known: Any = Annotated[int, Meta(ge=1, le=NEWEST_OPSET)]
    return Dialect(format, table.get("opset", known, DEFAULT_OPSET))


def _omitted(table: TomlTable, format: Format) -> tuple[str, ...]:
    omitted: tuple[str, ...] = table.get("omitted", tuple[str, ...], ())
    if not set(omitted) <= set(known := formats.rules(format).OMISSIONS):
        raise table.mistake(f"only these parts can be omitted: {', '.join(known)}", "omitted")
    return omitted


def _one_op(table: TomlTable, folder: Path) -> Case:
    node_type, op = nodes.kind(table)
    own = own_arguments(node_type)
    table.allow([*own, *_ONE_OP_KEYS])
    if node_type.role != "subject":
        raise table.mistake(f"{op} is not under test, and may only stand in a graph", "node")
    arguments = nodes.arguments(table, node_type, [*own, "version"])
    count = table.get(
        "outputs", int, len(arguments.get("sizes") or ()) or arguments.get("parts") or 1
    )
    if not 1 <= count <= _MOST_OUTPUTS:
        raise table.mistake(f"a node has 1 to {_MOST_OUTPUTS} outputs, not {count}", "outputs")
    name = table.get("node_name", str, "")
    node = node_type(op=op, outputs=output_names(count), name=name, **arguments)
    quant = None
    if any(key in table for key in _QUANT_KEYS):
        source = nodes.quant(table, "input_quant")
        quant = source, nodes.quant(table, "output_quant") if "output_quant" in table else source
    x = tensors.read(table, "x", folder)
    return around(node, _dialect(table), x, quant, table.get("per_channel", bool, False))


def _graph(table: TomlTable, folder: Path) -> Case:
    table.allow(_GRAPH_KEYS)
    dialect, names = _dialect(table), set[str]()

    def define(source: TomlTable, key: str, name: str) -> str:
        if not name or name in names:
            raise source.mistake(f"each tensor needs a name of its own, unlike {name!r}", key)
        names.add(name)
        return name

    def tensor(source: TomlTable) -> Tensor:
        source.allow(("name", *tensors.KEYS))
        return tensors.read(source, define(source, "name", source.get("name", str, "x")), folder)

    inputs, constants = (tuple(map(tensor, table.tables(key))) for key in ("inputs", "constants"))
    for source in table.tables("constants"):
        if not _has_values(source):
            raise source.mistake("a constant needs values or a file")
    listed = []
    for source in table.tables("nodes"):
        listed.append(node := nodes.read(source))
        if unknown := [name for name in node.inputs if name not in names]:
            message = f"no input, constant or earlier node gives the tensor {unknown[0]!r}"
            raise source.mistake(message, "inputs")
        for name in node.outputs:
            define(source, "outputs", name)
    if not inputs or len(listed) > _MOST_NODES:
        raise table.mistake(f"a graph has at least one input, and at most {_MOST_NODES} nodes")
    return Case(
        op=_main_op(table, listed),
        format=dialect.format,
        opset=dialect.opset,
        inputs=inputs,
        constants=constants,
        nodes=tuple(listed),
        outputs=_outputs(table, listed),
    )


def _main_op(table: TomlTable, listed: list[Node]) -> str:
    subjects = [node.op for node in listed if node.role == "subject"]
    if not subjects:
        raise table.mistake("a graph needs a node that is under test, such as a reduction", "nodes")
    op = nodes.kind(table)[1] if "op" in table else subjects[0]
    if op not in subjects:
        raise table.mistake(f"the graph has no {op}", "op")
    return op


def _outputs(table: TomlTable, listed: list[Node]) -> tuple[str, ...]:
    """By default they are the tensors that no node reads."""
    made = [name for node in listed for name in node.outputs]
    used = {name for node in listed for name in node.inputs}
    unread = tuple(name for name in made if name not in used)
    outputs: tuple[str, ...] = table.get("outputs", tuple[str, ...], unread)
    if not outputs or len(set(outputs)) < len(outputs) or not set(outputs) <= set(made):
        raise table.mistake(f"the outputs must be some of {', '.join(made)}, each once", "outputs")
    return outputs
