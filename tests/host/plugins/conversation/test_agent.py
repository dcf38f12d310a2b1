import asyncio
from dataclasses import replace

import pytest

from composer.services.llm import LlmError
from composer.services.messages import Ending, Message, Pixels
from composer.services.sessions import SessionError
from composer.services.tools import Output
from tests.fake_provider import APIS, Say, Status, configure

every_protocol = pytest.mark.parametrize("ctx", APIS, indirect=True)


@every_protocol
async def test_calls_run_in_parallel_and_failures_go_back_to_the_model(ctx, session, fake):
    calls = [("meet", {"name": "a"}), ("meet", {"name": "b"}), ("meet", '{"name": '), ("nope", {})]
    fake.script(Say(calls=calls), "done")
    ended = []
    ctx.on("agent/turn-end", ended.append)
    turn = await ctx.agent.run(session, Message.user("go"))
    assert (turn.answer, turn.usage.output_tokens, ended) == ("done", 14, [turn])
    assert [result.is_error for _, result in turn.tool_calls] == [False, False, True, True]
    assert {"a met", "b met"} < set(fake.requests[1].tool_results)


async def test_no_more_than_eight_calls_run_at_once(ctx, session, fake):
    running, most, full = 0, 0, asyncio.Event()

    async def count():
        nonlocal running, most
        running += 1
        most = max(most, running)
        if running == 8:
            full.set()
        await full.wait()
        await asyncio.sleep(0)
        running -= 1

    ctx.tools.register(count)
    fake.script(Say(calls=[("count", {}, f"call{number}") for number in range(20)]))
    turn = await ctx.agent.run(session, Message.user("go"))
    assert (len(turn.tool_calls), most) == (20, 8)


async def test_the_step_limit_ends_a_turn_that_can_go_on(ctx, session, fake):
    fake.default = Say(calls=[("nope", {})])
    with pytest.raises(SessionError, match="after 25 steps"):
        await ctx.agent.run(session, Message.user("go"))
    fake.default = "fine"
    assert (await ctx.agent.run(session, Message.user("go on"))).answer == "fine"


async def stopped_at(ctx, session, is_due):
    due = asyncio.Event()
    task = asyncio.create_task(
        ctx.agent.run(session, Message.user("go"), lambda seen: is_due(seen) and due.set())
    )
    await due.wait()
    with pytest.raises(SessionError, match="busy"):
        await ctx.agent.run(session, Message.user("me too"))
    task.cancel()
    await asyncio.wait([task])


@every_protocol
async def test_a_turn_cancelled_in_a_tool_resumes_with_every_call_answered(ctx, session, fake):
    fake.script(Say(calls=[("wait", {}), ("nope", {})]))
    await stopped_at(ctx, session, lambda seen: getattr(seen, "role", None) == "tool")
    await ctx.agent.run(session, Message.user("again"))
    results = fake.requests[-1].tool_results
    assert len(results) == 2 and any("interrupted" in text for text in results)


async def test_stopping_keeps_what_was_said(ctx, session, fake):
    fake.script(Say("The start of a long answer", stall=-2))
    await stopped_at(ctx, session, lambda seen: getattr(seen, "kind", None) == "text")
    last = (await ctx.sessions.messages(session))[-1]
    assert last.text.startswith("T") and last.ending == Ending("stopped")


async def test_a_session_keeps_its_own_model_and_the_others_follow_the_default(ctx, session, fake, home):
    own = (await ctx.sessions.create(model="fake/text")).id
    configure(home, {"agent-default-model": {"model": "vision"}})
    await ctx.loader.reload()
    for each in (own, session):
        await ctx.agent.run(each, Message.user("hi"))
    assert [request.model for request in fake.requests] == ["text", "vision"]


async def test_a_plugin_rewrites_what_is_sent_and_the_log_is_untouched(ctx, session, fake):
    ctx.on(
        "agent/request",
        lambda request, *rest: rest[-1](replace(request, messages=[Message.user("x")]), *rest[:-1]),
    )
    await ctx.agent.run(session, Message.user("original"))
    assert fake.requests[0].text == "x"
    assert (await ctx.sessions.messages(session))[0].text == "original"


async def test_the_default_effort_holds_for_a_default_named_by_its_provider_alone(ctx, session, fake, home):
    configure(home, {"agent-default-model": {"model": None, "reasoningEffort": "low"}})
    await ctx.loader.reload()
    for each in (session, (await ctx.sessions.create(model="fake/vision")).id):
        await ctx.agent.run(each, Message.user("hi"))
    assert [request.body.get("reasoning_effort") for request in fake.requests] == ["low", None]


async def test_a_tool_that_returns_unstored_pixels_is_told_to_store_them(ctx):
    ctx.tools.register(lambda: Output((Pixels("image/png", "ZG90"),)), name="shot")
    result = await ctx.tools.call("shot", {})
    assert result.is_error and "ctx.attachments.save" in result.text


async def test_a_reload_waits_for_the_step_in_flight_and_the_next_step_follows_it(ctx, session, fake, home):
    fake.script(Say("One moment.", calls=[("nope", {})], stall=1), "done")
    task = asyncio.create_task(ctx.agent.run(session, Message.user("go")))
    await asyncio.to_thread(fake.wait_for, 1)
    fake.install(home, displayName="New", headers={"x-new": "yes"})
    changes = {
        "sessions": {"path": "./sessions.sqlite3"},
        "tools": {"timeoutMs": 9999},
        "http": {"proxy": "http://127.0.0.1:9"},
    }
    configure(home, changes)
    reload = asyncio.create_task(ctx.loader.reload())
    await asyncio.wait([reload], timeout=0.5)
    fake.release()
    assert {"llm-pi-ai", "sessions", "tools", "http"} <= set((await reload).restarted)
    assert (await task).answer == "done" and len(fake.requests) == 2


async def test_words_that_came_before_every_retry_failed_are_kept_and_sent_on(ctx, session, fake):
    fake.script(Say("The first words of an answer", cut=-3))
    fake.default = Status(503, "overloaded")
    with pytest.raises(LlmError, match="overloaded"):
        await ctx.agent.run(session, Message.user("go"))
    last = (await ctx.sessions.messages(session))[-1]
    assert last.text.startswith("The first") and (last.ending.kind, last.ending.code) == ("failed", "SERVER")
    fake.default = "the rest"
    await ctx.agent.run(session, Message.user("go on"))
    assert fake.requests[-1].text == f"go\n{last.text}\ngo on"


async def texts(ctx, session):
    return [message.text for message in await ctx.sessions.messages(session)]


async def test_a_retry_takes_the_place_of_the_last_answer_and_an_edit_that_of_the_question(
    ctx, session, fake
):
    fake.script("a1", Status(401), "a2", "a2 again")
    await ctx.agent.run(session, Message.user("q1"))
    with pytest.raises(LlmError):
        await ctx.agent.run(session, Message.user("q2"))
    for answer in ("a2", "a2 again"):
        await ctx.agent.retry(session)
        assert await texts(ctx, session) == ["q1", "a1", "q2", answer]
    with pytest.raises(SessionError, match="empty"):
        await ctx.agent.retry(session, Message.user(" "))
    fake.script(Status(401))
    with pytest.raises(LlmError):
        await ctx.agent.retry(session)
    assert await texts(ctx, session) == ["q1", "a1", "q2", "a2 again"]
    fake.script("a3")
    await ctx.agent.retry(session, Message.user("q3"))
    assert await texts(ctx, session) == ["q1", "a1", "q3", "a3"] and fake.requests[-1].text == "q1\na1\nq3"


async def test_a_retry_of_a_failed_turn_runs_no_tool_twice(ctx, session, fake):
    runs = []
    ctx.tools.register(lambda: runs.append(1) or "paid", name="pay")
    fake.script(Say(calls=[("pay", {})]), Status(401), "done")
    with pytest.raises(LlmError):
        await ctx.agent.run(session, Message.user("go"))
    assert (await ctx.agent.retry(session)).answer == "done"
    assert runs == [1] and fake.requests[-1].tool_results == ["paid"]


async def test_the_request_for_setup_is_the_one_that_a_turn_sends(ctx, session, fake):
    route = await ctx.agent.route()
    await ctx.llm.complete(route, await ctx.agent.request(route, [Message.user("hi")]))
    await ctx.agent.run(session, Message.user("hi"))
    assert fake.requests[0].body == fake.requests[1].body and fake.requests[0].tools
