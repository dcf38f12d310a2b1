"""Find a bundle's patch file from its name, without importing anything."""

from __future__ import annotations

import re
import sys
from collections.abc import Container, Sequence
from pathlib import Path

from composer.config.locations import (
    PATCH_FILE,
    is_path,
    shipped_bundles,
)
from composer.diagnostics import ComposerError, Place, absolute, short_path, suggest
from composer.shipped import SHIPPED

ENTRY_POINTS = "composer.bundles"
INSTALLED_FILE = "composer-installed.json"
"""Marks a folder that `plugin add` filled, and lists what was asked for."""
_SPELLINGS = {
    text.lower(): name for name, spec in SHIPPED.published_as.items() for text in (spec, f"dsh-{name}")
}


def published_name(text: str) -> str | None:
    """The shipped bundle that was published for DSH under this spelling, with or without a version."""
    spec = re.sub(r"^(?:git\+)?(?:https://|ssh://git@|git@)github\.com[/:]", "github:", text.lower())
    spec = re.sub(r"(?<=.)[@#].*", "", spec.removeprefix("npm:"))
    return _SPELLINGS.get(spec.rstrip("/").removesuffix(".git"))


def search_path(packages: Sequence[Path] = ()) -> list[str]:
    """A profile's packages, then `sys.path` without the folders of earlier installs, which a reload leaves."""
    return [*map(str, packages), *(root for root in sys.path if not Path(root, INSTALLED_FILE).is_file())]


def bundle_key(name: str, folder: Path) -> str:
    """One spelling for each bundle: its name, or the absolute path of its folder."""
    name = _SPELLINGS.get(name.lower(), name)
    return str(absolute(name, folder)) if is_path(name) else name


def find_bundle(
    key: str, packages: Sequence[Path] = (), named_at: Place | None = None, drafts: Container[Path] = ()
) -> Path:
    """The patch file of the bundle with this `bundle_key`. `packages` are searched before `sys.path`."""
    if is_path(key):
        if Path(key, PATCH_FILE) not in drafts and not Path(key, PATCH_FILE).is_file():
            message = f"{short_path(Path(key))} is not a bundle: it holds no {PATCH_FILE}"
            raise ComposerError(
                message,
                named_at,
                "name the bundle's folder, relative to this file",
                code="no-such-bundle",
                subject=key,
            )
        return Path(key, PATCH_FILE)
    for folder in SHIPPED.bundle_folders:
        if (shipped := Path(folder, key, PATCH_FILE)).is_file():
            return shipped
    installed = installed_bundles(packages)
    if key not in installed:
        add = f"install its package, with pip or `{_add_command(named_at)}`, or write ./{key} for a folder"
        fix = suggest(key, [*shipped_bundles(), *installed], add)
        raise ComposerError(
            f'there is no bundle named "{key}"', named_at, fix, code="no-such-bundle", subject=key
        )
    for root in search_path(packages):
        if (path := absolute(Path(root, *installed[key].split("."), PATCH_FILE))).is_file():
            return path
    message = f'the package "{installed[key]}" of bundle "{key}" holds no {PATCH_FILE}'
    raise ComposerError(
        message, named_at, "include the file in the package's wheel", code="no-such-bundle", subject=key
    )


def _add_command(named_at: Place | None) -> str:
    """For the profile that names the bundle, which need not be the default one."""
    from shlex import join

    file = named_at and named_at.source.path
    return join(["composer", "plugin", "add", "PACKAGE", *(["--profile", str(file.parent)] if file else [])])


def installed_bundles(packages: Sequence[Path] = ()) -> dict[str, str]:
    """Bundle name to the package that holds its file, from entry points."""
    from importlib.metadata import distributions

    found: dict[str, str] = {}
    for distribution in distributions(path=search_path(packages)):
        for entry in distribution.entry_points.select(group=ENTRY_POINTS):
            found.setdefault(entry.name, entry.module)
    return found
