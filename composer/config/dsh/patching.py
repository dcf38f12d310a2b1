"""dsh's patch language: every key replaces the row's value whole."""

from __future__ import annotations

from typing import Any

from composer.config.layers import Kind
from composer.config.rows import Revision, Row, RowIndex
from composer.diagnostics import ComposerError, Diagnostic, Place, absolute, suggest
from composer.documents import Js, Node, join_path

_FIELDS = ("id", "name", "config", "disabled", "inject", "group", "isolate", "intercept")


class DshPatcher(RowIndex):
    """With `audit`, also reports what dsh passes over in silence."""

    def __init__(self, diagnostics: list[Diagnostic], audit: bool) -> None:
        super().__init__(diagnostics)
        self.audit = audit
        self._aliases: dict[int, Row] = {}

    def patch(self, patch: Node) -> None:
        fields = patch.value
        inserts = "insert" in fields and fields["insert"].value is not None
        row = None
        if row_id := _identity(fields.get("id")):
            if (row := self.by_id.get(row_id)) is None:
                self.warn_unmatched(str(fields["id"].plain()), fields["id"].place)
                return
        elif not inserts:
            unknown = next((key for key in fields if key not in (*_FIELDS, "insert")), "")
            fix = suggest(unknown, ["insert", "id"], "add `id: my-row`; a new row goes under `- insert:`")
            self.warn("this patch has no `id`, so it changes no row", patch.place, fix, code="no-id")
            return
        if row and row.removed_by:
            message = f'row "{row.id}" is gone, so this patch does nothing'
            self._note(message, patch.place, "delete it", ("its group is replaced", row.removed_by.place))
        elif inserts:
            self.apply_insert(patch, row)
            for key in sorted(fields.keys() - {"id", "insert"}):
                self._note(
                    f"dsh ignores `{key}` beside `insert`", fields[key].key_place, "give it its own patch"
                )
        elif row and ("name" not in fields or self.passes_guard(row, fields["name"], fields["name"].plain())):
            self._update(row, patch)

    def insert(self, node: Node, parent: Row | None) -> None:
        self._add(node, parent, addressable=True)

    def finish(self) -> list[Row]:
        for row in self.rows:
            _gather(row)
        return self.rows

    def apply(self, root: Node | None, kind: Kind) -> None:
        self._aliases.clear()
        super().apply(root, kind)

    def _add(self, node: Node, parent: Row | None, addressable: bool) -> None:
        siblings = parent.children if parent else self.rows
        if node.value is None and addressable:
            raise ComposerError("this row is empty", node.place, "delete the `-`", code="invalid-row")
        fields = node.value if type(node.value) is dict else {}
        # A row that an alias inserts twice is one object to dsh: a patch changes both.
        if fields and (twin := self._aliases.get(id(fields))):
            siblings.append(twin)
            return
        row_id = _identity(fields.get("id"))
        row = self._aliases[id(fields)] = Row(str(row_id or ""), node, self.kind, parent)
        siblings.append(row)
        name = fields.get("name")
        if addressable and name and type(name.value) is str and name.value.startswith(("./", "../", "/")):
            url = _file_url(name.value, name)
            row.set_fields({**fields, "name": name.holding(url)})
        if self.audit:
            self._audit_fields(fields)
            if addressable and (earlier := self.by_id.get(row_id)):
                message = f'two rows have the id "{row.id}"; dsh keeps both, and patches reach only this one'
                self.warn(
                    message,
                    row.place,
                    "rename or drop one",
                    ("the first is inserted", earlier.place),
                    code="duplicate-id",
                    subject=row.id,
                )
        if row_id and addressable:
            self.by_id[row_id] = row
        if "group" in fields:
            self._adopt(row, addressable)

    def _adopt(self, row: Row, addressable: bool) -> None:
        if row.is_group and type(row.config.value) is list:
            for child in row.config.value:
                self._add(child, row, addressable)

    def _update(self, row: Row, patch: Node) -> None:
        changes = {key: node for key, node in patch.value.items() if key not in ("id", "name", "insert")}
        before = row.fields
        if self.audit:
            self._audit_fields(changes)
            if "config" in changes and "config" in before:
                self._audit_dropped(row, before["config"], changes["config"])
        if any(key not in before or not _same(before[key], node) for key, node in changes.items()):
            row.touch(patch)
        row.set_fields(before | changes)
        row.history.append(Revision(patch, self.kind, changes, replaces=True))
        if "config" in changes:
            for old in [inner for child in row.children for inner in child.walk()]:
                old.removed_by = changes["config"]
            row.children = []
        if not row.children:
            self._adopt(row, addressable=False)

    def _audit_fields(self, fields: dict[str, Node]) -> None:
        for key, node in fields.items():
            if key not in _FIELDS:
                fix = "dsh cannot remove rows; write `disabled: true`" if key == "remove" else None
                fix = fix or suggest(key, _FIELDS, "a plugin's settings go under `config:`")
                self.warn(
                    f'dsh copies the unknown field "{key}" onto the row and ignores it',
                    node.key_place,
                    fix,
                    code="unknown-field",
                    subject=key,
                )
            elif key == "disabled" and type(node.value) is str and node.value:
                self.warn(
                    "to dsh any text here means disabled",
                    node.place,
                    "write true or false",
                    code="invalid-field",
                    subject=key,
                )

    def _audit_dropped(self, row: Row, old: Node, new: Node) -> None:
        if type(old.value) is not dict or type(new.value) is Js:
            return
        dropped = [
            (f"`{join_path(path)}` was set", leaf.key_place)
            for path, leaf in old.leaves()
            if path and new.at(path) is None and type(new.closest(path).value) is not Js
        ]
        if dropped:
            message = f'dsh replaces the whole config of "{row.id}", and so drops keys'
            self.warn(
                message,
                new.key_place,
                "repeat here the keys that you want to keep",
                *dropped,
                code="dsh-drops-keys",
                subject=row.id,
            )

    def _note(self, message: str, place: Place, fix: str, *related: tuple[str, Place | None]) -> None:
        if self.audit:
            self.warn(message, place, fix, *related, code="dsh-ignores")


def _identity(node: Node | None) -> Any:
    """An id as a JavaScript Map key: 1 is not "1", and an object equals only itself."""
    if node is None:
        return None
    return node if type(node.value) in (dict, list, Js) else node.value


def _same(old: Node, new: Node) -> bool:
    """Equal as dsh compares them for its headings: the order of keys counts."""
    if type(old.value) is dict and type(new.value) is dict:
        return list(old.value) == list(new.value) and all(map(_same, old.value.values(), new.value.values()))
    return repr(old.plain()) == repr(new.plain())


def _file_url(path: str, node: Node) -> str:
    from urllib.parse import quote

    target = absolute(path, node.source.path and node.source.path.parent).as_posix()
    return "file:///" + quote(target.lstrip("/"), safe="/:@!$&'()*+,;=")


def _gather(row: Row) -> None:
    if row.children:
        for child in row.children:
            _gather(child)
        children = row.config.holding([child.node for child in row.children])
        row.set_fields({**row.fields, "config": children})
