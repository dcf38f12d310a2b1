"""A plugin's `Config`, or a factory's arguments, as plain data with YAML's keys."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Set
from inspect import isclass, ismodule, isroutine
from typing import Any

from pydantic import BaseModel, RootModel, Secret, SecretBytes, SecretStr
from pydantic_core import to_jsonable_python

from composer.diagnostics import HIDDEN
from composer.documents import ImportRef, ServiceRef
from composer.graph.calls import Call, Container, Imported, Injected
from composer.graph.services import split_isolated
from composer.graph.validation.schemas import usual_spelling


def to_plain(value: Any, reveal: bool = False) -> Any:
    """A validated config as plain data with YAML's keys, defaults included. `reveal` opens `SecretStr`s."""
    if isinstance(value, Secret | SecretStr | SecretBytes):
        return to_plain(value.get_secret_value()) if reveal else HIDDEN
    if isinstance(value, ServiceRef | ImportRef):
        return value
    if isinstance(value, Injected):
        return ServiceRef(split_isolated(value.service)[0])
    if isinstance(value, Imported):
        return ImportRef(value.name)
    if isclass(value) or isroutine(value) or ismodule(value):
        owner = getattr(value, "__module__", None)
        return ImportRef(f"{owner}:{value.__qualname__}" if owner else value.__name__)
    if isinstance(value, Container):
        value = value.items
    elif isinstance(value, Call):
        target = {} if value.is_implied else {"_target_": str(value.factory.name)}
        value = target | arguments_of(value)
    elif isinstance(value, RootModel):
        return to_plain(value.root, reveal)
    elif isinstance(value, BaseModel):
        value = {_key_of(value, name): item for name, item in value}
    elif dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if field.init]
        value = {_key_of(value, name): getattr(value, name) for name in names}
    if isinstance(value, Mapping):
        return {str(key): to_plain(item, reveal) for key, item in value.items()}
    if isinstance(value, Set):  # Python's order changes from run to run.
        return sorted((to_plain(item, reveal) for item in value), key=_numbers_then_text)
    if isinstance(value, list | tuple):
        return [to_plain(item, reveal) for item in value]
    return (
        value.decode(errors="replace")
        if isinstance(value, bytes)
        else to_jsonable_python(value, fallback=str)
    )


def arguments_of(call: Call) -> dict[str, Any]:
    """A call as a config would spell it, with the defaults that are plain data."""
    signature = call.factory.signature
    arguments: dict[str, Any] = {"_partial_": True} if call.is_partial else {}
    if call.args:
        arguments["_args_"] = call.args
    by_position = signature.positional[: len(call.args)]
    others = dict(call.keywords)
    for parameter in signature.parameters:
        if (keyword := str(parameter.expected[0])) in others:
            arguments[parameter.usual] = others.pop(keyword)
        elif parameter not in by_position and is_plain(parameter.default):
            arguments[parameter.usual] = parameter.default
    return arguments | others


def is_plain(value: Any) -> bool:
    if type(value) in (list, tuple):
        return all(map(is_plain, value))
    return type(value) in (str, int, float, bool, type(None))


def _numbers_then_text(item: Any) -> tuple[int, Any]:
    return (0, item) if isinstance(item, int | float) else (1, str(item))


def _key_of(instance: Any, name: str) -> str:
    fields = getattr(type(instance), "__pydantic_fields__", None)
    if fields is None:
        return usual_spelling(name, None)
    return usual_spelling(name, fields[name].validation_alias) if name in fields else name
