"""The keys of a row that are secret whatever they are called: by their type, or by an earlier layer's tag."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING

from composer.config.history import histories
from composer.config.patches.fields import plugin_name
from composer.config.rows import Row
from composer.diagnostics import Source
from composer.documents import KeyPath, Node, fold
from composer.documents.nodes import Position
from composer.shipped import SHIPPED

if TYPE_CHECKING:
    from composer.config.composition import Composition
    from composer.config.secrets.declarations import Declarations, Type

Folded = tuple[str, ...]
"""A path that is the same for every spelling of its keys."""
_NAMES_CODE = r"""\b(?:name|factory|_target_)["']?: *["']?([\w.:/~\\-]+)"""


class SecretFields:
    def __init__(self, composition: Composition) -> None:
        self._composition = composition
        self._marked: dict[str, set[Folded]] = {}
        self._tagged: dict[Row, set[Folded]] = {}
        self._types_by_row: dict[Row, list[Type]] = {}
        self._types_by_name: dict[tuple[str, bool], Sequence[Type]] = {}

    @cached_property
    def declarations(self) -> Declarations:
        from composer.config.secrets.declarations import Declarations

        return Declarations(self._composition.import_folders)

    def mark(self, row: Row, path: KeyPath) -> bool:
        """Count one more path among a row's fields as secret. Returns whether that is news."""
        paths = self._marked.setdefault(row.id, set())
        is_new = _folded(path) not in paths
        paths.add(_folded(path))
        return is_new

    def may_be_in(self, row: Row) -> bool:
        """A quick look at whether the row, as it is written, could have such a key."""
        if self._composition.is_dsh:  # It has no such tags, and its plugins are JavaScript.
            return row.id in self._marked
        if row.id in self._marked or self._has_tag(row):
            return True
        config = row.fields.get("config")
        keys = config.value if config and type(config.value) is dict else ()
        return bool(keys) and any(found.child(key) for found in self._types(row) for key in keys)

    def includes(self, row: Row, path: KeyPath) -> bool:
        if path[:1] != ("config",) or row.is_group:
            return False
        for paths in filter(None, (self._marked.get(row.id), self._tagged_paths(row))):
            keys = _folded(path)
            if any(keys[:count] in paths for count in range(1, len(keys) + 1)):
                return True
        return any(found.is_secret for types in self._types_along(row, path) for found in types)

    def spellings(self, row: Row, path: KeyPath) -> set[str]:
        """The folded keys that mean the same as the last one of a path in the config, aliases included."""
        *_, owners, _ = self._types_along(row, path)
        key = str(path[-1])
        return {fold(key), *(fold(name) for owner in owners for name in owner.names_of(key))}

    def keys_in(self, source: Source, rows: Iterable[Row]) -> set[str]:
        """The folded keys whose values no quoted line of a source may show."""
        paths = [path for paths in self._marked.values() for path in paths]
        types: list[Type] = []
        for row in rows:
            paths += self._tagged_paths(row)
            types += self._types(row)
        # The source may not parse, and then its own rows are not among those.
        for name in set(re.findall(_NAMES_CODE, source.text)):
            name = plugin_name(Node(name, source, Position()))
            types += [*self._declared(name, is_factory=False), *self._declared(name, is_factory=True)]
        keys = {[key for key in path if not key.isdecimal()][-1] for path in paths}
        if types:
            from composer.config.secrets.declarations import secret_keys

            words = set(re.findall(r"[\w-]+", source.text))
            keys |= secret_keys(set(types), set(map(fold, words)))
        return keys

    def _has_tag(self, row: Row) -> bool:
        """Whether any layer has given the row a `!secret` value. Most files have no such tag at all."""
        revisions = [revision for revision in row.history if revision.patch.source.settled]
        nodes = (node for revision in revisions for node in revision.changes.values())
        return bool(revisions) and any(leaf.settled for node in nodes for _, leaf in node.walk())

    def _tagged_paths(self, row: Row) -> set[Folded]:
        """Where any layer has a value that is `!secret` throughout. A list counts as one value."""
        if row not in self._tagged:
            settings = histories(row, ("config",)) if self._has_tag(row) else {}
            self._tagged[row] = {
                spelt
                for path, layers in settings.items()
                if any(layer.node and _is_all_secret(layer.node) for layer in layers)
                for spelt in self._every_spelling(row, path)
            }
        return self._tagged[row]

    def _every_spelling(self, row: Row, path: KeyPath) -> Iterable[Folded]:
        keys = (self.spellings(row, path[:count]) for count in range(2, len(path) + 1))
        return product(["config"], *keys)

    def _types_along(self, row: Row, path: KeyPath) -> Iterator[Sequence[Type]]:
        """The types of the config, and then of each value on the way down a path that starts with `config`."""
        types, node = self._types(row), row.node.child("config")
        for key in path[1:]:
            if (target := node and node.child("_target_")) and isinstance(target.value, str):
                types = [*types, *self._declared(plugin_name(target), is_factory=True)]
            yield types
            types = [child for found in types for child in found.child(key)]
            node = node and node.child(key)
        yield types

    def _types(self, row: Row) -> list[Type]:
        """Those of the row's code, and of any that it has replaced, whose values `explain` still lists."""
        if row not in self._types_by_row:
            self._types_by_row[row] = [
                found
                for revision in row.history
                for field in ("name", "factory")
                if (name := revision.changes.get(field)) and isinstance(name.value, str)
                for found in self._declared(name.value, field == "factory")
            ]
        return self._types_by_row[row]

    def _declared(self, name: str, is_factory: bool) -> Sequence[Type]:
        # Our own plugins give their secret fields names that say so, which a test holds them to.
        if self._composition.is_dsh or name in SHIPPED.plugins:
            return ()
        if (name, is_factory) not in self._types_by_name:
            self._types_by_name[name, is_factory] = self.declarations.config_of(name, is_factory)
        return self._types_by_name[name, is_factory]


def _is_all_secret(node: Node) -> bool:
    return {leaf.settled for _, leaf in node.walk() if type(leaf.value) not in (dict, list)} == {True}


def _folded(path: KeyPath) -> Folded:
    return tuple(fold(str(key)) for key in path)
