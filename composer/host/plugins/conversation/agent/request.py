"""What a model is sent for a log: the prompt, the tools, and a copy of the messages that suits its route."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from composer import Context
from composer.host.plugins.conversation.agent.image_labels import with_labels
from composer.host.tooling.routes import default_route
from composer.services.llm import Effort, Request, Route
from composer.services.messages import Message


async def build_request(
    ctx: Context, route: Route, log: Sequence[Message], session_id: str | None, refused: Mapping[int, str]
) -> Request:
    """`refused` holds a text for each image that the route refuses, by its number."""
    tools, prompt = ctx.get("tools"), ctx.get("systemPrompt")
    request = Request(
        await with_labels(ctx, log, route, session_id, refused),
        system=prompt.render(route) if prompt else "",
        tools=[tool.spec for tool in tools.offered(route)] if tools and route.takes_tools else (),
        reasoning_effort=await _effort(ctx, route),
    )
    rewritten: Request = await ctx.waterfall(
        "agent/request", request, route, session_id, lambda request, *_: request
    )
    return rewritten


async def _effort(ctx: Context, route: Route) -> Effort | None:
    """The default's effort is for the default model, which may be named by its provider alone."""
    default = ctx.get("defaultModel")
    if default is None or default.name not in (str(route), route.provider.id):
        return None
    return default.reasoning_effort if str(await default_route(ctx)) == str(route) else None
