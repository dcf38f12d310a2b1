"""What the plan knows about one row."""

from __future__ import annotations

from collections.abc import Iterable
from types import BuiltinMethodType, MethodType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from composer.config import Row
from composer.diagnostics import Diagnostic, Place
from composer.graph.calls import number_keys
from composer.graph.services import service_name

if TYPE_CHECKING:
    from composer.graph.calls import Call, Injected
    from composer.graph.loading.factory import Factory
    from composer.graph.loading.plugin import Plugin
    from composer.graph.plan import Plan
    from composer.graph.validation.layers import Spellings

State = Literal["ready", "running", "disabled", "shadowed", "blocked", "failed"]
"""`ready` in a plan becomes `running` or `failed` at run time. `shadowed`: a later row provides the same
service, or the program does. `blocked`: a service that it needs is absent."""


class Want(NamedTuple):
    """A parameter, or a place in a factory's config, that takes a service."""

    name: str
    """The parameter's name, or the path within the config."""
    annotation: Any
    place: Place
    service: str | None = None
    """The service that the row names for it. None leaves the choice to the wiring."""
    is_optional: bool = False
    argument: Injected | None = None
    """Where a factory's call takes it. None for a parameter of a plugin's `apply`."""
    is_in_config: bool = False
    """Whether it is a `!service`."""


class Step:
    """Services go by their names in the whole composition here, after renaming and `isolate`."""

    def __init__(self, row: Row, position: int, plan: Plan, isolated: dict[str, str]) -> None:
        self.id = row.id
        self.row = row
        """With each key in one spelling, where the layers have used several."""
        self.position = position
        self.plan = plan
        self.isolated = isolated
        """The names that the groups around it keep for themselves, each with what it means there."""
        self.state: State = "ready"
        self.reason = ""
        """Why the row does not run."""
        self.plugin: Plugin | None = None
        self.factory: Factory | None = None
        self.call: Call | None = None
        """How to build a factory's service."""
        self.config: Any = None
        """What `apply` receives: a `Config`, or plain data if the plugin has none. A factory has `call` instead."""
        self.data: Any = None
        """The evaluated config before validation. A running row restarts when it changes."""
        self.imported: tuple[object, ...] = ()
        """The objects that its config names with `!import` or `_target_`."""
        self.inject: tuple[str, ...] = ()
        self.optional: tuple[str, ...] = ()
        self.provides: tuple[str, ...] = ()
        self.watches: tuple[str, ...] = ()
        """Those of `optional` that are passed to `apply`, so that the row restarts when one comes or goes."""
        self.wants: tuple[Want, ...] = ()
        """Once the plan is whole, each has its `service`."""
        self.parameters: dict[str, str] = {}
        """The service for each typed parameter of a plugin's `apply`."""
        self.renamed: dict[str, str] = {}
        """The plugin's own names for the services that it uses, where they differ."""
        self.offered: dict[str, str] = {}
        """The row's own name for each service in `provides`, with that service."""
        self.needs: dict[str, Step] = {}
        """The row that serves each injected service."""
        self.after: tuple[Step, ...] = ()
        """The rows that start before it: those that it needs, and those that it watches."""
        self.is_stood_in_for = False
        """Whether the program gives its service, so that it need not start even if it is `required`."""
        self.faults: list[Diagnostic] = []

    def __repr__(self) -> str:
        return f"<Step {self.id}: {self.state}>"

    @property
    def definition(self) -> object:
        """The plugin's module or object, or the factory itself. None if it is not loaded."""
        loaded = self.plugin or self.factory
        return loaded.definition if loaded else None

    @property
    def spellings(self) -> Spellings:
        """The keys of its config. A disabled row's code is imported for this."""
        return self.plan.spellings(self.row)

    @property
    def required(self) -> bool:
        row: Row | None = self.row
        while row and not row.get("required"):
            row = row.parent
        return row is not None

    @property
    def start_timeout(self) -> float | None:
        """In seconds, if the row or a group around it sets one."""
        milliseconds = self._nearest("startTimeoutMs")
        return milliseconds / 1000 if milliseconds else None

    @property
    def restart(self) -> bool:
        """Whether it is started again after a failure."""
        return bool(self._nearest("restart") == "on-failure")

    def scoped(self, name: str) -> str:
        """The service that a name means when it is written in this row."""
        name = service_name(name)
        return self.isolated.get(name, name)

    def service(self, own_name: str) -> str:
        """The service that the row's code means by a name."""
        name = service_name(own_name)
        return self.renamed.get(name) or self.offered.get(name) or self.isolated.get(name, name)

    def provided(self, own_name: str) -> str:
        """The same for `ctx.provide`. A plugin may use one `cache`, and offer another under that very name."""
        return self.offered.get(service_name(own_name)) or self.scoped(own_name)

    def same_as(self, old: Step) -> bool:
        """Whether the row may keep running from `old`, provided that the rows which serve it do."""
        try:
            return self.definition is not None and self._makeup() == old._makeup()
        except Exception:  # A resolver may give an object that cannot be compared, such as an array.
            return False

    def stop(self, state: State, reason: str) -> None:
        self.state, self.reason = state, reason

    def report(self, faults: Iterable[Diagnostic]) -> None:
        """Take findings about this row. The first error fails it."""
        for fault in faults:
            self.faults.append(fault._replace(row=self.id))
            if self.state == "ready" and fault.severity == "error":
                self.stop("failed", fault.message)

    def scrub(self) -> None:
        """Hide the secrets that have become known since its code failed."""
        secrets = self.plan.composition.secrets
        self.faults = [
            fault._replace(message=secrets.scrub(fault.message), traceback=secrets.scrub(fault.traceback))
            if fault.cause
            else fault
            for fault in self.faults
        ]
        self.reason = secrets.scrub(self.reason)

    def _nearest(self, field: str) -> Any:
        row: Row | None = self.row
        while row and field not in row.fields:
            row = row.parent
        return row and row.get(field)

    def _makeup(self) -> tuple[object, ...]:
        return (
            [_identity(found) for found in (self.definition, *self.imported)],
            repr(self.data),  # `==` alone would take 1 for true, and miss a new key order.
            self.data,  # A resolver may give an object whose `repr` hides its value.
            self.call and number_keys(self.call),  # In `data`, both `0` and `"0"` are text.
            [(want.name, want.service) for want in self.wants],
            (self.inject, self.optional, self.renamed, self.offered, self.isolated),
            (self.row.get("close"), self.row.get("enter")),
        )


def _identity(found: object) -> tuple[object, ...]:
    """A bound method is a new object each time that it is looked up."""
    if isinstance(found, MethodType | BuiltinMethodType):
        return id(found.__self__), found.__name__
    return (id(found),)
