"""A user's model, read and, where that leaves something unknown, run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from refops.dtypes import Array
from refops.intervals import Format
from refops.shapes import Shape

from ...errors import RefopsError
from ...formats.dimensions import Dimensions
from ...formats.graph import ModelGraph, Observed, Probe
from ...formats.reading import probe_for, read_graph
from ...model.tensor import name_of
from ...text import one_line, printable
from .inputs import fitted, made_up, read_inputs


class ModelSource(NamedTuple):
    path: Path
    dims: dict[str, int]
    input: Path | None

    def arguments(self) -> list[str]:
        """Return this as on the command line."""
        pairs = [("--model", self.path), *([("--input", self.input)] if self.input else [])]
        words = [str(word) for pair in pairs for word in pair]
        for name, length in self.dims.items():
            words += ["--dim", f"{name}={length}" if name else str(length)]
        return list(map(printable, words))


class WholeRun(Protocol):
    def __call__(
        self,
        path: Path,
        format: Format,
        inputs: Mapping[str, Array],
        probe: Probe,
        files: Sequence[Path],
    ) -> list[tuple[str, Shape]]:
        """Save the probe's values in `files`, and return the type and shape of its other tensors.

        It raises RefopsError if the model cannot run.
        """


class UserModel:
    """Tensors that a run gives are kept in `folder`."""

    def __init__(self, source: ModelSource, run: WholeRun, folder: Path) -> None:
        self.source, self._run, self._folder = source, run, folder
        self.notes: list[str] = []
        arrays = read_inputs(source.input) if source.input else {}
        dimensions = Dimensions(source.dims, {name: x.shape for name, x in arrays.items()})
        self.graph: ModelGraph = read_graph(source.path, dimensions, {})
        self.inputs = fitted(arrays, self.graph.inputs, source.input) if source.input else {}
        if observed := self._observe():
            self.graph = read_graph(source.path, dimensions, observed)

    def activations(self, names: Sequence[str]) -> dict[str, Path]:
        """Return a .npy file for each of these tensors that a run on the user's inputs can show."""
        return self._tensors(self.inputs, [], [x for x in names if x in self.graph.observable])[1]

    def _observe(self) -> dict[str, Observed]:
        graph = self.graph
        lacks_shape = any(each.reason == "shape" for each in graph.skipped.values())
        # Made-up inputs would give arguments that the model never gets.
        values = [x for x, is_fixed in graph.unknown_values.items() if is_fixed or self.inputs]
        shapes = graph.unknown_shapes if lacks_shape or values else []
        if not (shapes or values):
            return {}
        try:
            observed, files = self._tensors(self.inputs or made_up(graph.inputs), shapes, values)
        except (RefopsError, ValueError) as error:
            if self.inputs:
                raise
            self.notes.append(one_line(f"On made-up inputs, {error}"))
            self.notes.append("Give the model inputs that it can run on with --input.")
            return {}
        if not self.inputs:
            self.notes.append("Some shapes are those of one run on made-up inputs.")
        for name, file in files.items():
            array = np.load(file)
            observed[name] = Observed(name_of(array.dtype), array.shape, array)
        return observed

    def _tensors(
        self, inputs: Mapping[str, Array], shapes: Sequence[str], values: Sequence[str]
    ) -> tuple[dict[str, Observed], dict[str, Path]]:
        """The model runs only if something else than its inputs is asked for."""
        files = {name: self._folder / f"{index}.npy" for index, name in enumerate(values)}
        for name in files.keys() & inputs.keys():
            array = inputs[name]
            np.save(files[name], array.astype(str) if array.dtype == object else array)
        computed = [name for name in values if name not in inputs]
        if not (shapes or computed):
            return {}, files
        path, graph = self.source.path, self.graph
        probe = probe_for(path, graph, shapes, computed)
        forms = self._run(path, graph.format, inputs, probe, [files[name] for name in computed])
        return {name: Observed(*form) for name, form in zip(shapes, forms, strict=True)}, files
