"""The folders whose code the language server may import."""

from __future__ import annotations

import os
from pathlib import Path

from composer.diagnostics import ComposerError
from composer.shipped import SHIPPED

TRUST_FILE = "trusted-folders"


def trusted_folders(home: Path) -> list[Path]:
    try:
        lines = os.fsdecode((home / TRUST_FILE).read_bytes()).removeprefix("\ufeff").split("\n")
    except FileNotFoundError:
        return []
    # A relative path would mean whichever folder the editor has open.
    return [path for line in lines if (path := Path(line.removesuffix("\r"))).is_absolute()]


def is_trusted(folder: Path, home: Path) -> bool:
    """Whether the folder really lies in the home, in a trusted folder or among composer's own files."""
    own = [str(Path(__file__).parents[1]), *SHIPPED.profile_folders, *SHIPPED.patch_folders]
    roots = [*(Path(root).resolve() for root in (str(home), *own)), *trusted_folders(home)]
    return any(map(folder.resolve().is_relative_to, roots))


def set_trusted(folder: Path, home: Path, trusted: bool) -> None:
    """Add a folder to the list, or take it off."""
    from filelock import FileLock

    from composer.editing.atomic import make_folders, write_atomically

    folder = folder.resolve()
    if trusted:
        _refuse_unfit(folder)
    make_folders(home)
    with FileLock(home / f"{TRUST_FILE}.lock"):
        folders = trusted_folders(home)
        if (folder in folders) == trusted:
            return
        folders = [*folders, folder] if trusted else [other for other in folders if other != folder]
        write_atomically(home / TRUST_FILE, b"".join(bytes(path) + b"\n" for path in folders), private=True)


def _refuse_unfit(folder: Path) -> None:
    if not folder.is_dir():
        raise ComposerError(f"{folder} is not a folder", fix="name the folder of a project or a profile")
    if Path.home().resolve().is_relative_to(folder):
        message = f"trusting {folder} would trust everything that you ever download or clone"
        raise ComposerError(message, fix="name the folder of one project")
    if "\n" in str(folder) or "\r" in str(folder):
        raise ComposerError("a folder with a line break in its path cannot be trusted", fix="rename it")
