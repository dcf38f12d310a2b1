"""`ctx`: a plugin's handle on services, events and its own lifetime."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Coroutine, Iterable
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast, overload

from composer.config import Selection
from composer.diagnostics import ComposerError, Diagnostic, Place, suggest
from composer.graph import Step
from composer.graph.faults import describe_error, plugin_fault
from composer.graph.services import service_name
from composer.runtime.concurrency.tasks import running_loop
from composer.runtime.concurrency.threads import in_loop_thread
from composer.runtime.context import events, lifetime
from composer.runtime.context.binding import is_per_consumer, unmarked_bind
from composer.runtime.context.registry import Registry
from composer.runtime.context.scope import Scope, Undo

if TYPE_CHECKING:
    from composer.runtime.kernel import Kernel
    from composer.runtime.loader import Loader

T = TypeVar("T")
Kind = type[T] | Callable[..., T]
"""A service's class. Type checkers take a Protocol or an abstract class only as a callable."""


class UnavailableService(ComposerError, AttributeError):
    """Also an `AttributeError`, so that `hasattr` and `getattr` behave."""


class Context:
    """Everything done through a context is undone, in reverse, when its plugin unloads."""

    loader: Loader
    """For a plugin that injects it, as any other service."""

    def __init__(
        self, kernel: Kernel, step: Step | None, parent: Context | None = None, injected: tuple[str, ...] = ()
    ) -> None:
        self._kernel = kernel
        self._step = step
        self._parent = parent
        self._injected = injected
        self._scope = Scope(self, kernel.stops, kernel.variables.copy() if step else None)
        self._bound: dict[str, tuple[object, object]] = {}
        """The services that this context has used, each with what it got for it."""
        self._attributes: tuple[str, ...] = ()

    # Who is asking

    @property
    def id(self) -> str:
        """The id of the plugin's row."""
        return self._step.id if self._step else "composer"

    @property
    def position(self) -> int:
        """The row's place in the composition. The program that booted it comes after every row."""
        if self._parent:
            return self._parent.position
        return self._step.position if self._step else 2**31

    @property
    def place(self) -> Place | None:
        return self._step.row.place if self._step else None

    @property
    def home(self) -> Path:
        """The folder that holds the user's settings, keys and data."""
        return self._unless_injected("home", self._kernel.loader.home)

    @property
    def selection(self) -> Selection:
        """The profile and options of this boot. Its `command(...)` spells a `composer` line for them."""
        return self._unless_injected("selection", self._kernel.loader.selection)

    @property
    def logger(self) -> logging.Logger:
        return logging.getLogger(f"composer.{self.id}" if self._step else "composer")

    def report(self, diagnostic: Diagnostic) -> Undo:
        """Show a finding with the loader's own, until the returned function is called or the plugin unloads."""
        return self.effect(self._kernel.report(diagnostic))

    # Services

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        service = self._declared(name)
        if self._step and service not in self._injected and service in self._step.optional:
            own = service_name(name)
            fix = f'use `ctx.get("{own}")`, which may be None, or `ctx.inject(["{own}"], apply)`'
            raise UnavailableService(f'the service "{own}" is optional', fix=fix, code="optional-service")
        if (found := self._service(service)) is None and service not in self._kernel.services:
            raise UnavailableService(self._kernel.loader.absence(service).diagnostics)
        if not self._scope.closed and (service in self._injected or not self._step):
            # From now on it is a plain attribute. To write to `__dict__` would make every read slower.
            setattr(self, name, found)
            self._attributes += (name,)
        return found

    @overload
    def get(self, name: str) -> Any: ...
    @overload
    def get(self, name: str, kind: Kind[T]) -> T | None: ...
    def get(self, name: str, kind: object = None) -> Any:
        """A declared service, or None while it is absent. Look an optional one up each time that you use it.

        `kind` is for type checkers only, so that a test can stand in any object.
        """
        return self._service(self._declared(name))

    @overload
    async def need(self, name: str) -> Any: ...
    @overload
    async def need(self, name: str, kind: Kind[T]) -> T: ...
    async def need(self, name: str, kind: object = None) -> Any:
        """An optional service that the job at hand cannot do without. Waits for its start; else says why not."""
        service = self._declared(name)
        if service not in self._kernel.services:
            await self._kernel.wait_for(service)
        if service not in self._kernel.services:
            raise self._kernel.loader.absence(service)
        return self._service(service)

    def provide(self, name: str, service: object) -> None:
        """Offer a service named in the plugin's `provides`. Others see it once `apply` has returned."""
        if not self._step or (shared_name := self._step.provided(name)) not in self._step.provides:
            fix = f'add `provides = ["{service_name(name)}"]`'
            raise ComposerError(f'the service "{name}" is not declared', fix=fix, code="undeclared-service")
        if (offers := self._kernel.offers.get(self)) is None:
            fix = "call `ctx.provide` in `apply` itself"
            raise ComposerError(f'"{name}" is provided too late', fix=fix, code="provided-late")
        offers[shared_name] = service
        if found := unmarked_bind(name, service, self._step):
            self.report(found)

    def inject(self, names: Iterable[str] | str, apply: Callable[[Self], Any]) -> Undo:
        """Run `apply(ctx)` as a part of this plugin, for as long as all these services exist."""
        services = tuple(map(self._shared_name, [names] if isinstance(names, str) else names))
        add = partial(self._kernel.injections.add, self, services, apply)
        return self.effect(in_loop_thread(self._kernel.loop, add))

    def hold_reloads(self) -> AbstractAsyncContextManager[None]:
        """Wait out any reload, and have the next one wait, for a limited time, until the block ends."""
        return self._kernel.holds.hold()

    def _unless_injected(self, name: str, own: T) -> T:
        """An application may well have a service of this name, and whoever injects it means that one."""
        service = self._shared_name(name)
        usable = self._injected if self._step else self._kernel.services
        return cast(T, self._service(service)) if service in usable else own

    def _shared_name(self, name: str) -> str:
        """What the whole composition calls a service that the plugin knows by this name."""
        return self._step.service(name) if self._step else service_name(name)

    def _declared(self, name: str) -> str:
        step, service = self._step, self._shared_name(name)
        if not step or service in self._injected or service in step.optional or service in step.provides:
            return service
        own, providers = service_name(name), self._kernel.plan.providers
        fix = f'add "{own}" to the plugin\'s `inject` list, or to `optional`'
        if service not in providers:
            fix = suggest(own, [*self._injected, *providers], fix) or fix
        message = f'the service "{own}" is not declared'
        raise UnavailableService(message, fix=fix, code="undeclared-service", subject=own)

    def _service(self, name: str) -> Any:
        service: Any = self._kernel.services.get(name)
        if service is None and (service := self._kernel.offers.get(self, {}).get(name)) is None:
            return None
        if (known := self._bound.get(name)) is None or known[0] is not service:
            binds = is_per_consumer(service, self._kernel.plan.providers.get(name))
            known = self._bound[name] = (service, service.bind(self) if binds else service)
        return known[1]

    def _drop_attributes(self) -> None:
        """Have `ctx.NAME` look each service up again, because some are stopping."""
        names, self._attributes = self._attributes, ()
        for name in set(names):  # Two threads may have looked one up together.
            delattr(self, name)

    # Lifetime

    def effect(self, undo: Undo) -> Undo:
        """Run `undo`, which may be async, at unload. The returned function runs it earlier instead."""
        if not callable(undo):
            fix = "write `ctx.effect(thing.close)`, without ()"
            raise ComposerError("`ctx.effect` takes a function", fix=fix, code="not-a-function")
        return self._scope.add(undo)

    async def enter(self, manager: AbstractAsyncContextManager[T] | AbstractContextManager[T]) -> T:
        """Enter a context manager, and leave it at unload: with the exception, if the row has failed."""
        if isinstance(manager, AbstractAsyncContextManager):
            return await lifetime.enter_async(self._scope, manager, self._task_failed)
        return self.enter_now(manager)

    def enter_now(self, manager: AbstractContextManager[T]) -> T:
        """`enter` for a plain context manager, in code that is not async."""
        return lifetime.enter(self._scope, manager)

    def spawn(self, coroutine: Coroutine[Any, Any, T], *, critical: bool = True) -> asyncio.Task[T]:
        """Run a task until it ends or the plugin unloads. If it raises, the row fails.

        The failure of a task that is not `critical` is only logged.
        """
        on_failure = self._task_failed if critical else self._log_task
        return in_loop_thread(self._kernel.loop, partial(lifetime.spawn, self._scope, coroutine, on_failure))

    def _task_failed(self, error: BaseException) -> None:
        if self._parent and not self._scope.closed:
            self._parent._task_failed(error)
        elif not self._step or self._scope.closed or self._scope.error is not None:
            self._log_task(error)
        else:
            self._scope.error = error
            self._kernel.task_failed(self, error)

    def _log_task(self, error: BaseException) -> None:
        self._log_fault("has a task that failed", error)

    def _log_fault(self, what: str, error: BaseException) -> None:
        if self._step:
            fault = plugin_fault(self._step, what, error)
        else:
            message = f"the program {what}: {describe_error(error)}"
            fault = Diagnostic(message, cause=error, code="program-fault", subject=what)
        self._kernel.loader.log(fault)

    # Events

    def on(self, event: str, listener: Callable[..., Any], *, order: float = 0) -> Undo:
        """Listen to an event. Listeners are called by `order`, then in row order."""
        return self._kernel.listeners.setdefault(event, Registry()).add(self, (self, listener), order=order)

    def emit(self, event: str, *args: Any) -> None:
        """Tell the listeners, and wait for none. A listener's failure is logged, and harms nobody else."""
        for owner, listener in self._kernel.listeners.get(event, ()):
            try:
                if rest := events.begin(listener, args):
                    owner._spawn_listener(rest)
            except Exception as error:
                owner._log_fault(f'failed on the event "{event}"', error)

    async def parallel(self, event: str, *args: Any) -> list[Any]:
        """Run the listeners together and return their results. Once all are done, raises the first failure."""
        return await events.parallel(self._listeners(event), args)

    async def serial(self, event: str, *args: Any) -> Any:
        """Ask the listeners in turn, and return the first answer that is neither None nor False."""
        return await events.serial(self._listeners(event), args)

    async def collect(self, event: str, *args: Any) -> list[Any]:
        """Ask the listeners in turn, and return every answer that is not None."""
        return await events.collect(self._listeners(event), args)

    async def waterfall(self, event: str, *args: Any) -> Any:
        """Run the last argument, a function, inside the listeners.

        Each gets `(*args, next)`. `await next()` goes on with the same arguments, `await next(*new)` with
        others, and not calling it answers in the place of the rest.
        """
        return await events.waterfall(self._listeners(event), args[:-1], args[-1])

    def _spawn_listener(self, rest: Coroutine[Any, Any, Any]) -> None:
        spawn = partial(self.spawn, rest, critical=False)
        if running_loop() is self._kernel.loop:
            spawn()
        else:  # Without waiting for the loop, which may itself be waiting for the thread that emits.
            self._kernel.loop.call_soon_threadsafe(spawn)

    def _listeners(self, event: str) -> list[events.Listener]:
        return [listener for _, listener in self._kernel.listeners.get(event, ())]
