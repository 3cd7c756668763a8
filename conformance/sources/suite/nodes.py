"""A node in a suite. Its keys are the fields of its type, so a new family needs nothing here."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from refops import Quant

from ...errors import RefopsError
from ...model.node import Node, fields_of
from ...ops import NODE_TYPES, OPS, op_named
from .tables import TomlTable

_TYPES = {str(each.__struct_config__.tag): each for each in NODE_TYPES}


def kind(table: TomlTable) -> tuple[type[Node], str]:
    """Return the node's type and op. Either key may be left out where the other decides it."""
    if "node" not in table:
        try:
            op = op_named(table.get("op", str))
        except RefopsError as error:
            message = f"{error}; for others, name a node type: {', '.join(_TYPES)}"
            raise table.mistake(message, "op") from None
        return op.node, op.name
    tag = table.get("node", str).lower()
    if tag not in _TYPES:
        raise table.mistake(f"there is no node {tag!r}; they are {', '.join(_TYPES)}", "node")
    node_type, default = _TYPES[tag], _default_op(_TYPES[tag])
    name = table.get("op", str, default).lower()
    if node_type.role == "subject":
        with suppress(RefopsError):
            name = op_named(name).name
        is_its_op = name in node_type.also_writes or (name in OPS and OPS[name].node is node_type)
    else:
        is_its_op = default in (name, msgspec.NODEFAULT)
    if not is_its_op:
        raise table.mistake(f"a {tag} node has no op {name!r}", "op")
    return node_type, name


def arguments(table: TomlTable, node_type: type[Node], names: Collection[str]) -> dict[str, Any]:
    """Return these fields of a node, or their defaults."""
    return {
        field.name: (
            quant(table, field.name)
            if field.type is Quant
            else table.get(field.name, field.type, field.default)
        )
        for field in fields_of(node_type)
        if field.name in names
    }


def read(table: TomlTable) -> Node:
    node_type, op = kind(table)
    table.allow(["node", *node_type.__struct_fields__])
    return node_type(op=op, **arguments(table, node_type, {*node_type.__struct_fields__} - {"op"}))


def quant(table: TomlTable, key: str) -> Quant:
    pair = table.table(key)
    pair.allow(Quant._fields)
    scale = pair.get("scale", float)
    with np.errstate(over="ignore"):
        if not 0 < np.float32(scale) < np.inf:
            raise pair.mistake(f"a scale must be a positive, finite float32, not {scale}", "scale")
    return Quant(scale, pair.get("zero_point", int, 0))


def written(node: Node) -> dict[str, Any]:
    """Return the keys of a node, apart from those that have their defaults."""
    is_usual = node.op in OPS and OPS[node.op].node is type(node)
    items: dict[str, Any] = {"op": node.op} if is_usual else {"node": node.__struct_config__.tag}
    for field in fields_of(type(node)):
        if (value := getattr(node, field.name)) != field.default:
            is_quant = field.type is Quant
            items[field.name] = written_quant(value) if is_quant else msgspec.to_builtins(value)
    return items


def written_quant(quant: Quant) -> dict[str, Any]:
    return {"scale": shortest(quant).scale, "zero_point": int(quant.zero_point)}


def shortest(quant: Quant) -> Quant:
    """Give the scale the fewest digits that stand for the same float32."""
    with np.errstate(over="ignore"):
        return quant._replace(scale=float(str(np.float32(quant.scale))))


def _default_op(node_type: type[Node]) -> Any:
    return next(field.default for field in fields_of(node_type) if field.name == "op")
