"""Registers the search provider `responses-web`: the `web_search` that a Responses endpoint hosts."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, Field

from composer import Context
from composer.diagnostics import suggest
from composer.host.wire.http.urls import origin
from composer.host.wire.search.sources import is_xai, missing_key, searching
from composer.host.wire.settings import KeyName, Url
from composer.services.errors import Setting
from composer.services.llm import Provider, Route
from composer.services.web import SearchError, SearchResult

if TYPE_CHECKING:
    from composer.host.wire.http.optional import Refused

inject = ["web", "llm", "http"]
optional = ["defaultModel"]

_API = "openai-responses"


class HostedTool(BaseModel):
    type: Literal["web_search"] = Field("web_search", description="The tool that the model must call.")


class Config(BaseModel, coerce_numbers_to_str=True):
    provider: str | None = Field(
        None,
        description="The route to search with. Else the current model's.",
        json_schema_extra={"format": "provider"},
    )
    model: str | None = Field(
        None,
        description="The model that runs the search. Else the current one.",
        json_schema_extra={"format": "model"},
    )
    base_url: Url | None = Field(
        None, alias="baseURL", description="The prefix of `/responses`. Else the route's."
    )
    api_key_env: KeyName | None = Field(None, description="The name of the key. Else the route's.")
    include_sources: bool = Field(False, description="Ask for every page consulted, not only those cited.")
    search_context_size: Literal["low", "medium", "high"] | None = Field(
        None, description="How much of the pages the model reads."
    )
    tool_choice: HostedTool | Literal["required"] = Field(
        HostedTool(),
        description="How the search is forced. An endpoint that refuses the named tool is sent `required`.",
    )
    max_output_tokens: int = Field(4096, gt=0, description="The most tokens of the answer and its reasoning.")


class ResponsesSearch:
    id = "responses-web"

    def __init__(self, ctx: Context, config: Config) -> None:
        self._ctx = ctx
        self._config = config
        self._refused: defaultdict[tuple[str, str], Refused] = defaultdict(set)

    def available(self, route: Route | None) -> bool:
        server, _ = self._target(route)
        if server.api_key_env and self._ctx.llm.key_info(server) is None:
            message = f'no API key for "{server.api_key_env}"'
            raise missing_key(message, self._ctx.llm.key_fix(server), server.setting("apiKeyEnv"))
        return True

    def is_native(self, route: Route) -> bool:
        return self._target(route)[0].id == route.provider.id

    async def search(self, query: str, max_results: int, route: Route | None) -> SearchResult:
        from composer.host.wire.http.body import present
        from composer.host.wire.search.responses import WEB_SEARCH, search

        config, llm = self._config, self._ctx.llm
        server, name = self._target(route)
        with searching():
            if name is None:
                model = (await llm.route(server.id)).model
            else:
                listed = {item.id: item for item in server.models}
                model = listed.get(name) or server.describe(name)
            key = await llm.api_key(server)
        # xAI cannot be told which of its own tools to use. Only one is offered, so `required` forces it too.
        names_tool = config.tool_choice != "required" and not is_xai(server)
        return await search(
            self._ctx.http.client,
            Route(server, model),
            key,
            query,
            tools=[present(**WEB_SEARCH, search_context_size=config.search_context_size)],
            tool_choice=WEB_SEARCH if names_tool else "required",
            include_sources=config.include_sources,
            max_output_tokens=config.max_output_tokens,
            key_fix=llm.key_fix(server),
            refused=self._refused[server.base_url, model.id],
        )

    def _target(self, route: Route | None) -> tuple[Provider, str | None]:
        """The server and the model's id. None stands for the server's first model."""
        config = self._config
        known = {provider.id: provider for provider in self._ctx.llm.providers()}
        current: list[tuple[Provider, str | None]] = [(route.provider, route.model.id)] if route else []
        if default := self._ctx.get("defaultModel"):
            name, _, model = default.name.partition("/")
            current += [(known[name], model or None)] if name in known else []
        provider = self._provider(known, [provider for provider, _ in current])
        model = config.model or next(
            (model for owner, model in current if provider and owner.id == provider.id), None
        )
        if provider is None and not (model := model or next((model for _, model in current), None)):
            raise SearchError("no model is named for the search", f"set {self._ctx.id}.model")
        return self._adjusted(provider), model

    def _provider(self, known: dict[str, Provider], current: list[Provider]) -> Provider | None:
        """None if `baseURL` names an endpoint that belongs to no route."""
        pinned, url = self._config.provider, self._config.base_url
        if pinned:
            if pinned not in known:
                raise SearchError(f'there is no provider "{pinned}" to search with', suggest(pinned, known))
            return known[pinned]
        named = [provider for provider in known.values() if provider.named]
        if url and (near := [item for item in (*current, *named) if origin(item.base_url) == origin(url)]):
            return near[0]
        speakers = [provider for provider in named if provider.api == _API]
        if found := next((item for item in current if item.api == _API), None):
            return found
        if len(speakers) == 1:
            return speakers[0]
        if url:
            return None
        if speakers:
            message = f"several routes speak Responses ({', '.join(item.id for item in speakers)})"
            raise SearchError(f"{message}, and the current model is on none", f"set {self._ctx.id}.provider")
        raise SearchError(
            f"no route has `api: {_API}`", f"add one to llm-pi-ai, or set {self._ctx.id}.baseURL"
        )

    def _adjusted(self, provider: Provider | None) -> Provider:
        url, key = self._config.base_url, self._config.api_key_env
        if provider is None:
            return Provider(
                self.id, "openai-responses", url or "", api_key_env=key, settings=Setting(self._ctx.id)
            )
        if url and origin(url) != origin(provider.base_url):
            if not key and (provider.api_key_env or self._ctx.llm.key_info(provider)):
                message = (
                    f'the baseURL is on another origin than the route "{provider.id}", whose key stays there'
                )
                raise SearchError(message, f"set {self._ctx.id}.apiKeyEnv")
            provider = replace(provider, headers={})
        if key and key != provider.api_key_env:
            provider = replace(
                provider, api_key_env=key, api_key=None, record=None, settings=Setting(self._ctx.id)
            )
        return replace(provider, base_url=url or provider.base_url)


def apply(ctx: Context, config: Config) -> None:
    ctx.web.register(ResponsesSearch(ctx, config))
