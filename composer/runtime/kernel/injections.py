"""The parts of plugins that `ctx.inject` runs for as long as some services exist."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from typing import TYPE_CHECKING, Any

from composer.graph.faults import plugin_fault
from composer.runtime.concurrency.jobs import Job, begin, each_in_turn
from composer.runtime.concurrency.tasks import start_task
from composer.runtime.concurrency.threads import in_loop_thread
from composer.runtime.context import Context
from composer.runtime.context.scope import Undo

if TYPE_CHECKING:
    from composer.runtime.kernel import Kernel


class Injection:
    def __init__(self, owner: Context, services: tuple[str, ...], apply: Callable[[Context], Any]) -> None:
        self.owner = owner
        self.services = services
        self.apply = apply
        self.ctx: Context | None = None
        """Set from the end of `apply`, even if that failed, for as long as the services exist."""
        self.withdraw_fault: Undo | None = None


class Injections:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._all: dict[Injection, None] = {}

    def add(self, owner: Context, services: tuple[str, ...], apply: Callable[[Any], Any]) -> Undo:
        injection = Injection(owner, services, apply)
        self._all[injection] = None
        if not self._kernel.is_reconciling:
            start_task(self._start_alone())

        def remove() -> object:
            del self._all[injection]
            return begin(self._stop(injection))

        return partial(in_loop_thread, self._kernel.loop, remove)

    async def start_due(self) -> None:
        """Start those whose services all exist, and any that they add in turn."""
        while not self._kernel.starts.aborted and (due := [item for item in self._all if self._is_due(item)]):
            await each_in_turn(dict.fromkeys(due, ()), self._start)

    async def stop_users_of(self, services: Collection[str]) -> None:
        users = [item for item in reversed(self._all) if any(name in services for name in item.services)]
        await each_in_turn(dict.fromkeys(users, ()), self._stop)

    async def _start_alone(self) -> None:
        async with self._kernel.lock:
            with self._kernel.watched():
                await self.start_due()

    def _is_due(self, injection: Injection) -> bool:
        return not injection.ctx and all(name in self._kernel.services for name in injection.services)

    def _start(self, injection: Injection) -> Job[None]:
        if injection not in self._all:
            return
        owner = injection.owner
        ctx = Context(self._kernel, owner._step, owner, owner._injected + injection.services)
        try:
            error = yield from self._kernel.apply(ctx, partial(injection.apply, ctx))
        finally:  # After a Ctrl-C too, so that the unloading finds it.
            injection.ctx = ctx
        if error is not None:
            if owner._step and injection in self._all:
                what = f"failed to start its part that uses {', '.join(injection.services)}"
                injection.withdraw_fault = self._kernel.report(plugin_fault(owner._step, what, error))
            else:
                owner._log_fault("failed in `ctx.inject`", error)
            yield from ctx._scope.close(error)
        elif injection not in self._all:  # It was removed while it started.
            yield from self._stop(injection)

    def _stop(self, injection: Injection) -> Job[None]:
        if injection.withdraw_fault:
            injection.withdraw_fault()
        ctx, injection.ctx = injection.ctx, None
        if ctx:
            ctx._drop_attributes()
            yield from ctx._scope.close(injection.owner._scope.error)
