"""Named backends, from the nearest pyproject.toml that has [tool.refops]."""

import re
import tomllib
from pathlib import Path

import msgspec
from msgspec import Struct

from .. import files
from ..errors import RefopsError
from .runtimes import RUNTIMES, Precision

MAX_CONFIG_BYTES = 4 * 2**20


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What the command line says of a backend besides its SPEC."""

    python: str = ""
    delegate: str = ""
    provider: str = ""
    command: str = ""
    precision: Precision = ""
    options: dict[str, str | int | float | bool] = {}


class NamedBackend(Settings, frozen=True):
    spec: str
    baseline: str = ""
    only: tuple[str, ...] = ()  # It aims only at cases that have all these traits.
    skip: tuple[str, ...] = ()  # It does not aim at these traits.
    unsupported: tuple[str, ...] = ()  # Errors that match these mean unsupported.

    def __post_init__(self) -> None:
        for pattern in self.unsupported:
            try:
                matches_everything = re.search(pattern, "")
            except (re.error, OverflowError) as error:
                raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
            if matches_everything:
                raise ValueError(f"the pattern {pattern!r} would make every error unsupported")


class _Table(Struct, forbid_unknown_fields=True):
    backends: dict[str, object] = {}


def named_backends() -> tuple[dict[str, NamedBackend], Path]:
    """Return them with the folder that their relative paths start from."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        path = folder / "pyproject.toml"
        if path.is_file() and (backends := _read(path)) is not None:
            return backends, folder
    return {}, Path.cwd()


def _read(path: Path) -> dict[str, NamedBackend] | None:
    """None if the file is not about refops, as that of a package inside a repository."""
    text = files.read_text(path, "the configuration", MAX_CONFIG_BYTES)
    if "refops" not in text:
        return None
    place, backends = "[tool]", {}
    try:
        tools = msgspec.convert(tomllib.loads(text).get("tool", {}), dict[str, object])
        if "refops" not in tools:
            return None
        place = "[tool.refops]"
        for name, table in msgspec.convert(tools["refops"], _Table).backends.items():
            place = f"[tool.refops.backends.{name}]"
            if name.lower() in RUNTIMES:
                raise RefopsError(f"{path}, {place}: a built-in backend has this name")
            backends[name] = msgspec.convert(table, NamedBackend)
    except msgspec.ValidationError as error:
        raise RefopsError(f"{path}, {place}: {error}") from error
    except (ValueError, RecursionError) as error:
        raise RefopsError(f"{path} is not valid TOML: {error}") from error
    return backends
