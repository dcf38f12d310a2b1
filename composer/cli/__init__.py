"""The `composer` command. Each subcommand is a module with `run(invocation)`, imported only when used."""

from __future__ import annotations

import io
import os
import sys
from importlib import import_module

TYPE_CHECKING = False  # Not typing's: the command cannot catch a Ctrl-C until this file has run.
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from composer.cli.invocation import Invocation
    from composer.cli.program import Program


def main(argv: Sequence[str] | None = None) -> int:
    return run_command_line(argv, None)


def run_command_line(argv: Sequence[str] | None, program: Program | None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A pipe on Windows, or the C locale, is not UTF-8.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        code = _run(words, program)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        code = 141
    try:
        sys.stdout.flush()
    except OSError:  # Already reported. Without this, the flush at exit would fail as well.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return code


def _run(words: list[str], program: Program | None) -> int:
    if words[:1] == ["lsp"] and not program:
        _leave_working_directory_off_path()
    from contextlib import nullcontext

    from composer.collector import kept_for_good

    with kept_for_good():
        from composer.cli.invocation import Invocation, report
        from composer.cli.parsing.slips import refuse_slips
        from composer.cli.parsing.vocabulary import SHORT_LIVED
        from composer.diagnostics import ComposerError, Diagnostic

    if "_ARGCOMPLETE" in os.environ:
        from composer.cli.parsing.completing import complete

        complete(program)
    try:
        invocation = Invocation(words, program)
        refuse_slips(invocation)
        with kept_for_good():
            run: Callable[[Invocation], int] = import_module(invocation.module).run
        with kept_for_good() if invocation.command in SHORT_LIVED else nullcontext():
            code = run(invocation)
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except ComposerError as error:
        found = error.diagnostics
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        found = [Diagnostic(f"{where}{error.strerror or error}", cause=error)]
    except Exception as error:
        fix = f"this is a fault in {program.name if program else 'composer or a plugin'}; --traceback shows where"
        found = [Diagnostic(f"{type(error).__name__}: {error}", fix=fix, cause=error)]
    else:
        return code
    report(found, traceback="--traceback" in words)
    return 1


def _leave_working_directory_off_path() -> None:
    """An editor starts the server in a stranger's folder, whose `yaml.py` must not stand in for a library."""
    import site

    here = os.path.realpath(".")
    installed = [os.path.dirname(os.__file__), *site.getsitepackages()]
    if here not in map(os.path.realpath, installed):
        sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != here]
