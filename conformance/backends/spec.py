"""From a SPEC, NAME[:VARIANT][==VERSION] or a Python file or module, to a backend."""

import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..errors import RefopsError
from ..text import printable
from .config import Settings, named_backends
from .runtimes import RUNTIMES, Runtime

_SPEC = re.compile(r"(?P<name>[\w.-]+)(?::(?P<variant>\w+))?(?:==(?P<version>.*))?")
_FLAGS = ("delegate", "provider", "command")


@dataclass(frozen=True)
class Backend:
    name: str  # in reports and baselines: the SPEC as it was given
    source: str  # a file, a module, or with a leading dot one of our adapters
    options: dict[str, Any] = field(default_factory=dict)
    python: Sequence[str] = (sys.executable,)
    directory: Path | None = None  # where its workers start, if not here
    runtime: Runtime | None = None
    built_in_name: str = ""  # of the built-in baseline that describes it
    baseline: Path | None = None
    optional: bool = False  # nobody asked for it, so a run can go on without it
    arguments: Sequence[str] = ()  # that select it again on a command line

    @property
    def is_recording(self) -> bool:
        """Then nothing runs, so nothing can be corrupted."""
        return self.source == ".recorded"


def resolve(specs: Sequence[str], settings: Settings) -> list[Backend]:
    """No SPEC means every built-in backend that is installed."""
    if specs:
        backends = [_resolve(spec, settings) for spec in dict.fromkeys(specs)]
    elif settings != Settings():
        raise RefopsError("--python, --option and the like need a backend; name one with -b")
    else:
        backends = [
            replace(_resolve(spec, settings), optional=bool(runtime.how_to_get))
            for runtime in RUNTIMES.values()
            if runtime.installed or not runtime.how_to_get
            for spec in runtime.specs
        ]
    for flag in _FLAGS:
        if getattr(settings, flag) and not any(flag in each.options for each in backends):
            raise RefopsError(f"--{flag} does not apply to {', '.join(specs)}")
    return backends


def _resolve(spec: str, settings: Settings) -> Backend:
    if spec.lower().endswith(".py") or not _is_built_in(spec):
        named, folder = named_backends()
        if entry := named.get(spec):
            own = {
                key: _from_here(key, getattr(settings, key)) or getattr(entry, key)
                for key in ("python", *_FLAGS)
            }
            merged = Settings(**own, options=entry.options | settings.options)
            backend = _unnamed(entry.spec, merged, folder)
            baseline = folder / entry.baseline if entry.baseline else None
            arguments = _arguments(spec, settings, backend)
            return replace(
                backend, name=spec, directory=folder, baseline=baseline, arguments=arguments
            )
    backend = _unnamed(spec, settings, Path.cwd())
    return replace(backend, arguments=_arguments(spec, settings, backend))


def _from_here(key: str, typed: str) -> str:
    """A named backend's workers start in its folder, but a typed path starts from here."""
    if not typed or key in ("delegate", "provider"):
        return str(Path(typed).absolute()) if Path(typed).is_file() else typed
    words = split_command(typed)
    return shlex.join(str(Path(w).absolute()) if Path(w).is_file() else w for w in words)


def _is_built_in(spec: str) -> bool:
    return re.split("[:=]", spec)[0].lower() in (*RUNTIMES, "command", "recorded")


def _unnamed(spec: str, settings: Settings, folder: Path) -> Backend:
    backend = Backend(printable(spec), spec, dict(settings.options))
    if settings.python:
        backend = replace(backend, python=split_command(settings.python))
    if spec.lower().endswith(".py"):
        path = folder / Path(spec).expanduser()
        if not path.is_file():
            raise RefopsError(f"the backend file {spec} does not exist")
        return replace(backend, source=str(path))
    match = _SPEC.fullmatch(spec)
    if match and match["name"].lower() == "command":
        if match["variant"] not in ("onnx", "tflite") or match["version"] or not settings.command:
            raise RefopsError("a command is -b command:onnx or -b command:tflite, with --command")
        options = {"variant": match["variant"], "command": split_command(settings.command)}
        return replace(backend, source=".command", options=backend.options | options)
    if spec.lower() == "recorded":
        return replace(backend, source=".recorded")
    if match and (runtime := RUNTIMES.get(match["name"].lower())):
        return _built_in(backend, runtime, match["variant"], match["version"], settings)
    if not all(part.isidentifier() for part in spec.split(".")):
        raise unknown_backend(spec)
    return backend


def _built_in(
    backend: Backend, runtime: Runtime, variant: str | None, version: str | None, settings: Settings
) -> Backend:
    spec = runtime.specs[0] if variant is None else f"{runtime.name}:{variant}"
    name = next((name for name in runtime.specs if name.lower() == spec.lower()), None)
    if name is None:
        raise RefopsError(f"there is no backend {spec}; try {' or '.join(runtime.specs)}")
    flags = {flag: value for flag in runtime.takes if (value := getattr(settings, flag))}
    options = backend.options | flags
    if runtime.variants:
        options["variant"] = name.partition(":")[2]
    if version is not None:
        from .environments import python_for

        backend = replace(backend, python=[str(python_for(runtime, version))])
    source = "." + runtime.name.replace("-", "_")
    # A delegate or a provider brings kernels of its own, and so faults of its own.
    built_in_name = "" if flags else name
    return replace(
        backend, source=source, options=options, runtime=runtime, built_in_name=built_in_name
    )


def _arguments(spec: str, settings: Settings, backend: Backend) -> list[str]:
    pairs = [("-b", spec), ("--python", settings.python)]
    pairs += [(f"--{flag}", getattr(settings, flag)) for flag in _FLAGS if flag in backend.options]
    pairs += [("--option", f"{key}={value}") for key, value in settings.options.items()]
    return [printable(word) for pair in pairs if pair[1] for word in pair]


def split_command(command: str) -> list[str]:
    try:
        words = shlex.split(command, posix=sys.platform != "win32")
    except ValueError as error:
        raise RefopsError(f"cannot read the command {command!r}: {error}") from error
    if not words:
        raise RefopsError("the command is empty")
    return words


def unknown_backend(spec: str) -> RefopsError:
    return RefopsError(
        f"there is no backend {spec!r}: it is not a Python file or module, not in "
        f"[tool.refops.backends], and not one of {', '.join(RUNTIMES)}"
    )
