"""LiteRT's GPU accelerator, which only CompiledModel reaches, with no CPU to fall back on."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ai_edge_litert import __version__
from ai_edge_litert.compiled_model import CompiledModel
from ai_edge_litert.environment import Environment
from ai_edge_litert.gpu_options import GpuOptions
from ai_edge_litert.hardware_accelerator import HardwareAccelerator
from ai_edge_litert.options import Options

from . import _gpu, _trivial
from ._interpreter import host_failed
from ._limits import TFLITE_LACKS_OP, unsupported_if
from ._native import Printed, stray, with_printed_reason

if TYPE_CHECKING:
    from refops.dtypes import Array

FORMAT = "tflite"
_LIMITS = (
    f"Some ops are not accelerated|{TFLITE_LACKS_OP}"
    "|Unsupported dtype"  # The binding lacks the type.
    # No node failed, so the graph has a shape that comes at run time. It says so only once.
    r"|\A(?s:(?!.*(Node number|DelegateKernel)).*Failed to modify graph with delegate)"
)
# Lines that say nothing of the model, and the time and thread that start an error's line.
_CHATTER = r"(?m)^(INFO: |I\d{4} |WARNING: \[|└ Could not load shared library).*\n|^E\d{4} [\d :.]+"
# The shader of a split along the last axis has a statement for each channel. A software driver
# takes seconds to compile this many, and lavapipe four times as long for twice as many.
_MOST_CHANNELS_IN_SOFTWARE = 2048

_environment = Environment.create()  # It holds the device, which is slow to open.
_adapter = ""
_is_software = False


def probe(variant: str) -> str:
    global _adapter, _is_software
    printed = Printed()
    try:
        with _compiled(_trivial.TFLITE, variant):
            pass
    except Exception as error:
        raise ValueError(f"it could not open a GPU. {_gpu.HINT}. {error}") from None
    _adapter = "".join(re.findall("Selected adapter: (.*?), arch=", printed.text())[:1])
    _is_software = "adapterType=CPU" in printed.text()
    return str(__version__)


def device() -> str:
    driver = _gpu.vulkan_drivers().get(_adapter)
    return f"{_adapter}, driver {driver}" if driver else _adapter


def run(model: bytes, inputs: list[Array], node: dict[str, Any], variant: str) -> list[Array]:
    if _is_software and _channels_split(inputs[0], node) > _MOST_CHANNELS_IN_SOFTWARE:
        raise NotImplementedError("a software driver is too slow to compile so wide a split")
    with (
        unsupported_if(f"{_LIMITS}|{host_failed(node['operators'])}"),
        with_printed_reason(_CHATTER),
        _compiled(model, variant) as compiled,
    ):
        sources, targets = compiled.create_input_buffers(0), compiled.create_output_buffers(0)
        for source, array in zip(sources, inputs, strict=True):
            if tuple(source.get_tensor_details()["shape"]) != array.shape:
                raise NotImplementedError("the accelerator compiles for the stored shape alone")
            source.write(array)
        forms = [target.get_tensor_details() for target in targets]
        for target, form in zip(targets, forms, strict=True):
            target.write(stray(form["shape"], form["dtype"]))
        compiled.run_by_index(0, sources, targets)
        return [
            target.read(math.prod(form["shape"]), form["dtype"]).reshape(form["shape"])
            for target, form in zip(targets, forms, strict=True)
        ]


def _channels_split(x: Array, node: dict[str, Any]) -> int:
    """The last axis is the channels, unless it is the only one."""
    cuts_channels = node["op"] == "split" and x.ndim > 1 and x.ndim - 1 in node.get("axes", ())
    return int(x.shape[-1]) if cuts_channels else 0


@contextmanager
def _compiled(model: bytes, variant: str) -> Iterator[Any]:
    gpu = GpuOptions(enforce_f32=variant == "gpu")
    options = Options(hardware_accelerators=HardwareAccelerator.GPU, gpu_options=gpu)
    with CompiledModel.from_buffer(model, environment=_environment, options=options) as compiled:
        if not compiled.is_fully_accelerated():
            raise NotImplementedError("the accelerator did not take every node")
        yield compiled
