"""The commands and the options that they share, for the parser, the help and the shell's completion."""

from __future__ import annotations

from typing import NamedTuple

from composer.shipped import SHIPPED

_OWN = "composer.cli.commands."
_EDITS = ("set", "unset", "enable", "disable")
LAUNCH = _OWN + "launch"
ABOUT = _OWN + "about"

DEBUGGING_COMMANDS = {
    **{name: _OWN + name for name in ("check", "explain", "graph", "diff")},
    "dump-config": _OWN + "dump",
    "completion": "composer.cli.parsing.completing",
    "help": ABOUT,
}
"""Those that a console script of one's own has too."""
COMMANDS = {
    **DEBUGGING_COMMANDS,
    **{name: _OWN + name for name in ("init", "profile", "plugin")},
    **dict.fromkeys(_EDITS, _OWN + "edit"),
    **dict.fromkeys(("lsp", "trust"), _OWN + "editor"),
    **SHIPPED.commands,
}
"""Each command, and the module that runs it."""
FLAG_COMMANDS = {
    "--dump-config": _OWN + "dump",
    "--dump-default-config": _OWN + "dump",
    "--dump-config-schema": _OWN + "schema",
    "--version": ABOUT,
}
SHORT_LIVED = (*DEBUGGING_COMMANDS, *_EDITS, *FLAG_COMMANDS)
"""The commands that read a profile, start nothing and exit."""
PROFILE_FIRST = ("", "dump-config", "check", "graph", "diff", *FLAG_COMMANDS, *SHIPPED.profile_commands)
"""The commands whose first word may name a profile."""


class Option(NamedTuple):
    help: str
    value: str = ""
    """What the help calls its value. A switch has none."""
    choices: tuple[str, ...] = ()


OPTIONS = {
    "--profile": Option("the profile to use", "NAME|PATH"),
    "--patch": Option("lay a patch file, or a named overlay, over the profile; repeatable", "FILE|NAME"),
    "--set": Option("set one value; `+=` appends to a list; repeatable", "ROW.key=value"),
    "--home": Option("default: $DSH_COMPOSER_HOME, else ~/.dsh-composer", "FOLDER"),
    "--dialect": Option("with dsh, read the files as DeepSeek Harness does", "NAME", ("dsh", "composer")),
    "--log-level": Option(
        "debug, info, warning, error or critical", "LEVEL", ("debug", "info", "warning", "error", "critical")
    ),
    "--strict": Option("exit with 1 on any warning"),
    "--show-secrets": Option("print keys, not ???"),
    "--traceback": Option("show Python's traceback with an error"),
}
PROGRAM_OPTIONS = {name: option for name, option in OPTIONS.items() if name not in ("--home", "--dialect")}
"""A console script leaves the other two words to its app."""
