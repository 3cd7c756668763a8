"""One execution provider of ONNX Runtime, with no other to fall back on."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import onnxruntime as ort

from . import _trivial
from ._provider_names import is_library, short_name

CPU = "CPUExecutionProvider"
_PLUGIN = "PluginExecutionProvider"
_FIRST_WITHOUT_FALLBACK = (1, 16)  # Older releases ignore the setting.


class NotStartedError(ValueError):
    """The provider is there, but its libraries, its device or its options are not right."""


class Provider:
    def __init__(self, text: str, options: dict[str, Any]) -> None:
        """`text` is a provider's name, or the path of a plugin's library."""
        self._options = {key: str(value) for key, value in options.items()}
        self._device = None
        if is_library(text):
            self.name = Path(text).name
            self._device = _plugin_device(text, self._options.pop("ep_device", "0"))
        else:
            self.name = _full_name(text)
        if self.name == CPU:
            if options:
                raise ValueError(f"only another provider takes the option {', '.join(options)}")
            return
        if tuple(map(int, ort.__version__.split(".")[:2])) < _FIRST_WITHOUT_FALLBACK:
            raise ValueError(f"ONNX Runtime {ort.__version__} cannot forbid fallback to the CPU")
        # A provider that cannot start must not seem to refuse every model. The session is kept,
        # since a provider may close its device with its last session.
        try:
            self._first_session = self._open(_trivial.ONNX, _one_thread())
        except Exception as error:
            raise NotStartedError(f"{self.name} did not start: {error}") from None
        if self._first_session.get_providers() == [CPU]:
            raise NotStartedError(f"{self.name} did not start; it may lack a library or a device")

    def session(self, model: bytes, settings: Any) -> Any:
        if self.name == CPU:
            return self._open(model, settings)
        settings.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        try:
            session = self._open(model, settings)
        except Exception as error:
            if str(error) == _refusal_of_host(model, settings.graph_optimization_level):
                raise NotImplementedError(f"refused before the provider saw it: {error}") from error
            raise
        if session.get_providers() == [CPU]:
            raise NotImplementedError(f"{self.name} did not start")
        return session

    def _open(self, model: bytes, settings: Any) -> Any:
        if self._device is None:
            return ort.InferenceSession(
                model, settings, [self.name], [self._options], enable_fallback=0
            )
        settings.add_provider_for_devices([self._device], self._options)
        return ort.InferenceSession(model, settings, enable_fallback=0)


def _one_thread() -> Any:
    settings = ort.SessionOptions()
    settings.intra_op_num_threads = 1
    return settings


def _refusal_of_host(model: bytes, optimization_level: Any) -> str | None:
    settings = _one_thread()
    settings.graph_optimization_level = optimization_level
    try:
        ort.InferenceSession(model, settings, [CPU], enable_fallback=0)
    except Exception as error:
        return str(error)
    return None


def _full_name(text: str) -> str:
    available: list[str] = ort.get_available_providers()
    for name in available:
        if short_name(text) == short_name(name):
            return name
    raise ValueError(f"this build has no provider {text}, only {', '.join(available)}")


def _plugin_device(library: str, index: str) -> Any:
    if not hasattr(ort, "register_execution_provider_library"):
        raise ValueError(f"ONNX Runtime {ort.__version__} takes no plugin providers")
    before = {device.ep_name for device in ort.get_ep_devices()}
    ort.register_execution_provider_library(_PLUGIN, str(Path(library).resolve()))
    devices = [device for device in ort.get_ep_devices() if device.ep_name not in before]
    if not (index.isdecimal() and int(index) < len(devices)):
        raise NotStartedError(
            f"{library} has {len(devices)} devices here, so none numbered {index}"
        )
    return devices[int(index)]
