"""Every built-in runtime, declared once. Its adapter is the module of its name in `adapters/`."""

from importlib.util import find_spec
from typing import Literal, NamedTuple

Precision = Literal["", "float16", "bfloat16"]  # float32 tensors are computed in it.


class GpuVariant(NamedTuple):
    """A variant with an adapter of its own. It runs only when it is named."""

    name: str
    adapter: str
    precision: Precision = ""
    plugin: str = ""  # An environment needs this requirement beside the runtime.


class Runtime(NamedTuple):
    name: str
    module: str  # Its presence shows that the runtime is installed.
    distribution: str | None  # `==VERSION` installs this.
    how_to_get: str = ""  # It is empty for the default runtimes, which a run without -b judges.
    variants: tuple[str, ...] = ()  # The first is what the bare name means.
    gpu_variants: tuple[GpuVariant, ...] = ()
    takes: tuple[str, ...] = ()  # It takes these of the options that have flags of their own.
    tested: str = ""  # This release is fetched where none is installed.
    numpy_1_before: str = ""  # Older releases were built against NumPy 1.
    undeclared: tuple[str, ...] = ()  # Some releases import these, but do not ask for them.
    only_if_named: bool = False  # Being installed does not put it in a run without -b.

    @property
    def installed(self) -> bool:
        return find_spec(self.module) is not None

    @property
    def cpu_specs(self) -> list[str]:
        return [f"{self.name}:{variant}" for variant in self.variants] or [self.name]

    @property
    def gpu_specs(self) -> dict[str, GpuVariant]:
        return {f"{self.name}:{variant.name}": variant for variant in self.gpu_variants}

    @property
    def specs(self) -> list[str]:
        return [*self.cpu_specs, *self.gpu_specs]

    def plugin_of(self, spec: str) -> str:
        return self.gpu_specs[spec].plugin if spec in self.gpu_specs else ""


_KERNELS = ("optimized", "reference", "xnnpack")
_WEBGPU = GpuVariant("webgpu", "onnxruntime_webgpu", plugin="onnxruntime-ep-webgpu==0.5.0")
_LITERT_GPUS = GpuVariant("gpu", "litert_gpu"), GpuVariant("gpu-fp16", "litert_gpu", "float16")

# fmt: off
RUNTIMES = {runtime.name: runtime for runtime in (
    Runtime("onnxruntime", "onnxruntime", "onnxruntime", takes=("provider",), tested="1.32.0",
            gpu_variants=(_WEBGPU,), numpy_1_before="1.19"),
    Runtime("onnx-reference", "onnx", "onnx", numpy_1_before="1.17"),
    Runtime("litert", "ai_edge_litert", "ai-edge-litert", variants=_KERNELS, takes=("delegate",),
            tested="2.4.1", gpu_variants=_LITERT_GPUS, numpy_1_before="1.1"),
    Runtime("tflite-runtime", "tflite_runtime", "tflite-runtime", "-b tflite-runtime==2.14.0",
            _KERNELS, takes=("delegate",), numpy_1_before="3"),
    Runtime("tflite-micro", "tflite_micro", "tflite-micro", "pip install tflite-micro",
            numpy_1_before="0.dev20241223180107", undeclared=("setuptools<81",)),
    Runtime("onert", "onert", "onert", "pip install onert"),
    Runtime("armnn", "pyarmnn", None, "examples/debian-trees.sh, then --python",
            ("CpuRef", "CpuAcc")),
    Runtime("openvino", "openvino", "openvino", "pip install openvino", numpy_1_before="2024.4"),
    Runtime("tract", "tract", "tract", "pip install tract"),
    # Many environments have OpenCV only to read images.
    Runtime("opencv", "cv2", "opencv-python-headless", "pip install opencv-python-headless",
            numpy_1_before="4.10.0.84", only_if_named=True),
)}
# fmt: on
