"""`composer diff`: what the user's layers change, or what has changed since a git revision."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from composer.cli.invocation import Invocation, make_plan
from composer.cli.output import print_json, state_text, styled, value_text
from composer.config import Composition, Selection
from composer.config.locations import shipped_profiles
from composer.diagnostics import ComposerError, Diagnostic, listed, printable, warning
from composer.documents import join_path
from composer.views.diff import GONE, Effects, RowChange, RowState, ValueChange, effects, row_changes
from composer.views.explain import ABSENT

_SIGNS = {"added": ("+", "good"), "changed": ("~", "warning"), "removed": ("-", "bad")}


def run(invocation: Invocation) -> int:
    parser = invocation.parser("Show what your layers change, and which rows that starts or stops.")
    baseline = parser.add_mutually_exclusive_group()
    baseline.add_argument("--against", metavar="PROFILE", help="compare with this profile instead")
    baseline.add_argument("--rev", metavar="REV", help="compare with the same profile at this git revision")
    parser.add_argument("--json", action="store_true", help="print the differences as JSON")
    args = parser.parse_args(invocation.args)
    after = invocation.compose()
    if args.rev:
        before = _at_revision(after, args.rev)
    else:
        before = (_other_profile(invocation, args.against) if args.against else _baseline(after)).checked()
    changes = row_changes(before, after, invocation.show_secrets)
    found, remarks = Effects([], {}, {}), list(after.diagnostics)
    if not after.is_dsh:
        with _no_bytecode():
            earlier = make_plan(before).steps
            found = effects(earlier, make_plan(after).steps)
        failed = [row_id for row_id, step in earlier.items() if step.state == "failed"]
        if args.rev and (
            doubtful := [row for row in failed if row in found.started or row not in after.by_id]
        ):
            remarks.append(_about_todays_code(doubtful, args.rev))
    if args.json:
        print_json(_as_json(changes, found))
    else:
        lines = [line for change in changes for line in _row_lines(change)]
        lines += ["", *_effect_lines(found)] if any(found) else []
        print("\n".join(lines) or "no differences", flush=True)
    invocation.report(remarks)
    return int(invocation.strict and bool(remarks))


@contextmanager
def _no_bytecode() -> Iterator[None]:
    """Importing the plugins would otherwise leave `__pycache__` in the working tree."""
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = before


def _other_profile(invocation: Invocation, name: str) -> Composition:
    if invocation.program:
        return Composition(invocation.program.select(name, (), ()))
    return Composition(invocation.selection._replace(profile=name, patches=(), overrides=()))


def _baseline(composition: Composition) -> Composition:
    selection = composition.selection
    if not composition.is_dsh and not composition.project and selection.profile in shipped_profiles():
        return Composition(Selection(selection.profile, home=os.devnull))  # As shipped: with no home at all.
    return Composition(selection, bundles_only=True)


def _at_revision(now: Composition, revision: str) -> Composition:
    from composer.cli.revisions import at_revision

    then = at_revision(now, revision)
    if then.errors:
        note = (f"this is the file as it was at {revision}", None)
        raise ComposerError(error._replace(related=(*error.related, note), fix=None) for error in then.errors)
    return then


def _about_todays_code(rows: list[str], revision: str) -> Diagnostic:
    message = f"with today's code and environment, these rows of {revision} fail: {listed(rows)}"
    return warning(
        message, None, None, ("so they count as rows that did not run", None), code="old-row-fails"
    )


def _row_lines(change: RowChange) -> Iterator[str]:
    sign, style = _SIGNS[change.kind]
    yield styled(f"{sign} {change.id}", style) + _comment(change.origin)
    for value in change.values:
        was = f"{_value(value.before)} -> " if change.kind == "changed" else ""
        key = printable(join_path(value.path))
        yield f"    {key}: {was}{_value(value.after)}{_comment(value.origin)}"


def _value(value: object) -> str:
    return "(not set)" if value is ABSENT else value_text(value)


def _comment(origin: str | None) -> str:
    return styled(f"  # {origin}", "dim") if origin else ""


def _effect_lines(found: Effects) -> Iterator[str]:
    for row_id in found.started:
        yield f"{styled('starts', 'good')} {row_id}"
    for verb, rows in (("stops", found.stopped), ("cannot start", found.cannot_start)):
        for row_id, row in rows.items():
            yield f"{styled(verb, 'bad')} {row_id} ({row.reason if row is GONE else state_text(*row)})"


def _as_json(changes: list[RowChange], found: Effects) -> dict[str, Any]:
    def value(change: ValueChange) -> dict[str, Any]:
        sides = {"before": change.before, "after": change.after}
        given = {side: item for side, item in sides.items() if item is not ABSENT}
        return {"path": list(change.path), **given, "origin": change.origin}

    def states(rows: dict[str, RowState]) -> list[dict[str, str]]:
        return [{"id": row_id, **row._asdict()} for row_id, row in rows.items()]

    return {
        "rows": [
            {"id": row.id, "change": row.kind, "origin": row.origin, "values": list(map(value, row.values))}
            for row in changes
        ],
        "starts": found.started,
        "stops": states(found.stopped),
        "cannotStart": states(found.cannot_start),
    }
