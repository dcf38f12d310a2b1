"""Match a factory's config to its signature, and make the `Call` that builds the service."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from composer.config.expressions.evaluator import Evaluator
from composer.diagnostics import suggest
from composer.documents import ImportRef, Node, ServiceRef, join_path
from composer.documents.nodes import lift
from composer.graph.calls import Call, Imported, Injected, Placeholder
from composer.graph.loading.factory import Factory
from composer.graph.loading.finder import Finder
from composer.graph.loading.signatures import Parameter, Signature
from composer.graph.step import Step, Want
from composer.graph.typing_rules import fits, is_misfit, item_annotation, type_name
from composer.graph.validation.faults import ConfigFaults
from composer.graph.validation.keys import NO_DEFAULT, Entry, Key
from composer.graph.validation.respelling import Written
from composer.graph.validation.values import class_to_build, converted, load_reference

DIRECTIVES = ("_target_", "_args_", "_partial_", "_recursive_", "_convert_")
"""Hydra's keys. `_convert_` changes nothing, since arguments are always plain lists and dicts."""


class Arguments:
    """Reads one factory row. It imports what the config names, and calls none of it."""

    def __init__(self, step: Step, evaluator: Evaluator, finder: Finder) -> None:
        assert step.factory
        self.faults = ConfigFaults(step.row, evaluator)
        self.wants: list[Want] = []
        self.imported: list[object] = []
        self._step = step
        self._finder = finder
        self.call: Call | None = None
        config = Written((), lift(step.data, step.row.config))
        if type(step.data) is not dict:
            fix = "write `config: {key: value}`; positional arguments go under `_args_`"
            self.faults.error(
                config, f"a factory takes a mapping, not {config.node.kind}", fix, "invalid-value"
            )
        elif target := config.node.child("_target_"):
            fix = "move its value to `factory`; in a patch, write `replace: {factory: ...}`"
            self.faults.error(
                Written(("_target_",), target), "the row names its factory already", fix, "own-target"
            )
        else:
            self.call = self._call(step.factory, config)

    def _call(self, factory: Factory, written: Written) -> Call:
        path, node = written
        signature = factory.signature
        call = Call(factory, self._flag(written, "_partial_", False))
        builds = self._flag(written, "_recursive_", True)
        given = self._positional(call, written, builds)
        faults_before = len(self.faults.found)
        entries = signature.entries(node)
        named = {} if path else self._named_services(signature, entries)
        for key, spelling, item in entries:
            argument = Written((*path, *spelling), item)
            if spelling[0] in DIRECTIVES:
                continue
            if key in given:
                self.faults.duplicate(given[key], argument)
            elif isinstance(key, Parameter):
                given[key] = argument
                call.keywords[str(key.expected[0])] = self._argument(argument, key, factory, builds)
            elif signature.more_keywords:
                call.keywords[str(spelling[0])] = self._argument(
                    argument, signature.more_keywords, factory, builds
                )
            else:
                self.faults.unknown(signature, argument)
        self._bind(call, named, given)
        misspelt = [getattr(found.fix, "meant", None) for found in self.faults.found[faults_before:]]
        for parameter in () if call.is_partial else signature.parameters:
            if parameter.is_required and parameter not in given and parameter.usual not in misspelt:
                if path:
                    self.faults.missing((*path, parameter.usual), node)
                else:
                    self._inject(call, parameter, str(parameter.expected[0]), None)
        _pass_by_position(call)
        return call

    def _positional(self, call: Call, written: Written, builds: bool) -> dict[Key, Written]:
        """Take `_args_`, and return the parameters that they fill."""
        given: dict[Key, Written] = {}
        signature = call.factory.signature
        if (node := written.node.child("_args_")) is None:
            return given
        path = (*written.path, "_args_")
        if type(node.value) is not list:
            self.faults.error(
                Written(path, node), "should be a list", "put it in brackets: [value]", "invalid-value"
            )
            return given
        for index, item in enumerate(node.value):
            argument = Written((*path, index), item)
            if index < len(signature.positional):
                given[parameter := signature.positional[index]] = argument
            elif signature.more_positional:
                parameter = signature.more_positional
            else:
                problem = f"{call.factory.name} takes at most {len(signature.positional)} by position"
                self.faults.error(
                    argument, problem, "give it by its keyword, or delete it", "too-many-arguments"
                )
                break
            call.args.append(self._argument(argument, parameter, call.factory, builds))
        return given

    def _named_services(self, signature: Signature, entries: list[Entry]) -> dict[str, Node]:
        """The row's `inject`. Where the config gives a parameter too, the earlier layer's entry is taken out."""
        field = self._step.row.fields.get("inject")
        named = dict(field.value) if field and type(field.value) is dict else {}
        for own, node in list(named.items()):
            key = signature.find(own)
            rival = next(
                (each for each in entries if each.written == (own,) or (key and each.key is key)), None
            )
            if rival and own != node.value:
                injected, configured = (
                    self._last_layer("inject", own),
                    self._last_layer("config", *rival.written),
                )
                if injected > configured:
                    entries.remove(rival)
                elif configured > injected:
                    del named[own]
        return named

    def _last_layer(self, *path: str | int) -> int:
        return max((at for at, revision in enumerate(self._step.row.history) if revision.at(path)), default=0)

    def _bind(self, call: Call, named: dict[str, Node], given: dict[Key, Written]) -> None:
        """The keys of `inject` name parameters. An entry that renames nothing may just wait for the service."""
        signature = call.factory.signature
        for own, node in named.items():
            key, only_waits = signature.find(own), own == node.value
            if isinstance(key, Parameter) and key not in given:
                given[key] = Written((own,), node)
                self._inject(call, key, str(key.expected[0]), node)
            elif only_waits:
                continue
            elif key or own in call.keywords:
                fix = "keep one of them"
                self.faults.error(
                    Written((own,), node), "both `config` and `inject` give it", fix, "duplicate-key"
                )
            elif signature.more_keywords:
                self._inject(call, signature.more_keywords, own, node)
            else:
                hint = suggest(own, [parameter.usual for parameter in signature.parameters]) or "delete it"
                at_key = node.holding(own)
                at_key.mark = node.key_mark or node.mark
                problem = f"{call.factory.name} has no such parameter to inject"
                self.faults.error(Written((own,), at_key), problem, hint, "unknown-parameter")

    def _inject(self, call: Call, parameter: Parameter, keyword: str, named: Node | None) -> None:
        call.keywords[keyword] = argument = Injected()
        service = self._step.scoped(named.value) if named else None
        place = (named or self._step.row.name_node).place
        self.wants.append(Want(keyword, parameter.annotation, place, service, argument=argument))

    def _flag(self, written: Written, name: str, default: bool) -> bool:
        node = written.node.value.get(name)
        if node and type(node.value) is not bool:
            flag = Written((*written.path, name), node)
            self.faults.error(flag, "should be true or false", "write true or false", "invalid-value")
        return node.value is True if node else default

    def _argument(self, written: Written, parameter: Parameter, factory: Factory, builds: bool) -> Any:
        node = self._with_placeholders(written, parameter.annotation, builds)
        return converted(written, node, parameter, factory.signature, self.faults)

    def _with_placeholders(self, written: Written, annotation: Any, builds: bool) -> Node:
        """The node with a placeholder for each `!service`, `!import` and `_target_` in it."""
        path, node = written
        value = node.value
        if type(value) is ServiceRef:
            argument = Injected(self._step.scoped(value))
            self.wants.append(
                Want(
                    join_path(path),
                    annotation,
                    node.place,
                    argument.service,
                    argument=argument,
                    is_in_config=True,
                )
            )
            return node.holding(argument)
        if type(value) is ImportRef:
            if path[-1] == "_target_":  # Under `_recursive_: false` the factory builds it itself.
                return node.holding(str(value))
            return node.holding(self._imported(written, annotation))
        if type(value) is dict and builds and (target := value.get("_target_")):
            if type(target.value) is ImportRef:
                return node.holding(self._target(written, annotation))
            self.faults.unbuilt_target(Written((*path, "_target_"), target))
        elif type(value) is dict and builds and (kind := class_to_build(node, annotation)):
            call = self._call(Factory(kind, kind.__name__), written)
            call.is_implied = True
            return node.holding(call)
        if type(value) not in (dict, list):
            return node
        inner = item_annotation(annotation)
        items = {
            key: self._with_placeholders(Written((*path, key), item), inner, builds)
            for key, item in (value.items() if type(value) is dict else enumerate(value))
        }
        return node.holding(items if type(value) is dict else list(items.values()))

    def _imported(self, written: Written, wanted: Any) -> Imported:
        value = self._load(self._finder.find, written)
        if value is not None and is_misfit(value, wanted):
            given, fix = type_name(type(value)), "name another object"
            if isinstance(value, type):
                given = f"the class {value.__name__} itself"
                fix = f"write `{{_target_: {written.node.value}}}` to build an instance"
            self.faults.error(
                written, f"it is {given}, where {type_name(wanted)} is wanted", fix, "type-mismatch"
            )
        return Imported(written.node.value, value)

    def _target(self, written: Written, wanted: Any) -> Placeholder:
        target = Written((*written.path, "_target_"), written.node.value["_target_"])
        factory: Factory | None = self._load(self._finder.load_factory, target)
        if factory is None:
            return Placeholder()
        call = self._call(factory, written)
        # As in Hydra, a generator or a context manager is passed on as it is.
        made = Any if factory.yields else factory.result_type(call.is_partial)
        if fits(made, wanted) is False and not call.is_partial:
            fix = "name another class or function"
            if fits(partial, wanted) is None:
                fix = "add `_partial_: true` to pass it on uncalled"
            problem = f"it gives {type_name(made)}, where {type_name(wanted)} is wanted"
            self.faults.error(target, problem, fix, "type-mismatch")
        return call

    def _load(self, load: Callable[[str], Any], written: Written) -> Any:
        return load_reference(load, written, self.faults, self.imported)


def _pass_by_position(call: Call) -> None:
    """A parameter before a `/` may be named in the config all the same."""
    waiting = [
        found for found in call.factory.signature.positional[len(call.args) :] if found.is_positional_only
    ]
    while any(parameter.name in call.keywords for parameter in waiting):
        parameter = waiting.pop(0)
        if parameter.name not in call.keywords and parameter.default is NO_DEFAULT:
            return
        call.args.append(call.keywords.pop(parameter.name, parameter.default))
