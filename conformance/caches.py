"""What a process remembers of each case, since the backends of a run share their cases."""

from collections.abc import Callable
from functools import lru_cache
from typing import ParamSpec, TypeVar, cast

P = ParamSpec("P")
R = TypeVar("R")

_ROOM = 2**15  # The whole corpus fits.
_clearers: list[Callable[[], None]] = []


def remembered(function: Callable[P, R]) -> Callable[P, R]:
    """The arguments stay in memory too, so none should hold a large input."""
    cached = lru_cache(_ROOM)(function)
    _clearers.append(cached.cache_clear)
    return cast(Callable[P, R], cached)


def forget_cases() -> None:
    for clear in _clearers:
        clear()
