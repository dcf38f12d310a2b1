"""What differs between two compositions, and which rows that starts or stops."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Protocol

from composer.config import Composition, Row
from composer.documents import KeyPath, Node, inline_text
from composer.views.dump import origin
from composer.views.explain import ABSENT


class ValueChange(NamedTuple):
    path: KeyPath
    """Among the row's fields, such as `("config", "roots")`; or `("parent",)`, for the group that holds it."""
    before: Any
    after: Any
    """As written, and safe to show. Each is `ABSENT` where the key is not set."""
    origin: str | None
    """Where the new value is written."""


class RowChange(NamedTuple):
    id: str
    kind: Literal["added", "changed", "removed"]
    values: list[ValueChange]
    origin: str | None = None
    """Where a patch removes the row."""


class HasState(Protocol):
    """A step of a plan, or the status of a row in a running application."""

    @property
    def state(self) -> str: ...
    @property
    def reason(self) -> str: ...


class RowState(NamedTuple):
    """A row's state without its plugin, so it can be kept, or sent to another process."""

    state: str
    reason: str = ""


GONE = RowState("gone", "it is not in the profile")


class Effects(NamedTuple):
    started: list[str]
    stopped: dict[str, RowState]
    """The rows that ran and no longer do, each with its new state."""
    cannot_start: dict[str, RowState]
    """New rows that are switched on and do not run."""


def row_states(rows: Mapping[str, HasState]) -> dict[str, RowState]:
    """A snapshot of `plan.steps` or `loader.states`."""
    return {row_id: RowState(row.state, row.reason) for row_id, row in rows.items()}


def effects(before: Mapping[str, HasState], after: Mapping[str, HasState]) -> Effects:
    """Which rows start and stop between two sets of states, in row order."""
    ran, runs = _running(before), _running(after)
    now = row_states(after)
    return Effects(
        started=[row_id for row_id in after if row_id in runs and row_id not in ran],
        stopped={row_id: now.get(row_id, GONE) for row_id in before if row_id in ran and row_id not in runs},
        cannot_start={
            row_id: row
            for row_id, row in now.items()
            if row_id not in before and row_id not in runs and row.state != "disabled"
        },
    )


def _running(rows: Mapping[str, HasState]) -> set[str]:
    return {row_id for row_id, row in rows.items() if row.state in ("ready", "running")}


def row_changes(before: Composition, after: Composition, show_secrets: bool = False) -> list[RowChange]:
    """The rows that are added or changed, in their order, and then those that are removed."""
    changes = []
    for row_id, row in after.by_id.items():
        earlier = before.by_id.get(row_id)
        sides = [(after, row), (before, earlier)] if earlier else [(after, row)]
        values = _value_changes(earlier, row, [] if show_secrets else sides)
        if earlier and _group(earlier) != _group(row):
            values.append(ValueChange(("parent",), _group(earlier), _group(row), origin(row.node)))
        if values or not earlier:
            changes.append(RowChange(row_id, "changed" if earlier else "added", values))
    for row_id in before.by_id:
        if row_id not in after.by_id:
            patch = after.removed[row_id].removed_by if row_id in after.removed else None
            changes.append(RowChange(row_id, "removed", [], origin(patch) if patch else None))
    return changes


def _value_changes(before: Row | None, after: Row, sides: list[tuple[Composition, Row]]) -> list[ValueChange]:
    old, new = _leaves(before) if before else {}, _leaves(after)
    return [
        ValueChange(
            path,
            _shown(old.get(path), path, sides),
            _shown(new.get(path), path, sides),
            origin(new[path]) if path in new else None,
        )
        for path in new | old
        if path not in old or path not in new or _written(old[path]) != _written(new[path])
    ]


def _shown(node: Node | None, path: KeyPath, sides: list[tuple[Composition, Row]]) -> Any:
    """A value is hidden if either side calls it secret: the change may be the very one that says so."""
    if node is None:
        return ABSENT
    value: Any = node
    for composition, row in sides:
        hidden = composition.secrets.shown(row, path, value)
        if value is not node or hidden != node.plain():
            value = hidden
    return node.plain() if value is node else value


def _group(row: Row) -> Any:
    return row.parent.id if row.parent else ABSENT


def _leaves(row: Row) -> dict[KeyPath, Node]:
    skipped = ("id", "config") if row.is_group else ("id",)
    return {path: node for path, node in row.node.leaves() if path[0] not in skipped}


def _written(node: Node) -> str:
    """Values are compared as YAML, since to Python `1`, `1.0` and `true` are equal."""
    return inline_text(node.plain())
