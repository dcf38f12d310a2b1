"""The `mcp` app: serves the profile's tools over stdio, with the official SDK."""

from __future__ import annotations

import asyncio
import os
import sys
from argparse import ArgumentParser
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, redirect_stdout
from itertools import count
from typing import Any, TextIO

from composer import Context, __version__, in_daemon_thread
from composer.diagnostics import require_extra
from composer.services.llm import ImageLimits
from composer.services.messages import Image, Pixels, Text, ToolResult

inject = ["loader"]
optional = ["tools", "attachments"]
provides = ["app"]

PROGRESS_SECONDS = 10


class McpApp:
    """A client's model is unknown, so tools get no route: it is offered what a text-only model would be."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._announced: list[Any] = []
        self._will_announce = False
        self._legacy_session: Any = None
        """The session of a client from before 2026, which gets notifications without subscribing."""

    async def run(self, args: list[str]) -> int:
        ArgumentParser("composer mcp", description="Serve the profile's tools over stdio.").parse_args(args)
        require_extra("mcp", "mcp", "serving tools over MCP")
        from anyio import BrokenResourceError, wrap_file
        from mcp import types
        from mcp.server.lowlevel import NotificationOptions, Server
        from mcp.server.stdio import stdio_server
        from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler

        self._bus = InMemorySubscriptionBus()
        server = Server(
            "composer",
            version=__version__,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_subscriptions_listen=ListenHandler(self._bus),
        )
        server.add_notification_handler(
            "notifications/initialized", types.NotificationParams, self._initialized
        )
        options = server.create_initialization_options(NotificationOptions(tools_changed=True))
        self._announced = self._listing()
        for event in ("tools/change", "loader/change"):
            self._ctx.on(event, self._plan_announcement)
        lines: Any = _stdin_lines()
        try:
            with _stdout_taken() as wire:
                async with stdio_server(stdin=lines, stdout=wrap_file(wire)) as (reader, writer):
                    await server.run(reader, writer, options)
        except* (ConnectionError, BrokenResourceError):
            pass  # The client has gone, which is how a session ends.
        return 0

    def _listing(self) -> list[Any]:
        from mcp import types

        service = self._ctx.get("tools")
        return [
            types.Tool(
                name=tool.name,
                description=tool.spec.description,
                input_schema=tool.spec.parameters,
                annotations=types.ToolAnnotations(
                    read_only_hint=tool.read_only, open_world_hint=tool.open_world
                ),
            )
            for tool in (service.offered() if service else ())
        ]

    async def _initialized(self, request: Any, params: Any) -> None:
        self._legacy_session = request.session

    def _plan_announcement(self, *_: object) -> None:
        """Each tool that comes or goes is an event, and one look at the list serves for them all."""
        if not self._will_announce:
            self._will_announce = True
            self._ctx.spawn(self._announce(), critical=False)

    async def _announce(self) -> None:
        from mcp.server.subscriptions import ToolsListChanged

        await self._ctx.loader.settled()
        self._will_announce = False
        if (listing := self._listing()) != self._announced:
            self._announced = listing
            await self._bus.publish(ToolsListChanged())
            if self._legacy_session:
                await self._legacy_session.send_tool_list_changed()

    async def _list_tools(self, request: Any, params: Any) -> Any:
        from mcp import types

        await self._ctx.loader.settled()
        return types.ListToolsResult(tools=self._listing())

    async def _call_tool(self, request: Any, params: Any) -> Any:
        from mcp import types

        progress = self._ctx.spawn(_report_progress(request.session), critical=False)
        try:
            async with self._ctx.hold_reloads():
                tools = await self._ctx.need("tools")
                result: ToolResult = await tools.call(params.name, params.arguments or {})
                content = [part for block in result.content for part in await self._content(block)]
        finally:
            progress.cancel()
        return types.CallToolResult(content=content, is_error=result.is_error)

    async def _content(self, block: Text | Image | Pixels) -> list[Any]:
        from mcp import types

        if isinstance(block, Text):
            return [types.TextContent(text=block.text)]
        if isinstance(block, Pixels):
            return [types.ImageContent(data=block.base64, mime_type=block.media_type)]
        if block.display_only:
            return []  # Clients hand images to their model. The text links to the file.
        from composer.host.images.prepare import prepare

        data = await (await self._ctx.need("attachments")).read(block.attachment.id)
        copy = await in_daemon_thread(lambda: prepare(data, ImageLimits()))
        return [part for inner in copy.blocks() for part in await self._content(inner)]


async def _report_progress(session: Any) -> None:
    """Many clients give up on a call after a minute, unless they hear that it is still running."""
    for seconds in count(PROGRESS_SECONDS, PROGRESS_SECONDS):
        await asyncio.sleep(PROGRESS_SECONDS)
        await session.report_progress(seconds, message=f"still working after {seconds:g} s")


async def _stdin_lines() -> AsyncIterator[str]:
    """The SDK's own reader cannot be cancelled, so a signal would not unload until the client wrote again."""
    stream = open(os.dup(0), encoding="utf-8", errors="replace")  # noqa: SIM115 - a thread may be reading it
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)  # A tool's subprocess must not take the client's messages.
    while line := await in_daemon_thread(stream.readline):
        yield line


@contextmanager
def _stdout_taken() -> Iterator[TextIO]:
    """Keep stdout for the protocol. The SDK would leave its copy open, which is noisy once a client has gone."""
    with open(os.dup(1), "w", encoding="utf-8", newline="\n") as wire, redirect_stdout(sys.stderr):
        os.dup2(2, 1)  # What a tool's subprocess prints must not reach the client.
        try:
            yield wire
        finally:
            os.dup2(wire.fileno(), 1)


def apply(ctx: Context) -> None:
    ctx.provide("app", McpApp(ctx))
