"""Anthropic's Messages."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from composer.host.wire.chat.controls import output_cap, thinking, thinking_format
from composer.host.wire.chat.draft import Draft, DraftPart, as_json
from composer.host.wire.chat.history import Exchange, exchanges
from composer.host.wire.http.body import Inline, present
from composer.host.wire.http.endpoint import Endpoint, Json
from composer.services.llm import Request, Route
from composer.services.messages import Pixels, Reasoning, Text

PATH = "/v1/messages"
MODELS_PATH = "/v1/models"
VERSION = "2023-06-01"

_BINDING_BETA = "thinking-binding-controls-2026-08-01"
_USUAL_CAP = 32_000  # The protocol demands a cap.
_LEAST_BUDGET = 1024
_INPUT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_GROWING_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


def headers(key: str | None) -> dict[str, str]:
    return present(**{"anthropic-version": VERSION, "x-api-key": key})


def betas(body: Json) -> dict[str, str]:
    return {"anthropic-beta": _BINDING_BETA} if "block_binding" in body.get("thinking", ()) else {}


def body(route: Route, request: Request) -> Json:
    cap = output_cap(route, request) or route.model.max_tokens or _USUAL_CAP
    tools = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
        for tool in request.tools
    ]
    # Anthropic caches only on request. A first question is often the only one, and a write costs extra.
    retention = route.model.compat.get("cacheRetention")
    if retention == "long" and route.model.compat.get("supportsLongCacheRetention") is False:
        retention = "short"
    cached = retention in ("short", "long") and len(request.messages) > 1
    history = exchanges(request.messages, str(route), route.takes_tools)
    controls = _thinking(route, request, cap)
    switch = controls.get("thinking", {"type": "adaptive"})
    replays = any(isinstance(block, Reasoning) for exchange in history for block in exchange.blocks)
    if replays and route.model.compat.get("bindsThinking") and switch["type"] == "adaptive":
        # These models refuse past thinking once the tools, the prompt or an earlier message has changed.
        controls["thinking"] = {**switch, "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
    return present(
        model=route.model.id,
        max_tokens=cap,
        system=request.system or None,
        messages=[item for exchange in history for item in _messages(exchange, route)],
        tools=tools or None,
        stream=True,
        cache_control={"type": "ephemeral", "ttl": "1h" if retention == "long" else "5m"} if cached else None,
        **controls,
    )


def _thinking(route: Route, request: Request, cap: int) -> Json:
    if (wish := thinking(route, request)) is None:
        return {}
    effort = {"effort": wish.effort} if wish.on and wish.effort else None
    if thinking_format(route) == "deepseek":
        return {"thinking": {"type": "enabled" if wish.on else "disabled"}, "output_config": effort}
    if wish.effort in ("disabled", "between_tools"):
        return {"thinking": {"type": wish.effort}}
    if wish.on and route.model.compat.get("forceAdaptiveThinking"):
        return {"thinking": {"type": "adaptive"}, "output_config": effort}
    # The budget comes out of the cap, which must leave room for the answer.
    budget = max(_LEAST_BUDGET, min(wish.budget, cap - _LEAST_BUDGET))
    return {"thinking": {"type": "enabled", "budget_tokens": budget}} if wish.on and budget < cap else {}


def _messages(exchange: Exchange, route: Route) -> Iterator[Json]:
    if exchange.blocks:
        yield {"role": "assistant", "content": list(_assistant(exchange, route))}
    results = [
        {"type": "tool_result", "tool_use_id": each.call.id, "content": each.text, "is_error": each.is_error}
        for each in exchange.answered
    ]
    if content := [*results, *map(_part, exchange.user)]:
        yield {"role": "user", "content": content}


def _assistant(exchange: Exchange, route: Route) -> Iterator[Json]:
    answered = iter(exchange.answered)
    unsigned = route.model.compat.get("allowEmptySignature") or thinking_format(route) == "deepseek"
    for block in exchange.blocks:
        if isinstance(block, Text):
            yield _part(block)
        elif not isinstance(block, Reasoning):
            yield {"type": "tool_use", "id": block.id, "name": block.name, "input": next(answered).arguments}
        elif (replay := block.replay or {}).get("type") == "redacted_thinking":
            yield replay
        elif replay.get("signature") or unsigned:
            yield {"type": "thinking", "thinking": block.text, "signature": replay.get("signature", "")}


def _part(block: Text | Pixels) -> Json:
    if isinstance(block, Text):
        return {"type": "text", "text": block.text}
    source = {"type": "base64", "media_type": block.media_type, "data": Inline(block.base64)}
    return {"type": "image", "source": source}


class Output:
    """Puts a streamed message together, or takes a whole one. Searching uses it too."""

    def __init__(self) -> None:
        self.usage: Json = {}
        self.stop_reason: str | None = None
        self.ended = False
        self._blocks: dict[int, Json] = {}
        self._pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)

    def read(self, event: Json) -> list[tuple[int, Json]]:
        """Returns the blocks and deltas that the event holds, each with the index of its block."""
        match event.get("type"):
            case "message_start":
                self._account(event["message"].get("usage"), None)
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
                return [(event["index"], event["content_block"])]
            case "content_block_delta":
                self._grow(event["index"], event["delta"])
                return [(event["index"], event["delta"])]
            case "message_delta":
                self._account(event.get("usage"), event["delta"].get("stop_reason"))
            case "message_stop":
                self.ended = True
            case "message" | None if "content" in event:
                self._blocks, self.ended = dict(enumerate(event["content"])), True
                self._account(event.get("usage"), event.get("stop_reason"))
                return list(self._blocks.items())
        return []

    def content(self) -> list[Json]:
        """The blocks. A streamed call has its input as text in `partial_json`, since it may be invalid."""
        blocks = {index: dict(block) for index, block in self._blocks.items()}
        for (index, field), pieces in self._pieces.items():
            blocks[index][field] = (blocks[index].get(field) or "") + "".join(pieces)
        return list(blocks.values())

    def _grow(self, index: int, delta: Json) -> None:
        block = self._blocks.setdefault(index, {"type": delta["type"].removesuffix("_delta")})
        if field := _GROWING_FIELDS.get(delta["type"]):
            self._pieces[index, field].append(delta[field])
        elif delta["type"] == "citations_delta":
            block["citations"] = [*(block.get("citations") or ()), delta["citation"]]

    def _account(self, usage: Json | None, stop_reason: str | None) -> None:
        self.usage |= {name: count for name, count in (usage or {}).items() if count}
        self.stop_reason = stop_reason or self.stop_reason


class Reader(Draft):
    def __init__(self, endpoint: Endpoint, route: Route, cap: int | None) -> None:
        super().__init__(endpoint, route, cap)
        self._output = Output()

    def read(self, document: Json) -> None:
        if self.ended:
            return
        for index, arrived in self._output.read(document):
            if arrived["type"] in ("text", "text_delta"):
                self.add(index, "text", arrived.get("text"))
            elif arrived["type"] in ("thinking", "thinking_delta"):
                self.add(index, "reasoning", arrived.get("thinking"))
        if self._output.ended:
            self._end(self._output)

    def _end(self, output: Output) -> None:
        self.parts = dict(enumerate(filter(None, map(_reply_part, output.content()))))
        self.count(
            sum(output.usage.get(name, 0) for name in _INPUT_COUNTS), output.usage.get("output_tokens")
        )
        self.ended = True
        self.truncated = output.stop_reason in ("max_tokens", "model_context_window_exceeded")
        self.refused = output.stop_reason == "refusal"


def _reply_part(block: Json) -> DraftPart | None:
    """None for the blocks of the server's own tools."""
    match block["type"]:
        case "text":
            return DraftPart("text", [block.get("text") or ""])
        case "thinking":
            replay = {"signature": block["signature"]} if block.get("signature") else None
            return DraftPart("reasoning", [block.get("thinking") or ""], replay=replay)
        case "redacted_thinking":
            return DraftPart("reasoning", replay=block)
        case "tool_use":
            arguments = block.get("partial_json") or as_json(block.get("input") or "")
            return DraftPart("call", [arguments], block.get("id") or "", block["name"])
    return None
