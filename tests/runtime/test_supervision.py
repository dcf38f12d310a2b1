import asyncio
import re
import sys
from contextlib import asynccontextmanager, contextmanager

import pytest

from composer import ComposerError, boot
from tests.runtime.kit import provider, states


def worker(log, job, **options):
    """Provides `queue`, and runs `job` in a task each time that the event `go` is emitted."""

    def apply(ctx):
        provider("queue", log)["apply"](ctx)
        ctx.on("go", lambda: ctx.spawn(job(), **options) and None)

    return {"apply": apply, "provides": ["queue"]}


async def raises():
    raise KeyError("lost")


class NoDetails(Exception):
    def __len__(self):
        return 0


async def raises_what_is_false():
    raise NoDetails("empty")


async def exits():
    sys.exit(0)


async def awaits_something_cancelled():
    future = asyncio.get_running_loop().create_future()
    future.cancel()
    await future


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        (raises, "KeyError: 'lost'"),
        (raises_what_is_false, "NoDetails: empty"),
        (exits, "sys.exit(0)"),
        (awaits_something_cancelled, "was cancelled"),
    ],
)
async def test_a_task_that_fails_fails_its_row_and_stops_its_consumers(profile, caplog, job, cause):
    log, changes = [], asyncio.Queue()
    rows = profile(queue=worker(log, job), user=provider("user", log, ["queue"]), other=provider("other", []))
    async with boot(rows) as ctx:
        ctx.on("loader/change", changes.put_nowait)
        assert ctx.queue == "queue"
        ctx.emit("go")
        assert (await changes.get()).stopped == ["queue", "user"]
        assert states(ctx) == {"queue": "failed", "user": "blocked", "other": "running"}
        assert log == ["+queue", "+user", "-user", "-queue"]
        [found] = ctx.loader.diagnostics
        assert cause in found.message and found.place.source.path.name == "test_supervision.py"
        with pytest.raises(AttributeError, match='row "queue" is failed'):
            _ = ctx.queue
        assert (await ctx.loader.reload()).started == []
        assert (await ctx.loader.reload(retry=True)).started == ["queue", "user"]
    assert caplog.text.count("has a task that failed") == 1


async def test_a_task_that_is_not_critical_is_only_logged(profile, caplog, until):
    async with boot(profile({"queue": {"required": True}}, queue=worker([], raises, critical=False))) as ctx:
        ctx.emit("go")
        await until(lambda: "KeyError" in caplog.text)
        await ctx.loader.settled()
        assert states(ctx) == {"queue": "running"}


async def test_a_task_that_is_cancelled_on_purpose_is_no_failure(profile, caplog):
    async def apply(ctx):
        task = ctx.spawn(asyncio.Event().wait())
        task.cancel()
        await asyncio.wait([task])

    async with boot(profile(a=apply), strict=True) as ctx:
        assert states(ctx) == {"a": "running"}
    assert caplog.text == ""


@pytest.mark.parametrize("required", ["queue", "user"])
async def test_losing_a_required_row_ends_the_block(profile, required):
    log = []
    rows = profile(
        {required: {"required": True}},
        other=provider("other", log),
        queue=worker(log, raises),
        user=provider("user", [], ["queue"]),
    )
    with pytest.raises(ComposerError, match=rf'(?s)KeyError.*the required row "{required}" is'):
        async with boot(rows) as ctx:
            ctx.emit("go")
            await asyncio.Event().wait()
    assert log[-2:] == ["-queue", "-other"] and asyncio.current_task().cancelling() == 0


async def test_a_task_that_fails_while_apply_waits_for_it_fails_the_start_at_once(profile):
    async def apply(ctx):
        ctx.spawn(raises())
        await asyncio.Event().wait()

    async with asyncio.timeout(20), boot(profile(a=apply), start_timeout=1000) as ctx:
        assert ctx.loader.states["a"] == ("failed", "row \"a\" failed to start: KeyError: 'lost'")


async def test_a_task_of_an_injected_part_fails_the_row(profile, until):
    rows = profile(
        db=provider("db", []), a=lambda ctx: ctx.inject("db", lambda part: part.spawn(raises()) and None)
    )
    async with boot(rows) as ctx:
        await until(lambda: states(ctx) == {"db": "running", "a": "failed"})


async def test_a_row_that_restarts_on_failure_comes_back_with_its_consumers(profile, until):
    log = []
    fields = {"queue": {"restart": "on-failure", "required": True}}
    async with boot(profile(fields, queue=worker(log, raises), user=provider("user", log, ["queue"]))) as ctx:
        ctx.emit("go")
        await until(lambda: len(log) == 6)
        assert log == ["+queue", "+user", "-user", "-queue", "+queue", "+user"]
        assert ctx.loader.diagnostics == []


async def test_the_waits_grow_up_to_a_limit_until_the_row_starts(profile, caplog, monkeypatch, until):
    monkeypatch.setattr("composer.runtime.kernel.supervisor.FIRST_WAIT_SECONDS", 0.01)
    monkeypatch.setattr("composer.runtime.kernel.supervisor.LONGEST_WAIT_SECONDS", 0.05)
    divisors = [1, 0, 0, 0, 0, 0]
    async with boot(profile({"a": {"restart": "on-failure"}}, a=lambda ctx: 1 / divisors.pop())) as ctx:
        await until(lambda: states(ctx) == {"a": "running"})
    assert re.findall(r"starts again in (\S+) s", caplog.text) == ["0.01", "0.02", "0.04", "0.05", "0.05"]


async def test_a_row_that_is_disabled_or_unloaded_while_it_waits_does_not_restart(profile):
    tries = []
    plugins = {name: lambda ctx: tries.append(ctx.id) or 1 / 0 for name in "ab"}
    fields = {name: {"restart": "on-failure"} for name in "ab"}
    async with boot(profile(fields, **plugins)) as ctx:
        fields["a"]["disabled"] = True
        profile(fields, **plugins)
        await ctx.loader.reload()
        tries.clear()
        await asyncio.sleep(0.15)
        assert "a" not in tries
    tries.clear()
    await asyncio.sleep(0.3)
    assert tries == []


async def test_each_row_has_its_own_time_to_start(profile):
    async def slow(ctx):
        await asyncio.sleep(0.3)

    rows = profile(
        {"patient": {"startTimeoutMs": 60_000}}, patient=slow, hasty=lambda ctx: asyncio.Event().wait()
    )
    async with boot(rows, start_timeout=0.05) as ctx:
        assert states(ctx) == {"patient": "running", "hasty": "failed"}
        assert "startTimeoutMs" in ctx.loader.diagnostics[0].fix


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("failure", "expected"), [(None, "commit"), ("apply", "rollback"), ("task", "rollback")]
)
async def test_a_transaction_is_left_with_the_rows_failure(
    profile, caplog, until, is_async, failure, expected
):
    log = []

    @contextmanager
    def transaction():
        try:
            yield
        except KeyError:
            log.append("rollback")
            raise
        log.append("commit")

    @asynccontextmanager
    async def async_transaction():
        with transaction():
            yield

    async def apply(ctx):
        await ctx.enter(async_transaction() if is_async else transaction())
        ctx.on("go", lambda: ctx.spawn(raises()) and None)
        if failure == "apply":
            await raises()

    async with boot(profile(a=apply)) as ctx:
        if failure == "task":
            ctx.emit("go")
            await until(lambda: log)
    assert log == [expected] and "clean up" not in caplog.text


async def test_a_task_group_is_cancelled_when_apply_fails_and_adds_no_second_report(profile, caplog):
    async def apply(ctx):
        (await ctx.enter(asyncio.TaskGroup())).create_task(asyncio.Event().wait())
        await raises()

    async with boot(profile(a=apply)):
        assert len(caplog.records) == 1


async def test_an_edit_that_takes_restart_away_calls_off_the_next_try(profile):
    tries = []

    def apply(ctx):
        tries.append(ctx)
        raise KeyError("lost")

    async with boot(profile({"a": {"restart": "on-failure"}}, a=apply)) as ctx:
        assert ctx.loader.supervisor.will_restart
        profile(a=apply)
        await ctx.loader.reload()
        so_far = len(tries)
        assert not ctx.loader.supervisor.will_restart
        await asyncio.sleep(0.2)
        assert len(tries) == so_far


async def test_a_failure_that_a_reload_overtakes_is_logged_and_spares_the_new_row(profile, caplog):
    def old(ctx):
        ctx.on("go", lambda: ctx.spawn(raises()) and None)

    def user(ctx):  # It stops before the row that it needs, and that row's task fails meanwhile.
        ctx.effect(lambda: ctx.emit("go") or asyncio.sleep(0.02))

    def rows(start):
        def apply(ctx):
            ctx.provide("queue", [])
            start(ctx)

        return profile(
            queue={"apply": apply, "provides": ["queue"]}, user={"apply": user, "inject": ["queue"]}
        )

    async with boot(rows(old)) as ctx:
        rows(lambda ctx: None)
        await ctx.loader.reload()
        await ctx.loader.supervisor.settled()
        assert states(ctx) == {"queue": "running", "user": "running"}
        assert "KeyError: 'lost'" in caplog.text
