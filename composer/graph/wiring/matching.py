"""Link each row to its providers, block what cannot start, and order the rest."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from functools import cached_property

from composer.diagnostics import Diagnostic, Place, listed
from composer.documents import ServiceRef
from composer.graph.ordering import in_order, spread
from composer.graph.services import service_name, split_isolated
from composer.graph.step import Step
from composer.graph.wiring.providers import Providers

_LISTED = 8


class Wiring:
    def __init__(self, steps: dict[str, Step], providers: Providers) -> None:
        self._steps = steps
        self._providers = providers
        self.diagnostics = list(providers.diagnostics)

        absent = self._connect()
        for step in steps.values():
            if step.state == "failed":
                step.faults = with_blocked(
                    step.faults, self._block(self.consumers[step], f'"{step.id}" failed')
                )
            self.diagnostics += step.faults
        for service, waiting in absent.items():
            found = providers.explain_absence(service, waiting[0], *wanted_at(waiting[0], service))
            blocked = list(dict.fromkeys([*waiting, *self._block(waiting, found.message)]))
            self.diagnostics += with_blocked([found], blocked)
        self.order = self._sort()
        if providers.given:
            used = {name for step in steps.values() for name in (*step.inject, *step.optional)}
            self.diagnostics += providers.unused_given(used)

    @cached_property
    def consumers(self) -> defaultdict[Step, list[Step]]:
        """The steps that need each step. Only a fault makes anyone ask."""
        consumers = defaultdict(list)
        for step in self._steps.values():
            for provider in step.needs.values():
                consumers[provider].append(step)
        return consumers

    def with_consumers(self, first: Iterable[Step], except_ids: Container[str] = ()) -> list[Step]:
        """Those of these steps that are ready, and every ready step that needs one, however indirectly."""
        return spread(
            first,
            lambda step: self.consumers.get(step, ()),
            lambda step: step.state == "ready" and step.id not in except_ids,
        )

    def _connect(self) -> dict[str, list[Step]]:
        """Link each step to its providers. Returns who waits for each service that has none."""
        absent: dict[str, list[Step]] = {}
        for step in self._steps.values():
            if step.state in ("disabled", "shadowed"):
                continue
            for service in step.inject:
                if provider := self._providers.enabled.get(service):
                    step.needs[service] = provider
                elif not self._providers.exists(service):
                    absent.setdefault(service, []).append(step)
        return absent

    def _block(self, first: Iterable[Step], cause: str) -> list[Step]:
        """Block these steps and all that need them."""
        blocked = self.with_consumers(first)
        for step in blocked:
            step.stop("blocked", cause)
        return blocked

    def _earlier(self, step: Step) -> dict[str, Step]:
        """The rows that must start before a step, by the service that it gets from each."""
        if not step.watches:
            return step.needs
        watched = {service: self._providers.enabled.get(service) for service in step.watches}
        return step.needs | {service: by for service, by in watched.items() if by and by.state == "ready"}

    def _sort(self) -> list[Step]:
        ready = [step for step in self._steps.values() if step.state == "ready"]
        for step in ready:
            step.after = tuple(self._earlier(step).values())
        order = in_order({step: step.after for step in ready})
        if len(order) == len(ready):
            return order
        settled = set(order)
        for step in ready:
            while step.state == "ready" and step not in settled:
                self._explain_cycle(step, settled)
        return self._sort()  # A row that only watches one of those that are now blocked can start.

    def _explain_cycle(self, step: Step, settled: set[Step]) -> None:
        """An unsorted step is in a cycle or behind one: follow what it waits for until that repeats."""
        trail: dict[Step, str] = {}
        while step not in trail:
            waits = [(service, by) for service, by in self._earlier(step).items() if by not in settled]
            if not waits:
                settled.add(step)
                return
            trail[step], step = waits[0]
        cycle = list(trail)[list(trail).index(step) :]
        cause = f"rows need each other: {listed([member.id for member in cycle], 3 * _LISTED, ' -> ')} -> {step.id}"
        related = tuple(
            (f'"{member.id}" injects "{trail[member]}"', wanted_at(member, trail[member])[0])
            for member in cycle[:_LISTED]
        )
        fix = "move one of these services from `inject` to `optional`"
        if all(any(want.service == trail[member] for want in member.wants) for member in cycle):
            fix = "take one of these arguments away, or move what the rows share into a row of its own"
        found = Diagnostic(cause, step.row.place, fix, related=related, row=step.id, code="cycle")
        self.diagnostics += with_blocked([found], self._block(cycle, cause))


def with_blocked(faults: list[Diagnostic], blocked: Sequence[Step]) -> list[Diagnostic]:
    """Add to the first error the rows that cannot start because of it."""
    first = next((index for index, fault in enumerate(faults) if fault.severity == "error"), None)
    if first is None or not blocked:
        return faults
    noted = faults[first]._replace(blocks=tuple(step.id for step in blocked))
    return [*faults[:first], noted, *faults[first + 1 :]]


def wanted_at(step: Step, service: str) -> tuple[Place, str]:
    """Where the row names a service, and how it spells it; else where the row names its code."""
    name = split_isolated(service)[0]
    named = [node for _, node in step.row.config.walk() if type(node.value) is ServiceRef]
    for row in step.row.lineage():
        if field := row.fields.get("inject"):
            named += [node for _, node in field.walk() if isinstance(node.value, str)]
    node = next((node for node in named if service_name(node.value) == name), None)
    return (node.place, str(node.value)) if node else (step.row.name_node.place, name)
