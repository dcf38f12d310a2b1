"""`composer profile list|new|edit`."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from pathlib import Path
from shutil import which
from typing import Any

from composer.cli.invocation import Invocation, make_plan
from composer.cli.output import print_json, styled
from composer.config import Composition, Selection, select
from composer.config.locations import PATCH_FILE, find_home, shipped_profiles
from composer.config.profiles import profile_folder, profile_names
from composer.config.projects import default_profile, find_project, project_for
from composer.diagnostics import ComposerError, printable, short_path
from composer.editing import profiles
from composer.shipped import SHIPPED


def run(invocation: Invocation) -> int:
    parser = invocation.parser("List, make and edit profiles.")
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("list", help="the profiles, and where their files are").add_argument(
        "--json", action="store_true"
    )
    new = actions.add_parser(
        "new", help="make a profile in the project or the home, or in a folder such as ./mine"
    )
    new.add_argument("name", nargs="?" if invocation.names_profile else None)
    usual = f"a project's default profile, else {SHIPPED.base_profile}"
    new.add_argument("--extends", metavar="PROFILE", help=f"or none; by default {usual}")
    edit = actions.add_parser("edit", help="open the patch file in $VISUAL or $EDITOR, then check it")
    edit.add_argument("name", nargs="?", metavar="PROFILE")
    args = parser.parse_args(invocation.args)
    selection = invocation.selection
    if args.action == "list":
        return _list(selection, args.json)
    if args.name is not None:
        # Whether a profile sees the project depends on its name.
        selection = selection._replace(
            profile=args.name, project=select(args.name, home=selection.home).project
        )
    if args.action == "edit":
        return _edit(invocation, selection)
    parent = args.extends or profiles.default_parent(selection)
    created = short_path(profiles.create(selection, parent))
    print(
        f"created {created}" if parent == profiles.NO_PARENT else f"created {created}, which extends {parent}"
    )
    print(f"change it with `{selection.command('profile', 'edit')}`")
    return 0


def _list(selection: Selection, as_json: bool) -> int:
    project = find_project()
    names = profile_names(find_home(selection.home), project and project.folder)
    listed = [_describe(name, selection.home, name == default_profile(project)) for name in names]
    if as_json:
        print_json(listed)
    else:
        for profile in listed:
            _print_profile(profile)
    return 0


def _describe(name: str, home: str | None, is_default: bool) -> dict[str, Any]:
    project = found.folder if (found := project_for(name)) else None
    selection = Selection(name, home=home, project=str(project) if project else None)
    composition = Composition(selection, bundles_only=True)
    folder = profile_folder(name, composition.home, project=project)
    is_projects = folder.parent != composition.home / "profiles"
    shipped = None if is_projects else shipped_profiles().get(name)
    return {
        "name": name,
        "bundles": list(composition.profile.bundles),
        "shipped": str(shipped) if shipped else None,
        "folder": str(folder),
        "project": is_projects,
        "default": is_default,
    }


def _print_profile(profile: dict[str, Any]) -> None:
    title = styled(profile["name"], "name") + (" (default)" if profile["default"] else "")
    bundles = ", ".join(short_path(Path(key)) for key in profile["bundles"])
    print(f"{title}: {printable(bundles)}" if bundles else title)
    if profile["shipped"]:
        print(f"  shipped  {profile['shipped']}")
    whose, folder = "project" if profile["project"] else "yours", Path(profile["folder"])
    print(f"  {whose:8} {printable(short_path(folder))}{'' if folder.is_dir() else ' (not made yet)'}")


def _edit(invocation: Invocation, selection: Selection) -> int:
    command = _editor(profiles.existing_folder(selection) / PATCH_FILE)
    path = profiles.patch_file(selection)
    if code := subprocess.call([*command, str(path)]):
        raise ComposerError(f"the editor ended with code {code}", fix=f"run `{selection.command('check')}`")
    composition = Composition(selection)
    found = composition.errors or make_plan(composition).findings
    invocation.report(found)
    if not found:
        print(f"{short_path(path)} has no faults")
    return int(bool(found))


def _editor(path: Path) -> list[str]:
    """The editor's command line, which may have options, as in `code --wait`."""
    usual = ("notepad" if os.name == "nt" else "vi") if sys.stdin and sys.stdin.isatty() else ""
    named = os.environ.get("VISUAL") or os.environ.get("EDITOR") or usual
    try:
        words = [named] if which(named) else shlex.split(named, posix=os.name != "nt")
    except ValueError:
        words = []
    if not words or not (program := which(words[0].strip('"'))):
        message = f'cannot find the editor "{named}"' if named else "no editor is set"
        raise ComposerError(message, fix=f"set $EDITOR, or open {short_path(path)} yourself")
    return [program, *words[1:]]
