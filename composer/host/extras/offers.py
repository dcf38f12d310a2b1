"""What can be added with no key when vision or search is missing. `setup` and the web page offer the same."""

from __future__ import annotations

from typing import Literal, NamedTuple

from composer import Context, Selection
from composer.diagnostics import install_command, is_installed
from composer.services.errors import ServiceError

Ability = Literal["vision", "search"]

_EXTRAS = {
    "fetch": ("trafilatura", "the web_fetch tool, which reads pages"),
    "mcp": ("mcp", "MCP servers, and `composer mcp`"),
    "heic": ("pillow_heif", "HEIC photos"),
    "js": ("quickjs", "`!!js` expressions in dsh's files"),
    "packages": ("uv", "installing plugins"),
    "lsp": ("pygls", "the language server for editors"),
}


class Offer(NamedTuple):
    id: Literal["ocr", "ddgs"]
    fills: Ability
    title: str
    explanation: str
    """What it installs, and what it sends."""
    install_command: str | None
    """None if its extra is installed."""


class Extra(NamedTuple):
    name: str
    purpose: str
    install_command: str


def offer_for(ability: Ability) -> Offer | None:
    """None if there is nothing to add: text recognition needs only to be installed."""
    if ability == "search":
        explanation = (
            "The ddgs library sends each query, from this machine's address, to public engines such as "
            "DuckDuckGo, Yahoo and Wikipedia. They may throttle it."
        )
        command = None if is_installed("ddgs") else install_command("ddgs")
        return Offer("ddgs", ability, "Search with no key", explanation, command)
    if is_installed("rapidocr"):
        return None
    explanation = "RapidOCR takes about 400 MB, runs on this machine and sends nothing. It reads only text."
    return Offer("ocr", ability, "Read the text in pictures", explanation, install_command("ocr"))


async def offers(ctx: Context) -> list[Offer]:
    """For what the default model lacks. The plugin must declare `vision` and `web`, which may be optional."""
    missing: list[Ability] = []
    if (vision := ctx.get("vision")) is not None:
        try:
            candidates = await vision.candidates()
        except ServiceError:
            candidates = []
        if not candidates:
            missing.append("vision")
    if await could_use_ddgs(ctx) and not any(
        provider.available for provider in await ctx.get("web").status()
    ):
        missing.append("search")
    return [offer for ability in missing if (offer := offer_for(ability))]


async def could_use_ddgs(ctx: Context) -> bool:
    """Whether turning it on would change anything: it is not at work yet, and no other provider is pinned."""
    if (web := ctx.get("web")) is None:
        return False
    providers = await web.status()
    if any(provider.id == "ddgs" for provider in providers):
        return not is_installed("ddgs")
    return all(provider.used for provider in providers)


def accept(selection: Selection, offer_id: str) -> None:
    """Turn an offer on in `settings.yaml`, and so for every profile. It blocks, and installs nothing."""
    from composer.editing.rows import save_settings

    if offer_id == "ddgs":
        save_settings(selection, "web-search-ddgs", {"enabled": True})


def missing_extras() -> list[Extra]:
    """Those that are not installed, apart from the two that are offered."""
    return [
        Extra(name, purpose, install_command(name))
        for name, (module, purpose) in _EXTRAS.items()
        if not is_installed(module)
    ]
