"""`search`: xAI's own search on an xAI route, else `ctx.web`."""

from __future__ import annotations

import asyncio
from dataclasses import replace

from composer import Context
from composer.host.tooling.failover import time_shares
from composer.host.wire.search.sources import is_xai
from composer.services.errors import ServiceError
from composer.services.llm import Llm, Route
from composer.services.web import SearchError, SearchResult, Web

MAX_SOURCES = 8
TIMEOUT_SECONDS = 180
NATIVE, HARNESS = "xai-native", "harness-web"


async def search(ctx: Context, route: Route, query: str, include_x: bool) -> tuple[str, SearchResult]:
    """The backend that answered, and its result. A native failure is the first of its `failures`."""
    shares = time_shares(2 if is_xai(route.provider) else 1, TIMEOUT_SECONDS)
    failures: tuple[str, ...] = ()
    if is_xai(route.provider):
        try:
            return NATIVE, await native_search(ctx, route, query, include_x, next(shares))
        except ServiceError as error:
            failures = (f"{NATIVE}: {error}",)
    web: Web = await ctx.need("web")
    try:
        result = await web.search(query, max_results=MAX_SOURCES, route=route, timeout=next(shares))
    except ServiceError as error:
        raise SearchError("; ".join([*failures, error.message]), error.fix, code=error.code) from error
    if not result.sources and not result.content:
        raise SearchError("; ".join(["no results found", *failures]))
    return HARNESS, replace(result, failures=failures + result.failures)


async def native_search(
    ctx: Context, route: Route, query: str, include_x: bool, seconds: float
) -> SearchResult:
    from composer.host.wire.search import responses

    llm: Llm = await ctx.need("llm")
    client, fix = (await ctx.need("http")).client, llm.key_fix(route.provider)
    if route.provider.api_key_env and llm.key_info(route.provider) is None:
        raise SearchError(
            f"{route.provider.api_key_env} is not configured and no xAI OAuth grant is stored", fix
        )
    tools = [responses.WEB_SEARCH, *([responses.X_SEARCH] if include_x else [])]
    try:
        async with asyncio.timeout(seconds):
            key = await llm.api_key(route.provider)
            result = await responses.search(client, route, key, query, tools=tools, key_fix=fix)
    except TimeoutError:
        raise SearchError(f"no answer within {seconds:g} s") from None
    cut = result.truncated or len(result.sources) > MAX_SOURCES
    return replace(result, sources=result.sources[:MAX_SOURCES], truncated=cut, provider=NATIVE)
