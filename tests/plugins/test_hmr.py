import asyncio
import gc
import time

import pytest

from composer import Context, boot

COUNTER = """
from pydantic import BaseModel

provides = ["counter"]

class Config(BaseModel):
    start: int = 0

def apply(ctx, config):
    assert config.start >= 0
    ctx.provide("counter", [config.start])
"""
ROWS = "- insert: [{name: ./counter.py}, {name: ./user.py}, {name: ./other.py}]\n"


@pytest.fixture
async def ctx(write, home):
    write(home / "profiles/app/profile.yml", "bundles: [hmr]")
    write("counter.py", COUNTER)
    write("shared.py", "VALUE = 1")
    write("user.py", "inject = ['counter']\ndef apply(ctx): ctx.on('x', print)")
    write(
        "other.py",
        "from . import shared\nprovides = ['other']\ndef apply(ctx): ctx.provide('other', shared.VALUE)",
    )
    async with boot("app", patches=[write("rows.yml", ROWS)]) as ctx:
        yield ctx


async def effect_of(ctx, edit):
    """The first reload after the edit that did or refused something."""
    changes = asyncio.Queue()
    stop = ctx.on("loader/change", lambda change: any(change) and changes.put_nowait(change))
    edit()
    change = await asyncio.wait_for(changes.get(), 10)
    stop()
    return change


def starting_at(value):
    return f"{ROWS}- {{id: counter, config: {{start: {value}}}}}"


async def test_only_the_changed_row_and_its_consumers_restart_also_on_a_save_by_rename(ctx, write):
    change = await effect_of(ctx, lambda: write("rows.tmp", starting_at(5)).replace("rows.yml"))
    assert (change.restarted, ctx.counter) == (["counter", "user"], [5])


async def test_a_file_that_did_not_exist_is_watched(ctx, write, home):
    await effect_of(ctx, lambda: write(home / "settings.yaml", "counter: {start: 7}"))
    assert ctx.counter == [7]


async def test_adding_a_bundle_needs_no_restart(ctx, write, home, work):
    write("kit/extra.py", "def apply(ctx): ...")
    write("kit/cordis.patch.yml", "- insert: [{name: ./extra.py}]")
    text = f"bundles: [hmr, '{work / 'kit'}']"
    change = await effect_of(ctx, lambda: write(home / "profiles/app/profile.yml", text))
    assert (change.stopped, change.started) == ([], ["extra"])
    change = await effect_of(ctx, lambda: write("kit/cordis.patch.yml", "[]"))
    assert change.stopped == ["extra"]


async def test_a_local_plugin_and_what_it_imports_reload(ctx, write):
    change = await effect_of(ctx, lambda: write("shared.py", "VALUE = 2"))
    assert (change.restarted, ctx.other) == (["other"], 2)
    await effect_of(ctx, lambda: write("counter.py", COUNTER.replace("= 0\n\n", "= 9\n\n")))
    assert ctx.counter == [9]


@pytest.mark.parametrize(
    ("file", "text", "why"),
    [
        ("rows.yml", ROWS + "- {id: [", "rows.yml:2:9"),
        ("rows.yml", starting_at("many"), "counter.start: should be a valid integer"),
        ("counter.py", "def apply(", "SyntaxError"),
    ],
)
async def test_a_bad_edit_leaves_the_last_good_composition_running(ctx, write, work, caplog, file, text, why):
    before, good = ctx.counter, (work / file).read_text()
    change = await effect_of(ctx, lambda: write(file, text))
    assert change.refused and ctx.counter is before
    assert why in caplog.text and "last good composition" in caplog.text
    write(file, good)
    write("rows.yml", starting_at(3))
    async with asyncio.timeout(10):
        while ctx.get("counter") != [3]:
            await asyncio.sleep(0.01)
    assert ctx.loader.refused == []


async def test_a_row_that_fails_to_start_fails_alone(ctx, write):
    await effect_of(ctx, lambda: write("rows.yml", starting_at(-1)))
    states = {row_id: status.state for row_id, status in ctx.loader.states.items()}
    assert states == {"hmr": "running", "counter": "failed", "user": "blocked", "other": "running"}


async def test_hmr_can_restart_itself(ctx, write):
    await effect_of(ctx, lambda: write("rows.yml", ROWS + "- {id: hmr, config: {intervalMs: 10}}"))
    await effect_of(ctx, lambda: write("rows.yml", starting_at(1)))
    assert ctx.counter == [1]


async def test_reloads_leave_no_tasks_or_contexts_behind(ctx, write):
    async def census():
        await asyncio.sleep(0.1)
        gc.collect()
        return len(asyncio.all_tasks()), sum(type(item) is Context for item in gc.get_objects())

    await effect_of(ctx, lambda: write("rows.yml", starting_at(100)))
    before = await census()
    for index in range(50):
        write("rows.yml", starting_at(index))
        await ctx.loader.reload()
    after = await census()
    assert after[0] <= before[0] + 1 and after[1] <= before[1]


async def test_an_import_of_a_file_that_is_made_afterwards_is_picked_up(ctx, write):
    code = "from . import extra\nprovides = ['other']\ndef apply(ctx): ctx.provide('other', extra.VALUE)"
    change = await effect_of(ctx, lambda: write("other.py", code))
    assert "_composer" not in change.refused[0].message
    write("extra.py", "VALUE = 3")
    async with asyncio.timeout(10):
        while ctx.other != 3:
            await asyncio.sleep(0.01)


async def test_a_reload_since_a_snapshot_covers_what_hmr_did_first(ctx, write):
    before = ctx.loader.snapshot()
    await effect_of(ctx, lambda: write("rows.yml", starting_at(-1)))
    change = await ctx.loader.reload(since=before)
    assert (change.started, change.restarted, change.stopped) == ([], [], ["counter", "user"])
    assert [found.code for found in change.findings] == ["plugin-fault"]


@pytest.fixture
async def alone(write):
    """A list of rows that holds `hmr` itself, and a function that writes it."""
    write("counter.py", COUNTER)

    def save(start):
        return write("app.yml", f"- {{name: ./counter.py, config: {{start: {start}}}}}\n- {{name: hmr}}\n")

    async with boot(save(0)) as ctx:
        yield ctx, save


@pytest.mark.parametrize(
    ("so_far", "remark"), [("", "app.yml was emptied"), ("- {name: ./counter.py}\n", 'the row "hmr" is gone')]
)
async def test_a_file_that_is_written_slowly_unloads_nothing_meanwhile(alone, write, caplog, so_far, remark):
    ctx, save = alone
    before = ctx.counter
    write("app.yml", so_far)
    async with asyncio.timeout(20):
        while remark not in caplog.text:
            await asyncio.sleep(0.01)
    assert ctx.counter is before
    change = await effect_of(ctx, lambda: save(1))
    assert (change.restarted, change.stopped, ctx.counter) == (["counter"], [], [1])


@pytest.fixture
async def layer_emptied(ctx, write, home, caplog):
    await effect_of(ctx, lambda: write(home / "settings.yaml", "counter: {start: 7}"))
    await asyncio.sleep(0.1)
    write(home / "settings.yaml", "")
    async with asyncio.timeout(20):
        while "write a comment in it" not in caplog.text:
            await asyncio.sleep(0.01)


async def test_an_emptied_layer_holds_other_edits_until_it_has_a_comment(
    ctx, layer_emptied, write, home, caplog
):
    write("shared.py", "VALUE = 2")
    async with asyncio.timeout(20):
        while "write a comment in it" not in caplog.text:
            await asyncio.sleep(0.01)
    assert (ctx.counter, ctx.other) == ([7], 1)
    await effect_of(ctx, lambda: write(home / "settings.yaml", "# nothing"))
    assert (ctx.counter, ctx.other) == ([0], 2)


async def test_an_emptied_profile_holds_other_edits_until_it_is_written(ctx, write, home, caplog):
    await effect_of(ctx, lambda: write("shared.py", "VALUE = 2"))
    for count, (file, text) in enumerate(
        [(home / "profiles/app/profile.yml", ""), ("shared.py", "VALUE = 3")]
    ):
        write(file, text)
        async with asyncio.timeout(20):
            while caplog.text.count("profile.yml was emptied, so reloads wait") <= count:
                await asyncio.sleep(0.01)
    assert (ctx.other, ctx.loader.refused) == (2, [])
    change = await effect_of(ctx, lambda: write(home / "profiles/app/profile.yml", "bundles: [hmr]"))
    assert (change.restarted, ctx.other) == (["other"], 3)


async def test_an_empty_layer_that_is_saved_by_rename_is_whole(ctx, write, home):
    await effect_of(ctx, lambda: write(home / "settings.yaml", "counter: {start: 7}"))
    await effect_of(ctx, lambda: write(home / "settings.tmp", "").replace(home / "settings.yaml"))
    assert ctx.counter == [0]


async def test_an_emptied_layer_that_a_reload_has_applied_holds_nothing(ctx, layer_emptied, write):
    await ctx.loader.reload()
    await effect_of(ctx, lambda: write("shared.py", "VALUE = 2"))
    assert (ctx.counter, ctx.other) == ([0], 2)


async def test_an_emptied_file_of_text_holds_up_no_later_edit(write, caplog):
    write("note.txt", "hello")
    write("noted.py", "provides = ['note']\ndef apply(ctx, config): ctx.provide('note', config)")
    rows = "- {name: hmr}\n- {name: ./noted.py, config: {text: '${file:note.txt}', n: %d}}"
    async with boot(write("app.yml", rows % 1)) as ctx, asyncio.timeout(20):
        await asyncio.sleep(0)
        write("note.txt", "")
        while "save it once more" not in caplog.text:
            await asyncio.sleep(0.01)
        assert ctx.note["text"] == "hello"
        await effect_of(ctx, lambda: write("app.yml", rows % 2))
        assert ctx.note == {"text": "", "n": 2}


async def test_many_quick_saves_in_place_stop_no_row_and_end_with_the_last(alone):
    ctx, save = alone
    stopped = []
    ctx.on("loader/change", lambda change: stopped.extend(change.stopped))

    def saves():
        for start in range(1, 301):
            save(start)
            time.sleep(0.03 if start % 20 == 0 else 0.001)

    await asyncio.to_thread(saves)
    async with asyncio.timeout(20):
        while ctx.get("counter") != [300]:
            await asyncio.sleep(0.01)
    assert stopped == []


async def test_a_file_that_changes_while_it_is_read_is_read_again(ctx, write, monkeypatch):
    reload = ctx.loader.reload

    async def reload_during_a_save(**options):
        monkeypatch.setattr(ctx.loader, "reload", reload)
        write("rows.yml", "")
        change = await reload(**options)
        write("rows.yml", starting_at(2))
        return change

    monkeypatch.setattr(ctx.loader, "reload", reload_during_a_save)
    assert (await effect_of(ctx, lambda: write("rows.yml", starting_at(1)))).stopped == []
    await effect_of(ctx, lambda: None)
    assert ctx.counter == [2]


async def test_hmr_can_be_switched_off_on_purpose(alone, write):
    text = "- {name: ./counter.py, config: {start: 0}}\n- {name: hmr, disabled: true}"
    assert (await effect_of(alone[0], lambda: write("app.yml", text))).stopped == ["hmr"]
