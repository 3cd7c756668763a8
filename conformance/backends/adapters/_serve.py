"""A worker's life: load one backend, then answer each request as soon as it has run."""

from __future__ import annotations

import gc
import os
import select
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from ._wire import GREETING, receive, send


def main() -> None:
    requests, replies = _take_standard_streams()
    _end_with_parent(requests, replies)
    silence_telemetry()
    replies.write(GREETING)
    replies.flush()
    source, options, library = receive(requests)
    try:
        from ._loading import load

        adapter = load(source, options, library)
    except BaseException as error:  # A module may even call sys.exit() as it loads.
        send(replies, _with_place(error))
        return
    send(replies, adapter.description)
    gc.freeze()  # The runtime's modules stay, so no collection need look at them again.
    while batch := receive(requests):
        for request in batch:
            with suppress(OSError):  # Keep only what the current case prints.
                if os.lseek(2, 0, os.SEEK_END):
                    os.ftruncate(2, 0)
                    os.lseek(2, 0, os.SEEK_SET)
            send(replies, adapter.answer(**request))


def _take_standard_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Runtimes print, and may read. Leave them a log and an empty input."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return requests, replies


def _end_with_parent(requests: IO[bytes], replies: IO[bytes]) -> None:
    """If refops is killed while a backend hangs, nobody else would end this process group.

    The watcher is a process, since a backend that spins in native code may hold the GIL.
    """
    if sys.platform != "win32" and os.fork() == 0:
        replies.close()
        hangup = select.poll()
        hangup.register(requests, select.POLLHUP)
        hangup.poll()
        os.killpg(0, signal.SIGKILL)


def silence_telemetry() -> None:
    """It holds for users' backends too, since most wrap one of these runtimes."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    modules: Any = sys.modules
    for name in ("openvino.tools", "openvino.tools.ovc", "openvino_telemetry"):
        modules[name] = None


def _with_place(error: BaseException) -> str:
    """Name the error, and the last line outside this package and Python's import machinery."""
    text = f"{type(error).__name__}: {error}"
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if (
            Path(frame.filename).parent != Path(__file__).parent
            and "importlib" not in frame.filename
        ):
            return f"{text} ({frame.filename}, line {frame.lineno})"
    return str(error) if isinstance(error, (ValueError, RuntimeError)) else text
