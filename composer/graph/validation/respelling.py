"""Turn a value into plain data whose keys are those that its receiver expects."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from types import UnionType
from typing import Any, NamedTuple

from composer.documents import KeyPath, Node
from composer.graph.typing_rules import class_of, holds_secret
from composer.graph.validation.keys import ANYTHING, Entry, Key, Record, Shape


class Written(NamedTuple):
    """A value, and its path in the row's config as the user spelt it."""

    path: KeyPath
    node: Node


class Respelling:
    """`data` is the result. The rest is what was noticed on the way."""

    def __init__(
        self,
        node: Node,
        shape: Shape,
        path: KeyPath = (),
        chosen: dict[tuple[Shape, Node], Shape] | None = None,
    ) -> None:
        self.unknown: list[tuple[Record, Written]] = []
        self.duplicates: list[tuple[Written, Written]] = []
        self.secrets: list[Written] = []
        self._origins: dict[KeyPath, Written] = {}
        """By the path within `data`. A scalar that no record holds is found through what holds it."""
        self.records: dict[KeyPath, Record] = {}
        self._chosen = {} if chosen is None else chosen
        self.data = self._respell(Written(path, node), shape, ())

    def origin(self, at: KeyPath) -> Written | None:
        """Where the value at a path within `data` is written."""
        if at in self._origins or at[:-1] in self.records:
            return self._origins.get(at)
        outer = self._origins.get(at[:-1])
        item = outer and outer.node.child(at[-1])
        return Written((*outer.path, at[-1]), item) if outer and item else None

    def _respell(self, written: Written, shape: Shape, at: KeyPath) -> Any:
        path, node = self._origins[at] = written
        value = node.value
        if type(value) not in (dict, list):
            return value
        shape = self._choose(node, shape)
        if type(value) is dict and isinstance(shape, Record):
            self.records[at] = shape
            return self._record(written, shape, at)
        data = value.copy()
        for key, item in value.items() if type(value) is dict else enumerate(value):
            if type(item.value) in (dict, list):
                inner = shape.item() if type(value) is dict else shape.item_at(key)
                data[key] = self._respell(Written((*path, key), item), inner, (*at, key))
            else:
                data[key] = item.value
        return data

    def _choose(self, node: Node, shape: Shape) -> Shape:
        def attempt(member: Shape) -> tuple[Any, int]:
            trial = Respelling(node, member, (), self._chosen)
            return trial.data, len(trial.unknown)

        # Each choice is kept, or unions within unions would be tried an exponential number of times.
        if (shape, node) not in self._chosen:
            self._chosen[shape, node] = shape.choose(node, attempt)
        return self._chosen[shape, node]

    def _record(self, outer: Written, record: Record, at: KeyPath) -> dict[str, Any]:
        data: dict[str, Any] = {}
        seen: dict[Key, Written] = {}
        for key, spelling, node in record.entries(outer.node):
            written = Written(_path_of(Entry(key, spelling, node), record, outer.path), node)
            if key is None:
                if record.extra != "allow":
                    self.unknown.append((record, written))
                if record.extra != "forbid":  # A validator of the plugin may still want it.
                    data[str(spelling[0])] = self._respell(written, ANYTHING, (*at, *spelling))
            elif key in seen:
                self.duplicates.append((seen[key], written))
            else:
                seen[key] = written
                if node.value is None and _is_section(key):
                    continue  # `providers:` with nothing beneath it.
                if holds_secret(key.annotation):
                    self.secrets.append(written)
                _put(data, key.expected, self._respell(written, key.shape, (*at, *key.expected)))
        return data


def _path_of(entry: Entry, record: Record, outer: KeyPath) -> KeyPath:
    first = str(entry.written[0])
    if entry.key and len(entry.written) == 1 and record.find(first) is None:
        return (*outer, first.partition(".")[0])  # The rest of a dotted key is within the node.
    return (*outer, *entry.written)


def _is_section(key: Key) -> bool:
    if key.is_required or key.default is None:
        return False
    kind = class_of(key.annotation)
    is_collection = kind and issubclass(kind, Mapping | Sequence | Set) and not issubclass(kind, str | bytes)
    return bool(is_collection or (kind and kind is not UnionType and isinstance(key.shape, Record)))


def _put(holder: Any, path: KeyPath, value: Any) -> None:
    """Store a value where an `AliasPath` looks for it."""
    key, *rest = path
    if isinstance(key, int):
        holder.extend([None] * ((key + 1 if key >= 0 else -key) - len(holder)))
    if rest:
        kind = list if isinstance(rest[0], int) else dict
        if not isinstance(holder[key] if isinstance(key, int) else holder.get(key), kind):
            holder[key] = kind()
        _put(holder[key], tuple(rest), value)
    else:
        holder[key] = value
