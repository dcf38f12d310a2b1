"""OpenAI's Chat Completions, which most servers and gateways also speak."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from composer.host.wire.chat.calls import Calls
from composer.host.wire.chat.controls import output_cap, thinking_format
from composer.host.wire.chat.draft import Draft
from composer.host.wire.chat.history import Exchange, exchanges
from composer.host.wire.chat.switches import reasoning_fields
from composer.host.wire.http.body import data_url, present
from composer.host.wire.http.endpoint import Endpoint, Json, bearer
from composer.services.llm import Reply, Request, Route
from composer.services.messages import Message, Pixels, Reasoning, Text, text_of

PATH = "/chat/completions"
MODELS_PATH = "/models"
headers = bearer

_REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_text")


def body(route: Route, request: Request) -> Json:
    compat = route.model.compat
    messages: list[Json] = []
    if request.system and compat.get("supportsSystemRole") is False:
        request = replace(request, messages=[Message.user(request.system), *request.messages])
    elif request.system:
        role = "developer" if compat.get("supportsDeveloperRole") else "system"
        messages.append({"role": role, "content": request.system})
    for exchange in exchanges(request.messages, str(route), route.takes_tools):
        messages += _messages(exchange, route)
    tools = [
        {
            "type": "function",
            "function": {"name": tool.name, "description": tool.description, "parameters": tool.parameters},
        }
        for tool in request.tools
    ]
    return present(
        model=route.model.id,
        messages=messages,
        tools=tools or None,
        stream=True,
        stream_options={"include_usage": True} if compat.get("supportsUsageInStreaming", True) else None,
        store=False if compat.get("supportsStore") else None,
        **{_cap_field(route): output_cap(route, request)},
        priority=compat.get("vllmPriority"),
        **reasoning_fields(route, request),
    )


def _cap_field(route: Route) -> str:
    """OpenAI's reasoning models refuse `max_tokens`, and many other servers know nothing else."""
    is_openai = route.provider.host.endswith((".openai.com", ".azure.com")) or re.search(
        r"(^|/)(gpt-([5-9]|\d\d\b(?<!35))|o\d)", route.model.id
    )
    return route.model.compat.get("maxTokensField") or (
        "max_completion_tokens" if is_openai else "max_tokens"
    )


def _messages(exchange: Exchange, route: Route) -> Iterator[Json]:
    compat = route.model.compat
    if exchange.blocks:
        yield _assistant(exchange, route)
    for each in exchange.answered:
        name = each.call.name if compat.get("requiresToolResultName") else None
        yield present(role="tool", tool_call_id=each.call.id, content=each.text, name=name)
    content = exchange.user
    if exchange.answered and content and compat.get("requiresAssistantAfterToolResult"):
        yield {"role": "assistant", "content": "I have the results."}
    if any(isinstance(block, Pixels) for block in content):
        yield {"role": "user", "content": [_part(block) for block in content]}
    elif content:
        yield {"role": "user", "content": text_of(content)}


def _assistant(exchange: Exchange, route: Route) -> Json:
    message: Json = {"role": "assistant", "content": text_of(exchange.blocks)}
    # With tools, DeepSeek refuses a past turn without this field, even one that another model wrote.
    if route.model.compat.get(
        "requiresReasoningContentOnAssistantMessages", thinking_format(route) == "deepseek"
    ):
        message["reasoning_content"] = ""
    extras: Json = {}
    for block in exchange.blocks:
        if isinstance(block, Reasoning):
            replay = block.replay or {"field": "reasoning_content"}
            if block.text and (name := replay.get("field")):
                message[name] = message.get(name, "") + block.text
            message |= present(reasoning_details=replay.get("details"))
            extras |= replay.get("calls", {})
    if exchange.answered:
        message["tool_calls"] = [
            present(
                id=call.id,
                type="function",
                function={"name": call.name, "arguments": call.arguments},
                extra_content=extras.get(call.id),
            )
            for call, *_ in exchange.answered
        ]
    return message


def _part(block: Text | Pixels) -> Json:
    if isinstance(block, Text):
        return {"type": "text", "text": block.text}
    return {"type": "image_url", "image_url": {"url": data_url(block)}}


class Reader(Draft):
    def __init__(self, endpoint: Endpoint, route: Route, cap: int | None) -> None:
        super().__init__(endpoint, route, cap)
        self._calls = Calls(lambda: self.add(len(self.parts), "call"))

    def finish(self) -> Reply:
        self._calls.settle()
        return super().finish()

    def read(self, document: Json) -> None:
        if usage := document.get("usage"):
            self.count(usage.get("prompt_tokens"), usage.get("completion_tokens"))
        for choice in (document.get("choices") or [])[:1]:
            whole = "delta" not in choice and "message" in choice
            self._delta(choice.get("message" if whole else "delta") or {}, whole)
            reason = choice.get("finish_reason")
            if reason in ("error", "insufficient_system_resource", "network_error"):
                raise self.endpoint.error("gave up on its answer", "SERVER", choice.get("error") or reason)
            self.ended |= bool(reason or whole)
            self.truncated |= reason in ("length", "model_length")
            self.refused |= reason == "content_filter"

    def _delta(self, delta: Json, whole: bool) -> None:
        if name := next((name for name in _REASONING_FIELDS if delta.get(name)), None):
            self.add("reasoning", "reasoning", delta[name])
            self._replay()["field"] = name
        for detail in delta.get("reasoning_details") or ():  # OpenRouter's signatures.
            _merge_detail(self._replay().setdefault("details", []), detail)
        content = delta.get("content") or delta.get("refusal")
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part.get("type") == "text")
        if content:
            self.add("text", "text", content)
        for position, call in enumerate(delta.get("tool_calls") or ()):
            part = self._calls.add(call, position if whole else call.get("index"))
            if extra := call.get("extra_content"):  # Gemini's signature, which it wants back.
                self._replay().setdefault("calls", {})[part.id] = extra

    def _replay(self) -> dict[str, Any]:
        part = self.add("reasoning", "reasoning")
        part.replay = part.replay or {}
        return part.replay


def _merge_detail(details: list[Json], detail: Json) -> None:
    """The pieces of one streamed block go back as one."""
    text = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
    if text and details and all(details[-1].get(key) == detail.get(key) for key in ("type", "index")):
        details[-1] |= present(**detail) | {text: (details[-1].get(text) or "") + (detail.get(text) or "")}
    else:
        details.append(detail)
