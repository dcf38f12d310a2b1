"""Find the plugin, factory or object that a row names."""

from __future__ import annotations

import builtins
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from importlib import import_module
from math import inf
from pathlib import Path
from threading import RLock
from time import monotonic
from typing import Any, Self, TypeVar

from composer.config.importable import importable
from composer.config.patches.fields import split_plugin_name
from composer.diagnostics import ComposerError, did_you_mean, short_path, suggest
from composer.graph.loading.factory import Factory
from composer.graph.loading.local_modules import forget_changed, import_file, loaded_files
from composer.graph.loading.plugin import Plugin, describe_plugin
from composer.graph.watchdog import Overdue, limited, watchdog
from composer.shipped import SHIPPED

IMPORT_TIMEOUT_SECONDS = 60.0
CODE_FAILURES = (Exception, SystemExit, Overdue)
"""What a row's code may raise while it is imported or validates, and fail only that row."""
_importing = RLock()  # An edit is tried out in a thread, perhaps while a reload plans too.

T = TypeVar("T")


class _Failure:
    def __init__(self, error: BaseException) -> None:
        self.error = error
        self.traceback = error.__traceback__


def _once(known: dict[str, T | _Failure], name: str, load: Callable[[str], T]) -> T:
    if name not in known:
        try:
            known[name] = load(name)
        except CODE_FAILURES as error:
            known[name] = _Failure(error)
            raise
    if isinstance(found := known[name], _Failure):
        raise found.error.with_traceback(found.traceback)  # Or it would grow with each row that names it.
    return found


class Finder:
    """Inside `with`, `folders` are importable, a slow import is interrupted, and other threads wait their turn.

    Whatever the imported code raises passes through, again for each row that names it.
    """

    def __init__(self, folders: Iterable[Path] = (), install: str = "install its package") -> None:
        self._install = install
        self.folders = list(folders)
        """Where modules are looked for, before `sys.path`."""
        self._named_files: set[Path] = set()
        self._local_folders: set[Path] = set()
        self._modules: dict[str, object | _Failure | None] = {}
        self._plugins: dict[str, Plugin | _Failure] = {}
        self._factories: dict[str, Factory | _Failure] = {}
        self._deadline = inf
        self._guards: list[ExitStack] = []

    def __enter__(self) -> Self:
        with ExitStack() as guards:
            guards.enter_context(_importing)
            guards.enter_context(watchdog(lambda: monotonic() > self._deadline))
            guards.enter_context(importable(self.folders))
            self._guards.append(guards.pop_all())
        return self

    def __exit__(self, *_: object) -> None:
        self._guards.pop().close()

    @property
    def source_files(self) -> list[Path]:
        """The files that rows name, whether they exist or not, and those beside them that they have imported."""
        return list(dict.fromkeys([*loaded_files(self._local_folders), *self._named_files]))

    def load(self, name: str) -> Plugin:
        return _once(self._plugins, name, self._plugin)

    def load_factory(self, name: str) -> Factory:
        return _once(self._factories, name, self._factory)

    def find(self, name: str) -> Any:
        """The object that `pkg.mod:obj`, `pkg.mod.obj` or `/file.py:obj` names."""
        module, attribute = split_plugin_name(name)
        keys = attribute.split(".") if attribute else []
        if not attribute and not os.path.isabs(module):
            module, *keys = module.split(".")
        if (found := _once(self._modules, module, self._module)) is None:
            fix = f"install its package, or write ./{module.replace('.', '/')}.py:NAME for a file"
            if name in SHIPPED.plugins:
                fix = "it is a plugin: write `name` in the place of `factory`"
            elif hasattr(builtins, name):
                fix = did_you_mean(name, f"builtins:{name}")
            raise ComposerError(f'there is no module "{module}"', fix=fix, code="no-such-module")
        return self._follow(found, module, keys)

    def in_time(self, work: Callable[..., T], *args: Any) -> T:
        """Call something that runs a row's code, and interrupt it if it holds the plan up."""
        outer, self._deadline = self._deadline, monotonic() + IMPORT_TIMEOUT_SECONDS
        try:
            return work(*args)
        except Overdue as error:
            raise limited(error, IMPORT_TIMEOUT_SECONDS) from None
        finally:
            self._deadline = outer

    def _plugin(self, name: str) -> Plugin:
        module, attribute = split_plugin_name(SHIPPED.plugins.get(name, name))
        if (found := _once(self._modules, module, self._module)) is None:
            fix = f"{self._install}, write ./{module.replace('.', '/')}.py for a file, or remove the row"
            outer, _, last = module.rpartition(".")
            if callable(getattr(sys.modules.get(outer), last, None)):
                fix = "to build it as a service, write `factory` in the place of `name`"
            others = [other for other in SHIPPED.plugins if other != name]
            raise ComposerError(
                f'there is no plugin "{name}"', fix=suggest(name, others, fix), code="no-such-plugin"
            )
        return describe_plugin(self._follow(found, module, attribute.split(".") if attribute else []), name)

    def _factory(self, name: str) -> Factory:
        return Factory(self.find(name), name)

    def _follow(self, found: Any, module: str, keys: list[str]) -> Any:
        for count, key in enumerate(keys):
            try:
                found = getattr(found, key)
            except AttributeError:
                is_package = hasattr(found, "__path__")
                inner = is_package and _once(self._modules, f"{found.__name__}.{key}", self._module)
                if not inner:
                    public = [known for known in dir(found) if not known.startswith("_")]
                    message = f'{".".join([short_path(Path(module)), *keys[:count]])} has no "{key}"'
                    raise ComposerError(message, fix=suggest(key, public), code="no-such-object") from None
                found = inner
        return found

    def _module(self, module: str) -> object | None:
        """None if there is no module of that name."""
        if module.startswith("@") or (
            os.path.isabs(module) and module.endswith((".js", ".mjs", ".cjs", ".ts"))
        ):
            fix = "composer runs Python plugins; to inspect DSH's own files, pass --dialect dsh"
            raise ComposerError(f'"{module}" is a JavaScript plugin', fix=fix, code="javascript-plugin")
        if os.path.isabs(module):
            return self.in_time(self._file, Path(module))
        try:
            return self.in_time(import_module, module) if module else None
        except ModuleNotFoundError as error:
            if not f"{module}.".startswith(f"{error.name}."):
                raise
            return None

    def _file(self, path: Path) -> object:
        self._named_files.add(path)
        if path.suffix != ".py" or not path.is_file():
            beside = [f"./{other.name}" for other in path.parent.glob("*.py")]
            fix = suggest(f"./{path.name}", beside, "name a .py file, relative to the file that names it")
            raise ComposerError(f"there is no file {short_path(path)}", fix=fix, code="no-such-plugin")
        if path.parent not in self._local_folders:
            self._local_folders.add(path.parent)
            forget_changed(path.parent)
        return import_file(path)

    def own_module(self, name: str, beside: Path | None) -> Path | None:
        """The file of a top-level module that is the user's own, and not Python's or an installed package's."""
        installed = (sys.prefix, sys.base_prefix)
        searched = [folder for folder in sys.path if not folder.startswith(installed)]
        for folder in (*([beside] if beside else ()), *self.folders, *searched):
            for file in (Path(folder, f"{name}.py"), Path(folder, name, "__init__.py")):
                if "site-packages" not in file.parts and os.path.isfile(file):
                    return file.absolute()
        return None
