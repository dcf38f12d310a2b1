"""composer's patch language."""

from __future__ import annotations

import re

from composer.config.patches.fields import (
    PATCH_FIELDS,
    PATCHABLE,
    REPLACE_FIELDS,
    ROW_FIELDS,
    check_belonging,
    check_fields,
    default_id,
    plugin_name,
)
from composer.config.patches.merge import APPEND, OVERRIDE, RESET, leads_into_list, merge, nest, tagged
from composer.config.patches.slips import misspelt_value
from composer.config.rows import Revision, Row, RowIndex
from composer.diagnostics import ComposerError, Diagnostic, did_you_mean
from composer.documents import Node
from composer.documents.keypath import Assignment, Index
from composer.documents.nodes import Position
from composer.shipped import SHIPPED

_MAX_GROUP_DEPTH = 16
_MAX_SEARCHED_LAYERS = 100


class Patcher(RowIndex):
    how_to_replace = "write `replace: {name: ...}` or `replace: {factory: ...}`"

    def __init__(self, diagnostics: list[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.settings: dict[str, Node] = {}
        self._strays: list[tuple[str, Node]] = []
        """What the home's files say about rows that this profile lacks."""
        self._unmerged: dict[Row, list[Node]] = {}
        """The patches to each row's config. They are merged together, when the result is needed."""

    def patch(self, patch: Node) -> None:
        fields = check_fields(patch, PATCH_FIELDS, self.diagnostics)
        row = None
        if "id" in fields:
            if (row := self._find(fields["id"].value, fields["id"])) is None:
                return
            guard = fields.get("name") or fields.get("factory")
            if guard and not self.passes_guard(row, guard, plugin_name(guard)):
                return
        if "insert" in fields and fields["insert"].value is not None:
            self.apply_insert(patch, row)
        if row:
            self._update(row, patch, fields)
        elif fields.keys() - {"insert"}:
            stray = next(node for key, node in fields.items() if key != "insert")
            fix = "add `id: my-row`; a new row goes under `- insert:`, indented"
            self.warn("this patch has no `id`, so it changes no row", stray.key_place, fix, code="no-id")

    def insert(self, node: Node, parent: Row | None) -> None:
        if type(node.value) is not dict:
            fix = "write `{id: my-row, name: ./plugin.py}`"
            raise ComposerError(
                f"a row is a mapping, and this is {node.kind}", node.place, fix, code="invalid-row"
            )
        if self.kind == "rows" and "insert" in node.value:
            fix = "pass it with --patch; a profile file lists rows without `insert`"
            raise ComposerError(
                "this is a patch file, not a list of rows", node.place, fix, code="invalid-row"
            )
        if parent and len(list(parent.lineage())) >= _MAX_GROUP_DEPTH:
            raise ComposerError(
                f"groups nest deeper than the limit of {_MAX_GROUP_DEPTH}",
                node.place,
                "flatten them",
                code="limit",
            )
        fields = check_fields(node, ROW_FIELDS, self.diagnostics)
        is_group = "group" in fields and fields["group"].value
        check_belonging(fields, is_group, "factory" in fields)
        if (name := _anchor_name(fields)) and "id" not in fields:
            fields = {"id": name.holding(default_id(name.value, "factory" in fields)), **fields}
        if "id" not in fields or not (name or is_group):
            missing, fix = ("id", "add `id: my-group`") if is_group else ("name", self._name_fix)
            raise ComposerError(f"this row has no `{missing}`", node.place, fix, code="invalid-row")
        children = fields.pop("config", None) if is_group else None
        node = node.holding(fields)
        if node.source.has_patch_tags:
            node = merge(node) or node
        row = Row(fields["id"].value, node, self.kind, parent)
        if earlier := self.by_id.get(row.id):
            self._supersede(earlier, row)
        self.by_id[row.id] = row
        (parent.children if parent else self.rows).append(row)
        if children:
            self._set_children(row, children)
        if row.id in self.settings:
            self._apply_section(row, self.settings[row.id])

    def apply_settings(self, root: Node | None) -> None:
        """Apply `settings.yaml`. Its sections also reach rows that later layers insert."""
        if root is None or root.value is None:
            return
        if type(root.value) is not dict:
            fix = "write `my-row:` with its config beneath; patches belong in cordis.patch.yml"
            raise ComposerError(
                f"settings are a mapping of row ids, not {root.kind}",
                root.place,
                fix,
                code="invalid-settings",
            )
        self.settings = root.value
        for row_id, section in self.settings.items():
            try:
                if row := self.by_id.get(row_id):
                    self._apply_section(row, section)
                else:
                    self._strays.append((row_id, section))
            except ComposerError as error:
                self.diagnostics += error.diagnostics

    def assign(self, assignment: Assignment) -> None:
        """Apply one `--set`."""
        self.kind = "set"
        row_id, path, value = assignment
        whole = Node(row_id, value.source, Position())
        if row := self._find(row_id, whole):
            layers = [row.config, *self._unmerged.get(row, ())]
            if row.name == "values":
                self.diagnostics += misspelt_value(layers, assignment)
            # `nest` needs a list's other items. Merging now and then keeps the search for one short.
            may_pick_item = Index in map(type, path) or any(leads_into_list(layer, path) for layer in layers)
            if may_pick_item or len(layers) > _MAX_SEARCHED_LAYERS:
                self._merge_config(row)
            self._update(row, value, {"config": nest(row.config, path, value)})

    def finish(self) -> list[Row]:
        for row in list(self._unmerged):
            self._merge_config(row)
        for row_id, node in self._strays:
            if row_id not in self.by_id and row_id not in self.removed and (match := self._misspelt(row_id)):
                self.warn(
                    f'no row has the id "{row_id}"',
                    node.key_place,
                    did_you_mean(row_id, match),
                    code="no-such-row",
                    subject=row_id,
                )
        return _living(self.rows)

    @property
    def _name_fix(self) -> str:
        other = "to change an existing row, move this out of `insert`"
        if self.kind == "rows":
            other = "if this file holds patches, pass it with --patch"
        return f"add `name: ./plugin.py` or `factory: module:Class`; {other}"

    def _find(self, row_id: str, node: Node) -> Row | None:
        row = self.by_id.get(row_id)
        if row is None and self.kind == "home":
            self._strays.append((row_id, Node(row_id, node.source, node.mark)))
        elif row is None:
            self.warn_unmatched(row_id, node.place)
        return row

    def _misspelt(self, row_id: str) -> str | None:
        """The id that was meant, unless this one plausibly belongs to another profile."""
        match = self.speller.nearest(row_id, self.by_id, 0.8)
        if match is None or re.sub(r"\d", "", match) == re.sub(r"\d", "", row_id):
            return None
        return match if row_id not in SHIPPED.plugins or self.by_id[match].name == row_id else None

    def _apply_section(self, row: Row, section: Node) -> None:
        kind, self.kind = self.kind, "settings"
        try:
            self._update(
                row, section, check_fields(section.holding({"config": section}), ROW_FIELDS, self.diagnostics)
            )
        finally:
            self.kind = kind

    def _update(self, row: Row, patch: Node, given: dict[str, Node]) -> None:
        if "remove" in given and given["remove"].value:
            self._remove(row, patch)
            return
        changes = {key: node for key, node in given.items() if key in PATCHABLE}
        if replacement := given.get("replace"):
            check_belonging({"replace": replacement}, row.is_group, row.is_factory)
            self._replace(row, patch, replacement)
        check_belonging(changes, row.is_group, row.is_factory)
        if "inject" in changes:
            changes["inject"] = _in_one_form(row.fields.get("inject"), changes["inject"])
        if config := changes.get("config"):
            if row.is_group:
                self._set_children(row, changes.pop("config"))
                row.touch(patch)
            elif config.value is None and not config.tag:
                del changes["config"]
        if changes:
            self._revise(row, Revision(patch, self.kind, changes))
        if operations := given.get("jsonpatch"):
            self._apply_operations(row, patch, operations)

    def _replace(self, row: Row, patch: Node, replacement: Node) -> None:
        """Swap the implementation. Whether the row is `disabled` or `required` stays, unless it is given."""
        given = check_fields(replacement, REPLACE_FIELDS, self.diagnostics)
        check_belonging(given, False, "factory" in given)
        if not _anchor_name(given):
            fix = "add `name` or `factory`; to replace only the config, write `config: !override {...}`"
            raise ComposerError(
                "`replace` names no plugin or factory", replacement.place, fix, code="invalid-field"
            )
        gone = tagged(replacement.holding(None), RESET)
        self._merge_config(row)
        dropped = {key: gone for key in row.fields if key not in ("id", "group", "disabled", "required")}
        revision = Revision(patch, self.kind, dropped | given, replaces=True)
        for key, node in revision.changes.items():
            _set_field(row, key, merge(node))
        row.history.append(revision)
        row.touch(patch)

    def _revise(self, row: Row, revision: Revision) -> None:
        for key, change in revision.changes.items():
            if key == "config":
                self._unmerged.setdefault(row, []).append(change)
            else:
                _set_field(row, key, merge(row.fields.get(key), change))
        row.history.append(revision)
        row.touch(revision.patch)

    def _merge_config(self, row: Row) -> None:
        if changes := self._unmerged.pop(row, None):
            _set_field(row, "config", merge(row.fields.get("config"), *changes, faults=self.diagnostics))

    def _apply_operations(self, row: Row, patch: Node, operations: Node) -> None:
        from composer.config.patches.json_patch import apply_json_patch

        if row.is_group:
            message = "`jsonpatch` cannot edit a group"
            raise ComposerError(message, operations.key_place, "patch its rows by id", code="jsonpatch")
        self._merge_config(row)
        # If one operation fails, none applies.
        for step in list(apply_json_patch(row.fields.get("config") or patch.holding({}), operations)):
            _set_field(row, "config", step.config)
            row.history.append(Revision(patch, self.kind, {"config": step.change}, operation=step.operation))
            row.touch(patch)

    def _set_children(self, group: Row, rows: Node) -> None:
        if rows.value is None and not rows.tag:
            return
        if rows.value is not None and type(rows.value) is not list:
            message = f"a group's `config` is a list of rows, not {rows.kind}"
            raise ComposerError(message, rows.place, "patch its rows by their own ids", code="invalid-row")
        if rows.tag != APPEND:
            for child in group.children:
                self._remove(child, rows)
            group.children = []
        self.insert_each(rows.value or (), group)

    def _supersede(self, earlier: Row, row: Row) -> None:
        if earlier in row.lineage():
            fix = "give it an id of its own"
            raise ComposerError(
                f'"{row.id}" is already the id of the group around this row',
                row.place,
                fix,
                code="duplicate-id",
                subject=row.id,
            )
        fix = f"to change the first row, write a patch (`- id: {row.id}`) instead; or rename one"
        message = f'two rows have the id "{row.id}"; only this later one runs'
        self.warn(
            message,
            row.place,
            fix,
            ("the first is inserted", earlier.place),
            code="duplicate-id",
            subject=row.id,
        )
        self._remove(earlier, row.node)

    def _remove(self, row: Row, cause: Node) -> None:
        for gone in list(row.walk()):
            gone.removed_by = cause
            self.removed[gone.id] = self.by_id.pop(gone.id)
        row.touch(cause)


def _anchor_name(fields: dict[str, Node]) -> Node | None:
    """Make a path in `name` or `factory` absolute, and return that field."""
    if "name" in fields and "factory" in fields:
        fix = "keep `name` for a plugin, or `factory` for an ordinary class or function; a row's own name is its `id`"
        raise ComposerError(
            "a row has `name` or `factory`, not both", fields["name"].key_place, fix, code="invalid-row"
        )
    key = "factory" if "factory" in fields else "name"
    if (node := fields.get(key)) and (name := plugin_name(node)) != node.value:
        fields[key] = node.holding(name)
    return fields.get(key)


def _in_one_form(old: Node | None, new: Node) -> Node:
    """Where one layer's `inject` is a list and the next one's a mapping, or the reverse, both hold."""
    if old is None or new.tag in (OVERRIDE, RESET) or {type(old.value), type(new.value)} != {list, dict}:
        return new
    listed, mapping = (old.value, new.value) if type(old.value) is list else (new.value, {})
    kept = old.value if type(old.value) is dict else {}
    return new.holding({name.value: name for name in listed if name.value not in kept} | mapping)


def _set_field(row: Row, key: str, node: Node | None) -> None:
    fields = dict(row.fields)
    if node:
        fields[key] = node
    else:
        fields.pop(key, None)
    row.set_fields(fields)


def _living(rows: list[Row]) -> list[Row]:
    living = [row for row in rows if row.removed_by is None]
    for row in living:
        if row.is_group:
            row.children = _living(row.children)
            children = row.node.holding([child.node for child in row.children])
            row.set_fields({**row.fields, "config": children})
    return living
