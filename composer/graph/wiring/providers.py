"""Who provides each service, who would if it ran, and why nobody does."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from composer.config import Row
from composer.diagnostics import Diagnostic, Place, Speller, did_you_mean, warning
from composer.graph.loading.plugin import peek_provides
from composer.graph.services import BUILT_IN, service_name, split_isolated
from composer.graph.step import Step
from composer.graph.wiring.naming import name_offers

if TYPE_CHECKING:
    from composer.graph.plan import Plan


class Providers:
    """Of two rows that provide one service the later runs, and the program's `given` services beat both."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.steps = plan.steps
        self.given = plan.given
        self.enabled: dict[str, Step] = {}
        self.diagnostics: list[Diagnostic] = []
        self._composition = plan.composition
        self._peeked: dict[str, tuple[str, ...]] = {}
        self._speller = Speller()
        for step in reversed(self.steps.values()):
            if step.state in ("ready", "failed"):
                if step.definition is None:
                    name_offers(step, self._own_names(step.row))
                self._admit(step)

    def exists(self, service: str) -> bool:
        return service in self.enabled or service in self.given or service in BUILT_IN

    def owner(self, service: str) -> Step | None:
        """The row that provides a service, or that would if it ran."""
        return self.enabled.get(service) or self._dormant.get(service)

    def knows_why_absent(self, service: str) -> bool:
        """Whether a row that was removed, or an `isolate`, is the reason."""
        name, group = split_isolated(service)
        return service in self._removed or bool(group) or name in self._isolating_groups

    def visible_to(self, step: Step) -> dict[str, str]:
        """Each service that a row can name, by the name that it would write."""
        names = {service: split_isolated(service)[0] for service in (*self.enabled, *self.given)}
        return {name: service for service, name in names.items() if step.isolated.get(name, name) == service}

    def explain_absence(self, service: str, consumer: Step, place: Place, typed: str) -> Diagnostic:
        """`place` is where the consumer asks for the service, spelt as `typed`."""
        name, group = split_isolated(service)
        selection = self._composition.selection
        if provider := self._dormant.get(service):
            cause = f'the provider of "{service}", row "{provider.id}", is {provider.state}'
            switches = [row for row in provider.row.lineage() if row.get("disabled")]
            fix = provider.reason
            if switches and provider.state == "disabled":
                place = switches[-1].fields["disabled"].place
                fix = f"{selection.advice('enable', switches[-1].id)}, or disable what needs it"
        elif (gone := self._removed.get(service)) and gone.removed_by:
            cause, place = f'the provider of "{service}", row "{gone.id}", is removed', gone.removed_by.place
            fix = "keep the row, or disable what needs it"
        elif group:
            cause = f'the group "{group}" isolates "{name}", and none of its rows provides it'
            fix = f'put a provider into the group, or take "{name}" out of its `isolate`'
        elif hidden := self._isolating_groups.get(name):
            cause = f'"{name}" exists only within the group "{hidden}", which isolates it'
            fix = f'move row "{consumer.id}" into the group, or take "{name}" out of its `isolate`'
        elif (namesake := self._by_id.get(name)) and namesake.provides:
            cause = f'no row provides "{name}"; row "{namesake.id}" provides "{namesake.provides[0]}"'
            fix = did_you_mean(typed, split_isolated(namesake.provides[0])[0])
        else:
            cause = f'no row provides "{name}"'
            fix = f'add a factory row with the id "{name}", or a plugin that has `provides = ["{name}"]`'
            if meant := self._speller.nearest(name, self.enabled or BUILT_IN):
                fix = did_you_mean(typed, split_isolated(meant)[0])
        return Diagnostic(cause, place, fix, row=consumer.id, code="absent-service", subject=service)

    def unused_given(self, used: set[str]) -> list[Diagnostic]:
        """A misspelt name in `services=` would let the real service run in the place of a test's fake."""
        faults = []
        for name in self.given:
            if name not in used and name not in self._dormant:
                message = f'the program gives the service "{name}", which no row provides or uses'
                fix = self._speller.suggest(name, [*self.enabled, *used], "leave it out of `services`")
                faults.append(warning(message, None, fix, code="unused-given", subject=name))
        return faults

    def _admit(self, step: Step) -> None:
        for service in step.provides:
            if service in self.given:
                step.stop("shadowed", f'the program gives "{service}" itself')
                step.is_stood_in_for, step.faults = True, []
                return
        for service in step.provides:
            if service in self.enabled:
                self._shadow(step, service)
                return
        for service in step.provides:
            if service not in BUILT_IN:
                self.enabled[service] = step

    def _shadow(self, step: Step, taken: str) -> None:
        winner = self.enabled[taken]
        step.stop("shadowed", f'the later row "{winner.id}" provides "{taken}" too')
        message = f'rows "{step.id}" and "{winner.id}" both provide "{taken}"; only "{winner.id}" runs'
        name = split_isolated(taken)[0]
        new = service_name(f"other_{name}" if service_name(winner.id) == name else winner.id)
        own = next(own for own, service in winner.offered.items() if service == taken)
        renaming = new if len(winner.offered) == 1 else f"{{{own}: {new}}}"
        fix = (
            f"{self._composition.selection.advice('disable', step.id)}; or, to keep both, give "
            f'"{winner.id}" `provides: {renaming}`, and its consumers `inject: {{{name}: {new}}}`'
        )
        first = (f'"{step.id}" is inserted', step.row.place)
        self.diagnostics.append(
            warning(message, winner.row.place, fix, first, row=step.id, code="two-providers", subject=taken)
        )

    def _own_names(self, row: Row) -> tuple[str, ...]:
        if row.is_factory:
            return (service_name(row.id),)
        if row.name not in self._peeked:
            self._peeked[row.name] = peek_provides(row.name, self._composition)
        return self._peeked[row.name]

    def _would_provide(self, step: Step) -> tuple[str, ...]:
        if step.provides or step.definition:
            return step.provides
        probe = Step(step.row, step.position, step.plan, step.isolated)
        name_offers(probe, self._own_names(step.row))
        return probe.provides

    @cached_property
    def _dormant(self) -> dict[str, Step]:
        """Who would provide each service, among the rows that are disabled or have lost to another."""
        resting = [step for step in self.steps.values() if step.state in ("disabled", "shadowed")]
        return {service: step for step in resting for service in self._would_provide(step)}

    @cached_property
    def _removed(self) -> dict[str, Row]:
        rows = [row for row in self._composition.removed.values() if not row.is_group]
        steps = [Step(row, 0, self._plan, {}) for row in rows]
        return {service: step.row for step in steps for service in self._would_provide(step)}

    @cached_property
    def _isolating_groups(self) -> dict[str, str]:
        return {name: group for name, group in map(split_isolated, self.enabled) if group}

    @cached_property
    def _by_id(self) -> dict[str, Step]:
        return {service_name(step.id): step for step in self.enabled.values()}
