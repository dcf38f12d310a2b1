"""Every value that each key of a row has had, layer by layer."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from composer.config.patches.merge import APPEND, RESET, merges_into_earlier
from composer.config.rows import Revision, Row
from composer.diagnostics import Place
from composer.documents import KeyPath, Node


class PastValue(NamedTuple):
    node: Node | None
    """None where the layer deleted the key."""
    place: Place

    @property
    def appends(self) -> bool:
        """Whether `node` holds only the items that the layer added to a list."""
        return self.node is not None and self.node.tag == APPEND


class _Write(NamedTuple):
    """What one revision does to one key."""

    revision: Revision
    node: Node | None
    replaces: bool
    cause: Node
    """The node itself, or the one around it that took the key away."""


def histories(row: Row, prefix: KeyPath) -> dict[KeyPath, list[PastValue]]:
    """For each leaf that was ever at or beneath a path among the row's fields, its values, latest first."""
    writes = []
    for revision in row.history:
        changes = revision.patch.holding(revision.changes)
        writes.append(_Write(revision, changes, False, changes))
    found: dict[KeyPath, list[PastValue]] = {}
    _trace(writes, (), prefix, found)
    return found


def _trace(
    writes: list[_Write], path: KeyPath, prefix: KeyPath, found: dict[KeyPath, list[PastValue]]
) -> None:
    past: list[PastValue] = []
    beneath: defaultdict[str | int, list[_Write]] = defaultdict(list)
    present: dict[str | int, None] = {}
    is_leaf = False
    for revision, node, replaces, cause in writes:
        # A path may lead into a list, whose items then count as keys.
        children = _children(node, len(present)) if len(path) < len(prefix) else _keys(node)
        keeps = node is not None and not replaces and (merges_into_earlier(node) or node.tag == APPEND)
        if not keeps:
            for key in present.keys() - children.keys():
                beneath[key].append(_Write(revision, None, True, cause))
                del present[key]
        for key, child in children.items():
            kept = None if child.tag == RESET else child
            if kept or key in present:
                beneath[key].append(_Write(revision, kept, not keeps or revision.replaces, child))
            if kept:
                present[key] = None
            else:
                present.pop(key, None)
        was_leaf, is_leaf = is_leaf, node is not None and not present and not children
        if is_leaf or (was_leaf and (node is None or not _was_empty(past))):
            past.append(PastValue(node, (revision.operation or cause).place))
    if past and len(path) >= len(prefix):
        found[path] = past[::-1]
    for key, inner in beneath.items():
        if len(path) >= len(prefix):
            _trace(inner, (*path, key), prefix, found)
        elif str(key) == str(prefix[len(path)]):
            _trace(inner, prefix[: len(path) + 1], prefix, found)


def _keys(node: Node | None) -> dict[str | int, Node]:
    return node.value if node and type(node.value) is dict else {}


def _children(node: Node | None, count: int) -> dict[str | int, Node]:
    if node and type(node.value) is list:
        return dict(enumerate(node.value, count if node.tag == APPEND else 0))
    return _keys(node)


def _was_empty(past: list[PastValue]) -> bool:
    """An empty mapping that gains keys has lost nothing."""
    node = past[-1].node
    return node is not None and node.value == {}
