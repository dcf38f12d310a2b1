"""The rule for secrets, with what only the rows can tell: their types, their tags and their expressions."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from composer.config.rows import Row
from composer.config.secrets.fields import SecretFields
from composer.config.secrets.look import QuickLook
from composer.config.secrets.sharing import ALIAS, REFERENCE, mark_anchored, mark_referred_to
from composer.diagnostics import Secrets, Source, hide_in_text
from composer.diagnostics.secrets.names import WIRING_FIELDS
from composer.diagnostics.secrets.values import is_secret_among, map_scalars, parts_to_hide, without_parts
from composer.documents import Js, KeyPath, Node

if TYPE_CHECKING:
    from composer.config.composition import Composition
    from composer.config.secrets.declarations import Declarations


class RowSecrets(Secrets):
    """A path here is among a row's fields, as in `("config", "login")`. Nothing is looked up until it is needed."""

    def __init__(self, composition: Composition) -> None:
        super().__init__()
        self._composition = composition
        self._own_fields = SecretFields(composition)
        self._sources: list[Source] = []
        self._noted: list[tuple[Row, KeyPath, Any]] = []
        self._learnt = 0
        """How many of `_noted` are among the known texts."""
        self._has_read_rows = False
        self._look = QuickLook()
        self._is_clear: dict[Row, bool] = {}
        """Whether a plain dump shows all of a row. Then only a value that it does not have can be secret."""

    @property
    def declarations(self) -> Declarations:
        return self._own_fields.declarations

    def watch(self, source: Source) -> Source:
        """Take a source that rows are read from, so that the lines quoted from it hide typed secrets too."""
        self._sources.append(source)
        source.find_secret_keys = lambda source: self._fields.keys_in(source, self._rows())
        return source

    def note(self, row: Row, path: KeyPath, value: Any) -> None:
        """Take what an expression gave. If that is secret, it is hidden wherever else it turns up."""
        self._noted.append((row, path, value))

    def mark(self, row: Row, path: KeyPath, value: Any) -> None:
        """Take a value that validation has found to be of a secret type."""
        self._own_fields.mark(row, path[:-1] if isinstance(path[-1], int) else path)
        self._is_clear.clear()
        self.note(row, path, value)

    def is_secret(self, row: Row, path: KeyPath) -> bool:
        """Whether a value at this path would be hidden whole, whatever its shape."""
        return _verdict(self._fields, row, path, row.node.at(path), _is_named_secret(row, path))

    def shown(self, row: Row, path: KeyPath, value: Any) -> Any:
        """A node of any layer, or plain data, as plain data that is safe to show."""
        node = value if isinstance(value, Node) else None
        if row not in self._is_clear:
            self._is_clear[row] = not self.suspects(row)
        is_clear = self._is_clear[row]

        def hidden(value: Any, at: KeyPath, secret: bool) -> Any:
            written = row.node.closest(at).value
            if is_clear and value == written:
                return value
            leaf = node.at(at[len(path) :]) if node else None
            if leaf and leaf.settled is False:
                return value
            parts = parts_to_hide(value, at, _verdict(self._fields, row, at, leaf, secret))
            if value != written and value is not None and not isinstance(value, bool):
                # What a plain dump shows at this very place is not given away by the result.
                spelt = hide_in_text(written) if isinstance(written, str) else ""
                is_computed = type(written) is Js or (type(written) is str and "${" in written)
                copies = self._occurrences(str(value), within_words=is_computed)
                parts += [(start, end) for start, end in copies if str(value)[start:end] not in spelt]
            return without_parts(value, parts)

        return map_scalars(node.plain() if node else value, path, _is_named_secret(row, path), hidden)

    def suspects(self, row: Row) -> list[KeyPath]:
        """Where `shown` could change the row as it is written. For most rows that is nowhere."""
        return [()] if self._fields.may_be_in(row) else self._look.suspects(row.node)

    @cached_property
    def _fields(self) -> SecretFields:
        """With the values that secrets share."""
        fields, composition = self._own_fields, self._composition

        def is_hidden(row: Row, path: KeyPath, leaf: Node) -> bool:
            return _verdict(fields, row, path, leaf, _is_named_secret(row, path))

        if any(re.search(ALIAS, source.text) for source in self._sources):
            mark_anchored(fields, self._rows(), is_hidden)
        if not composition.is_dsh and any(re.search(REFERENCE, source.text) for source in self._sources):
            rows = [row for row in self._rows() if self._look.suspects(row.node) or fields.may_be_in(row)]
            mark_referred_to(fields, rows, is_hidden, composition.by_id)
        return fields

    def _rows(self) -> Iterator[Row]:
        return (row for top in self._composition.rows for row in top.walk() if not row.is_group)

    def _catch_up(self) -> None:
        # Threads log at any time. Two may learn the same value, but none goes on before it is learnt.
        if not self._has_read_rows:
            for row in self._rows():
                for path in self.suspects(row):
                    path = path or ("config",)
                    if path[0] == "config" and (node := row.node.at(path)):
                        self._learn_value(row, path, node)
            self._has_read_rows = True
        count = len(self._noted)
        for noted in self._noted[self._learnt : count]:
            self._learn_value(*noted)
        self._learnt = count

    def _learn_value(self, row: Row, path: KeyPath, value: Any) -> None:
        def learn(value: Any, at: KeyPath, secret: bool) -> None:
            leaf = row.node.closest(at)
            if leaf.settled is not False:
                self._learn_scalar(value, at, _verdict(self._fields, row, at, leaf, secret))

        map_scalars(
            value.plain() if isinstance(value, Node) else value, path, _is_named_secret(row, path), learn
        )


def _verdict(fields: SecretFields, row: Row, path: KeyPath, leaf: Node | None, is_named_secret: bool) -> bool:
    if leaf and leaf.settled is not None:
        return leaf.settled
    if path and path[0] in WIRING_FIELDS:
        return False
    return is_named_secret or fields.includes(row, path)


def _is_named_secret(row: Row, path: KeyPath) -> bool:
    """The verdict of the names along a path, with the values that the row has beside them."""
    node: Node | None = row.node
    secret = False
    for key in path:
        if node and type(node.value) is list and str(key).isdecimal():
            key = int(key)
        secret = is_secret_among(key, secret, partial(_value_in, node))
        node = node and node.child(key)
    return secret


def _value_in(node: Node | None, key: str | int) -> Any:
    child = node and node.child(key)
    return child and child.value
