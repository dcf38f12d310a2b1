"""Turn a conversation's log into one that any provider accepts, whoever wrote it and wherever it stopped."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, NamedTuple

from composer.services.messages import Block, Message, Pixels, Reasoning, Text, ToolCall, ToolResult

_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9_-]")
# Providers refuse a call that has no result, which is what a stopped or killed turn leaves in the log.
_NO_RESULT = (Text("The call was interrupted, and gave no result."),)


class AnsweredCall(NamedTuple):
    """A tool call with its result."""

    call: ToolCall
    """Its id is unique, and its arguments are a JSON object."""
    arguments: dict[str, Any]
    text: str
    is_error: bool


@dataclass(slots=True)
class Exchange:
    """What the assistant wrote, the results of its calls, and what follows in the user's role."""

    blocks: list[Text | Reasoning | ToolCall] = field(default_factory=list)
    answered: list[AnsweredCall] = field(default_factory=list)
    user: list[Text | Pixels] = field(default_factory=list)


def exchanges(messages: Sequence[Message], route: str, takes_tools: bool = True) -> list[Exchange]:
    """The conversation as exchanges. The first holds only what the user wrote before any reply.

    Messages of one role in a row are joined, because chat templates need the roles to alternate.
    """
    found = [Exchange()]
    taken: set[str] = set()
    for index, message in enumerate(messages):
        if message.role == "user":
            found[-1].user += _sendable(message.content)
        elif message.role == "assistant" and (message.text.strip() or message.tool_calls):
            if not found[-1].blocks or found[-1].answered or found[-1].user:
                found.append(Exchange())
            _add(found[-1], message, _results(messages, index + 1), message.route == route, taken)
    return found if takes_tools else _without_calls(found)


def _without_calls(found: list[Exchange]) -> list[Exchange]:
    """For a model without tools, the calls that another model made and their results become plain text."""
    for each in found:
        each.blocks = [
            Text(f"[Called {block.name} with {block.arguments}]") if isinstance(block, ToolCall) else block
            for block in each.blocks
        ]
        each.user[:0] = [Text(f"[The result of {done.call.name}]\n{done.text}") for done in each.answered]
        each.answered = []
    return found


def _add(
    into: Exchange, message: Message, results: dict[str, ToolResult], own: bool, taken: set[str]
) -> None:
    """`own` says that this route wrote the message. `taken` holds the call ids that are used so far."""
    for block in message.content:
        if isinstance(block, ToolCall):
            result = results.get(block.id) or ToolResult(block.id, block.name, _NO_RESULT, is_error=True)
            # Servers parse the arguments of past calls, and one invalid text would fail every later request.
            arguments = block.parsed() or {}
            text = block.arguments if arguments else "{}"
            call = ToolCall(_id(block.id, own, taken), _NOT_IN_NAMES.sub("_", block.name)[:64] or "_", text)
            images = [item for item in result.content if isinstance(item, Pixels)]
            without_text = "The image follows." if images else "(no output)"
            output = result.text if result.text.strip() else without_text
            into.blocks.append(call)
            into.answered.append(AnsweredCall(call, arguments, output, result.is_error))
            # Inside a result, Chat Completions takes no image, and llama.cpp refuses or silently drops one.
            if images:
                into.user += [Text(f"From the call {call.id} of {call.name}:"), *images]
        elif isinstance(block, Text) and block.text.strip():
            into.blocks.append(block if own or not block.phase else Text(block.text))
        elif isinstance(block, Reasoning) and own:
            into.blocks.append(block)


def _results(messages: Sequence[Message], start: int) -> dict[str, ToolResult]:
    """The tool results from `start` up to the next reply, by the id of their call."""
    results: dict[str, ToolResult] = {}
    for index in range(start, len(messages)):
        if messages[index].role == "assistant":
            break
        results.update(
            (block.call_id, block) for block in messages[index].content if type(block) is ToolResult
        )
    return results


def _sendable(blocks: Iterable[Block]) -> list[Text | Pixels]:
    return [
        block
        for block in blocks
        if isinstance(block, Pixels) or (isinstance(block, Text) and block.text.strip())
    ]


def _id(written: str, own: bool, taken: set[str]) -> str:
    """Keep a call's id, unless it is a repeat, or another route wrote it in a form that some refuse."""
    if not written or written in taken or not (own or _PORTABLE_ID.fullmatch(written)):
        written = sha256(f"{len(taken)}:{written}".encode(errors="replace")).hexdigest()[:9]
    taken.add(written)
    return written
