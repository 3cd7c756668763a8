"""Messages between refops and a worker: pickles of built-in types, which every NumPy shares."""

from __future__ import annotations

import pickle
from typing import IO, Any

GREETING = b"refops worker\n"  # Whatever a wrapper script prints before this is skipped.


def send(stream: IO[bytes], message: object) -> None:
    pickle.dump(message, stream, protocol=4)
    stream.flush()


def receive(stream: IO[bytes]) -> Any:
    return pickle.load(stream)
