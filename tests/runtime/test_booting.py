"""`boot` as a program uses it."""

import asyncio
import gc
import logging
import queue
import signal
import sys
import threading
import weakref
from contextlib import AsyncExitStack, contextmanager

import pytest

from composer import ComposerError, boot, compose
from tests.runtime.kit import provider


def test_a_plain_with_builds_and_closes_objects_in_the_callers_thread(write, caplog):
    rows = write("rows.yml", "- {id: db, factory: 'sqlite3:connect', config: {database: ':memory:'}}")
    threads = threading.active_count()
    with boot(rows, strict=True) as ctx:
        db = ctx.db
        assert db.execute("select 6 * 7").fetchone() == (42,)
    with pytest.raises(db.ProgrammingError, match="closed"):
        db.execute("select 1")
    assert caplog.text == "" and threading.active_count() <= threads


def test_tasks_run_while_a_synchronous_program_does_and_it_can_call_async_services(profile):
    go, done = threading.Event(), threading.Event()

    async def work():
        await asyncio.to_thread(go.wait)
        done.set()

    async def double(number):
        await asyncio.sleep(0)
        return 2 * number

    def apply(ctx):
        ctx.spawn(work())
        ctx.provide("double", double)

    with boot(profile(a={"apply": apply, "provides": ["double"]})) as ctx:
        go.set()
        assert done.wait(20)
        assert ctx.loader.run(ctx.double(21)) == 42


def test_a_synchronous_program_can_emit_spawn_and_inject(profile, caplog):
    heard = queue.Queue()

    async def hear(word):
        heard.put(word)

    with boot(profile(a=lambda ctx: ctx.on("said", hear) and None, db=provider("db", []))) as ctx:
        ctx.emit("said", "emitted")
        ctx.spawn(hear("spawned"))
        ctx.inject("db", lambda part: hear(part.db))
        assert {heard.get(timeout=20) for _ in range(3)} == {"emitted", "spawned", "db"}
    assert caplog.text == ""
    with pytest.raises(ComposerError, match="have unloaded"):
        ctx.loader.run(hear("late"))


def test_a_boot_that_is_entered_twice_keeps_running(profile):
    once = boot(profile(db=provider("db", [])))
    with once as ctx:
        with pytest.raises(RuntimeError, match="in use"), once:
            pass
        assert ctx.db == "db"


@pytest.mark.parametrize("level", ["debug", logging.DEBUG])
def test_the_log_level_lasts_for_the_block(profile, level):
    before = logging.getLogger().level
    with boot(profile(db=provider("db", [])), log_level=level):
        assert logging.getLogger().level == logging.DEBUG != before
    assert logging.getLogger().level == before


async def crash():
    raise KeyError("lost")


async def test_a_strict_boot_raises_for_a_task_that_fails_at_once(profile):
    with pytest.raises(ComposerError, match="KeyError"):
        async with boot(profile(a=lambda ctx: ctx.spawn(crash()) and None), strict=True):
            pass


def test_a_row_may_still_be_stopping_when_the_block_begins(profile, caplog):
    begun = threading.Event()

    async def slow_start(ctx):
        await asyncio.sleep(0.01)

    def apply(ctx):
        ctx.effect(lambda: asyncio.to_thread(begun.wait))
        ctx.spawn(crash())

    with boot(profile(a=apply, b=slow_start)) as ctx:
        begun.set()
        ctx.loader.run(ctx.loader.settled())
    gc.collect()
    assert [record.diagnostic.row for record in caplog.records] == ["a"]


async def test_a_lost_required_row_is_logged_at_once_if_a_fixture_booted_in_a_task_that_is_over(
    profile, caplog, until
):
    def apply(ctx):
        ctx.on("go", lambda: ctx.spawn(crash()) and None)

    fixture = AsyncExitStack()
    rows = profile({"a": {"required": True}}, a=apply)
    ctx = await asyncio.create_task(fixture.enter_async_context(boot(rows)))
    ctx.emit("go")
    await until(lambda: 'the required row "a" is failed' in caplog.text)
    with pytest.raises(ComposerError, match="KeyError"):
        await fixture.aclose()


def test_a_synchronous_program_learns_of_a_lost_required_row(profile, caplog):
    go, stopped = threading.Event(), threading.Event()

    async def work():
        await asyncio.to_thread(go.wait)
        raise KeyError("lost")

    def apply(ctx):
        ctx.effect(stopped.set)
        ctx.spawn(work())

    with pytest.raises(ComposerError, match="KeyError"), boot(profile({"a": {"required": True}}, a=apply)):
        go.set()
        assert stopped.wait(20)
    assert 'the required row "a" is failed' in caplog.text


@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt, SystemExit])
def test_the_blocks_own_error_passes_through_and_reaches_what_it_entered(profile, error):
    log = []

    @contextmanager
    def transaction():
        try:
            yield
        except error:
            log.append("rollback")
            raise

    with pytest.raises(error), boot(profile(db=provider("db", log))) as ctx:
        ctx.enter_now(transaction())
        raise error
    assert log == ["+db", "rollback", "-db"]


def test_ctrl_c_in_a_slow_start_unloads_what_has_started(profile, caplog):
    log = []

    async def undo():
        await asyncio.sleep(0.01)
        log.append("-half")

    def interrupted(ctx):
        ctx.effect(undo)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), boot(profile(db=provider("db", log), slow=interrupted)):
        pass
    gc.collect()
    assert (log, caplog.text) == (["+db", "-half", "-db"], "")


def test_ctrl_c_in_an_async_start_that_blocks_unloads_what_has_started(profile, caplog):
    log = []

    async def interrupted(ctx):
        ctx.effect(lambda: log.append("-half"))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), boot(profile(db=provider("db", log), slow=interrupted)):
        pass
    gc.collect()
    assert (log, caplog.text) == (["+db", "-half", "-db"], "")


def test_ctrl_c_lets_another_row_finish_cleaning_up_after_its_failed_start(profile):
    log = []

    def broken(ctx):
        ctx.effect(lambda: log.append("-broken"))
        ctx.effect(lambda: asyncio.sleep(0))
        raise KeyError

    def interrupted(ctx):
        ctx.effect(lambda: asyncio.sleep(0.05))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), boot(profile(broken=broken, slow=interrupted)):
        pass
    assert log == ["-broken"]


async def test_many_async_rows_start_together_and_each_after_its_provider(profile):
    everyone, log = asyncio.Barrier(120), []

    async def waits(ctx):
        await everyone.wait()
        log.append(ctx.db)

    rows = {f"user{number}": {"apply": waits, "inject": ["db"]} for number in range(120)}
    async with boot(profile(**rows, db=provider("db", [])), strict=True):
        assert log == ["db"] * 120


def test_ctrl_c_while_a_start_waits_unloads_what_has_started(profile, caplog):
    log = []

    async def waits(ctx):
        asyncio.get_running_loop().call_later(0.01, signal.default_int_handler, signal.SIGINT, None)
        await asyncio.Event().wait()

    with pytest.raises(KeyboardInterrupt), boot(profile(db=provider("db", log), slow=waits)):
        pass
    assert (log, caplog.text) == (["+db", "-db"], "")


def test_a_failed_plain_boot_raises_and_unloads(profile):
    log = []
    rows = profile(db=provider("db", log), bad=lambda ctx: 1 / 0)
    with pytest.raises(ComposerError, match="ZeroDivisionError"), boot(rows, strict=True):
        pass
    assert log == ["+db", "-db"]


async def test_a_plain_with_inside_an_event_loop_is_refused(profile):
    with pytest.raises(ComposerError, match="async with"), boot(profile(db=provider("db", []))):
        pass


def test_patches_and_overrides_may_be_python_data(write):
    rows = write("rows.yml", "- {id: wait, factory: 'datetime:timedelta', config: {days: 1}}")
    patch = [{"id": "wait", "config": {"hours": 2}}]
    with boot(rows, patches=[patch], overrides={"wait.minutes": 3}, strict=True) as ctx:
        assert str(ctx.wait) == "1 day, 2:03:00"
        assert not any(ctx.loader.run(ctx.loader.reload()))


def test_options_that_would_be_ignored_are_refused(write):
    with pytest.raises(TypeError, match="composed already"):
        boot(compose(write("rows.yml", "[]")), overrides=["a.b=1"])


def test_a_profiles_folders_are_importable_only_while_it_runs(write, work):
    write("pyproject.toml", "[tool.composer]\nprofile = 'dev'")
    write("profiles/dev/profile.yml", "bundles: []")
    write("profiles/dev/cordis.patch.yml", "- insert: [{id: late, factory: 'runs_late:make'}]")
    write("src/runs_late.py", "def make():\n  import runs_later\n  return runs_later.VALUE")
    write("src/runs_later.py", "VALUE = 7")
    before = list(sys.path)
    with boot(strict=True) as ctx:
        assert ctx.late == 7
    assert sys.path == before


async def test_a_running_row_does_not_keep_the_task_that_started_it(profile):
    tasks = weakref.WeakSet()

    async def apply(ctx):
        tasks.add(asyncio.current_task())

    async with boot(profile(a=apply)) as ctx:
        assert ctx.loader.states["a"].state == "running"
        assert not tasks


def test_a_synchronous_program_can_run_async_undos_early(profile, caplog):
    undone = queue.Queue()

    async def undo():
        undone.put("undone")

    def part(ctx):
        ctx.effect(undo)
        ctx.effect(lambda: undone.put(asyncio.get_running_loop().is_running()))

    with boot(profile(db=provider("db", []))) as ctx:
        ctx.effect(undo)()
        assert undone.get(timeout=10) == "undone"
        remove = ctx.inject(["db"], part)
        ctx.loader.run(ctx.loader.settled())
        remove()
        assert [undone.get(timeout=10), undone.get(timeout=10)] == [True, "undone"]
    assert caplog.text == ""


def test_ctrl_c_in_a_part_undoes_what_it_had_set_up(profile):
    log = []

    def part(ctx):
        ctx.effect(lambda: log.append("-part"))
        raise KeyboardInterrupt

    rows = profile(db=provider("db", log), owner=lambda ctx: ctx.inject(["db"], part))
    with pytest.raises(KeyboardInterrupt), boot(rows):
        pass
    assert log == ["+db", "-part", "-db"]


async def test_a_cancelled_boot_starts_no_further_row(profile):
    log, begun = [], asyncio.Event()

    async def slow(ctx):
        begun.set()
        await asyncio.Event().wait()

    rows = profile(slow={"apply": slow, "starts_first": True}, db=provider("db", log))
    booting = asyncio.create_task(boot(rows).__aenter__())
    await begun.wait()
    booting.cancel()
    await asyncio.wait([booting])
    assert booting.cancelled() and log == []
