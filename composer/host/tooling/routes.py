"""Which route a caller is on."""

from __future__ import annotations

from contextlib import suppress

from composer import Context
from composer.services.default_model import DefaultModel
from composer.services.llm import LlmError, Route


async def default_route(ctx: Context) -> Route | None:
    """The default route, or None if the profile has no model that can be named."""
    service: DefaultModel | None = ctx.get("defaultModel")
    with suppress(LlmError):
        return await service.route() if service else None
    return None


async def active_route(ctx: Context, route: Route | None) -> Route:
    """The caller's route, else the default. If that one's server is down, what is assumed of it: others
    may still stand in for it. The plugin must declare `llm` and `defaultModel`.
    """
    if route:
        return route
    service: DefaultModel = await ctx.need("defaultModel")
    try:
        return await service.route()
    except LlmError:
        name, _, model = service.name.partition("/")
        for provider in (await ctx.need("llm")).providers():
            if provider.id == name:
                return Route(provider, provider.describe(model or "unknown"))
        raise
