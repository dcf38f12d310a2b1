"""Gives a text-only model the paths of pasted images, and `analyze_image` to have them described."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field, TypeAdapter, ValidationError, field_validator

from composer import Context
from composer.host.keys.names import is_key_name
from composer.host.tooling.instructions import explain_tools
from composer.host.tooling.seeing import PATH_LABEL, Region, for_model, sees
from composer.host.wire.http.urls import checked_url
from composer.services.errors import ServiceError
from composer.services.llm import Model, Provider, Route
from composer.services.messages import Image, Text
from composer.services.tools import Call, Output, Tool, ToolError
from composer.services.vision import DEFAULT_QUESTION, Question, VisionError

inject = ["tools", "vision"]
optional = ["attachments", "credentials", "systemPrompt"]

MAX_IMAGES = 20
_TIMEOUT_SECONDS = 120
_OWN_KEY = "IMAGE_PATHIFY_API_KEY"
_ENDPOINT_FIELDS = {"api_key_env", "vision_model", "vision_base_url"}
_PROMPT = (
    f'You cannot see images. One that is attached appears as "{PATH_LABEL}PATH". To learn what it shows, call '
    "analyze_image with that path, without the prefix. Put all the images of a turn in one call, in `images`."
)


class Pair(BaseModel, coerce_numbers_to_str=True):
    provider: str = Field(description="The id of a provider.", json_schema_extra={"format": "provider"})
    model: str = Field(description="The id of one of its models.", json_schema_extra={"format": "model"})


class Config(BaseModel, title="Vision", str_strip_whitespace=True, coerce_numbers_to_str=True):
    api_key_env: str = Field(_OWN_KEY, description="The name of the vision endpoint's key.")
    vision_model: str = Field(
        "deepseek-v4-flash-vision-exp", min_length=1, description="The vision model's id."
    )
    vision_base_url: str = Field(
        "https://api.deepseek.com",
        description="An OpenAI-compatible endpoint. It is used once you set it, the model or the key; until "
        "then, the models that are connected.",
    )
    disable_thinking: bool = Field(
        True, description="Thinking uses up the output limit, so raise that with it."
    )
    max_tokens: int = Field(2048, ge=0, le=32768, description="The output limit. 0 sends none.")
    models: list[Pair] = Field([], description="The text-only models that may be given images. Empty is all.")
    relax_admission: bool = Field(True, description="Let text-only models be given images at all.")

    @field_validator("api_key_env")
    @classmethod
    def _usable_name(cls, name: str) -> str:
        return name if is_key_name(name) else _OWN_KEY

    @field_validator("vision_base_url")
    @classmethod
    def _usable_url(cls, url: str) -> str:
        if not url:
            raise ValueError("Vision API base URL is empty.")
        return checked_url(url)


@dataclass(frozen=True)
class Pathify:
    ctx: Context
    config: Config

    def admits(self, route: Route) -> bool:
        allowed = [(pair.provider, pair.model) for pair in self.config.models]
        return self.config.relax_admission and (not allowed or (route.provider.id, route.model.id) in allowed)

    def refusal(self, tool: Tool, route: Route | None) -> str | None:
        if tool.name == "analyze_image" and sees(route):
            return "Do not use analyze_image: the current model can view images."
        if tool.name == "read_image" and not sees(route):
            return "Do not use read_image: the current model cannot accept image input. Call analyze_image instead."
        return None

    async def analyze_image(
        self,
        call: Call,
        image: Annotated[str | list[str] | None, Field(description="An image's path or http(s) URL.")] = None,
        images: Annotated[list[str] | None, Field(description="Several, to be looked at together.")] = None,
        prompt: Annotated[str | None, Field(description="What to find out. Else a full description.")] = None,
        region: Region = None,
    ) -> Output:
        """Have a vision model describe one or more images, or answer a question about them."""
        given = [*_listed(image), *(images or ())]
        references = list(dict.fromkeys(filter(None, map(str.strip, given))))
        if not references:
            raise ToolError("image or images must include a non-empty path or URL")
        if len(references) > MAX_IMAGES:
            raise ToolError(f"one call takes at most {MAX_IMAGES} images")
        endpoint = self.chosen_route()
        pictures = await asyncio.gather(*(self.ctx.vision.load(reference, call) for reference in references))
        question = Question(
            (prompt or "").strip() or DEFAULT_QUESTION,
            region,
            self.config.max_tokens,
            "off" if self.config.disable_thinking else None,
        )
        try:
            answer = await self.ctx.vision.ask(
                pictures, question, route=call.route, endpoint=endpoint, timeout=_TIMEOUT_SECONDS
            )
        except VisionError as error:
            raise ToolError(
                f"{_headline(error)} {error.message}", error.fix, code=error.code, setting=error.setting
            ) from error
        listing = "".join(f"{number}. {picture.name}\n" for number, picture in enumerate(pictures, 1))
        head = f"Images in order:\n{listing}\n" if len(pictures) > 1 else ""
        return Output((Text(head + for_model(answer)),), answer.to_json())

    def endpoint_name(self) -> str | None:
        with suppress(ServiceError):
            return str(route) if (route := self.chosen_route()) else None
        return None

    def chosen_route(self) -> Route | None:
        """The plugin's own endpoint, if the user chose it by a setting or by storing its key."""
        config, credentials = self.config, self.ctx.get("credentials")
        has_key = credentials is not None and credentials.get(config.api_key_env) is not None
        if not has_key and not _ENDPOINT_FIELDS & config.model_fields_set:
            return None
        key = config.api_key_env if has_key else None
        provider = Provider(self.ctx.id, "openai-completions", config.vision_base_url, api_key_env=key)
        if not has_key and not provider.is_loopback:
            command = self.ctx.selection.command("credentials", "set", config.api_key_env)
            raise ToolError("Vision API is not configured.", f"run `{command}`")
        return Route(provider, Model(config.vision_model, sees=True))


def _listed(image: str | list[str] | None) -> list[str]:
    """This parameter takes text too, so `tools` leaves a list that was sent as JSON text undecoded."""
    if not isinstance(image, str):
        return image or []
    try:
        return TypeAdapter(list[str]).validate_json(image)
    except ValidationError:
        return [image]


def _headline(error: VisionError) -> str:
    if error.code == "NO_VISION_ROUTE":
        return "Vision API is not configured."
    if error.code == "EMPTY_RESPONSE":
        return "Vision API returned an empty message:"
    if error.code == "TRUNCATED":
        return "Vision API returned an empty message (finish_reason=length):"
    return f"Vision API {error.status or 'failed'}:"


def apply(ctx: Context, config: Config) -> None:
    plugin = Pathify(ctx, config)
    ctx.tools.register(plugin.analyze_image, read_only=True, timeout=_TIMEOUT_SECONDS + 40)
    ctx.tools.restrict(plugin.refusal)
    ctx.on("vision/endpoint", plugin.endpoint_name)
    ctx.on("vision/chosen-route", plugin.chosen_route)

    def with_attachments(ctx: Context) -> None:
        def label(image: Image, number: int, route: Route) -> str:
            return f"{PATH_LABEL}{ctx.attachments.path(image.attachment.id)}"

        ctx.on("agent/admit-image", plugin.admits)
        ctx.on("agent/label-image", label, order=1)  # After a number, since a path may hold spaces.

    ctx.inject(["attachments"], with_attachments)
    explain_tools(ctx, "tool:analyze-image", _PROMPT, order=118)
