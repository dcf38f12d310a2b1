"""What to compose: the options that the command line and the library share."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from composer.config.locations import PROFILE_FILE, find_home, is_path
from composer.config.projects import Project, default_profile, find_project, project_for, read_project
from composer.diagnostics import ComposerError, absolute
from composer.documents import inline_text, join_path
from composer.shipped import SHIPPED

StrPath = str | os.PathLike[str]
PatchData = Mapping[str, Any] | Sequence[Mapping[str, Any]]
Patches = StrPath | Iterable[StrPath | PatchData]
"""Files, names of overlays, and patches as Python data: one dict, or a list of them."""
Overrides = str | Iterable[str] | Mapping[str, Any]
"""`ROW.key=value` texts, or a mapping of `ROW.key` to its value."""


class PatchText(str):
    """Among a selection's patches, the text of an overlay that is in no file."""

    __slots__ = ()


class Selection(NamedTuple):
    profile: str = SHIPPED.default_profile
    patches: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    home: str | None = None
    dialect: str | None = None
    project: str | None = None
    """The folder whose `profiles/` and `patches/` have names."""
    program: str | None = None
    """The name of a console script that runs this instead of `composer`."""

    def command(self, *words: str) -> str:
        """A command line for the same profile and home, to print as a fix."""
        from shlex import join

        if self.program:  # It has a default profile of its own, and no --home.
            return join([self.program, *words, "--profile", self.profile])
        project = read_project(Path(self.project)) if self.project else None
        is_default = self.profile == default_profile(project) and (project or not _is_in_project())
        options = [] if is_default else ["--profile", self.profile]
        return join(["composer", *words, *options, *(["--home", self.home] if self.home else [])])

    def advice(self, verb: str, target: str) -> str:
        """How to `set`, `enable` or `disable` something. A list of rows and a program have no such commands."""
        is_rows = (
            is_path(self.profile)
            and absolute(self.profile).is_file()
            and not self.profile.endswith(PROFILE_FILE)
        )
        if not (is_rows or self.program):
            return f"run `{self.command(verb, target)}`"
        if verb == "set":
            return f"give it in {self.profile if is_rows else 'a patch'}, or pass --set {target}"
        return f'give "{target}" `disabled: {str(verb == "disable").lower()}`'

    def anchored(self) -> Selection:
        """The same selection, whatever the working directory becomes."""
        profile = str(absolute(self.profile)) if is_path(self.profile) else self.profile
        patches = tuple(
            str(absolute(name)) if type(name) is str and os.path.isfile(absolute(name)) else name
            for name in self.patches
        )
        return self._replace(profile=profile, patches=patches, home=str(find_home(self.home)))


def select(
    profile: StrPath | None = None,
    patches: Patches = (),
    overrides: Overrides = (),
    home: StrPath | None = None,
    dialect: str | None = None,
    project: StrPath | None = None,
) -> Selection:
    """Fill in the default profile and the project. A `Path` is always a path, and one name needs no list."""
    name = profile if profile is None or isinstance(profile, str) else str(absolute(profile))
    name = name or os.environ.get("DSH_COMPOSER_PROFILE")
    if project is not None:
        found: Project | None = read_project(absolute(project)) or Project(absolute(project), None)
    elif (found := project_for(name)) and name and not is_path(name):
        _refuse_two_meanings(name, found.folder, find_home(home))
    listed = [patches] if isinstance(patches, str | os.PathLike | Mapping) else patches
    return Selection(
        name or default_profile(found),
        tuple(map(_patch, listed)),
        _assignments(overrides),
        os.fspath(home) if home else None,
        dialect,
        str(found.folder) if found else None,
    )


def _refuse_two_meanings(name: str, project: Path, home: Path) -> None:
    """Whichever won, a cloned folder could stand in for the user's profile, or the home change a project."""
    projects, users = project / "profiles" / name, home / "profiles" / name
    if projects.is_dir() and users.is_dir() and not projects.samefile(users):
        message = f'the project and your home each have a profile named "{name}"'
        fix = f"name one by its path: {projects} or {users}"
        raise ComposerError(message, fix=fix, code="ambiguous-profile", subject=name)


def _is_in_project() -> bool:
    """Whether a command that names no profile would get another default here."""
    try:
        return bool((project := find_project()) and project.profile)
    except ComposerError:
        return True


def _patch(patch: StrPath | PatchData) -> str:
    if isinstance(patch, str | os.PathLike):
        return os.fspath(patch)
    entries = [patch] if isinstance(patch, Mapping) else patch
    return PatchText("".join(f"- {inline_text(_data(entry))}\n" for entry in entries))


def _assignments(overrides: Overrides) -> tuple[str, ...]:
    if not isinstance(overrides, Mapping):
        texts = (overrides,) if isinstance(overrides, str) else tuple(overrides)
        if not all(isinstance(text, str) for text in texts):
            fix = 'write ["db.port=5432"] or {"db.port": 5432}'
            raise ComposerError("`overrides` takes a list of texts, or one mapping", fix=fix, code="not-data")
        return texts
    pairs = []
    for name, value in _data(overrides).items():
        key = str(name)
        if "." not in key and isinstance(value, dict):  # A row's id, with its config.
            pairs += [(join_path([key, inner]), item) for inner, item in value.items()]
        else:
            pairs.append((key, value))
    if any("=" in key for key, _ in pairs):
        fix = "give the value in the mapping, or use `patches`"
        raise ComposerError("the key of an override cannot hold `=`", fix=fix, code="bad-assignment")
    return tuple(f"{key}={inline_text(value)}" for key, value in pairs)


def _data(value: Any) -> Any:
    """Python data as YAML can hold it."""
    if isinstance(value, Mapping):
        return {key if type(key) is int else str(key): _data(item) for key, item in value.items()}
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return list(map(_data, value))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    from enum import Enum

    if isinstance(value, Enum):
        return _data(value.value)
    if value is None or isinstance(value, str | int | float):
        return value
    message = f"a patch or an override holds text, numbers, lists and mappings, not a {type(value).__name__}"
    fix = 'name a class or a function as "module:name"; to hand an object to the rows, pass it in `services`'
    raise ComposerError(message, fix=fix, code="not-data")
