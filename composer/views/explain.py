"""Why each value of a row is what it is, as data that is safe to show."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from composer.config import Composition, Row
from composer.config.history import histories
from composer.diagnostics import Place, Secrets
from composer.documents import KeyPath, Node
from composer.graph.plan import Plan
from composer.graph.services import split_isolated
from composer.graph.step import Step
from composer.graph.typing_rules import type_name
from composer.views.graph import uses

ABSENT: Any = object()


class Layered(NamedTuple):
    value: Any
    """`ABSENT` where the layer deleted the key."""
    place: Place
    appends: bool = False
    """Whether `value` holds only the items that the layer added to a list."""
    is_overridden: bool = False


class Explained(NamedTuple):
    path: KeyPath
    """Among the row's fields: `("config", "roots")` or `("disabled",)`."""
    value: Any
    """What the plugin receives, as far as that is known; else as written. `ABSENT` if it is not set."""
    layers: list[Layered]
    """Latest first."""
    is_default: bool

    @property
    def absence(self) -> str:
        """What to say of a value that is `ABSENT`. A plugin does not get a key that it does not know."""
        is_written = self.layers and self.layers[0].value is not ABSENT
        return "is not passed on" if is_written else "is not set"


def explain(
    row: Row,
    plan: Plan | None,
    prefix: KeyPath = ("config",),
    show_secrets: bool = False,
    *,
    composition: Composition | None = None,
) -> list[Explained]:
    """Each leaf at or beneath `prefix`.

    With no plan, as for dsh's files, values are as written, and `composition` must tell which are secret.
    """
    step = plan.steps.get(row.id) if plan and prefix[0] == "config" else None
    row = step.row if step else row
    loaded = step if step and step.definition is not None else None
    composition = plan.composition if plan else composition

    def shown(node: Node, path: KeyPath) -> Any:
        if show_secrets:
            return node.plain()
        return (
            composition.secrets.shown(row, path, node) if composition else Secrets().hide(node.plain(), path)
        )

    def usual(path: KeyPath) -> tuple[str, ...]:
        """What all the spellings of a path have in common."""
        if loaded:
            path = ("config", *loaded.spellings.usual(path[1:]))
        return tuple(map(str, path))

    def as_written(path: KeyPath) -> KeyPath:
        return ("config", *loaded.spellings.written(path[1:])) if loaded else path

    final = row.node
    if loaded:
        from composer.views.resolved import received

        final = row.node.holding({"config": received(loaded, show_secrets) or row.config})
    wanted = usual(prefix)
    leaves = {usual(path): (path, node) for path, node in _leaves(final, prefix[0])}
    history = {usual(path): (path, settings) for path, settings in histories(row, prefix[:1]).items()}
    keys = [key for key in leaves | history if key[: len(wanted)] == wanted]
    if not keys and len(prefix) > 1:  # It may lead into a list, which is otherwise one value.
        top = final.at(wanted) or final.at(prefix)
        leaves = {usual(path): (path, node) for path, node in (top.leaves(wanted) if top else ())}
        history = {
            usual(path): (path, settings) for path, settings in histories(row, as_written(prefix)).items()
        }
        keys = list(leaves | history)

    found = []
    for key in keys:
        written_path, settings = history.get(key, (key, []))
        path, node = leaves.get(key) or (written_path, final.at(written_path))
        layers, is_overridden = [], False
        for past in settings:
            value = shown(past.node, written_path) if past.node else ABSENT
            layers.append(Layered(value, past.place, past.appends, is_overridden))
            is_overridden = is_overridden or not past.appends
        label = node and node.source.label
        if node and not layers and label not in ("default", "injected"):  # Part of what an expression gave.
            spelt = as_written(path)
            layers = [Layered(shown(row.node.closest(spelt), spelt), node.place)]
        if path != ("config",) or (layers and layers[0].value not in ({}, ABSENT)):
            found.append(Explained(path, shown(node, path) if node else ABSENT, layers, label == "default"))
    return found


def _leaves(fields: Node, field: str | int) -> Iterable[tuple[KeyPath, Node]]:
    node = fields.child(field)
    if node is None or (node.value == {} and field == "config"):
        return ()
    return node.leaves((field,))


def row_wiring(plan: Plan, step: Step) -> list[str]:
    """A line for each service that a row uses or provides."""
    lines = []
    for use in uses(step):
        own = f" as {use.own_name}" if use.own_name else ""
        verb = "may use" if use.is_optional else "injects"
        lines.append(f"{verb} {use.service}{own}: {plan.served_by(use.service)}")
    for own, service in step.offered.items():
        users = [other.id for other in plan.steps.values() if service in (*other.inject, *other.optional)]
        notes = [] if (kind := plan.declared_type(service)) is Any else [type_name(kind)]
        if step.plugin and own != split_isolated(service)[0]:
            notes.append(f"its own name is {own}")
        described = f"{service} ({'; '.join(notes)})" if notes else service
        lines.append(f"provides {described}" + (f": used by {', '.join(users)}" if users else ""))
    return lines
