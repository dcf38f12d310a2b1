"""The keys of a row's config that can be known without running its plugin's code."""

from __future__ import annotations

from typing import NamedTuple

from composer.config import Composition, Row
from composer.config.secrets.declarations import Field, MappingOf, Record, Type
from composer.documents import KeyPath, camel, fold


class KnownKey(NamedTuple):
    holds_keys: bool
    field: Field | None
    """Where the plugin's source declares it."""


def known_keys(composition: Composition, row: Row, path: KeyPath) -> dict[str, KnownKey]:
    """The keys of the mapping at a path of the config, which the source declares or a layer sets."""
    if row.is_group:
        return {}
    keys = {}
    types = [] if composition.is_dsh else composition.secrets.declarations.config_of(row.name, row.is_factory)
    for key in path:
        types = [child for found in types for child in found.child(key)]
    for found in types:
        for field in found.fields if isinstance(found, Record) else ():
            if not field.name.startswith(("_", "model_config")):
                key = next(iter(field.aliases), field.name if row.is_factory else camel(field.name))
                keys[key] = KnownKey(any(map(_has_keys, found.child(key))), field)
    node, declared = row.config.at(path), set(map(fold, keys))
    for key, item in node.value.items() if node and type(node.value) is dict else ():
        if fold(key) not in declared:
            keys[key] = KnownKey(type(item.value) is dict, None)
    return keys


def declared_field(composition: Composition, row: Row, path: KeyPath) -> Field | None:
    """The field that the last key of a path stands for, in any of its spellings."""
    for key, known in known_keys(composition, row, path[:-1]).items():
        if known.field and fold(str(path[-1])) in (fold(key), fold(known.field.name)):
            return known.field
    return None


def _has_keys(kind: Type) -> bool:
    return isinstance(kind, MappingOf) or (isinstance(kind, Record) and bool(kind.fields))
