import json

import pytest

from composer import boot
from tests.fake_provider import KEY, FakeProvider, Raw, Say, Status, configure
from tests.host.plugins.sight.test_vision import REMOTE, name_the_colour

PAGES = [f"https://site{index}.example/" for index in range(12)]


@pytest.fixture
def senses(cli):
    def senses(*words):
        code, out, _ = cli("call", "model_senses", "--profile", "headless", "--json", *words)
        result = json.loads(out)
        assert json.loads(result["text"]) == result["value"] and code == (not result["value"]["ok"])
        assert KEY not in out
        return result["value"]

    return senses


@pytest.fixture
def xai(fake, other, home, write):
    """`fake` is xAI, with no key yet, and `other` is a SearXNG."""
    route = {"baseURL": f"{fake.url}/v1", "tokenURL": f"{fake.url}/token", "apiKeyEnv": "XAI_API_KEY"}
    configure(home, {"llm-pi-ai": {"providers": {"xai": route}}, "agent-default-model": {"provider": "xai"}})
    searxng = f"- insert: [{{name: web-search-searxng, config: {{baseURL: '{other.url}'}}}}]"
    write(home / "cordis.patch.yml", f"{searxng}\n- {{id: web-search-responses, disabled: true}}")
    fake.default = Say("Native.", sources=PAGES)
    other.default = Say(sources=PAGES)


def test_see_names_who_answered_and_stores_no_image(senses, fake, home, picture):
    fake.install(home)
    result = senses("action=see", f"path={picture().name}", f"question={'why ' * 1000}")
    assert (result["answer"], result["via"], result["route"], result["active"]) == (
        "pong",
        "same-api",
        "fake/vision",
        "fake/text",
    )
    assert result["image"]["media"] == "image/png" and len(fake.requests[0].last) == 2000
    assert not (home / "attachments").exists()


@pytest.mark.parametrize("word", ["word ", "字"])
def test_an_answer_is_capped_at_12000_words(senses, fake, home, picture, word):
    fake.install(home)
    fake.script(Say(word * 12_001, stream=False), Say(word * 12_000, stream=False))
    picture()
    for truncated in (True, False):
        result = senses("action=see", "path=photo.png")
        assert (result["answer"], result["truncated"]) == ((word * 12_000).strip(), truncated)


@pytest.mark.parametrize(
    ("words", "error"),
    [
        (["action=look"], "action must be status, see, or search"),
        (["action=see"], "see needs path or url"),
        (["action=see", "path=text.png", "url=http://site.invalid/a.png"], "url must be https"),
        (["action=see", "path=text.png"], "image must be png, jpeg, webp, or gif"),
        (["action=see", "path=large.png"], "image is larger than 8 MiB"),
        (["action=search"], "search needs query"),
    ],
)
def test_errors(senses, fake, home, write, words, error):
    fake.install(home)
    write("text.png", "words")
    write("large.png", bytes(8 * 2**20 + 1))
    assert senses(*words)["error"] == error


async def test_it_follows_the_default_model_on_the_next_call(fake, other, home, picture):
    fake.install(home)
    async with boot("headless") as ctx:
        arguments = {"action": "see", "path": picture().name}
        before = (await ctx.tools.call("model_senses", arguments)).value
        other.install(home, "new", model="vision")
        await ctx.loader.reload()
        after = (await ctx.tools.call("model_senses", arguments)).value
    assert [(result["via"], result["route"]) for result in (before, after)] == [
        ("same-api", "fake/vision"),
        ("selected", "new/vision"),
    ]


def test_xai_searches_natively_with_x_and_eight_sources(senses, xai, fake, monkeypatch):
    monkeypatch.setenv("XAI_API_KEY", KEY)
    result = senses("action=search", "query=news", "includeX=true")
    assert (result["backend"], result["answer"], result["xSearch"], len(result["sources"])) == (
        "xai-native",
        "Native.",
        True,
        8,
    )
    assert (fake.requests[0].tools, fake.requests[0].key) == (["web_search", "x_search"], KEY)


def test_an_expired_grant_is_refreshed_and_stored(senses, xai, fake, home, write):
    grant = {"kind": "grant", "payload": {"type": "oauth", "access": "old", "refresh": "once", "expires": 1}}
    stored = write(
        home / ".credentials.yaml", json.dumps({"version": 1, "records": {"llm-pi-ai/xai": grant}})
    )
    fake.on("/token", Raw({"access_token": KEY, "refresh_token": "next"}))
    assert senses("action=search", "query=news")["backend"] == "xai-native"
    assert fake.requests[0].key == KEY and "next" in stored.read_text()
    assert senses("action=status")["credential"] == {"configured": True, "source": "file", "kind": "grant"}


@pytest.mark.parametrize(("key", "why"), [("", "no xAI OAuth grant is stored"), (KEY, "HTTP 500")])
def test_a_native_failure_falls_back_visibly(senses, xai, fake, monkeypatch, key, why):
    monkeypatch.setenv("XAI_API_KEY", key)
    fake.default = Status(500)
    result = senses("action=search", "query=news")
    assert (result["backend"], result["xSearch"], len(result["sources"])) == (
        "harness-web",
        "fell back to harness web",
        8,
    )
    assert why in result["attempts"][0]


def test_status_says_that_a_provider_is_registered_and_unused(senses, fake, home):
    fake.install(home, api="openai-responses")
    result = senses("action=status", "--set", "web.searchProvider=deepseek-official")
    assert result["switched"] == {"vision": "same-api", "visionRoute": "fake/vision", "search": "harness-web"}
    [responses] = [item for item in result["harnessWeb"]["providers"] if item["id"] == "responses-web"]
    assert (responses["used"], result["harnessWeb"]["available"], fake.requests) == (False, False, [])


def test_probe_really_sees_and_searches(senses, fake, home):
    fake.install(home, api="openai-responses")
    fake.default = lambda request: name_the_colour(request) if request.images else Say("A.", sources=PAGES)
    result = senses("action=status", "probe=true")
    assert result["liveVision"]["ok"] and result["liveSearch"]["provider"] == "responses-web"


def test_probe_on_xai_tries_both_searches(senses, xai, monkeypatch):
    monkeypatch.setenv("XAI_API_KEY", KEY)
    result = senses("action=status", "probe=true")
    assert result["liveSearch"]["provider"] == "xai-native"
    assert result["harnessWeb"]["live"]["provider"] == "searxng"


def test_a_lower_limit_of_vision_is_the_one_named(senses, fake, home, picture):
    fake.install(home)
    result = senses("action=see", f"path={picture().name}", "--set", "vision.maxBytes=10")
    assert result["error"].endswith("larger than the limit of 10 bytes")


@pytest.mark.parametrize("model", ["any", None])
def test_others_stand_in_while_the_default_server_is_down(senses, fake, home, picture, model):
    with FakeProvider() as down:
        down.install(home, "down", models=[])
    configure(home, {"agent-default-model": {"model": model}})
    assert "refused the connection" in senses("action=see", f"path={picture().name}")["error"]
    configure(home, {"llm-pi-ai": {"providers": {"remote": REMOTE}}})
    status = senses("action=status")
    assert "refused the connection" in status["defaultError"] and status["switched"]["vision"] is None
    fake.install(home, api="openai-responses", model=None)
    assert senses("action=see", "path=photo.png")["route"] == "fake/vision"
    fake.default = Say("A.", sources=PAGES)
    assert senses("action=search", "query=news")["provider"] == "responses-web"
