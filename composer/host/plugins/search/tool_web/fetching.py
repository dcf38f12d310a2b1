"""The `web_fetch` tool."""

from __future__ import annotations

import re
from collections import OrderedDict
from typing import Annotated

from pydantic import Field

from composer import Context
from composer.diagnostics import hide_in_text, install_command, is_installed
from composer.services.errors import ServiceError
from composer.services.llm import Route
from composer.services.messages import Text
from composer.services.tools import Call, Output, ToolError
from composer.services.web import UNTRUSTED_NOTICE, Page

_PAGES_KEPT = 8
_FRAME_CHARS = 1000  # Of the output limit, for the lines around the text.
_MAX_TITLE_CHARS = 200
_PARENTHESES = r"\([^\s<>()]{0,200}+\)"
_LINK_TARGET = rf"(?<=\]\()https?://(?:[^\s<>()]|{_PARENTHESES})++"
_ESCAPE = re.compile(r"\\(?=[_*/~])")  # As Markdown and JSON write these.
_BARE_URL = rf"""https?://(?:[^\s<>()\[\]"`]|{_PARENTHESES})++"""


def register_fetch(ctx: Context, max_chars: int, seconds: float) -> None:
    # A page that is read on in parts is not fetched again, since it might have changed in between.
    unfinished: OrderedDict[tuple[str | None, str], Page] = OrderedDict()

    async def web_fetch(
        call: Call,
        url: Annotated[str, Field(description="An address that the user, a search or a page gave.")],
        start: Annotated[int, Field(ge=0, description="Where to go on in a long page.")] = 0,
    ) -> Output:
        """Read a web page, a PDF or a text file."""
        url = url.strip() if "://" in url else f"https://{url.strip()}"
        key = (call.session_id, url)
        page = (unfinished.get(key) if start else None) or await _fetch(ctx, url, call, seconds)
        if start >= len(page.text):
            raise ToolError(f"the page has only {len(page.text):,} characters")
        end = _end_of_part(page.text, start, max_chars, call.route)
        if end < len(page.text):
            unfinished[key] = page
            unfinished.move_to_end(key)
            if len(unfinished) > _PAGES_KEPT:
                unfinished.popitem(last=False)
        return _output(page, start, end)

    # A little longer than the fetch's own limit, whose error says more.
    ctx.tools.register(web_fetch, read_only=True, timeout=seconds + 5)
    if not is_installed("trafilatura"):
        # The refusal is a function, since working out the install command would slow every answer.
        ctx.tools.restrict(
            lambda tool, route: _needs_extra if (tool.plugin, tool.name) == (ctx.id, "web_fetch") else None
        )


def _needs_extra() -> str:
    return f'web_fetch needs the extra "fetch", which is not installed; run `{install_command("fetch")}`'


async def _fetch(ctx: Context, url: str, call: Call, seconds: float) -> Page:
    failure = f'cannot read "{hide_in_text(url)[:300]}"'
    try:
        page = await ctx.web.fetch(url, call=call, timeout=seconds)
    except ServiceError as error:
        raise ToolError(f"{failure}: {error.message}", error.fix, code=error.code) from error
    if not page.text.strip():
        causes = {"text/html": "; it may need JavaScript", "application/pdf": "; its pages may be scans"}
        raise ToolError(f"{failure}: it holds no text{causes.get(page.media_type, '')}")
    return page


def _end_of_part(text: str, start: int, max_chars: int, route: Route | None) -> int:
    """A part takes about a quarter of the model's context, and ends between lines or words if it can."""
    part = text[start : start + max(max_chars - _FRAME_CHARS, max_chars // 2, 1)]
    if route and (context := route.model.context_window):
        # In any script a token is three or four bytes.
        part = part[: len(part.encode(errors="replace")[:context].decode(errors="ignore"))] or part[:1]
    if start + len(part) < len(text):
        for separator in ("\n\n", "\n", " "):
            if (last := part.rfind(separator, len(part) // 2)) > 0:
                return start + last + len(separator)
    return start + len(part)


def _output(page: Page, start: int, end: int) -> Output:
    part, is_last = page.text[start:end], end == len(page.text)
    lines = [f"Fetched {page.url}", UNTRUSTED_NOTICE]
    if page.title:
        lines.append(f"Title: {page.title[:_MAX_TITLE_CHARS]}")
    lines.append(part.strip("\n"))
    if not is_last:
        more = f"call web_fetch again with start={end}"
        lines.append(f"[This is characters {start:,} to {end:,} of {len(page.text):,}. For more, {more}.]")
    value = {
        "url": page.url,
        "title": page.title,
        "mediaType": page.media_type,
        "length": len(page.text),
        "next": None if is_last else end,
        "links": _links(part),
    }
    return Output((Text("\n\n".join(lines)),), value)


def _links(text: str) -> list[str]:
    """Punctuation after a bare address belongs to the sentence. In a link, as to `Apple_Inc.`, it does not."""
    found = re.findall(f"({_LINK_TARGET})|({_BARE_URL})", text)
    return list(dict.fromkeys(target or _ESCAPE.sub("", bare).rstrip(".,;:!?'*") for target, bare in found))
