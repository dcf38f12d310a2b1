"""Registers the search provider `ddgs`: public search engines, asked with no key through the `ddgs` library."""

from __future__ import annotations

import asyncio
from typing import Literal

from pydantic import BaseModel, Field

from composer import Context
from composer.diagnostics import hide_in_text, suggest
from composer.host.extras.requiring import require_extra_for
from composer.host.wire.search.sources import distinct, search_error, source
from composer.services.errors import Setting
from composer.services.llm import Route
from composer.services.web import SearchError, SearchResult

inject = ["web", "http"]


class Config(BaseModel):
    enabled: bool = Field(
        False, description="Search with no key. Queries go to public engines such as DuckDuckGo."
    )
    engines: list[str] = Field(
        [], description="The engines to ask, such as duckduckgo. Else all that ddgs has."
    )
    region: str = Field(
        "us-en", pattern=r"^[a-z]{2}-[a-z]{2,3}$", description="The country and the language."
    )
    time_range: Literal["day", "week", "month", "year"] | None = Field(
        None, description="Only pages this new."
    )
    safe_search: Literal["strict", "moderate", "none"] = Field(
        "moderate", description="What is filtered out."
    )


class Ddgs:
    id = "ddgs"

    def __init__(self, ctx: Context, config: Config) -> None:
        self._ctx = ctx
        self._config = config

    def available(self, route: Route | None) -> bool:
        require_extra_for(SearchError, "ddgs", "ddgs", "search with no key")
        return True

    def is_native(self, route: Route) -> bool:
        return False

    async def search(self, query: str, max_results: int, route: Route | None) -> SearchResult:
        return await asyncio.to_thread(self._search, query, max_results, self._ctx.http.proxy)

    def _search(self, query: str, max_results: int, proxy: str | None) -> SearchResult:
        from ddgs import DDGS
        from ddgs.exceptions import DDGSException

        config = self._config
        try:
            pages = DDGS(proxy=proxy).text(
                query,
                region=config.region,
                safesearch={"strict": "on", "none": "off"}.get(config.safe_search, "moderate"),
                timelimit=config.time_range[0] if config.time_range else None,
                max_results=max_results,
                backend=self._backend(),
            )
        except DDGSException as error:
            # The library gives no results for an engine that refuses us, as for one that found nothing.
            cause = error.args[0] if error.args else None
            message = "no public engine gave a result: they may be throttling this address"
            if isinstance(cause, Exception):
                message += f"; the last fault was: {hide_in_text(str(cause))[:300]}"
            raise search_error(message, "try again in a minute, or with other words") from None
        return SearchResult(
            distinct(source(page.get("href"), page.get("title"), page.get("body")) for page in pages)
        )

    def _backend(self) -> str:
        """The library would take a misspelt name as leave to ask every engine."""
        from ddgs.engines import ENGINES

        known = sorted(ENGINES["text"])
        for name in self._config.engines:
            if name not in known:
                fix = suggest(name, known, f"use one of: {', '.join(known)}")
                raise search_error(f'ddgs has no engine "{name}"', fix, Setting(self._ctx.id, ("engines",)))
        return ",".join(self._config.engines) or "auto"


def apply(ctx: Context, config: Config) -> None:
    if config.enabled:
        ctx.web.register(Ddgs(ctx, config))
