"""Runs a function in a copy of the worker, so that a crash costs a fork and not a new start."""

from __future__ import annotations

import multiprocessing
from collections.abc import Callable
from typing import Any

from ._ended import Ended, describe_exit


class Forked:
    """One copy answers call after call, until it dies."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.child: Any = None

    def __call__(self, *arguments: Any) -> Any:
        if self.child is None:
            self._fork()
        try:
            self.pipe.send(arguments)
            result, error = self.pipe.recv()
        except (EOFError, OSError):
            child, self.child = self.child, None
            child.join()
            raise Ended("crash", f"the runtime {describe_exit(child.exitcode)}") from None
        if error:
            kind, *details = error  # The error itself may not pickle.
            raise kind(*details)
        return result

    def _fork(self) -> None:
        context = multiprocessing.get_context("fork")
        self.pipe, other_end = context.Pipe()
        with other_end:
            self.child = context.Process(target=self._serve, args=[other_end], daemon=True)
            self.child.start()

    def _serve(self, pipe: Any) -> None:
        self.pipe.close()
        while True:
            arguments = pipe.recv()
            try:
                pipe.send((self.function(*arguments), None))
            except Ended as error:
                pipe.send((None, (Ended, error.kind, str(error))))
            except NotImplementedError as error:
                pipe.send((None, (NotImplementedError, str(error))))
            except Exception as error:
                pipe.send((None, (RuntimeError, str(error) or repr(error))))
