"""A refused, cut, stalled, truncated or empty reply is never a success, and one policy decides on retries."""

import asyncio
import socket
import time
from email.utils import formatdate

import pytest

from composer import boot
from composer.services.llm import Delta, LlmError, Retry
from tests.fake_provider import KEY, Raw, Say, Status, configure
from tests.fake_provider.formats import FORMATS, sse
from tests.host.wire.asking import HELLO, ask, events

LONG = Say("one two three", reasoning="hm so", calls=[("weather", {"city": "Oslo"})])


async def failure(**options):
    with pytest.raises(LlmError) as caught:
        await ask(**options)
    return caught.value


@pytest.mark.parametrize(
    ("status", "said", "code"),
    [
        (401, "bad key", "AUTH"),
        (403, "not for you", "AUTH"),
        (400, "bad field", "INVALID_REQUEST"),
        (404, "no such model", "NOT_FOUND"),
        (402, "Insufficient Balance", "QUOTA"),
        (429, "insufficient_quota", "QUOTA"),
        (400, "exceeds the available context size", "CONTEXT_WINDOW_EXCEEDED"),
        (500, "image input is not supported", "IMAGE_UNSUPPORTED"),
    ],
)
async def test_a_refusal_that_would_only_repeat_is_not_retried(fake, home, api, status, said, code):
    fake.install(home, api=api)
    fake.script(Status(status, said))
    error = await failure()
    assert (error.code, error.status, len(fake.requests)) == (code, status, 1)
    assert error.message == f"{fake.url}{fake.requests[0].path} answered HTTP {status}: {said}"


@pytest.mark.parametrize(
    "fault",
    [
        Status(429),
        Status(500),
        Status(529),
        Say("a b c d e f", error="overloaded"),
        Say("a b c d", cut=4),
        Say(" "),
    ],
)
async def test_a_passing_fault_is_retried_and_leaves_nothing_in_the_reply(fake, home, api, fault):
    fake.install(home, api=api)
    fake.script(fault, "whole")
    *_, retry, delta, reply = await events()
    assert (type(retry), delta, reply.message.text) == (Retry, Delta("text", "whole"), "whole")


async def test_retries_end_and_the_last_cause_is_given(fake, home, api):
    fake.install(home, api=api)
    fake.default = Say("a b c d e f", error="overloaded")
    error = await failure()
    assert error.message.endswith("reported an error: overloaded (tried 6 times)")
    assert (await failure(retries=0)).code == "SERVER"
    assert len(fake.requests) == 7


async def test_waits_double_up_to_the_limit_of_the_shared_policy(fake, home):
    fake.install(home, retryPolicy=None)
    backoff = {"initialDelayMs": 1, "maxDelayMs": 3, "jitterRatio": 0}
    configure(home, {"llm": {"retryPolicy": {"backoff": backoff}}})
    fake.script(*[Status(503)] * 3)
    assert [event.delay for event in await events() if isinstance(event, Retry)] == [0.001, 0.002, 0.003]


@pytest.mark.parametrize(
    ("headers", "delay"),
    [
        ({"retry-after": "0.02"}, 0.02),
        ({"retry-after-ms": "30", "retry-after": "9"}, 0.03),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"retry-after": "soon"}, pytest.approx(0.001, rel=0.11)),
    ],
)
async def test_the_server_says_how_long_to_wait(fake, home, headers, delay):
    fake.install(home)
    fake.script(Status(429, headers=headers))
    assert (await events())[0].delay == delay


async def test_a_long_wait_is_reported_and_not_sat_out(fake, home):
    fake.install(home)
    fake.script(Status(429, headers={"retry-after": formatdate(time.time() + 3600, usegmt=True)}))
    error = await failure()
    assert (error.code, len(fake.requests)) == ("RATE_LIMIT", 1)
    assert error.fix.startswith("the server asks to wait 3")


async def test_a_stream_that_stops_at_any_event_has_failed(fake, home, api):
    fake.install(home, api=api, retryPolicy={"maxRetries": 0})
    streamed = FORMATS[api](LONG, "text")[1]
    needed = len(streamed) - (2 if api == "openai-completions" else 0)  # Usage and [DONE] follow the end.
    async with boot("base") as ctx:
        for count in range(needed):
            politely = Raw(sse(*streamed[:count]), content_type="text/event-stream")
            for reply in (Say(**vars(LONG) | {"cut": count}), politely):
                fake.script(reply)
                with pytest.raises(LlmError, match="closed the connection before the end"):
                    await ctx.llm.complete(await ctx.default_model.route(), HELLO)


@pytest.mark.parametrize("fault", [Say("a b c d e", stall=4), Say("late", delay=30)])
async def test_a_silent_server_is_given_up_on(fake, home, api, fault):
    fake.install(home, api=api, streamIdleTimeoutMs=100)
    fake.script(fault)
    error = await failure(retries=0)
    assert error.code == "TIMEOUT"
    assert "sent nothing for 0.1 s" in error.message and "streamIdleTimeoutMs" in error.fix


async def test_comments_do_not_keep_a_stalled_stream_alive(fake, home):
    def comments():
        while not fake.stopped.wait(0.01):
            yield b": keep-alive\n\n"

    fake.install(home, streamIdleTimeoutMs=100)
    fake.script(Raw(comments(), content_type="text/event-stream"))
    assert (await failure(retries=0)).code == "TIMEOUT"


@pytest.mark.parametrize("stream", [True, False])
async def test_a_truncated_reply_is_an_error_that_keeps_the_text(fake, home, api, stream):
    fake.install(home, api=api)
    fake.script(Say("It was a dark and", truncated=True, stream=stream))
    error = await failure(max_tokens=20)
    assert (error.code, error.partial, len(fake.requests)) == ("TRUNCATED", "It was a dark and", 1)
    assert "output limit of 20 tokens" in error.message


async def test_reasoning_that_used_the_whole_limit_is_named(fake, home, api):
    fake.install(home, api=api)
    fake.script(Say(reasoning="On the one hand", truncated=True), Say(reasoning="Done."))
    assert "used its whole output limit of 64 tokens on reasoning" in (await failure(max_tokens=64)).message
    assert "sent only reasoning" in (await failure(retries=0)).message


@pytest.mark.parametrize(
    "answer",
    [
        Raw("<html><title>Sign in</title></html>", content_type="text/html"),
        Raw({"hello": "world"}),
        Raw([1]),
        Raw(b""),
        Raw({"choices": 7, "output": 7, "type": "message", "content": 7}),
        Raw(b"data: {broken\n\n", content_type="text/event-stream"),
    ],
)
async def test_an_answer_in_another_format_points_at_the_route(fake, home, api, answer):
    fake.install(home, api=api)
    fake.script(answer)
    error = await failure()
    assert (error.code, error.fix) == ("PROTOCOL", "check the route's baseURL and api")


async def test_a_local_server_that_is_not_running_fails_at_once(fake, home):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        fake.install(home, baseURL=url)
        error = await failure()
    assert (error.code, error.message) == ("UNREACHABLE", f"{url}/chat/completions refused the connection")
    assert "start the server" in error.fix


async def test_https_to_a_plain_server_is_explained(fake, home):
    fake.install(home, baseURL=fake.url.replace("http", "https"), streamIdleTimeoutMs=5000)
    error = await failure()
    assert error.code == "UNREACHABLE" and "speaks https" in error.fix


async def test_a_cancelled_request_leaves_the_service_usable(fake, home, api, monkeypatch):
    monkeypatch.setenv("FAKE_API_KEY", KEY)
    fake.install(home, api=api, apiKeyEnv="FAKE_API_KEY")
    fake.script(Say("a b c d e", stall=3))
    async with boot("base") as ctx:
        route = await ctx.default_model.route()
        task = asyncio.ensure_future(ctx.llm.complete(route, HELLO))
        await asyncio.to_thread(fake.wait_for, 1)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert (await ctx.llm.complete(route, HELLO)).message.text == "pong"
    assert len(fake.requests) == 2


async def test_a_silent_server_is_tried_only_twice(fake, home):
    fake.install(home, streamIdleTimeoutMs=100)
    fake.default = Say("late", delay=30)
    assert (await failure()).message.endswith("(tried 2 times)")


async def test_the_words_of_a_stream_that_dropped_outlive_the_retries(fake, home, api):
    fake.install(home, api=api)
    fake.script(Say("one two three four five six seven eight", cut=7), Say("uno dos tres", cut=3))
    fake.default = Status(503)
    error = await failure()
    assert error.code == "SERVER" and error.partial.startswith("one two three four")


@pytest.mark.parametrize(
    ("reply", "key"),
    [(Status(404), "baseURL"), (Status(401), "apiKeyEnv"), (Say("a", truncated=True), "models")],
)
async def test_a_failure_names_the_setting_that_would_mend_it(fake, home, reply, key):
    fake.install(home)
    fake.script(reply)
    assert (await failure()).setting == ("llm-pi-ai", ("providers", "fake", key), None)


async def test_a_stream_is_given_up_past_the_size_limit(fake, home, monkeypatch):
    monkeypatch.setattr("composer.host.wire.http.endpoint.MAX_ANSWER_BYTES", 1000)
    fake.install(home)
    fake.script("word " * 1000)
    error = await failure()
    assert error.code == "PROTOCOL" and "sent more than" in error.message
