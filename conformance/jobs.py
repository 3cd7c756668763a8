"""Processes that share out work, one for each core. A single job runs in this process."""

import atexit
import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import wait
from typing import Any, Self, TypeVar

from .errors import RefopsError

T = TypeVar("T")
R = TypeVar("R")

_REPORT_EVERY = 0.25  # After this many seconds, a job sends what a task has yielded so far.


def favour_throughput() -> None:
    """Set up a process of refops's own. Its workers inherit all but the collector's settings."""
    # Cases and results live long and hold no cycles, so collecting is mostly wasted.
    gc.set_threshold(5_000_000)
    atexit.register(gc.freeze)  # Or Python would search them all for cycles as it ends.
    # Importing NumPy starts OpenBLAS's threads, which would spin on other jobs' cores.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    if sys.platform == "linux":
        # Otherwise each reply wakes a job, which takes the core from a worker in mid-batch.
        with suppress(OSError):
            if os.sched_getscheduler(0) == os.SCHED_OTHER:
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Jobs:
    """Make these before any thread or worker, since they may be forks of this process."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._processes: dict[Any, multiprocessing.Process] = {}
        self._busy: set[Any] = set()
        for _ in range(count if count > 1 else 0):
            ours, theirs = multiprocessing.Pipe()
            with theirs:
                self._processes[ours] = multiprocessing.Process(target=_serve, args=[theirs])
                self._processes[ours].start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def are_idle(self) -> bool:
        """False once a caller has left tasks unfinished, after which only `close` is of use."""
        return not self._busy

    def close(self) -> None:
        for process in self._processes.values():
            process.kill()
        for pipe, process in self._processes.items():
            process.join()
            pipe.close()

    def each(self, function: Callable[[T], Iterable[R]], argument: T) -> list[R]:
        """Call `function` once in every job."""
        return list(self.spread(function, [argument] * self.count))

    def spread(
        self,
        function: Callable[[T], Iterable[R]],
        tasks: Sequence[T],
        wanted: Callable[[], bool] = lambda: True,
    ) -> Iterator[R]:
        """Yield all that `function` yields for each task, in no fixed order, while `wanted`.

        A job first takes every nth task, so that its caches serve the next call too.
        """
        if not self._processes:
            yield from (item for task in tasks if wanted() for item in function(task))
            return
        queues = {pipe: deque(tasks[i :: self.count]) for i, pipe in enumerate(self._processes)}

        def hand_out(pipe: Any, queue: deque[T]) -> None:
            if queue and wanted():
                pipe.send((function, queue.popleft() if queue is queues[pipe] else queue.pop()))
                self._busy.add(pipe)

        for pipe, queue in queues.items():
            hand_out(pipe, queue)
        while self._busy:
            for pipe in wait(list(self._busy)):
                items, is_last, error = self._receive(pipe)
                if error:
                    raise error
                if is_last:
                    self._busy.remove(pipe)
                    hand_out(pipe, queues[pipe] or max(queues.values(), key=len))
                yield from items

    def _receive(self, pipe: Any) -> tuple[list[Any], bool, Exception | None]:
        try:
            message: tuple[list[Any], bool, Exception | None] = pipe.recv()
        except (EOFError, ConnectionError) as error:
            raise RefopsError(
                "a process of refops was killed, perhaps for want of memory"
            ) from error
        if message[2]:
            self._busy.remove(pipe)
        return message


def _serve(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The main process decides what Ctrl-C means.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    favour_throughput()
    threading.Thread(target=_end_with_parent, args=[os.getppid()], daemon=True).start()
    while True:
        try:
            function, task = pipe.recv()
            items, reported = [], time.monotonic()
            for item in function(task):
                items.append(item)
                if time.monotonic() - reported > _REPORT_EVERY:
                    pipe.send((items, False, None))
                    items, reported = [], time.monotonic()
            pipe.send((items, True, None))
        except (EOFError, ConnectionError):
            return
        except Exception as error:
            error.add_note(traceback.format_exc())
            pipe.send(([], True, error))


def _end_with_parent(first_parent: int) -> None:
    """Forked siblings hold the pipe that `join` waits on, so the process id is watched too."""
    parent = multiprocessing.parent_process()
    assert parent
    while parent.is_alive() and os.getppid() == first_parent:
        parent.join(0.2)
    os._exit(1)
