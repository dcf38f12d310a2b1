"""The `headless` app: answer one task on stdout, and exit."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from composer import ComposerError, Context, in_daemon_thread
from composer.diagnostics import absolute, printable
from composer.host.files.reading import read_file
from composer.services.agent import Agent, Progress, Turn, UnsavedAnswerError
from composer.services.attachments import Attachments
from composer.services.errors import ServiceError
from composer.services.llm import Delta, LlmError, Retry
from composer.services.messages import Image, Message, ToolCall, ToolResult
from composer.services.sessions import SessionError, Sessions

optional = ["agent", "sessions", "attachments", "llm"]
provides = ["app"]

MAX_TASK_BYTES = 16 * 2**20


def _parser() -> ArgumentParser:
    parser = ArgumentParser("composer headless", description="Answer one task, with the profile's tools.")
    parser.add_argument("task", nargs="*", help="what to do; read from stdin if absent, or in the place of -")
    parser.add_argument("--image", action="append", default=[], metavar="FILE", help="attach it; repeatable")
    parser.add_argument("--model", metavar="PROVIDER/MODEL", help="this session's model")
    parser.add_argument("--resume", metavar="ID", help="go on with an earlier session")
    parser.add_argument("--json", action="store_true", help="print {answer, sessionId, toolCalls, usage}")
    return parser


@dataclass(frozen=True)
class Headless:
    ctx: Context

    async def run(self, args: list[str]) -> int:
        parser = _parser()
        options = parser.parse_intermixed_args(args)
        words = options.task or ([] if sys.stdin is None or sys.stdin.isatty() else ["-"])
        task = " ".join(
            [await in_daemon_thread(_read_stdin) if word == "-" else word for word in words]
        ).strip()
        if not task and not options.image:
            parser.error("give a task, as an argument or on stdin")
        images = [await self._attach(name) for name in options.image]
        # Bytes of an argument that are not text arrive as lone surrogates, which no provider takes.
        message = Message.user(*images, *([task.encode(errors="replace").decode()] if task else []))
        agent: Agent = await self.ctx.need("agent")
        display = _Display(streams=sys.stdout.isatty() and not options.json)
        session_id = await self._session(options)
        try:
            turn = await agent.run(session_id, message, display.show)
        except UnsavedAnswerError as error:
            _print_answer(error.turn, options, display)
            raise
        except ServiceError as error:
            partial = error.partial if isinstance(error, LlmError) else ""
            failure = {"error": error.message, "code": error.code, "partial": partial}
            if options.json:
                print(json.dumps({**failure, "sessionId": session_id}, ensure_ascii=False), flush=True)
            elif error.code == "TRUNCATED" and partial and not display.streams:
                print(partial, flush=True)
            if display.logged:
                display.note(f"to go on: --resume {session_id}", always=True)
            elif options.resume is None and not options.json:  # It is empty, and nobody was told its id.
                with suppress(SessionError):
                    await (await self.ctx.need("sessions")).delete(session_id)
            raise
        finally:
            display.end_line()
        _print_answer(turn, options, display)
        display.note(f"to go on: --resume {session_id}")
        return 0

    async def _attach(self, name: str) -> Image:
        attachments: Attachments = await self.ctx.need("attachments")
        path = absolute(name)
        try:
            return Image(await attachments.stage(read_file(path, attachments.max_bytes), path.name))
        except ServiceError as error:
            raise ComposerError(f'cannot attach "{name}": {error.message}', fix=error.fix) from error

    async def _session(self, options: Namespace) -> str:
        sessions: Sessions = await self.ctx.need("sessions")
        # An empty value, as from a script's unset variable, is an error and not an absent option.
        model = (
            None if options.model is None else str(await (await self.ctx.need("llm")).route(options.model))
        )
        session = await (
            sessions.create(model=model) if options.resume is None else sessions.get(options.resume)
        )
        if model and session.model != model:
            await sessions.set_model(session.id, model)
        return session.id


class _Display:
    """On a terminal, the answer as it arrives and the tools' progress. In a pipe, only retries and notices."""

    def __init__(self, streams: bool) -> None:
        self.streams = streams
        self.logged = False
        """Whether the task is in the session."""
        self._midline = False

    def show(self, progress: Progress) -> None:
        if isinstance(progress, Delta):
            if self.streams and progress.kind == "text" and progress.text:
                print(printable(progress.text.replace("\t", "    ")), end="", flush=True)
                self._midline = not progress.text.endswith("\n")
        elif isinstance(progress, Retry):
            self.note(f"{progress.reason}; trying again in {progress.delay:.1f} s", always=True)
        elif isinstance(progress, Message):
            self.logged = True
            for notice in progress.notices:
                self.note(notice, always=True)
            for block in progress.content:
                if isinstance(block, ToolCall):
                    self.note(f"> {block.name} {block.arguments[:160]}")
                elif isinstance(block, ToolResult):
                    link = isinstance(block.value, dict) and block.value.get("link")
                    outcome = f"failed: {block.text[:300]}" if block.is_error else link or "done"
                    self.note(f"< {block.name} {outcome}")

    def note(self, text: str, always: bool = False) -> None:
        if always or sys.stderr.isatty():
            self.end_line()
            print(printable(text.replace("\n", " ")), file=sys.stderr)

    def end_line(self) -> None:
        if self._midline:
            print(flush=True)
            self._midline = False


def _print_answer(turn: Turn, options: Namespace, display: _Display) -> None:
    if options.json:
        print(json.dumps(_summary(turn), ensure_ascii=False), flush=True)
    elif not display.streams:
        print(turn.answer, flush=True)


def _read_stdin() -> str:
    # Not through `sys.stdin`, whose lock this thread would still hold at exit after a Ctrl-C.
    with open(sys.stdin.fileno(), "rb", closefd=False) as stream:
        data = stream.read(MAX_TASK_BYTES + 1)
    if len(data) > MAX_TASK_BYTES:
        raise ComposerError(f"the task is longer than the limit of {MAX_TASK_BYTES >> 20} MiB")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ComposerError("the task on stdin is not UTF-8", fix="attach a picture with --image") from None


def _summary(turn: Turn) -> dict[str, Any]:
    calls = [
        {"name": call.name, "arguments": _parsed(call), "result": result.text, "isError": result.is_error}
        for call, result in turn.tool_calls
    ]
    usage = {"inputTokens": turn.usage.input_tokens, "outputTokens": turn.usage.output_tokens}
    return {"answer": turn.answer, "sessionId": turn.session_id, "toolCalls": calls, "usage": usage}


def _parsed(call: ToolCall) -> Any:
    return call.arguments if (value := call.parsed()) is None else value


def apply(ctx: Context) -> None:
    ctx.provide("app", Headless(ctx))
