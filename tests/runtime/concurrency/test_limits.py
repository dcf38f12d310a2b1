import asyncio

from composer.graph.watchdog import Overdue
from composer.runtime.concurrency.limits import TimeLimits


async def test_work_that_comes_after_an_abort_is_given_up_too():
    limits = TimeLimits(asyncio.get_running_loop())
    limits.abort()
    async with asyncio.timeout(5):
        assert isinstance(await limits.wait(asyncio.Event().wait(), 60, None, owner=None), Overdue)
