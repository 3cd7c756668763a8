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

_OLDEST_PYTHON = "3.11"  # Old releases have no wheels for newer ones.
_NO_SOLUTION = 1  # uv exits with this, and with 2 on any trouble such as the network's.


class InstallError(RefopsError):
    """The index is out of reach, or lacks the release."""


class NoWheelError(RefopsError):
    """The index has the release, but only for other platforms."""


class Environment:
    def __init__(self, runtime: Runtime, version: str, plugin: str = "") -> None:
        if not runtime.distribution:
            raise RefopsError(f"pip cannot install {runtime.name}: {runtime.how_to_get}")
        try:
            self.version = Version(version)
        except InvalidVersion:
            raise RefopsError(f"{version!r} is not a version of {runtime.name}") from None
        self._runtime, self._plugins = runtime, [plugin] if plugin else []
        self._requirement = f"{runtime.distribution}=={self.version}"
        root = Path(os.environ.get("REFOPS_CACHE") or user_cache_path("refops")).absolute()
        name = "+".join([self._requirement, *self._plugins]).replace("==", "-")
        self._folder = root / "environments" / name
        program = "Scripts/python.exe" if sys.platform == "win32" else "bin/python"
        self._python, self._complete = self._folder / program, self._folder / "complete"

    @property
    def is_made(self) -> bool:
        return self._complete.exists() and self._python.exists()

    def python(self) -> str:
        """Make the environment first, unless the cache has it. That may then be read-only."""
        if not self.is_made:
            self._folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{self._folder}.lock"):
                self._make()
        return str(self._python)

    def _make(self) -> None:
        if self.is_made:  # Another process made it while this one waited for the lock.
            return
        runtime, folder = self._runtime, str(self._folder)
        print(f"Making an environment for {runtime.distribution} {self.version}", file=sys.stderr)
        old = runtime.numpy_1_before and self.version < Version(runtime.numpy_1_before)
        packages = [self._requirement, "numpy<2" if old else "numpy", "ml_dtypes"]
        packages += [*runtime.undeclared, *self._plugins]
        pythons = [sys.executable]
        if sys.version_info[:2] != (3, 11):
            pythons.append(_OLDEST_PYTHON)
        problems = []
        for python in pythons:
            done = _uv("venv", "--clear", "--no-project", "--python", python, folder)
            if not done.returncode:
                done = _uv("pip", "install", "--only-binary=:all:", "--python", folder, *packages)
            if not done.returncode:
                self._complete.touch()
                return
            problems.append(done.stderr.strip())
        if self._is_only_for_other_platforms():
            raise NoWheelError(f"{self._requirement} has no wheel for this platform")
        raise InstallError("\n".join([f"cannot install {self._requirement}:", *problems]))

    def _is_only_for_other_platforms(self) -> bool:
        def status(*options: str) -> int:
            wheels = ("--no-deps", "--only-binary=:all:", "--python", sys.executable)
            return _uv("pip", "compile", "-", *wheels, *options, input=self._requirement).returncode

        return status() == _NO_SOLUTION and status("--universal") == 0


def _uv(*arguments: str, input: str = "") -> subprocess.CompletedProcess[str]:
    command = [uv.find_uv_bin(), "--quiet", *arguments]
    settings = dict(os.environ)
    if not settings.keys() & {"UV_DEFAULT_INDEX", "UV_INDEX_URL"} and (index := _index_of_pip()):
        settings["UV_DEFAULT_INDEX"] = index
    return subprocess.run(
        command, input=input, env=settings, capture_output=True, text=True, errors="replace"
    )


@cache
def _index_of_pip() -> str | None:
    """uv reads none of pip's settings, and a company's own index is often set only there."""
    command = [sys.executable, "-m", "pip", "config", "list"]
    listing = subprocess.run(command, check=False, capture_output=True, text=True).stdout
    urls = dict(re.findall(r"^(\w+)\.index-url='(.*)'$", listing, re.MULTILINE))
    return os.environ.get("PIP_INDEX_URL") or urls.get("install") or urls.get("global")
