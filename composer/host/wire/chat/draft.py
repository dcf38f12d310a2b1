"""A reply while it arrives. Each protocol's reader fills one in."""

from __future__ import annotations

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from composer.host.wire.http.endpoint import Endpoint, Json
from composer.services.llm import Delta, LlmError, Reply, Route, Usage
from composer.services.messages import Block, Message, Reasoning, Text, ToolCall

Kind = Literal["text", "reasoning", "call"]


@dataclass(slots=True)
class DraftPart:
    kind: Kind
    pieces: list[str] = field(default_factory=list)
    id: str = ""
    name: str = ""
    replay: dict[str, Any] | None = None
    phase: str | None = None


def as_json(arguments: Any) -> str:
    """Some servers give a call's arguments as data, where the protocol has text."""
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)


class Draft(ABC):
    def __init__(self, endpoint: Endpoint, route: Route, cap: int | None) -> None:
        self.endpoint = endpoint
        self.route = route
        self.cap = cap
        self.parts: dict[Hashable, DraftPart] = {}
        self.usage = Usage()
        self.ended = False
        """Whether the server has said that the reply is over."""
        self.truncated = False
        self.refused = False
        self._writing: DraftPart | None = None
        self._unseen: dict[Literal["text", "reasoning"], str] = {"reasoning": "", "text": ""}

    @abstractmethod
    def read(self, document: Json) -> None:
        """Take in one event, or a whole answer that was not streamed."""

    def add(self, key: Hashable, kind: Kind, piece: str | None = None) -> DraftPart:
        part = self.parts.get(key) or self.parts.setdefault(key, DraftPart(kind))
        if piece:
            part.pieces.append(piece)
            if kind == "text" and part is not self._writing:  # As in `Message.text`.
                self._unseen[kind] += "\n\n" if self._writing else ""
                self._writing = part
            if kind != "call":
                self._unseen[kind] += piece
        return part

    def count(self, input_tokens: Any, output_tokens: Any) -> None:
        known = self.usage
        counts = (input_tokens or known.input_tokens, output_tokens or known.output_tokens)
        self.usage = Usage(*(max(0, int(count)) for count in counts))

    def deltas(self, last: bool = False) -> Iterator[Delta]:
        """What has arrived since the last call, short of an end that may be the start of a key."""
        for kind, unseen in self._unseen.items():
            if not unseen:
                continue
            is_over = last or (kind == "reasoning" and self._unseen["text"])
            shown, self._unseen[kind] = (unseen, "") if is_over else self.endpoint.secrets.split(unseen)
            if shown:
                yield Delta(kind, self.endpoint.cleaned(shown))

    def finish(self) -> Reply:
        message = Message("assistant", tuple(self._blocks()), str(self.route))
        answered = message.text.strip() or message.tool_calls
        reasoned = any(isinstance(block, Reasoning) for block in message.content)
        done_is_enough = self.route.model.compat.get("supportsFinishReason") is False
        if not self.ended and not (done_is_enough and self.endpoint.said_done):
            raise self.endpoint.unfinished(self.route.api)
        if self.refused:
            raise LlmError(
                f"{self.route} declined to answer, or its content filter stopped it", code="REFUSED"
            )
        if self.truncated:
            raise self._truncation(message.text, spent_on_reasoning=reasoned and not answered)
        if not answered:
            what = "only reasoning, and no answer" if reasoned else "an empty reply"
            raise LlmError(f"{self.route} sent {what}", code="EMPTY_RESPONSE")
        return Reply(message, self.usage)

    def _truncation(self, text: str, spent_on_reasoning: bool) -> LlmError:
        limit = f"output limit of {self.cap} tokens" if self.cap else "output limit"
        if spent_on_reasoning or not (text or self.parts):  # Some models do not show their reasoning.
            message = f"{self.route} used its whole {limit} on reasoning, and wrote no answer"
            error = LlmError(message, "raise maxTokens, or lower the reasoning effort", code="TRUNCATED")
        else:
            message = f"the reply of {self.route} was cut off at its {limit}"
            error = LlmError(message, "raise maxTokens, or ask for less", code="TRUNCATED")
        error.partial = text
        return error

    def _blocks(self) -> Iterator[Block]:
        clean = self.endpoint.cleaned
        ids: set[str] = set()
        for part in self.parts.values():
            text = clean("".join(part.pieces))
            if part.kind == "call":
                call_id = part.id if part.id and part.id not in ids else f"call_{os.urandom(8).hex()}"
                ids.add(call_id)
                yield ToolCall(clean(str(call_id)), clean(str(part.name)), text or "{}")
            elif part.kind == "reasoning" and (text or part.replay):
                yield Reasoning(text, clean(part.replay))
            elif text:
                yield Text(text, part.phase)
