"""composer's own resolvers: `${home:path}`, `${file:PATH}`, and `${oc.env:NAME}` with the profile's files."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from typing import Any

from omegaconf.resolvers import oc

from composer.config.composition import Composition
from composer.diagnostics import ComposerError, Place, absolute, short_path
from composer.documents import read_source

_USAGE = {"oc.env": "${oc.env:NAME,default}", "home": "${home:path}", "file": "${file:PATH}"}
OWN_RESOLVERS = tuple(_USAGE)


class OwnResolvers:
    """The resolvers of one expression. They note what they read, so that its secrets can be hidden."""

    def __init__(self, composition: Composition, place: Place) -> None:
        self._composition = composition
        self._place = place
        self.read: list[str] = []
        """The texts that they have given."""

    def call(self, name: str, args: tuple[Any, ...]) -> Any:
        resolvers: dict[str, tuple[Callable[..., Any], tuple[int, ...]]] = {
            "oc.env": (self._variable, (1, 2)),
            "home": (self._in_home, (0, 1)),
            "file": (self._file, (1,)),
        }
        resolver, counts = resolvers[name]
        if len(args) not in counts:
            fix = f"write {_USAGE[name]}, and quote an argument that holds a comma"
            raise ComposerError(f"{name} got {len(args)} arguments", self._place, fix, code="expression")
        text = resolver(*args)
        self.read.append(str(text))
        return text

    def note_result(self, args: Iterable[object], result: object) -> None:
        """Take what another resolver has made of its arguments, which may be a secret in a new form."""
        self._composition.secrets.add_derived([str(arg) for arg in args], result)

    def _variable(self, name: object, *default: object) -> str | None:
        name = str(name)
        text = os.environ[name] if name in os.environ else self._composition.file_variables.get(name)
        if text is not None:
            self._composition.secrets.add_variable(name, text)
            return text
        if default:
            return oc.env(name, *default)
        shown = self._composition.secrets.scrub(name)  # Another expression may have given it.
        fix = f"set it, or give a default: ${{oc.env:{shown},default}}"
        message = f"the environment variable {shown} is not set"
        raise ComposerError(message, self._place, fix, code="missing-variable", subject=shown)

    def _in_home(self, *path: object) -> str:
        return str(self._composition.home.joinpath(*map(str, path)))

    def _file(self, name: object) -> str:
        beside = self._place.source.path
        path = absolute(str(name), beside and beside.parent)
        if path in self._composition.file_texts:
            return self._composition.file_texts[path]
        if path not in self._composition.inputs:
            self._composition.inputs.append(path)
        if not os.path.exists(path):
            fix = "create it; a relative path starts beside the file that names it"
            shown = self._composition.secrets.scrub(str(name))
            shown = short_path(path) if shown == str(name) else shown
            message = f"the file {shown} does not exist"
            raise ComposerError(message, self._place, fix, code="missing-file", subject=shown)
        text = re.sub(r"\r?\n\Z", "", read_source(path, named_at=self._place).text)
        self._composition.secrets.add(text)
        self._composition.file_texts[path] = text
        return text
