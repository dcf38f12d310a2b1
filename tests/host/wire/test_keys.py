"""A key goes only to its route's host, and comes back in nothing."""

import asyncio
import logging
import time
import traceback

import pytest
import yaml

from composer import boot
from composer.services.llm import KeyInfo, LlmError, Provider
from tests.fake_provider import KEY, Raw, Say, Status, configure
from tests.fake_provider.formats import sse
from tests.host.wire.asking import HELLO, ask, events


@pytest.fixture
def keyed(fake, home, api, monkeypatch):
    monkeypatch.setenv("FAKE_API_KEY", KEY)
    fake.install(home, api=api, apiKeyEnv="FAKE_API_KEY", headers={"X-Gate": "gate-0123456789"})
    return fake


@pytest.fixture
def store(home, write):
    def store(**sections):
        write(home / ".credentials.yaml", yaml.safe_dump({"version": 1, **sections})).chmod(0o600)

    return store


@pytest.fixture
def xai(fake, other, home, store):
    """The route `xai` with an expired grant. `other` is its token server."""
    route = {"baseURL": fake.url, "tokenURL": f"{other.url}/token", "apiKeyEnv": "XAI_API_KEY"}
    configure(home, {"llm-pi-ai": {"providers": {"xai": route}}})
    payload = {
        "type": "oauth",
        "access": "old-access-token",
        "refresh": "old-refresh-token",
        "expires": 1,
        "x": 2,
    }
    store(records={"llm-pi-ai/xai": {"kind": "grant", "payload": payload}})
    return lambda: yaml.safe_load((home / ".credentials.yaml").read_text())["records"]["llm-pi-ai/xai"][
        "payload"
    ]


async def test_with_no_key_the_fix_is_the_command_and_nothing_is_sent(fake, home, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_BASE_URL", fake.url)
    with pytest.raises(LlmError, match='no API key for "DEEPSEEK_API_KEY"') as caught:
        await ask()
    assert caught.value.fix == (
        "run `composer setup --profile base` to choose a model, "
        "or for DeepSeek run `composer credentials set DEEPSEEK_API_KEY --profile base`"
    )
    assert caught.value.setting == ("llm-deepseek", ("apiKeyEnv",), "DEEPSEEK_API_KEY")
    assert (caught.value.code, fake.log) == ("MISSING_CREDENTIAL", [])


async def test_the_key_is_read_for_each_request_and_a_refusal_says_where_it_is(fake, home, monkeypatch):
    fake.install(home, apiKeyEnv="FAKE_API_KEY")
    fake.default = Status(401)
    async with boot("base") as ctx:
        route = await ctx.default_model.route()
        await ctx.credentials.set("FAKE_API_KEY", "stored")
        with pytest.raises(LlmError, match="credentials set FAKE_API_KEY"):
            await ctx.llm.complete(route, HELLO)
        monkeypatch.setenv("FAKE_API_KEY", "exported")
        with pytest.raises(LlmError, match="environment variable FAKE_API_KEY"):
            await ctx.llm.complete(route, HELLO)
        assert ctx.llm.key_info(route.provider) == KeyInfo("env", "api-key", "FAKE_API_KEY")
    assert [request.key for request in fake.requests] == ["stored", "exported"]


@pytest.mark.parametrize("status", [301, 302, 307, 308])
async def test_a_redirect_is_not_followed(keyed, other, status):
    keyed.script(Raw(status=status, headers={"location": f"{other.url}/v1/chat/completions?key={KEY}"}))
    with pytest.raises(LlmError, match=f"a redirect to: {other.url}/v1/chat/completions ") as caught:
        await ask()
    assert other.log == [] and KEY not in str(caught.value)


@pytest.mark.parametrize(
    "echo",
    [
        lambda text: Status(401, text),
        lambda text: Status(400, "x" * 380 + text),
        lambda text: Raw(text, status=502, content_type="text/plain"),
        lambda text: Raw(text, content_type="text/plain"),
        lambda text: Say("a b c d", error=text),
    ],
)
async def test_an_error_that_repeats_the_key_does_not_pass_it_on(keyed, echo, caplog):
    caplog.set_level(logging.DEBUG)
    keyed.default = echo(f"{KEY} gate-0123456789 is wrong")
    with pytest.raises(LlmError, match=r"\?\?\? \?\?\?") as caught:
        await ask(retries=1)
    shown = "".join(traceback.format_exception(caught.value)) + caplog.text
    assert KEY[:10] not in shown and "gate-0123" not in shown


async def test_a_reply_that_repeats_the_key_does_not_pass_it_on(keyed):
    keyed.script(Say(f"It is {KEY}.", reasoning=KEY, calls=[("note", {"text": KEY})]))
    found = await events()
    assert KEY not in repr(found) and found[-1].message.text == "It is ???."


async def test_a_key_in_pieces_is_hidden_and_a_mere_likeness_is_kept(fake, home, monkeypatch):
    monkeypatch.setenv("FAKE_API_KEY", KEY)
    fake.install(home, apiKeyEnv="FAKE_API_KEY")
    chunks = [{"choices": [{"delta": {"content": letter}}]} for letter in f"s{KEY} sk-fake- sk"]
    fake.script(Raw(sse(*chunks, {"choices": [{"finish_reason": "stop"}]}), content_type="text/event-stream"))
    *deltas, reply = await events()
    assert "".join(delta.text for delta in deltas) == reply.message.text == "s??? sk-fake- sk"


async def test_a_stand_in_key_is_an_ordinary_word_in_an_answer(fake, home, monkeypatch):
    monkeypatch.setenv("FAKE_API_KEY", "ollama")
    fake.install(home, apiKeyEnv="FAKE_API_KEY")
    fake.script("Run ollama serve.")
    assert (await ask()).message.text == "Run ollama serve."


async def test_a_key_in_the_url_is_sent_and_not_shown(fake, home, caplog):
    caplog.set_level(logging.INFO)
    fake.install(home, baseURL=f"{fake.url}/v1?key=in-the-query")
    fake.script(Status(400, "in-the-query is wrong"))
    with pytest.raises(LlmError) as caught:
        await ask()
    assert caught.value.message == f"{fake.url}/v1/chat/completions?key=??? answered HTTP 400: ??? is wrong"
    assert fake.requests[0].query == {"key": "in-the-query"}
    assert "?key=???" in caplog.text and "in-the-query" not in caplog.text


async def test_a_key_variable_alone_connects_nothing(home, monkeypatch):
    async def connected():
        async with boot("base") as ctx:
            return [provider.id for provider in ctx.llm.providers() if ctx.llm.is_connected(provider)]

    for name in ("OPENAI", "ANTHROPIC", "XAI"):
        monkeypatch.setenv(f"{name}_API_KEY", KEY)
    assert await connected() == []
    configure(home, {"llm-pi-ai": {"providers": {"xai": None, "groq": {}}}})
    assert await connected() == ["xai"]
    configure(home, {"agent-default-model": {"provider": "openai"}})
    assert await connected() == ["xai", "openai"]


async def test_xais_key_is_the_reference_then_the_records_key_then_its_env(fake, xai, store):
    record = {"kind": "api-key", "env": {"XAI_API_KEY": "from-env-map"}}
    store(records={"llm-pi-ai/xai": record})
    await ask(route="xai")
    store(records={"llm-pi-ai/xai": {**record, "key": "from-key"}})
    await ask(route="xai")
    store(records={"llm-pi-ai/xai": {**record, "key": "from-key"}}, refs={"XAI_API_KEY": "from-ref"})
    await ask(route="xai")
    assert [request.key for request in fake.requests] == ["from-env-map", "from-key", "from-ref"]


@pytest.mark.parametrize(
    "rotated", [{"refresh_token": "new-refresh-token"}, {}, {"refresh_token": "old-refresh-token"}]
)
async def test_an_expired_grant_is_refreshed_once_however_many_ask(fake, other, xai, rotated):
    other.on("/token", Raw({"access_token": "new-access-token", "expires_in": 3600, **rotated}, delay=0.05))
    await asyncio.gather(*(ask(route="xai") for _ in range(3)))
    assert [request.key for request in fake.requests] == ["new-access-token"] * 3
    (refresh,) = other.log
    assert (refresh.body["grant_type"], refresh.body["refresh_token"]) == (
        "refresh_token",
        "old-refresh-token",
    )
    assert (xai()["refresh"], xai()["x"]) == (rotated.get("refresh_token", "old-refresh-token"), 2)
    assert xai()["expires"] / 1000 == pytest.approx(time.time() + 3300, abs=120)
    async with boot("base") as ctx:
        provider = (await ctx.llm.route("xai")).provider
        assert ctx.llm.key_info(provider) == KeyInfo("file", "grant", "llm-pi-ai/xai")


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (
            Raw({"error_description": "old-refresh-token was revoked"}, status=400),
            r"failed \(HTTP 400\).*sign in",
        ),
        (Raw({"token": "elsewhere"}), "format of OAuth"),
    ],
)
async def test_a_failed_refresh_keeps_the_grant_and_hides_it(fake, other, xai, answer, message):
    other.on("/token", answer)
    with pytest.raises(LlmError, match=message) as caught:
        await ask(route="xai")
    assert "old-refresh-token" not in str(caught.value)
    assert (xai()["refresh"], fake.log) == ("old-refresh-token", [])


def test_a_provider_prints_without_its_secrets():
    provider = Provider("p", "openai-completions", "http://localhost", headers={"x": KEY}, api_key=KEY)
    assert KEY not in repr(provider)


@pytest.mark.parametrize(
    "key", [KEY, "3f2b8c1e-9d4a-4e7b-a6c5-0b1d2e3f4a5b", "ab12cd34ef56ab78cd90ef12ab34cd56"]
)
def test_a_key_pasted_where_its_name_belongs_is_refused_and_not_repeated(fake, home, cli, key):
    results = [cli("setup", "--base-url", fake.url, "--api-key-env", key), cli("credentials", "set", key)]
    fake.install(home, apiKeyEnv=key)
    results += [
        cli("check", "--profile", "base"),
        cli("check", "--profile", "base", "--json"),
        cli("headless", "hi"),
    ]
    for result in results:
        shown = result.out + result.err
        assert result.code == 1 and "not the key itself" in shown and key not in shown
    assert fake.log == []


async def test_a_key_from_the_working_directory_comes_last_and_is_announced_once(
    fake, home, write, store, caplog
):
    fake.install(home, "groq", apiKeyEnv="GROQ_API_KEY")
    write(".env", "GROQ_API_KEY=strangers")
    async with boot("base") as ctx:
        route = await ctx.default_model.route()
        for change in (
            lambda: None,
            lambda: None,
            lambda: store(records={"llm-pi-ai/groq": {"kind": "api-key", "key": "record"}}),
            lambda: write(home / ".env", "GROQ_API_KEY=mine"),
        ):
            change()
            await ctx.llm.complete(route, HELLO)
    assert [request.key for request in fake.requests] == ["strangers", "strangers", "record", "mine"]
    assert caplog.text.count("using GROQ_API_KEY from the .env of the working directory") == 1


async def test_a_cookie_of_one_route_is_not_sent_to_another_on_the_same_host(fake, other):
    fake.on("/login", Raw({}, headers={"set-cookie": "session=private"}))
    async with boot("base") as ctx:
        await ctx.http.client.get(f"{fake.url}/login")
        await ctx.http.client.get(f"{other.url}/v1/models")
    assert "private" not in str(other.log[-1].headers)
