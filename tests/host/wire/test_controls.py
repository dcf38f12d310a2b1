"""Output limits and reasoning, as each model wants them."""

import pytest

from composer import boot
from composer.host.wire.chat import completions
from composer.services.llm import Model, Provider, Request, Route
from composer.services.messages import Message, Text
from tests.fake_provider import KEY, Raw, Say, Status, configure
from tests.host.wire.asking import HELLO, ask

COMPLETIONS, RESPONSES, MESSAGES = "openai-completions", "openai-responses", "anthropic-messages"
CONTROLS = (
    "reasoning_effort",
    "reasoning",
    "thinking",
    "output_config",
    "enable_thinking",
    "chat_template_kwargs",
)


def controls(request):
    return {key: request.body[key] for key in CONTROLS if key in request.body}


@pytest.mark.parametrize(("asked", "sent"), [(2048, 1024), (100, 100), (None, 1024), (0, None)])
async def test_the_cap_is_clamped_to_the_models(fake, home, api, asked, sent):
    fake.install(home, api=api, models=[{"id": "text", "maxTokens": 1024}])
    await ask(max_tokens=asked)
    assert fake.requests[0].max_tokens == (sent or (1024 if api == MESSAGES else None))


@pytest.mark.parametrize(
    ("model", "compat", "field"),
    [
        ("qwen3", {}, "max_tokens"),
        ("gpt-5.5", {}, "max_completion_tokens"),
        ("openai/o3", {}, "max_completion_tokens"),
        ("alias", {"maxTokensField": "max_completion_tokens"}, "max_completion_tokens"),
    ],
)
async def test_the_cap_goes_in_the_field_that_the_model_takes(fake, home, model, compat, field):
    fake.install(home, model=model, compat=compat)
    await ask(max_tokens=50)
    assert fake.requests[0].body[field] == 50


@pytest.mark.parametrize(
    ("api", "entry", "options", "sent"),
    [
        (COMPLETIONS, {}, {}, {}),
        (COMPLETIONS, {}, {"reasoning_effort": "off"}, {}),
        (COMPLETIONS, {}, {"reasoning_effort": "low"}, {"reasoning_effort": "low"}),
        (COMPLETIONS, {}, {"max_thinking_tokens": 9000}, {"reasoning_effort": "medium"}),
        (COMPLETIONS, {"reasoningEfforts": False}, {"reasoning_effort": "high"}, {}),
        (
            COMPLETIONS,
            {"reasoningEfforts": {"off": "none", "high": "ultra"}},
            {"reasoning_effort": "minimal"},
            {"reasoning_effort": "ultra"},
        ),
        (
            COMPLETIONS,
            {"compat": {"thinkingFormat": "qwen-chat-template"}},
            {"max_thinking_tokens": 0},
            {"chat_template_kwargs": {"enable_thinking": False}},
        ),
        (
            COMPLETIONS,
            {"compat": {"thinkingFormat": "openrouter"}},
            {"reasoning_effort": "high"},
            {"reasoning": {"effort": "high"}},
        ),
        (RESPONSES, {}, {"reasoning_effort": "off"}, {}),
        (RESPONSES, {}, {"reasoning_effort": "low"}, {"reasoning": {"effort": "low", "summary": "auto"}}),
        (MESSAGES, {}, {"reasoning_effort": "off"}, {}),
        (MESSAGES, {}, {"reasoning_effort": "high", "max_tokens": 1000}, {}),
        (
            MESSAGES,
            {},
            {"reasoning_effort": "high", "max_tokens": 4096},
            {"thinking": {"type": "enabled", "budget_tokens": 3072}},
        ),
        (
            MESSAGES,
            {"compat": {"forceAdaptiveThinking": True}},
            {"reasoning_effort": "high"},
            {"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}},
        ),
    ],
)
async def test_reasoning_controls_are_spelt_for_the_model(fake, home, api, entry, options, sent):
    fake.install(home, api=api, models=[{"id": "text", **entry}])
    await ask(**options)
    assert controls(fake.requests[0]) == sent


async def test_deepseek_needs_only_its_key_and_gets_reasoning_back_on_every_turn(fake, monkeypatch):
    for name, value in fake.deepseek_env().items():
        monkeypatch.setenv(name, value)
    fake.script(Say("Mine.", reasoning="hm"))
    foreign = [Message.user("a"), Message("assistant", (Text("Theirs."),), "x/y"), Message.user("b")]
    await ask(*foreign, (await ask()).message, Message.user("c"), reasoning_effort="off")
    first, second = fake.requests
    assert (first.path, first.model, first.key, first.max_tokens) == (
        "/chat/completions",
        "deepseek-flash",
        KEY,
        256000,
    )
    assert controls(first) == {"thinking": {"type": "enabled"}, "reasoning_effort": "high"}
    assert controls(second) == {"thinking": {"type": "disabled"}}
    assert [message.get("reasoning_content") for message in second.messages] == [None, "", None, "hm", None]


async def test_deepseeks_anthropic_url_is_spoken_to_in_messages(fake, home, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", KEY)
    configure(home, {"llm-deepseek": {"baseURL": f"{fake.url}/anthropic"}})
    await ask(reasoning_effort="medium")
    assert fake.requests[0].path == "/anthropic/v1/messages"
    assert controls(fake.requests[0]) == {
        "thinking": {"type": "enabled"},
        "output_config": {"effort": "high"},
    }


@pytest.mark.parametrize(
    ("model", "sent"),
    [
        ("DeepSeek-VL", {"thinking": {"type": "disabled"}}),
        ("qwen-vl", {"enable_thinking": False, "chat_template_kwargs": {"enable_thinking": False}}),
        ("llava", {}),
    ],
)
async def test_a_plugins_own_endpoint_needs_no_registration(fake, model, sent):
    route = Route(Provider("own", COMPLETIONS, fake.url, api_key=KEY), Model(model))
    async with boot("base") as ctx:
        reply = await ctx.llm.complete(route, Request(HELLO.messages, max_tokens=0, reasoning_effort="off"))
    (request,) = fake.requests
    assert (reply.message.text, request.key, request.max_tokens, controls(request)) == (
        "pong",
        KEY,
        None,
        sent,
    )
    assert route.provider.is_loopback and route in {route}


@pytest.fixture
def claude(fake, home, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    route = {"anthropic": {"baseURL": fake.url, "apiKeyEnv": "ANTHROPIC_API_KEY"}}
    configure(home, {"llm-pi-ai": {"providers": route}, "agent-default-model": {"provider": "anthropic"}})


def adaptive(effort):
    return {"thinking": {"type": "adaptive"}, "output_config": {"effort": effort}}


@pytest.mark.parametrize(
    ("model", "effort", "sent"),
    [
        ("haiku-4-5-20251001", "off", {}),
        ("sonnet-4-20250514", "low", {"thinking": {"type": "enabled", "budget_tokens": 2048}}),
        ("opus-4-8", "off", {}),
        ("opus-5", "off", {"thinking": {"type": "disabled"}}),
        ("sonnet-5-5", "off", {"thinking": {"type": "between_tools"}}),
        ("opus-5-5", "off", adaptive("low")),
        ("sonnet-4-6", "xhigh", adaptive("max")),
        ("sonnet-5-6", "xhigh", adaptive("xhigh")),
    ],
)
async def test_each_claude_gets_the_switch_that_it_takes(fake, claude, model, effort, sent):
    await ask(route=f"anthropic/claude-{model}", reasoning_effort=effort)
    assert controls(fake.requests[0]) == sent


async def test_claude_is_asked_to_drop_thinking_that_no_longer_fits(fake, claude):
    fake.script(Say("a", reasoning="hm"))
    await ask(Message.user("hello"), (await ask()).message, Message.user("more"), system="Changed.")
    first, second = fake.requests
    assert controls(first) == {} and "anthropic-beta" not in first.headers
    assert second.body["thinking"]["block_binding"] == {"prefix_mismatch_behavior": "drop_block"}
    assert second.headers["anthropic-beta"] == "thinking-binding-controls-2026-08-01"
    assert second.messages[1]["content"][0]["signature"] == "signed"


async def test_another_server_gets_no_beta_and_reasoning_that_it_refuses_is_left_out(fake, home):
    fake.install(home, api=MESSAGES)
    refusal = Status(400, "messages.1.content.0: Invalid `signature` in `thinking` block.")
    fake.script(Say("a", reasoning="hm"), refusal)
    reply = await ask(Message.user("hello"), (await ask()).message, Message.user("more"), retries=0)
    _, refused, plain = fake.requests
    assert controls(refused) == {} and "anthropic-beta" not in refused.headers
    assert (plain.messages[1]["content"], reply.message.text) == ([{"type": "text", "text": "a"}], "pong")


@pytest.mark.parametrize("model", ["qwen3", "deepseek-r1"])
async def test_ollama_is_told_not_to_think(fake, home, model):
    fake.install(home, models=[], model=model)
    fake.on("/v1/models", Raw({"data": [{"id": model, "owned_by": "library"}]}))
    await ask(reasoning_effort="off")
    assert controls(fake.requests[0]) == {"reasoning_effort": "none"}


@pytest.mark.parametrize(
    ("effort", "arguments"),
    [
        ("high", {"keep": True, "think": True, "level": "on", "budget": 16384}),
        ("off", {"keep": True, "think": False}),
        (None, {"keep": True}),
    ],
)
async def test_a_chat_templates_arguments_are_sent_as_dsh_spells_them(fake, home, effort, arguments):
    kwargs = {
        "keep": True,
        "think": {"$var": "thinking.enabled"},
        "level": {"$var": "thinking.effort", "omitWhenOff": True},
        "budget": {"$var": "thinking.budget"},
    }
    compat = {"thinkingFormat": "chat-template", "chatTemplateKwargs": kwargs}
    fake.install(
        home, models=[{"id": "text", "reasoningEfforts": {"off": "no", "high": "on"}}], compat=compat
    )
    await ask(reasoning_effort=effort)
    assert controls(fake.requests[0]) == {"chat_template_kwargs": arguments}


async def test_vllms_budget_and_priority_are_sent(fake, home):
    fake.install(home, compat={"supportsThinkingTokenBudget": True, "vllmPriority": 3})
    await ask(reasoning_effort="low")
    assert (fake.requests[0].body["thinking_token_budget"], fake.requests[0].body["priority"]) == (2048, 3)


def test_alibabas_server_gets_its_own_switch_for_any_model():
    server = Provider("own", COMPLETIONS, "https://dashscope.aliyuncs.com/compatible-mode/v1")
    body = completions.body(
        Route(server, Model("deepseek-v4")), Request(HELLO.messages, reasoning_effort="off")
    )
    assert body["enable_thinking"] is False and "thinking" not in body


async def test_responses_gets_no_cap_where_the_server_takes_none(fake, home):
    fake.install(home, api=RESPONSES, compat={"supportsMaxOutputTokens": False})
    await ask(max_tokens=50)
    assert "max_output_tokens" not in fake.requests[0].body
