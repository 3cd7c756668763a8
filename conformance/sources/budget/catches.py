"""Which faults of the catalogue each case of the corpus catches, as the tests have simulated it."""

import gzip
from functools import cache
from typing import TypeAlias

import msgspec
from msgspec import Struct

from ... import files
from ..golden.store import PACKAGED

PATH = PACKAGED / "catches.json.gz"

Catches: TypeAlias = dict[str, list[int]]  # These are the faults' numbers, by the case's id.


class CatchTable(Struct):
    corpus: str  # It is the digest of the cases that were simulated.
    faults: list[str]
    cases: Catches


@cache
def read() -> CatchTable:
    return msgspec.json.decode(gzip.decompress(PATH.read_bytes()), type=CatchTable)


def write(table: CatchTable) -> None:
    files.write(PATH, gzip.compress(msgspec.json.encode(table, order="deterministic"), mtime=0))
