"""`composer set`, `unset`, `enable` and `disable`."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout

from composer.cli.invocation import Invocation
from composer.cli.output import styled
from composer.diagnostics import printable, short_path
from composer.editing.outcome import Outcome

_COMMANDS = {
    "set": (
        "ROW.key=value",
        "Save values that the plugin accepts. A value is text or YAML; `+=` appends to a list.",
    ),
    "unset": ("ROW.key", "Take your own values out, so that the earlier layers or the defaults apply."),
    "enable": ("ROW", "Switch rows on."),
    "disable": ("ROW", "Switch rows off, and list the rows that stop with them."),
}


def run(invocation: Invocation) -> int:
    from composer.editing import rows

    command, selection = invocation.command, invocation.selection
    metavar, description = _COMMANDS[command]
    parser = invocation.parser(description)
    parser.add_argument("words", nargs="+", metavar=metavar)
    words = parser.parse_args(invocation.args).words
    # The parser of assignments has a better answer to Hydra's `~row.key`.
    if command == "set" and not all("=" in word or word.startswith("~") for word in words):
        parser.error("expected ROW.key=value, with no spaces around `=`; quote a value that has spaces")
    with redirect_stdout(sys.stderr):  # Plugins may print as they are imported.
        if command == "set":
            outcome = rows.set_values(selection, words)
        elif command == "unset":
            outcome = rows.unset_values(selection, words)
        else:
            outcome = rows.set_enabled(selection, words, command == "enable")
    return show(invocation, outcome)


def show(invocation: Invocation, outcome: Outcome) -> int:
    """Print what an edit did, and return the exit code."""
    lines = [f"saved {printable(short_path(path))}" for path in outcome.files] or ["nothing to change"]
    lines += [f"  {styled('starts', 'good')} {row}" for row in outcome.started]
    lines += [f"  {styled('stops', 'bad')} {row}: {printable(why)}" for row, why in outcome.stopped.items()]
    lines += [f"  replaces {name}: restart any program that is running it" for name in outcome.replaced]
    print("\n".join(lines), flush=True)
    # The edit is saved, so none of these is this command's error.
    remarks = [found._replace(severity="warning") for found in (*outcome.overridden, *outcome.findings)]
    invocation.report(remarks)
    return int(invocation.strict and bool(remarks))
