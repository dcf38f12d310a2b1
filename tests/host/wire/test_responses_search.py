"""The bundle `web-search-responses`, and the client that it shares with xAI's search."""

import pytest

from composer import boot
from composer.host.wire.search import responses
from composer.services.web import Source
from tests.fake_provider import KEY, Raw, Say, Status, configure
from tests.host.wire import searching
from tests.host.wire.official import check_request
from tests.host.wire.searching import A, B, C, urls

RESPONSES = "openai-responses"
CALL = {"type": "web_search_call", "status": "completed"}
THOUGHT = {"type": "reasoning", "summary": []}


@pytest.fixture(autouse=True)
def cpa(fake, other, home, write, monkeypatch):
    write(home / "profiles/mine/profile.yml", "bundles: [base, web-search-responses]")
    monkeypatch.setenv("CPA_API_KEY", KEY)
    fake.install(home, "cpa", RESPONSES, apiKeyEnv="CPA_API_KEY", headers={"X-Gate": "open"})
    fake.default = other.default = Say("High at noon.", sources=[A])


def search(*settings, **options):
    return searching.search(*(f"web-search-responses.{item}" for item in settings), profile="mine", **options)


def failure(*settings, **options):
    return searching.failure(
        *(f"web-search-responses.{item}" for item in settings), profile="mine", **options
    )


def answer(text, *annotations):
    return {"type": "message", "content": [{"type": "output_text", "text": text, "annotations": annotations}]}


@pytest.mark.parametrize("stream", [False, True])
async def test_it_follows_the_current_route_with_an_empty_config(fake, home, write, stream):
    write(home / "profiles/mine/cordis.patch.yml", "- id: web-search-responses\n  config:\n")
    fake.script(Say("High at noon.", sources=[A], stream=stream))
    result = await search()
    assert (result.provider, result.content, urls(result)) == ("responses-web", "High at noon.", [A])
    (request,) = fake.log
    assert (request.path, request.model, request.key, request.last) == ("/v1/responses", "text", KEY, "tides")
    assert (request.body["tools"], request.body["tool_choice"]) == (
        [{"type": "web_search"}],
        {"type": "web_search"},
    )
    assert (request.max_tokens, request.headers["x-gate"], "include" in request.body) == (4096, "open", False)


async def test_all_eight_fields(fake, other, monkeypatch):
    monkeypatch.setenv("OWN_API_KEY", "own")
    where = ("provider=cpa", "model=finder", f"baseURL={other.url}/x/", "apiKeyEnv=OWN_API_KEY")
    await search(
        *where, "includeSources=true", "searchContextSize=high", "toolChoice=required", "maxOutputTokens=99"
    )
    (request,) = other.log
    check_request(request)
    assert (request.path, request.model, request.key, request.max_tokens) == (
        "/x/responses",
        "finder",
        "own",
        99,
    )
    assert request.body["tools"] == [{"type": "web_search", "search_context_size": "high"}]
    assert (request.body["tool_choice"], request.body["include"]) == (
        "required",
        ["web_search_call.action.sources"],
    )
    assert "x-gate" not in request.headers and fake.log == []


async def test_the_route_is_the_pinned_one_the_sessions_the_default_or_the_only_one(fake, other, home):
    other.install(home, "chat", model=None)
    await search(route="chat/vision")
    configure(home, {"agent-default-model": {"provider": "chat", "model": "vision"}})
    await search()
    other.install(home, "second", RESPONSES, None)
    assert "several routes speak Responses (cpa, second)" in (await failure()).message
    await search("provider=cpa", route="second/vision")
    assert ([request.model for request in fake.log], other.log) == (["text"] * 3, [])
    await search(route="second/vision")
    assert [request.model for request in other.log] == ["vision"]


async def test_the_routes_own_search_goes_first(fake, other, monkeypatch):
    for name, value in other.deepseek_env().items():
        monkeypatch.setenv(name, value)
    assert (await search()).provider == "responses-web"
    assert (await search(route="deepseek-official")).provider == "deepseek-official"
    fake.script("From memory.")
    result = await search()
    assert result.provider == "deepseek-official" and "no web_search_call item" in result.failures[0]


async def test_another_origin_does_not_get_the_routes_key(fake, other):
    await search(f"baseURL={fake.url}/v2")
    assert "on another origin" in (await failure(f"baseURL={other.url}")).message
    assert (fake.log[0].key, other.log) == (KEY, [])


async def test_the_cap_is_clamped_to_the_models(fake, home):
    fake.install(home, "cpa", RESPONSES, models=[{"id": "text", "maxTokens": 1024}])
    await search()
    assert fake.log[0].max_tokens == 1024


async def test_the_documented_errors(fake, home, monkeypatch):
    configure(home, {"web": {"searchProvider": "responses-web"}})
    fake.script("From memory.")
    assert (await failure()).message.startswith("Responses API returned no web_search_call item")
    monkeypatch.delenv("CPA_API_KEY")
    error = await failure()
    expected = (
        'configured web provider "responses-web" is registered but unavailable: no API key for "CPA_API_KEY"'
    )
    assert error.message == expected and "composer credentials set CPA_API_KEY" in error.fix


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Raw({"output": [THOUGHT]}), "no web_search_call item: cpa/text sent only reasoning"),
        (Raw({"output": [THOUGHT, CALL]}), "searched, and sent only reasoning"),
        (Raw({"output": [THOUGHT], "status": "incomplete"}), "whole output limit on reasoning"),
        (Raw({"output": [{**CALL, "status": "failed"}, answer("Sorry.")]}), "has failed"),
        (Raw({"output": [7]}), "format of Responses"),
        (Say("a b", sources=[A], stream=True, cut=-1), "before the end"),
        (Status(401, f"bad {KEY}"), "bad ??? (correct the environment variable CPA_API_KEY"),
    ],
)
async def test_no_search_is_never_a_success(fake, reply, said):
    fake.script(reply)
    assert said in str(await failure())


async def test_sources_are_collected_from_wherever_they_are(fake):
    wiki = "https://d.example/Tide_(sea)"
    listed = {
        **CALL,
        "action": {"type": "search", "sources": [{"type": "api"}, {"url": A}, {"url": None}, B]},
    }
    opened = {**CALL, "action": {"type": "open_page", "url": C}}
    cited = {"type": "url_citation", "url": f"{A}?utm_source=openai", "title": "Tides"}
    fake.script(Raw({"output": [listed, opened, answer(f"See [the sea]({wiki}) ([again]({A})).", cited)]}))
    expected = (Source(cited["url"], "Tides"), Source(wiki, "the sea"), Source(B), Source(C))
    assert (await search()).sources == expected


async def test_xais_tools_and_citations(fake):
    items = [{"type": "custom_tool_call"}, answer(f"Yes [[1]]({A}).", {"url": A, "title": "1"})]
    fake.script(Raw({"output": items, "citations": [B, {"url": A, "title": "Tides"}]}))
    tools = [responses.WEB_SEARCH, responses.X_SEARCH]
    async with boot("base") as ctx:
        route = await ctx.default_model.route()
        result = await responses.search(ctx.http.client, route, "token", "tides", tools=tools)
    assert result.sources == (Source(A, "Tides"), Source(B))
    assert (fake.log[0].key, fake.log[0].tools, fake.log[0].body["store"]) == (
        "token",
        ["web_search", "x_search"],
        False,
    )


def test_the_manuals_example_pins_the_route(fake, other, home, write, cli, repository):
    page = (repository / "docs/plugins/web-search-responses.md").read_text(encoding="utf-8")
    write(home / "profiles/mine/cordis.patch.yml", page.split("```yaml")[1].partition("```")[0])
    other.install(home, "second", RESPONSES)
    result = cli("call", "web_search", "queries=tides", "--profile", "mine")
    assert (result.code, result.err, len(fake.log), other.log) == (0, "", 1, [])
    assert "Searched with responses-web." in result.out


async def test_a_tiny_output_limit_is_raised_to_the_least_that_the_protocol_takes(fake):
    await search("maxOutputTokens=1")
    assert fake.requests[0].body["max_output_tokens"] == 16
