"""Provides `tools`: turns functions into tools, decides who is offered them, and runs them."""

from __future__ import annotations

import asyncio
import inspect
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pydantic import BaseModel, Field
from pydantic_core import to_jsonable_python

from composer import (
    ComposerError,
    Context,
    Registry,
    Undo,
    awaited,
    describe_error,
    in_daemon_thread,
    is_cancelling,
    per_consumer,
)
from composer.diagnostics import suggest
from composer.host.plugins.tools.tools.parameters import SchemaParameters, SignatureParameters
from composer.host.plugins.tools.tools.policy import Rule, any_matches
from composer.host.tooling.arguments import read_arguments
from composer.services.errors import ServiceError
from composer.services.llm import Route, ToolSpec
from composer.services.messages import Text, ToolResult
from composer.services.tools import Call, Output, Reason, Tool, ToolError

provides = ["tools"]

Refusal = Callable[[Tool, Route | None], Reason | None]


class Config(BaseModel, title="Tools"):
    timeout_ms: int = Field(
        120_000, gt=0, description="How long a tool may run, unless it sets its own limit."
    )
    max_result_chars: int = Field(200_000, gt=0, description="Longer text from a tool is cut, with a note.")
    allow: list[str | Rule] | None = Field(
        None, description="If set, only the tools that match one of these patterns are offered."
    )
    deny: list[str | Rule] = Field([], description="The tools that match one of these patterns are withheld.")


@dataclass(frozen=True, eq=False)
class FunctionTool:
    name: str
    description: str
    parameters: SignatureParameters | SchemaParameters
    owner: Context
    when: Callable[[Route | None], bool] | None
    timeout: float | None
    read_only: bool
    open_world: bool

    @property
    def plugin(self) -> str:
        return self.owner.id

    @property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, self.parameters.schema)

    async def run(self, arguments: str | Mapping[str, Any], call: Call) -> Any:
        bound = self.parameters.bind(read_arguments(self.name, arguments, self.parameters.schema), call)
        result = bound() if inspect.iscoroutinefunction(bound) else await in_daemon_thread(bound)
        return await awaited(result)


@dataclass(frozen=True)
class Toolbox:
    ctx: Context
    consumer: Context
    """The plugin that this view was handed to."""
    config: Config
    tools: Registry[FunctionTool]
    refusals: Registry[Refusal]

    @per_consumer
    def bind(self, ctx: Context) -> Toolbox:
        return replace(self, consumer=ctx)

    def register(
        self,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        description: str | None = None,
        schema: Mapping[str, Any] | None = None,
        read_only: bool = False,
        open_world: bool = True,
        when: Callable[[Route | None], bool] | None = None,
        timeout: float | None = None,
        order: float = 0,
        shadows: bool = False,
    ) -> Undo:
        name = name or getattr(function, "__name__", "")
        if not name or not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
            fix = "pass name=, of at most 64 ASCII letters, digits, `_` and `-`"
            raise ComposerError(f'providers do not accept the tool name "{name}"', fix=fix)
        if schema is not None and schema.get("type", "object") != "object":
            fix = 'write {"type": "object", "properties": {...}}'
            raise ComposerError(f'the schema of the tool "{name}" describes no object', fix=fix)
        parameters = (
            SignatureParameters(name, function)
            if schema is None
            else SchemaParameters(name, function, schema)
        )
        description = description or inspect.getdoc(function) or ""
        tool = FunctionTool(
            name, description, parameters, self.consumer, when, timeout, read_only, open_world
        )
        return self.tools.add(self.consumer, tool, name, order=order, shadows=shadows)

    def restrict(self, refusal: Refusal) -> Undo:
        return self.refusals.add(self.consumer, refusal)

    def offered(self, route: Route | None = None) -> list[Tool]:
        existing = self.tools.values(partial(_exists, route))
        return [tool for tool in existing if not self._refusal(tool, route) and self._has_schema(tool)]

    async def call(
        self, name: str, arguments: str | Mapping[str, Any], call: Call | None = None
    ) -> ToolResult:
        call = call or Call()
        try:
            async with self.ctx.hold_reloads():
                output = _as_output(await self._current()._run(name, arguments, call))
        except ServiceError as error:
            setting = list(error.setting) if error.setting else None
            value = {"error": error.message, "fix": error.fix, "code": error.code, "setting": setting}
            output = _as_output(Output((Text(str(error)),), value, is_error=True))
        except Exception as error:
            self.ctx.logger.debug("the tool %s raised", name, exc_info=True)
            output = Output((Text(f"{name} failed: {describe_error(error)}"),), is_error=True)
        content = tuple(self._cut(block) if isinstance(block, Text) else block for block in output.content)
        return ToolResult(call.id, name, content, output.is_error, output.value)

    def _current(self) -> Toolbox:
        """This row may have restarted while the call waited, and the tools are then registered with the new one."""
        current = self.ctx.get("tools")
        return current if isinstance(current, Toolbox) else self

    async def _run(self, name: str, arguments: str | Mapping[str, Any], call: Call) -> Any:
        tool = self.tools.get(name, partial(_exists, call.route))
        if tool is None:
            names = [tool.name for tool in self.offered(call.route)]
            raise ToolError(f'there is no tool "{name}"', suggest(name, names))
        if refusal := self._refusal(tool, call.route):
            raise ToolError(refusal() if callable(refusal) else refusal)
        seconds = tool.timeout or self.config.timeout_ms / 1000
        try:
            async with asyncio.timeout(seconds) as limit:
                return await tool.run(arguments, call)
        except TimeoutError:
            if not limit.expired():
                raise
            raise ToolError(f"{name} ran past its limit of {seconds:g} s") from None
        except asyncio.CancelledError:
            if is_cancelling():
                raise
            raise ToolError(f"{name} was waiting for something that was cancelled") from None
        except SystemExit as stop:
            raise ToolError(f"{name} tried to exit with {stop.code}") from None
        except Exception as error:
            # A reload waits for a running tool, but not for ever.
            withdrawn = self.tools.get(name, partial(_exists, call.route)) is not tool
            if withdrawn and not isinstance(error, ServiceError):
                message = f'{name} was interrupted, because row "{tool.plugin}" stopped'
                raise ToolError(message, "call it again") from error
            raise

    def _refusal(self, tool: Tool, route: Route | None) -> Reason | None:
        if any_matches(self.config.deny, tool.name, route):
            return f"{tool.name} is switched off by {self.ctx.id}.deny"
        if self.config.allow is not None and not any_matches(self.config.allow, tool.name, route):
            return f"{tool.name} is not among the tools of {self.ctx.id}.allow"
        try:
            reasons = (refuse(tool, route) for refuse in reversed(self.refusals.values()))
            return next(filter(None, reasons), None)
        except Exception as error:  # The rule may have been meant to withhold it.
            reason = f"{tool.name} is withheld: a function given to `restrict` raised {describe_error(error)}"
            self.ctx.logger.error("%s", reason)
            return reason

    def _has_schema(self, tool: FunctionTool) -> bool:
        """One tool whose parameters have no JSON Schema must not take the others down."""
        try:
            return bool(tool.spec)
        except Exception as error:
            why = describe_error(error).partition("\n")[0]
            self.ctx.logger.error('the tool %s of row "%s" is left out: %s', tool.name, tool.plugin, why)
            return False

    def _cut(self, block: Text) -> Text:
        limit = self.config.max_result_chars
        # Text from file names may hold lone surrogates, which no JSON body or database takes.
        text = block.text[:limit].encode(errors="replace").decode()
        return Text(text if len(block.text) <= limit else f"{text}\n[cut at {limit:,} characters]")


def _exists(route: Route | None, tool: FunctionTool) -> bool:
    """One `when` that fails, such as one that expects a route, must not take the other tools down."""
    try:
        return tool.when is None or tool.when(route)
    except Exception as error:
        tool.owner.logger.error(
            "the tool %s is left out: its `when` raised %s", tool.name, describe_error(error)
        )
        return False


def _as_output(result: Any) -> Output:
    if isinstance(result, Output):
        return Output(
            result.content,
            to_jsonable_python(result.value, fallback=str, inf_nan_mode="null"),
            result.is_error,
        )
    if isinstance(result, str) or result is None:
        return Output((Text("done" if result is None else result),))
    value = to_jsonable_python(result, fallback=str, inf_nan_mode="null")
    return Output((Text(json.dumps(value, ensure_ascii=False)),), value)


def apply(ctx: Context, config: Config) -> None:
    changed = partial(ctx.emit, "tools/change")
    ctx.provide("tools", Toolbox(ctx, ctx, config, Registry("tool", changed), Registry(on_change=changed)))
