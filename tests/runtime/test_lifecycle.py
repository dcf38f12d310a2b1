import asyncio
import sys
import time
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar

import anyio
import pytest

from composer import ComposerError, boot
from composer.diagnostics import render
from tests.runtime.kit import provider, states


async def test_providers_start_first_and_stop_last_whatever_the_row_order(profile):
    log = []
    async with boot(
        profile(c=provider("c", log, ["b"]), a=provider("a", log), b=provider("b", log, ["a"]))
    ) as ctx:
        assert ctx.c == "c"
    assert log == ["+a", "+b", "+c", "-c", "-b", "-a"]


async def test_independent_rows_start_together(profile):
    meeting = asyncio.Barrier(2)

    async def apply(ctx):
        await meeting.wait()

    async with boot(profile(a=apply, b=apply), start_timeout=5) as ctx:
        assert states(ctx) == {"a": "running", "b": "running"}


async def test_everything_is_undone_in_reverse_even_past_a_failing_step(profile, caplog):
    log = []

    @asynccontextmanager
    async def connection():
        async with anyio.create_task_group():  # It must be left in the task that entered it.
            yield "open"
        log.append("async manager")

    @contextmanager
    def file():
        yield
        log.append("manager")

    async def forever():
        try:
            await asyncio.Event().wait()
        finally:
            log.append("task")

    async def apply(ctx):
        ctx.effect(lambda: log.append("first"))
        assert await ctx.enter(connection()) == "open"
        ctx.effect(lambda: 1 / 0)
        await ctx.enter(file())
        ctx.spawn(forever())
        ctx.effect(lambda: log.append("early"))()

    async with boot(profile(a=apply)):
        await asyncio.sleep(0)
    assert log == ["early", "task", "manager", "async manager", "first"]
    assert 'row "a" failed to clean up: ZeroDivisionError' in caplog.text


async def never(ctx):
    await asyncio.Event().wait()


async def blocks_the_loop(ctx):
    time.sleep(100)


@pytest.mark.parametrize(
    ("apply", "cause"),
    [
        (lambda ctx: 1 / 0, "ZeroDivisionError"),
        (lambda ctx: None, 'call `ctx.provide("db", ...)`'),
        (lambda ctx: ctx.fine, 'add "fine" to the plugin\'s `inject`'),
        (lambda ctx: ctx.provide("other", 1), 'provides = ["other"]'),
        (never, "await asyncio.Event().wait()"),
        (blocks_the_loop, 'give "db" `disabled: true`'),
        (lambda ctx: time.sleep(100), "limit of 0.2 s"),
    ],
)
async def test_a_broken_row_fails_itself_and_what_needs_it(profile, apply, cause):
    async def patient(ctx):
        await asyncio.sleep(0.01)

    rows = profile(
        patient=patient,
        user=provider("user", [], ["db"]),
        db={"apply": apply, "provides": ["db"]},
        fine=provider("fine", []),
    )
    async with boot(rows, start_timeout=0.2) as ctx:
        assert states(ctx) == {"patient": "running", "user": "blocked", "db": "failed", "fine": "running"}
        [text] = map(render, ctx.loader.diagnostics)
    assert cause in text and "cannot start: user" in text


async def test_a_required_row_that_cannot_start_fails_the_boot_and_unloads_the_rest(profile):
    log = []
    rows = profile({"b": {"required": True}}, a=provider("a", log), b=lambda ctx: 1 / 0)
    with pytest.raises(ComposerError, match=r'(?s)ZeroDivisionError.*the required row "b" is failed'):
        async with boot(rows):
            pass
    assert log == ["+a", "-a"]


async def test_a_part_runs_only_while_its_services_exist(profile):
    log = []

    def part(ctx):
        log.append(f"+part {ctx.db}")
        ctx.effect(lambda: log.append("-part"))

    def owner(ctx):
        log.append("+owner")
        ctx.inject(["db"], part)

    plugins = {"owner": owner, "db": provider("db", log)}
    async with boot(profile(**plugins)) as ctx:
        rows = ctx.loader.composition.inputs[0]
        text = rows.read_text()
        rows.write_text(text.replace('"kit:db"', '"kit:db", "disabled": true'))
        await ctx.loader.reload()
        rows.write_text(text)
        await ctx.loader.reload()
    assert log == ["+owner", *["+db", "+part db", "-part", "-db"] * 2]


async def test_listeners_go_by_order_then_by_row_never_by_start_time(profile):
    def listener(name, delay=0, order=0):
        async def apply(ctx):
            await asyncio.sleep(delay)
            ctx.on("ask", lambda: name, order=order)
            ctx.on("wrap", lambda text, next: next(f"{text} {name}"), order=order)

        return apply

    async with boot(
        profile(slow=listener("slow", 0.02), quick=listener("quick"), top=listener("top", 0, -1))
    ) as ctx:
        assert await ctx.parallel("ask") == ["top", "slow", "quick"]
        assert await ctx.serial("ask") == "top"
        assert await ctx.waterfall("wrap", "via", str.upper) == "VIA TOP SLOW QUICK"


async def test_a_failing_listener_harms_neither_the_emitter_nor_the_others(profile, caplog):
    heard = []
    rows = profile(
        bad=lambda ctx: ctx.on("news", lambda _: 1 / 0), good=lambda ctx: ctx.on("news", heard.append)
    )
    async with boot(rows) as ctx:
        ctx.emit("news", "hello")
    assert heard == ["hello"] and 'row "bad" failed on the event "news"' in caplog.text


async def test_a_clean_up_that_never_ends_does_not_hold_up_the_others(profile, caplog, monkeypatch):
    monkeypatch.setattr("composer.runtime.context.scope.STOP_TIMEOUT_SECONDS", 0.1)
    log = []

    def apply(ctx):
        ctx.effect(lambda: log.append("done"))
        ctx.effect(lambda: time.sleep(100))
        ctx.effect(asyncio.Event().wait)
        ctx.effect(lambda: blocks_the_loop(ctx))

    async with boot(profile(a=apply)):
        pass
    assert log == ["done"] and caplog.text.count("limit of 0.1 s") == 3


async def test_a_task_group_that_dies_is_reported_at_once_with_its_cause(profile, caplog):
    async def worker():
        await asyncio.sleep(0.01)
        raise KeyError("worker")

    async def apply(ctx):
        (await ctx.enter(asyncio.TaskGroup())).create_task(worker())

    async with boot(profile(a=apply)), asyncio.timeout(10):
        while "KeyError: 'worker'" not in caplog.text:
            await asyncio.sleep(0.01)
    assert "clean up" not in caplog.text


async def test_sys_exit_in_a_listener_or_an_undo_ends_nothing(profile, caplog):
    log = []

    async def exits():
        sys.exit(0)

    def apply(ctx):
        for leave in (sys.exit, exits):
            ctx.on("news", leave)
            ctx.effect(leave)

    async with boot(profile(first=provider("first", log), a=apply)) as ctx:
        ctx.emit("news")
        for ask in (ctx.parallel, ctx.serial, ctx.collect):
            with pytest.raises(ComposerError, match=r"sys\.exit"):
                await ask("news")
        assert states(ctx) == {"first": "running", "a": "running"}
    assert log == ["+first", "-first"] and len(caplog.records) == 4


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("where", ["apply", "task", "program"])
async def test_a_manager_sets_and_resets_its_context_variables(profile, caplog, is_async, where):
    tenant, seen = ContextVar("tenant", default=None), []

    @contextmanager
    def as_tenant():
        token = tenant.set("acme")
        yield
        tenant.reset(token)
        seen.append("reset")

    @asynccontextmanager
    async def as_tenant_async():
        with as_tenant():
            yield

    async def enter(ctx):
        await ctx.enter(as_tenant_async() if is_async else as_tenant())
        seen.append(tenant.get())

    plugins = {"apply": enter, "task": lambda ctx: ctx.spawn(enter(ctx)), "program": lambda ctx: None}
    async with boot(profile(a=plugins[where])) as ctx:
        if where == "program":
            await enter(ctx)
    assert (seen, tenant.get(), caplog.text) == (["acme", "reset"], None, "")


async def test_a_rows_context_variables_last_until_its_undos_and_reach_no_other_row(profile, caplog):
    tenant, seen = ContextVar("tenant", default=None), []

    def sets(ctx):
        token = tenant.set("acme")
        ctx.effect(lambda: tenant.reset(token))

    async with boot(profile(a=sets, b=lambda ctx: seen.append(tenant.get()))):
        pass
    assert (seen, caplog.text) == ([None], "")


async def test_a_slow_row_that_blocks_does_not_use_up_the_time_of_others(profile):
    async def waits(ctx):
        for _ in range(3):
            await asyncio.sleep(0.01)

    async def loads_a_model(ctx):
        time.sleep(1.2)

    rows = profile({"model": {"startTimeoutMs": 60_000}}, waits=waits, model=loads_a_model)
    async with boot(rows, start_timeout=1) as ctx:
        assert states(ctx) == {"waits": "running", "model": "running"}


async def test_a_cancelled_exit_still_runs_every_undo(profile):
    log = []

    async def program():
        me = asyncio.current_task()

        async def undo():
            me.cancel()
            await asyncio.sleep(0.01)

        user = {"apply": lambda ctx: ctx.effect(undo) and None, "inject": ["db"]}
        async with boot(profile(db=provider("db", log), user=user)):
            pass

    await asyncio.wait([task := asyncio.create_task(program())])
    assert task.cancelled() and log == ["+db", "-db"]


async def test_an_async_undo_that_was_run_early_ends_before_the_provider_stops(profile):
    log = []

    async def flush():
        await asyncio.sleep(0.02)
        log.append("flushed")

    def apply(ctx):
        flush_now = ctx.effect(flush)
        flush_now()

    async with boot(profile(db=provider("db", log), user={"apply": apply, "inject": ["db"]})):
        pass
    assert log == ["+db", "flushed", "-db"]


@pytest.mark.parametrize("is_async", [False, True])
async def test_a_part_may_remove_itself_as_it_starts(profile, caplog, is_async):
    log = []

    def owner(ctx):
        def once(ctx):
            ctx.effect(lambda: log.append("-part"))
            remove()

        async def once_async(ctx):
            once(ctx)

        remove = ctx.inject(["db"], once_async if is_async else once)

    async with boot(profile(owner=owner, db=provider("db", log))):
        assert (log, caplog.text) == (["+db", "-part"], "")


async def test_a_part_that_fails_after_its_removal_is_logged_and_leaves_no_finding(profile, caplog):
    def owner(ctx):
        async def part(ctx):
            remove()
            raise KeyError("late")

        remove = ctx.inject(["db"], part)

    async with boot(profile(owner=owner, db=provider("db", []))) as ctx:
        assert ctx.loader.diagnostics == [] and "KeyError: 'late'" in caplog.text


class Panic(BaseException):
    pass


def panics(*_):
    raise Panic


async def panics_async(*_):
    raise Panic


@pytest.mark.parametrize("code", [panics, panics_async])
async def test_an_error_that_is_no_exception_harms_only_its_row(profile, caplog, code):
    log = []
    user = {"apply": lambda ctx: ctx.effect(code), "inject": ["db"]}
    async with boot(profile(bad=code, db=provider("db", log), user=user)) as ctx:
        assert states(ctx) == {"bad": "failed", "db": "running", "user": "running"}
    assert log == ["+db", "-db"] and 'row "user" failed to clean up: Panic' in caplog.text


async def test_the_finding_of_a_failed_part_goes_with_its_service(profile):
    plugins = {"owner": lambda ctx: ctx.inject(["db"], lambda _: 1 / 0), "db": provider("db", [])}
    async with boot(profile(**plugins)) as ctx:
        assert [found.row for found in ctx.loader.diagnostics] == ["owner"]
        profile({"db": {"disabled": True}}, **plugins)
        await ctx.loader.reload()
        assert ctx.loader.diagnostics == []


async def test_an_effect_that_is_added_after_its_row_has_stopped_is_undone_at_once(profile):
    log = []
    async with boot(profile(a=lambda ctx: None)) as ctx:
        row = ctx.loader.context_of("a")
        profile()
        await ctx.loader.reload()
        row.effect(lambda: log.append("undone"))
        assert log == ["undone"]


async def test_an_early_undo_that_has_ended_is_not_kept_or_reported_again(profile, caplog):
    async def fails():
        raise KeyError("early")

    async with boot(profile(a=lambda ctx: None)) as ctx:
        with pytest.raises(KeyError):
            await ctx.effect(fails)()
    assert caplog.text == ""


async def test_a_row_that_moves_keeps_running_and_its_listeners_move_with_it(profile):
    def answer(ctx):
        ctx.on("ask", lambda: ctx.id)

    async with boot(profile(a=answer, b=answer)) as ctx:
        profile(b=answer, a=answer)
        assert (await ctx.loader.reload()).restarted == []
        assert await ctx.collect("ask") == ["b", "a"]
