"""An environment for one release of a runtime, made with uv and kept in the user's cache."""

import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import uv
from filelock import FileLock
from packaging.version import InvalidVersion, Version
from platformdirs import user_cache_path

from ..errors import RefopsError
from .runtimes import Runtime

_OLDEST_PYTHON = "3.11"  # old releases have no wheels for newer ones


def python_for(runtime: Runtime, text: str) -> Path:
    if not runtime.distribution:
        raise RefopsError(f"pip cannot install {runtime.name}: {runtime.how_to_get}")
    try:
        version = Version(text)
    except InvalidVersion:
        raise RefopsError(f"{text!r} is not a version of {runtime.name}") from None
    root = Path(os.environ.get("REFOPS_CACHE") or user_cache_path("refops")).absolute()
    folder = root / "environments" / f"{runtime.distribution}-{version}"
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    complete = folder / "complete"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (complete.exists() and python.exists()):
            print(f"Making an environment for {runtime.distribution} {version}", file=sys.stderr)
            _make(folder, runtime, version)
            complete.touch()
    return python


def _make(folder: Path, runtime: Runtime, version: Version) -> None:
    old = runtime.numpy_1_before and version < Version(runtime.numpy_1_before)
    packages = [f"{runtime.distribution}=={version}", "numpy<2" if old else "numpy", "ml_dtypes"]
    packages += runtime.undeclared
    pythons = (
        [sys.executable] if sys.version_info[:2] == (3, 11) else [sys.executable, _OLDEST_PYTHON]
    )
    problems = []
    for python in pythons:
        try:
            _uv("venv", "--clear", "--no-project", "--python", python, str(folder))
            _uv("pip", "install", "--only-binary", ":all:", "--python", str(folder), *packages)
        except subprocess.CalledProcessError as error:
            problems.append(error.stderr.strip())
        else:
            return
    raise RefopsError("\n".join([f"cannot install {packages[0]}:", *problems]))


def _uv(*arguments: str) -> None:
    command = [uv.find_uv_bin(), "--quiet", *arguments]
    settings = dict(os.environ)
    if not settings.keys() & {"UV_DEFAULT_INDEX", "UV_INDEX_URL"} and (index := _index_of_pip()):
        settings["UV_DEFAULT_INDEX"] = index
    subprocess.run(
        command, env=settings, check=True, capture_output=True, text=True, errors="replace"
    )


@cache
def _index_of_pip() -> str | None:
    """uv reads none of pip's settings, and a company's own index is often set only there."""
    command = [sys.executable, "-m", "pip", "config", "list"]
    listing = subprocess.run(command, check=False, capture_output=True, text=True).stdout
    urls = dict(re.findall(r"^(\w+)\.index-url='(.*)'$", listing, re.MULTILINE))
    return os.environ.get("PIP_INDEX_URL") or urls.get("install") or urls.get("global")
