"""Find keys, the home's before the working directory's, and store them."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from composer import ComposerError, Composition, Evaluator, Place, Selection
from composer.diagnostics import Source, absolute
from composer.documents import read_source
from composer.host.keys.dotenv import DotEnv
from composer.host.keys.file_format import (
    RECORD_NAME,
    Stored,
    read_stored,
    unquoted,
    usable_key,
    usable_record,
)
from composer.host.keys.names import check_key_name
from composer.services.credentials import Credential, KeySource, Record

if TYPE_CHECKING:
    from composer.documents.edits import YamlEditor

CREDENTIALS_FILE = ".credentials.yaml"
MAX_KEY_CHARS = 16_384


class CredentialStore:
    """Files are read anew each time, so a key that was just set serves the next request."""

    def __init__(self, home: Path, path: str | None = None) -> None:
        self.home = home
        self.path = absolute(path or CREDENTIALS_FILE, home)
        self.dotenvs: dict[KeySource, DotEnv] = {"user-env": DotEnv(home / ".env")}
        if absolute(".env") != absolute(home / ".env"):
            self.dotenvs["project-env"] = DotEnv(absolute(".env"))

    def find(self, name: str, stored: bool = False) -> Credential | None:
        for source, text, place in self._candidates(name, stored):
            if key := usable_key(text, name if place else f"the variable {name}", place):
                return Credential(key, source)
        return None

    def record(self, name: str) -> Record | None:
        node = self.stored().records.get(name)
        return usable_record(name, node) if node else None

    def stored(self) -> Stored:
        return read_stored(read_source(self.path)) if os.path.exists(self.path) else Stored({}, {})

    @property
    def belongs_to_dsh(self) -> bool:
        """Whether the file is in a home of DSH's, which may be writing it too."""
        folder = self.path.resolve().parent
        is_elsewhere = self.path.resolve().name == CREDENTIALS_FILE and folder != self.home.resolve()
        return is_elsewhere or folder == absolute(os.environ.get("DSH_HOME") or "~/.dsh").resolve()

    def set(self, name: str, value: str) -> None:
        check_key_name(name)
        if len(value) > MAX_KEY_CHARS:
            raise ComposerError(f"the key is longer than the limit of {MAX_KEY_CHARS:,} characters")
        if not (key := usable_key(value, "the key")):
            raise ComposerError("the key is empty")
        with self._editing() as (editor, stored):
            editor.set((name,) if stored.is_flat else ("refs", name), key)

    def remove(self, name: str) -> bool:
        """Delete a key or a record. Returns whether the file held it."""
        if not os.path.exists(self.path):
            return False
        with self._editing(add_version=False) as (editor, stored):
            if name in stored.records:
                editor.delete(("records", name))
            elif name in stored.keys:
                editor.delete((name,) if stored.is_flat else ("refs", name))
        return name in stored.records or name in stored.keys

    def update_record(self, name: str, change: Callable[[Record | None], Record | None]) -> Record | None:
        """Store what `change` makes of the record, with the file locked all the while."""
        if not re.fullmatch(RECORD_NAME, name):
            raise ComposerError(f'"{name}" is not a name for a record', fix="write OWNER/ID in lower case")
        with self._editing(add_version=False) as (editor, stored):
            node = stored.records.get(name)
            record = change(usable_record(name, node) if node else None)
            if record is not None:
                _make_versioned(editor, stored)
                editor.set(("records", name), json.loads(json.dumps(record)))
            elif node:
                editor.delete(("records", name))
        return record

    @contextmanager
    def _editing(self, *, add_version: bool = True) -> Iterator[tuple[YamlEditor, Stored]]:
        """`add_version` writes the version into a file that has nothing in it yet."""
        from composer.documents.edits import Uneditable, YamlEditor
        from composer.editing.files import TextFile, locked
        from composer.host.keys.dsh_lock import dsh_lock

        with locked(self.home, self.path), dsh_lock(self.path) if self.belongs_to_dsh else nullcontext():
            file = TextFile(self.path)
            stored = read_stored(Source(file.text, self.path))
            editor = YamlEditor(file.text, self.path)
            try:
                if add_version and not stored.is_flat:
                    _make_versioned(editor, stored)
                yield editor, stored
            except Uneditable as error:
                found = error.diagnostics[0]
                raise ComposerError(found.message, found.place and unquoted(found.place), found.fix) from None
            read_stored(Source(editor.text, self.path))
            file.save(editor.text, private=True)

    def _candidates(self, name: str, stored: bool) -> Iterator[tuple[KeySource, str, Place | None]]:
        if not stored:
            yield "env", os.environ.get(name, ""), None
        if node := self.stored().keys.get(name):
            yield "file", node.value or "", node.place
        for source, dotenv in self.dotenvs.items():
            if (source == "user-env" or not stored) and (entry := dotenv.values(name).get(name)):
                yield source, *entry


def store_of(selection: Selection) -> CredentialStore:
    """The store that the profile's `credentials` row would use. No plugin is imported."""
    composition = Composition(selection)
    if composition.is_dsh:
        fix = "to use DSH's keys, leave the profile out and pass `--patch dsh-credentials`"
        raise ComposerError("composer never edits a dsh profile", fix=fix)
    # A fault within a file blocks no key from being set; a misspelt --patch might send it to the wrong file.
    if placeless := [found for found in composition.errors if found.place is None]:
        raise ComposerError(placeless)
    rows = [row for row in composition.by_id.values() if row.name == "credentials"]
    evaluator = Evaluator(composition)
    row = next((row for row in reversed(rows) if not any(map(evaluator.disabled, row.lineage()))), None)
    config = evaluator.config(row) if row else {}
    path = config.get("path") if isinstance(config, dict) else config
    if row and not isinstance(path, str | None):
        raise ComposerError(
            "`path` must be text", row.config.closest(["path"]).place, "name the file of keys"
        )
    return CredentialStore(composition.home, path)


def _make_versioned(editor: YamlEditor, stored: Stored) -> None:
    if stored.is_flat:
        editor.nest_under("refs")
    if editor.at(("version",)) is None:
        editor.set(("version",), 1)
