"""Results that were recorded earlier, in folders named as `refops export` names them."""

from __future__ import annotations

import os
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _folder, _results
from ._ended import Ended

if TYPE_CHECKING:
    from refops.dtypes import Array

FORMAT = ("onnx", "tflite")


def probe(outputs: str = "", version: str = "", **unknown: Any) -> str:
    if unknown:
        raise ValueError(f"it has no option {', '.join(unknown)}")
    if not outputs:
        raise ValueError("it needs --option outputs=DIR")
    if not Path(outputs).is_dir():
        raise ValueError(f"there is no folder {outputs}")
    if not any(_results.result_files(f) for group in _folders(outputs).values() for f in group):
        raise ValueError(
            f"no case's folder in {outputs} holds a {_results.NAMES} "
            "(output_0.pb is what an export expects, so it never counts as a result)"
        )
    return version


def run(
    model: bytes, inputs: list[Array], node: dict[str, Any], outputs: str = "", **_: Any
) -> list[Array]:
    with _results.never_refusing():
        folders = _folders(outputs).get(_folder.folder_name(inputs, node), [])
        paths = [path for folder in folders for path in _results.result_files(folder)]
        if not paths:
            reason = (
                "" if folders else ", and it has no folder; was it exported with these filters?"
            )
            raise Ended("malformed", f"the case has no recorded result{reason}")
        return _results.read(paths, node)


@cache
def _folders(outputs: str) -> dict[str, list[Path]]:
    """Return the case folders by name: those in `outputs`, and those one level down."""

    def inside(folder: str) -> list[os.DirEntry[str]]:
        readable = os.access(folder, os.R_OK)  # A card's lost+found is not readable.
        return [entry for entry in os.scandir(folder) if entry.is_dir()] if readable else []

    folders = defaultdict(list)
    for entry in inside(outputs):
        for each in [entry] if entry.name.lower().startswith("test_") else inside(entry.path):
            if each.name.lower().startswith("test_"):
                folders[each.name.lower()].append(Path(each))
    return folders
