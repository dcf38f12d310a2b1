"""Bring what runs in line with a Plan. Booting, reloading and recovering from a failure are all this one step.

`reconcile` stops the rows that have changed or failed, consumers first, and then starts those that are missing,
providers first. A row counts as changed if its code or config has, or if another context now serves it.
"""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from contextvars import copy_context
from functools import partial
from typing import TYPE_CHECKING, Any

from composer.diagnostics import ComposerError, Diagnostic
from composer.graph import Plan, Step
from composer.graph.faults import disable_fix, plugin_fault
from composer.graph.watchdog import Overdue, watchdog
from composer.runtime.concurrency.jobs import Job, each_in_turn
from composer.runtime.concurrency.limits import TimeLimits
from composer.runtime.context import Context
from composer.runtime.context.registry import Registry
from composer.runtime.context.scope import Undo
from composer.runtime.kernel.holds import Holds
from composer.runtime.kernel.injections import Injections
from composer.runtime.kernel.start_queue import StartQueue

if TYPE_CHECKING:
    from composer.runtime.loader import Loader


class Kernel:
    def __init__(self, loader: Loader, plan: Plan, start_timeout: float) -> None:
        self.loader = loader
        self.loop = asyncio.get_running_loop()
        self.plan = plan
        self.services: dict[str, Any] = {**plan.given, "loader": loader}
        self.offers: dict[Context, dict[str, Any]] = {}
        """The services of each row that is still starting."""
        self.running: dict[str, Context] = {}
        self.failures: dict[str, Diagnostic] = {}
        self.notices: dict[object, Diagnostic] = {}
        self.listeners: dict[str, Registry[tuple[Context, Callable[..., Any]]]] = {}
        self.variables = copy_context()
        """Each row starts with a copy of the context variables that the boot had."""
        self.starts, self.stops = TimeLimits(self.loop), TimeLimits(self.loop)
        self.injections, self.holds = Injections(self), Holds(self)
        self.lock = asyncio.Lock()
        """Held while rows start or stop."""
        self.is_reconciling = False
        self.root = Context(self, None)
        self._start_timeout = start_timeout
        self._queue = StartQueue({})
        self._attempts: dict[str, list[Context]] = {}
        """Each row that runs or has failed, and the providers that it was started with."""
        self._steps = plan.steps
        """Where those rows have their steps. In a reload these are the old ones, until the rows have stopped."""

    # What the loader calls, with the lock held

    async def reconcile(self, plan: Plan, retry: Collection[str] = ()) -> None:
        """Stop what changed or failed, and start what is missing. Failed rows wait for a change or a `retry`."""
        self.plan = plan
        self.is_reconciling = True
        try:
            with self.watched():
                keep = self._unchanged(plan).difference(retry)
                while True:
                    await self._stop_all_but(keep)
                    await self._start_missing()
                    # A service that has just come may be the optional parameter of a row that runs without it.
                    if not any(step.watches for step in plan.order):
                        break
                    if (keep := self._unchanged(plan)).issuperset(self._attempts):
                        break
                await self.injections.start_due()
        finally:
            self.is_reconciling = False

    async def unload(self) -> None:
        # Only a KeyboardInterrupt in an `apply` leaves a row half started.
        await each_in_turn(dict.fromkeys(self.offers, ()), lambda ctx: ctx._scope.close(KeyboardInterrupt()))
        await self._stop(list(self.running))

    def may_stop_rows(self, plan: Plan) -> bool:
        """Whether a running row changes in this plan, or lacks an optional parameter that may come with it."""
        keep = self._unchanged(plan)
        return any(
            row_id not in keep or len(self._attempts[row_id]) < len(plan.steps[row_id].after)
            for row_id in self.running
        )

    # What contexts call

    def task_failed(self, ctx: Context, error: BaseException) -> None:
        if ctx in self.offers:
            self.starts.cancel(ctx)
        else:
            self.loader.supervisor.row_failed(ctx, error)

    def report(self, diagnostic: Diagnostic) -> Undo:
        self.notices[token := object()] = diagnostic
        return lambda: self.notices.pop(token, None)

    def is_waiting_for_caller(self) -> bool:
        """Whether the running code is an `apply` or an undo, which cannot wait for the reload that it is in."""
        return self.starts.caller() is not None or self.stops.caller() is not None

    async def settled(self) -> None:
        if not self.is_waiting_for_caller():
            async with self.lock:
                pass

    async def wait_for(self, service: str) -> None:
        """Wait until a service has had its chance to start."""
        caller = self.starts.caller()
        if isinstance(caller, Context) and caller._step and (provider := self.plan.providers.get(service)):
            await self._queue.wait_for(provider, caller._step)
        await self.settled()

    def watched(self) -> AbstractContextManager[None]:
        return watchdog(lambda: self.starts.is_overdue() or self.stops.is_overdue())

    def apply(self, ctx: Context, call: Callable[[], Any]) -> Job[BaseException | None]:
        """Make the call that starts a context, under its time limit. Returns what it or its tasks failed with."""
        seconds = (ctx._step and ctx._step.start_timeout) or self._start_timeout
        error = yield from self.starts.run(call, seconds, ctx._scope.variables, owner=ctx)
        return error if ctx._scope.error is None else ctx._scope.error

    # Stopping

    def _unchanged(self, plan: Plan) -> set[str]:
        """The rows, running or failed, whose code, config and providers are all as they were."""
        unchanged: set[str] = set()
        serving: dict[Step, Context] = {}
        for step in plan.order:
            if step.id not in self._attempts:
                continue
            if self._attempts[step.id] != [serving[by] for by in step.after if by in serving]:
                continue
            if step is (old := self._steps[step.id]) or step.same_as(old):
                unchanged.add(step.id)
                if step.id in self.running and step.id not in self.failures:
                    serving[step] = self.running[step.id]
        return unchanged

    async def _stop_all_but(self, keep: set[str]) -> None:
        """Rows that have failed stop too, but are not tried again while they are among those to keep."""
        leaving = [row_id for row_id in self.running if row_id not in keep or row_id in self.failures]
        self.failures = {row_id: fault for row_id, fault in self.failures.items() if row_id in keep}
        await self._stop(leaving)
        self._attempts = {row_id: self._attempts[row_id] for row_id in keep}
        # Those that stay take the new plan's steps, which have their present places and positions.
        self._steps = self.plan.steps
        for row_id, ctx in self.running.items():
            ctx._step = self._steps[row_id]

    async def _stop(self, row_ids: list[str]) -> None:
        steps = [self._steps[row_id] for row_id in reversed(row_ids)]
        await self.injections.stop_users_of({service for step in steps for service in step.provides})
        consumers: defaultdict[str, list[Step]] = defaultdict(list)
        for step, providers in _start_order(steps).items():
            for provider in providers:
                consumers[provider.id].append(step)
        await each_in_turn({step: consumers.get(step.id, ()) for step in steps}, self._stop_row)

    def _stop_row(self, step: Step) -> Job[None]:
        ctx = self.running.pop(step.id)
        for service in step.provides:
            del self.services[service]
        ctx._drop_attributes()
        self.root._drop_attributes()
        yield from ctx._scope.close()

    # Starting

    async def _start_missing(self) -> None:
        order = _start_order([step for step in self.plan.order if step.id not in self._attempts])
        self._queue = StartQueue(order)
        await each_in_turn(order, self._start_row)

    def _start_row(self, step: Step) -> Job[None]:
        running = self.running
        providers = [running[by.id] for by in step.after if by.id in running]
        has_all = len(providers) == len(step.after)
        can_start = has_all or all(by.id in running for by in step.needs.values())  # The rest are optional.
        if not can_start or self.starts.aborted:
            self._queue.done(step)
            return
        self._attempts[step.id] = providers
        ctx = Context(self, step, None, step.inject)
        self.offers[ctx] = {}
        error = yield from self.apply(ctx, partial(_call_apply, ctx, step))
        offered = self.offers.pop(ctx)
        self._queue.done(step)
        if error is None and len(offered) < len(step.provides):
            error = _not_provided(step, offered)
        if error is None:
            self.services.update(offered)
            running[step.id] = ctx
            return
        fix = disable_fix(step)
        if isinstance(error, Overdue):
            fix = f"give the row a larger `startTimeoutMs`, {fix}"
        self.failures[step.id] = plugin_fault(step, "failed to start", error, fix)
        yield from ctx._scope.close(error)


def _start_order(steps: list[Step]) -> dict[Step, Sequence[Step]]:
    """What each step starts after: its providers, and any plugin that says that it `starts_first`."""
    first = [
        step for step in steps if step.plugin and not step.after and _starts_first(step.plugin.definition)
    ]
    if not first:
        return {step: step.after for step in steps}
    return {step: () if step in first else [*first, *step.after] for step in steps}


def _starts_first(plugin: object) -> bool:
    return getattr(plugin, "starts_first", False) is True


def _call_apply(ctx: Context, step: Step) -> Any:
    if step.factory:
        from composer.runtime import factories

        return factories.apply(ctx, step)
    assert step.plugin
    arguments = (ctx, step.config) if step.plugin.takes_config else (ctx,)
    if not step.parameters:
        return step.plugin.apply(*arguments)
    services = ctx._kernel.services
    given = {name: ctx._service(service) for name, service in step.parameters.items() if service in services}
    return step.plugin.apply(*arguments, **given)


def _not_provided(step: Step, offered: Collection[str]) -> ComposerError:
    name = next(own for own, service in step.offered.items() if service not in offered)
    fix = f'call `ctx.provide("{name}", ...)` in `apply`'
    message = f'it declares the service "{name}" and did not provide it'
    return ComposerError(message, fix=fix, code="not-provided", subject=name)
