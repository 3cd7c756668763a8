"""The inputs of a whole model: a user's own, or made-up ones."""

import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from refops.dtypes import Array, is_numpy_type, kind_of

from ... import files
from ...errors import RefopsError
from ...formats.graph import ModelInput
from ...model.tensor import dtype_named, name_of
from ...text import one_line

MAX_INPUT_BYTES = 2**30
_MOST_SETTINGS = 16  # A float input of so few elements is a speed or a scale, and must not be 0.


def read_inputs(path: Path) -> dict[str, Array]:
    """Return the arrays of a .npz file by name, or that of a .npy file under the name ""."""
    files.require_file(path, "the input", MAX_INPUT_BYTES)
    try:
        with path.open("rb") as file:
            is_archive = file.read(2) == b"PK"
        # It is mapped, so that a header that promises more than the file holds costs no memory.
        arrays = _archived(path) if is_archive else {"": np.lib.format.open_memmap(path, "r")}
        return {
            name: np.array(x, x.dtype.newbyteorder("="), order="C") for name, x in arrays.items()
        }
    except RefopsError:
        raise
    except Exception as error:  # NumPy's header parser lets many kinds through.
        raise RefopsError(f"{path} is not a .npy or .npz file of numbers: {error}") from error


def _archived(path: Path) -> dict[str, Array]:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_INPUT_BYTES:
            raise RefopsError(f"{path} unpacks to more than the limit of 1024 MiB")
    with np.load(path) as arrays:
        return dict(arrays)


def fitted(
    arrays: Mapping[str, Array], inputs: Sequence[ModelInput], path: Path
) -> dict[str, Array]:
    """Return the arrays by the names of the model's inputs, or raise an error that says why not."""
    names = [each.name for each in inputs]
    if "" in arrays and len(names) == 1:
        arrays = {names[0]: arrays[""]}
    if set(arrays) != set(names):
        held = ", ".join(arrays) or ("one array" if arrays else "no array")
        wanted = f"the model takes {', '.join(names) or 'none'}; name each in a .npz file"
        raise RefopsError(one_line(f"{path} holds {held}, but {wanted}"))
    typed = {each.name: as_type(arrays[each.name], each.dtype) for each in inputs}
    for (name, dtype, shape), array in zip(inputs, typed.values(), strict=True):
        if (name_of(array.dtype), array.shape) != (dtype, shape):
            raise RefopsError(
                one_line(
                    f"{path} holds {name_of(array.dtype)}{list(array.shape)}, "
                    f"but the model takes {dtype}{list(shape or ())} as {name}"
                )
            )
    return typed


def as_type(array: Array, dtype: str) -> Array:
    """Undo what .npy does to strings, and to the types of ml_dtypes, for which it has no names."""
    if array.dtype.kind in "US":
        return (np.char.decode(array) if array.dtype.kind == "S" else array).astype(object)
    if array.dtype.kind == "V" and dtype and not is_numpy_type(wanted := dtype_named(dtype)):
        return array.view(wanted) if array.itemsize == wanted.itemsize else array
    return array


def made_up(inputs: Sequence[ModelInput]) -> dict[str, Array]:
    """A 1 is a valid index, length and mask. Raise ValueError for an input that cannot be made."""
    arrays = {}
    for name, dtype, shape in inputs:
        if not dtype or shape is None:
            raise ValueError(f"its input {name} is no tensor of a declared shape")
        ones = np.broadcast_to(np.array("1" if dtype == "string" else 1, dtype_named(dtype)), shape)
        if ones.nbytes > MAX_INPUT_BYTES:
            raise ValueError(f"its input {name} is larger than the limit of 1024 MiB")
        is_signal = kind_of(ones.dtype) == "float" and ones.size > _MOST_SETTINGS
        arrays[name] = np.zeros_like(ones) if is_signal else ones
    return arrays
