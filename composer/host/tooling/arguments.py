"""Read a call's arguments the way that models really write them."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from composer.services.tools import ToolError

Schema = Mapping[str, Any]

_JSON_TYPES: dict[type, set[str]] = {
    list: {"array"},
    dict: {"object"},
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"number"},
}


def invalid_arguments(tool: str, problems: list[str]) -> ToolError:
    return ToolError(f"invalid arguments for {tool}: " + "; ".join(problems))


def read_arguments(tool: str, arguments: str | Mapping[str, Any], schema: Schema) -> dict[str, Any]:
    """The arguments as data. What was sent as JSON text is decoded wherever the schema takes no text."""
    try:
        given = from_json(arguments.strip() or "{}") if isinstance(arguments, str) else dict(arguments)
    except ValueError as error:
        raise invalid_arguments(tool, [f"Invalid JSON: {error}"]) from None
    decoded = _decoded(given, [schema], schema)
    if not isinstance(decoded, dict):
        raise invalid_arguments(tool, ["they should be a JSON object"])
    return decoded


def types_of(schema: Any, root: Schema) -> set[str]:
    """The JSON types that a part of `root` takes. Empty if it does not say."""
    return _types(_alternatives([schema], root))


def _decoded(value: Any, schemas: list[Any], root: Schema) -> Any:
    options = _alternatives(schemas, root)
    if not options:
        return value
    if isinstance(value, str) and (wanted := _types(options)) and "string" not in wanted:
        with suppress(ValueError):
            parsed = from_json(value, allow_inf_nan=False)
            if wanted & _JSON_TYPES.get(type(parsed), set()):
                value = parsed
    if isinstance(value, list):
        items = [option["items"] for option in options if "items" in option]
        return [_decoded(item, items, root) for item in value]
    if isinstance(value, dict):
        return {key: _decoded(item, _members(options, key), root) for key, item in value.items()}
    return value


def _members(options: list[Schema], key: str) -> list[Any]:
    return [
        (option.get("properties") or {}).get(key, option.get("additionalProperties")) for option in options
    ]


def _alternatives(schemas: list[Any], root: Schema) -> list[Schema]:
    """The plain schemas that unions and references stand for. Each counts once, since they may form a loop."""
    plain: list[Schema] = []
    waiting, seen = list(schemas), set()
    while waiting:
        schema = waiting.pop()
        if not isinstance(schema, Mapping) or id(schema) in seen:
            continue
        seen.add(id(schema))
        members = [member for union in ("anyOf", "oneOf", "allOf") for member in schema.get(union, ())]
        if (reference := str(schema.get("$ref"))).startswith("#"):
            members.append(_target(reference, root))
        if "type" in schema or not members:
            plain.append(schema)
        waiting += members
    return plain


def _target(reference: str, root: Schema) -> Any:
    target: Any = root
    for key in reference.split("/")[1:]:
        target = target.get(key) if isinstance(target, Mapping) else None
    return target


def _types(options: list[Schema]) -> set[str]:
    if not all("type" in option for option in options):
        return set()
    named = [option["type"] for option in options]
    return {name for item in named for name in ([item] if isinstance(item, str) else item)}
