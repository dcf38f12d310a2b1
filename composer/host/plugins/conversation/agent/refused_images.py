"""Find out which images a provider refuses, or how many it takes. Its error is often about something else."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from composer.services.llm import Llm, LlmError, Request, Route, Usage
from composer.services.messages import Image, Message, numbered_images
from composer.services.sessions import Sessions

REFUSAL_CODES = ("INVALID_REQUEST", "IMAGE_UNSUPPORTED")
_KNOWN_LIMIT_CODES = ("TOO_MANY_IMAGES", "CONTEXT_WINDOW_EXCEEDED")
"""Limits that a turn already keeps to, so they do not explain why it was refused."""
_TAKEN_CODES = ("TRUNCATED", "EMPTY_RESPONSE", "REFUSED")
"""The server took the request, and only the model's reply is wanting."""
_FEWEST_TOKENS = 16  # The Responses protocol takes no lower limit.

_REFUSED = "[image omitted because the provider refused it]"
_TOO_MANY = "[image omitted because the request holds too many newer images]"


@dataclass
class Refusals:
    """What a route is known to refuse of a session's images."""

    numbers: set[int] = field(default_factory=set)
    """The images that it refuses by themselves."""
    limit: int | None = None
    """The most images that it takes in one request."""

    @classmethod
    async def load(
        cls, sessions: Sessions, session_id: str, route: Route, log: Sequence[Message]
    ) -> Refusals:
        numbers = {number for message in log for number in message.withheld if message.route == str(route)}
        limit = (await sessions.notes(session_id)).get(limit_note(route), "")
        return cls(numbers, int(limit) if limit.isdecimal() else None)

    def labels(self, log: Sequence[Message]) -> dict[int, str]:
        """A text for each image to leave out. The limit never takes those that came with the question."""
        labels = dict.fromkeys(self.numbers, _REFUSED)
        if self.limit:
            others = [number for number in range(1, len(numbered_images(log)) + 1) if number not in labels]
            earlier = count_earlier(log)
            labels |= {number: _TOO_MANY for number in others[: -self.limit] if number <= earlier}
        return labels


def limit_note(route: Route) -> str:
    """The name of the session's note that holds `Refusals.limit`."""
    return f"image limit {route}"


def count_earlier(log: Sequence[Message]) -> int:
    """How many of the images did not come with a question that is the last message."""
    return len(numbered_images(log[:-1] if log and log[-1].role == "user" else log))


@dataclass
class RefusalSearch:
    """Sends requests that hold nothing but images."""

    llm: Llm
    route: Route
    usage: Usage = field(default_factory=Usage)

    async def examine(self, images: Mapping[int, Image]) -> Refusals:
        found = Refusals()
        with suppress(LlmError):  # A failure such as a rate limit proves nothing, and ends the search.
            if images and not await self._refusal([]):  # Else it refuses anything, and no image is to blame.
                await self._search(dict(images), found)
        return found

    async def _search(self, left: dict[int, Image], found: Refusals) -> None:
        while left and (code := await self._refusal(list(left.values()))):
            taken, code = await self._most_taken(list(left.values()), code)
            if code in _KNOWN_LIMIT_CODES:
                break
            suspect = list(left)[-taken - 1]
            if taken and await self._refusal([left[suspect]]) not in REFUSAL_CODES:
                found.limit = taken
                break
            found.numbers.add(suspect)
            del left[suspect]

    async def _most_taken(self, images: Sequence[Image], code: str) -> tuple[int, str]:
        """Of images that are refused with `code`: how many of the newest are taken, and why one more is not."""
        taken, refused = 0, len(images)
        while refused - taken > 1:
            count = min(2 * taken + 1, (taken + refused) // 2)  # Few at first, since limits are low.
            if refusal := await self._refusal(images[-count:]):
                refused, code = count, refusal
            else:
                taken = count
        return taken, code

    async def _refusal(self, images: Sequence[Image]) -> str | None:
        """The code with which the route refuses them, or None if it takes them."""
        question = Message.user(*images, "Reply with OK.")
        request = Request([question], max_tokens=_FEWEST_TOKENS, reasoning_effort="off")
        try:
            self.usage += (await self.llm.complete(self.route, request)).usage
        except LlmError as error:
            if error.code in (*REFUSAL_CODES, *_KNOWN_LIMIT_CODES):
                return error.code
            if error.code not in _TAKEN_CODES:
                raise
        return None
