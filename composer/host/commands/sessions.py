"""`composer sessions list|show|export|delete`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from composer import Context
from composer.cli.booting import run_booted
from composer.cli.invocation import Invocation
from composer.cli.output import print_json, styled
from composer.diagnostics import printable
from composer.host.transcripts.export import as_json, as_markdown, local_time
from composer.services.sessions import Found, Sessions


def run(invocation: Invocation) -> int:
    invocation.ignore_project()
    parser = _parser(invocation)
    args = parser.parse_args(invocation.args or ["list"])
    if args.action == "list" and args.limit < 0:
        parser.error("--limit cannot be negative")
    action = {"list": _list, "show": _show, "export": _export, "delete": _delete}[args.action]

    async def job(ctx: Context) -> int:
        await action(await ctx.need("sessions"), args)
        return 0

    return run_booted(invocation, job)


def _parser(invocation: Invocation) -> ArgumentParser:
    parser = invocation.parser("List, read, export and delete the conversations of `web` and `headless`.")
    actions = parser.add_subparsers(dest="action", required=True)
    listing = actions.add_parser("list", help="the latest sessions, or those that hold some words")
    listing.add_argument("words", nargs="*", help="each must stand in the title, a question or an answer")
    listing.add_argument("--limit", type=int, default=20, metavar="N", help="at most N (20); 0 lists all")
    listing.add_argument("--json", action="store_true", help="print {id, title, model, created, updated}")
    actions.add_parser("show", help="print a session, with its tool results shortened").add_argument("id")
    export = actions.add_parser("export", help="print a whole session as Markdown or JSON")
    export.add_argument("id")
    export.add_argument("--json", action="store_true", help="print {session, messages}")
    delete = actions.add_parser("delete", help="erase sessions, and the images that only they hold")
    delete.add_argument("ids", nargs="+", metavar="id")
    return parser


async def _list(sessions: Sessions, args: Namespace) -> None:
    one_more = args.limit + 1 if args.limit else None  # To learn whether there are more.
    if args.words:
        found = await sessions.search(" ".join(args.words), one_more)
    else:
        found = [Found(session, "") for session in await sessions.recent(one_more)]
    shown = found[: args.limit or None]
    if args.json:
        print_json([asdict(session) for session, _ in shown])
    else:
        for session, excerpt in shown:
            print(styled(session.id, "name"), local_time(session.updated), printable(session.title), sep="  ")
            if excerpt:
                print(f"    {styled(excerpt, 'dim')}")
        if not found:
            print("no session holds those words" if args.words else "there are no sessions", file=sys.stderr)
    if len(found) > len(shown):
        print("there are more: add --limit 0 to list all", file=sys.stderr)


async def _show(sessions: Sessions, args: Namespace) -> None:
    text = as_markdown(await sessions.get(args.id), await sessions.messages(args.id), whole_results=False)
    print(printable(text.expandtabs()), end="")


async def _export(sessions: Sessions, args: Namespace) -> None:
    write = as_json if args.json else as_markdown
    text = write(await sessions.get(args.id), await sessions.messages(args.id))
    if sys.stdout.isatty():  # A model's text could hold escape codes.
        print(printable(text.expandtabs()), end="")
    else:
        sys.stdout.buffer.write(text.encode())


async def _delete(sessions: Sessions, args: Namespace) -> None:
    # All are looked up first, so that a slip in one id deletes nothing.
    for session in [await sessions.get(session_id) for session_id in dict.fromkeys(args.ids)]:
        await sessions.delete(session.id)
        print(f"deleted {session.id}  {printable(session.title)}")
