"""The `loader` service: what is composed, what runs, and reloading."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Coroutine, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from composer.config import Composition, Selection
from composer.diagnostics import ComposerError, Diagnostic, render, suggest
from composer.graph import Plan, State, Step
from composer.graph.wiring import with_blocked
from composer.runtime.change import Change, Snapshot
from composer.runtime.concurrency.jobs import begin
from composer.runtime.concurrency.tasks import running_loop, start_task, to_the_end
from composer.runtime.context import Context
from composer.runtime.kernel import Kernel
from composer.runtime.kernel.supervisor import Supervisor

T = TypeVar("T")
Veto = Callable[[Composition], list[Diagnostic]]
START_TIMEOUT_SECONDS = 30.0


class Status(NamedTuple):
    state: State
    reason: str = ""


class Loader:
    def __init__(
        self,
        plan: Plan,
        on_fatal: Callable[[ComposerError], None],
        start_timeout: float,
        log_level: str | int | None,
    ) -> None:
        self._log_level = log_level.upper() if isinstance(log_level, str) else log_level
        self._earlier_log_levels = ExitStack()
        self.refused: list[Diagnostic] = []
        """Why the files on disk are not the ones in effect."""
        self.latest = plan.composition
        """The files as they were last read, even if they were refused."""
        self._latest_plan = plan
        self._importable = ExitStack()
        self._typed = plan.composition.selection
        self._anchored = self._typed.anchored()
        self._reloading = asyncio.Lock()
        self._kernel = Kernel(self, plan, start_timeout)
        self.supervisor = Supervisor(self._kernel, on_fatal)
        self.root = self._kernel.root
        """The context of the program that booted: it may use every service."""

    @property
    def plan(self) -> Plan:
        return self._kernel.plan

    @property
    def composition(self) -> Composition:
        return self.plan.composition

    @property
    def selection(self) -> Selection:
        """As it was typed, unless a plugin has changed the working directory."""
        return self._typed if self._typed.anchored() == self._anchored else self._anchored

    @property
    def home(self) -> Path:
        return self.composition.home

    @property
    def files(self) -> set[Path]:
        """Every file that a reload would read, whether it exists or not."""
        # A plugin that does not load may lack a file that is yet to be made beside it.
        broken = any(
            isinstance(found.cause, ImportError) for found in (*self.refused, *self.plan.diagnostics)
        )
        sources = [*self.plan.source_files, *self._latest_plan.source_files]
        folders = [path.parent for path in sources] if broken else []
        return {*self.composition.inputs, *self.latest.inputs, *folders, *sources}

    @property
    def states(self) -> dict[str, Status]:
        """Each row's state, and why it does not run. Groups have none."""
        return self._states_of(self.plan.steps.values())

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """Everything that is wrong with what runs, errors first, each a root cause."""
        blocked = self.plan.blocked_by(self._kernel.failures)
        found = self.plan.findings
        for row_id, fault in self._kernel.failures.items():
            found += with_blocked([fault], blocked.get(row_id, []))
        return sorted([*found, *self._kernel.notices.values()], key=lambda item: item.severity)

    def snapshot(self) -> Snapshot:
        return Snapshot(dict(self._kernel.running), self.diagnostics)

    async def reload(
        self, *, retry: bool = False, since: Snapshot | None = None, veto: Veto | None = None
    ) -> Change:
        """Read the files again, and restart the rows that changed and those that need them.

        Files that do not parse, that break a running row before it could restart, or in which `veto` finds fault,
        change nothing. `retry` also starts again the unchanged rows that failed. With `since`, the result covers all
        that happened after that snapshot, for `hmr` may have seen an edit first.
        """
        if self._kernel.is_waiting_for_caller():
            message = "a plugin cannot reload while it starts or stops"
            raise ComposerError(message, fix="reload from a task of `ctx.spawn`", code="reload-in-apply")
        self._kernel.holds.end_callers()
        # In a task of its own, since the caller may be among the rows that stop.
        return await asyncio.shield(start_task(self._reload(retry, since, veto)))

    async def settled(self) -> None:
        """Wait until no rows are starting or stopping. In an `apply` or an undo it returns at once."""
        await self._kernel.settled()

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """From synchronous code in another thread, run a coroutine on the rows' event loop and wait for it."""
        loop = self._kernel.loop
        if running_loop() is loop:
            coroutine.close()
            raise ComposerError("`loader.run` would block its own event loop", fix="`await` the coroutine")
        if loop.is_closed():
            coroutine.close()
            raise ComposerError("the rows have unloaded", fix="call `loader.run` inside the `with` block")
        result = asyncio.run_coroutine_threadsafe(coroutine, loop)
        try:
            return result.result()
        finally:
            result.cancel()  # After a Ctrl-C, it must not go on unseen.

    def context_of(self, row_id: str) -> Context | None:
        """The context of a row that is running."""
        return self._kernel.running.get(row_id)

    def absence(self, service: str) -> ComposerError:
        """An error that says why a service is not running."""
        if owner := self.plan.owner(service):
            state, reason = self._states_of([owner])[owner.id]
            why = f'row "{owner.id}" ' + ("is not started" if state == "ready" else f"is {state}: {reason}")
            fix: str | None = f"see `{self.selection.command('explain', owner.id)}`"
        else:
            why = "no row provides it"
            fix = suggest(service, self.plan.providers, "add a row or a bundle that does")
        message = f'the service "{service}" is not running: {why}'
        return ComposerError(message, fix=fix, code="service-not-running", subject=service)

    def log(self, diagnostic: Diagnostic) -> None:
        """Send a finding to the logger `composer`. The command line prints it with its source line."""
        diagnostic = diagnostic.scrubbed(self.composition.secrets)
        level = logging.ERROR if diagnostic.severity == "error" else logging.WARNING
        logging.getLogger("composer").log(level, "%s", render(diagnostic), extra={"diagnostic": diagnostic})

    def announce(self, change: Change) -> None:
        for diagnostic in change.findings:
            self.log(diagnostic)
        self.supervisor.plan_restarts()
        self.root.emit("loader/change", change)

    def apply_log_level(self) -> None:
        """Set the level that `--log-level` or `boot` was given. The row `logging` does so again, as that wins."""
        if self._log_level is not None:
            logging.getLogger().setLevel(self._log_level)
            logging.getLogger("composer").setLevel(logging.NOTSET)

    async def start(self, strict: bool) -> None:
        if self._log_level is not None:
            for logger in (logging.getLogger(), logging.getLogger("composer")):
                self._earlier_log_levels.callback(logger.setLevel, logger.level)
            self.apply_log_level()
        # After a misspelt name in `services`, the real service would start in the place of a test's fake.
        if faults := [found for found in self.plan.findings if strict or found.code == "unused-given"]:
            raise ComposerError(faults)

        async def start_rows() -> tuple[list[Diagnostic], list[Diagnostic]]:
            async with self._reloading, self._kernel.holds.shut_out(drain=False), self._kernel.lock:
                await self._reconcile(self.plan, retry=False)
                return self.diagnostics, self.supervisor.missing(list(self.plan.steps.values()))

        starting = start_task(start_rows())
        # A Ctrl-C in a row reaches the caller through the event loop, and asyncio need not report it again.
        starting.add_done_callback(lambda task: None if task.cancelled() else task.exception())
        await asyncio.wait([starting])  # The start goes on if the caller is cancelled.
        found, missing = starting.result()
        if strict and not found:  # A task that raises at once is a fault of the start too.
            await self.supervisor.settled()
            found = self.diagnostics
        if missing or (strict and found):
            raise ComposerError([*found, *missing])
        for diagnostic in found:
            self.log(diagnostic)
        self.supervisor.plan_restarts()

    async def stop(self, error: BaseException | None) -> None:
        """Unload everything. What the program entered through its own context is left with `error`."""
        kernel = self._kernel
        kernel.starts.abort()
        kernel.holds.end_all()
        self.supervisor.plan_restarts()

        own_undos = begin(self.root._scope.close(error))

        async def unload() -> None:
            with self._earlier_log_levels, self._importable, kernel.watched():
                if own_undos:
                    await own_undos
                async with self._reloading, kernel.lock:
                    await kernel.unload()

        await to_the_end(start_task(unload()))

    def _states_of(self, steps: Iterable[Step]) -> dict[str, Status]:
        blocked = self.plan.blocked_by(self._kernel.failures)
        causes = {step: row_id for row_id, waiting in blocked.items() for step in waiting}
        states = {}
        for step in steps:
            if fault := self._kernel.failures.get(step.id):
                states[step.id] = Status("failed", fault.message)
            elif step.id in self._kernel.running:
                states[step.id] = Status("running")
            elif cause := causes.get(step):
                states[step.id] = Status("blocked", f'"{cause}" failed')
            else:
                states[step.id] = Status(step.state, step.reason)
        return states

    async def _reload(self, retry: bool, since: Snapshot | None, veto: Veto | None) -> Change:
        kernel = self._kernel
        async with self._reloading:
            plan = None if kernel.starts.aborted else self._read(veto)
            drain = plan is not None and kernel.may_stop_rows(plan)
            async with kernel.holds.shut_out(drain=drain), kernel.lock:
                before = self.snapshot()
                if plan and not kernel.starts.aborted:
                    await self._reconcile(plan, retry)
                after = self.snapshot()
                self.announce(change := Change.between(before, after, self.refused))
                return Change.between(since, after, self.refused) if since else change

    def _read(self, veto: Veto | None) -> Plan | None:
        """The plan of the files as they are now, unless there is a reason to refuse it."""
        self.latest = Composition(self.selection)
        self.refused = self.latest.errors or (veto(self.latest) if veto else [])
        if self.refused:
            return None
        plan = self._latest_plan = Plan(self.latest, given=self.plan.given)
        self.refused = self._broken_by(plan)
        return None if self.refused else plan

    async def _reconcile(self, plan: Plan, retry: bool) -> None:
        if plan is not self.plan:  # The rows that stop may still log the secrets that they were given.
            plan.composition.secrets.inherit(self.composition.secrets)
        # The rows that stop may still import from the old folders, and those that start from the new.
        with self._importable.pop_all():
            self._importable.enter_context(plan.importable())
            await self._kernel.reconcile(plan, set(self._kernel.failures) if retry else ())

    def _broken_by(self, plan: Plan) -> list[Diagnostic]:
        steps = [
            step for step in plan.steps.values() if step.state == "failed" and step.id in self._kernel.running
        ]
        broken = {row.id for step in steps for row in step.row.lineage()}
        return [found for found in plan.diagnostics if found.row in broken and found.severity == "error"]
