"""Complete a command line in the shell, with argcomplete. It reads files, and runs no plugin's code."""

from __future__ import annotations

import os
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout, suppress
from glob import escape, glob
from importlib import import_module
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import argcomplete

from composer.cli.invocation import Invocation
from composer.cli.parsing import vocabulary
from composer.cli.parsing.parser import CommandParser
from composer.config import Composition
from composer.config.layers import named_patches
from composer.config.locations import find_home, is_path
from composer.config.profiles import profile_names
from composer.config.projects import find_project
from composer.diagnostics import ComposerError
from composer.documents import join_path, split_path
from composer.views.known_keys import known_keys

if TYPE_CHECKING:
    from argparse import Action

    from composer.cli.program import Program


def run(invocation: Invocation) -> int:
    parser = invocation.parser("Print the script that makes a shell complete this command.")
    parser.add_argument("shell", choices=["bash", "zsh", "fish"])
    print(argcomplete.shellcode([invocation.prog], shell=parser.parse_args(invocation.args).shell))
    return 0


def complete(program: Program | None) -> None:
    """Answer the shell, and exit."""
    _, _, _, before, *_ = argcomplete.split_line(os.environ["COMP_LINE"], int(os.environ["COMP_POINT"]))
    words = before[int(os.environ["_ARGCOMPLETE"]) :]
    is_value = bool(words and (option := vocabulary.OPTIONS.get(words[-1])) and option.value)
    invocation = Invocation(words[:-1] if is_value else words, program)
    completer = _Completer(invocation)

    command = invocation.command
    # Importing a command can take longer than a Tab should, and a shared option's value does not need it.
    parser = _parser_of(command, program) if command and not is_value else CommandParser()
    for each in {parser, *parser.actions.values()}:
        completer.add_shared_options(each)
    if not command:
        for flag in filter(vocabulary.FLAG_COMMANDS.__contains__, invocation.commands):
            parser.add_argument(flag, action="store_true")
        parser.add_argument("first", nargs="?", metavar="COMMAND")
    elif command == "help":
        parser.add_argument("first", choices=[name for name in invocation.commands if name[0] != "-"])
    elif command in vocabulary.PROFILE_FIRST and not (program or invocation.names_profile):
        parser.add_argument("first", nargs="?", metavar="PROFILE")
    root: ArgumentParser = parser
    if command in vocabulary.FLAG_COMMANDS:
        parser.add_argument(command, action="store_true", help=SUPPRESS)
    elif command:
        completer.add_shared_options(root := ArgumentParser())
        root.add_subparsers().add_parser(command, parents=[parser], add_help=False)
    argcomplete.autocomplete(root, always_complete_options=False, default_completer=completer)


def _parser_of(command: str, program: Program | None) -> CommandParser:
    """A command builds its parser as it runs, so it is run as far as its help."""
    asking = Invocation([command, "--help"], program)
    with suppress(SystemExit), redirect_stdout(StringIO()):
        import_module(asking.module).run(asking)
    return asking.last_parser or CommandParser()


class _Completer(argcomplete.completers.BaseCompleter):
    """Offers what an argument takes, going by what the help calls it."""

    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation

    def add_shared_options(self, parser: ArgumentParser) -> None:
        for name, option in self._invocation.options.items():
            details: dict[str, Any] = {"action": "store_true"}
            if option.value:
                details = {"metavar": option.value, "choices": option.choices or None}
            parser.add_argument(name, help=option.help, **details)

    def __call__(
        self, *, prefix: str, action: Action, parser: ArgumentParser, parsed_args: Namespace
    ) -> list[str]:
        offers: dict[object, Callable[[str], Iterable[str]]] = {
            "COMMAND": self._first_words,
            "PROFILE": self._profiles,
            "NAME|PATH": self._profiles,
            "FILE|NAME": self._patches,
            "FOLDER": lambda typed: _paths(typed, ()),
            **dict.fromkeys(("ID", "NAME", "REV", "URL"), lambda _: ()),
            "ROW": lambda _: self._compose().by_id,
            "ROW[.key]": lambda typed: _key_paths(self._compose(), typed, ""),
            "ROW.key": lambda typed: _key_paths(self._compose(), typed, ""),
            "ROW.key=value": lambda typed: _key_paths(self._compose(), typed, "="),
        }
        offer = offers.get(action.metavar or action.dest.upper(), lambda typed: _paths(typed, ("",)))
        with suppress(ComposerError):
            return [word for word in offer(prefix) if word.isprintable()]
        return []

    def _compose(self) -> Composition:
        return Composition(self._invocation.selection)

    def _first_words(self, typed: str) -> list[str]:
        commands = [name for name in self._invocation.commands if not name.startswith("-")]
        names_none = not (self._invocation.program or self._invocation.names_profile)
        return [*commands, *(self._profiles(typed) if names_none else ())]

    def _profiles(self, typed: str) -> list[str]:
        if is_path(typed):
            return _paths(typed, (".yml", ".yaml"))
        if program := self._invocation.program:
            return program.profile_names
        project = find_project()
        return profile_names(find_home(self._invocation.last("--home")), project.folder if project else None)

    def _patches(self, typed: str) -> list[str]:
        project = self._invocation.selection.project
        return [*named_patches(Path(project) if project else None), *_paths(typed, (".yml", ".yaml"))]


def _key_paths(composition: Composition, typed: str, ending: str) -> list[str]:
    """The next part of `ROW.key.key`. Where only one fits, also what lies in it, so the shell adds no space."""
    *path, _ = split_path(typed)
    holders: dict[str, bool] = {}
    if not path:
        holders = {join_path([row.id]): not row.is_group for row in composition.by_id.values()}
    elif row := composition.by_id.get(path[0]):
        keys = known_keys(composition, row, tuple(path[1:]))
        holders = {join_path([*path, key]): known.holds_keys for key, known in keys.items()}
    fitting = [word for word in holders if word.startswith(typed)]
    offers = [word + ("." if holders[word] and ending else ending) for word in fitting]
    if (
        len(fitting) == 1
        and holders[fitting[0]]
        and (inner := _key_paths(composition, f"{fitting[0]}.", ending))
    ):
        return inner if ending else [*offers, *inner]
    return offers


def _paths(typed: str, suffixes: tuple[str, ...]) -> list[str]:
    """Folders, and the files with these endings. argcomplete's own needs bash, and knows no `~`."""
    start = os.path.expanduser(typed) if "/" in typed else typed
    return [
        typed + path.removeprefix(start) + ("/" if os.path.isdir(path) else "")
        for path in sorted(glob(escape(start) + "*"))
        if os.path.isdir(path) or path.endswith(suffixes)
    ]
