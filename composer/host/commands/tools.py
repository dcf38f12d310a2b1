"""`composer tools`."""

from __future__ import annotations

from dataclasses import asdict

from composer import Context
from composer.cli.booting import run_booted
from composer.cli.invocation import Invocation
from composer.cli.output import print_json, styled
from composer.host.tooling.routes import default_route


def run(invocation: Invocation) -> int:
    parser = invocation.parser("List the tools that the default model is offered.")
    parser.add_argument("--json", action="store_true", help="print each tool's JSON Schema")
    args = parser.parse_args(invocation.args)

    async def job(ctx: Context) -> int:
        specs = [tool.spec for tool in ctx.tools.offered(await default_route(ctx))]
        if args.json:
            print_json(list(map(asdict, specs)))
            return 0
        for spec in specs:
            required = spec.parameters.get("required", ())
            names = (name if name in required else f"[{name}]" for name in spec.parameters["properties"])
            print(f"{styled(spec.name, 'name')}({', '.join(names)})")
            print("    " + " ".join(spec.description.partition("\n\n")[0].split()))
        return 0

    return run_booted(invocation, job)
