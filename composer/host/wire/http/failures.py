"""Name a server's failure: each protocol and gateway words the same few faults in its own way."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

# These are known by their words, since servers give them with 400, 404, 429 or 500.
_BY_WORDS = {
    # Groq mentions the context when it refuses an output limit. Sending less would not help.
    "INVALID_REQUEST": r"maximum value for .?max_\w*tokens",
    "CONTEXT_WINDOW_EXCEEDED": (
        r"context[ _](length|size|window)|prompt (is )?too long|prompt exceeds max|maximum prompt length"
        r"|input token count.{0,30}exceeds|exceeded model token limit|maximum allowed input length"
        r"|range of input length|reduce the length of the messages"
    ),
    "IMAGE_UNSUPPORTED": (
        r"image input is not supported|not support (image|vision|multimodal)|found that support image input"
    ),
    "TOOLS_UNSUPPORTED": (
        r"not support (tools|tool use|tool calling|function calling)|found that support tool use"
        r"|(function|tool) calling.? is not (enabled|supported)|enable-auto-tool-choice|tools param requires"
    ),
    "STALE_REASONING": r"invalid .?signature.? in .?thinking|block_binding|invalid_encrypted_content",
    "QUOTA": r"insufficient[ _](quota|balance)|credit balance|billing_error",
    "AUTH": r"(incorrect|invalid|pass a valid)[ _]api[ _-]?key|api[ _]key[ _](invalid|not valid|expired)",
}
# An error in the middle of a stream has no status.
_BY_TYPE = {
    "RATE_LIMIT": r"rate[ _]limit",
    "AUTH": r"authentication[ _](error|failed)|permission_error",
    "INVALID_REQUEST": r"invalid_(request|prompt|image)",
}
_BY_STATUS = {
    401: "AUTH",
    402: "QUOTA",
    403: "AUTH",
    404: "NOT_FOUND",
    408: "TIMEOUT",
    409: "SERVER",
    429: "RATE_LIMIT",
}
FIXES = {
    "CONTEXT_WINDOW_EXCEEDED": "send less, or use a model with a larger context",
    "IMAGE_UNSUPPORTED": "the model cannot see: take `image` out of its `input`, or use another model",
    "TOOLS_UNSUPPORTED": "ask without tools, or use another model",
    "QUOTA": "add credit to the account, or use another provider",
    "NOT_FOUND": "check the model's id and the baseURL, which often ends in /v1",
    "PROTOCOL": "check the route's baseURL and api",
}

_COUNT = r"(\d{1,3}(?:,\d{3}){1,3}|\d{3,10})"
_BEFORE_WINDOW = (
    r"(?:context (?:length|size|window)|prompt length|input length) (?:is |of (?:only )?|\()|token limit: "
    r"|tokens allowed \(?|tokens > |should be \[1, |model with "
)
_BEFORE_REQUEST = (
    r"request \(|request contains |prompt contains |requested:? (?:about )?|resulted in |too long: "
    r"|input token count \(|the input \("
)

_FIRST_FIELDS = ("loc", "error_description", "message", "error", "detail", "msg")
_ECHOES = {"input", "request", "headers"}  # These repeat the request.
_LABELS = {"type", "@type", "code", "status", "object", "id", "request_id", "user_id", "url", "domain"}
_DEEPEST = 8


def is_failure(document: Any) -> bool:
    """Whether an answer with a good status reports a failure. Gemini wraps its error in a list."""
    if isinstance(document, list) and document:
        document = document[0]
    if not isinstance(document, dict):
        return False
    outcome = document.get("base_resp")  # MiniMax
    return bool(
        document.get("error")
        or "error" in (document.get("type"), document.get("object"))
        or document.get("success") is False
        or (isinstance(outcome, dict) and outcome.get("status_code"))
    )


def has_message(document: Mapping[str, Any]) -> bool:
    """Whether a document that the protocol has no use for is a server's account of why."""
    return isinstance(document.get("message"), str) or any(map(document.get, ("msg", "detail", "errors")))


def code_of(status: int | None, error: Any) -> str:
    words = " ".join(_texts(error, _ECHOES))[:4000].lower()
    if status is None and isinstance(error, dict) and re.fullmatch(r"[45]\d\d", str(error.get("code"))):
        status = int(error["code"])
    patterns = [*_BY_WORDS.items(), *([] if status else _BY_TYPE.items())]
    if found := next((code for code, pattern in patterns if re.search(pattern, words)), None):
        return found
    if status is None or status >= 500:
        return "SERVER"
    return _BY_STATUS.get(status, "INVALID_REQUEST")


def message_of(error: Any) -> str:
    """All that an error's body says in words, wherever the server has put it."""
    texts = list(_texts(error, _ECHOES | _LABELS)) or [str(error or "")]
    return "; ".join(dict.fromkeys(texts))


def context_sizes(words: str) -> tuple[int | None, int | None]:
    """The tokens that the model holds and those of the request, where a refusal gives them."""

    def count_after(pattern: str) -> int | None:
        found = re.search(f"(?i)(?:{pattern}){_COUNT}", words)
        count = int(found[1].replace(",", "")) if found else 0
        return count or None

    return count_after(_BEFORE_WINDOW), count_after(_BEFORE_REQUEST)


def _texts(value: Any, skipped: set[str], depth: int = 0) -> Iterator[str]:
    if depth > _DEEPEST:
        return
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):  # A gateway passes on its upstream's body as text.
            value = json.loads(value) if value.lstrip().startswith(("{", "[")) else value
    if isinstance(value, str) and value.strip():
        title = re.search(r"(?i)<title>([^<]*)</title>", value)
        yield title[1] if title else value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, skipped, depth + 1)
    elif isinstance(value, dict):
        for name in dict.fromkeys([*_FIRST_FIELDS, *value]):
            item = value.get(name)
            if name in ("param", "loc") and item:  # `loc` is pydantic's path to the parameter.
                yield f"parameter {'.'.join(map(str, item)) if isinstance(item, list) else item}"
            elif name not in skipped:
                yield from _texts(item, skipped, depth + 1)


def retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError, OverflowError):
        from email.utils import parsedate_to_datetime

        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
