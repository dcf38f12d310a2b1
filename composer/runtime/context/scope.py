"""What one plugin has set up, and its undoing."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import Context as Variables
from functools import partial
from inspect import isawaitable
from typing import TYPE_CHECKING, Any

from composer.runtime.concurrency.jobs import Job, begin
from composer.runtime.concurrency.limits import TimeLimits
from composer.runtime.concurrency.tasks import awaited, start_task
from composer.runtime.concurrency.threads import in_loop_thread

if TYPE_CHECKING:
    from composer.runtime.context import Context

Undo = Callable[[], Any]
STOP_TIMEOUT_SECONDS = 3.0


class Scope:
    """Undos, each run exactly once, last first.

    Unlike an `AsyncExitStack` it can drop one of them early, which a long-lived plugin needs in order not to
    grow, and it closes without a task when all are synchronous.
    """

    __slots__ = ("_is_undoing", "_limits", "_owner", "_undos", "closed", "error", "variables")

    def __init__(self, owner: Context, limits: TimeLimits, variables: Variables | None) -> None:
        self._undos: dict[object, Undo] = {}
        self._limits = limits
        self._is_undoing = False
        self._owner = owner
        self.closed = False
        self.error: BaseException | None = None
        """What the plugin failed with. Its context managers are left with it."""
        self.variables = variables
        """The context variables that `apply` and the undos run with."""

    def add(self, undo: Undo) -> Undo:
        """Returns a function that runs the undo now, instead of at the close."""
        token = object()
        self._undos[token] = undo
        if self.closed and not self._is_undoing and (rest := begin(self.close())):
            start_task(rest)  # It was set up by code that outlived its plugin.

        def run_now() -> Any:
            result = undo() if self._undos.pop(token, None) else None
            if isawaitable(result):
                return in_loop_thread(self._limits.loop, partial(self._finish_early_undo, result))
            return result

        return run_now

    def close(self, error: BaseException | None = None) -> Job[None]:
        """Run the undos, each under its time limit."""
        self.closed = self._is_undoing = True
        if self.error is None:
            self.error = error
        while self._undos:
            _, undo = self._undos.popitem()
            failure = yield from self._limits.run(undo, STOP_TIMEOUT_SECONDS, self.variables, owner=self)
            # To cancel a task and then await it is an ordinary way to clean up.
            if failure is not None and not isinstance(failure, asyncio.CancelledError):
                self._owner._log_fault("failed to clean up", failure)
        # An undo that comes later is run by the code that adds it, which may be using these variables itself.
        self._is_undoing, self.variables = False, None

    def _finish_early_undo(self, rest: Awaitable[Any]) -> asyncio.Task[Any]:
        """The close waits for it, since it may need the services that stop next."""
        task = start_task(awaited(rest))
        self._undos[task] = lambda: task
        task.add_done_callback(lambda _: self._undos.pop(task, None))
        return task
