"""`composer check`: every fault that can be known without running an `apply`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from composer.cli.causes import ABSENCES, each_cause_once
from composer.cli.invocation import Invocation, make_plan
from composer.cli.output import print_json, styled
from composer.config import Composition
from composer.diagnostics import Diagnostic, as_json, counted, printable

if TYPE_CHECKING:
    from composer.graph import Plan


def run(invocation: Invocation) -> int:
    parser = invocation.parser("Report every fault in the profile. Exits with 1 on any finding.")
    parser.add_argument(
        "--format", choices=["text", "json", "github"], default="text", help="github prints annotations"
    )
    parser.add_argument(
        "--json", dest="format", action="store_const", const="json", help="the findings and each row's state"
    )
    parser.add_argument(
        "--assume-env", action="store_true", help="list absent variables and secret files, and do not fail"
    )
    args = parser.parse_args(invocation.args)
    composition = Composition(invocation.selection, audit=True, assume_env=args.assume_env)
    plan = None if composition.is_dsh else make_plan(composition)
    found = plan.findings if plan else composition.diagnostics
    if plan and not composition.errors:
        found = [*found, *plan.launch_findings]
    found = each_cause_once(sorted(found, key=lambda item: item.severity))
    assumed = _assumed(plan) if plan else []
    if args.format == "json":
        states = {row_id: step.state for row_id, step in plan.steps.items()} if plan else {}
        result = {"ok": not found, "findings": list(map(as_json, found)), "rows": states}
        print_json({**result, "assumed": assumed} if args.assume_env else result)
        return int(bool(found))
    if args.format == "github":
        from composer.cli.github import annotation

        for diagnostic in found:
            print(annotation(diagnostic))
    else:
        invocation.report(found)
    for item in assumed:
        print(printable(f"assumed: the {item['kind']} {item['name']}, read at {', '.join(item['places'])}"))
    print(_verdict(found, composition, plan))
    return int(bool(found))


def _assumed(plan: Plan) -> list[dict[str, Any]]:
    places: dict[tuple[str, str], dict[str, None]] = {}
    for absences in plan.evaluator.assumed.values():
        for absence in absences:
            key = (ABSENCES[absence.code or ""], plan.composition.secrets.scrub(absence.subject or ""))
            places.setdefault(key, {})[str(absence.place)] = None
    return [
        {"kind": kind, "name": name, "places": list(found)} for (kind, name), found in sorted(places.items())
    ]


def _verdict(found: list[Diagnostic], composition: Composition, plan: Plan | None) -> str:
    errors = sum(item.severity == "error" for item in found)
    counts = f"{counted(errors, 'error')}, {counted(len(found) - errors, 'warning')}"
    if composition.errors:
        outlook = "the profile does not compose"
    elif plan:
        outlook = f"{len(plan.order):,} of {counted(len(plan.steps), 'row')} will run"
    else:
        outlook = counted(len(composition.by_id), "row")
    return f"{styled(counts, 'bad') if found else styled('no findings', 'good')}; {outlook}"
