"""The scheduler by itself. A boot puts off its cancellation, so there a lost wake-up would hang and not fail."""

import asyncio

import pytest

from composer.runtime.concurrency.jobs import each_in_turn


async def turns_of_the_loop(count):
    for _ in range(count):
        await asyncio.sleep(0)


@pytest.mark.parametrize("turns", [0, 1, 5])
async def test_a_job_goes_on_once_its_future_ends_and_then_its_followers_begin(turns):
    log = []

    def job(key):
        for _ in range(2):
            yield (future := asyncio.create_task(turns_of_the_loop(turns)))
            log.append((key, future.done()))

    async with asyncio.timeout(5):
        await each_in_turn({"second": ["first"], "first": []}, job)
    assert log == [("first", True)] * 2 + [("second", True)] * 2


async def test_any_number_of_jobs_wait_together():
    meeting, met = asyncio.Barrier(200), []

    def job(key):
        yield asyncio.create_task(meeting.wait())
        met.append(key)

    async with asyncio.timeout(5):
        await each_in_turn(dict.fromkeys(range(200), ()), job)
    assert sorted(met) == list(range(200))


@pytest.mark.parametrize("turns", [1, 5])
async def test_a_cancellation_lets_the_jobs_that_have_begun_end_and_begins_no_other(turns):
    future, ended = asyncio.Future(), asyncio.Queue()

    def job(key):
        yield future
        ended.put_nowait(key)

    task = asyncio.create_task(each_in_turn({"first": [], "second": ["first"]}, job))
    await turns_of_the_loop(turns)
    task.cancel()
    async with asyncio.timeout(5):
        await asyncio.wait([task])
        future.set_result(None)
        assert await ended.get() == "first"
    await turns_of_the_loop(5)
    assert task.cancelled() and ended.empty()
