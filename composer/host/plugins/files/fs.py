"""Provides `fs`: reads confined to the workspace, the stored attachments and the listed roots."""

from __future__ import annotations

import asyncio
import os
from pathlib import Path

from pydantic import BaseModel, Field, field_validator

from composer import Context, escape
from composer.documents import inline_text
from composer.host.files.names import as_on_disk
from composer.host.files.reading import read_file
from composer.services.errors import Setting
from composer.services.fs import FileError

optional = ["attachments"]
provides = ["fs"]


class Config(BaseModel, title="Files"):
    workspace: str | None = Field(
        None, description="The folder that relative paths start from. By default the launch folder."
    )
    roots: list[str] = Field(
        [], description="More folders that may be read. One whose name starts with a dot must be listed."
    )
    max_bytes: int = Field(64 * 2**20, gt=0, description="The size of the largest file that is read.")

    @field_validator("workspace")
    @classmethod
    def _is_a_folder(cls, path: str | None) -> str | None:
        if path and not os.path.isdir(os.path.expanduser(path)):
            raise ValueError("should be a folder that exists")
        return path


class LocalFileSystem:
    def __init__(self, ctx: Context, config: Config) -> None:
        self._ctx = ctx
        self._max_bytes = config.max_bytes
        self.workspace: Path | None = _real(config.workspace or ".")
        # Desktop programs launch their tools in `/`, which nobody means to lay open.
        if not config.workspace and self.workspace == self.workspace.parent:
            self.workspace = None
        self._roots = [root for root in (self.workspace, *map(_real, config.roots)) if root]

    def resolve(self, path: str | Path) -> Path:
        if "\0" in str(path):
            raise FileError("not found", code="NOT_FOUND")
        named = Path(os.path.expanduser(path))
        if not named.is_absolute():
            if self.workspace is None:
                fix = f"run `{self._set_command('workspace=FOLDER')}`"
                raise FileError("there is no workspace to start a relative path from", fix, code="DENIED")
            named = self.workspace / named
        real = _real(as_on_disk(named))
        # Where links form a loop, `realpath` gives up and leaves the rest of the path as it is.
        if any(map(os.path.islink, (real, *real.parents))):
            raise FileError("its links form a loop", code="NOT_FOUND")
        if reason := self._refusal(real):
            command = self._set_command(f"roots+={inline_text(escape(str(real.parent)))}")
            raise FileError(
                reason,
                f"to allow its folder, run `{command}`",
                code="DENIED",
                setting=Setting(self._ctx.id, ("roots",)),
            )
        return real

    async def read(self, path: str | Path, max_bytes: int | None = None) -> bytes:
        limit = min(max_bytes or self._max_bytes, self._max_bytes)
        return await asyncio.to_thread(read_file, self.resolve(path), limit, _open_without_links)

    def _refusal(self, real: Path) -> str | None:
        attachments = self._ctx.get("attachments")
        roots = [*self._roots, attachments.root] if attachments else self._roots
        below = [real.relative_to(root).parts for root in roots if real.is_relative_to(root)]
        if not below:
            return "it is outside the workspace"
        folders = min(below, key=len)[:-1]
        if hidden := next((name for name in folders if name.startswith(".")), None):
            return f'it is in the hidden folder "{hidden}"'
        return None

    def _set_command(self, assignment: str) -> str:
        return self._ctx.selection.command("set", f"{self._ctx.id}.{assignment}")


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


def _open_without_links(real: Path, flags: int) -> int:
    """Open the very file that was judged: a link in its path has been put there since, and may lead anywhere."""
    if os.open not in os.supports_dir_fd:  # As on Windows, which can only look again afterwards.
        descriptor = os.open(real, flags)
        if _real(real) == real and os.path.samestat(os.fstat(descriptor), os.lstat(real)):
            return descriptor
        os.close(descriptor)
        raise FileError("it was replaced while it was being opened", code="DENIED")
    # O_PATH also opens a folder that may be entered and not listed.
    folder_flags = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
    folder = os.open(real.anchor, folder_flags)
    try:
        for name in real.parts[1:-1]:
            parent, folder = folder, os.open(name, folder_flags, dir_fd=folder)
            os.close(parent)
        return os.open(real.name, flags | os.O_NOFOLLOW, dir_fd=folder)
    finally:
        os.close(folder)


def apply(ctx: Context, config: Config) -> None:
    ctx.provide("fs", LocalFileSystem(ctx, config))
