"""Work in progress and reloads."""

import asyncio
from contextvars import Context

import pytest

from composer import ComposerError, boot
from tests.runtime.kit import provider, states


@pytest.fixture
def log():
    return []


@pytest.fixture
def edit(profile, log):
    """Write the rows, with this version of the config of `db`."""
    db = provider("db", log)

    def apply(ctx, config):
        db["apply"](ctx)

    plugin = type("Db", (), {"apply": staticmethod(apply), "provides": ["db"]})
    return lambda version, **others: profile({"db": {"config": {"version": version}}}, db=plugin, **others)


async def test_a_reload_waits_for_work_in_progress_and_new_work_for_the_reload(edit, log):
    async def work(name):
        async with ctx.hold_reloads():
            log.append(name)

    async with boot(edit(1)) as ctx:
        go = asyncio.Event()

        async def later():
            await go.wait()
            await work("later")

        waiting = asyncio.create_task(later())
        edit(2)
        reloading = asyncio.create_task(ctx.loader.reload())
        async with ctx.hold_reloads():
            await asyncio.sleep(0.02)
            go.set()
            await asyncio.sleep(0.02)
            await asyncio.gather(work("nested"))
            await ctx.loader.settled()
        await asyncio.gather(reloading, waiting)
        assert log == ["+db", "nested", "-db", "+db", "later"]


async def test_a_reload_that_only_adds_rows_does_not_wait(edit):
    async with boot(edit(1)) as ctx:
        edit(1, extra=lambda ctx: None)
        reloading = asyncio.create_task(ctx.loader.reload())
        async with ctx.hold_reloads(), asyncio.timeout(20):
            assert (await reloading).started == ["extra"]


async def test_work_that_reloads_does_not_wait_for_itself_or_for_a_reload_before_it(edit):
    async with boot(edit(1)) as ctx:
        before = ctx.loader.snapshot()
        edit(2)
        earlier = asyncio.create_task(ctx.loader.reload())
        async with ctx.hold_reloads(), asyncio.timeout(20):
            await asyncio.sleep(0.01)
            assert (await ctx.loader.reload(since=before)).restarted == ["db"]
        assert earlier.done()


async def test_work_that_never_ends_delays_a_reload_only_so_long(edit, caplog, monkeypatch):
    monkeypatch.setattr("composer.runtime.kernel.holds.HOLD_TIMEOUT_SECONDS", 0.05)
    async with boot(edit(1)) as ctx:
        edit(2)
        reloading = asyncio.create_task(ctx.loader.reload())
        async with ctx.hold_reloads():
            assert (await reloading).restarted == ["db"]
            edit(3)  # The next reload does not wait for the same work again.
            assert (await asyncio.create_task(ctx.loader.reload(), context=Context())).restarted == ["db"]
    assert caplog.text.count("work has not ended in 0.05 s") == 1


async def test_the_exit_waits_for_no_work(edit, log):
    async def endless():
        async with ctx.hold_reloads():
            await asyncio.Event().wait()

    async with asyncio.timeout(20), boot(edit(1)) as ctx:
        work = asyncio.create_task(endless())
        edit(2)
        reloading = asyncio.create_task(ctx.loader.reload())
        await asyncio.sleep(0.02)
    work.cancel()
    assert (await reloading).restarted == [] and log == ["+db", "-db"]


async def test_apply_and_undos_do_not_wait_for_the_reload_that_they_are_in(profile, log, caplog):
    async def work(ctx):
        async with ctx.hold_reloads():
            await ctx.loader.settled()
            with pytest.raises(ComposerError, match="cannot reload while it starts or stops"):
                await ctx.loader.reload()
            log.append("worked")

    async def apply(ctx):
        ctx.effect(lambda: work(ctx))
        await asyncio.gather(work(ctx))

    async with boot(profile(a={"apply": apply, "inject": ["loader"]})) as ctx:
        assert states(ctx) == {"a": "running"}
    assert (log, caplog.text) == (["worked", "worked"], "")


async def test_work_that_comes_during_the_boot_waits_for_every_row(profile, log, until):
    async def work(ctx):
        async with ctx.hold_reloads():
            log.append("worked")

    async def slow(ctx):
        await asyncio.sleep(0.02)
        log.append("+slow")

    async with boot(profile(early=lambda ctx: ctx.spawn(work(ctx)) and None, slow=slow)):
        await until(lambda: log == ["+slow", "worked"])


async def test_work_does_not_wait_for_a_failed_row_that_is_slow_to_restart(profile, log, until):
    async def flaky(ctx):
        log.append("try")
        if len(log) == 1:
            raise ConnectionError
        await asyncio.Event().wait()

    async with boot(profile({"flaky": {"restart": "on-failure"}}, flaky=flaky), start_timeout=1000) as ctx:
        await until(lambda: len(log) == 2)
        async with asyncio.timeout(20), ctx.hold_reloads():
            assert ctx.loader.context_of("flaky") is None
