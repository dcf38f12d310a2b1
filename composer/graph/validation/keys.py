"""The keys that a value may have, and every spelling of each."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from composer.config.patches.merge import merge, tagged
from composer.documents import KeyPath, Node, camel, fold

NO_DEFAULT: Any = object()


class Shape:
    """What is known about the keys within a value. This one knows nothing, and leaves them as they are."""

    @property
    def record(self) -> Record | None:
        """The named keys that a mapping here may have."""
        return None

    def choose(self, node: Node, respell: Callable[[Shape], tuple[Any, int]]) -> Shape:
        """The member of a union that a whole value is meant for.

        `respell` gives the value as one member expects it, and the number of keys which that member lacks.
        """
        return self

    def item(self) -> Shape:
        """The shape of a list's items, or of the values in a mapping with free keys."""
        return ANYTHING

    def item_at(self, index: int) -> Shape:
        return self.item()


ANYTHING = Shape()


class Key:
    """A field of a `Config`, or a parameter."""

    __slots__ = ("aliases", "default", "expected", "is_required", "name", "owner", "usual")

    def __init__(
        self, owner: Any, name: str, usual: str, is_required: bool, default: Any = NO_DEFAULT
    ) -> None:
        self.owner = owner
        """The class or function that declares it."""
        self.name = name
        """In Python."""
        self.usual = usual
        """The spelling that dumps, hints and schemas show."""
        self.is_required = is_required
        self.default = default
        self.aliases: Sequence[KeyPath] = ()
        """Each is one key, or the path of an `AliasPath`."""
        self.expected: KeyPath = (name,)
        """Where its owner looks for it."""

    @property
    def annotation(self) -> Any:
        return Any

    @property
    def shape(self) -> Shape:
        return ANYTHING


class Entry(NamedTuple):
    """One value of a mapping."""

    key: Key | None
    """None if the record has no such key."""
    written: KeyPath
    node: Node


class Record(Shape):
    """A mapping with named keys. `extra` says what becomes of others: "allow", "ignore" or "forbid"."""

    def __init__(self, keys: Sequence[Key], extra: str) -> None:
        self.keys = keys
        self.extra = extra

    @property
    def record(self) -> Record:
        return self

    def find(self, written: str) -> Key | None:
        """An exact spelling wins. Any other mix of case, `_` and `-` counts if it can mean only one key."""
        if (key := self._exact.get(written)) or written in self._heads:
            return key
        return self._camel_case.get(written) or self._folded.get(_fold(written))

    def entries(self, mapping: Node) -> list[Entry]:
        """The values of a mapping, each with its key. One key stands twice only if one file gives it twice."""
        by_name = {key.name: key for key in self.keys if not key.aliases}
        if len(by_name) == len(self.keys) and mapping.value.keys() <= by_name.keys():  # As most are written.
            return [Entry(by_name[name], (name,), node) for name, node in mapping.value.items()]
        entries: list[Entry] = []
        positions: dict[Key, int] = {}
        for entry in self._as_written(mapping):
            if entry.key and (at := positions.setdefault(entry.key, len(entries))) < len(entries):
                earlier = entries[at]
                # `--set` on a list's item and `jsonpatch` leave the keys of several layers in one mapping.
                is_later_layer = earlier.node.source is not entry.node.source
                if is_later_layer or self._is_dotted(entry) or self._is_dotted(earlier):
                    entries[at] = earlier._replace(node=merge(earlier.node, entry.node) or entry.node)
                    continue
            entries.append(entry)
        return entries

    def _as_written(self, mapping: Node) -> Iterator[Entry]:
        for written, node in mapping.value.items():
            key = self.find(written)
            if paths := self._heads.get(written):
                yield from _along_paths(written, node, paths, key)
            elif key is None and (outer := self.split_dotted(written)):
                yield Entry(outer[0], (written,), node.holding({outer[1]: node}))
            else:
                yield Entry(key, (written,), node)

    def split_dotted(self, written: str) -> tuple[Key, str] | None:
        """`guard.enabled: false` means `guard: {enabled: false}`, where `guard` has named keys of its own."""
        head, dot, rest = written.partition(".")
        key = self.find(head) if dot else None
        return (key, rest) if key and key.shape.record else None

    def find_path(self, path: KeyPath) -> tuple[Key, KeyPath] | None:
        """The key that a path starts with, and the rest of the path."""
        first = str(path[0])
        for alias, owner in self._heads.get(first, ()):
            if list(map(str, path[: len(alias)])) == list(map(str, alias)):
                return owner, path[len(alias) :]
        if key := self.find(first):
            return key, path[1:]
        outer = self.split_dotted(first)
        return (outer[0], (outer[1], *path[1:])) if outer else None

    def _is_dotted(self, entry: Entry) -> bool:
        return len(entry.written) == 1 and self.find(str(entry.written[0])) is None

    @cached_property
    def _exact(self) -> dict[str, Key]:
        exact = {key.name: key for key in self.keys}
        exact.update((str(alias[0]), key) for key in self.keys for alias in key.aliases if len(alias) == 1)
        for head, paths in self._heads.items():
            if head in exact and any(key is exact[head] for _, key in paths):
                del exact[head]  # A field `db` that is read from `db.url` is not the mapping around it.
        return exact

    @cached_property
    def _heads(self) -> dict[str, list[tuple[KeyPath, Key]]]:
        """The first key of each `AliasPath`, with the paths that start there."""
        heads: dict[str, list[tuple[KeyPath, Key]]] = {}
        for key in self.keys:
            for alias in key.aliases:
                if len(alias) > 1:
                    heads.setdefault(str(alias[0]), []).append((alias, key))
        return heads

    @cached_property
    def _camel_case(self) -> dict[str, Key]:
        return {camel(spelling): key for spelling, key in self._exact.items()}

    @cached_property
    def _folded(self) -> dict[str, Key | None]:
        folded: dict[str, Key | None] = {}
        for spelling, key in self._exact.items():
            if folded.setdefault(_fold(spelling), key) is not key:
                folded[_fold(spelling)] = None
        return folded


def _fold(key: str) -> str:
    return fold(key.replace("-", ""))


def _along_paths(
    written: str, node: Node, paths: list[tuple[KeyPath, Key]], key: Key | None
) -> Iterator[Entry]:
    """The values that `AliasPath`s pick from beneath a key, and then what they leave of it."""
    found = [Entry(owner, alias, inner) for alias, owner in paths if (inner := _pick(node, alias[1:]))]
    rest: Node | None = node
    for entry in () if key else found:
        rest = rest and _without(rest, entry.written[1:])
    if rest:
        yield Entry(key, (written,), rest)
    yield from found


def _pick(node: Node, path: KeyPath) -> Node | None:
    found: Node | None = node
    for key in path:
        if found and isinstance(key, int) and key < 0 and type(found.value) is list:
            key += len(found.value)
        found = found and found.child(key)
    return found


def _without(node: Node, path: KeyPath) -> Node | None:
    """The node less one value, or None if that leaves nothing. A list goes whole, as it is replaced whole."""
    if not path or type(node.value) is not dict:
        return None
    kept = dict(node.value)
    if path[0] in kept and (inner := _without(kept.pop(path[0]), path[1:])):
        kept[path[0]] = inner
    return tagged(node.holding(kept), node.tag) if kept else None
