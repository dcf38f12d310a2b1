"""The texts that stand for the images that a model is not sent."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence

from composer import Context
from composer.host.tooling.seeing import number_label
from composer.services.errors import ServiceError
from composer.services.llm import Route
from composer.services.messages import Image, Message, Text, numbered_images
from composer.services.sessions import Sessions

_MOST_DESCRIBED = 20
"""When a long chat moves to a model without tools, only its latest images are described."""


async def with_labels(
    ctx: Context, log: Sequence[Message], route: Route, session_id: str | None, refused: Mapping[int, str]
) -> Sequence[Message]:
    """An image that gets no label is left to `llm`, which prepares it or says that it is omitted."""
    if route.sees and not refused:
        return log
    images = dict(enumerate(numbered_images(log), 1))
    if not images:
        return log
    if route.sees:
        labels = refused
    elif route.takes_tools:
        labels = {
            number: " ".join(await ctx.collect("agent/label-image", image, number, route))
            for number, image in images.items()
        }
    else:
        labels = await _descriptions(ctx, images, route, session_id)
    numbers = iter(images)

    def swap(image: Image) -> list[Text | Image]:
        label = None if image.display_only else labels.get(next(numbers))
        return [Text(label) if label else image]

    return [message.replace_images(swap) for message in log]


async def _descriptions(
    ctx: Context, images: dict[int, Image], route: Route, session_id: str | None
) -> dict[int, str]:
    """A model without tools cannot ask about an image, so each is described once, and that is kept."""
    sessions: Sessions = await ctx.need("sessions")
    notes = await sessions.notes(session_id) if session_id else {}

    async def describe(number: int, image: Image) -> str:
        name = f"image {image.attachment.id}"
        if text := notes.get(name):
            return f"{number_label(number)} {text}"
        if number <= len(images) - _MOST_DESCRIBED or not (vision := ctx.get("vision")):
            return ""
        try:
            text = await vision.describe(image.attachment, route=route)
        except ServiceError as error:
            ctx.logger.warning("an image could not be described: %s", error)
            return f"[image omitted because it could not be described: {error.message}]"
        if session_id:
            await sessions.add_note(session_id, name, text)
        return f"{number_label(number)} {text}"

    texts = await asyncio.gather(*(describe(number, image) for number, image in images.items()))
    return dict(zip(images, texts, strict=True))
