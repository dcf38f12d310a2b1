"""Put in the place of each stored image what a route is sent: its prepared pixels, or a line of text."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from hashlib import sha256
from typing import TYPE_CHECKING

from composer import Context
from composer.host.images.cache import Cache
from composer.host.plugins.models.llm.tokens import most_tiles
from composer.services.attachments import Attachment, ImageError
from composer.services.llm import ImageLimits, LlmError, Route
from composer.services.messages import Message, Pixels, Text, numbered_images

if TYPE_CHECKING:
    from composer.services.llm import Box, Prepared

_AT_ONCE = 4  # Each holds a decoded original in memory.

Blocks = list[Text | Pixels]


class Pictures:
    def __init__(self, ctx: Context, capacity: int) -> None:
        self._ctx = ctx
        self._cache: Cache[Prepared] = Cache(capacity, lambda found: _size(found.parts))
        self._workers = asyncio.Semaphore(_AT_ONCE)

    async def prepare(self, limits: ImageLimits, data: bytes, region: Box | None, max_tiles: int) -> Prepared:
        async def read() -> bytes:
            return data

        digest = (await asyncio.to_thread(sha256, data)).hexdigest()
        return await self._prepared(f"sha256:{digest}", read, limits, region, max_tiles)

    async def outgoing(self, route: Route, messages: Sequence[Message]) -> Sequence[Message]:
        with_images = {index: message for index, message in enumerate(messages) if any(message.images())}
        if not with_images:
            return messages
        shown = [image.attachment for image in numbered_images(with_images.values())]
        if route.sees:
            asked = len(numbered_images(messages[-1:])) if messages[-1].role == "user" else 0
            ready = [part for message in messages for part in message.blocks(Pixels)]
            swaps = iter(await self._fitted(route, shown, ready, asked))
        else:
            swaps = (_omitted(item, "this model accepts text only") for item in shown)
        copy = list(messages)
        for index, message in with_images.items():
            copy[index] = message.replace_images(lambda image: () if image.display_only else next(swaps))
        return copy

    async def _fitted(
        self, route: Route, shown: list[Attachment], ready: list[Pixels], asked: int
    ) -> list[Blocks]:
        """The newest images that fit in a request. The last `asked` came with the question, and must fit."""
        limits = route.provider.images
        count, size = limits.max_count - len(ready), limits.max_total_bytes - _size(ready)
        kept: list[Blocks] = []
        for end in range(len(shown), 0, -_AT_ONCE):
            batch = reversed(shown[max(0, end - _AT_ONCE) : end])
            for blocks in await asyncio.gather(*(self._blocks(item, route) for item in batch)):
                parts = [block for block in blocks if isinstance(block, Pixels)]
                count, size = count - len(parts), size - _size(parts)
                if count >= 0 and size >= 0:
                    kept.append(blocks)
            if count < 0 or size < 0:
                break
        if len(kept) < asked:
            message = f"only {len(kept)} of the message's {asked} images fit in one request to {route}"
            fix = "send fewer at once, or raise the route's maxRequestImages and maxRequestImageBytes"
            raise LlmError(message, fix, code="TOO_MANY_IMAGES")
        older = shown[: len(shown) - len(kept)]
        return [*(_omitted(item, "the request holds too many newer images") for item in older), *kept[::-1]]

    async def _blocks(self, attachment: Attachment, route: Route) -> Blocks:
        async def read() -> bytes:
            if (store := self._ctx.get("attachments")) is None:
                raise ImageError("the attachments service is not running")
            return bytes(await store.read(attachment.id))

        try:
            found = await self._prepared(attachment.id, read, route.provider.images, None, most_tiles(route))
        except ImageError as error:  # One lost file must not end the conversation for good.
            self._ctx.logger.warning("an image is left out: %s", error.message)
            return _omitted(attachment, "it can no longer be read")
        return found.blocks()

    async def _prepared(
        self,
        name: str,
        read: Callable[[], Awaitable[bytes]],
        limits: ImageLimits,
        region: Box | None,
        tiles: int,
    ) -> Prepared:
        async def make() -> Prepared:
            async with self._workers:
                return await asyncio.to_thread(_prepare, await read(), limits, region, tiles)

        return await self._cache.get((name, limits, region and tuple(region), tiles), make)


def _prepare(data: bytes, limits: ImageLimits, region: Box | None, max_tiles: int) -> Prepared:
    from composer.host.images.prepare import prepare  # Here, so that Pillow's import does not block the loop.

    return prepare(data, limits, region, max_tiles)


def _omitted(attachment: Attachment, why: str) -> Blocks:
    return [Text(f"[image omitted because {why}; attachment {attachment.id[:15]}]")]


def _size(parts: Sequence[Pixels]) -> int:
    return sum(len(part.base64) for part in parts)
