"""One child process that runs a backend. If it dies or hangs, that costs one case."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from refops.intervals import Format

from ..errors import RefopsError
from ..ops import FUNCTIONS
from ..text import one_line
from .adapters import _wire
from .adapters._ended import describe_exit
from .spec import Backend, unknown_backend

if sys.platform != "win32":
    import fcntl

START_TIMEOUT = 120  # A start may take this many seconds, or the timeout of a case if longer.
_LAUNCHER = Path(_wire.__file__).with_name("_launch.py")

MAX_LOG_BYTES = 2**20

Reply = tuple[Any, list[Any], str, bool]  # These are an Outcome's fields, with packed arrays.


class Description(NamedTuple):
    formats: list[Format]
    version: str
    device: str
    machine: str
    extras: list[str]  # It wants these besides the model, such as `signature`.
    can_skip_optimizer: bool
    functions: list[str]  # A bare kernel has these, and takes the library's arguments, not models.


class Lost(Exception):
    """The process is gone. The arguments are the verdict and the reason."""


class Worker:
    """It starts at once, and only `describe` waits for it."""

    def __init__(self, backend: Backend, timeout: float) -> None:
        self.backend, self.timeout = backend, timeout
        self._description: Description | None = None
        self._deadline = float("inf")
        self._overdue = False
        self._closed = threading.Event()
        self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        if sys.platform != "win32":  # Then a writer goes on from the start once the log is cut.
            fcntl.fcntl(self._log, fcntl.F_SETFL, os.O_APPEND)
        try:
            self._process = subprocess.Popen(
                [*backend.python, str(_LAUNCHER)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                cwd=backend.directory,
                start_new_session=True,
            )
        except OSError as error:
            self._log.close()
            raise RefopsError(f"cannot start {backend.python[0]}: {error.strerror}") from error
        assert self._process.stdin
        assert self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        threading.Thread(target=self._watch, daemon=True).start()
        self.send((backend.source, backend.options, FUNCTIONS))

    def describe(self) -> Description:
        if self._description is None:
            self._description = self._await_start()
        return self._description

    def send(self, message: object) -> None:
        with suppress(Lost), self._within(self.timeout):  # The next `receive` will say so.
            _wire.send(self._requests, message)

    def receive(self) -> Reply:
        with self._within(self.timeout):
            kind, outputs, message, changed_input = _wire.receive(self._replies)
        return kind, outputs, one_line(message) if message else "", changed_input

    def printed(self) -> str:
        """Return the end of what the backend wrote during its last case."""
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 4096))
        return self._log.read(4096).decode(errors="replace").strip()

    def close(self) -> None:
        """Let an idle backend release its device, then end whatever is left."""
        if self._description and self._process.poll() is None:
            self.send(None)
            with suppress(Lost), self._within(2):  # The pipe closes as the process ends.
                self._replies.read()
        self.kill()
        self._closed.set()
        self._process.wait()
        for stream in (self._requests, self._replies, self._log):
            with suppress(OSError):
                stream.close()

    def kill(self) -> None:
        """Kill the backend's own children too."""
        if sys.platform == "win32":
            self._process.kill()
        elif not self._closed.is_set():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def _await_start(self) -> Description:
        try:
            with self._within(max(self.timeout, START_TIMEOUT)):
                next(line for line in self._replies if line.endswith(_wire.GREETING))
                reply = _wire.receive(self._replies)
        except Lost as lost:
            reply = lost.args[1]
        if isinstance(reply, dict):
            return Description(**reply)._replace(
                version=one_line(reply["version"]), device=one_line(reply["device"])
            )
        runtime, top_module = self.backend.runtime, self.backend.source.partition(".")[0]
        if runtime and f"No module named '{runtime.module}'" in reply:
            hint = runtime.how_to_get or f"pip install {runtime.distribution}"
            raise RefopsError(f"{runtime.name} is not installed; get it with: {hint}")
        if f"No module named '{top_module}'" in reply:
            raise unknown_backend(self.backend.source)
        raise RefopsError(f"the backend {self.backend.name} cannot start: {one_line(reply)}")

    @contextmanager
    def _within(self, seconds: float) -> Iterator[None]:
        self._deadline = time.monotonic() + seconds
        try:
            yield
        except Exception as error:  # A dying process may leave any half of a message.
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(2)
            self.kill()
            if self._overdue:
                raise Lost("timeout", f"no answer within {seconds:g} s") from error
            last_words = self.printed().splitlines()[-2:]
            reason = ": ".join([f"the worker {describe_exit(self._process.wait())}", *last_words])
            raise Lost("crash", one_line(reason)) from error
        finally:
            self._deadline = float("inf")

    def _watch(self) -> None:
        """Ending the process group ends a blocked read, on every platform."""
        while not self._closed.wait(0.05):
            self._overdue = time.monotonic() > self._deadline
            if self._overdue or self._process.poll() is not None:
                self.kill()
                return
            with suppress(OSError, ValueError):  # The log may have been closed just now.
                if os.fstat(self._log.fileno()).st_size > MAX_LOG_BYTES:
                    os.ftruncate(self._log.fileno(), 0)
