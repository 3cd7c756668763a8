"""Reading within a size limit, and writing all or nothing."""

import codecs
import os
import shutil
import uuid
from pathlib import Path

from .errors import RefopsError

MAX_TEXT_BYTES = 256 * 2**20


def read_text(path: Path, what: str, limit: int = MAX_TEXT_BYTES) -> str:
    """UTF-8, with or without a byte-order mark. Line ends become \\n."""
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
        if path.exists() and not path.is_file():  # such as /dev/stdout, which cannot be replaced
            path.write_bytes(data)
        else:
            _replace(path.resolve(), data)
    except OSError as error:
        raise RefopsError(f"cannot write {path}: {error.strerror}") from error


def _replace(target: Path, data: bytes) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(data)
            if target.exists():  # only replacing a file can lose one
                file.flush()
                os.fsync(file.fileno())
                shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
