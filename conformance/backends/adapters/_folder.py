"""A case as a folder of plain files, without its answer. docs/export.md gives the layout."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from refops.dtypes import Array

FORMAT = 1
DATA_SET = "test_data_set_0"
_READABLE = 56  # An id is cut to this length, so that a path stays within Windows' 260.


def write(folder: Path, model: bytes, inputs: list[Array], node: dict[str, Any]) -> None:
    folder.mkdir()
    (folder / f"model.{node['format']}").write_bytes(model)
    (folder / "case.txt").write_bytes(_description(inputs, node))
    for index, array in enumerate(inputs):
        (folder / f"input_{index}.bin").write_bytes(to_raw(array))
    if node["format"] == "onnx":
        from onnx import load_model_from_string

        (folder / DATA_SET).mkdir()
        write_protos(folder, "input", inputs, load_model_from_string(model).graph.input)


def write_protos(folder: Path, role: str, arrays: list[Array], declared: Any) -> None:
    """Some runners match tensors to the graph's `declared` values by name."""
    from onnx.numpy_helper import from_array

    for index, (array, value) in enumerate(zip(arrays, declared, strict=True)):
        content = from_array(array, value.name).SerializeToString()
        (folder / DATA_SET / f"{role}_{index}.pb").write_bytes(content)


def folder_name(inputs: list[Array], node: dict[str, Any]) -> str:
    """It changes with the case's data, so a result is never judged against another input."""
    data = inputs if "graph" in node["traits"] else inputs[:1]
    digest = hashlib.sha256(_description(inputs, node) + b"".join(map(to_raw, data))).hexdigest()
    readable = re.sub("[^a-z0-9]+", "_", node["id"].lower().replace("-", "m"))
    return f"test_{readable[:_READABLE].rstrip('_')}_{digest[:12]}"


def dtype_name(array: Array) -> str:
    return "string" if array.dtype == object else array.dtype.name


def to_raw(array: Array) -> bytes:
    if array.dtype == object:
        return b"".join(text.encode() + b"\0" for text in array.ravel())
    return array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()


def _description(inputs: list[Array], node: dict[str, Any]) -> bytes:
    lines: list[tuple[Any, ...]] = [("refops", FORMAT)]
    lines += [(key, node[key]) for key in ("id", "format", "op")]
    lines += [("input", dtype_name(array), *array.shape) for array in inputs]
    lines += [("output", dtype, *shape) for dtype, shape in node.get("forms", ())]
    if {"graph", "pool"} & {*node["traits"]}:
        lines.append(("operators", *node["operators"]))
    if "axes" in node:  # A graph has no single op, and invalid arguments may mean nothing.
        lines.append(("axes", *sorted(node["axes"])))
        lines += [(key, int(node["arguments"].get(key, 0))) for key in ("keepdims", "last")]
        for key, (scale, zero) in zip(("input_quant", "output_quant"), node["quant"], strict=False):
            lines.append((key, float(np.float32(scale)), zero))
        if node["clamp"]:
            lines.append(("clamp", *node["clamp"]))
    return "".join(" ".join(map(str, line)) + "\n" for line in lines).encode()
