"""Run plugins' code under a time limit, whether it waits too long or blocks the thread."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import Context as Variables
from contextvars import ContextVar
from inspect import isawaitable
from math import inf
from time import monotonic
from typing import Any

from composer.graph.watchdog import INTERVAL_SECONDS, Overdue, limited
from composer.runtime.concurrency.jobs import Job
from composer.runtime.concurrency.tasks import running_loop

_TICK_SECONDS = 0.05
_GRACE_SECONDS = 0.5
_limited_task: ContextVar[asyncio.Task[Any] | None] = ContextVar("limited_task", default=None)
"""Set in work that is under a limit, and so also in the tasks that `gather` or `wait_for` start for it."""


def leave_time_limit() -> None:
    """Say that this task is no part of the work that started it."""
    _limited_task.set(None)


class _Watch:
    """Work is late once its deadline has passed, and it has also had that much time to itself."""

    __slots__ = ("blocked", "deadline", "is_cancelled", "owner", "result", "seconds", "waited")

    def __init__(self, owner: object, seconds: float, result: asyncio.Future[BaseException | None]) -> None:
        self.owner = owner
        self.seconds = seconds
        self.deadline = monotonic() + seconds
        self.result = result
        self.waited = self.blocked = 0.0
        self.is_cancelled = False


class TimeLimits:
    """Time that passes while other code blocks the thread is not held against anyone."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.aborted = False
        self._call_deadline = inf
        self._watches: dict[asyncio.Task[Any], _Watch] = {}
        self._timer: asyncio.TimerHandle | None = None

    def run(
        self, function: Callable[[], Any], seconds: float, variables: Variables | None, *, owner: object
    ) -> Job[BaseException | None]:
        """Call a function, which may be async, with these context variables. Returns what it failed with, or None."""
        outer, self._call_deadline = self._call_deadline, monotonic() + seconds
        try:
            result = function() if variables is None else variables.run(function)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # The panic of a Rust extension is no `Exception`, for one.
            return limited(error, seconds)
        finally:
            self._call_deadline = outer
        if result is None or not isawaitable(result):
            return None
        ended = self.wait(result, seconds, variables, owner=owner)
        yield ended
        return ended.result()

    def wait(
        self, work: Awaitable[Any], seconds: float, variables: Variables | None, *, owner: object
    ) -> asyncio.Future[BaseException | None]:
        """Put the work under a limit. The result is what it failed with, or None.

        Late work is cancelled, and left behind if it goes on even so.
        """
        loop = self.loop
        if isinstance(task := work, asyncio.Task):
            task.add_done_callback(self._task_ended)
        else:  # Not through the loop's task factory, which might run it before it is watched.
            task = asyncio.Task(self._await(work), loop=loop, context=variables)
        watch = self._watches.setdefault(task, _Watch(owner, seconds, asyncio.Future(loop=loop)))
        if self.aborted:
            loop.call_soon(self._give_notice, task)
        self._timer = self._timer or loop.call_later(_TICK_SECONDS, self._tick)
        return watch.result

    def is_overdue(self) -> bool:
        """For the watchdog, at each tick: whether the code that has the thread right now is past its limit."""
        if running_loop() and (task := asyncio.current_task()) and (watch := self._watches.get(task)):
            watch.blocked += INTERVAL_SECONDS
            if watch.is_cancelled or (watch.blocked > watch.seconds and monotonic() > watch.deadline):
                return True
        return monotonic() > self._call_deadline

    def caller(self) -> object | None:
        """The owner of the work that the running code is a part of, while that work is being waited for."""
        task = _limited_task.get()
        return self._watches[task].owner if task in self._watches else None

    def cancel(self, owner: object) -> None:
        for task, watch in self._watches.items():
            if watch.owner is owner:
                self.loop.call_soon(self._give_notice, task)

    def abort(self) -> None:
        """Give up on all the work in progress, and on any to come."""
        self.aborted = True
        for task in self._watches:
            # Later, so that one that has not begun yet can be cancelled cleanly.
            self.loop.call_soon(self._give_notice, task)

    def _tick(self) -> None:
        # Ticks are counted and not seconds, so that a long stall of the event loop is only one of them.
        for task, watch in list(self._watches.items()):
            watch.waited += _TICK_SECONDS
            if task.done():  # By what `_await` lets pass, or by a cancellation before it had begun.
                self._task_ended(task)
            elif watch.is_cancelled:
                if watch.waited > _GRACE_SECONDS:
                    self._end(task, None)
            elif watch.waited >= watch.seconds and monotonic() > watch.deadline:
                self._give_notice(task)
        self._timer = self.loop.call_later(_TICK_SECONDS, self._tick) if self._watches else None

    def _give_notice(self, task: asyncio.Task[Any]) -> None:
        if (watch := self._watches.get(task)) and not watch.is_cancelled and task.cancel():
            watch.is_cancelled, watch.waited = True, 0

    async def _await(self, work: Awaitable[Any]) -> None:
        task = asyncio.current_task(self.loop)
        assert task
        token = _limited_task.set(task)
        try:
            await work
        except (Exception, SystemExit, Overdue, asyncio.CancelledError) as error:
            self._end(task, error)
        else:
            self._end(task, None)
        if _limited_task.get() is task:  # The variables outlive the task, and need not keep it.
            _limited_task.reset(token)

    def _task_ended(self, task: asyncio.Task[Any]) -> None:
        self._end(task, asyncio.CancelledError() if task.cancelled() else task.exception())

    def _end(self, task: asyncio.Task[Any], error: BaseException | None) -> None:
        if watch := self._watches.pop(task, None):
            if watch.is_cancelled:  # The cancellation's traceback shows the line that it was waiting on.
                error = Overdue().with_traceback(None if error is None else error.__traceback__)
            watch.result.set_result(None if error is None else limited(error, watch.seconds))
