"""Turn what a model wrote into an image: a path, a URL or a placeholder."""

from __future__ import annotations

import asyncio
import re
from hashlib import sha256
from typing import Literal
from urllib.parse import urlsplit

from composer import Context
from composer.diagnostics import hide_in_text
from composer.host.files.reading import too_large
from composer.host.tooling.given_urls import permitted_url
from composer.host.tooling.seeing import PATH_LABEL, number_label
from composer.services.attachments import ImageError
from composer.services.errors import ServiceError
from composer.services.messages import numbered_images
from composer.services.tools import Call
from composer.services.vision import Picture

_NUMBER = re.compile(r"(?i)\[?image\s*#\s*(\d{1,9})\]?(?:\s+saved attachments:.*)?")


async def load(ctx: Context, reference: str, call: Call, max_bytes: int, https_only: bool) -> Picture:
    name = reference.strip().removeprefix(PATH_LABEL.strip()).strip()
    source: Literal["file", "url", "session"]
    try:
        if numbered := _NUMBER.fullmatch(name):
            source, name = "session", number_label(int(numbered[1]))
            data = await _from_session(ctx, int(numbered[1]), call)
        elif re.match(r"(?i)https?://", name):
            source, url, name = "url", name, hide_in_text(name)
            url = await permitted_url(ctx, url, call)
            data = await (await ctx.need("http")).download(url, max_bytes=max_bytes, https_only=https_only)
        else:
            source, fs = "file", await ctx.need("fs")
            path = fs.resolve(_from_file_url(name) if name.startswith("file://") else name)
            data, name = await fs.read(path, max_bytes), str(path)
        if len(data) > max_bytes:
            raise ImageError(too_large(max_bytes), code="TOO_LARGE")
        return await asyncio.to_thread(identify, data, source, name)
    except ServiceError as error:
        raise ImageError(
            f'cannot read "{name[:300]}": {error.message}', error.fix, code=error.code, setting=error.setting
        ) from error


def identify(data: bytes, source: Literal["file", "url", "session"], name: str) -> Picture:
    from composer.host.images.decode import facts, opened

    with opened(data) as image:
        found = facts(image)
    return Picture(data, sha256(data).hexdigest(), source, name, found.media_type, found.width, found.height)


async def _from_session(ctx: Context, number: int, call: Call) -> bytes:
    if call.session_id is None:
        raise ImageError(
            "numbered images exist only in a conversation", "give a file path", code="NO_SESSION"
        )
    images = numbered_images(await (await ctx.need("sessions")).messages(call.session_id))
    if not 1 <= number <= len(images):
        has = f"images 1 to {len(images)}" if len(images) > 1 else "only image 1" if images else "no images"
        raise ImageError(f"this conversation has {has}", code="NOT_FOUND")
    data: bytes = await (await ctx.need("attachments")).read(images[number - 1].attachment.id)
    return data


def _from_file_url(url: str) -> str:
    from urllib.request import url2pathname

    try:
        return url2pathname(urlsplit(url).path)
    except (ValueError, OSError):
        raise ImageError("the URL is not valid", "give a file path", code="INVALID_URL") from None
