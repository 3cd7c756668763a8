"""Processes that end without an answer."""

import signal


class Ended(Exception):
    """From an adapter whose backend is another process: how that ended, if not well."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind  # It becomes the Outcome's kind.


def describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    names = {member.value: member.name for member in signal.Signals}
    return f"was killed by {names.get(-status, f'signal {-status}')}"
