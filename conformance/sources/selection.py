"""The filters that choose cases."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Literal, NamedTuple, Self, TypeVar

from ..errors import RefopsError
from ..model.case import Case, Entry
from ..model.tensor import dtype_named, name_of
from ..ops import OPS, op_named
from ..ops.traits import trait_named, traits_of
from ..text import printable

E = TypeVar("E", bound=Entry)


class Filters(NamedTuple):
    ops: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()
    max_rank: int | None = None
    max_elements: int | None = None
    constant_axes: bool = False
    valid_only: bool = False
    format: Literal["onnx", "tflite"] | None = None
    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    max_nodes: int | None = None
    budget: int | None = None

    def checked(self) -> Self:
        """Return these with the names that cases use, or raise an error for one that none has."""
        return self._replace(
            ops=tuple(dict.fromkeys(op_named(op).name for op in self.ops)),
            dtypes=tuple(map(dtype_name, self.dtypes)),
            texts=tuple(filter(None, self.texts)),
            only=trait_names(self.only),
            skip=trait_names(self.skip),
        )

    def beyond_case_files(self) -> dict[str, str]:
        """Return each trait that a reader of `case.txt` gets only on request, with the reason."""
        asked = {
            "graph": "graph" in self.only or (self.max_nodes or 1) > 1,
            "activation": "activation" in self.only or "pool" in self.only,
        }
        unasked = [trait for trait, is_asked in asked.items() if not is_asked]
        return {trait: f"beyond case.txt without --only {trait}" for trait in unasked}

    def wants_file(self, format: str, op: str) -> bool:
        return self.format in (None, format) and (not self.ops or op in self.ops)

    def keeps(self, case: Case, valid: bool) -> bool:
        return (
            self.wants_file(case.format, case.op)
            and (not self.dtypes or case.input.dtype in self.dtypes)
            and (not self.texts or any(text.lower() in case.id.lower() for text in self.texts))
            and (self.max_rank is None or all(len(x.shape) <= self.max_rank for x in case.inputs))
            and (self.max_elements is None or case.size <= self.max_elements)
            and (self.max_nodes is None or len(case.operations) <= self.max_nodes)
            and (valid or not self.valid_only)
            and self._keeps_traits(case, valid)
        )

    def select(self, entries: Iterable[E]) -> list[E]:
        """The entries come from files that `wants_file` chose, so most runs decode none here."""
        if self._replace(ops=(), format=None, budget=None) == Filters():
            return list(entries)
        return [entry for entry in entries if self.keeps(entry.case, entry.valid)]

    def _keeps_traits(self, case: Case, valid: bool) -> bool:
        skip = (*self.skip, "runtime-axes") if self.constant_axes else self.skip
        if not (self.only or skip):
            return True
        traits = set(traits_of(case, valid))
        return traits.issuperset(self.only) and traits.isdisjoint(skip)

    def arguments(self) -> list[str]:
        """Return these as on the command line."""
        pairs = [
            *(("--op", op) for op in self.ops),
            *(("--dtype", dtype) for dtype in self.dtypes),
            *(("-k", text) for text in self.texts),
            ("--max-rank", self.max_rank),
            ("--max-elements", self.max_elements),
            ("--format", self.format),
            *(("--only", trait) for trait in self.only),
            *(("--skip", trait) for trait in self.skip),
            ("--max-nodes", self.max_nodes),
            ("--budget", self.budget),
        ]
        words = [printable(str(word)) for pair in pairs if pair[1] is not None for word in pair]
        flags = {"--constant-axes": self.constant_axes, "--valid-only": self.valid_only}
        return words + [flag for flag, is_given in flags.items() if is_given]


def suits_bare_kernel(case: Case, is_own: bool) -> bool:
    """A bare kernel has no model, and rounds as TFLite's kernels do unless the case is its own."""
    if not case.is_one_call or case.call.clamp:
        return False
    is_plain_op = type(case.node) is OPS[case.op].node
    return is_own or (is_plain_op and not (case.quant and case.format == "onnx"))


def trait_names(texts: Iterable[str]) -> tuple[str, ...]:
    """Each text may hold several, with commas or spaces between."""
    words = (word for text in texts for word in text.replace(",", " ").split())
    return tuple(dict.fromkeys(map(trait_named, words)))


def dtype_name(text: str) -> str:
    name = text.lower()
    with suppress(TypeError, ValueError):
        if name.isidentifier() and name_of(dtype_named(name)) == name:
            return name
    raise RefopsError(f"there is no dtype {text!r}; they are named like float32, int8 and bool")
