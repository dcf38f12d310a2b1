"""`composer explain ROW[.key]`."""

from __future__ import annotations

import sys

from composer.cli.invocation import Invocation, make_plan
from composer.cli.output import state_text, styled, value_text
from composer.config import Composition, Row
from composer.config.patches.fields import PATCHABLE
from composer.diagnostics import ComposerError, printable, suggest
from composer.documents import KeyPath, join_path, split_path
from composer.graph import Plan
from composer.views.explain import ABSENT, Explained, explain, row_wiring

_FIELDS = tuple(field for field in PATCHABLE if field != "config")


def run(invocation: Invocation) -> int:
    parser = invocation.parser("Show a value, every layer that set it, and why its row runs or not.")
    parser.add_argument("target", metavar="ROW[.key]")
    row_id, *keys = split_path(parser.parse_args(invocation.args).target)
    composition = invocation.compose()
    if row_id not in composition.by_id and (gone := composition.removed.get(row_id)) and gone.removed_by:
        print(f"{styled(row_id, 'name')} is inserted at {gone.place} and removed at {gone.removed_by.place}")
        return 0
    row = composition.row(row_id)
    plan = None if composition.is_dsh else make_plan(composition)
    values = _values(composition, row, plan, tuple(keys), invocation.show_secrets)
    _print_row(row, plan)
    for value in values:
        _print_value(row, value, whole=bool(keys) and len(values) == 1)
    # A patch that went astray is often the answer, so all the composition's warnings are shown.
    found = [
        item for item in (plan.findings if plan else composition.diagnostics) if item.row in (None, row.id)
    ]
    sys.stdout.flush()
    invocation.report(found)
    return int(invocation.strict and bool(found))


def _values(
    composition: Composition, row: Row, plan: Plan | None, keys: KeyPath, show_secrets: bool
) -> list[Explained]:
    def beneath(*prefix: str | int) -> list[Explained]:
        if row.is_group and prefix[0] == "config":
            return []
        return explain(row, plan, prefix, show_secrets, composition=composition)

    if not keys:
        return [value for field in (*_FIELDS, "config") for value in beneath(field)]
    # `ROW.config.key` and `ROW.disabled` are what people try, so they work too.
    if found := beneath("config", *keys) or beneath(*keys):
        return found
    known = [join_path(value.path[1 : len(keys) + 1]) for value in beneath("config")]
    fix = suggest(join_path(keys), dict.fromkeys(known))
    raise ComposerError(f'no layer sets "{join_path(keys)}" in row "{row.id}"', fix=fix)


def _print_row(row: Row, plan: Plan | None) -> None:
    what = "a group" if row.is_group else f"{'factory' if row.is_factory else 'plugin'} {row.name}"
    print(f"{styled(row.id, 'name')}: {what}, inserted at {styled(row.place, 'dim')}")
    if row.replaced_at:
        print(f"  replaced at {styled(row.replaced_at, 'dim')}")
    if row.parent:
        print(f"  in the group {row.parent.id}")
    if row.is_group:
        print("  holds " + (", ".join(child.id for child in row.children) or "no rows"))
    if not plan or not (step := plan.steps.get(row.id)):
        return
    print("  " + state_text(step.state, step.reason))
    for line in row_wiring(plan, step):
        print(f"  {printable(line)}")


def _print_value(row: Row, explained: Explained, whole: bool) -> None:
    path = explained.path
    key = join_path((row.id, *path[1:])) if path[0] == "config" else f"{join_path(path)} (a field of the row)"
    value = explained.absence if explained.value is ABSENT else f"= {value_text(explained.value, whole)}"
    default = styled("  (default)", "dim") if explained.is_default else ""
    print(f"\n{styled(key, 'name')} {value}{default}")
    width = max((len(str(layer.place)) for layer in explained.layers), default=0)
    for layer in explained.layers:
        verb = "was" if layer.is_overridden else "added" if layer.appends else "set"
        verb, shown = ("deleted", "") if layer.value is ABSENT else (verb, value_text(layer.value))
        print(f"  {verb:<7} {styled(f'{layer.place!s:<{width}}', 'dim')}  {shown}".rstrip())
