"""A piece of text that the user wrote, and places in it."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from composer.diagnostics.secrets.lines import Quoter


class Source:
    """The text of a file or of a command-line value."""

    def __init__(self, text: str, path: Path | None = None, label: str | None = None) -> None:
        self.text = text
        self.path = path
        self.name = short_path(path) if path else label or "value"
        self.label = label or self.name
        """What a dump's headings call it: the bundle's name, else the file's."""
        self.settled: dict[tuple[int, int], bool] = {}
        """Whether a scalar is secret, by its line and column from 0, where `!secret` or `!plain` says."""
        self.has_patch_tags = False
        """Whether the reader has met `!override`, `!reset` or `!append` in it."""
        self.find_secret_keys: Callable[[Source], Collection[str]] | None = None
        """Gives the keys that are secret by their type. It reads plugins, so it waits until a line is quoted."""

    def with_text(self, text: str) -> Source:
        """The same file after an edit."""
        edited = Source(text, self.path, self.label)
        edited.find_secret_keys = self.find_secret_keys
        return edited

    @cached_property
    def lines(self) -> list[str]:
        return self.text.replace("\r\n", "\n").replace("\r", "\n").split("\n")

    @cached_property
    def quoter(self) -> Quoter:
        return Quoter(self.lines, self.find_secret_keys(self) if self.find_secret_keys else ())

    def __getstate__(self) -> dict[str, Any]:
        """Another process gets the secret keys themselves, and not the composition that finds them."""
        return {**vars(self), "quoter": self.quoter, "find_secret_keys": None}


class Place(NamedTuple):
    """A position in a source, counted from 1."""

    source: Source
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"


def short_path(path: Path) -> str:
    """The path as the user would type it here: relative when it lies in the working directory."""
    try:
        return str(path).removeprefix(os.getcwd() + os.sep)
    except FileNotFoundError:  # The working directory was deleted.
        return str(path)


def absolute(path: str | os.PathLike[str], start: Path | None = None) -> Path:
    """Expand `~` and anchor the path at `start` (default: the working directory), keeping links."""
    return Path(os.path.abspath(os.path.join(start or "", os.path.expanduser(path))))
