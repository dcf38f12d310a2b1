"""Find a file by the name that somebody typed."""

from __future__ import annotations

import os
import unicodedata
from pathlib import Path


def as_on_disk(path: Path) -> Path:
    """The path, or if nothing has that name, the only one that looks the same.

    macOS puts a narrow space before the "PM" of a screenshot's name, where people and models type a plain one.
    """
    found = Path(path.anchor)
    for name in path.relative_to(path.anchor).parts:
        if not os.path.lexists(found / name):
            try:
                alike = [other for other in os.listdir(found) if _looks(other) == _looks(name)]
            except OSError:
                return path
            if len(alike) != 1:
                return path
            name = alike[0]
        found /= name
    return found


def _looks(name: str) -> str:
    """Every kind of space becomes a plain one, and an accent is joined to its letter."""
    return unicodedata.normalize("NFKC", name)
