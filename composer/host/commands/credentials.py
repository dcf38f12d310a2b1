"""`composer credentials set|list|remove`. No key is ever an argument, or printed."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Callable
from functools import partial
from getpass import getpass

from composer import ComposerError, Diagnostic
from composer.cli.invocation import Invocation, usage_error
from composer.cli.output import print_json
from composer.diagnostics import nearest, short_path, warning
from composer.host.keys.names import check_key_name
from composer.host.keys.store import MAX_KEY_CHARS, CredentialStore, store_of

_KEY_VARIABLE = r"\w+_API_KEY"

Command = Callable[..., str]
"""Spells an action of this command for the same profile and home, and so for the same file of keys."""


def run(invocation: Invocation) -> int:
    invocation.ignore_project()
    parser = invocation.parser("Keep keys in the home's .credentials.yaml.")
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("set", help="store a key, from a prompt or stdin").add_argument("name")
    actions.add_parser("list", help="the names of the keys, and where each comes from").add_argument(
        "--json", action="store_true"
    )
    actions.add_parser("remove", help="delete a key or a record").add_argument("name")
    args, rest = parser.parse_known_args(invocation.args)
    if rest:  # argparse would print them.
        usage_error(
            "too many arguments; a key is typed at the prompt or piped in, which keeps it out of history"
        )
    store = store_of(invocation.selection)
    command = partial(invocation.selection.command, "credentials")
    if args.action == "list":
        remarks = _list(store, args.json, command)
    elif args.action == "set":
        remarks = _set(store, args.name, command)
    else:
        remarks = _remove(store, args.name, command)
    sys.stdout.flush()
    invocation.report(remarks)
    return int(invocation.strict and bool(remarks))


def _set(store: CredentialStore, name: str, command: Command) -> list[Diagnostic]:
    check_key_name(name)
    store.stored()  # Say that the file is invalid before asking for the key.
    if not (key := _ask(name)).strip():
        raise ComposerError("the key is empty", fix=f"to delete it, run `{command('remove', name)}`")
    store.set(name, key)
    print(f"saved {name} in {short_path(store.path)}")
    if os.environ.get(name, "").strip():
        return [warning(f"the variable {name} is set, and is used instead", fix="unset the variable")]
    return []


def _ask(name: str) -> str:
    if sys.stdin.isatty():
        try:
            return getpass(f"{name} (not shown): ")
        except EOFError:
            return ""
    data = sys.stdin.buffer.read(4 * MAX_KEY_CHARS + 8)
    return data.decode(json.detect_encoding(data), errors="replace")


def _remove(store: CredentialStore, name: str, command: Command) -> list[Diagnostic]:
    if not store.remove(name):
        stored = store.stored()
        match = nearest(name, [*stored.keys, *stored.records])
        fix = f'did you mean "{match}"?' if match else f"`{command('list')}` says where each key is"
        raise ComposerError(f"{short_path(store.path)} holds no key of that name", fix=fix)
    print(f"removed {name} from {short_path(store.path)}")
    places = _places(store).get(name)
    return [warning(f"{name} is still set in {places[0]}", fix="delete it there too")] if places else []


def _list(store: CredentialStore, as_json: bool, command: Command) -> list[Diagnostic]:
    places = _places(store)
    if as_json:
        listed = [{"name": name, "source": found[0], "hides": found[1:]} for name, found in places.items()]
        print_json(listed)
    elif places:
        width = max(map(len, places))
        for name, (used, *hidden) in places.items():
            print(f"{name:{width}}  {used}" + (f" (hides {', '.join(hidden)})" if hidden else ""))
    else:
        print(f"no keys yet; store one with `{command('set', 'NAME')}`")
    remarks = []
    for name in places:
        try:
            if "/" in name:
                store.record(name)
            else:
                store.find(name)
        except ComposerError as error:
            remarks += [found._replace(severity="warning") for found in error.diagnostics]
    if os.name == "posix" and store.path.exists() and store.path.stat().st_mode & 0o077:
        remarks.append(warning(f"other users can read {short_path(store.path)}", fix="run `chmod 600` on it"))
    return remarks


def _places(store: CredentialStore) -> dict[str, list[str]]:
    """Where each key is set, in lookup order. Outside our own files, only what is named like a key."""
    stored = store.stored()
    sources = {
        "the environment": dict(os.environ),
        short_path(store.path): {name: node.value or "" for name, node in stored.keys.items()},
    }
    for dotenv in store.dotenvs.values():
        sources[short_path(dotenv.path)] = {name: text for name, (text, _) in dotenv.values().items()}
    names = {*stored.keys, *sources[short_path(store.dotenvs["user-env"].path)]}
    names |= {name for values in sources.values() for name in values if re.fullmatch(_KEY_VARIABLE, name)}
    places = {
        name: [at for at, values in sources.items() if values.get(name, "").strip()] for name in sorted(names)
    }
    records = {name: [short_path(store.path)] for name in stored.records}
    return {name: found for name, found in places.items() if found} | records
