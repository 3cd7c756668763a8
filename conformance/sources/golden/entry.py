"""One line of a golden file: a case, and what is expected of it."""

import hashlib
from functools import cached_property
from itertools import starmap, zip_longest
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
from msgspec import Raw, Struct
from msgspec.structs import replace

from refops import Quant
from refops.dtypes import Array
from refops.intervals import Accepted
from refops.shapes import Shape

from ...caches import remembered
from ...errors import RefopsError
from ...model.case import Case
from ...model.expected import Expected, Refusal
from ...model.tensor import Tensor, from_text, name_of, to_text
from ...ops import decode_case
from ...ops.building import one_op
from ...oracle.expect import expect

FORMAT = 2
LARGEST_LISTED_OUTPUT = 512  # Past this many elements, a digest stands for the values.


class Output(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    dtype: str
    shape: Shape
    value: str = ""
    lo: str = ""  # An end is left out where it equals `value`.
    hi: str = ""
    doubtful: tuple[int, ...] = ()  # These are flat indices.

    @classmethod
    def of(cls, accepted: Accepted, doubtful: Array | None = None) -> Self:
        value, lo, hi = map(to_text, accepted)
        lo, hi = ("" if end == value else end for end in (lo, hi))
        places = () if doubtful is None else tuple(np.flatnonzero(doubtful).tolist())
        return cls(name_of(accepted.value.dtype), accepted.value.shape, value, lo, hi, places)

    def accepted(self) -> Accepted:
        def array(text: str) -> Array:
            return from_text(text, self.dtype)[: 0 if 0 in self.shape else None].reshape(self.shape)

        value = array(self.value)
        return Accepted(value, *(array(end) if end else value for end in (self.lo, self.hi)))

    def mask(self) -> Array:
        mask = np.zeros(self.shape, bool)
        mask.put(self.doubtful, True)
        return mask


class Line(Struct, omit_defaults=True, forbid_unknown_fields=True):
    case: Raw
    why: str
    outputs: tuple[Output, ...] = ()
    digest: str = ""  # It stands for large outputs, which are computed again when needed.
    refusal: Refusal = "forbidden"
    doubt: str = ""
    other_reading: tuple[Output, ...] = ()
    convention: str = ""
    same_bytes: bool = False
    # Format 1 has these two in place of the last five.
    advisory: bool = False
    habit: str = ""


class GoldenEntry(NamedTuple):
    """It is decoded only where it is needed."""

    line: str
    format: str
    file_format: int = FORMAT

    @property
    def case(self) -> Case:
        return _decoded(self).case

    @property
    def valid(self) -> bool:
        line = _decoded(self).line
        return bool(line.outputs or line.digest)

    def stored(self) -> Expected:
        return _decoded(self).expected


def encode(case: Case, expected: Expected) -> str:
    line = Line(
        Raw(msgspec.json.encode(case)),
        expected.why,
        refusal=expected.refusal,
        doubt=expected.doubt,
        convention=expected.convention,
        same_bytes=expected.same_bytes,
    )
    if sum(output.value.size for output in expected.outputs) > LARGEST_LISTED_OUTPUT:
        line.digest = _digest_of(expected)
    else:
        line.outputs = tuple(starmap(Output.of, zip_longest(expected.outputs, expected.doubtful)))
        line.other_reading = tuple(map(Output.of, expected.other_reading))
    return msgspec.json.encode(line).decode()


_decode_line = msgspec.json.Decoder(Line).decode


class _Decoded:
    def __init__(self, entry: GoldenEntry) -> None:
        self.is_current = entry.file_format == FORMAT
        try:
            self.line = _decode_line(entry.line)
            self.case = (decode_case if self.is_current else _case_of_format_1)(self.line.case)
        except (msgspec.DecodeError, RecursionError, KeyError, TypeError) as error:
            raise RefopsError(f"the golden data has a damaged line: {error}") from error

    @cached_property
    def expected(self) -> Expected:
        line = self.line
        outputs = [output.accepted() for output in line.outputs]
        if self.is_current and not line.digest:
            has_doubt = any(output.doubtful for output in line.outputs)
            masks = [output.mask() for output in line.outputs] if has_doubt else ()
            others = [output.accepted() for output in line.other_reading]
            rest = line.refusal, line.doubt, masks, others, line.convention, line.same_bytes
            return Expected(outputs, line.why, *rest)
        expected = expect(self.case)
        # Format 1 knew doubt only for whole cases, and required some answers without a ground.
        if not self.is_current and (line.advisory or expected.doubt or expected.convention):
            return expected
        if line.digest and _digest_of(expected) != line.digest:
            raise RefopsError(f"the reference no longer gives the golden digest of {self.case.id}")
        return expected._replace(outputs=outputs) if outputs else expected


_decoded = remembered(_Decoded)


def _case_of_format_1(text: Raw) -> Case:
    """A case was one flat record then, with the fields that `one_op` takes."""
    fields: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in msgspec.json.decode(text, type=dict[str, Any]).items()
    }
    fields["input"] = msgspec.convert(fields["input"], Tensor)
    fields["quant"] = msgspec.convert(fields.get("quant"), tuple[Quant, Quant] | None)
    case_id = fields.pop("id")
    return replace(one_op(**fields), id=case_id)


def _digest_of(expected: Expected) -> str:
    total = hashlib.sha256()
    for output in expected.outputs:
        total.update(f"{name_of(output.value.dtype)}{output.value.shape}".encode())
        for array in output:
            # A NaN's sign and payload depend on the CPU, but its text does not.
            plain = array.dtype != object and not (array != array).any()
            little = array.astype(array.dtype.newbyteorder("<"), copy=False)
            total.update(little.tobytes() if plain else to_text(array).encode())
    return total.hexdigest()[:32]
