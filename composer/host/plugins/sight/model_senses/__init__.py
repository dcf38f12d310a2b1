"""The `model_senses` tool: see an image and search the web, through whatever model is in use now."""

from __future__ import annotations

import asyncio
import json
import re
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any

from pydantic import Field

from composer import ComposerError, Context
from composer.host.files.reading import too_large
from composer.host.plugins.sight.model_senses import searching
from composer.host.plugins.sight.model_senses.status import status
from composer.host.tooling import seeing
from composer.host.tooling.instructions import explain_tools
from composer.host.tooling.routes import active_route
from composer.host.tooling.seeing import Region
from composer.host.wire.search.sources import is_xai
from composer.services import web
from composer.services.attachments import ImageError
from composer.services.http import DownloadError
from composer.services.llm import Route
from composer.services.messages import Text
from composer.services.tools import Call, Output, ToolError
from composer.services.vision import DEFAULT_QUESTION, Question, Vision

inject = ["loader"]
optional = ["tools", "systemPrompt", "webServer", "defaultModel", "llm", "vision", "web", "http"]

MAX_IMAGE_BYTES = 8 * 2**20
MAX_WORDS = 12_000
SEE_TIMEOUT_SECONDS = 120
_LONGEST_QUESTION = 2000
_LONGEST_QUERY = 1000
_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
_PROMPT = (
    "With model_senses you can look at an image file or an https image URL (action see), and search the web "
    "for current or public information (action search). Cite the sources that you use."
)


@dataclass(frozen=True)
class Senses:
    ctx: Context

    async def model_senses(
        self,
        call: Call,
        action: Annotated[str, Field(json_schema_extra={"enum": ["see", "search", "status"]})],
        path: Annotated[str, Field(description="see: an image file, relative to the workspace.")] = "",
        url: Annotated[str, Field(description="see: an https image URL, in place of path.")] = "",
        question: Annotated[str, Field(description="see: what to find out.")] = "",
        region: Region = None,
        query: Annotated[str, Field(description="search: what to look for.")] = "",
        includeX: Annotated[bool, Field(description="search: on xAI, also search X.")] = False,
        probe: Annotated[bool, Field(description="status: really try seeing and searching.")] = False,
    ) -> Output:
        """See an image, search the web, or report which models and backends would do so."""
        try:
            if action == "see":
                result = await self._see(call, path.strip(), url.strip(), question.strip(), region)
            elif action == "search":
                result = await self._search(call, query.strip()[:_LONGEST_QUERY], includeX)
            elif action == "status":
                result = await status(self.ctx, await active_route(self.ctx, call.route), probe)
            else:
                raise ToolError("action must be status, see, or search")
        except ComposerError as error:
            return _output(_failure(error))
        return _output({"ok": True, "action": action, **result})

    async def serve_status(self, request: Any) -> Any:
        probe = request.query_params.get("probe") in ("1", "true")
        return (await self.model_senses(Call(), "status", probe=probe)).value

    async def _see(self, call: Call, path: str, url: str, question: str, region: Region) -> dict[str, Any]:
        if not path and not url:
            raise ToolError("see needs path or url")
        is_url = bool(url) or "://" in path.removeprefix("file://")
        if is_url and not (url or path).lower().startswith("https://"):
            raise ToolError("url must be https")
        vision: Vision = await self.ctx.need("vision")
        route, clock = await active_route(self.ctx, call.route), asyncio.get_running_loop().time
        deadline = clock() + SEE_TIMEOUT_SECONDS
        try:
            picture = await vision.load(url or path, call, max_bytes=MAX_IMAGE_BYTES, https_only=True)
        except ImageError as error:
            raise ToolError(_reworded(error), error.fix) from error
        asked = Question(question[:_LONGEST_QUESTION] or DEFAULT_QUESTION, region)
        answer = await vision.ask([picture], asked, route=route, timeout=deadline - clock())
        image = {"source": picture.source, "path": picture.name, "media": picture.media_type}
        return {
            "notice": seeing.UNTRUSTED_NOTICE,
            **answer.to_json(),
            **_capped(answer.text, answer.truncated),
            "active": str(route),
            "image": {**image, "bytes": len(picture.data), "width": picture.width, "height": picture.height},
        }

    async def _search(self, call: Call, query: str, include_x: bool) -> dict[str, Any]:
        if not query:
            raise ToolError("search needs query")
        route = await active_route(self.ctx, call.route)
        backend, result = await searching.search(self.ctx, route, query, include_x)
        return {
            "notice": web.UNTRUSTED_NOTICE,
            "backend": backend,
            "provider": result.provider,
            **_capped(result.content or "", result.truncated),
            "sources": [source.to_json() for source in result.sources],
            "attempts": list(result.failures),
            "active": str(route),
            "query": query,
            "includeX": include_x,
            "xSearch": _x_search(route, backend, include_x),
        }


def _reworded(error: ImageError) -> str:
    """As the original plugin words it. A lower limit of `vision` or `fs` is named as it is."""
    if isinstance(cause := error.__cause__, DownloadError) and cause.status:
        return f"image URL returned HTTP {cause.status}"
    if error.message.endswith(too_large(MAX_IMAGE_BYTES)):
        return f"image is larger than {MAX_IMAGE_BYTES >> 20} MiB"
    return (
        "image must be png, jpeg, webp, or gif" if error.code == "UNSUPPORTED_IMAGE_TYPE" else error.message
    )


def _x_search(route: Route, backend: str, wanted: bool) -> bool | str:
    if backend == searching.NATIVE:
        return wanted
    if is_xai(route.provider):
        return "fell back to harness web"
    return "X is searched only on an xAI route" if wanted else False


def _capped(text: str, truncated: bool) -> dict[str, Any]:
    """At most `MAX_WORDS` words. Each CJK character counts as one."""
    beyond = next(islice(re.finditer(rf"[{_CJK}]|[^\s{_CJK}]+", text), MAX_WORDS, None), None)
    return {
        "answer": text[: beyond.start()].rstrip() if beyond else text,
        "truncated": truncated or bool(beyond),
    }


def _failure(error: ComposerError) -> dict[str, Any]:
    found = error.diagnostics[0]
    return {"ok": False, "error": found.message, **({"fix": found.fix} if found.fix else {})}


def _output(value: dict[str, Any]) -> Output:
    return Output((Text(json.dumps(value, ensure_ascii=False)),), value, is_error=not value["ok"])


def apply(ctx: Context) -> None:
    senses = Senses(ctx)

    def with_tools(ctx: Context) -> None:
        ctx.tools.register(senses.model_senses, read_only=True, timeout=searching.TIMEOUT_SECONDS + 10)
        explain_tools(ctx, "model-senses", _PROMPT, order=920)

    ctx.inject(["tools"], with_tools)
    ctx.inject(
        ["webServer"], lambda ctx: ctx.web_server.route("/model-senses/api/status", senses.serve_status)
    )
