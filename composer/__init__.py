"""Compose Python applications from YAML profiles, patches and plugins.

This is the one module that knows both the engine and the agent host. Names are imported on first use, so that a
dump never pays for asyncio or pydantic.
"""

from importlib import import_module

from composer.shipped import SHIPPED
from composer.version import __version__

try:
    from composer.host import add_to
except ModuleNotFoundError:
    pass  # The engine is whole without the host.
else:
    add_to(SHIPPED)

_MODULES = {
    "cli.program": ["main"],
    "config": ["Composition", "Row", "Selection", "compose"],
    "documents": ["ImportRef", "ServiceRef"],
    "config.expressions.evaluator": ["Evaluator"],
    "config.expressions.values": ["escape"],
    "diagnostics": ["ComposerError", "Diagnostic", "Place"],
    "graph": ["Plan", "Step"],
    "graph.checks": ["CheckContext"],
    "graph.faults": ["describe_error"],
    "views.plain": ["to_plain"],
    "runtime": [
        "Boot",
        "Change",
        "Context",
        "Loader",
        "Registry",
        "Snapshot",
        "Undo",
        "awaited",
        "boot",
        "in_daemon_thread",
        "is_cancelling",
        "per_consumer",
        "start_task",
    ],
}

TYPE_CHECKING = False  # Not typing's: the command cannot catch a Ctrl-C until this file has run.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import ParamSpec

    from composer import runtime
    from composer.cli.program import main
    from composer.config import Composition, Row, Selection, compose
    from composer.config.expressions.evaluator import Evaluator
    from composer.config.expressions.values import escape
    from composer.diagnostics import ComposerError, Diagnostic, Place
    from composer.documents import ImportRef, ServiceRef
    from composer.graph import Plan, Step
    from composer.graph.checks import CheckContext
    from composer.graph.faults import describe_error
    from composer.runtime import (
        Boot,
        Change,
        Loader,
        Registry,
        Snapshot,
        Undo,
        awaited,
        in_daemon_thread,
        is_cancelling,
        per_consumer,
        start_task,
    )
    from composer.services.typed import Services
    from composer.views.plain import to_plain

    class Context(Services, runtime.Context):
        """The engine's context, with the host's services as typed attributes."""

    P = ParamSpec("P")

    def _yielding_context(boot: Callable[P, object]) -> Callable[P, Boot[Context]]: ...

    boot = _yielding_context(runtime.boot)
else:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                from composer.collector import collector_paused

                with collector_paused():
                    globals()[name] = getattr(import_module(f"composer.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'composer' has no attribute {name!r}")


__all__ = [
    "Boot",
    "Change",
    "CheckContext",
    "ComposerError",
    "Composition",
    "Context",
    "Diagnostic",
    "Evaluator",
    "ImportRef",
    "Loader",
    "Place",
    "Plan",
    "Registry",
    "Row",
    "Selection",
    "ServiceRef",
    "Snapshot",
    "Step",
    "Undo",
    "__version__",
    "awaited",
    "boot",
    "compose",
    "describe_error",
    "escape",
    "in_daemon_thread",
    "is_cancelling",
    "main",
    "per_consumer",
    "start_task",
    "to_plain",
]
