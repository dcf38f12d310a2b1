"""`status`: where seeing and searching would go now, and with `probe` whether they work."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable
from dataclasses import asdict
from typing import Any

from composer import ComposerError, Context
from composer.host.plugins.sight.model_senses.searching import HARNESS, NATIVE, native_search
from composer.host.wire.search.sources import is_xai
from composer.services.llm import Llm, LlmError, Route
from composer.services.vision import Answer
from composer.services.web import SearchResult

_QUERY = "Python programming language"


async def status(ctx: Context, route: Route, probe: bool) -> dict[str, Any]:
    llm: Llm = await ctx.need("llm")
    default, vision, web = map(ctx.get, ("defaultModel", "vision", "web"))
    key = llm.key_info(route.provider)
    seeing = await vision.candidates(route) if vision else []
    providers = await web.status(route) if web else []
    report: dict[str, Any] = {
        "default": default and default.name,
        "active": str(route),
        "credential": {
            "configured": key is not None or route.provider.api_key_env is None,
            "source": key and key.source,
            "kind": key and key.kind,
        },
        "catalogVision": route.sees,
        "switched": {
            "vision": seeing[0].via if seeing else None,
            "visionRoute": str(seeing[0].route) if seeing else None,
            "search": NATIVE if is_xai(route.provider) else HARNESS,
        },
        "harnessWeb": {
            "available": any(provider.available and provider.used for provider in providers),
            "providers": list(map(asdict, providers)),
        },
    }
    try:
        if default:
            await default.route()
    except LlmError as error:
        report["defaultError"] = str(error)
    if faults := [found.message for found in ctx.loader.diagnostics if found.row == ctx.id]:
        report["mountError"] = "; ".join(faults)
    if probe:
        checks: list[Awaitable[Answer | SearchResult]] = [_harness_search(ctx, route), _sight(ctx, route)]
        if is_xai(route.provider):
            checks.append(native_search(ctx, route, _QUERY, include_x=False, seconds=90))
        harness, sight, *native = await asyncio.gather(*map(_outcome, checks))
        report["harnessWeb"]["live"] = harness
        report |= {"liveVision": sight, "liveSearch": native[0] if native else harness}
    return report


async def _harness_search(ctx: Context, route: Route) -> SearchResult:
    result: SearchResult = await (await ctx.need("web")).search(_QUERY, route=route, timeout=30)
    return result


async def _sight(ctx: Context, route: Route) -> Answer:
    answer: Answer = await (await ctx.need("vision")).probe(route)
    return answer


async def _outcome(check: Awaitable[Answer | SearchResult]) -> dict[str, Any]:
    try:
        result = await check
    except ComposerError as error:
        return {"ok": False, "error": error.diagnostics[0].message, "fix": error.diagnostics[0].fix}
    if isinstance(result, Answer):
        return {"ok": True, "via": result.by.via, "route": str(result.by.route), "attempts": result.attempts}
    found = {"provider": result.provider, "sources": len(result.sources), "attempts": result.failures}
    return {"ok": bool(result.sources or result.content), **found}
