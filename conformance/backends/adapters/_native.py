"""For runtimes that explain errors only on standard error, and trust the memory they are given."""

from __future__ import annotations

import ctypes
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ._arrays import STRAY_BYTE
from ._ended import Ended
from ._scratch import scratch_folder

if TYPE_CHECKING:
    from refops.dtypes import Array

_MARGIN = 2**14
_PRINTED_BYTES = 2**14
_M_PERTURB = -6


def stray(shape: Sequence[int], dtype: Any) -> Array:
    """Return an array of stray bytes, with more on both sides.

    So an output that is never written, or a short overrun, does the same every time.
    """
    size = int(np.prod(shape, dtype=np.int64)) * np.dtype(dtype).itemsize
    memory = np.full(size + 2 * _MARGIN, STRAY_BYTE, np.uint8)
    return np.ndarray(shape, dtype, memory, _MARGIN)


def padded(array: Array) -> Array:
    copy = stray(array.shape, array.dtype)
    copy[...] = array
    return copy


def fill_new_memory() -> None:
    """Have glibc fill what a runtime allocates for itself with stray bytes too."""
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(_M_PERTURB, STRAY_BYTE ^ 0xFF)


@cache
def _scratch() -> Path | None:
    """Give a folder that a crash does not leave behind, if this Python can start another."""
    with suppress(OSError, RuntimeError):  # Under qemu it cannot.
        return scratch_folder()
    return None


@contextmanager
def as_file(model: bytes, suffix: str) -> Iterator[str]:
    with ExitStack() as stack:
        with own_trouble("write the model to a temporary file"):
            folder = stack.enter_context(tempfile.TemporaryDirectory(dir=_scratch()))
            path = Path(folder, f"model{suffix}")
            path.write_bytes(model)
        yield str(path)


@contextmanager
def own_trouble(task: str) -> Iterator[None]:
    """A full disk must not read as the runtime's refusal."""
    try:
        yield
    except OSError as error:
        raise Ended("error", f"refops could not {task}: {error}") from error


class Printed:
    """What goes to standard error from now on."""

    def __init__(self) -> None:
        try:
            self._start = os.lseek(2, 0, os.SEEK_END)
            os.pread(2, 1, 0)
        except OSError:  # It is a pipe or a terminal, not the worker's log.
            with own_trouble("keep a log"), tempfile.TemporaryFile("a+b") as log:
                os.dup2(log.fileno(), 2)
            self._start = 0

    def text(self) -> str:
        return os.pread(2, _PRINTED_BYTES, self._start).decode(errors="replace")


@contextmanager
def with_printed_reason(chatter: str = "") -> Iterator[None]:
    """Add to an error what the runtime printed meanwhile, less what matches `chatter`."""
    printed = Printed()
    try:
        yield
    except NotImplementedError:
        raise
    except Exception as error:
        reason = re.sub(chatter, "", printed.text())
        if isinstance(error, Ended):
            raise Ended(error.kind, f"{error} {reason}".strip()) from error
        raise RuntimeError(f"{reason} {error}".strip()) from error
