"""Provides `web`: asks the registered search providers in turn until one answers, and reads pages."""

from __future__ import annotations

import asyncio
import os
import time
from contextlib import suppress
from dataclasses import dataclass, replace

from pydantic import Field

from composer import Context, Registry, Undo, describe_error, in_daemon_thread, per_consumer
from composer.diagnostics import suggest
from composer.host.extras.requiring import require_extra_for
from composer.host.tooling.failover import time_shares
from composer.host.tooling.given_urls import permitted_url
from composer.host.tooling.routes import default_route
from composer.host.wire.search.sources import distinct, search_error, source
from composer.host.wire.settings import dsh_only
from composer.services.errors import ServiceError
from composer.services.http import Download, DownloadError
from composer.services.llm import Route
from composer.services.tools import Call
from composer.services.web import Page, ProviderStatus, SearchError, SearchProvider, SearchResult

optional = ["defaultModel", "http", "sessions"]
provides = ["web"]

MAX_QUERY_CHARS = 4000
MAX_PAGE_BYTES = 20 * 2**20
_OtherKeys = dsh_only("fetch_provider")


class Config(_OtherKeys, title="Search"):  # type: ignore[misc, valid-type, call-arg]
    search_provider: str | None = Field(
        None,
        description="Use only this provider. Else $DSH_WEB_SEARCH_PROVIDER, else each available one in turn.",
        json_schema_extra={"format": "search-provider"},
    )


@dataclass(frozen=True)
class WebAccess:
    ctx: Context
    owner: Context
    """The plugin that this view was handed to."""
    only: str | None
    providers: Registry[SearchProvider]

    @per_consumer
    def bind(self, ctx: Context) -> WebAccess:
        return replace(self, owner=ctx)

    def register(self, provider: SearchProvider) -> Undo:
        return self.providers.add(self.owner, provider, provider.id)

    async def status(self, route: Route | None = None) -> list[ProviderStatus]:
        route = route or await default_route(self.ctx)
        found = []
        for provider in self._in_order(route):
            obstacle, used = _obstacle(provider, route), self.only in (None, provider.id)
            unused = None if used else f'it is registered and unused, since searchProvider is "{self.only}"'
            found.append(
                ProviderStatus(
                    provider.id, not obstacle, used, unused or (str(obstacle) if obstacle else None)
                )
            )
        return found

    async def search(
        self, query: str, *, max_results: int = 8, route: Route | None = None, timeout: float = 180
    ) -> SearchResult:
        query = query.strip().encode(errors="replace").decode()
        if not query or len(query) > MAX_QUERY_CHARS or max_results < 1:
            message = (
                f"a search needs a query of 1 to {MAX_QUERY_CHARS:,} characters, and room for one result"
            )
            raise SearchError(message, code="WEB_INVALID_QUERY")
        route = route or await default_route(self.ctx)
        usable = self._usable(route)
        errors: dict[str, SearchError] = {}
        empty: SearchResult | None = None
        for provider, seconds in zip(usable, time_shares(len(usable), timeout), strict=True):
            try:
                result = await self._ask(provider, query, max_results, route, seconds)
            except SearchError as error:
                errors[provider.id] = error
                continue
            if result.sources or result.content:
                return replace(result, failures=_lines(errors))
            errors[provider.id], empty = search_error("no results found"), result
        if empty:
            del errors[empty.provider]
            return replace(empty, failures=_lines(errors))
        if len(errors) == 1:
            raise errors.popitem()[1]
        raise search_error("every web provider failed: " + "; ".join(_lines(errors)))

    async def fetch(self, url: str, *, call: Call | None = None, timeout: float = 30) -> Page:
        require_extra_for(DownloadError, "fetch", "trafilatura", "reading a page")
        deadline = time.monotonic() + timeout
        url = await permitted_url(self.ctx, url, call)
        download = await (await self.ctx.need("http")).fetch(url, max_bytes=MAX_PAGE_BYTES, timeout=timeout)
        try:
            # A long PDF stops at the deadline by itself, and needs a moment to hand over what it has.
            async with asyncio.timeout(deadline - time.monotonic() + 2):
                return await in_daemon_thread(lambda: _read_page(download, deadline))
        except TimeoutError:
            raise DownloadError(f"the page could not be read in {timeout:g} s", code="TIMEOUT") from None

    async def _ask(
        self, provider: SearchProvider, query: str, most: int, route: Route | None, seconds: float
    ) -> SearchResult:
        try:
            async with asyncio.timeout(seconds):
                result = await provider.search(query, most, route)
            sources = distinct(source(s.url, s.title, s.snippet, s.published_at) for s in result.sources)
        except SearchError:
            raise
        except ServiceError as error:
            raise SearchError(
                error.message, error.fix, code="WEB_PROVIDER_ERROR", setting=error.setting
            ) from error
        except TimeoutError:
            raise search_error(
                f'the web provider "{provider.id}" gave no answer in {seconds:.3g} s'
            ) from None
        except Exception as error:
            self.ctx.logger.debug("the web provider %s raised", provider.id, exc_info=True)
            raise search_error(f'the web provider "{provider.id}" failed: {describe_error(error)}') from error
        cut = result.truncated or len(sources) > most
        return replace(result, sources=sources[:most], truncated=cut, provider=provider.id)

    def _in_order(self, route: Route | None) -> list[SearchProvider]:
        return sorted(self.providers, key=lambda provider: not _is_native(provider, route))

    def _usable(self, route: Route | None) -> list[SearchProvider]:
        if self.only:
            return [self._configured(self.only, route)]
        obstacles = [(provider, _obstacle(provider, route)) for provider in self._in_order(route)]
        if usable := [provider for provider, obstacle in obstacles if not obstacle]:
            return usable
        reasons = "".join(f"; {provider.id}: {why.message}" for provider, why in obstacles if why)
        first = next((why for _, why in obstacles if why and why.fix), None)
        choices = (
            f"run `{self.ctx.selection.command('setup')}` to choose a search; with no key, `--patch ddgs` asks "
            "public engines and `--patch searxng` a SearXNG server"
        )
        raise SearchError(
            f"no usable web provider is registered{reasons}",
            f"{first.fix}, or {choices}" if first else choices,
            code="WEB_PROVIDER_UNAVAILABLE",
            setting=first.setting if first else None,
        )

    def _configured(self, name: str, route: Route | None) -> SearchProvider:
        subject = f'configured web provider "{name}"'
        if (provider := self.providers.get(name)) is None:
            unset = f"run `{self.ctx.selection.command('unset', f'{self.ctx.id}.searchProvider')}`"
            fix = suggest(name, [known.id for known in self.providers], unset)
            raise SearchError(f"{subject} is not registered", fix, code="WEB_PROVIDER_CONFIGURED_MISSING")
        if why := _obstacle(provider, route):
            message = f"{subject} is registered but unavailable: {why.message}"
            raise SearchError(
                message, why.fix, code="WEB_PROVIDER_CONFIGURED_UNAVAILABLE", setting=why.setting
            )
        return provider


def _read_page(download: Download, deadline: float) -> Page:
    from composer.host.plugins.search.web.pages import read_page  # Here, so that no import blocks the loop.

    return read_page(download, deadline)


def _obstacle(provider: SearchProvider, route: Route | None) -> ServiceError | None:
    try:
        return None if provider.available(route) else ServiceError("it is not set up")
    except ServiceError as error:
        return error
    except Exception as error:
        return ServiceError(describe_error(error))


def _is_native(provider: SearchProvider, route: Route | None) -> bool:
    with suppress(Exception):  # The method is optional, and only decides the order.
        return route is not None and provider.is_native(route)
    return False


def _lines(errors: dict[str, SearchError]) -> tuple[str, ...]:
    return tuple(f"{name}: {error}" for name, error in errors.items())


def apply(ctx: Context, config: Config) -> None:
    only = config.search_provider or os.environ.get("DSH_WEB_SEARCH_PROVIDER", "").strip() or None
    ctx.provide("web", WebAccess(ctx, ctx, only, Registry("web provider")))
