"""A program that is called with a folder of files for each case. docs/export.md has its rules."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _folder, _results
from ._ended import Ended, describe_exit
from ._scratch import scratch_folder

if TYPE_CHECKING:
    from refops.dtypes import Array

# No shell, ssh, adb or failed assertion ends with these by itself.
_ANSWERS = {65: "refused", 77: "unsupported"}
_PRINTED_BYTES = 4096


def FORMAT(variant: str, **_: Any) -> str:
    return variant


def probe(variant: str, command: list[str], version: str = "", **unknown: Any) -> str:
    if unknown:
        raise ValueError(f"it has no option {', '.join(unknown)}; put arguments in --command")
    program = command[0]
    if not shutil.which(program):
        if not Path(program).is_file():
            raise ValueError(f"there is no program {program}")
        if shutil.which(f"./{program}"):
            raise ValueError(f"{program} is not on the PATH; write ./{program}")
        raise ValueError(f"{program} is not executable")
    scratch_folder()
    return version


def run(
    model: bytes, inputs: list[Array], node: dict[str, Any], command: list[str], **_: Any
) -> list[Array]:
    # A new folder each time, so that nothing is left of the case before.
    with (
        _results.never_refusing(),
        tempfile.TemporaryDirectory(dir=scratch_folder(), ignore_cleanup_errors=True) as parent,
    ):
        folder = Path(parent, "case")
        _folder.write(folder, model, inputs, node)
        status, last_words = _call(command, folder)
        if status in _ANSWERS:
            raise Ended(_ANSWERS[status], last_words or f"the command {describe_exit(status)}")
        if status:
            reason = f"the command {describe_exit(status)}"
            raise Ended("crash", f"{reason}: {last_words}" if last_words else reason)
        if not (folder.is_dir() and (paths := _results.result_files(folder))):
            raise Ended("malformed", f"the command ended well, but wrote no {_results.NAMES}")
        return _results.read(paths, node)


def _call(command: list[str], folder: Path) -> tuple[int, str]:
    """Name the exit status, and the last line printed."""
    # It prints to the worker's log, whose size refops bounds, and which `refops show` prints.
    status, printed = subprocess.call([*command, str(folder)], stdout=2, stderr=2), ""
    with suppress(OSError):  # In a reproducer there is no log, but a terminal or a pipe.
        os.lseek(2, max(0, os.lseek(2, 0, os.SEEK_END) - _PRINTED_BYTES), os.SEEK_SET)
        printed = os.read(2, _PRINTED_BYTES).decode(errors="replace").strip()
    # Reports stay the same from run to run.
    return status, printed.rpartition("\n")[2].replace(str(folder), "FOLDER")
