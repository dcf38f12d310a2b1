"""An event loop of our own, for the command line and for a plain `with boot(...)`.

`asyncio.run` would end at a `sys.exit` in any task, would wait for ever for a task that ignores being cancelled or a
thread that never returns, and could not give its thread back to synchronous code.
"""

from __future__ import annotations

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from threading import Event, Thread
from time import monotonic
from typing import Any, TypeVar

from composer.diagnostics import ComposerError, counted
from composer.graph.watchdog import watchdog
from composer.runtime.concurrency.tasks import is_other_task_running
from composer.runtime.concurrency.threads import DaemonExecutor

T = TypeVar("T")
_LEFTOVER_SECONDS = 1.0
_JOIN_SECONDS = 30.0


class EventLoop:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._executor = DaemonExecutor()
        self._loop.set_default_executor(self._executor)
        self._outside: deque[Callable[[], None]] = deque()

    @property
    def is_stuck(self) -> bool:
        """Outside `run` and `in_second_thread`: whether the second thread never gave the loop back."""
        return self._loop.is_running()

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Run the loop in this thread until the coroutine ends. Ctrl-C cancels it; a second one does not wait."""
        task = self._loop.create_task(coroutine)
        task.add_done_callback(lambda _: self._loop.stop())
        interrupt = None
        while not task.done():
            try:
                self._run_until_stopped(task.done)
                while self._outside:
                    self._outside.popleft()()
            except KeyboardInterrupt as error:
                if interrupt and not task.done():
                    raise
                interrupt = error
                task.cancel()
        if interrupt and (task.cancelled() or task.exception() is None):
            raise interrupt
        return task.result()

    def call_outside(self, function: Callable[[], None]) -> None:
        """Have `run` leave the loop and call a function, which may keep it going with `in_second_thread`."""
        self._outside.append(function)
        self._loop.stop()

    @contextmanager
    def in_second_thread(self) -> Iterator[None]:
        """Keep the loop running while this thread does something else."""
        is_recalled = Event()

        def keep_running() -> None:
            while not is_recalled.is_set():
                self._run_until_stopped(is_recalled.is_set)

        thread = Thread(target=keep_running, name="composer", daemon=True)
        thread.start()
        try:
            yield
        finally:
            is_recalled.set()
            self._loop.call_soon_threadsafe(self._loop.stop)
            thread.join(_JOIN_SECONDS)
            if thread.is_alive():
                fix = "move the code that blocks into `asyncio.to_thread`"
                raise ComposerError("the rows cannot unload, since a task blocks their event loop", fix=fix)

    def close(self) -> None:
        """Cancel the tasks that are left, and wait a little for them and for busy threads."""
        if self.is_stuck:
            return
        try:
            left = self.run(self._wind_down()) + self._executor.wait(_LEFTOVER_SECONDS)
        finally:
            self._loop.close()
        if left:
            logging.getLogger("composer").warning("leaving behind %s that did not end", counted(left, "job"))

    def _run_until_stopped(self, is_over: Callable[[], bool]) -> None:
        try:
            self._loop.run_forever()
        except SystemExit as stop:
            if not is_over():  # Whoever awaits the task that raised it still gets it.
                message = "sys.exit(%r) in a task or a callback does not end the program"
                logging.getLogger("composer").error(message, stop.code)

    async def _wind_down(self) -> int:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        if tasks:
            deadline, me = monotonic() + _LEFTOVER_SECONDS, asyncio.current_task()
            with watchdog(lambda: monotonic() > deadline and is_other_task_running(me)):
                _, tasks = await asyncio.wait(tasks, timeout=_LEFTOVER_SECONDS)
        await asyncio.wait([asyncio.create_task(self._loop.shutdown_asyncgens())], timeout=_LEFTOVER_SECONDS)
        if tasks:  # They are reported by `close`, and need not be again when they are destroyed.
            self._loop.set_exception_handler(lambda *_: None)
        return len(tasks)
