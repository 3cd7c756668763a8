"""Runs cases on one backend, in one worker after another."""

import math
import re
from collections.abc import Callable, Generator, Sequence
from typing import Any, Self

from ..errors import RefopsError
from ..formats import model_without_data, operator_names
from ..model.case import Case
from ..model.outcome import Outcome
from ..model.tensor import Tensor
from ..ops.traits import traits_of
from . import DEFAULT_TIMEOUT
from .adapters._arrays import Packed, pack, pack_recipe, unpack
from .spec import Backend
from .worker import Description, Lost, Worker

_LONG = 1024  # An input of more elements travels as its recipe.
_SPARE_OUTPUT_BYTES = 2**16
_LARGEST = 3.4028234663852886e38  # It is the largest float32, and stands for no upper limit.


class Runner:
    """When a worker is lost, the next takes over its remaining cases."""

    def __init__(self, backend: Backend, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.backend, self.timeout = backend, timeout
        self.is_fresh = True  # The next case will be the first of its worker.
        self.lost_at_first_call = False  # The last case was the first of its worker, and lost it.
        self.is_busy = False  # A worker is at work on a batch.
        self._worker: Worker | None = None
        self._description: Description | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self) -> Worker:
        """Start a worker unless there is one, without waiting for it."""
        if self._worker is None:
            self._worker = Worker(self.backend, self.timeout)
        return self._worker

    def close(self) -> None:
        """End the worker. The next case gets a fresh one."""
        if self._worker:
            self._worker.close()
        self._worker, self.is_fresh, self.is_busy = None, True, False

    @property
    def description(self) -> Description:
        self._description = self._description or self.start().describe()
        return self._description

    def printed(self) -> str:
        return self._worker.printed() if self._worker else ""

    def run(self, case: Case, optimized: bool = True) -> Outcome:
        (outcome,) = self.run_all([case], optimized)
        return outcome

    def run_all(
        self, cases: Sequence[Case], optimized: bool = True
    ) -> Generator[Outcome, None, None]:
        """The worker runs ahead while the caller deals with each outcome."""
        requests = [self._request(case, optimized) for case in cases]
        answered = 0
        try:
            while answered < len(requests):
                worker = self.start()
                if not self.is_busy:
                    worker.describe()
                    worker.send(requests[answered:])
                    self.is_busy = True
                outcome = self._receive(worker)
                answered += 1
                self.is_busy = self.is_busy and answered < len(requests)
                yield outcome
        finally:
            if self.is_busy:  # The caller has left, or was interrupted.
                self.start().kill()
                self.close()

    def _receive(self, worker: Worker) -> Outcome:
        try:
            kind, outputs, message, changed_input = worker.receive()
        except Lost as lost:
            self.lost_at_first_call = self.is_fresh
            self.close()
            return Outcome(lost.args[0], (), lost.args[1])
        self.is_fresh = self.lost_at_first_call = False
        if kind == "error":
            raise RefopsError(f"cannot judge {self.backend.name}: {message}")
        if kind == "refused" and any(re.search(each, message) for each in self.backend.unsupported):
            kind = "unsupported"
        return Outcome(kind, [unpack(output) for output in outputs], message, changed_input)

    def _request(self, case: Case, optimized: bool) -> dict[str, Any]:
        model, inputs = b"", [_packed(tensor) for tensor in case.inputs]
        if not self.description.functions:
            model, arguments, _ = model_without_data(case)
            inputs += map(pack, arguments)
        return {
            "model": model,
            "inputs": inputs,
            "extras": extras_of(case, self.description.extras),
            "most_bytes": _SPARE_OUTPUT_BYTES + _most_output_bytes(case),
            "optimized": optimized,
        }


def extras_of(case: Case, wanted: Sequence[str]) -> dict[str, Any]:
    """Return what a backend may ask for besides the model, in built-in types."""
    return {name: _EXTRAS[name](case) for name in wanted}


def node_of(case: Case) -> dict[str, Any]:
    """Return the case without its data, for adapters that need more than the model."""
    node: dict[str, Any] = {
        "id": case.id,
        "op": case.op,
        "format": case.format,
        "outputs": len(case.outputs),
        "operators": list(operator_names(case)),
        "traits": list(_traits_of(case)),
    }
    if case.has_meaning:
        types = (case.types[name] for name in case.outputs)
        node["forms"] = [(case.output_type or each.dtype, each.shape) for each in types]
        if case.is_one_call:
            node |= case.call._asdict()
            node["quant"] = tuple(map(tuple, case.call.quant))
            node["clamp"] = case.call.clamp and tuple(min(end, _LARGEST) for end in case.call.clamp)
    return node


def _signature_of(case: Case) -> dict[str, Any]:
    return {
        side: [{"name": name, "dtype": t.dtype, "shape": t.shape} for name, t in types.items()]
        for side, types in model_without_data(case).signature.items()
    }


def _traits_of(case: Case) -> tuple[str, ...]:
    return traits_of(case, case.has_meaning)


_EXTRAS: dict[str, Callable[[Case], object]] = {
    "node": node_of,
    "signature": _signature_of,
    "operators": operator_names,
    "traits": _traits_of,
}


def _packed(tensor: Tensor) -> Packed:
    if tensor.values and tensor.size > _LONG:
        return pack_recipe(tensor.shape, *tensor.recipe())
    return pack(tensor.array())


def _most_output_bytes(case: Case) -> int:
    """Leave room for the widest type, and for an output that is as large as the input."""
    outputs = (case.types[name].shape for name in case.outputs if case.has_meaning)
    elements = max(case.size, sum(math.prod(shape) for shape in outputs))
    longest_text = len(case.input.values) if case.input.dtype == "string" else 0
    return elements * (16 + 4 * longest_text)
