"""Whatever is started, stopped or broken, in whatever order, the runtime keeps its promises."""

import asyncio
import json
import sys
from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from composer import boot

SIZE = 6
needs = st.lists(st.lists(st.integers(0, SIZE), max_size=2), min_size=SIZE, max_size=SIZE)
row_fields = st.fixed_dictionaries(
    {
        "disabled": st.sampled_from([False] * 5 + [True]),
        "config": st.fixed_dictionaries(
            {"fails": st.sampled_from([False] * 4 + [True]), "slow": st.booleans()}
        ),
    }
)
edits = st.lists(st.tuples(st.integers(0, SIZE - 1), row_fields), max_size=12)


class World:
    def __init__(self):
        self.done, self.undone = [], Counter()
        self.live = {}
        self.violations = []

    def hold(self, ctx, uses, slow):
        """An effect that needs the services in `uses` to be alive from its start to its undoing."""
        token = object()
        self.done.append(token)

        def undo():
            self.undone[token] += 1
            self.live.pop(token)
            self.violations += [used for used in uses if used not in self.live]

        async def undo_slowly():
            await asyncio.sleep(0)
            undo()

        self.violations += [used for used in uses if used not in self.live]
        self.live[token] = ctx.id
        ctx.effect(undo_slowly if slow else undo)
        return token

    def plugin(self, index, wanted):
        inject, extra = [f"s{other}" for other in wanted], f"s{(index + 2) % SIZE}"

        def start(ctx, config):
            ctx.provide(f"s{index}", self.hold(ctx, [ctx.get(name) for name in inject], config["slow"]))
            ctx.inject([extra], lambda part: self.hold(part, [part.get(extra)], config["slow"]))
            if config["fails"]:
                raise RuntimeError("as configured")

        async def start_slowly(ctx, config):
            await asyncio.sleep(0)
            start(ctx, config)

        def apply(ctx, config):
            return (start_slowly if config["slow"] else start)(ctx, config)

        return SimpleNamespace(apply=apply, inject=inject, provides=[f"s{index}"])


def expected_to_run(graph, fields):
    running = set()
    for _ in graph:
        for index, wanted in enumerate(graph):
            row = fields[f"r{index}"]
            if not row["disabled"] and not row["config"]["fails"] and {f"r{n}" for n in wanted} <= running:
                running.add(f"r{index}")
    return running


@settings(max_examples=150)
@given(needs, edits)
def test_every_effect_is_undone_exactly_once_consumers_before_providers(profile, graph, changes):
    world = World()
    plugins = {f"r{index}": world.plugin(index, wanted) for index, wanted in enumerate(graph)}
    fields = {name: {"disabled": False, "config": {"fails": False, "slow": False}} for name in plugins}

    async def story():
        async with boot(profile(fields, **plugins)) as ctx:
            for index, row in changes:
                fields[f"r{index}"] = row
                profile(fields, **plugins)
                await ctx.loader.reload()
                running = {key for key, status in ctx.loader.states.items() if status.state == "running"}
                assert running == set(world.live.values()) == expected_to_run(graph, fields)
        assert asyncio.all_tasks() == {asyncio.current_task()}

    asyncio.run(story())
    assert world.violations == []
    assert world.undone == Counter(world.done)


@given(
    needs,
    st.lists(
        st.sampled_from([{}, {}, {"disabled": True}, {"disabled": "maybe"}, {"inject": ["s0"]}]),
        min_size=SIZE,
        max_size=SIZE,
    ),
    st.booleans(),
)
def test_check_predicts_exactly_which_rows_run(profile, cli, graph, extras, twin):
    world = World()
    plugins = {f"r{index}": world.plugin(index, wanted) for index, wanted in enumerate(graph)}
    plugins |= {"twin": world.plugin(1, [])} if twin else {}
    config = {"config": {"fails": False, "slow": True}}
    rows = profile(
        {name: config | extra for name, extra in zip(plugins, [*extras, {}], strict=False)}, **plugins
    )
    predicted = json.loads(cli("check", "--json", "--profile", rows).out)["rows"]

    async def story():
        async with boot(rows):
            return set(world.live.values())

    assert asyncio.run(story()) == {key for key, state in predicted.items() if state == "ready"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("1", "true"),
        ("{a: 1, b: 2}", "{b: 2, a: 1}"),
        ("'${secret:first}'", "'${secret:second}'"),
        ("[{0: a}]", "[{'0': a}]"),
        ("{0: !import 'builtins:int'}", "{'0': !import 'builtins:int'}"),
        ("[.nan, 1]", "[.nan, 2]"),
    ],
)
async def test_a_row_restarts_for_a_value_that_only_looks_the_same_and_not_for_the_same(write, old, new):
    write("app/profile.yml", "resolvers: {secret: 'pydantic:SecretStr'}")
    rows = "- insert: [{id: held, factory: 'builtins:dict', config: {value: %s}}]"
    write("app/cordis.patch.yml", rows % old)
    async with boot("./app", strict=True) as ctx:
        assert (await ctx.loader.reload()).restarted == []
        write("app/cordis.patch.yml", rows % new)
        assert (await ctx.loader.reload()).restarted == ["held"]


async def test_a_value_that_cannot_be_compared_restarts_its_row(write, monkeypatch):
    class Array:
        def __repr__(self):
            return "array([...])"

        def __eq__(self, other):
            raise ValueError("the truth value of an array is ambiguous")

    monkeypatch.setitem(sys.modules, "arrays", SimpleNamespace(Array=Array))
    write("app/profile.yml", "resolvers: {array: 'arrays:Array'}")
    write(
        "app/cordis.patch.yml", "- insert: [{id: held, factory: 'builtins:dict', config: {a: '${array:}'}}]"
    )
    async with boot("./app", strict=True) as ctx:
        assert (await ctx.loader.reload()).restarted == ["held"]


async def test_a_row_restarts_when_its_parameters_swap_their_services(write):
    write("pair.py", "def pair(left, right): return [left, right]")
    rows = """
    - {id: a, factory: "builtins:list"}
    - {id: b, factory: "builtins:dict"}
    - {id: pair, factory: "./pair.py:pair", inject: {%s: a, %s: b}}
    """
    async with boot(write("rows.yml", rows % ("left", "right"))) as ctx:
        write("rows.yml", rows % ("right", "left"))
        await ctx.loader.reload()
        assert ctx.pair == [{}, []]
