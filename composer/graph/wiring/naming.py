"""Apply `inject`, `provides` and `isolate`: from a row's own names for services to those of the composition."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from composer.config import Row
from composer.diagnostics import Diagnostic, listed, suggest, warning
from composer.documents import Node
from composer.graph.services import (
    BUILT_IN,
    RESERVED,
    isolated_name,
    service_name,
    service_names,
    split_isolated,
)
from composer.graph.step import Step, Want


class Surroundings(NamedTuple):
    """What the groups around a row say about services."""

    isolated: dict[str, str]
    renames: dict[str, Node]
    """From the mappings of `inject`. Each applies to the rows that use that name."""
    waits: tuple[str, ...]

    def within(self, group: Row) -> Surroundings:
        renames, waits = _inject_field(group)
        own = {name: isolated_name(name, group.id) for name in service_names(group.get("isolate") or ())}
        waits = [self.isolated.get(name, name) for name in waits]
        return Surroundings(self.isolated | own, self.renames | renames, (*self.waits, *waits))


TOP_LEVEL = Surroundings({}, {}, ())


def name_uses(step: Step, around: Surroundings) -> None:
    """Fill in the services that the row and its plugin name. Those of parameters are left to the injection."""
    renames, waits = _inject_field(step.row)
    plugin = step.plugin
    if not (plugin or waits or around.waits):
        return
    declared = plugin.inject + plugin.optional if plugin else ()
    if plugin and (renames or around.renames):
        parameters = [service_name(parameter.name) for parameter in plugin.parameters]
        for own in [own for own in renames if own not in (*declared, *parameters)]:
            step.report([_unused_name(step, own, renames[own], [*declared, *parameters])])
            waits.append(own)
        renames = around.renames | renames
        step.renamed = {
            own: step.scoped(node.value)
            for own, node in renames.items()
            # A name that it does not declare may still serve a `ctx.inject`.
            if own not in step.offered or own in (*declared, *parameters)
        }
    # A plugin may use a name that it also provides, and `provides` renames only what it offers.
    for own in step.offered:
        if own in declared:
            step.renamed.setdefault(own, step.scoped(own))
    needs = (plugin.inject if plugin else ()) + tuple(waits)
    if step.renamed or step.isolated:
        needs = tuple(step.renamed.get(own) or step.scoped(own) for own in needs)
    step.inject = (
        tuple(dict.fromkeys((*needs, *around.waits))) if waits or around.waits or step.renamed else needs
    )
    if plugin and plugin.optional:
        step.optional = tuple(dict.fromkeys(map(step.service, plugin.optional)))
    if plugin and plugin.parameters:
        step.wants = tuple(
            Want(
                parameter.name,
                parameter.annotation,
                renames.get(service_name(parameter.name), step.row.name_node).place,
                step.renamed.get(service_name(parameter.name)),
                not parameter.is_required,
            )
            for parameter in plugin.parameters
        )
    for own in RESERVED.intersection(declared):
        step.inject = tuple(service for service in step.inject if service != own)  # Its absence is no news.
        fix = f"call it something else in the plugin, or take it as a parameter: `apply(ctx, *, {own})`"
        step.report([_reserved(own, step.row.name_node, fix)])


def name_offers(step: Step, offers: Sequence[str]) -> list[Diagnostic]:
    """Fill in what the row provides. Returns the faults of its `provides`."""
    step.offered = {own: step.isolated.get(own, own) for own in offers}
    field = step.row.fields.get("provides")
    faults = _rename_offers(step, offers, field) if field and field.value else []
    step.provides = tuple(step.offered.values())
    if field and len(set(step.provides)) < len(step.provides):
        step.provides = tuple(dict.fromkeys(step.provides))
        message = f'row "{step.id}" provides two services under one name'
        faults.append(
            Diagnostic(message, field.place, "give each a name of its own", code="duplicate-service")
        )
    for own, service in step.offered.items():
        name = split_isolated(service)[0]
        if name in RESERVED or name in BUILT_IN:
            new = f"app{name.capitalize()}"
            fix = f"give the row `provides: {new if len(offers) == 1 else f'{{{own}: {new}}}'}`"
            faults.append(_reserved(name, field or step.row.fields.get("id") or step.row.name_node, fix))
    return faults


def _rename_offers(step: Step, offers: Sequence[str], field: Node) -> list[Diagnostic]:
    faults = []
    if type(field.value) is dict:
        for written, node in field.value.items():
            if (own := service_name(written)) in step.offered:
                step.offered[own] = step.scoped(node.value)
            else:
                message = f'row "{step.id}" has no service "{written}" to rename'
                fix = suggest(written, offers) or "delete it"
                faults.append(
                    Diagnostic(message, node.key_place, fix, code="unknown-service-name", subject=own)
                )
    elif len(offers) == 1:
        step.offered[offers[0]] = step.scoped(field.value)
    else:
        problem, fix = "no service to rename", "delete `provides`, or declare the service in the plugin"
        if offers:
            problem = f"several services: {listed(list(offers))}"
            fix = f"say which one it renames: `provides: {{{offers[0]}: {field.value}}}`"
        faults.append(
            Diagnostic(f'row "{step.id}" has {problem}', field.place, fix, code="unknown-service-name")
        )
    return faults


def unused_renames(group: Row, members: Sequence[Step]) -> list[Diagnostic]:
    """The entries of a group's `inject` that none of its rows has a use for."""
    renames = _inject_field(group)[0]
    if not renames or any(step.definition is None or step.state != "ready" for step in members):
        return []
    used = {name for step in members for name in _own_names(step)}
    return [
        warning(
            f'no row in the group "{group.id}" uses a service "{own}"',
            node.key_place,
            suggest(own, sorted(used)) or "delete it",
            row=group.id,
            code="unknown-service-name",
            subject=own,
        )
        for own, node in renames.items()
        if own not in used
    ]


def _own_names(step: Step) -> list[str]:
    """What a row's code calls the services that it declares or takes as parameters."""
    declared = (*step.plugin.inject, *step.plugin.optional) if step.plugin else ()
    return [*declared, *(service_name(want.name) for want in step.wants)]


def _inject_field(row: Row) -> tuple[dict[str, Node], list[str]]:
    """The entries of a row's `inject` that rename a service, and those that only name one to wait for."""
    field = row.fields.get("inject")
    if field is None or not field.value:
        return {}, []
    if type(field.value) is list:
        return {}, [service_name(node.value) for node in field.value]
    pairs = {service_name(own): node for own, node in field.value.items()}
    waits = [own for own, node in pairs.items() if own == service_name(node.value)]
    return {own: node for own, node in pairs.items() if own not in waits}, waits


def _unused_name(step: Step, own: str, node: Node, declared: list[str]) -> Diagnostic:
    message = f'the plugin of row "{step.id}" declares no service "{own}"'
    fix = suggest(own, declared) or f'list "{own}" in the plugin\'s `inject` or `optional`'
    return warning(message, node.key_place, fix, code="unknown-service-name", subject=own)


def _reserved(name: str, node: Node, fix: str) -> Diagnostic:
    message = f'a service cannot be called "{name}", because `ctx.{name}` is composer\'s own'
    return Diagnostic(message, node.place, fix, code="reserved-service", subject=name)
