"""Provides `vision`: routing, failover, deadlines and image preparation, for every tool that reads images."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from pydantic import BaseModel, Field

from composer import Context, Registry, Undo, per_consumer
from composer.diagnostics import install_command
from composer.host.images.cache import Cache
from composer.host.plugins.sight.vision import loading, probing, routing
from composer.host.plugins.sight.vision.asking import Attempt, ask_model, ask_reader
from composer.host.tooling.failover import time_shares
from composer.host.tooling.routes import active_route, default_route
from composer.host.tooling.seeing import for_model
from composer.host.wire.http.urls import origin
from composer.services.attachments import Attachment
from composer.services.llm import Llm, LlmError, Route
from composer.services.tools import Call
from composer.services.vision import Answer, Candidate, Picture, Question, TextReader, VisionError

optional = ["llm", "defaultModel", "fs", "http", "sessions", "attachments"]
provides = ["vision"]

_READER_SHARE = 1 / 6  # Of the time, kept for a text reader in case no model answers.


class Config(BaseModel, title="Vision routes"):
    cross_api: bool | None = Field(
        None,
        description="Whether images may go to providers other than the session's. Unset, they may, except "
        "that a session on this machine keeps them on this machine.",
    )
    max_bytes: int = Field(32 * 2**20, gt=0, description="The size of the largest image that is read.")
    cache_size: int = Field(256, ge=0, description="How many answers are kept in memory.")


@dataclass(frozen=True)
class VisionRouter:
    ctx: Context
    consumer: Context
    """The plugin that this view was handed to."""
    config: Config
    answers: Cache[Answer]
    readers: Registry[TextReader]

    @per_consumer
    def bind(self, ctx: Context) -> VisionRouter:
        return replace(self, consumer=ctx)

    def register(self, reader: TextReader) -> Undo:
        return self.readers.add(self.consumer, reader)

    async def load(
        self,
        reference: str,
        call: Call | None = None,
        *,
        max_bytes: int | None = None,
        https_only: bool = False,
    ) -> Picture:
        limit = min(max_bytes or self.config.max_bytes, self.config.max_bytes)
        return await loading.load(self.ctx, reference, call or Call(), limit, https_only)

    async def candidates(self, route: Route | None = None) -> list[Candidate]:
        llm, active = await self.ctx.need("llm"), await active_route(self.ctx, route)
        default = await default_route(self.ctx) if route else active
        models = await routing.candidates(llm, active, default, self.config.cross_api)
        return [*models, *(Candidate("ocr", reader) for reader in self.readers)]

    async def ask(
        self,
        pictures: Sequence[Picture],
        question: Question,
        *,
        route: Route | None = None,
        endpoint: Route | None = None,
        timeout: float = 120,
    ) -> Answer:
        async def cached(attempt: Attempt) -> Answer:
            by = attempt.by
            # A reader does not look at the question, so its answer serves for any.
            asked = question.box if by.via == "ocr" else replace(question, region=question.box)
            key = (tuple(picture.digest for picture in pictures), asked, by.route)
            return await self.answers.get(key, partial(self._request, pictures, question, attempt))

        return await self._first_answer(route, endpoint, timeout, cached)

    async def describe(self, attachment: Attachment, *, route: Route | None = None) -> str:
        data = await (await self.ctx.need("attachments")).read(attachment.id)
        picture = await asyncio.to_thread(loading.identify, data, "session", attachment.name or "the image")
        # Someone who chose a vision model for a tool does not expect pictures to go to another.
        endpoint = await self.ctx.serial("vision/chosen-route")
        question = Question(max_tokens=2048, reasoning_effort="off")
        return for_model(await self.ask([picture], question, route=route, endpoint=endpoint))

    async def probe(self, route: Route | None = None, *, timeout: float = 90) -> Answer:
        probe = probing.Probe.at_random()

        async def checked(attempt: Attempt) -> Answer:
            as_word = attempt.by.via == "ocr"
            picture = await asyncio.to_thread(probe.picture, as_word=as_word)
            answer = await self._request([picture], probing.QUESTION, attempt._replace(retries=0))
            probe.check(answer.text, as_word=as_word)
            return answer

        return await self._first_answer(route, None, timeout, checked)

    async def _first_answer(
        self,
        route: Route | None,
        endpoint: Route | None,
        timeout: float,
        ask: Callable[[Attempt], Awaitable[Answer]],
    ) -> Answer:
        deadline = time.monotonic() + timeout
        found = [await self._allowed(endpoint, route)] if endpoint else await self.candidates(route)
        models = sum(by.via != "ocr" for by in found)
        reserve = timeout * _READER_SHARE if models < len(found) else 0
        shares = time_shares(models, deadline - reserve - time.monotonic())
        attempts: list[str] = []
        failures: list[LlmError | VisionError] = []
        parts: list[Answer] = []
        for number, by in enumerate(found, 1):
            seconds = next(shares, deadline - time.monotonic())
            try:
                async with asyncio.timeout(seconds):
                    # While another model waits, trying that is better than trying this one again.
                    answer = await ask(Attempt(by, 0 if number < models else None, parts.append))
                return replace(answer, by=by, attempts=tuple(attempts))
            except TimeoutError:
                failures.append(LlmError(f"no answer within {seconds:.3g} s", code="TIMEOUT"))
            except (LlmError, VisionError) as error:
                failures.append(error)
            attempts.append(f"{by.route}: {failures[-1].message}")
            if number == models and parts:  # No model saw it all, but one saw some of it.
                return replace(max(parts, key=lambda part: len(part.text)), attempts=tuple(attempts))
        if not models:
            raise await self._no_route(await active_route(self.ctx, route), attempts, failures)
        last = failures[models - 1]  # Why no model answered says more than that a reader found no text.
        overall = VisionError("; ".join(attempts), last.fix, code=last.code, setting=last.setting)
        overall.status = last.status
        raise overall

    async def _allowed(self, endpoint: Route, route: Route | None) -> Candidate:
        if self.config.cross_api is False:
            own, setting = (await active_route(self.ctx, route)).provider, f"{self.ctx.id}.crossApi"
            if origin(endpoint.provider.base_url) != origin(own.base_url):
                message = (
                    f'{setting} is false, and {endpoint} is not on the server of the provider "{own.id}"'
                )
                unset = self.ctx.selection.command("unset", setting)
                fix = f"clear the plugin's own endpoint, or run `{unset}`"
                raise VisionError(message, fix, code="CROSS_API")
        return Candidate("endpoint", endpoint)

    async def _request(self, pictures: Sequence[Picture], question: Question, attempt: Attempt) -> Answer:
        if isinstance(attempt.by.route, Route):
            return await ask_model(await self.ctx.need("llm"), pictures, question, attempt)
        return await ask_reader(pictures, question, attempt.by)

    async def _no_route(
        self, active: Route, attempts: list[str], failures: list[LlmError | VisionError]
    ) -> VisionError:
        """There is no model to ask. `attempts` and `failures` are those of the readers."""
        llm: Llm = await self.ctx.need("llm")
        command = self.ctx.selection.command
        message = f"{active} has no image input, and no vision model was found on that API or the deployment default"
        fix = f"add a model that sees with `{command('setup')}`"
        if active.provider.api_key_env and not llm.key_info(active.provider):
            message, fix = f"no vision model is connected: {active} has no key", llm.key_fix(active.provider)
        elif await routing.candidates(llm, active, None, cross_api=True):
            allow = command("set", f"{self.ctx.id}.crossApi=true")
            fix = f"another provider has one; to send it this session's images, run `{allow}`"
        elif fault := await _listing_fault(llm, active):
            message, fix = f"no vision model was found: {fault.message}", fault.fix or fix
        if not failures:
            fix += f"; or, to have the text in images read on this machine, run `{install_command('ocr')}`"
        elif failures[-1].fix:
            fix += f"; or {failures[-1].fix}"
        return VisionError("; ".join([message, *attempts]), fix, code="NO_VISION_ROUTE")


async def _listing_fault(llm: Llm, route: Route) -> LlmError | None:
    try:
        await llm.models(route.provider)
    except LlmError as error:
        return None if error.code == "NOT_FOUND" else error
    return None


def apply(ctx: Context, config: Config) -> None:
    ctx.provide("vision", VisionRouter(ctx, ctx, config, Cache(config.cache_size), Registry("text reader")))
