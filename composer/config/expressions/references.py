"""Find the plain references, such as `${db.url}`, in an expression.

OmegaConf evaluates them. Knowing them beforehand tells which rows it must be given, and afterwards which one failed.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from composer.config.rows import Row
from composer.documents import KeyPath, Node

OPENING = r"(?<!\\)(?:\\\\)*\$\{\s*"
"""A `${` that is not escaped."""
_KEY = r"[^\\{}()\[\]:.,$\s'\"]+"
_PATH = rf"(\.*)((?:{_KEY}|\[{_KEY}\])(?:\.{_KEY}|\[{_KEY}\])*)"
_REFERENCE = rf"{OPENING}{_PATH}\s*\}}"
_MENTION = rf"({OPENING}(?:oc\.(?:select|dict\.keys|dict\.values)\s*:\s*)?){_PATH}(?=\s*[,}}])"
"""A reference, or the path that one of OmegaConf's resolvers takes."""

WrittenPath = Callable[[Row, KeyPath], KeyPath]
"""Takes a path of a row's config in any spelling, and gives it as the row spells it."""


class Reference(NamedTuple):
    keys: KeyPath
    """The row's id, then the path in its config."""
    row: Row | None
    path: KeyPath
    """As much of the path as the row's nodes hold."""
    node: Node | None

    @property
    def rest(self) -> KeyPath:
        return self.keys[1 + len(self.path) :]


def references(text: str, row: Row, path: KeyPath, rows: Mapping[str, Row]) -> Iterator[Reference]:
    """Those of the expression at `path` in `row`."""
    for dots, written in re.findall(_REFERENCE, text):
        yield _reference(dots, written, row, path, rows)


def mentioned_paths(text: str, row: Row, path: KeyPath) -> Iterator[KeyPath]:
    """The keys, from the row's id on, of each reference and of each path that `oc.select` and its like take."""
    for _, dots, written in re.findall(_MENTION, text):
        yield (*_start(dots, row, path), *re.findall(_KEY, written))


def respelt(text: str, row: Row, path: KeyPath, rows: Mapping[str, Row], written_path: WrittenPath) -> str:
    """The expression with the keys of its references spelt as their rows spell them."""

    def mend(found: re.Match[str]) -> str:
        opening, dots, written = found.groups()
        reference = _reference(dots, written, row, path, rows)
        if not (reference.row and reference.rest):
            return found[0]
        implied = len(reference.keys) - len(re.findall(_KEY, written))
        keys = (reference.keys[0], *written_path(reference.row, reference.keys[1:]))
        if len(_descend(reference.row.config, keys[1:])[0]) <= len(reference.path):
            return found[0]  # No spelling leads further, so the error quotes what was typed.
        return opening + dots + ".".join(map(str, keys[implied:]))

    return re.sub(_MENTION, mend, text)


def _reference(dots: str, written: str, row: Row, path: KeyPath, rows: Mapping[str, Row]) -> Reference:
    start = _start(dots, row, path)
    keys = (*start, *re.findall(_KEY, written))
    if target := row if start else rows.get(str(keys[0])):
        return Reference(keys, target, *_descend(target.config, keys[1:]))
    return Reference(keys, None, (), None)


def _start(dots: str, row: Row, path: KeyPath) -> KeyPath:
    """The keys that the dots of a relative reference stand for."""
    return (row.id, *path)[: max(0, 1 + len(path) - len(dots))] if dots else ()


def _descend(node: Node, keys: KeyPath) -> tuple[KeyPath, Node]:
    walked: list[str | int] = []
    for key in keys:
        if type(node.value) is list and re.fullmatch(r"-?[0-9]{1,9}", str(key)):
            key = int(key) + len(node.value) if int(key) < 0 else int(key)
        if (child := node.child(key)) is None:
            break
        walked.append(key)
        node = child
    return tuple(walked), node
