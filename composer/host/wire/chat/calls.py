"""Put a reply's tool calls together from Chat Completions' deltas, however the server has cut them.

OpenAI numbers each call and sends each piece of its arguments once. Other servers give no number or the
same to all, open with an empty `{}`, send the whole object again at the end, or repeat all that came before.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from composer.host.wire.chat.draft import DraftPart, as_json
from composer.host.wire.http.endpoint import Json


class Calls:
    def __init__(self, new_part: Callable[[], DraftPart]) -> None:
        self._new_part = new_part
        self._by_index: dict[int | None, DraftPart] = {}
        self._all: list[DraftPart] = []

    def add(self, delta: Json, index: int | None) -> DraftPart:
        """Returns the call that the delta belongs to."""
        function = delta.get("function") or {}
        call_id, name = delta.get("id") or "", function.get("name") or ""
        arguments = as_json(function.get("arguments") or "")
        call = self._continued(index, call_id, name, arguments)
        if call is None:
            call = self._new_part()
            self._all.append(call)
        self._by_index[index] = call
        call.id, call.name = call.id or call_id, call.name or name
        if arguments:
            call.pieces.append(arguments)
        return call

    def settle(self) -> None:
        """Take out of each call's arguments what was only repeated."""
        for call in self._all:
            call.pieces = [_arguments(call.pieces)]

    def _continued(self, index: int | None, call_id: str, name: str, arguments: str) -> DraftPart | None:
        """The call that goes on, or None if a new one starts."""
        current = self._by_index.get(index)
        same_id = next((call for call in reversed(self._all) if call_id and call.id == call_id), None)
        if not name:
            if index is None and same_id:
                return same_id
            return current or same_id or (self._all[-1] if self._all and not call_id else None)
        if same_id and same_id.name == name and (same_id is current or _repeats(same_id, arguments)):
            return same_id
        if current is None or current.name not in ("", name) or (call_id and current.id not in ("", call_id)):
            return None
        # With no id to go by, the same tool is called again if its arguments were already whole.
        is_whole = any(_objects("".join(current.pieces)))
        return None if is_whole and arguments and not _repeats(current, arguments) else current


def _repeats(call: DraftPart, arguments: str) -> bool:
    new = _objects(arguments)
    return bool(new) and new[-1] in _objects("".join(call.pieces))


def _arguments(pieces: list[str]) -> str:
    """Text that cannot be mended stays as it came, so that the model is told what was wrong with it."""
    text = "".join(pieces)
    found = _objects(text)
    if len(found) == 1:
        return text
    filled = [item for item in found if item] or found
    if filled and all(item == filled[0] for item in filled):
        return as_json(filled[0])
    if pieces and len(_objects(pieces[-1])) == 1 and all(map(pieces[-1].startswith, pieces)):
        return pieces[-1]
    return text


def _objects(text: str) -> list[dict[str, Any]]:
    """The JSON objects that make up the text, one after another. Empty if it holds anything else."""
    found, rest = [], text.strip()
    while rest.startswith("{"):
        try:
            item, end = json.JSONDecoder().raw_decode(rest)
        except (ValueError, RecursionError):
            return []
        found.append(item)
        rest = rest[end:].lstrip()
    return [] if rest else found
