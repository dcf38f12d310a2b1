"""What the plan does for each row by itself: load its code, and validate its config."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from composer.config.expressions.evaluator import Evaluator
from composer.config.patches.fields import plugin_name
from composer.diagnostics import ComposerError, Diagnostic, short_path, suggest, warning
from composer.documents import Node
from composer.graph.faults import disable_fix, plugin_fault
from composer.graph.loading.finder import CODE_FAILURES, Finder
from composer.graph.services import service_name
from composer.graph.step import Step
from composer.graph.typing_rules import class_of
from composer.graph.validation.arguments import Arguments
from composer.graph.validation.config import PluginConfig
from composer.graph.validation.keys import ANYTHING, Record
from composer.graph.validation.layers import Spellings
from composer.graph.wiring.naming import Surroundings, name_offers, name_uses
from composer.shipped import SHIPPED


class Preparer:
    """Use it while its finder is open. Whatever is wrong with a row ends up in the step's `faults`."""

    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self._own_module = cache(finder.own_module)

    def attempt(self, step: Step, what: str, work: Callable[..., None], *args: Any) -> None:
        """Call `work(step, *args)`, in which the row's own code runs: an import, a validator or a hook."""
        try:
            self._finder.in_time(work, step, *args)
        except CODE_FAILURES as error:
            step.report([plugin_fault(step, what, error, disable_fix(step))])

    def load(self, step: Step) -> None:
        self.attempt(step, "cannot load", self._load_code)

    def spellings(self, step: Step) -> Spellings:
        with suppress(*CODE_FAILURES):  # Validation meets the same failure, and reports it.
            if step.factory:
                return Spellings(step.row, step.factory.signature, self._parameters_of_target)
            if step.plugin and step.plugin.model:
                from composer.graph.validation.conversion import config_converter

                return Spellings(step.row, config_converter(step.plugin.model).shape)
        return Spellings(step.row, ANYTHING)

    def configure(self, step: Step, around: Surroundings, evaluator: Evaluator) -> None:
        name_uses(step, around)
        if step.definition is None and not step.faults:
            return  # Its group has failed.
        if step.plugin and step.plugin.model is None and "config" not in step.row.fields:
            step.data, step.config = {}, {}
            return
        try:
            step.data = evaluator.config(step.row)
        except ComposerError as error:
            step.report(error.diagnostics)
            return
        if step.definition is not None:
            read = self._read_arguments if step.factory else self._read_config
            self.attempt(step, "cannot check its config", read, evaluator)

    def _load_code(self, step: Step) -> None:
        name = step.row.name
        if step.row.is_factory:
            step.factory = self._finder.load_factory(name)
            offers: tuple[str, ...] = (service_name(step.id),)
        else:
            if name in SHIPPED.plugins:
                step.report(self._hidden_module(step))
            step.plugin = self._finder.load(name)
            offers = step.plugin.provides
        step.report(name_offers(step, offers))

    def _read_arguments(self, step: Step, evaluator: Evaluator) -> None:
        arguments = Arguments(step, evaluator, self._finder)
        step.wants, step.imported = tuple(arguments.wants), tuple(arguments.imported)
        step.report(arguments.faults.found)
        if arguments.call and not arguments.faults.has_errors:
            step.call = arguments.call
            if "close" in step.row.fields or "enter" in step.row.fields:
                step.report(_missing_methods(step))

    def _read_config(self, step: Step, evaluator: Evaluator) -> None:
        reading = PluginConfig(step, evaluator, self._finder)
        step.config, step.imported = reading.config, tuple(reading.imported)
        step.report(reading.faults.found)

    def _parameters_of_target(self, node: Node) -> Record | None:
        with suppress(*CODE_FAILURES):
            if isinstance(node.value, str) and "${" not in node.value:
                return self._finder.load_factory(plugin_name(node)).signature
        return None

    def _hidden_module(self, step: Step) -> list[Diagnostic]:
        """A shipped plugin's name wins over a module of the user's, which they may well have meant."""
        name, node = step.row.name, step.row.name_node
        if not name.isidentifier() or (step.row.history[0].kind == "bundle" and node is _inserted_name(step)):
            return []
        beside = node.source.path and node.source.path.parent
        if (file := self._own_module(name, beside)) is None:
            return []
        own = f"./{file.relative_to(beside).as_posix()}" if beside and file.is_relative_to(beside) else file
        message = f'"{name}" means the plugin that comes with composer, not your {short_path(file)}'
        fix = f"write `name: {own}` for yours, or `name: {SHIPPED.plugins[name]}` for composer's"
        return [warning(message, node.place, fix, code="hidden-module", subject=name)]


def _inserted_name(step: Step) -> Node | None:
    return step.row.history[0].changes.get("name")


def _missing_methods(step: Step) -> list[Diagnostic]:
    """What `close` and `enter` ask of a result whose declared type lacks it."""
    assert step.call
    factory, fields = step.call.factory, step.row.fields
    # Only a class is sure to give just what it declares.
    is_class = isinstance(factory.definition, type)
    faults = []
    is_entered = bool(step.row.get("enter"))
    if (
        is_entered
        and is_class
        and not any(hasattr(factory.definition, name) for name in ("__enter__", "__aenter__"))
    ):
        message = f"{factory.name} is not a context manager"
        faults.append(
            Diagnostic(
                message, fields["enter"].place, "delete `enter`", code="no-such-method", subject="enter"
            )
        )
    method, kind = step.row.get("close"), class_of(factory.result_type(step.call.is_partial, is_entered))
    if isinstance(method, str) and kind and not hasattr(kind, method) and not hasattr(kind, "__getattr__"):
        methods = [
            name for name in dir(kind) if not name.startswith("_") and callable(getattr(kind, name, None))
        ]
        fix = suggest(method, methods) or "name one of its methods, or delete `close`"
        found = warning(
            f'{kind.__name__} has no method "{method}"',
            fields["close"].place,
            fix,
            code="no-such-method",
            subject="close",
        )
        faults.append(found._replace(severity="error") if is_class else found)
    return faults
