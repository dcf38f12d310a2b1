"""Values that remember where they were written."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from typing import Any, NamedTuple, Protocol

from composer.diagnostics import Place, Source
from composer.diagnostics.secrets.values import KeyPath as KeyPath
from composer.diagnostics.secrets.values import Reference


class Js(str):
    """The text of a `!!js` expression."""

    __slots__ = ()


class ServiceRef(Reference):
    """The name after `!service`."""

    __slots__ = ()


class ImportRef(Reference):
    """The `package:object` after `!import`."""

    __slots__ = ()


TEXT_TAGS: dict[type, str] = {Js: "!!js", ServiceRef: "!service", ImportRef: "!import"}
"""The tags that give a text its type."""
SECRECY_TAGS = {True: "!secret", False: "!plain"}
"""By `Node.settled`."""


class Mark(Protocol):
    """A position counted from 0, as libyaml reports it."""

    @property
    def line(self) -> int: ...
    @property
    def column(self) -> int: ...


class Position(NamedTuple):
    """A mark for a value that libyaml did not read."""

    line: int = 0
    column: int = 0


class Node:
    """A scalar, a list of nodes or a dict of nodes, with its origin.

    Config nodes are never changed once read: a patch builds new ones and shares the rest.
    """

    __slots__ = ("key_mark", "mark", "source", "tag", "value")

    def __init__(
        self, value: Any, source: Source, mark: Mark, key_mark: Mark | None = None, tag: str | None = None
    ) -> None:
        self.value = value
        self.source = source
        self.mark = mark
        self.key_mark = key_mark
        self.tag = tag
        """`!override`, `!reset` or `!append`, until the patch is applied."""

    def __deepcopy__(self, memo: object) -> Node:
        return self

    @property
    def place(self) -> Place:
        return Place(self.source, self.mark.line + 1, self.mark.column + 1)

    @property
    def key_place(self) -> Place:
        """The place of the key that holds this value; for a list item, its own."""
        mark = self.key_mark or self.mark
        return Place(self.source, mark.line + 1, mark.column + 1)

    @property
    def has_quoted_key(self) -> bool:
        source, line, column = self.key_place[:3]
        return any(text.startswith(("'", '"'), column - 1) for text in source.lines[line - 1 : line])

    @property
    def settled(self) -> bool | None:
        """Whether this scalar is secret, if `!secret` or `!plain` says so, on it or around it."""
        return self.source.settled.get((self.mark.line, self.mark.column))

    @property
    def kind(self) -> str:
        """What this is, for a message: "a list"."""
        return _KINDS.get(type(self.value), "a number")

    def holding(self, value: Any) -> Node:
        """An untagged node with the same origin."""
        return Node(value, self.source, self.mark, self.key_mark)

    def plain(self) -> Any:
        """The value as dicts, lists and scalars."""
        value = self.value
        if type(value) is dict:
            return {key: item.plain() for key, item in value.items()}
        if type(value) is list:
            return [item.plain() for item in value]
        return value

    def child(self, key: str | int) -> Node | None:
        value = self.value
        if type(value) is dict:
            found: Node | None = value.get(str(key))
            return found
        if type(value) is list and str(key).isdecimal() and int(key) < len(value):
            item: Node = value[int(key)]
            return item
        return None

    def at(self, path: Iterable[str | int]) -> Node | None:
        node: Node | None = self
        for key in path:
            node = node and node.child(key)
        return node

    def closest(self, path: Iterable[str | int]) -> Node:
        """The node at the path, else its nearest ancestor."""
        node = self
        for key in path:
            if (child := node.child(key)) is None:
                break
            node = child
        return node

    def walk(self, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Node]]:
        """This node and all beneath it, each with its path."""
        yield path, self
        value = self.value
        for key, item in (
            value.items() if type(value) is dict else enumerate(value) if type(value) is list else ()
        ):
            yield from item.walk((*path, key))

    def leaves(self, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Node]]:
        """Each value that is not a mapping with keys, with its path. A list is one value."""
        if type(self.value) is dict and self.value:
            for key, item in self.value.items():
                yield from item.leaves((*path, key))
        else:
            yield path, self


_KINDS = {
    dict: "a mapping",
    list: "a list",
    str: "text",
    Js: "a !!js expression",
    ServiceRef: "a !service",
    ImportRef: "an !import",
    bool: "true or false",
    type(None): "empty",
}


def lift(value: Any, origin: Node) -> Node:
    """Turn plain data into nodes. Each takes the origin of its counterpart in `origin`, or of its parent."""
    if isinstance(value, dict):
        value = {key: lift(item, origin.child(key) or origin) for key, item in value.items()}
    elif isinstance(value, list):
        known = origin.value if type(origin.value) is list else ()
        value = [
            lift(item, counterpart)
            for item, counterpart in zip(value, chain(known, repeat(origin)), strict=False)
        ]
    elif value is origin.value and not origin.tag:
        return origin
    return Node(value, origin.source, origin.mark, origin.key_mark)
