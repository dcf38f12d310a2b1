"""A plugin's `Config`, or a factory's arguments, as plain data with YAML's keys."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Set
from inspect import isclass, ismodule, isroutine
from typing import Any

from composer.diagnostics import HIDDEN
from composer.documents import ImportRef, ServiceRef
from composer.graph.calls import Call, Container, Imported, Injected
from composer.graph.services import split_isolated

_SCALARS = (str, int, float, bool, type(None))


def to_plain(value: Any, reveal: bool = False) -> Any:
    """A validated config as plain data with YAML's keys, defaults included. `reveal` opens `SecretStr`s."""
    if type(value) in _SCALARS or isinstance(value, ServiceRef | ImportRef):
        return value
    if type(value) is dict:
        return {str(key): to_plain(item, reveal) for key, item in value.items()}
    if type(value) is list:
        return [to_plain(item, reveal) for item in value]
    if isinstance(value, Injected):
        return ServiceRef(split_isolated(value.service)[0])
    if isinstance(value, Imported):
        return ImportRef(value.name)
    if isclass(value) or isroutine(value) or ismodule(value):
        owner = getattr(value, "__module__", None)
        return ImportRef(f"{owner}:{value.__qualname__}" if owner else value.__name__)
    if isinstance(value, Container):
        return to_plain(value.items, reveal)
    if isinstance(value, Call):
        target = {} if value.is_implied else {"_target_": str(value.factory.name)}
        return to_plain(target | arguments_of(value), reveal)
    return _object_to_plain(value, reveal)


def _object_to_plain(value: Any, reveal: bool) -> Any:
    from pydantic import BaseModel, RootModel, Secret, SecretBytes, SecretStr
    from pydantic_core import to_jsonable_python

    if isinstance(value, Secret | SecretStr | SecretBytes):
        return to_plain(value.get_secret_value()) if reveal else HIDDEN
    if isinstance(value, RootModel):
        return to_plain(value.root, reveal)
    if isinstance(value, BaseModel):
        return to_plain({_key_of(value, name): item for name, item in value}, reveal)
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if field.init]
        return to_plain({_key_of(value, name): getattr(value, name) for name in names}, reveal)
    if isinstance(value, Mapping):
        return to_plain(dict(value), reveal)
    if isinstance(value, Set):  # Python's order changes from run to run.
        return sorted(to_plain(list(value), reveal), key=_numbers_then_text)
    if isinstance(value, list | tuple):
        return to_plain(list(value), reveal)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return to_jsonable_python(value, fallback=str)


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
    return type(value) in _SCALARS


def _numbers_then_text(item: Any) -> tuple[int, Any]:
    return (0, item) if isinstance(item, int | float) else (1, str(item))


def _key_of(instance: Any, name: str) -> str:
    from composer.graph.validation.schemas import usual_spelling

    fields = getattr(type(instance), "__pydantic_fields__", None)
    if fields is None:
        return usual_spelling(name, None)
    return usual_spelling(name, fields[name].validation_alias) if name in fields else name
