"""Apply every layer in order. Dumps, checks, boots and reloads all start here."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from composer.collector import collector_paused
from composer.config.dsh.patching import DshPatcher
from composer.config.dsh.profiles import dsh_folder, dsh_layers, is_dsh_profile
from composer.config.layers import Layer, find_patch, with_choices_made
from composer.config.locations import (
    PATCH_FILE,
    PROFILE_FILE,
    SETTINGS_FILE,
    find_home,
    is_path,
)
from composer.config.patches.patcher import Patcher
from composer.config.patches.slips import refuse_choice_by_set
from composer.config.profiles import Profile
from composer.config.projects import import_folders
from composer.config.rows import Row, how_to_write_dotted
from composer.config.secrets import RowSecrets
from composer.config.selection import Overrides, Patches, PatchText, Selection, StrPath, select
from composer.diagnostics import (
    ComposerError,
    Diagnostic,
    Place,
    Source,
    absolute,
    short_path,
    suggest,
    warning,
)
from composer.documents import Node, parse, read_source
from composer.documents.keypath import parse_assignment

if TYPE_CHECKING:
    from omegaconf import DictConfig


class Composition:
    """The final rows, with every value's origin.

    Building one raises nothing: faults are in `diagnostics`, and `rows` holds what could be composed.
    `drafts` stand in for files, to try an edit before it is saved. `bundles_only` leaves out the user's
    layers. `audit` adds what dsh keeps quiet about. With `assume_env`, a variable or a file that is absent
    here fails no row. An edit, which composes twice, passes a `parser` that remembers.
    """

    @collector_paused()
    def __init__(
        self,
        selection: Selection,
        *,
        drafts: Mapping[Path, str] | None = None,
        bundles_only: bool = False,
        audit: bool = False,
        assume_env: bool = False,
        parser: Callable[..., Node | None] = parse,
    ) -> None:
        self.selection = selection
        self.read_at = time.time_ns()
        self.home = find_home(selection.home)
        self.is_dsh = selection.dialect == "dsh"
        self.diagnostics: list[Diagnostic] = []
        self.layers: list[Layer] = []
        """The files that were read, in order."""
        self.inputs: list[Path] = []
        """Every file that would change the result, whether it exists or not."""
        self.file_texts: dict[Path, str] = {}
        """What `${file:...}` has read. Each is read once, since a file may be a pipe."""
        self._drafts = dict(drafts or {})
        self._audit = audit
        self._parser = parser
        self.assume_env = assume_env
        self.profile = Profile(
            self.home, self.diagnostics, self._drafts, Path(selection.project) if selection.project else None
        )
        self.secrets = RowSecrets(self)
        """What a view, an error or a log may show of the rows."""

        layers: list[Layer] = []
        try:
            layers = self._profile_layers()
            has_profile = True
        except ComposerError as error:
            self.diagnostics += error.diagnostics
            has_profile = False
        index = DshPatcher(self.diagnostics, audit) if self.is_dsh else Patcher(self.diagnostics)
        if bundles_only:
            layers = [layer for layer in layers if layer.kind in ("bundle", "rows")]
        elif has_profile:
            layers = with_choices_made(layers + self._overlays())
        self.inputs += [*self.profile.files, *(layer.path for layer in layers if layer.text is None)]
        for layer in layers:
            self._apply(layer, index)
        for override in selection.overrides if has_profile and not bundles_only else ():
            self._assign(override, index)
        self._warn_of_misnamed_files()
        self.inputs += self.profile.env_files
        self.rows: list[Row] = index.finish()
        """The top-level rows; a group holds the others."""
        self.removed: dict[str, Row] = index.removed

    @cached_property
    def by_id(self) -> dict[str, Row]:
        """Every row that has an id, in order, groups and their rows included."""
        return {row.id: row for top in self.rows for row in top.walk() if row.id}

    @cached_property
    def file_variables(self) -> dict[str, str]:
        """Those of the profile's `envFiles`. They are read once, since a file may be a pipe."""
        from composer.config.expressions.environment import read_variables

        return read_variables(self.profile.env_files, self.secrets)

    @property
    def project(self) -> Path | None:
        return self.profile.project

    @property
    def import_folders(self) -> list[Path]:
        """Where the rows' modules are looked for, before `sys.path`."""
        return [*self.profile.packages, *(import_folders(self.project) if self.project else ())]

    @property
    def errors(self) -> list[Diagnostic]:
        return [diagnostic for diagnostic in self.diagnostics if diagnostic.severity == "error"]

    def checked(self) -> Composition:
        """This composition, unless it has errors."""
        if self.errors:
            raise ComposerError(self.errors)
        return self

    def row(self, row_id: str) -> Row:
        if row_id not in self.by_id:
            listing = f"`{self.selection.command('dump-config')}` lists the rows"
            fix = how_to_write_dotted(row_id, self.by_id) or suggest(row_id, self.by_id, listing)
            raise ComposerError(f'no row has the id "{row_id}"', fix=fix, code="no-such-row", subject=row_id)
        return self.by_id[row_id]

    def to_omegaconf(self) -> DictConfig:
        """Row id to config, with the expressions evaluated. A `???` stays missing; any other failure raises."""
        from composer.config.expressions.export import to_omegaconf

        return to_omegaconf(self)

    def _profile_layers(self) -> list[Layer]:
        name = self.selection.profile
        if is_path(name):
            path = absolute(name)
            if path.name == PROFILE_FILE:
                name = str(path := path.parent)
            elif path in self._drafts or (os.path.exists(path) and not path.is_dir()):
                return [Layer("rows", path)]
            self.is_dsh |= self.selection.dialect is None and is_dsh_profile(path)
        if self.is_dsh:
            return dsh_layers(dsh_folder(name))
        self.profile.load(name)
        home = [
            Layer("home", self.home / PATCH_FILE, optional=True),
            Layer("settings", self.home / SETTINGS_FILE, optional=True),
        ]
        return self.profile.layers() + (home if self.profile.uses_home else [])

    def _overlays(self) -> list[Layer]:
        layers = []
        for number, name in enumerate(self.selection.patches):
            try:
                if type(name) is PatchText:
                    layers.append(Layer("patch", Path(f"patches[{number}]"), text=str(name)))
                else:
                    layers.append(find_patch("patch", name, self.project, self._drafts))
            except ComposerError as error:
                self.inputs.append(absolute(name))
                self.diagnostics += error.diagnostics
        return layers

    def _apply(self, layer: Layer, index: Patcher | DshPatcher) -> None:
        draft = self._drafts.get(layer.path)
        if layer.optional and draft is None and not os.path.lexists(layer.path):
            return
        try:
            if layer.text is None:
                source = read_source(layer.path, layer.label, layer.named_at, draft)
            else:
                source = Source(layer.text, label=layer.path.name)
            self.secrets.watch(source)
            self.layers.append(layer)
            root = self._parser(source, dsh=self.is_dsh)
            if self.is_dsh and self._audit and (root is None or root.value is None):
                index.warn(
                    "dsh refuses a file with no list in it",
                    Place(source),
                    "write `[]` in it",
                    code="dsh-empty-file",
                )
            if layer.kind == "settings" and isinstance(index, Patcher):
                index.apply_settings(root)
            else:
                index.apply(root, layer.kind)
        except ComposerError as error:
            self.diagnostics += error.diagnostics

    def _assign(self, override: str, index: Patcher | DshPatcher) -> None:
        try:
            if isinstance(index, DshPatcher):
                fix = "put the change in a file and pass it with --patch"
                raise ComposerError("dsh has no --set", fix=fix, code="bad-assignment")
            source = self.secrets.watch(Source(override, label="--set"))
            refuse_choice_by_set(source, self.project)
            index.assign(parse_assignment(source))
        except ComposerError as error:
            self.diagnostics += error.diagnostics

    def _warn_of_misnamed_files(self) -> None:
        for path in self.inputs:
            twin = path.parent / f"{path.stem}{'.yaml' if path.suffix == '.yml' else '.yml'}"
            if os.path.exists(twin) and not os.path.exists(path):
                fix = f"rename it to {short_path(path)}"
                place = Place(Source("", twin))
                found = warning("this file is not read", place, fix, code="unread-file", subject=str(twin))
                self.diagnostics.append(found)


def compose(
    profile: StrPath | None = None,
    *,
    patches: Patches = (),
    overrides: Overrides = (),
    home: StrPath | None = None,
    dialect: str | None = None,
    project: StrPath | None = None,
) -> Composition:
    """Compose a profile, with overlays and overrides. Raises `ComposerError` on an error."""
    return Composition(select(profile, patches, overrides, home, dialect, project)).checked()
