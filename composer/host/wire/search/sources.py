"""What the search protocols share: collecting sources, and reporting a failure as a search's."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from composer.services.errors import Setting
from composer.services.llm import LlmError, Provider
from composer.services.web import SearchError, Source

_MAX_URL_CHARS = 4096
_MAX_TITLE_CHARS = 300
_MAX_SNIPPET_CHARS = 1000
# `[title](url)`, xAI's `[[1]](url)`, and a URL with a pair of parentheses in it, as Wikipedia's have.
_LINK = re.compile(r"\[\[?([^\[\]\n]{0,300}+)\]\]?\((https?://(?:[^\s()]|\([^\s()]{0,200}+\)){1,4096}+)[\s)]")


def is_xai(provider: Provider) -> bool:
    return provider.id == "xai" or provider.host == "api.x.ai"


def source(url: Any, title: Any = None, snippet: Any = None, published_at: Any = None) -> Source:
    """From a server's fields, whatever their types. `distinct` drops it if it has no URL."""
    name = _line(title, _MAX_TITLE_CHARS)
    return Source(
        url.strip() if isinstance(url, str) else "",
        None if name and name.isdigit() and len(name) < 3 else name,  # xAI's titles are citation numbers.
        _line(snippet, _MAX_SNIPPET_CHARS),
        _line(published_at, _MAX_TITLE_CHARS),
    )


def links_in(text: str) -> list[Source]:
    return [source(url, title) for title, url in _LINK.findall(text)]


def distinct(sources: Iterable[Source]) -> tuple[Source, ...]:
    """One for each web page, where it first appears, with what any mention of it tells."""
    found: dict[str, Source] = {}
    for item in sources:
        if (
            len(item.url) <= _MAX_URL_CHARS
            and item.url.isprintable()
            and re.match(r"(?i)https?://.", item.url)
        ):
            key = re.sub(r"[?&]utm_source=[^&#]*$", "", item.url)  # OpenAI marks only the cited copy.
            first = found.get(key, item)
            details = (first.snippet or item.snippet, first.published_at or item.published_at)
            found[key] = Source(first.url, first.title or item.title, *details)
    return tuple(found.values())


def search_error(message: str, fix: str | None = None, setting: Setting | None = None) -> SearchError:
    return SearchError(message, fix, code="WEB_PROVIDER_ERROR", setting=setting)


def missing_key(message: str, fix: str | None, setting: Setting | None) -> SearchError:
    return SearchError(message, fix, code="WEB_PROVIDER_CREDENTIAL_MISSING", setting=setting)


@contextmanager
def searching(key_fix: str | None = None, key_setting: Setting | None = None) -> Iterator[None]:
    """The arguments say what to do when the key is refused."""
    try:
        yield
    except LlmError as error:
        if error.code == "MISSING_CREDENTIAL":
            raise missing_key(error.message, error.fix, error.setting) from None
        if error.code == "AUTH":
            raise search_error(error.message, error.fix or key_fix, error.setting or key_setting) from None
        raise search_error(error.message, error.fix, error.setting) from None


def _line(value: Any, limit: int) -> str | None:
    if not isinstance(value, str):
        return None
    text = " ".join(value.split())
    return (text if len(text) <= limit else text[: limit - 1] + "…") or None
