"""Follow a profile's `extends` chain to its bundles and patch files."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path

from composer.config.bundles import bundle_key, find_bundle
from composer.config.layers import Layer, find_patch, named_patches
from composer.config.locations import PATCH_FILE, PROFILE_FILE, folder_names, is_path, shipped_profiles
from composer.config.projects import find_project
from composer.diagnostics import ComposerError, Diagnostic, Place, absolute, short_path, suggest, warning
from composer.documents import Node, parse, read_source

PROFILE_KEYS = {
    "extends": "The profile whose bundles and patches come first.",
    "bundles": "Bundles to add: a shipped name, an installed name, or ./folder.",
    "without": "Bundles of the parent to leave out.",
    "patches": "Overlays that always apply: a name, or a file.",
    "packages": "The folder that `plugin add` installs into.",
    "home": "Whether the home's cordis.patch.yml and settings.yaml apply.",
    "envFiles": "Files whose variables ${oc.env:...} reads. The real environment wins.",
    "resolvers": "Functions for ${NAME:...}, each as NAME: package.module:function.",
}
_MAX_CHAIN = 100
_INVALID = "invalid-profile"


def profile_names(home: Path, project: Path | None = None) -> list[str]:
    own = folder_names(project / "profiles") if project else []
    return sorted({*shipped_profiles(), *folder_names(home / "profiles"), *own})


def profile_folder(name: str, home: Path, start: Path | None = None, project: Path | None = None) -> Path:
    """The folder that holds the user's files for a profile. It need not exist."""
    if is_path(name):
        return absolute(name, start)
    if project and (project / "profiles" / name).is_dir():
        return project / "profiles" / name
    return home / "profiles" / name


class Profile:
    """What a profile and its parents ask for. Faults are collected, so that one run reports them all."""

    def __init__(
        self,
        home: Path,
        diagnostics: list[Diagnostic],
        drafts: Mapping[Path, str],
        project: Path | None = None,
    ) -> None:
        self.home = home
        self.diagnostics = diagnostics
        self.drafts = drafts
        self.project = project
        """None too where the profile is the home's or a shipped one, which never see a project."""
        self.bundles: dict[str, Node] = {}
        """Each bundle's `bundle_key`, and where it is named."""
        self.patches: list[Layer] = []
        self.packages: list[Path] = []
        self.env_files: list[Path] = []
        self.resolvers: dict[str, Node] = {}
        self.uses_home = False
        """Whether the home's two layers apply."""
        self.files: list[Path] = []
        """Every `profile.yml` that counts, whether it exists or not."""
        self._open: list[Path] = []

    def load(self, name: str, start: Path | None = None, named_at: Place | None = None) -> None:
        folder = self._folder(name, start)
        if self._is_users_own(folder):
            self.uses_home = True
        if folder.parent == self.home / "profiles" and (shipped := shipped_profiles().get(folder.name)):
            self._read(shipped)
            if self._open[-1:] == [folder]:
                return  # The home's `web` says `extends: web`.
        elif not self._holds_profile(folder):
            self.files.append(folder / PROFILE_FILE)
            raise self._missing(name, folder, named_at)
        if folder in self._open or len(self._open) > _MAX_CHAIN:
            chain = " -> ".join(path.name for path in (*self._open, folder))
            message = f"profiles extend each other without end: {chain}"
            raise ComposerError(message, named_at, "remove an `extends`", code=_INVALID)
        if not self._open and self._is_users_own(folder):
            self.project = None
        self._read(folder)

    def layers(self) -> list[Layer]:
        bundles = []
        for key, node in self.bundles.items():
            try:
                path = find_bundle(key, self.packages, node.place, self.drafts)
                bundles.append(Layer("bundle", path, Path(key).name, named_at=node.place))
            except ComposerError as error:
                self.diagnostics += error.diagnostics
        return bundles + self.patches

    def _folder(self, name: str, start: Path | None) -> Path:
        if not is_path(name) and (project := self._project_for(start)):
            own = project / "profiles" / name
            # A project's `web` may say `extends: web`, and means the shipped one.
            if (self._holds_profile(own) or own.is_dir()) and (
                own != start or name not in profile_names(self.home)
            ):
                return own
        return profile_folder(name, self.home, start)

    def _project_for(self, folder: Path | None) -> Path | None:
        return None if folder and self._is_users_own(folder) else self.project

    def _is_users_own(self, folder: Path) -> bool:
        """Whether it is a profile of the home, or a shipped one."""
        return folder.parent == self.home / "profiles" or folder in shipped_profiles().values()

    def _holds_profile(self, folder: Path) -> bool:
        return any(self._exists(folder / file) for file in (PROFILE_FILE, PATCH_FILE))

    def _exists(self, path: Path) -> bool:
        return path in self.drafts or os.path.exists(path)

    def _missing(self, name: str, folder: Path, named_at: Place | None) -> ComposerError:
        fix: str | None
        if is_path(name) or os.path.exists(folder):
            what = f"it holds no {PROFILE_FILE}" if os.path.exists(folder) else "it does not exist"
            message = f"{short_path(folder)} is not a profile: {what}"
            fix = f"name a folder with a {PROFILE_FILE}, or a YAML list of rows"
        else:
            message = f'there is no profile named "{name}"'
            names = profile_names(self.home, self.project)
            create = "" if named_at else f", or run `composer profile new {name}`"
            fix = suggest(name, names, f"use one of {', '.join(names)}{create}")
            if os.path.exists(Path(name, PROFILE_FILE)):
                fix = f"for the folder here, write ./{name}"
            elif name in named_patches(self.project):
                fix = "that is an overlay: " + (
                    f"write `patches: [{name}]`" if named_at else f"pass --patch {name}"
                )
        return ComposerError(message, named_at, fix, code="no-such-profile", subject=name)

    def _read(self, folder: Path) -> None:
        file = folder / PROFILE_FILE
        if file in self.files:
            return
        self.files.append(file)
        fields = self._fields(file)
        self._open.append(folder)
        for parent in _names(fields, "extends"):
            self.load(parent.value, folder, parent.place)
        self._open.pop()
        for node in _names(fields, "without"):
            if self.bundles.pop(bundle_key(node.value, folder), None) is None:
                message = f'the parent profile has no bundle "{node.value}" to leave out'
                fix = suggest(node.value, self.bundles)
                self.diagnostics.append(
                    warning(message, node.place, fix, code="no-such-bundle", subject=node.value)
                )
        for node in _names(fields, "bundles"):
            self.bundles.setdefault(bundle_key(node.value, folder), node)
        self.packages[:0] = [absolute(node.value, folder) for node in _names(fields, "packages")]
        for node in _names(fields, "patches"):
            try:
                project = self._project_for(folder)
                self.patches.append(find_patch("profile", node.value, project, self.drafts, node.place))
            except ComposerError as error:
                self.diagnostics += error.diagnostics
        self.patches.append(Layer("profile", folder / PATCH_FILE, optional=True))
        if env_files := _names(fields, "envFiles"):
            project_around = find_project(folder)
            starts = [project_around.folder, folder] if project_around else [folder]
            self.env_files += [absolute(node.value, start) for node in env_files for start in starts]
        self.resolvers |= _resolvers(fields.get("resolvers"))
        if (home := fields.get("home")) and home.value is not None:
            if type(home.value) is not bool:
                fix = "write true or false; to choose the home's folder, pass --home"
                raise ComposerError(
                    f"`home` takes true or false, not {home.kind}", home.place, fix, code=_INVALID
                )
            self.uses_home = home.value

    def _fields(self, file: Path) -> dict[str, Node]:
        root = parse(read_source(file, draft=self.drafts.get(file))) if self._exists(file) else None
        if root is None or root.value is None:
            return {}
        if type(root.value) is not dict:
            fix = f"write keys such as `bundles: []`; patches belong in {PATCH_FILE}"
            raise ComposerError(f"a profile is a mapping, not {root.kind}", root.place, fix, code=_INVALID)
        for key, node in root.value.items():
            if key not in PROFILE_KEYS:
                hint = suggest(key, PROFILE_KEYS)
                self.diagnostics.append(
                    warning(f'unknown key "{key}"', node.key_place, hint, code="unknown-key", subject=key)
                )
        return root.value


def _names(fields: dict[str, Node], key: str) -> list[Node]:
    """A key's names. One name may stand without brackets."""
    if (node := fields.get(key)) is None or node.value is None:
        return []
    items: list[Node] = node.value if type(node.value) is list else [node]
    for item in items:
        if type(item.value) is not str or not item.value or "\0" in item.value:
            message = f"`{key}` takes names, and this is {item.kind}"
            raise ComposerError(message, item.place, "write a name", code=_INVALID)
    return items


def _resolvers(node: Node | None) -> dict[str, Node]:
    if node is None or node.value is None:
        return {}
    fix = 'write `resolvers: {mul: "my.module:mul"}`'
    if type(node.value) is not dict:
        raise ComposerError(f"`resolvers` takes a mapping, not {node.kind}", node.place, fix, code=_INVALID)
    for name, function in node.value.items():
        if not re.fullmatch(r"[A-Za-z_][\w-]*(\.[A-Za-z_][\w-]*)*", name, re.ASCII):
            raise ComposerError(f'"{name}" cannot name a resolver', function.key_place, fix, code=_INVALID)
        if name in ("home", "file") or name.startswith(("oc.", "composer.")):
            message = f'the resolver "{name}" is built in'
            raise ComposerError(message, function.key_place, "choose another name", code=_INVALID)
        if not isinstance(function.value, str) or not re.fullmatch(r"[\w.]+(:[\w.]+)?", function.value):
            raise ComposerError("a resolver is a function of a module", function.place, fix, code=_INVALID)
    return node.value
