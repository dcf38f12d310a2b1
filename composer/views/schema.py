"""JSON Schemas: of one row's config, and of patch files, for editors."""

from __future__ import annotations

import re
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from composer.config.patches.fields import (
    FIELDS,
    JSONPATCH_OPERATIONS,
    PATCH_FIELDS,
    REPLACE_FIELDS,
    RESTART_POLICIES,
    ROW_FIELDS,
)
from composer.documents import camel
from composer.graph.loading.factory import Factory
from composer.graph.plan import Plan
from composer.graph.step import Step
from composer.graph.typing_rules import is_service_type
from composer.graph.validation.conversion import config_converter, converter_for
from composer.graph.validation.schemas import aliases_of, named_fields, usual_spelling
from composer.shipped import SHIPPED
from composer.views.plain import is_plain, to_plain
from composer.views.reference import description_of

Schema = dict[str, Any]

_EXPRESSION = {"type": "string", "pattern": r"\$\{|^\?\?\?$"}
_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}
_DIRECTIVES = {
    "_args_": {"description": "Arguments by position.", "type": "array"},
    "_partial_": {"description": "Give a functools.partial, and call nothing.", "type": "boolean"},
    "_recursive_": {"description": "With false, a nested _target_ stays data.", "type": "boolean"},
    "_convert_": {"description": "Accepted for Hydra's sake.", "type": "string"},
}


def step_schema(step: Step, ref_template: str = "#/$defs/{model}") -> Schema | None:
    """The schema of a row's config, with YAML's keys. None if its code declares none, or is not loaded."""
    if step.factory:
        return _factory_schema(step.factory, ref_template)
    if not (step.plugin and step.plugin.model):
        return None
    adapter = config_converter(step.plugin.model).adapter
    schema = adapter.json_schema(ref_template=ref_template, schema_generator=_YamlSchema)
    if "$ref" in schema:  # A model that holds itself.
        schema |= schema["$defs"][schema.pop("$ref").rpartition("/")[2].rpartition(".")[2]]
    if schema.get("title") == step.plugin.model.__name__:
        del schema["title"]
    return schema


def _factory_schema(factory: Factory, ref_template: str) -> Schema:
    properties: Schema = {}
    definitions: Schema = {}
    required = []
    for parameter in factory.signature.parameters:
        converter = converter_for(parameter.annotation)
        schema: Schema = {}
        if converter:
            schema = converter.adapter.json_schema(ref_template=ref_template, schema_generator=_YamlSchema)
        definitions |= schema.pop("$defs", {})
        schema.pop("title", None)
        if description := description_of(parameter):
            schema["description"] = description
        if is_plain(parameter.default):
            schema["default"] = to_plain(parameter.default)
        if parameter.aliases:
            schema["x-aliases"] = [str(alias[0]) for alias in parameter.aliases]
        if parameter.is_required and not is_service_type(parameter.annotation):
            required.append(parameter.usual)
        properties[parameter.usual] = schema
    is_open = factory.signature.more_keywords is not None
    schema = {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": is_open,
    }
    return schema | {"$defs": definitions} if definitions else schema


class _YamlSchema(GenerateJsonSchema):
    """Each property goes by its usual spelling, and lists its other names under `x-aliases`."""

    def model_fields_schema(self, schema: Any) -> Schema:
        return _with_usual_keys(super().model_fields_schema(schema), schema)

    def dataclass_args_schema(self, schema: Any) -> Schema:
        return _with_usual_keys(super().dataclass_args_schema(schema), schema)

    def typed_dict_schema(self, schema: Any) -> Schema:
        return _with_usual_keys(super().typed_dict_schema(schema), schema)

    def encode_default(self, dft: Any) -> Any:
        return to_plain(dft)

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Schema:
        return {}


def _with_usual_keys(result: Schema, schema: Any) -> Schema:
    properties = result.get("properties", {})
    usual = {}
    for name, field in named_fields(schema):
        aliases = [str(alias[0]) for alias in aliases_of(field)]
        single = [str(alias[0]) for alias in aliases_of(field) if len(alias) == 1]
        if listed_as := next((key for key in (*single, name) if key in properties), None):
            usual[listed_as] = usual_spelling(name, field.get("validation_alias"))
            if aliases:
                properties[listed_as]["x-aliases"] = [name, *aliases]
    result["properties"] = {usual.get(key, key): item for key, item in properties.items()}
    if "required" in result:
        result["required"] = [usual.get(key, key) for key in result["required"]]
    return result


def patch_schema(plan: Plan) -> Schema:
    definitions: Schema = {}
    # For each plugin or factory: the key of its config's schema, and the ids of its rows.
    by_code: dict[tuple[str, str], tuple[str, list[str]]] = {}
    for step in plan.steps.values():
        code = ("factory" if step.row.is_factory else "name", step.row.name)
        key = f"config{len(by_code)}"
        if code not in by_code and (schema := step_schema(step, f"#/definitions/{key}.{{model}}")):
            is_factory = step.row.is_factory
            for name, part in schema.pop("$defs", {}).items():
                definitions[f"{key}.{name}"] = _partial(part, is_factory)
            definitions[key] = _partial(schema, is_factory)
            if is_factory:
                definitions[key]["properties"] |= _DIRECTIVES
            by_code[code] = (key, [])
        if code in by_code:
            by_code[code][1].append(step.id)

    by_name = [_config_rule(field, [name], key) for (field, name), (key, _) in by_code.items()]
    definitions["row"] = _entry(ROW_FIELDS, by_name)
    definitions["row"]["properties"]["name"]["examples"] = sorted(SHIPPED.plugins)
    patch = _entry(PATCH_FIELDS, [_config_rule("id", ids, key) for key, ids in by_code.values()])
    fields = patch["properties"]
    fields["id"] |= {"description": "The row to change.", "examples": list(plan.composition.by_id)}
    fields["insert"] |= {"type": ["array", "null"], "items": {"$ref": "#/definitions/row"}}
    fields["replace"] |= _entry(REPLACE_FIELDS, by_name)
    operation = {"enum": list(JSONPATCH_OPERATIONS)}
    fields["jsonpatch"] |= {
        "type": "array",
        "items": {"type": "object", "required": ["op", "path"], "properties": {"op": operation}},
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": f"Patches for the profile {plan.composition.selection.profile}",
        "type": ["array", "null"],
        "items": patch,
        "definitions": definitions,
    }


def _entry(names: tuple[str, ...], rules: list[Schema]) -> Schema:
    """A row or a patch with these fields."""
    properties: Schema = {}
    for name in names:
        types = [
            _JSON_TYPES.get(kind, "null") for kind in FIELDS[name].types if kind in (*_JSON_TYPES, type(None))
        ]
        properties[name] = {"description": FIELDS[name].description} | ({"type": types} if types else {})
    properties["restart"]["enum"] = [*RESTART_POLICIES, False]
    entry = {"type": "object", "additionalProperties": False, "properties": properties}
    return entry | {"allOf": rules} if rules else entry


def _config_rule(field: str, values: list[str], key: str) -> Schema:
    return {
        "if": {"required": [field], "properties": {field: {"enum": values}}},
        "then": {"properties": {"config": _loose({"$ref": f"#/definitions/{key}"}, False)}},
    }


def _partial(schema: Schema, is_factory: bool) -> Schema:
    """A patch gives only some keys, in any spelling, and any of them may be an expression."""
    if "properties" not in schema:
        return schema
    properties: Schema = {}
    spellings: Schema = {}
    for key, item in schema["properties"].items():
        names = [key, *item.pop("x-aliases", ())]
        properties[key] = _loose(item, is_factory)
        # As patterns, other spellings are accepted without being offered for completion.
        if others := sorted(
            {other for name in names for other in _spellings(name)} - schema["properties"].keys()
        ):
            spellings[f"^({'|'.join(map(_pattern, others))})$"] = {}
    kept = {key: item for key, item in schema.items() if key != "required"}
    return {"additionalProperties": False, **kept, "properties": properties, "patternProperties": spellings}


def _spellings(name: str) -> list[str]:
    snake = re.sub(r"(?<=[a-z0-9])([A-Z]+)", r"_\1", name).lower()
    return [name, snake, snake.replace("_", "-"), camel(snake)]


def _pattern(text: str) -> str:
    """`re.escape` also escapes `-`, which JavaScript's patterns refuse."""
    return re.escape(text).replace(r"\-", "-")


def _loose(schema: Schema, is_factory: bool) -> Schema:
    notes: Schema = {key: schema[key] for key in ("description", "default") if key in schema}
    others: list[Schema] = [_EXPRESSION, {"type": "null"}]
    if is_factory:
        # An editor sees `!service` and `!import` as text, and a later layer may leave the `_target_` out.
        is_scalar = schema.get("type") in ("string", "integer", "number", "boolean")
        others.append(
            {"type": "object", "required": ["_target_"]} if is_scalar else {"type": ["string", "object"]}
        )
    return {**notes, "anyOf": [schema, *others]}
