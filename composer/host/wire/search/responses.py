"""Search with the tools that a Responses endpoint hosts: OpenAI's, xAI's, or a gateway's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import aclosing

import httpx

from composer.host.wire.chat.controls import output_cap
from composer.host.wire.chat.responses import LEAST_OUTPUT_TOKENS, PATH, Output
from composer.host.wire.http import optional
from composer.host.wire.http.body import present
from composer.host.wire.http.endpoint import Endpoint, Json, bearer
from composer.host.wire.http.urls import endpoint_url
from composer.host.wire.search.sources import distinct, links_in, search_error, searching, source
from composer.services.llm import Request, Route
from composer.services.web import SearchResult, Source

WEB_SEARCH = {"type": "web_search"}
X_SEARCH = {"type": "x_search"}

_SEARCH_CALLS = ("web_search_call", "x_search_call", "custom_tool_call")
_INSTRUCTIONS = (
    "Search the web for the user's query. Answer briefly from what you find, and cite each source."
)


async def search(
    client: httpx.AsyncClient,
    route: Route,
    key: str | None,
    query: str,
    *,
    tools: Sequence[Json] = (WEB_SEARCH,),
    tool_choice: str | Json | None = None,
    include_sources: bool = False,
    max_output_tokens: int = 0,
    key_fix: str | None = None,
    refused: optional.Refused | None = None,
) -> SearchResult:
    """`key` is a key or an OAuth token. Raises `SearchError`, also when the model answered without searching."""
    provider = route.provider
    url = endpoint_url(provider.base_url, PATH)
    endpoint = Endpoint(client, url, bearer(key), provider.headers, idle_timeout=provider.idle_timeout)
    cap = output_cap(route, Request((), max_tokens=max_output_tokens))
    body = present(
        model=route.model.id,
        instructions=_INSTRUCTIONS,
        input=[{"role": "user", "content": query}],  # Some gateways refuse a bare string.
        tools=list(tools),
        tool_choice=tool_choice,
        include=["web_search_call.action.sources"] if include_sources else None,
        max_output_tokens=max(cap, LEAST_OUTPUT_TOKENS) if cap else None,
        store=False,
    )
    output = Output(endpoint)
    answer = optional.documents(
        endpoint, body, set() if refused is None else refused, lambda: bool(output.response)
    )
    with searching(key_fix, provider.setting("apiKeyEnv")), endpoint.expecting("Responses"):
        async with aclosing(answer) as documents:
            async for document in documents:
                output.read(document)
        if output.response is None:
            raise endpoint.unfinished("Responses")
        return _result(endpoint.cleaned(output.response), route)


def _result(response: Json, route: Route) -> SearchResult:
    items = response["output"]
    calls = [item for item in items if item.get("type") in _SEARCH_CALLS]
    parts = [part for item in items if item.get("type") == "message" for part in item.get("content") or ()]
    text = "\n\n".join(part["text"] for part in parts if part.get("text")).strip()
    sources = distinct(_sources(response, parts, calls, text))
    cut = response.get("status") == "incomplete"
    reasoned = any(item.get("type") == "reasoning" for item in items)
    if cut and not text and not sources:
        message = f"{route} used its whole output limit on reasoning, and gave no result"
        raise search_error(message, "raise maxOutputTokens, or search with a model that reasons less")
    if not calls and not response.get("citations"):
        what = "sent only reasoning" if reasoned and not text else "did not search"
        fix = "the endpoint or the model lacks the built-in web_search tool; search with another route or provider"
        raise search_error(f"Responses API returned no web_search_call item: {route} {what}", fix)
    if calls and all(call.get("status") == "failed" for call in calls):
        raise search_error(f"the search that {route} ran has failed", "try again, or use another provider")
    if not text and not sources:
        raise search_error(f"{route} searched, and sent {'only reasoning' if reasoned else 'no answer'}")
    return SearchResult(sources, text or None, truncated=cut)


def _sources(response: Json, parts: list[Json], calls: list[Json], text: str) -> Iterator[Source]:
    """What the answer cites comes first, so that a limit drops the pages that were only consulted."""
    for part in parts:
        yield from (_mention(note.get("url_citation") or note) for note in part.get("annotations") or ())
    yield from links_in(text)
    yield from map(_mention, response.get("citations") or ())
    for call in calls:
        action = call.get("action") or {}
        yield from map(_mention, [action, *(action.get("sources") or ()), *(call.get("results") or ())])


def _mention(item: object) -> Source:
    if isinstance(item, dict):
        return source(item.get("url"), item.get("title"), item.get("snippet"), item.get("published_at"))
    return source(item)
