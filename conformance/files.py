"""Reading within a size limit, and writing all or nothing."""

import codecs
import os
import shutil
import uuid
from contextlib import suppress
from pathlib import Path

from .errors import RefopsError

MAX_TEXT_BYTES = 256 * 2**20


def read_text(path: Path, what: str, limit: int = MAX_TEXT_BYTES) -> str:
    """Read UTF-8, with or without a byte-order mark. Line ends become \\n."""
    require_file(path, what, limit)
    try:
        return codecs.decode(path.read_bytes(), "utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise RefopsError(f"{what} {path} is not UTF-8 text: {error}") from error


def require_file(path: Path, what: str, limit: int) -> None:
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise RefopsError(f"{what} {path} {problem}")
    if path.stat().st_size > limit:
        raise RefopsError(f"{what} {path} is larger than the limit of {limit // 2**20} MiB")


def write(path: Path, content: str | bytes) -> None:
    """A full disk or a kill leaves the old file as it was."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    try:
        if stream := _standard_stream(path):  # It may be a log that others write to as well.
            with open(stream, "wb", closefd=False) as file:
                file.write(data)
        elif path.exists() and not path.is_file():  # A device or a pipe cannot be replaced.
            path.write_bytes(data)
        else:
            _replace(path.resolve(), data)
    except OSError as error:
        raise RefopsError(f"cannot write {path}: {error.strerror}") from error


def is_replaceable(path: Path) -> bool:
    """Whether a second write takes the place of the first, as it does not in a log or a pipe."""
    return not _standard_stream(path) and (path.is_file() or not path.exists())


def _standard_stream(path: Path) -> int | None:
    with suppress(OSError):
        return next((fd for fd in (1, 2) if os.path.samestat(path.stat(), os.fstat(fd))), None)
    return None


def _replace(target: Path, data: bytes) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(data)
            if target.exists():  # Only replacing a file can lose one.
                file.flush()
                os.fsync(file.fileno())
                shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
