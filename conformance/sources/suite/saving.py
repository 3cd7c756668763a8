"""Adds cases to a suite. What the file held stays as it was, with its comments and edits."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from msgspec.structs import replace

from ... import files
from ...errors import RefopsError
from ...model.case import Case
from ...model.node import Quantizer
from ...model.tensor import Tensor
from ...ops.building import around, is_per_channel
from ...text import one_line
from . import nodes, reading, tensors
from .tables import Mistake, TomlTable

_HEADER = f"""\
# A suite of refops. Run it with `refops run --suite FILE`.
format = {reading.FORMAT}
"""
_VALUES_PER_LINE = 8


class Offered(NamedTuple):
    """A case to save. An input that is blank gets hard data when the suite is read."""

    name: str  # It is made plain, and unique.
    case: Case
    comment: str = ""
    any_data: bool = False  # A case of the same model with other data makes this one needless.


class Saved(NamedTuple):
    added: int
    kept: int  # The file held this many before.
    refused: list[str]  # For each case that a suite cannot hold, this says why.


def existing(path: Path) -> list[reading.SuiteCase]:
    """Return the cases that the file holds, or raise an error if it cannot be added to."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return []
    try:
        return reading.read(path)
    except RefopsError as error:
        raise RefopsError(f"--save leaves {path} alone, as it is no sound suite: {error}") from None


def save(path: Path, offered: Iterable[Offered]) -> Saved:
    held = existing(path)
    names = {each.name.lower() for each in held}
    models, cases = {_model(each.case) for each in held}, {_content(each.case) for each in held}
    texts, refused = [], []
    for each in offered:
        if (_model(each.case) in models) if each.any_data else (_content(each.case) in cases):
            continue
        name = _unique(each.name, names)
        items = _items(each.case, _DataFolder(path, name))
        try:
            reading.case_of(TomlTable(items), path.parent)
        except Mistake as mistake:
            refused.append(f"{name}: {mistake}")
            continue
        names.add(name.lower())
        models.add(_model(each.case))
        cases.add(_content(each.case))
        texts.append(_text({"name": name, **items}, each.comment))
    before = path.read_bytes() if path.exists() else b""
    if texts or not before:
        line_end = "\r\n" if b"\r\n" in before else "\n"
        content = (before or _HEADER.encode()) + "".join(texts).replace("\n", line_end).encode()
        _require_readable(content, path)
        files.write(path, content)
    return Saved(len(texts), len(held), refused)


def _require_readable(content: bytes, path: Path) -> None:
    try:
        if len(content) > reading.MOST_BYTES:
            raise RefopsError(f"it would be past the limit of {reading.MOST_BYTES // 2**20} MiB")
        reading.parsed(content.decode("utf-8-sig"), path)
    except RefopsError as error:
        raise RefopsError(f"cannot add to {path}, which stays as it was: {error}") from None


def _model(case: Case) -> Case:
    constants = tuple(x.holding(Tensor.of(x.array())) for x in case.constants)
    listed = tuple(
        replace(node, quant=nodes.shortest(node.quant)) if isinstance(node, Quantizer) else node
        for node in case.nodes
    )
    inputs = tuple(x.blank() for x in case.inputs)
    return replace(case, id="", inputs=inputs, constants=constants, nodes=listed)


def _content(case: Case) -> tuple[Case, tuple[Tensor, ...]]:
    """It is equal for cases that ask the same, however their values are spelled."""
    return _model(case), tuple(
        x if tensors.is_blank(x) else Tensor.of(x.array()) for x in case.inputs
    )


def _unique(wanted: str, taken: set[str]) -> str:
    stem = re.sub(r"[^\w.-]+", "_", wanted, flags=re.ASCII)[8 - reading.LONGEST_NAME :].strip("_.-")
    name, number = stem or "case", 1
    while name.lower() in taken:
        number += 1
        name = f"{stem or 'case'}-{number}"
    return name


class _DataFolder(NamedTuple):
    """Where one case's large tensors go."""

    suite: Path
    case_name: str

    def items(self, x: Tensor) -> dict[str, Any]:
        if tensors.is_blank(x):
            return tensors.declaration(x)
        array = x.array()
        values = tensors.inline(array)
        data = (
            {"file": self._stored(tensors.as_npy(array))} if values is None else {"values": values}
        )
        return tensors.declaration(x) | data

    def _stored(self, content: bytes) -> str:
        """A file's name comes from its content, and one that was edited since is left alone."""
        stem = f"{self.suite.stem}_data/{self.case_name}-{hashlib.sha256(content).hexdigest()[:8]}"
        while (path := self.suite.parent / f"{stem}.npy").exists() and path.read_bytes() != content:
            stem += "_"
        files.write(path, content)
        return f"{stem}.npy"


def _items(case: Case, folder: _DataFolder) -> dict[str, Any]:
    items: dict[str, Any] = {"format": case.format}
    items |= {"opset": case.opset} if case.opset else {}
    items |= {"omitted": case.omitted} if case.omitted else {}
    if _is_one_op(case):
        return items | _of_one_op(case) | folder.items(case.input)
    items |= {"op": case.op, "outputs": case.outputs}
    for key, listed in (("inputs", case.inputs), ("constants", case.constants)):
        items |= {key: [{"name": x.name, **folder.items(x)} for x in listed]} if listed else {}
    return items | {"nodes": [nodes.written(node) for node in case.nodes]}


def _is_one_op(case: Case) -> bool:
    """Whether the short form reads back to this very case."""
    if not case.is_one_call:
        return False
    short = around(case.node, case.dialect, case.input, case.quant, is_per_channel(case))
    own = {
        "node",
        "op",
        "inputs",
        "outputs",
        "name",
        "version",
        *reading.own_arguments(type(case.node)),
    }
    is_same = replace(short, id=case.id, omitted=case.omitted) == case
    return is_same and own.issuperset(nodes.written(case.node))


def _of_one_op(case: Case) -> dict[str, Any]:
    items = nodes.written(replace(case.node, inputs=("x",), outputs=("y",), name=""))
    items |= {"node_name": case.node.name} if case.node.name else {}
    items |= {"outputs": len(case.outputs)} if len(case.outputs) > 1 else {}
    if case.quant:
        source, target = map(nodes.written_quant, case.quant)
        items |= {"input_quant": source} | ({"output_quant": target} if target != source else {})
    return items | ({"per_channel": True} if is_per_channel(case) else {})


def _text(items: dict[str, Any], comment: str) -> str:
    heading = f"\n# {one_line(comment)}\n" if comment else "\n"
    lines = (f"{key} = {_laid_out(value)}\n" for key, value in items.items())
    return f"{heading}[[case]]\n{''.join(lines)}"


def _laid_out(value: Any) -> str:
    """A long list gets several lines, which tomlkit is slow to lay out."""
    if isinstance(value, list | tuple):
        per_line = 1 if any(isinstance(each, dict) for each in value) else _VALUES_PER_LINE
        if len(value) > per_line:
            rows = (value[start : start + per_line] for start in range(0, len(value), per_line))
            return "[\n" + "".join(f"    {_joined(row)},\n" for row in rows) + "]"
    return _on_one_line(value)


def _on_one_line(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (f"{key} = {_on_one_line(each)}" for key, each in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list | tuple):
        return f"[{_joined(value)}]"
    return str(tomlkit.item(value).as_string())


def _joined(values: Iterable[Any]) -> str:
    return ", ".join(map(_on_one_line, values))
