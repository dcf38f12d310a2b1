"""What follows when a running row fails: it stops, and then it restarts, stays down, or ends the program."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable
from time import monotonic
from typing import TYPE_CHECKING

from composer.diagnostics import ComposerError, Diagnostic
from composer.graph import Step
from composer.graph.faults import plugin_fault
from composer.runtime.change import Change
from composer.runtime.concurrency.tasks import start_task

if TYPE_CHECKING:
    from composer.runtime.context import Context
    from composer.runtime.kernel import Kernel

FIRST_WAIT_SECONDS = 0.1
LONGEST_WAIT_SECONDS = 30.0
_RECOVERED_SECONDS = 60.0


class Supervisor:
    def __init__(self, kernel: Kernel, on_fatal: Callable[[ComposerError], None]) -> None:
        self.vital_services: set[str] = set()
        """The program cannot go on without these, as if their rows were `required`."""
        self._kernel = kernel
        self._on_fatal = on_fatal
        self._failed: dict[Context, BaseException] = {}
        self._due: set[str] = set()
        self._recovery: asyncio.Task[None] | None = None
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._last_restart: dict[str, tuple[float, float]] = {}
        """When each row was last restarted, and how long it had waited."""

    @property
    def will_restart(self) -> bool:
        return bool(self._timers or self._due)

    def row_failed(self, ctx: Context, error: BaseException) -> None:
        self._wake()
        self._failed[ctx] = error

    async def settled(self) -> None:
        """Wait until the failures so far have been dealt with."""
        if self._recovery:
            await asyncio.wait([self._recovery])

    def plan_restarts(self) -> None:
        """Give each failed row that has `restart: on-failure` a timer, and no other row."""
        kernel = self._kernel
        wanted = [
            row_id
            for row_id in kernel.failures
            if kernel.plan.steps[row_id].restart and not kernel.starts.aborted
        ]
        for row_id in self._timers.keys() - wanted:
            self._timers.pop(row_id).cancel()
        for row_id in wanted:
            if row_id not in self._timers and row_id not in self._due:
                self._plan_restart(row_id)

    def missing(self, steps: list[Step]) -> list[Diagnostic]:
        """A finding for each of these rows that does not run, though the program cannot do without it."""
        down = [step for step in steps if step.id not in self._kernel.running]
        vital = [step for step in down if step.required or not self.vital_services.isdisjoint(step.provides)]
        states = self._kernel.loader.states if vital else {}
        return [
            Diagnostic(
                f'the required row "{step.id}" is {state}', step.row.place, row=step.id, code="required-row"
            )
            for step in vital
            if (state := states[step.id].state) != "disabled" and not step.is_stood_in_for
        ]

    def _plan_restart(self, row_id: str) -> None:
        wait = FIRST_WAIT_SECONDS
        if last := self._last_restart.get(row_id):
            restarted_at, waited = last
            if monotonic() - restarted_at < _RECOVERED_SECONDS:
                wait = min(2 * waited, LONGEST_WAIT_SECONDS)

        def restart() -> None:
            del self._timers[row_id]
            self._last_restart[row_id] = (monotonic(), wait)
            self._wake()
            self._due.add(row_id)

        self._timers[row_id] = asyncio.get_running_loop().call_later(wait, restart)
        logging.getLogger("composer").warning('row "%s" starts again in %g s', row_id, wait)

    def _wake(self) -> None:
        # One pass deals with all that has happened by the time it has the lock.
        if not self._failed and not self._due:
            self._recovery = start_task(self._recover())

    async def _recover(self) -> None:
        kernel, loader = self._kernel, self._kernel.loader
        async with kernel.lock:
            before, known = loader.snapshot(), set(kernel.failures)
            retry, self._due = self._due & known, set()
            self._record_failures()
            if kernel.starts.aborted:
                return
            await kernel.reconcile(kernel.plan, retry)
            change = Change.between(before, loader.snapshot(), refused=[])
            steps = kernel.plan.steps
            lost = [row_id for row_id in kernel.failures if row_id not in known and not steps[row_id].restart]
            blocked = [step for waiting in kernel.plan.blocked_by(lost).values() for step in waiting]
            if missing := self.missing([*(steps[row_id] for row_id in lost), *blocked]):
                self._on_fatal(ComposerError([*change.findings, *missing]))
            else:
                loader.announce(change)

    def _record_failures(self) -> None:
        kernel, failed, self._failed = self._kernel, self._failed, {}
        for ctx, error in failed.items():
            assert ctx._step
            fault = plugin_fault(ctx._step, "has a task that failed", error)
            if kernel.running.get(ctx.id) is ctx and not kernel.starts.aborted:
                kernel.failures[ctx.id] = fault
            else:  # A reload or the shutdown has come first.
                kernel.loader.log(fault)
