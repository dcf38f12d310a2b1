"""Run a command inside a booted profile, with logging to stderr and orderly signals."""

from __future__ import annotations

import asyncio
import logging
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager, redirect_stdout, suppress
from typing import Any

from composer.cli.invocation import Invocation, make_plan
from composer.collector import kept_for_good
from composer.diagnostics import Secrets, printable
from composer.runtime import boot
from composer.runtime.concurrency.event_loop import EventLoop
from composer.runtime.concurrency.signals import StopSignals
from composer.runtime.loader import Loader


def run_booted(invocation: Invocation, job: Callable[[Any], Awaitable[int]]) -> int:
    """Boot, await `job(ctx)` and unload. A signal to stop cancels the job; a second one, or a hang, ends it all."""
    return run_in_own_loop(invocation, lambda ctx, _: job(ctx))


def run_in_own_loop(invocation: Invocation, job: Callable[[Any, EventLoop], Awaitable[int]]) -> int:
    """`run_booted`, for a job that also needs the loop."""
    with kept_for_good():
        plan = make_plan(invocation.compose())
    stdout = sys.stdout
    signals = StopSignals(invocation.prog)
    stderr = _Stderr(invocation, plan.composition.secrets)

    async def main() -> int:
        signals.cancel_this_task()
        # Stdout is for the result or the protocol. What plugins print as they start and stop is neither.
        has_result = bool(invocation.command) or "app" in plan.providers
        with redirect_stdout(sys.stderr if has_result else stdout):
            async with boot(plan, strict=invocation.strict, log_level=invocation.log_level) as ctx:
                stderr.loader = ctx.loader
                with redirect_stdout(stdout):
                    return await job(ctx, events)

    with _logging_to(stderr), closing(signals), closing(EventLoop()) as events:
        try:
            return events.run(main())
        except asyncio.CancelledError:
            return 128 + signals.received if signals.received else 1


@contextmanager
def _logging_to(stderr: _Stderr) -> Iterator[None]:
    """Print the records that no handler takes, so that a program's own set-up replaces this one."""
    ours = logging.getLogger("composer")
    last_resort, level = logging.lastResort, ours.level
    logging.lastResort = stderr
    ours.setLevel(logging.DEBUG if stderr.invocation.traceback else logging.INFO)
    try:
        yield
    finally:
        logging.lastResort = last_resort
        ours.setLevel(level)


class _Stderr(logging.Handler):
    def __init__(self, invocation: Invocation, first_secrets: Secrets) -> None:
        super().__init__()
        self.invocation = invocation
        self.loader: Loader | None = None
        """Once the rows have started. A reload may bring other secrets."""
        self._first_secrets = first_secrets

    def emit(self, record: logging.LogRecord) -> None:
        try:
            with suppress(OSError):  # After a hang-up there is no terminal, and the rows must still unload.
                self._print(record)
        except Exception:
            self.handleError(record)

    def _print(self, record: logging.LogRecord) -> None:
        if diagnostic := getattr(record, "diagnostic", None):
            self.invocation.report([diagnostic])
            return
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        text = self.format(record)
        if not self.invocation.show_secrets:
            text = (self.loader.composition.secrets if self.loader else self._first_secrets).scrub(text)
        print(f"{record.name.removeprefix('composer.')}: {level}{printable(text)}", file=sys.stderr)
