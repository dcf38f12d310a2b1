"""Rows, and the index that patches find them in. Both dialects build on it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from composer.config.layers import Kind
from composer.config.patches.merge import merge
from composer.diagnostics import ComposerError, Diagnostic, Place, Speller, warning
from composer.documents import Node, join_path


class Revision(NamedTuple):
    """What one patch, or the insertion, gave a row. It holds the patch's own nodes, and no copy of the row."""

    patch: Node
    kind: Kind
    changes: dict[str, Node]
    """Each field that it gives, as written."""
    replaces: bool = False
    """Whether each of them replaces the whole field, where a mapping would merge."""
    operation: Node | None = None
    """The `jsonpatch` operation that it stands for."""

    def at(self, path: Iterable[str | int]) -> Node | None:
        """What it gives at a path such as `("config", "roots")`."""
        return self.patch.holding(self.changes).at(path)


class Row:
    """One entry of the composition: a plugin with its config, or a group of rows."""

    __slots__ = ("children", "fields", "history", "id", "node", "parent", "patched_by", "removed_by")

    def __init__(self, row_id: str, node: Node, kind: Kind, parent: Row | None) -> None:
        self.id = row_id
        self.node = node
        self.fields: dict[str, Node] = node.value if type(node.value) is dict else {}
        self.parent = parent
        self.children: list[Row] = []
        self.history = [Revision(node, kind, self.fields)]
        """The row as inserted, then each patch to it."""
        self.patched_by: dict[str, None] = {}
        """The layers that changed this row or a row in it."""
        self.removed_by: Node | None = None

    @property
    def name(self) -> str:
        """Its plugin or its factory."""
        node = self.fields.get("name") or self.fields.get("factory")
        return str(node.plain() or "") if node else ""

    @property
    def name_node(self) -> Node:
        return self.fields.get("name") or self.fields.get("factory") or self.node

    @property
    def replaced_at(self) -> Place | None:
        """Where a `replace` gave it its present plugin or factory."""
        is_replaced = any("name" in later.changes or "factory" in later.changes for later in self.history[1:])
        return self.name_node.place if is_replaced else None

    @property
    def is_factory(self) -> bool:
        return "factory" in self.fields

    @property
    def is_group(self) -> bool:
        return "group" in self.fields and bool(self.fields["group"].value)

    @property
    def config(self) -> Node:
        """The config as written; an empty mapping at the row's place if it has none."""
        return self.fields.get("config") or self.node.holding({})

    @property
    def place(self) -> Place:
        return self.node.place

    def get(self, field: str) -> Any:
        node = self.fields.get(field)
        return node and node.plain()

    def set_fields(self, fields: dict[str, Node]) -> None:
        """The row's earlier node stays as it was."""
        self.node, self.fields = self.node.holding(fields), fields

    def fields_after(self, count: int) -> dict[str, Node]:
        """The fields as the first `count` revisions left them."""
        if count >= len(self.history):
            return self.fields
        names = {name: None for revision in self.history[:count] for name in revision.changes}
        return {name: node for name in names if (node := merge(*self._layers(name, count), faults=[]))}

    def respelt(self, respell: Callable[[Node], Node]) -> Row:
        """The row merged anew, after `respell` has renamed the keys of each layer's config, oldest first.

        It must keep the tags. If it changes nothing, the result is this very row.
        """
        history = []
        # What a `replace` has dropped was meant for another plugin.
        first = max(at for at, revision in enumerate(self.history) if revision.replaces or not at)
        for at, revision in enumerate(self.history):
            config = revision.changes.get("config")
            if at >= first and config and (renamed := respell(config)) is not config:
                revision = revision._replace(changes={**revision.changes, "config": renamed})
            history.append(revision)
        if all(new is old for new, old in zip(history, self.history, strict=True)):
            return self
        row = Row(self.id, self.node, history[0].kind, self.parent)
        row.history, row.patched_by = history, self.patched_by
        config = merge(*row._layers("config", len(history)), faults=[]) or self.node.holding({})
        row.set_fields({**self.fields, "config": config})
        return row

    def _layers(self, field: str, count: int) -> list[Node]:
        layers: list[Node] = []
        for revision in self.history[:count]:
            if node := revision.changes.get(field):
                if revision.replaces:
                    layers.clear()
                layers.append(node)
        return layers

    def walk(self) -> Iterator[Row]:
        """This row and those in it, in order."""
        if self.removed_by is None:
            yield self
            for child in self.children:
                yield from child.walk()

    def lineage(self) -> Iterator[Row]:
        """This row and the groups around it, from the inside out."""
        row: Row | None = self
        while row:
            yield row
            row = row.parent

    def touch(self, patch: Node) -> None:
        for row in self.lineage():
            if patch.source is not row.node.source:
                row.patched_by[patch.source.label] = None


def how_to_write_dotted(start: str, ids: Iterable[str]) -> str | None:
    """A plugin's row takes its module's name as its id, and a path such as `shop.reports.key` splits that."""
    meant = next((row_id for row_id in ids if row_id.startswith(f"{start}.")), None)
    return meant and f"before a key, write the id \"{meant}\" as '{join_path([meant])}'"


class RowIndex(ABC):
    """Applies patch files in order. A dialect says what inserting and updating mean."""

    how_to_replace = "insert a new row"

    def __init__(self, diagnostics: list[Diagnostic]) -> None:
        self.diagnostics = diagnostics
        self.rows: list[Row] = []
        self.by_id: dict[Any, Row] = {}
        self.removed: dict[str, Row] = {}
        self.kind: Kind = "bundle"
        self.speller = Speller()

    def apply(self, root: Node | None, kind: Kind) -> None:
        """Apply one file. A faulty entry is reported, and the rest still apply."""
        self.kind = kind
        if root is None or root.value is None:
            return
        if type(root.value) is not list:
            what = "rows" if kind == "rows" else "patches"
            fix = "start each entry with `- `, as in `- id: my-row`"
            raise ComposerError(
                f"this file must be a list of {what}, and it is {root.kind}",
                root.place,
                fix,
                code="invalid-patch",
            )
        for entry in root.value:
            try:
                if kind == "rows":
                    self.insert(entry, None)
                elif type(entry.value) is dict:
                    self.patch(entry)
                else:
                    fix = "write `- id: my-row` or `- insert:`, with a space after the colon"
                    raise ComposerError(
                        f"a patch is a mapping, and this is {entry.kind}",
                        entry.place,
                        fix,
                        code="invalid-patch",
                    )
            except ComposerError as error:
                self.diagnostics += error.diagnostics

    @abstractmethod
    def patch(self, patch: Node) -> None: ...

    @abstractmethod
    def insert(self, node: Node, parent: Row | None) -> None: ...

    @abstractmethod
    def finish(self) -> list[Row]:
        """The final top-level rows, each group's `config` listing its final children."""

    def apply_insert(self, patch: Node, group: Row | None) -> None:
        rows = patch.value["insert"]
        if type(rows.value) is not list:
            fix = "start each row with `- `, as in `insert: [{id: my-row, name: ./plugin.py}]`"
            raise ComposerError(
                f"`insert` takes a list of rows, not {rows.kind}", rows.place, fix, code="invalid-patch"
            )
        if group and not group.is_group:
            message = f'row "{group.id}" is not a group, so nothing is inserted'
            self.warn(
                message,
                patch.value["id"].place,
                "remove `id` to insert at the top level",
                code="not-a-group",
                subject=group.id,
            )
            return
        self.insert_each(rows.value, group)
        if group and rows.value:
            group.touch(patch)

    def insert_each(self, nodes: Iterable[Node], group: Row | None) -> None:
        """A faulty row is reported, and the rest are still inserted."""
        for node in nodes:
            try:
                self.insert(node, group)
            except ComposerError as error:
                self.diagnostics += error.diagnostics

    def passes_guard(self, row: Row, guard: Node, name: Any) -> bool:
        if not name or name in (row.get("name"), row.get("factory")):
            return True
        message = f'row "{row.id}" has the name "{row.name}", not "{name}", so this patch is skipped'
        fix = f"beside `id` this is a guard; to change a row's plugin, {self.how_to_replace}"
        self.warn(message, guard.place, fix, ("the row is inserted", row.place), code="guard", subject=row.id)
        return False

    def warn_unmatched(self, row_id: str, place: Place) -> None:
        what = "--set" if self.kind == "set" else "patch"
        related = []
        if (gone := self.removed.get(row_id)) and gone.removed_by:
            fix = f"delete the {what}"
            related.append(("the row is removed", gone.removed_by.place))
        elif self.kind == "set" and (dotted := how_to_write_dotted(row_id, self.by_id)):
            fix = dotted
        elif self.kind == "set":
            fix = self.speller.suggest(row_id, self.by_id, "--dump-config lists the rows")
        else:
            fix = self.speller.suggest(row_id, self.by_id, "delete the patch, or `insert` the row before it")
        message = f'no row has the id "{row_id}", so this {what} does nothing'
        self.warn(message, place, fix, *related, code="no-such-row", subject=row_id)

    def warn(
        self,
        message: str,
        place: Place,
        fix: str | None,
        *related: tuple[str, Place | None],
        code: str,
        subject: str | None = None,
    ) -> None:
        self.diagnostics.append(warning(message, place, fix, *related, code=code, subject=subject))
