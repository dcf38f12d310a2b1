"""Provides `attachments`: images on disk, named by their SHA-256 and kept byte for byte."""

from __future__ import annotations

import asyncio
import os
import re
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from pydantic import BaseModel, Field

from composer import Context
from composer.diagnostics import absolute
from composer.editing.atomic import make_folders, write_atomically
from composer.host.files.reading import too_large
from composer.services.attachments import MAX_PIXELS, Attachment, ImageError

provides = ["attachments"]

_LINK_DIGITS = 16
_STAGED_SECONDS = 7 * 24 * 3600


class Config(BaseModel):
    folder: str = Field("attachments", description="Where images are kept, relative to the home.")
    max_bytes: int = Field(32 * 2**20, gt=0, description="The size of the largest image that is accepted.")
    max_pixels: int = Field(
        MAX_PIXELS, gt=0, le=MAX_PIXELS, description="The most pixels that an image may have."
    )


class Store:
    def __init__(self, folder: Path, config: Config) -> None:
        self.root = Path(os.path.realpath(folder / "v1"))
        self.max_bytes = config.max_bytes
        self._max_pixels = config.max_pixels

    async def save(self, data: bytes, name: str | None = None) -> Attachment:
        attachment = await asyncio.to_thread(self._validated, data, name)
        await asyncio.to_thread(_write_if_different, self.path(attachment.id), data)
        return attachment

    async def stage(self, data: bytes, name: str | None = None) -> Attachment:
        attachment = await asyncio.to_thread(self._validated, data, name)
        await asyncio.to_thread(_write, self._staged_path(attachment.id), data)
        await asyncio.to_thread(self.remove_expired)
        return attachment

    async def keep(self, attachment_id: str) -> None:
        staged, stored = self._staged_path(attachment_id), self.path(attachment_id)
        try:
            make_folders(stored.parent)
            with suppress(FileNotFoundError):
                staged.replace(stored)
        except OSError as error:
            raise _not_stored(stored, error) from error

    async def read(self, attachment_id: str) -> bytes:
        with suppress(OSError):
            return await asyncio.to_thread(self._staged_path(attachment_id).read_bytes)
        try:
            return await asyncio.to_thread(self.path(attachment_id).read_bytes)
        except OSError as error:
            message = f"the attachment {attachment_id[:15]} cannot be read: {error.strerror}"
            raise ImageError(message, code="NOT_FOUND") from error

    async def remove(self, attachment_id: str) -> None:
        await asyncio.to_thread(self._remove, attachment_id)

    def path(self, attachment_id: str) -> Path:
        if not (match := re.fullmatch("sha256:([0-9a-f]{64})", attachment_id)):
            raise ImageError("this is not an attachment id", code="NOT_FOUND")
        return self.root / "objects" / match[1][:2] / match[1]

    async def link(self, attachment: Attachment) -> Path:
        extension = attachment.media_type.removeprefix("image/").replace("jpeg", "jpg")
        path = self.root / "files" / f"{self.path(attachment.id).name[:_LINK_DIGITS]}.{extension}"
        if not path.exists():  # A copy, so that an edit in a viewer leaves the stored image as it was.
            await asyncio.to_thread(_write, path, await self.read(attachment.id))
        return path

    def remove_expired(self) -> None:
        for path in self.root.glob("staged/*"):
            with suppress(OSError):  # Another process may just have kept or removed it.
                if time.time() - path.stat().st_mtime > _STAGED_SECONDS:
                    path.unlink()

    def _staged_path(self, attachment_id: str) -> Path:
        return self.root / "staged" / self.path(attachment_id).name

    def _remove(self, attachment_id: str) -> None:
        stored = self.path(attachment_id)
        links = self.root.glob(f"files/{stored.name[:_LINK_DIGITS]}.*")
        for path in (*links, self._staged_path(attachment_id), stored):
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise ImageError(f"{path} cannot be removed: {error.strerror}", code="STORE") from error

    def _validated(self, data: bytes, name: str | None) -> Attachment:
        from composer.host.images.decode import validate

        if len(data) > self.max_bytes:
            message = f"the image is {too_large(self.max_bytes)}"
            raise ImageError(message, "scale it down, or raise attachments.maxBytes", code="IMAGE_TOO_LARGE")
        found = validate(data, self._max_pixels)
        attachment_id = f"sha256:{sha256(data).hexdigest()}"
        return Attachment(attachment_id, found.media_type, len(data), found.width, found.height, name)


def _write_if_different(path: Path, data: bytes) -> None:
    if not path.is_file() or path.read_bytes() != data:
        _write(path, data)


def _write(path: Path, data: bytes) -> None:
    try:
        write_atomically(path, data, private=True)
    except OSError as error:
        raise _not_stored(path, error) from error


def _not_stored(path: Path, error: OSError) -> ImageError:
    message = f"the image cannot be stored in {path.parent}: {error.strerror}"
    return ImageError(message, "free some space, or choose another home with --home", code="STORE")


def apply(ctx: Context, config: Config) -> None:
    store = Store(absolute(config.folder, ctx.home), config)
    store.remove_expired()
    ctx.provide("attachments", store)
