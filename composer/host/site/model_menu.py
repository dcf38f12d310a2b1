"""The connected providers and their models as JSON data, for the pages that let a user choose one."""

from __future__ import annotations

import asyncio
from typing import Any

from composer import Context
from composer.services.llm import Llm, LlmError, Provider

_LISTING_SECONDS = 4


async def model_menu(ctx: Context) -> dict[str, Any]:
    """The plugin must declare `llm` and `defaultModel`."""
    llm: Llm = await ctx.need("llm")
    connected = [provider for provider in llm.providers() if llm.is_connected(provider)]
    providers = await asyncio.gather(*(_entry(llm, provider) for provider in connected))
    default = ctx.get("defaultModel")
    name = default and default.name
    for entry in providers:
        if entry["id"] == name and entry["models"]:
            name = entry["models"][0]["route"]
    return {"providers": providers, "default": name}


async def _entry(llm: Llm, provider: Provider) -> dict[str, Any]:
    models, problem = [], None
    try:
        models = await asyncio.wait_for(llm.models(provider), _LISTING_SECONDS)
    except LlmError as error:
        problem = error.message
    except TimeoutError:
        problem = f"it did not list its models within {_LISTING_SECONDS} s"
    listed = [{"route": f"{provider.id}/{m.id}", "name": m.name or m.id, "sees": m.sees} for m in models]
    return {"id": provider.id, "name": provider.name or provider.id, "models": listed, "problem": problem}
