"""Work that seldom has to wait, such as the start or the stop of a row.

A job is a generator, which yields a future where a coroutine would await it. Unlike a coroutine it needs no task of its
own, and a task for each row would cost more than all the rest of its start.
"""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine, Generator, Hashable, Iterable, Mapping
from functools import partial
from typing import Any, TypeVar

from composer.graph.ordering import Turns
from composer.runtime.concurrency.tasks import start_task

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
Job = Generator[asyncio.Future[Any], None, T]

_BATCH = 20
"""How many jobs may come to wait before the event loop has a turn. A pile of tasks sets off the garbage collector."""


def begin(job: Job[None]) -> Coroutine[Any, Any, None] | None:
    """Do a job now. If it comes to wait, return a coroutine that does the rest."""
    future = next(job, None)
    return None if future is None else _finish(job, future)


async def _finish(job: Job[None], future: asyncio.Future[Any] | None) -> None:
    while future is not None:
        await asyncio.wait([future])
        future = next(job, None)


async def each_in_turn(after: Mapping[K, Iterable[K]], job_for: Callable[[K], Job[None]]) -> None:
    """Do the job of each key, once those of all that the key comes `after` are done. Jobs that wait overlap."""
    turns = Turns(after)
    waiting: dict[K, tuple[Job[None], asyncio.Future[Any]]] = {}
    just_paused: list[K] = []
    woken: deque[K] = deque()
    has_woken = asyncio.Event()

    def wake(key: K, _: object) -> None:
        woken.append(key)
        has_woken.set()

    try:
        while turns.ready or waiting:
            if len(just_paused) < _BATCH and (woken or turns.ready):
                if woken:
                    job, _ = waiting.pop(key := woken.popleft())
                else:
                    job = job_for(key := turns.ready.popleft())
                if (future := next(job, None)) is None:
                    turns.done(key)
                else:
                    waiting[key] = job, future
                    just_paused.append(key)
            elif just_paused:
                await asyncio.sleep(0)  # Most work ends in its first step, and then needs no callback.
                for key in just_paused:
                    if (future := waiting[key][1]).done():
                        woken.append(key)
                    else:
                        future.add_done_callback(partial(wake, key))
                just_paused.clear()
            else:
                has_woken.clear()
                await has_woken.wait()
    except (KeyboardInterrupt, asyncio.CancelledError):
        for job, future in waiting.values():
            start_task(_finish(job, future))
        raise
