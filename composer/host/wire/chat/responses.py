"""OpenAI's Responses. Nothing is stored on the server: each request carries the whole conversation."""

from __future__ import annotations

from collections.abc import Iterator

from composer.host.wire.chat.controls import output_cap, thinking
from composer.host.wire.chat.draft import Draft, Kind, as_json
from composer.host.wire.chat.history import Exchange, exchanges
from composer.host.wire.http import failures
from composer.host.wire.http.body import data_url, present
from composer.host.wire.http.endpoint import Endpoint, Json, bearer
from composer.services.llm import Request, Route
from composer.services.messages import Pixels, Reasoning, Text, text_of

PATH = "/responses"
MODELS_PATH = "/models"
headers = bearer

LEAST_OUTPUT_TOKENS = 16
_ENDINGS = ("response.completed", "response.incomplete", "response.failed", "response.done")
_DELTAS: dict[str, Kind] = {
    "response.output_text.delta": "text",
    "response.refusal.delta": "text",
    "response.reasoning_text.delta": "reasoning",
    "response.reasoning_summary_text.delta": "reasoning",
}


def body(route: Route, request: Request) -> Json:
    wish, cap = thinking(route, request), output_cap(route, request)
    reasons = bool(route.model.efforts or (wish and wish.on))
    reasoning = None
    if wish and wish.effort:
        reasoning = present(effort=wish.effort, summary="auto" if wish.on else None)
    tools = [
        {"type": "function", "name": tool.name, "description": tool.description}
        | {"parameters": tool.parameters, "strict": False}
        for tool in request.tools
    ]
    takes_cap = route.model.compat.get("supportsMaxOutputTokens", True)
    return present(
        model=route.model.id,
        instructions=request.system or None,
        input=[
            item
            for exchange in exchanges(request.messages, str(route), route.takes_tools)
            for item in _items(exchange)
        ],
        tools=tools or None,
        stream=True,
        store=False,
        max_output_tokens=max(cap, LEAST_OUTPUT_TOKENS) if cap and takes_cap else None,
        reasoning=reasoning,
        include=["reasoning.encrypted_content"] if reasons else None,
    )


def _items(exchange: Exchange) -> Iterator[Json]:
    for block in exchange.blocks:
        if isinstance(block, Text):
            yield present(type="message", role="assistant", content=block.text, phase=block.phase)
        elif not isinstance(block, Reasoning):
            yield {
                "type": "function_call",
                "call_id": block.id,
                "name": block.name,
                "arguments": block.arguments,
            }
        elif block.replay and block.replay.get("type") == "reasoning":
            yield block.replay
    for each in exchange.answered:
        yield {"type": "function_call_output", "call_id": each.call.id, "output": each.text}
    if exchange.user:
        sees = any(isinstance(block, Pixels) for block in exchange.user)
        content = [_part(block) for block in (exchange.user if sees else [Text(text_of(exchange.user))])]
        yield {"type": "message", "role": "user", "content": content}


def _part(block: Text | Pixels) -> Json:
    if isinstance(block, Text):
        return {"type": "input_text", "text": block.text}
    return {"type": "input_image", "image_url": data_url(block), "detail": "auto"}


class Output:
    """Collects the finished items of a stream, or takes a whole response. Searching uses it too."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self.items: list[Json] = []
        self.response: Json | None = None
        """The final response, once it has come."""

    def read(self, document: Json) -> None:
        if document.get("type") == "response.output_item.done":
            self.items.append(document["item"])
        elif document.get("type") in _ENDINGS or "output" in document:
            response = document.get("response") or document
            if response.get("error") or response.get("status") in ("failed", "cancelled"):
                said = response.get("error")
                raise self._endpoint.error("gave up on its answer", failures.code_of(None, said), said)
            if "type" in document or response.get("status") not in ("queued", "in_progress"):
                # Some gateways leave the final `output` empty.
                self.response = {**response, "output": response.get("output") or self.items}


class Reader(Draft):
    """Deltas are only shown. The reply is made of the finished items, as servers number events unreliably."""

    def __init__(self, endpoint: Endpoint, route: Route, cap: int | None) -> None:
        super().__init__(endpoint, route, cap)
        self._output = Output(endpoint)

    def read(self, document: Json) -> None:
        if self.ended:
            return
        if kind := _DELTAS.get(document.get("type", "")):
            self.add((kind, len(self._output.items)), kind, document["delta"])
        self._output.read(document)
        if response := self._output.response:
            self._end(response)

    def _end(self, response: Json) -> None:
        streamed, shown = self.parts, {part.kind for part in self.parts.values()}
        self.parts = {}
        for index, item in enumerate(response["output"]):
            self._item(index, item, shown)
        finished = {part.kind for part in self.parts.values()}
        self.parts = {key: part for key, part in streamed.items() if part.kind not in finished} | self.parts
        usage = response.get("usage") or {}
        self.count(usage.get("input_tokens"), usage.get("output_tokens"))
        reason = (response.get("incomplete_details") or {}).get("reason")
        self.ended, self.refused = True, reason == "content_filter"
        self.truncated = bool(reason) or response.get("status") == "incomplete" or self._ran_out()

    def _ran_out(self) -> bool:
        """llama.cpp says `completed` of a reply that it has cut, so the counts must tell."""
        written, window = self.usage.output_tokens, self.route.model.context_window
        at_cap = self.cap and written == max(self.cap, LEAST_OUTPUT_TOKENS)
        return bool(at_cap or (window and self.usage.input_tokens + written == window))

    def _item(self, index: int, item: Json, shown: set[Kind]) -> None:
        kind: Kind
        if item["type"] == "function_call":
            call = self.add(index, "call", as_json(item.get("arguments") or ""))
            call.id, call.name = item.get("call_id") or item.get("id") or "", item["name"]
            return
        if item["type"] == "message":
            kind = "text"
            text = "".join(p.get("text") or p.get("refusal") or "" for p in item["content"] or ())
        elif item["type"] == "reasoning":
            kind = "reasoning"
            text = "\n\n".join(p["text"] for p in item.get("summary") or item.get("content") or ())
        else:
            return
        part = self.add(index, kind, None if kind in shown else text)
        part.pieces = [text]
        part.phase = item["phase"] if item.get("phase") in ("commentary", "final_answer") else None
        # An item with only an id refers to a stored response, and there is none.
        if kind == "reasoning" and (item.get("encrypted_content") or item.get("content")):
            kept = {key: item[key] for key in ("type", "id", "content", "encrypted_content") if item.get(key)}
            part.replay = {**kept, "summary": item.get("summary") or []}
