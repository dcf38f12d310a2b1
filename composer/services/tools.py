"""`tools`: typed functions that a model, `composer call` or an MCP client can run."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from composer import Undo
from composer.services.errors import ServiceError
from composer.services.messages import Image, Text, ToolResult

if TYPE_CHECKING:
    from composer.services.llm import Route, ToolSpec

Reason = str | Callable[[], str]
"""Why a tool is withheld. A function is called only if the tool is, and suits a text that is slow to make."""


class ToolError(ServiceError):
    """Raise it in a tool to tell the model what went wrong."""


@dataclass(frozen=True, slots=True)
class Call:
    """Who is calling. A tool gets it through a parameter of this type, which the model does not see."""

    route: Route | None = None
    session_id: str | None = None
    """None outside a conversation."""
    id: str = ""


@dataclass(frozen=True, slots=True)
class Output:
    """What a tool returns when text or JSON data is not enough."""

    content: tuple[Text | Image, ...]
    value: Any = None
    is_error: bool = False

    def __post_init__(self) -> None:
        # A request is built from the log, which keeps only stored images.
        if not all(isinstance(block, Text | Image) for block in self.content):
            fix = "return a picture as Image(await ctx.attachments.save(data))"
            raise ToolError("a tool's Output holds only Text and Image blocks", fix)


class Tool(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def plugin(self) -> str:
        """The id of the row that registered it."""

    @property
    def read_only(self) -> bool:
        """Whether it changes nothing, so that an MCP client need not ask its user before each call."""

    @property
    def open_world(self) -> bool:
        """Whether it may reach something beyond this machine, such as the web or a provider."""

    @property
    def spec(self) -> ToolSpec: ...


class Tools(Protocol):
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
        """Make a tool of a function: its name, docstring and annotations are what the model reads.

        With a JSON `schema` in the place of annotations, the function gets its arguments as one dict.
        It returns text, JSON data or an `Output`. A plain `def` runs in a thread. It exists only on the
        routes that `when` accepts, and with `shadows` it replaces there another tool of its name.
        """

    def restrict(self, refusal: Callable[[Tool, Route | None], Reason | None]) -> Undo:
        """Withhold each tool for which `refusal` returns a reason. A call to it gets that as its error."""

    def offered(self, route: Route | None = None) -> list[Tool]:
        """The tools of a route. The event `tools/change` says when to ask again."""

    async def call(
        self, name: str, arguments: str | Mapping[str, Any], call: Call | None = None
    ) -> ToolResult:
        """Run a tool with arguments as data or JSON. Every failure comes back as an error result."""
