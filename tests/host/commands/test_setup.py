import asyncio
import io
import re
import sys
from typing import get_args

import pytest
import yaml

from composer import boot
from composer.host.commands.setup import APIS, choosing
from composer.host.extras import offers
from composer.services.llm import Api
from tests.fake_provider import KEY, FakeProvider, Say, Status, configure, hosted
from tests.fake_provider.ollama import Ollama
from tests.host.plugins.sight.test_vision import name_the_colour


@pytest.fixture(autouse=True)
def model(fake, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    fake.default = lambda request: (
        name_the_colour(request)
        if request.images
        else Say("ready", sources=["https://a.example/"] if request.tools == ["web_search"] else None)
    )


def settings(home):
    return yaml.safe_load((home / "settings.yaml").read_text())


def test_it_offers_a_key_by_name_and_reports_all_three_as_working(cli, fake, other, home, monkeypatch):
    for name, value in fake.deepseek_env().items():
        monkeypatch.setenv(name, value)
    code, out, err = cli("setup", "--look-at", other.url)
    assert code == 1 and "DEEPSEEK_API_KEY (env)" in out and KEY not in out and "--yes" in err
    assert not home.exists()
    code, out, _ = cli("setup", "--look-at", other.url, "--yes")
    assert code == 0 and [line.split()[:2] for line in out.splitlines()[1:]] == [
        [name, "works:"] for name in ("chat", "vision", "search")
    ]


def test_a_local_server_is_picked_at_the_prompt_and_search_gets_its_fix(cli, fake, home, monkeypatch):
    monkeypatch.setattr(sys, "stdin", answers := io.StringIO("99\n1\n2\n"))
    monkeypatch.setattr(answers, "isatty", lambda: True)
    code, out, _ = cli("setup", "--look-at", f"{fake.url}/v1")
    assert code == 0 and "vision (sees images)" in out and "vision works: local/vision" in out
    assert "search fails" in out and "fix: " in out
    assert settings(home)["agent-default-model"] == {"provider": "local", "model": "vision"}
    assert cli("headless", "hi").out == "ready\n"


def test_a_script_names_a_provider_without_touching_the_network(cli, home):
    assert cli("setup", "--provider", "openai", "--model", "gpt-5.4", "--no-test").code == 0
    assert settings(home)["llm-pi-ai"] == {"providers": {"openai": {}}}
    assert cli("check").code == 0


def test_a_gateway_that_refuses_the_key_is_exit_1_with_the_fix(cli, fake, monkeypatch):
    monkeypatch.setenv("MINE", KEY)
    fake.default = Status(401)
    code, out, _ = cli("setup", "--base-url", f"{fake.url}/v1", "--api-key-env", "MINE")
    assert code == 1 and "chat   fails" in out and "MINE" in out


@pytest.mark.parametrize("option", ["--base-url", "--look-at"])
def test_a_second_server_gets_a_name_of_its_own(cli, fake, other, home, option):
    fake.install(home, "local", headers={"X-Team": "blue"})
    first = settings(home)["llm-pi-ai"]["providers"]["local"]
    for server, name in ((other, "local2"), (fake, "local"), (other, "local2")):
        assert cli("setup", option, f"{server.url}/v1", "--yes", "--no-test").code == 0
        assert settings(home)["agent-default-model"]["provider"] == name
    assert settings(home)["llm-pi-ai"]["providers"] == {
        "local": first,
        "local2": {"baseURL": f"{other.url}/v1"},
    }


def test_a_named_provider_keeps_what_is_not_given(cli, fake, other, home):
    fake.install(home, api="openai-responses")
    before = settings(home)["llm-pi-ai"]["providers"]["fake"]
    assert cli("setup", "--provider", "fake", "--base-url", f"{other.url}/v1", "--no-test").code == 0
    assert settings(home)["llm-pi-ai"]["providers"]["fake"] == {**before, "baseURL": f"{other.url}/v1"}


def test_a_providers_key_goes_to_another_server_only_if_it_is_named(cli, fake, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    words = ["setup", "--provider", "openai", "--base-url", f"{fake.url}/v1", "--no-test"]
    code, _, err = cli(*words)
    assert (code, fake.log, home.exists()) == (1, [], False) and "--api-key-env" in err
    assert cli(*words, "--api-key-env", "OPENAI_API_KEY").code == 0 and fake.log[0].key == KEY


def test_a_providers_headers_do_not_follow_it_to_another_server(cli, fake, other, home):
    fake.install(home, headers={"X-Gate": "open"})
    code, _, err = cli("setup", "--provider", "fake", "--base-url", f"{other.url}/v1", "--no-test")
    assert (code, other.log) == (1, []) and "has headers, which would go to another server" in err


def test_a_server_that_gives_no_models_does_not_replace_a_working_one(cli, fake, other, home):
    fake.install(home)
    before = settings(home)
    with FakeProvider() as down:
        pass
    for words in ([down.url], [down.url, "--model", "any"], [other.url, "--no-test"]):
        code, _, err = cli("setup", "--base-url", *words)
        assert (code, settings(home)) == (1, before) and "nothing was saved" in err
    assert cli("setup", "--base-url", other.url, "--model", "any", "--no-test").code == 0


def test_it_sends_what_a_turn_sends(cli, fake, home):
    fake.install(home)
    configure(home, {"agent-default-model": {"reasoningEffort": "low"}})
    cli("setup", "--test")
    tried = fake.requests[0]
    cli("headless", "hi")
    turn = fake.requests[-1]
    assert tried.tools and tried.system
    assert (tried.tools, tried.body["reasoning_effort"]) == (turn.tools, "low")


@pytest.mark.parametrize("fields", [{}, {"models": ["gemma3"]}], ids=["asked", "listed"])
def test_a_model_without_tools_chats_and_setup_says_so(cli, fake, home, fields):
    Ollama(fake, {"gemma3": ["completion"]}).install(home, "gemma3", **fields)
    code, out, _ = cli("setup", "--test")
    assert code == 0 and "chat   works: ollama/gemma3, which takes no tools" in out
    assert cli("headless", "hi").out == "pong\n"


def test_a_model_that_does_not_chat_is_never_chosen(cli, fake, home, monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", KEY)
    configure(
        home,
        {"llm-pi-ai": {"providers": {"groq": {"baseURL": f"{fake.url}/v1", "apiKeyEnv": "GROQ_API_KEY"}}}},
    )
    hosted.groq(fake)
    code, out, _ = cli("setup", "--provider", "groq", "--yes")
    assert code == 0 and "chat   works: groq/openai/gpt-oss-120b" in out
    assert {request.model for request in fake.requests} == {"openai/gpt-oss-120b"}


def test_a_hosted_provider_is_asked_for_its_models_once_it_is_chosen(cli, fake, home, monkeypatch):
    configure(home, {"llm-pi-ai": {"providers": {"far": {"baseURL": f"{fake.url}/v1", "apiKeyEnv": "FAR"}}}})
    monkeypatch.setattr(sys, "stdin", answers := io.StringIO("2\n"))
    monkeypatch.setattr(answers, "isatty", lambda: True)
    monkeypatch.setattr(choosing, "getpass", lambda prompt: KEY)
    assert cli("setup", "--provider", "far").code == 0
    assert settings(home)["agent-default-model"] == {"provider": "far", "model": "vision"}


def test_a_key_that_is_refused_with_400_does_not_become_the_default(cli, fake, home, monkeypatch):
    monkeypatch.setenv("MINE", KEY)
    fake.on("/v1/models", Status(400, "API key not valid. Please pass a valid API key."))
    code, _, err = cli("setup", "--base-url", f"{fake.url}/v1", "--api-key-env", "MINE", "--model", "any")
    assert (code, home.exists()) == (1, False) and "nothing was saved" in err


@pytest.fixture
def text_only(fake, home):
    fake.install(home, models=["text"])


def test_what_is_missing_is_offered_and_yes_turns_nothing_on(cli, text_only, home, monkeypatch):
    monkeypatch.setattr(offers, "is_installed", lambda module: module not in ("rapidocr", "trafilatura"))
    code, out, _ = cli("setup", "--provider", "fake", "--yes")
    assert code == 0 and "400 MB" in out and "rapidocr" in out and "to public engines" in out
    assert "fetch, for the web_fetch tool" in out and "heic" not in out
    assert "to turn it on: composer setup --ddgs" in out and "web-search-ddgs" not in settings(home)


@pytest.mark.parametrize(
    ("words", "typed", "on"), [(["--ddgs"], "", True), (["--test"], "y\n", True), (["--test"], "\n", False)]
)
def test_search_with_no_key_is_turned_on_for_every_profile(cli, text_only, monkeypatch, words, typed, on):
    async def usable():
        async with boot("headless") as ctx:
            return [item.id for item in await ctx.web.status() if item.available], await offers.offers(ctx)

    monkeypatch.setattr(sys, "stdin", answers := io.StringIO(typed))
    monkeypatch.setattr(answers, "isatty", lambda: True)
    assert cli("setup", *words).code == 0
    providers, offered = asyncio.run(usable())
    assert providers == (["ddgs"] if on else [])
    assert ("ddgs" in [offer.id for offer in offered]) != on


def test_ddgs_is_not_offered_while_another_provider_is_pinned(cli, text_only, fake, monkeypatch):
    monkeypatch.setenv("SEARXNG_BASE_URL", fake.url)
    fake.on("/search", Status(403))
    out = cli("setup", "--test", "--patch", "searxng").out
    assert "search fails" in out and "ddgs" not in out


def test_every_provider_with_a_key_is_put_to_the_proof(cli, fake, other, home, monkeypatch):
    assert "no provider has a key" in cli("setup", "--test-all").err
    for name, value in fake.deepseek_env().items():
        monkeypatch.setenv(name, value)
    usual, tide = fake.default, Say(calls=[("high_tide", {"port": "Brest"})])
    fake.default = lambda request: tide if "high_tide" in request.last else usual(request)
    code, out, _ = cli("setup", "--test-all")
    assert code == 0 and [line.split()[:2] for line in out.splitlines()] == [
        ["deepseek-official"],
        *([name, "works:"] for name in ("chat", "tools", "vision", "search")),
    ]
    assert ["14:05"] in [request.tool_results for request in fake.requests]
    other.install(home, "lazy", model=None, models=["text"])
    code, out, _ = cli("setup", "--test-all")
    assert code == 1 and "tools  fails: lazy/text did not call the tool" in out and "vision skipped" in out


def test_a_project_in_the_working_directory_changes_nothing(cli, home, write):
    write("pyproject.toml", '[tool.composer]\nprofile = "dev"\n')
    write("profiles/dev/profile.yml", "bundles: []\n")
    assert cli("setup", "--provider", "openai", "--no-test").code == 0
    assert settings(home)["agent-default-model"]["provider"] == "openai"
    assert cli("credentials", "list").code == 0


def test_a_refusal_of_tools_does_not_fail_the_test(cli, fake, home):
    fake.install(home, models=["acme/plain"], model="acme/plain")
    hosted.openrouter(fake)
    assert "chat   works: fake/acme/plain, which takes no tools" in cli("setup", "--test").out


def test_with_no_key_at_all_the_error_leads_to_a_setup_that_works(cli, fake):
    (command,) = re.findall(r"`composer (setup[^`]*)`", cli("headless", "hi").err)
    assert cli(*command.split(), "--look-at", f"{fake.url}/v1", "--yes").code == 0
    assert cli("headless", "hi").out == "ready\n"


def test_every_protocol_can_be_chosen():
    assert get_args(Api) == APIS
