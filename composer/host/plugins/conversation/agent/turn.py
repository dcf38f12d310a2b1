"""One turn: ask the model, run the tools that it calls, and log each step and how it all ended."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from composer import ComposerError, Context
from composer.host.plugins.conversation.agent.config import Config
from composer.host.plugins.conversation.agent.refused_images import (
    REFUSAL_CODES,
    Refusals,
    RefusalSearch,
    count_earlier,
    limit_note,
)
from composer.host.plugins.conversation.agent.request import build_request
from composer.host.transcripts.turns import ending_for, is_open
from composer.services.agent import Agent, Progress, Turn, UnsavedAnswerError
from composer.services.errors import Setting
from composer.services.llm import Llm, LlmError, Reply, Request, Retry, Route, Usage
from composer.services.messages import Ending, Message, Text, ToolCall, ToolResult, numbered_images
from composer.services.sessions import SessionError, Sessions
from composer.services.tools import Call

_MOST_RECOVERIES = 8
"""How often one step is sent again in another form, such as shorter or without an image."""


@dataclass
class RunningTurn:
    ctx: Context
    agent: Agent
    config: Config
    session_id: str
    report: Callable[[Progress], object]
    replaces_from: int | None = None
    """Where an earlier answer begins. It is erased only once this turn has something to put in its place."""
    _usage: Usage = field(default_factory=Usage)
    _calls: list[tuple[ToolCall, ToolResult]] = field(default_factory=list)
    _route: Route | None = None
    _said: str = ""
    """The longest text that an attempt at the present step has delivered."""
    _refused: set[int] = field(default_factory=set)
    """The images that were found to be refused, until a message of the log records them."""
    _notices: list[str] = field(default_factory=list)
    """Those of the present step, until a message of the log records them."""

    def add_notice(self, text: str, usage: Usage) -> None:
        self._usage += usage
        if text not in self._notices:
            self._notices.append(text)

    async def run(self, question: Message | None = None) -> Turn:
        """Answer the question, or without one the log as it stands."""
        try:
            if question:
                await self._log(question)
            return await self._take_steps()
        except asyncio.CancelledError:
            await self._close(Ending("stopped"))
            raise
        except Exception as error:
            if isinstance(error, LlmError):
                self._said = max(error.partial, self._said, key=len)
            await self._close(ending_for(error))
            raise

    async def _take_steps(self) -> Turn:
        for _ in range(self.config.max_steps):
            route, reply = await self._ask()
            self._usage += reply.usage
            message = self._with_findings(replace(reply.message, input_tokens=reply.usage.input_tokens))
            self._said, self._refused, self._notices = "", set(), []
            if not message.tool_calls:
                return await self._finish(message)
            await self._log(message)
            await self._run_tools(message.tool_calls, route)
        raise SessionError(
            f"the model had no answer after {self.config.max_steps} steps",
            "ask it to go on, or raise agent.maxSteps",
            code="STEP_LIMIT",
            setting=Setting(self.ctx.id, ("maxSteps",)),
        )

    async def _finish(self, answer: Message) -> Turn:
        turn = Turn(self.session_id, answer.text, tuple(self._calls), self._usage)
        try:
            await self._log(answer)
        except SessionError as error:
            self._said = answer.text
            raise UnsavedAnswerError(turn, error) from error
        return turn

    async def _close(self, ending: Ending) -> None:
        """Log why the turn ends here, with the words so far. If the store has failed, that error says it."""
        content = (Text(self._said),) if self._said.strip() else ()
        if self.replaces_from is not None and not content:
            return
        route = str(self._route) if self._route else None
        with suppress(ComposerError):
            if is_open(await self._messages()):  # A stop may come just as the answer is being logged.
                await self._log(self._with_findings(Message("assistant", content, route, ending=ending)))

    def _with_findings(self, message: Message) -> Message:
        return replace(message, withheld=tuple(sorted(self._refused)), notices=tuple(self._notices))

    async def _ask(self) -> tuple[Route, Reply]:
        log = await self._messages()
        recoveries = 0
        while True:
            async with self.ctx.hold_reloads():
                llm: Llm = await self.ctx.need("llm")
                self._route = route = await llm.refreshed(await self.agent.route(self.session_id))
                refused = await self._refused_labels(route, log)
                request = await build_request(self.ctx, route, log, self.session_id, refused)
                try:
                    return route, await self._stream(llm, route, request)
                except LlmError as error:
                    if recoveries == _MOST_RECOVERIES or not await self._recover(error, route, request, log):
                        raise
                    recoveries += 1

    async def _stream(self, llm: Llm, route: Route, request: Request) -> Reply:
        reply = None
        attempts: list[list[str]] = [[]]
        try:
            async for event in llm.stream(route, request):
                if isinstance(event, Reply):
                    reply = event
                    continue
                if isinstance(event, Retry):
                    attempts.append([])
                elif event.kind == "text":
                    attempts[-1].append(event.text)
                self.report(event)
        finally:
            self._said = max([self._said, *map("".join, attempts)], key=len)
        assert reply
        return reply

    async def _recover(self, error: LlmError, route: Route, request: Request, log: Sequence[Message]) -> bool:
        """Whether the request will be different when it is built again."""
        if error.code == "TOOLS_UNSUPPORTED":
            return route.takes_tools  # `llm` remembers the refusal.
        if error.code == "CONTEXT_WINDOW_EXCEEDED":
            return bool(await self.ctx.serial("agent/context-full", error, request, route, self.session_id))
        return error.code in REFUSAL_CODES and route.sees and await self._leave_out_images(error, route, log)

    async def _leave_out_images(self, error: LlmError, route: Route, log: Sequence[Message]) -> bool:
        """Find out whether images caused the error. True if the turn can go on without them."""
        before = await self._refused_labels(route, log)
        sent = {number: image for number, image in enumerate(numbered_images(log), 1) if number not in before}
        search = RefusalSearch(await self.ctx.need("llm"), route)
        found = await search.examine(sent)
        self._usage += search.usage
        self._refused |= found.numbers
        if found.limit:
            await (await self.ctx.need("sessions")).add_note(
                self.session_id, limit_note(route), str(found.limit)
            )
            limit = f"{route} takes no more than {found.limit} of the images at once"
            self.add_notice(f"{limit}, so it is sent only the latest.", Usage())
        more = (await self._refused_labels(route, log)).keys() - before
        if not more or max(more) > count_earlier(log):  # A question makes no sense without its own image.
            return False
        self.report(Retry(f"{error.message}; leaving out {len(more)} of the images", 0))
        return True

    async def _refused_labels(self, route: Route, log: Sequence[Message]) -> dict[int, str]:
        if not route.sees:
            return {}
        refusals = await Refusals.load(await self.ctx.need("sessions"), self.session_id, route, log)
        refusals.numbers |= self._refused
        return refusals.labels(log)

    async def _run_tools(self, calls: list[ToolCall], route: Route) -> None:
        slots = asyncio.Semaphore(self.config.max_parallel_tools)

        async def run(call: ToolCall) -> tuple[ToolCall, ToolResult]:
            async with slots, self.ctx.hold_reloads():
                if tools := self.ctx.get("tools"):
                    caller = Call(route, self.session_id, call.id)
                    result = await tools.call(call.name, call.arguments, caller)
                else:
                    result = ToolResult(call.id, call.name, (Text("no tools are available"),), is_error=True)
            await self._log(Message("tool", (result,)))
            return call, result

        tasks = [asyncio.create_task(run(call)) for call in calls]
        try:
            self._calls += await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=1)

    async def _messages(self) -> Sequence[Message]:
        sessions: Sessions = await self.ctx.need("sessions")
        return (await sessions.messages(self.session_id))[: self.replaces_from]

    async def _log(self, message: Message) -> None:
        sessions: Sessions = await self.ctx.need("sessions")
        index, self.replaces_from = self.replaces_from, None
        if index is None:
            await sessions.append(self.session_id, message)
        else:
            await sessions.replace_from(self.session_id, index, [message])
        self.report(message)
