"""Tie tasks and context managers to a plugin's scope."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    ExitStack,
    contextmanager,
    suppress,
)
from contextvars import Context as Variables
from contextvars import copy_context
from typing import Any, TypeVar

from composer.diagnostics import ComposerError
from composer.runtime.concurrency.limits import leave_time_limit
from composer.runtime.concurrency.tasks import exit_refused, is_cancelling, start_task
from composer.runtime.context.scope import Scope

T = TypeVar("T")
OnFailure = Callable[[BaseException], None]


def spawn(scope: Scope, coroutine: Coroutine[Any, Any, T], on_failure: OnFailure) -> asyncio.Task[T]:
    if not asyncio.iscoroutine(coroutine):
        fix = "call the async function: `ctx.spawn(work())`"
        raise ComposerError("`ctx.spawn` takes a coroutine", fix=fix, code="not-a-coroutine")

    async def run() -> T:
        leave_time_limit()
        try:
            with exit_refused():
                return await coroutine
        except asyncio.CancelledError as error:
            if is_cancelling() or scope.closed:
                raise
            # Left as it is, the task would end without a word.
            message = "it was waiting for something that was cancelled"
            raise ComposerError(message).with_traceback(error.__traceback__) from None

    task = start_task(run())
    task.add_done_callback(lambda _: coroutine.close())  # It may be cancelled before it has begun.
    _watch_task(scope, task, task.cancel, on_failure)
    return task


def enter(scope: Scope, manager: AbstractContextManager[T]) -> T:
    # A context variable can be reset only where it was set, and the caller may be a task that ends first.
    variables = copy_context()
    value = variables.run(manager.__enter__)
    _share(scope, variables)

    def leave() -> None:
        error = scope.error
        details = (None, None, None) if error is None else (type(error), error, error.__traceback__)
        with _own_failures_only(scope):
            variables.run(manager.__exit__, *details)

    scope.add(leave)
    return value


async def enter_async(scope: Scope, manager: AbstractAsyncContextManager[T], on_failure: OnFailure) -> T:
    """Keep the manager open in a task of its own: a task group must be left in the task that entered it."""
    entered: asyncio.Future[T] = asyncio.get_running_loop().create_future()
    released = asyncio.Event()
    variables = copy_context()

    async def hold() -> None:
        with exit_refused(), _own_failures_only(scope):
            async with manager as value:
                entered.set_result(value)
                await released.wait()
                if scope.error is not None:
                    raise scope.error

    def release() -> None:
        released.set()
        if not entered.done():
            task.cancel()

    task = start_task(hold(), variables)
    # Until the manager is open, its failure goes to the caller.
    _watch_task(scope, task, release, lambda error: on_failure(error) if entered.done() else None)
    either: list[asyncio.Future[Any]] = [entered, task]
    await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
    if not entered.done():
        task.result()
    _share(scope, variables)
    return entered.result()


def _watch_task(
    scope: Scope, task: asyncio.Task[Any], stop: Callable[[], object], on_failure: OnFailure
) -> None:
    """Stop a task at unload and wait for it. If it fails before then, say so."""

    def undo() -> asyncio.Task[Any] | None:
        if task.done():
            return None
        task.remove_done_callback(finished)  # From here on, a failure is one of cleaning up.
        stop()
        return task

    def finished(_: object) -> None:
        forget()
        if not task.cancelled() and (error := task.exception()) is not None:
            on_failure(error)

    task.add_done_callback(finished)
    forget = scope.add(undo)


def _share(scope: Scope, variables: Variables) -> None:
    """Give the caller the context variables that a manager has set, as a `with` statement would."""
    own = copy_context()
    resets = ExitStack()
    for variable, value in variables.items():
        if variable not in own or own[variable] is not value:
            # The reset fails if the caller's task is over by then, and its variables with it.
            resets.enter_context(suppress(ValueError))
            resets.callback(variable.reset, variable.set(value))
    scope.add(resets.close)


@contextmanager
def _own_failures_only(scope: Scope) -> Iterator[None]:
    """A manager that is left with the row's error raises it again, and that one is reported already."""
    try:
        yield
    except BaseException as raised:
        if not _holds_only(raised, scope.error):
            raise


def _holds_only(raised: BaseException, given: BaseException | None) -> bool:
    if raised is not given and isinstance(raised, BaseExceptionGroup):
        return all(_holds_only(member, given) for member in raised.exceptions)
    return raised is given
