"""Find the values that a secret shares, through an anchor or a `${...}`. They are as secret as it is."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from composer.config.expressions.references import mentioned_paths
from composer.config.rows import Row
from composer.config.secrets.fields import SecretFields
from composer.diagnostics.secrets.shapes import secret_parts
from composer.documents import KeyPath, Node, fold
from composer.documents.reader import MAX_DEPTH

ALIAS = r"\*(?<=[\s\[,{]\*)\S"
REFERENCE = r"\$\{(?!oc\.env:|file:|home:)"
"""What a file must hold for an expression in it to refer to a row."""
IsSecret = Callable[[Row, KeyPath, Node], bool]
"""Whether the scalar at a path among a row's fields is hidden whole."""

_ONE_REFERENCE = r"\$\{[^{}:$]+\}"
_EXPRESSION = r"\$\{(?:[^{}]|\{[^{}]*\})*+\}"
_SOURCE = rf"\$\{{(?:(?:file|home):(?:{_EXPRESSION}|[^{{}}])*+|oc\.env:(?:{_EXPRESSION}|[^{{}},])*+)"
"""The name of a file or a variable only says where a secret is kept, even if a reference gives it."""
_COMPUTED_KEY = rf"(\$\{{(?:oc\.select:)?)((?:[\w.\[\]-]|{_EXPRESSION})++)(?=[,}}])"
_ANY_KEY = "*"
"""It takes the place of a key that is computed, as in `${passwords.${.stage}}`."""


def mark_anchored(fields: SecretFields, rows: Iterable[Row], is_secret: IsSecret) -> None:
    """An alias has the place of its anchor, so `password: *word` leads to each other use of that word."""
    uses: dict[object, list[tuple[Row, KeyPath, Node]]] = {}
    for row in rows:
        for path, leaf in _scalars(row.config, ("config",)):
            uses.setdefault((leaf.place, leaf.value), []).append((row, path, leaf))
    for shared in uses.values():
        if len(shared) > 1 and any(is_secret(*use) for use in shared):
            for row, path, _ in shared:
                fields.mark(row, path)


def mark_referred_to(
    fields: SecretFields, rows: Iterable[Row], is_secret: IsSecret, by_id: Mapping[str, Row]
) -> None:
    """`password: ${values.word}` makes that word a secret, and whatever it refers to in turn."""
    targets = _Targets(fields, by_id)
    pending: list[tuple[Row, KeyPath, Node]] = [(row, ("config",), row.config) for row in rows]
    for row, start, node in pending:
        for path, leaf in _scalars(node, start):
            if type(leaf.value) is not str or "${" not in leaf.value or leaf.settled is False:
                continue
            for part in _secret_expressions(leaf.value, is_secret(row, path, leaf)):
                for keys in mentioned_paths(part, row, path[1:]):
                    pending += [target for target in targets.of(keys) if fields.mark(*target[:2])]


def _secret_expressions(text: str, is_secret: bool) -> list[str]:
    """The parts of a text whose references give a secret. In a URL these do not include the host."""
    spans = [(0, len(text))] if is_secret and "://" not in text else secret_parts(text)
    parts = (text[start:end] for start, end in spans)
    return [re.sub(_SOURCE, "", re.sub(_COMPUTED_KEY, _with_any_key, part)) for part in parts]


def _with_any_key(path: re.Match[str]) -> str:
    return path[1] + re.sub(_EXPRESSION, _ANY_KEY, path[2])


class _Targets:
    """Finds each value that a reference may mean. Only the rows' code could say for sure, and a dump imports none."""

    def __init__(self, fields: SecretFields, by_id: Mapping[str, Row]) -> None:
        self._fields = fields
        self._by_id = by_id
        self._keys_by_fold: dict[Node, dict[str, list[str]]] = {}

    def of(self, keys: KeyPath) -> Iterator[tuple[Row, KeyPath, Node]]:
        pending, seen = self._starts(keys), set()
        for row, path, node, rest in pending:
            if (row, path, rest) in seen or len(rest) > MAX_DEPTH:
                continue
            seen.add((row, path, rest))
            if not rest:
                yield row, path, node
            elif type(node.value) in (dict, list):
                inner = self._keys_in(node, row, (*path, rest[0]))
                pending += [(row, (*path, key), node.value[key], rest[1:]) for key in inner]
            elif type(node.value) is str and re.fullmatch(_ONE_REFERENCE, node.value):
                for onward in mentioned_paths(node.value, row, path[1:]):
                    pending += self._starts((*onward, *rest))

    def _starts(self, keys: KeyPath) -> list[tuple[Row, KeyPath, Node, KeyPath]]:
        ids = self._by_id if keys[0] == _ANY_KEY else [str(keys[0])]
        return [(row, ("config",), row.config, keys[1:]) for row in map(self._by_id.get, ids) if row]

    def _keys_in(self, holder: Node, row: Row, path: KeyPath) -> Iterable[str | int]:
        """Those of a list or a mapping that the last key of a path may stand for."""
        key, items = str(path[-1]), holder.value
        if key == _ANY_KEY:
            return list(items) if type(items) is dict else range(len(items))
        if type(items) is list:
            is_index = re.fullmatch(r"-?[0-9]{1,9}", key) and -len(items) <= int(key) < len(items)
            return [int(key) % len(items)] if is_index else []
        if holder not in self._keys_by_fold:
            self._keys_by_fold[holder] = {}
            for written in items:
                self._keys_by_fold[holder].setdefault(fold(written), []).append(written)
        by_fold = self._keys_by_fold[holder]
        return [written for spelt in self._fields.spellings(row, path) for written in by_fold.get(spelt, ())]


def _scalars(node: Node, start: KeyPath) -> Iterator[tuple[KeyPath, Node]]:
    return ((path, leaf) for path, leaf in node.walk(start) if type(leaf.value) not in (dict, list))
