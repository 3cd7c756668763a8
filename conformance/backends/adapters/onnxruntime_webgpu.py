"""ONNX Runtime's WebGPU provider, which is a plugin in a package of its own."""

from __future__ import annotations

import os
from importlib.metadata import version
from typing import Any

import onnxruntime as ort

from . import _gpu, onnxruntime
from ._provider import NotStartedError

try:
    import onnxruntime_ep_webgpu as plugin
except ImportError:
    raise ValueError("it needs the plugin: pip install onnxruntime-ep-webgpu") from None

FORMAT, TAKES_BITS = onnxruntime.FORMAT, onnxruntime.TAKES_BITS
run, run_unoptimized = onnxruntime.run, onnxruntime.run_unoptimized

# The plugin then offers a software driver, but only where it finds no GPU.
os.environ.setdefault("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")


def probe(variant: str, **options: Any) -> str:
    try:
        onnxruntime.probe(plugin.get_library_path(), **options)
    except NotStartedError as error:
        raise ValueError(f"it could not open a GPU. {_gpu.HINT}. {error}") from None
    return f"{ort.__version__} with WebGPU {version('onnxruntime-ep-webgpu')}"


def device() -> str:
    """The plugin does not say which adapter it chose, so this names each that it could have."""
    if drivers := _gpu.vulkan_drivers():
        return " or ".join(f"{name}, driver {driver}" for name, driver in drivers.items())
    offered = [each.device for each in ort.get_ep_devices() if each.ep_name == plugin.get_ep_name()]
    return " or ".join(each.metadata.get("Description", each.vendor) for each in offered)
