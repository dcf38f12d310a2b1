"""How a plugin gets at services."""

import asyncio
import importlib
import inspect
import socket
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from sqlalchemy.orm import Session

from composer import ComposerError, Context, Registry, boot, per_consumer
from tests.runtime.kit import provider, states


class Cache:
    pass


def needing(name, found, **declared):
    async def apply(ctx):
        found.append(await ctx.need(name))
        for own in declared.get("provides", ()):
            ctx.provide(own, own)

    return {"apply": apply, "optional": [name], **declared}


async def test_need_in_apply_waits_for_a_provider_that_is_yet_to_start(profile):
    async def slow(ctx):
        await asyncio.sleep(0.02)
        ctx.provide("db", "late")

    found = []
    async with boot(profile(user=needing("db", found), db={"apply": slow, "provides": ["db"]}), strict=True):
        assert found == ["late"]


@pytest.mark.parametrize(
    ("others", "why"),
    [
        ({}, "no row provides it"),
        ({"db": {"apply": lambda ctx: 1 / 0, "provides": ["db"]}}, 'row "db" is failed'),
        ({"db": provider("db", [], ["user"])}, 'waits for row "db", which cannot start until this one has'),
        ({"db": needing("user", [], provides=["db"])}, "which cannot start until this one has"),
    ],
)
async def test_need_in_apply_says_at_once_why_it_cannot_be_met(profile, others, why):
    rows = profile(user=needing("db", [], provides=["user"]), **others)
    async with asyncio.timeout(20), boot(rows, start_timeout=1000) as ctx:
        assert states(ctx)["user"] == "failed" and why in ctx.loader.states["user"].reason


async def test_a_task_that_apply_spawns_may_need_a_consumer_of_its_row(profile, until):
    found = []

    async def apply(ctx):
        async def later():
            found.append(await ctx.need("user"))

        ctx.spawn(later())
        await asyncio.sleep(0.01)
        ctx.provide("db", "db")

    db = {"apply": apply, "provides": ["db"], "optional": ["user"]}
    async with boot(profile(db=db, user=provider("user", [], ["db"])), strict=True):
        await until(lambda: found == ["user"])


def offering(service):
    return SimpleNamespace(apply=lambda ctx: ctx.provide("db", service), provides=["db"])


async def test_rebinding_one_consumer_restarts_only_it(profile):
    seen = {}
    user = SimpleNamespace(apply=lambda ctx: seen.update({ctx.id: (ctx.db, ctx.get("db"))}), inject=["db"])
    plugins = {"main": offering("main"), "copy": offering("copy"), "orders": user, "reports": user}
    fields = {"copy": {"provides": {"db": "replica"}}}
    async with boot(profile(fields, **plugins), strict=True) as ctx:
        assert (ctx.db, ctx.replica) == ("main", "copy")
        profile(fields | {"reports": {"inject": {"db": "replica"}}}, **plugins)
        change = await ctx.loader.reload()
    assert (change.started, change.restarted, change.stopped) == ([], ["reports"], [])
    assert seen == {"orders": ("main", "main"), "reports": ("copy", "copy")}


async def test_an_isolated_service_serves_its_own_group_also_through_inject(write):
    write("cache.py", "provides = ['cache']\ndef apply(ctx): ctx.provide('cache', [])")
    write("user.py", "def apply(ctx): ctx.inject('cache', lambda part: part.cache.append(ctx.id))")
    rows = """
        - {id: shared, name: ./cache.py}
        - {id: outside, name: ./user.py}
        - id: tenant
          group: true
          isolate: [cache]
          config: [{id: own, name: ./cache.py}, {id: inside, name: ./user.py}]
    """
    async with boot(write("rows.yml", rows), strict=True) as ctx:
        assert (ctx.cache, ctx.get("cache@tenant")) == (["outside"], ["inside"])


async def test_an_optional_parameter_restarts_its_row_when_the_service_comes_or_goes(profile):
    seen = []

    def user(ctx, *, db: str, cache: Cache | None = None):
        seen.append((db, cache))

    async def slow_cache(ctx):
        await asyncio.sleep(0.01)
        ctx.provide("cache", "warm")

    plugins = {
        "user": user,
        "db": offering("db"),
        "cache": SimpleNamespace(apply=slow_cache, provides=["cache"]),
    }
    async with boot(profile(**plugins), strict=True) as ctx:
        for disabled in (True, False):
            profile({"cache": {"disabled": disabled}}, **plugins)
            assert (await ctx.loader.reload()).restarted == ["user"]
    assert seen == [("db", "warm"), ("db", None), ("db", "warm")]


async def test_an_optional_parameter_is_given_once_its_failed_provider_recovers(profile, until):
    seen, divisors = [], [1, 0]

    def user(ctx, *, db: Cache | None = None):
        seen.append(db)

    db = {"apply": lambda ctx: ctx.provide("db", 1 / divisors.pop()), "provides": ["db"]}
    async with boot(profile({"db": {"restart": "on-failure"}}, user=user, db=db)):
        await until(lambda: seen == [None, 1.0])


async def test_a_service_that_was_used_is_a_plain_attribute_and_never_a_stale_one(profile):
    plugins = {"db": offering("old")}
    async with boot(profile(**plugins)) as ctx:
        assert ctx.db == "old" and vars(ctx)["db"] == "old"
        profile(db=offering("new"))
        await ctx.loader.reload()
        assert ctx.db == "new"
    assert not hasattr(ctx, "db")


class Commands:
    def __init__(self, registry, owner=None):
        self.registry, self.owner = registry, owner

    def add(self, name):
        self.registry.add(self.owner, name)


class Marked(Commands):
    @per_consumer
    def bind(self, context):
        return Commands(self.registry, context)


class Spelt(Commands):
    def bind(self, ctx):
        return Commands(self.registry, ctx)


@pytest.mark.parametrize("kind", [Marked, Spelt])
async def test_what_a_consumer_registers_leaves_with_it(profile, kind):
    registry = Registry()
    user = SimpleNamespace(apply=lambda ctx: ctx.db.add("hello"), inject=["db"])
    plugins = {"db": offering(kind(registry)), "user": user}
    async with boot(profile(**plugins)) as ctx:
        assert list(registry) == ["hello"]
        profile({"user": {"disabled": True}}, **plugins)
        await ctx.loader.reload()
        assert list(registry) == []


class Unmarked:
    def bind(self, context): ...


class Annotated:
    def bind(self, caller: Context): ...


@pytest.mark.parametrize("kind", [Unmarked, Annotated])
async def test_a_bind_that_lacks_its_mark_is_reported(profile, kind):
    async with boot(profile(db=offering(kind()))) as ctx:
        [found] = ctx.loader.diagnostics
    assert found.code == "unmarked-bind" and f"per_consumer` above `{kind.__name__}.bind`" in found.fix


async def test_a_factorys_bind_is_reported_if_it_asks_for_a_context(write):
    write("shop.py", "import composer\nclass Menu:\n  def bind(self, ctx: 'composer.Context'): ...")
    with pytest.raises(ComposerError, match="with no mark"):
        async with boot(write("rows.yml", "- {id: menu, factory: './shop.py:Menu'}"), strict=True):
            pass


async def test_the_bind_of_an_installed_library_is_not_reported(profile, write, monkeypatch):
    library = write("site-packages/some_sockets.py", "class Socket:\n  def bind(self, address): ...")
    monkeypatch.syspath_prepend(library.parent)
    service = importlib.import_module("some_sockets").Socket()
    async with boot(profile(db=offering(service)), strict=True) as ctx:
        assert ctx.db is service


class Listener:
    def bind(self, address: str): ...


class Proxy:
    def __getattr__(self, name):
        raise RuntimeError("outside of a request") if name == "bind" else AttributeError(name)


async def test_any_other_bind_is_left_alone(profile, write):
    with socket.socket() as plain:
        for service in (plain, MagicMock(), Listener(), Proxy(), inspect.Signature(), Session()):
            async with boot(profile(db=offering(service)), strict=True) as ctx:
                assert ctx.db is service
    write("shop.py", "class Form:\n  def bind(self, ctx): raise NotImplementedError")
    async with boot(write("rows.yml", "- {id: form, factory: './shop.py:Form'}"), strict=True) as ctx:
        assert type(ctx.form).__name__ == "Form"


async def test_a_given_service_stands_in_for_its_provider_across_reloads(profile):
    log, seen = [], []
    user = SimpleNamespace(apply=lambda ctx, config: seen.append(ctx.read_db), inject=["readDb"])
    plugins = {"db": provider("readDb", log), "user": user}
    fields = {"db": {"required": True}}
    async with boot(profile(fields, **plugins), services={"read_db": "fake"}, strict=True) as ctx:
        profile(fields | {"user": {"config": {"n": 1}}}, **plugins)
        await ctx.loader.reload()
    assert (log, seen) == ([], ["fake", "fake"])


async def test_a_service_that_is_not_declared_is_named_as_the_plugin_knows_it(profile):
    rows = profile(
        {"db": {"provides": {"db": "replica"}}}, db={"apply": lambda ctx: None, "provides": ["db"]}
    )
    with pytest.raises(ComposerError, match=r'call `ctx.provide\("db", ...\)`'):
        async with boot(rows, strict=True):
            pass


async def test_a_misspelt_stand_in_is_refused_before_the_real_service_starts(profile):
    log = []
    with pytest.raises(ComposerError, match='did you mean "payments"'):
        async with boot(profile(payments=provider("payments", log)), services={"paymnets": "fake"}):
            pass
    assert log == []


async def test_a_plugin_may_wrap_a_service_and_offer_it_under_its_own_name(profile):
    wrapper = SimpleNamespace(
        apply=lambda ctx: ctx.provide("db", f"cached {ctx.db}"), inject=["db"], provides=["db"]
    )
    fields = {"real": {"provides": "realDb"}, "wrapper": {"inject": {"db": "realDb"}}}
    async with boot(profile(fields, real=offering("real"), wrapper=wrapper), strict=True) as ctx:
        assert ctx.db == "cached real"


async def test_a_registry_may_change_while_it_is_read_as_by_another_thread(profile):
    registry = Registry()
    async with boot(profile(a=lambda ctx: None)) as ctx:
        registry.add(ctx, "early")
        assert registry.values(where=lambda _: registry.add(ctx, "late")) == ["early"]
        assert list(registry) == ["early", "late"]


async def test_an_entry_that_on_change_refuses_leaves_with_its_row(profile):
    def refuse():
        if "bad" in registry:
            raise ValueError("not that one")

    registry = Registry(on_change=refuse)
    async with boot(profile(a=lambda ctx: registry.add(ctx, "bad"))) as ctx:
        assert (states(ctx), list(registry)) == ({"a": "failed"}, [])
