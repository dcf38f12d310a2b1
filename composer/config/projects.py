"""A project: a folder whose `pyproject.toml` has `[tool.composer]`, with profiles and overlays of its own."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple

from composer.config.locations import is_path
from composer.diagnostics import ComposerError, Place, Source, absolute, suggest
from composer.documents import read_source
from composer.shipped import SHIPPED

PROJECT_FILE = "pyproject.toml"
_KEYS = ("profile",)
_MENTION = r"""[\s\[]*(?:tool\s*\.\s*)?["']?composer\b"""


class Project(NamedTuple):
    folder: Path
    profile: str | None
    """The one that commands use unless another is named."""


def find_project(start: Path | None = None) -> Project | None:
    """The nearest project at or above a folder, by default the working directory."""
    try:
        start = start or Path.cwd()
    except FileNotFoundError:  # The working directory was deleted.
        return None
    for folder in (start, *start.parents):
        if os.path.isfile(folder / PROJECT_FILE) and (project := read_project(folder)):
            return project
    return None


def project_for(profile: str | None) -> Project | None:
    """The project whose names and modules a profile sees. A stranger's folder must not capture other profiles."""
    if profile in SHIPPED.app_profiles:
        return None
    if profile and is_path(profile):
        return find_project(absolute(profile))
    project = find_project()
    # With no profile named, and none chosen by the project, the shipped default is meant.
    return project if project and (profile or project.profile) else None


def default_profile(project: Project | None) -> str:
    own = project.profile if project else None
    return os.environ.get("DSH_COMPOSER_PROFILE") or own or SHIPPED.default_profile


def read_project(folder: Path) -> Project | None:
    """None if the folder is no project. The faults of a file that does not mention composer are not ours."""
    try:
        source = read_source(folder / PROJECT_FILE)
    except ComposerError as error:
        if (
            error.diagnostics[0].code == "encoding"
            and b"tool.composer" in (folder / PROJECT_FILE).read_bytes()
        ):
            raise
        return None
    if not any(re.match(_MENTION, line) for line in source.lines):
        return None
    import tomllib

    try:
        tools = tomllib.loads(source.text).get("tool")
    except tomllib.TOMLDecodeError as error:
        problem, *position = re.split(r" \(at line (\d+), column (\d+)\)", str(error))
        place = Place(source, *map(int, position[:2]))
        raise ComposerError(f"invalid TOML: {problem}", place, code="invalid-project") from error
    table = tools.get("composer") if isinstance(tools, dict) else None
    if not isinstance(table, dict):
        return None
    if (key := next((key for key in table if key not in _KEYS), None)) is not None:
        message = f'unknown key "{key}" in [tool.composer]'
        raise ComposerError(message, _place_of(key, source), suggest(key, _KEYS), code="invalid-project")
    profile = table.get("profile")
    if profile is not None and not (isinstance(profile, str) and profile):
        place, fix = _place_of("profile", source), 'write profile = "dev"'
        raise ComposerError("`profile` takes the name of a profile", place, fix, code="invalid-project")
    # A path is meant from the project's folder, wherever the command runs.
    return Project(folder, str(folder / profile) if profile and "/" in profile else profile)


def import_folders(project: Path) -> list[Path]:
    """Where a project's modules are. A package that only carries profiles is importable as it is."""
    if not (project / PROJECT_FILE).is_file():
        return []
    return [folder for folder in (project / "src", project) if folder.is_dir()]


def _place_of(key: str, source: Source) -> Place:
    table = next((at for at, line in enumerate(source.lines) if re.search(r"tool\.composer\b", line)), 0)
    return Place(
        source, next((at for at, line in enumerate(source.lines[table:], table + 1) if key in line), 1)
    )
