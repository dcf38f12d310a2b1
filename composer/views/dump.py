"""Print a composition's rows."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from math import isfinite
from typing import Any

from composer.config.composition import Composition
from composer.config.rows import Row
from composer.diagnostics import HIDDEN, hide_in_text, short_path
from composer.documents import ImportRef, Js, KeyPath, Node, ServiceRef, join_path, scalar_text
from composer.documents.emitter import Emitter, one_line
from composer.documents.nodes import TEXT_TAGS
from composer.shipped import SHIPPED


class Dump:
    """The rows as YAML or JSON.

    `nodes` replace the rows as written. YAML shows `remarks` as comments; JSON adds `extras` to its rows.
    """

    def __init__(
        self,
        composition: Composition,
        *,
        origins: bool = False,
        show_secrets: bool = False,
        nodes: Sequence[Node] | None = None,
        remarks: Mapping[Node, str] | None = None,
        extras: Sequence[Mapping[str, Any]] = (),
    ) -> None:
        self.composition = composition
        self.origins = origins
        self.show_secrets = show_secrets
        self.nodes = [row.node for row in composition.rows] if nodes is None else nodes
        self.remarks = remarks or {}
        self.extras = extras
        self._secrets = composition.secrets
        self._hidden: dict[Node, Node] = {}
        """Each node that stands in for a secret, and the node that it hides."""

    def yaml(self) -> str:
        emitter = Emitter(number_keys=not self.composition.is_dsh)
        lines = ["# Files read, in order:"]
        for layer in self.composition.layers:
            alias = SHIPPED.published_as.get(layer.label or "")
            lines.append(one_line(f"#   {short_path(layer.path)}" + (f" ({alias})" if alias else "")))
        heading = None
        for row, node in zip(self.composition.rows, self.nodes, strict=True):
            history = (row.node.source.label, *row.patched_by)
            if history != heading:
                heading = history
                patched = ", patched by " + ", ".join(row.patched_by) if row.patched_by else ""
                lines.append(one_line(f"# == {history[0]}{patched}"))
            shown = self._shown(row, node)
            has_comments = self.origins or self.remarks or shown is not node
            lines.append(emitter.item(shown, self._comment if has_comments else None))
        return "\n".join(lines if self.nodes else [*lines, "[]"]) + "\n"

    def json(self) -> str:
        rows = []
        for row, node in zip(self.composition.rows, self.nodes, strict=True):
            data = self._shown(row, node).plain()
            if self.origins and isinstance(data, dict):
                data["origins"] = {
                    join_path(path): origin(leaf) for path, leaf in node.walk() if _is_leaf(leaf)
                }
            rows.append(json_ready(data))
        for data, extra in zip(rows, self.extras, strict=False):
            data.update(extra)
        return json.dumps(rows, indent=2, ensure_ascii=False) + "\n"

    def _shown(self, row: Row, node: Node) -> Node:
        """The row's node without its secrets. It is the same node if there are none."""
        if self.show_secrets:
            return node
        if node is row.node and not row.children:
            for path in self._secrets.suspects(row):
                node = self._hidden_at(row, node, path)
            return node
        members = node.child("config")
        if not (row.children and members and len(members.value) == len(row.children)):
            return self._hidden_at(row, node, ())
        own = node.holding({key: item for key, item in node.value.items() if item is not members})
        own = self._hidden_at(row, own, ())
        shown = members.holding(list(map(self._shown, row.children, members.value)))
        return node.holding({**node.value, **own.value, "config": shown})

    def _hidden_at(self, row: Row, node: Node, path: KeyPath, depth: int = 0) -> Node:
        """The node, which lies `depth` keys along the path, without the secrets at the path's end."""
        if depth == len(path):
            return self._replaced(row, path, node, self._secrets.shown(row, path, node))
        key = path[depth]
        inner = self._hidden_at(row, node.value[key], path, depth + 1)
        if inner is node.value[key]:
            return node
        items = node.value.copy()
        items[key] = inner
        return node.holding(items)

    def _replaced(self, row: Row, path: KeyPath, node: Node, shown: Any) -> Node:
        """The node with the values of `shown`, which has the same structure."""
        if type(shown) is dict:
            items = {
                key: self._replaced(row, (*path, key), node.value[key], item) for key, item in shown.items()
            }
            return node.holding(items) if shown else node
        if type(shown) is list:
            listed = [self._replaced(row, (*path, at), node.value[at], item) for at, item in enumerate(shown)]
            return node.holding(listed) if shown else node
        # A validated `SecretStr` comes hidden already.
        if shown is node.value and (shown != HIDDEN or row.node.closest(path).value == HIDDEN):
            return node
        hidden = node.holding(shown)
        self._hidden[hidden] = node
        return hidden

    def _comment(self, node: Node) -> str:
        remark = self.remarks.get(self._hidden.get(node, node))
        if not (remark or self.origins or node in self._hidden):
            return ""
        parts = (
            node in self._hidden and "hidden",
            self.origins and origin(node),
            remark and (remark if self.show_secrets else hide_in_text(remark)),
        )
        text = one_line("; ".join(part for part in parts if part))
        return text and (f" # {text}" if node in self._hidden else f"  # {text}")


def origin(node: Node) -> str:
    """`file:line`, or the label of a value that no file holds."""
    source = node.source
    return f"{source.name}:{node.mark.line + 1}" if source.path else source.name


def json_ready(value: Any) -> Any:
    """Plain data that JSON can hold: `!!js` as dsh writes it, `!service db` as `{"!service": "db"}`, and `.inf`."""
    if isinstance(value, dict):
        return {key: json_ready(item) for key, item in value.items()}
    if isinstance(value, list):
        return [json_ready(item) for item in value]
    if isinstance(value, float) and not isfinite(value):
        return scalar_text(value)
    if isinstance(value, ServiceRef | ImportRef):
        return {TEXT_TAGS[type(value)]: str(value)}
    return {"__jsExpr": str(value)} if isinstance(value, Js) else value


def _is_leaf(node: Node) -> bool:
    return type(node.value) not in (dict, list) or not node.value
