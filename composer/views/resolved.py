"""The rows as their plugins and factories receive them, for `--dump-config --resolve`."""

from __future__ import annotations

from collections import defaultdict, deque
from typing import Any

from composer.config import Row
from composer.config.expressions.values import MISSING, escape
from composer.diagnostics import Source
from composer.documents import KeyPath, Node, ServiceRef
from composer.documents.nodes import Position
from composer.graph.plan import Plan
from composer.graph.services import split_isolated
from composer.graph.step import Step
from composer.views.dump import Dump
from composer.views.graph import uses
from composer.views.plain import arguments_of, to_plain

_DEFAULT = Node(None, Source("", label="default"), Position())
_INJECTED = Node(None, Source("", label="injected"), Position())


def resolved_dump(plan: Plan, *, origins: bool = False, show_secrets: bool = False) -> Dump:
    remarks: dict[Node, str] = {}

    def resolve(row: Row) -> Node:
        fields = dict(row.fields)
        if row.is_group:
            return row.node.holding(
                {**fields, "config": row.config.holding(list(map(resolve, row.children)))}
            )
        step = plan.steps[row.id]
        if step.state != "ready":
            fields["id"] = fields["id"].holding(row.id)
            remarks[fields["id"]] = f"{step.state}: {step.reason}"
        if "disabled" in fields and step.state != "failed":
            fields["disabled"] = fields["disabled"].holding(step.state == "disabled")
        if step.inject or (step.plugin and any(use.own_name for use in uses(step))):
            fields["inject"] = _injected(step, remarks)
        if (config := received(step, show_secrets)) and (config.value or "config" in fields):
            fields["config"] = config
        return row.node.holding(fields)

    nodes = [resolve(row) for row in plan.composition.rows]
    return Dump(
        plan.composition,
        origins=origins,
        show_secrets=show_secrets,
        nodes=nodes,
        remarks=remarks,
        extras=[_wiring(plan, row) for row in plan.composition.rows],
    )


def received(step: Step, reveal: bool = False) -> Node | None:
    """What `apply` or the factory gets, with each value's origin: a file, "default" or "injected".

    None if the config is invalid.
    """
    if step.call:
        config = arguments_of(step.call)
    elif (config := step.config) is None:
        return None
    written = step.spellings.written

    def placed(value: Any, path: KeyPath, outer: Node) -> Node:
        origin = step.row.config.at(written(path))
        if origin is None:
            # All that an expression gives, or that a list holds, comes from where that is written.
            origin = _DEFAULT if type(outer.value) is dict else outer
            if type(value) is ServiceRef and len(path) == 1 and origin is _DEFAULT:
                origin = _INJECTED
        if isinstance(value, dict):
            return origin.holding({key: placed(item, (*path, key), origin) for key, item in value.items()})
        if isinstance(value, list):
            items = zip(value, _written_indexes(value, origin), strict=True)
            return origin.holding([placed(item, (*path, at), origin) for item, at in items])
        return origin.holding(value if value == MISSING else escape(value))

    return placed(to_plain(config, reveal), (), step.row.config)


def _written_indexes(items: list[Any], written: Node) -> list[int]:
    """Where each item stands in the list as it is written. A set, or a validator, may have moved it."""
    indexes: defaultdict[str, deque[int]] = defaultdict(deque)
    for at, node in enumerate(written.value if type(written.value) is list else ()):
        if type(node.value) not in (dict, list):
            indexes[repr(node.value)].append(at)
    return [found.popleft() if (found := indexes.get(repr(item))) else at for at, item in enumerate(items)]


def _injected(step: Step, remarks: dict[Node, str]) -> Node:
    """The row's `inject` with all that it needs: a list, or a mapping where the plugin has names of its own."""

    def entry(service: str) -> Node:
        node = step.row.name_node.holding(split_isolated(service)[0])
        remarks[node] = step.plan.served_by(service)
        return node

    listed = [use for use in uses(step) if use.own_name or not use.is_optional]
    if step.plugin and any(use.own_name for use in listed):
        named = {use.own_name or split_isolated(use.service)[0]: entry(use.service) for use in listed}
        return step.row.name_node.holding(named)
    return step.row.name_node.holding(list(map(entry, step.inject)))


def _wiring(plan: Plan, top: Row) -> dict[str, Any]:
    step = plan.steps.get(top.id)
    if step is None:
        return {}
    return {"state": step.state, "servedBy": {service: by.id for service, by in step.needs.items()}}
