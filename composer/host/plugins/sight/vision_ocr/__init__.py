"""Reads the text of an image on this machine, as the last of `vision`'s routes. It needs the extra `ocr`."""

from __future__ import annotations

import asyncio
import os
from typing import TYPE_CHECKING

from composer import Context, describe_error
from composer.diagnostics import install_command, is_installed
from composer.services.llm import Box
from composer.services.vision import Picture, Reading, VisionError

if TYPE_CHECKING:
    from composer.host.plugins.sight.vision_ocr.recognition import Recogniser

inject = ["vision"]


class LocalReader:
    def __init__(self, name: str) -> None:
        self._name = name
        self._recogniser: Recogniser | None = None
        self._reading = asyncio.Lock()  # One picture already keeps every core busy.

    def __str__(self) -> str:
        return self._name

    async def read(self, picture: Picture, region: Box | None = None) -> Reading:
        async with self._reading:
            self._recogniser = self._recogniser or await asyncio.to_thread(_load)
            return await self._recogniser.read(picture, region)


def _load() -> Recogniser:
    # ONNX Runtime reports its use to Microsoft from the moment that it is imported, and only this prevents it.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        from composer.host.plugins.sight.vision_ocr.recognition import Recogniser

        return Recogniser()
    except (ImportError, OSError) as error:
        message = f"its libraries cannot be loaded: {describe_error(error)}"
        raise VisionError(message, f"run `{install_command('ocr')}`", code="MISSING_EXTRA") from error


def apply(ctx: Context) -> None:
    if is_installed("rapidocr"):
        ctx.vision.register(LocalReader(ctx.id))
