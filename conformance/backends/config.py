"""Named backends, from [tool.refops] of the nearest pyproject.toml."""

import tomllib
from pathlib import Path

import msgspec
from msgspec import Struct

from .. import files
from ..errors import RefopsError

MAX_CONFIG_BYTES = 4 * 2**20


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What the command line says of a backend besides its SPEC."""

    python: str = ""
    delegate: str = ""
    provider: str = ""
    command: str = ""
    options: dict[str, str | int | float | bool] = {}


class NamedBackend(Settings, frozen=True):
    spec: str
    baseline: str = ""


class _Table(Struct, forbid_unknown_fields=True):
    backends: dict[str, dict[str, object]] = {}


def named_backends() -> tuple[dict[str, NamedBackend], Path]:
    """Also the folder that their relative paths start from."""
    candidates = (folder / "pyproject.toml" for folder in (Path.cwd(), *Path.cwd().parents))
    path = next((path for path in candidates if path.is_file()), None)
    if path is None:
        return {}, Path.cwd()
    place, backends = "[tool.refops]", {}
    try:
        document = tomllib.loads(files.read_text(path, "the configuration", MAX_CONFIG_BYTES))
        tools = msgspec.convert(document.get("tool", {}), dict[str, object])
        for name, table in msgspec.convert(tools.get("refops", {}), _Table).backends.items():
            place = f"[tool.refops.backends.{name}]"
            backends[name] = msgspec.convert(table, NamedBackend)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise RefopsError(f"{path} is not valid TOML: {error}") from error
    except msgspec.ValidationError as error:
        raise RefopsError(f"{path}, {place}: {error}") from error
    return backends, path.parent
