"""`composer call TOOL key=value ...`."""

from __future__ import annotations

from typing import Any

from composer import ComposerError, Context
from composer.cli.booting import run_booted
from composer.cli.invocation import Invocation
from composer.cli.output import print_json
from composer.diagnostics import Source, printable
from composer.documents import parse_value
from composer.host.tooling.arguments import types_of
from composer.host.tooling.routes import default_route
from composer.services.tools import Call


def run(invocation: Invocation) -> int:
    parser = invocation.parser("Run one tool as the default model would. Exits with 1 if it fails.")
    parser.add_argument("tool")
    parser.add_argument("pairs", nargs="*", metavar="key=value", help="the value is YAML")
    parser.add_argument("--json", action="store_true", help="print {isError, text, value}")
    args = parser.parse_intermixed_args(invocation.args)
    if stray := next((pair for pair in args.pairs if "=" not in pair), None):
        parser.error(f"expected key=value, not {stray!r}; quote a value that has spaces")

    async def job(ctx: Context) -> int:
        route = await default_route(ctx)
        specs = {tool.name: tool.spec.parameters for tool in ctx.tools.offered(route)}
        arguments = dict(_argument(pair, specs.get(args.tool, {})) for pair in args.pairs)
        result = await ctx.tools.call(args.tool, arguments, Call(route))
        if args.json:
            shown = {"isError": result.is_error, "text": result.text, "value": result.value}
            print_json(shown)
        elif result.is_error:
            raise ComposerError(result.text)
        else:
            print(printable(result.text.expandtabs()))
        return int(result.is_error)

    return run_booted(invocation, job)


def _argument(pair: str, schema: dict[str, Any]) -> tuple[str, Any]:
    """A parameter that takes text gets what was typed: `prompt=Note: 1.10` is no mapping and no number."""
    key, _, text = pair.partition("=")
    types = types_of(schema.get("properties", {}).get(key), schema)
    quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" and text.count(text[0]) == 2
    if not quoted and "string" in types and not ("array" in types and text.startswith("[")):
        return key, text
    if types - {"null"} == {"array"} and not text.startswith(("[", "- ")) and not quoted:
        return key, [text]
    return key, parse_value(Source(pair, label="argument"), len(key) + 1).plain()
