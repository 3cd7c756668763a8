"""The tables of a TOML file, read key by key, so that each mistake knows its line."""

from collections.abc import Collection
from difflib import get_close_matches
from typing import Any, TypeAlias

import msgspec
from msgspec import NODEFAULT

Place: TypeAlias = tuple[str | int, ...]  # These keys and indices lead from the top to an item.

_MARK = "the place of the mistake"


class Mistake(Exception):
    def __init__(self, place: Place, message: str) -> None:
        super().__init__(message)
        self.place = place


class TomlTable:
    def __init__(self, items: dict[str, Any], place: Place = ()) -> None:
        self.items, self.place = items, place

    def __contains__(self, key: str) -> bool:
        return key in self.items

    def mistake(self, message: str, *inner: str | int) -> Mistake:
        """Blame an item of the table, or the table itself if it lacks that item."""
        has_item = inner and inner[0] in self.items
        return Mistake((*self.place, *inner) if has_item else self.place, message)

    def allow(self, keys: Collection[str]) -> None:
        for key in self.items:
            if key not in keys:
                guess = "".join(f" (is it {k}?)" for k in get_close_matches(key.lower(), keys, 1))
                known = ", ".join(dict.fromkeys(keys))
                raise self.mistake(f"unknown key {key!r}{guess}; the keys here are {known}", key)

    def get(self, key: str, kind: Any, default: Any = NODEFAULT) -> Any:
        """Return the item as a value of this type. Without a default, it is required."""
        if key not in self.items:
            if default is NODEFAULT:
                raise self.mistake(f"the key {key} is missing")
            return default
        try:
            return msgspec.convert(self.items[key], kind)
        except msgspec.ValidationError as error:
            raise self.mistake(f"bad {key}: {error}", key) from None

    def table(self, key: str) -> "TomlTable":
        return TomlTable(self.get(key, dict[str, Any]), (*self.place, key))

    def tables(self, key: str) -> list["TomlTable"]:
        listed = self.get(key, list[dict[str, Any]], [])
        return [TomlTable(items, (*self.place, key, index)) for index, items in enumerate(listed)]


def line_of(place: Place, text: str) -> int:
    """No parser gives positions, but tomlkit keeps the layout, so a mark shows where an item is."""
    import tomlkit
    from tomlkit.container import OutOfOrderTableProxy
    from tomlkit.items import AoT
    from tomlkit.items import Table as Section

    if not place:
        return 1
    document = tomlkit.parse(text.replace(_MARK, "_" * len(_MARK)))
    parent: Any = document
    for key in place[:-1]:
        parent = parent[key]
    item = parent[place[-1]]
    if isinstance(item, AoT):
        return line_of((*place, 0), text)
    if isinstance(item, Section) and not item.is_super_table():
        item.comment(_MARK)
    elif isinstance(item, Section | OutOfOrderTableProxy):  # It has no header of its own.
        return line_of((*place, next(iter(item))), text)
    else:
        parent[place[-1]] = _MARK
    return document.as_string().partition(_MARK)[0].count("\n") + 1
