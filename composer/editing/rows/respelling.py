"""`batch_size`, `batchSize` and a field's aliases are one key. Edits reason in one spelling, and write the file's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from composer.config import Row
from composer.documents import KeyPath, Node
from composer.documents.edits.values import tagged, untagged
from composer.documents.keypath import Index
from composer.graph import Plan


class Respeller:
    """The keys of one row's config, as its plugin or factory knows them."""

    def __init__(self, plan: Plan, row: Row | None) -> None:
        self._plan = plan
        self._row = row
        self._usual: dict[KeyPath, str] = {}
        self._typed: dict[KeyPath, str] = {}

    def path(self, path: Sequence[str]) -> tuple[str, ...]:
        """The usual spelling of a path that the user has typed."""
        usual: tuple[str, ...] = ()
        for key in path:
            usual = (*usual, key if type(key) is Index else self.key(usual, key))
            self._typed[usual] = key
        return usual

    def key(self, parent: KeyPath, key: str) -> str:
        """The usual spelling of a key beneath a path that is spelt as usual."""
        path = (*map(str, parent), key)
        if path not in self._usual:
            usual = self._plan.key_path(self._row, path) if self._row else path
            self._usual[path] = str(usual[-1]) if len(usual) == len(path) else key
        return self._usual[path]

    def node(self, node: Node, path: KeyPath = ()) -> Node:
        value = node.value
        if type(value) is dict:
            usual = {key: self.key(path, key) for key in value}
            value = {usual[key]: self.node(item, (*path, usual[key])) for key, item in value.items()}
        elif type(value) is list:
            value = [self.node(item, (*path, index)) for index, item in enumerate(value)]
        else:
            return node
        return Node(value, node.source, node.mark, node.key_mark, node.tag)

    def row(self, row: Row) -> Row:
        return row.respelt(self.node)

    def written_key(self, node: Node | None, parent: KeyPath, key: str) -> str | None:
        """How a mapping, found at `parent`, spells the key, if it has it."""
        keys = node.value if node and type(node.value) is dict else ()
        return key if key in keys else next((own for own in keys if self.key(parent, own) == key), None)

    def for_writing(self, data: Any, models: Sequence[Node | None], path: KeyPath = ()) -> Any:
        """The data with each key spelt as in the first of `models` that has it, else as the user typed it."""
        tag, value = untagged(data)
        if isinstance(value, list):
            value = [
                self.for_writing(
                    item, [model and model.child(index) for model in models], (*path, str(index))
                )
                for index, item in enumerate(value)
            ]
        elif isinstance(value, dict):
            respelt = {}
            for key, item in value.items():
                spelt = [self.written_key(model, path, key) for model in models]
                inner = [
                    model.child(own) if model and own else None
                    for model, own in zip(models, spelt, strict=True)
                ]
                chosen = next(filter(None, spelt), self._typed.get((*path, key), key))
                # An equal key may still be a `QuotedNumber`.
                respelt[key if chosen == key else chosen] = self.for_writing(item, inner, (*path, key))
            value = respelt
        return tagged(tag, value)
