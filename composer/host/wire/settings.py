"""The pieces of `Config` that the model and search plugins share, spelt as in DSH."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, Field, create_model

from composer import CheckContext, ComposerError, Diagnostic
from composer.diagnostics import did_you_mean, nearest, warning
from composer.documents import join_path
from composer.host.keys.names import is_key_name
from composer.host.wire.http.urls import checked_url
from composer.services.llm import Effort, Provider, RetryPolicy


def _key_name(name: str) -> str:
    if not is_key_name(name):
        raise ValueError("should be the name of a key, such as MY_API_KEY, and not the key itself")
    return name


def _headers(headers: dict[str, str]) -> dict[str, str]:
    texts = {name: value.strip() for name, value in headers.items()}
    for name, text in texts.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or not re.fullmatch(r"[ -~]*", text):
            raise ValueError(f'the header "{name}" should be one line of ASCII, with no space in its name')
    return texts


def _level(value: Any) -> Any:
    """YAML 1.1 editors save `off` as false, and OpenAI calls it `none`."""
    return "off" if value is False or value == "none" else value


_IGNORED = "Accepted for DSH's files. It has no effect."

Url = Annotated[str, AfterValidator(checked_url)]
KeyName = Annotated[str, AfterValidator(_key_name)]
Headers = Annotated[dict[str, str], AfterValidator(_headers)]
Level = Annotated[Effort, BeforeValidator(_level)]
Modalities = list[Literal["text", "image"]]


def url_from_environment(name: str, default: str) -> str:
    """From the process's own environment. A `.env` file never chooses an endpoint."""
    try:
        return checked_url(text) if (text := os.environ.get(name, "").strip()) else default
    except ValueError as error:
        fix = "correct or unset the variable"
        raise ComposerError(f"${name} {error}", fix=fix, code="invalid-variable", subject=name) from None


def suggest_provider(name: str, known: Iterable[str], otherwise: str) -> str:
    """Only a very close id is suggested. Those of different companies look alike, and a key would follow."""
    return did_you_mean(name, match) if (match := nearest(name, known, cutoff=0.8)) else otherwise


def dsh_only(*keys: str) -> Any:
    """A base for a `Config`: keys of DSH that mean nothing here, so that its files load."""
    fields: dict[str, Any] = {
        key: (Any, Field(None, description=_IGNORED, json_schema_extra={"deprecated": True})) for key in keys
    }
    return create_model("DshOnly", __config__={"defer_build": True}, **fields)


def ignored_key(ctx: CheckContext, path: Sequence[str | int], why: str, fix: str = "delete it") -> Diagnostic:
    """The finding for a key that is accepted, and that in DSH would have changed a request."""
    message = f'"{path[-1]}" has no effect: {why}'
    return warning(message, ctx.place(*path), fix, code="ignored-key", subject=join_path(path))


_USUAL = RetryPolicy()


class Backoff(BaseModel):
    initial_delay_ms: float = Field(
        _USUAL.initial_delay * 1000, ge=0, description="The first wait. Each is twice the last."
    )
    max_delay_ms: float = Field(
        _USUAL.max_delay * 1000, ge=0, description="The longest wait. A longer Retry-After ends the retries."
    )
    jitter_ratio: float = Field(_USUAL.jitter, ge=0, le=1, description="How much a wait varies at random.")


class Retries(BaseModel):
    mode: Literal["normal", "always"] = Field("normal", description="`always` ignores `maxRetries`.")
    max_retries: int = Field(_USUAL.max_retries, ge=0, description="How often a request is sent again.")
    retryable_codes: list[str] = Field(list(_USUAL.codes), description="The failures that are retried.")
    backoff: Backoff = Field(Backoff(), description="How long to wait between attempts.")

    def policy(self) -> RetryPolicy:
        wait = self.backoff
        count = 2**31 if self.mode == "always" else self.max_retries
        delays = (wait.initial_delay_ms / 1000, wait.max_delay_ms / 1000)
        return RetryPolicy(count, tuple(self.retryable_codes), *delays, wait.jitter_ratio)


class RouteSettings(BaseModel, defer_build=True):
    """What every row that registers routes may set. The aliases are those of DSH's `llm-deepseek`."""

    default_context_window: int | None = Field(
        None, gt=0, description="The `contextWindow` of models that nothing describes."
    )
    stream_idle_timeout_ms: float = Field(300_000, gt=0, description="How long the server may stay silent.")
    retry_policy: Retries | None = Field(None, description="In place of the policy of `llm`.")
    request_image_pixel_budget: int | None = Field(None, gt=0, description="Larger images are scaled down.")
    request_image_max_bytes: int | None = Field(None, gt=0, description="The size of one image, as base64.")
    max_request_image_bytes: int | None = Field(
        None,
        gt=0,
        validation_alias=AliasChoices("max_request_image_bytes", "maxInlineRequestImageBytes"),
        description="The size of a request's images.",
    )
    max_request_images: int | None = Field(
        None,
        gt=0,
        validation_alias=AliasChoices("max_request_images", "maxImagesPerRequest"),
        description="The number of a request's images.",
    )

    def applied_to(self, provider: Provider) -> Provider:
        usual = provider.images
        images = replace(
            usual,
            max_pixels=self.request_image_pixel_budget or usual.max_pixels,
            max_bytes=self.request_image_max_bytes or usual.max_bytes,
            max_total_bytes=self.max_request_image_bytes or usual.max_total_bytes,
            max_count=self.max_request_images or usual.max_count,
        )
        retry = self.retry_policy.policy() if self.retry_policy else None
        return replace(provider, images=images, retry=retry, idle_timeout=self.stream_idle_timeout_ms / 1000)
