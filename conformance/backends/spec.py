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
from .adapters._provider_names import short_name
from .config import NamedBackend, Settings, named_backends
from .environments import Environment, InstallError, NoWheelError
from .identity import Identity
from .runtimes import RUNTIMES, Precision, Runtime

_SPEC = re.compile(r"(?P<name>[\w.-]+)(?::(?P<variant>[\w-]+))?(?:==(?P<version>.*))?")
_FLAGS = ("delegate", "provider", "command")
_HOST = "cpu"  # ONNX Runtime has this provider without --provider.


@dataclass(frozen=True)
class Backend:
    name: str  # It is the SPEC as it was typed.
    source: str  # It is a file, a module, or with a leading dot one of our adapters.
    identity: Identity
    options: dict[str, Any] = field(default_factory=dict)
    python: Sequence[str] = (sys.executable,)
    directory: Path | None = None  # Its workers start there, if it is given.
    runtime: Runtime | None = None
    built_in_name: str = ""  # The built-in baseline of this name describes it.
    baseline: Path | None = None
    optional: bool = False  # Nobody asked for it, so a run can go on without it.
    arguments: Sequence[str] = ()  # They select it again on a command line.
    release: str = ""  # `==VERSION` asked for this one.
    precision: Precision = ""
    only: tuple[str, ...] = ()  # It aims only at cases that have all these traits.
    skip: tuple[str, ...] = ()  # It does not aim at these traits.
    unsupported: tuple[str, ...] = ()  # Errors that match these mean unsupported.

    @property
    def reads_case_files(self) -> bool:
        """Whether it gets each case as a folder, in which `case.txt` describes one op."""
        return self.source in (".command", ".recorded")

    @property
    def is_recording(self) -> bool:
        """Then nothing runs, so nothing can be corrupted."""
        return self.source == ".recorded"


def resolve(specs: Sequence[str], settings: Settings) -> list[Backend]:
    """No SPEC means the default runtimes, and the other built-in ones that are installed."""
    if specs:
        backends = [_resolve(spec, settings) for spec in specs]
    elif settings != Settings(precision=settings.precision):
        raise RefopsError("--python, --option and the like need a backend; name one with -b")
    else:
        backends = [each for runtime in RUNTIMES.values() for each in _unasked(runtime, settings)]
    for flag in _FLAGS:
        if getattr(settings, flag) and not any(flag in each.options for each in backends):
            raise RefopsError(f"--{flag} does not apply to {', '.join(specs)}")
    distinct: dict[tuple[Identity, str], Backend] = {}
    for backend in backends:
        distinct.setdefault((backend.identity, backend.release), backend)
    return list(distinct.values())


def _unasked(runtime: Runtime, settings: Settings) -> list[Backend]:
    """Return this runtime's backends for a run without -b."""
    if runtime.only_if_named or (runtime.how_to_get and not runtime.installed):
        return []
    try:
        backends = [_resolve(spec, settings) for spec in runtime.cpu_specs]
    except NoWheelError as error:
        # Its worker will not find it, and the run then says why it is left out.
        absent = runtime._replace(how_to_get=f"a build of your own, since {error}")
        source = _adapter(runtime.name)
        return [
            Backend(runtime.name, source, Identity(runtime.name), runtime=absent, optional=True)
        ]
    return [replace(backend, optional=bool(runtime.how_to_get)) for backend in backends]


def _resolve(spec: str, settings: Settings) -> Backend:
    named, folder = ({}, Path.cwd()) if _is_built_in(spec) else named_backends()
    if spec in named:
        backend = _named(spec, named[spec], settings, folder)
    else:
        backend = _unnamed(spec, settings, Path.cwd())
    return replace(backend, arguments=_arguments(spec, settings, backend))


def _named(name: str, entry: NamedBackend, typed: Settings, folder: Path) -> Backend:
    own = {
        key: _from_here(key, getattr(typed, key)) or getattr(entry, key)
        for key in ("python", *_FLAGS)
    }
    precision = typed.precision or entry.precision
    merged = Settings(**own, precision=precision, options=entry.options | typed.options)
    backend = _unnamed(entry.spec, merged, folder)
    # The name stands for what the file says, so only a change to that is added.
    provider, delegate = short_name(typed.provider), Path(typed.delegate).name
    if "provider" not in backend.options or provider == short_name(entry.provider or _HOST):
        provider = ""
    if "delegate" not in backend.options or delegate == Path(entry.delegate).name:
        delegate = ""
    return replace(
        backend,
        name=name,
        identity=Identity(name, provider=provider, delegate=delegate),
        directory=folder,
        baseline=folder / entry.baseline if entry.baseline else None,
        only=entry.only,
        skip=entry.skip,
        unsupported=entry.unsupported,
    )


def _from_here(key: str, typed: str) -> str:
    """A named backend's workers start in its folder, but a typed path starts from here."""
    if not typed or key in ("delegate", "provider"):
        return str(Path(typed).absolute()) if Path(typed).is_file() else typed
    words = split_command(typed)
    return shlex.join(str(Path(w).absolute()) if Path(w).is_file() else w for w in words)


def _is_built_in(spec: str) -> bool:
    name = re.split("[:=]", spec)[0].lower()
    return name in (*RUNTIMES, "command", "recorded") and not spec.lower().endswith(".py")


def _unnamed(spec: str, settings: Settings, folder: Path) -> Backend:
    name, options = printable(spec), dict(settings.options)
    backend = Backend(name, spec, Identity(name), options, precision=settings.precision)
    if settings.python:
        backend = replace(backend, python=split_command(settings.python))
    if spec.lower().endswith(".py"):
        path = folder / Path(spec).expanduser()
        if not path.is_file():
            raise RefopsError(f"the backend file {spec} does not exist")
        return replace(backend, source=str(path), identity=Identity(_normalized(path)))
    match = _SPEC.fullmatch(spec)
    if match and match["name"].lower() == "command":
        format = (match["variant"] or "").lower()
        if format not in ("onnx", "tflite") or match["version"] or not settings.command:
            raise RefopsError("a command is -b command:onnx or -b command:tflite, with --command")
        own = {"variant": format, "command": split_command(settings.command)}
        identity = Identity("command", format)
        return replace(backend, source=".command", identity=identity, options=options | own)
    if spec.lower() == "recorded":
        return replace(backend, source=".recorded", identity=Identity("recorded"))
    if match and (runtime := RUNTIMES.get(match["name"].lower())):
        backend = _built_in(backend, runtime, match["variant"], settings)
        return _in_environment(backend, runtime, match["version"], settings)
    if not all(part.isidentifier() for part in spec.split(".")):
        raise unknown_backend(spec)
    return backend


def _normalized(file: Path) -> str:
    """A file that is itself a link keeps its own name, as build systems link into their caches."""
    path, here = file.parent.resolve() / file.name, Path.cwd().resolve()
    return printable((path.relative_to(here) if path.is_relative_to(here) else path).as_posix())


def _built_in(backend: Backend, runtime: Runtime, typed: str | None, settings: Settings) -> Backend:
    spec = runtime.specs[0] if typed is None else f"{runtime.name}:{typed}"
    name = next((name for name in runtime.specs if name.lower() == spec.lower()), None)
    if name is None:
        raise RefopsError(f"there is no backend {spec}; try {' or '.join(runtime.specs)}")
    variant = name.partition(":")[2]
    gpu = runtime.gpu_specs.get(name)
    # As an option, one of these would change the backend and leave its identity as it was.
    if misplaced := backend.options.keys() & {"variant", *runtime.takes}:
        raise RefopsError(f"{name} has no option {min(misplaced)}; choose that with -b or its flag")
    takes = () if gpu else runtime.takes
    flags = {flag: value for flag in takes if (value := getattr(settings, flag))}
    provider = printable(short_name(flags.get("provider", _HOST)))
    delegate = printable(Path(flags.get("delegate", "")).name)
    identity = Identity(runtime.name, variant, "" if provider == _HOST else provider, delegate)
    return replace(
        backend,
        source=_adapter(gpu.adapter if gpu else runtime.name),
        identity=identity,
        precision=backend.precision or (gpu.precision if gpu else ""),
        options=backend.options | flags | ({"variant": variant} if variant else {}),
        runtime=runtime,
        # A delegate or a provider brings kernels of its own, and so faults of its own.
        built_in_name="" if identity.provider or identity.delegate else name,
    )


def _adapter(name: str) -> str:
    return "." + name.replace("-", "_")


def _in_environment(
    backend: Backend, runtime: Runtime, version: str | None, settings: Settings
) -> Backend:
    """The release that was asked for, or else the user's own, or else the tested one."""
    plugin = runtime.plugin_of(backend.built_in_name)
    if version is not None:
        environment = Environment(runtime, version, plugin)
        return replace(backend, python=[environment.python()], release=str(environment.version))
    if settings.python or runtime.installed or not runtime.tested:
        return backend
    try:
        return replace(backend, python=[Environment(runtime, runtime.tested, plugin).python()])
    except InstallError as error:
        raise RefopsError(
            f"{runtime.name} is not installed, and refops {error}\n"
            'On an offline machine, install refops with its extra: pip install ".[runtimes]"'
        ) from error


def _arguments(spec: str, settings: Settings, backend: Backend) -> list[str]:
    pairs = [("-b", spec), ("--python", settings.python), ("--precision", settings.precision)]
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
