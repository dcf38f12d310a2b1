"""Learn the keys of a type from the core schema that pydantic validates it with."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Union

from pydantic_core import SchemaValidator, ValidationError, core_schema

from composer.documents import KeyPath, Node, camel
from composer.graph.loading.annotations import declarer, own_annotations, resolve
from composer.graph.validation.keys import ANYTHING, NO_DEFAULT, Key, Record, Shape

Schema = Any
_WRAPPERS = ("schema", "lax_schema", "python_schema")
"""The keys under which one schema holds another that gets the same input."""


class Shapes:
    """The shapes within one core schema, made when they are first asked for, since a type may hold itself."""

    def __init__(self, schema: Schema) -> None:
        self.definitions = schema["definitions"] if schema["type"] == "definitions" else []
        self._by_reference = {definition["ref"]: definition for definition in self.definitions}
        self._known: dict[int, Shape] = {}
        self._schema = schema
        self.root = self.of(schema)

    def of(self, schema: Schema | None) -> Shape:
        if schema is None:
            return ANYTHING
        if id(schema) not in self._known:
            self._known[id(schema)] = ANYTHING
            self._known[id(schema)] = self._read(schema, schema)
        return self._known[id(schema)]

    def _read(self, schema: Schema, owner: Schema) -> Shape:
        """`owner` is the nearest schema that names a class, and so has the settings for its fields."""
        kind = schema["type"]
        owner = schema if "cls" in schema else owner
        if kind == "definition-ref":
            return self.of(self._by_reference.get(schema["schema_ref"]))
        if kind in ("union", "tagged-union"):
            return Either(schema, self)
        if kind == "call":  # How pydantic 2.12 describes a named tuple.
            kind, owner = "named-tuple", {"cls": schema["function"]}
            schema = {"fields": schema["arguments_schema"].get("arguments_schema", [])}
        if kind == "named-tuple":
            return Record([Field(name, field, owner, self) for name, field in named_fields(schema)], "forbid")
        if kind in ("model-fields", "dataclass-args", "typed-dict"):
            config = owner.get("config", {})
            keys = [Field(name, field, owner, self) for name, field in named_fields(schema)]
            return Record(keys, schema.get("extra_behavior") or config.get("extra_fields_behavior", "ignore"))
        if "values_schema" in schema or "items_schema" in schema:
            return Items(schema, self)
        if kind == "chain":
            return next(
                (shape for step in schema["steps"] if (shape := self.of(step)) is not ANYTHING), ANYTHING
            )
        inner = next((schema[key] for key in _WRAPPERS if key in schema), None)
        return self._read(inner, owner) if inner else ANYTHING


def named_fields(schema: Schema) -> list[tuple[str, Schema]]:
    fields = schema["fields"]
    pairs = fields.items() if isinstance(fields, dict) else ((field["name"], field) for field in fields)
    return [(name, field) for name, field in pairs if field.get("init", True)]


def aliases_of(field: Schema) -> list[KeyPath]:
    """pydantic spells an alias as a key, a path, or a list of paths."""
    alias = field.get("validation_alias")
    if not alias:
        return []
    if isinstance(alias, str):
        return [(alias,)]
    return [tuple(path) for path in alias] if isinstance(alias[0], list) else [tuple(alias)]


def usual_spelling(name: str, alias: object) -> str:
    """How a field is spelt in YAML: its one alias, else its name in camelCase."""
    return alias if isinstance(alias, str) else camel(name)


class Field(Key):
    __slots__ = ("_annotation", "_schema", "_shapes")

    def __init__(self, name: str, field: Schema, owner: Schema, shapes: Shapes) -> None:
        schema = field["schema"]
        is_required = field.get("required", True) and schema["type"] != "default"
        usual = usual_spelling(name, field.get("validation_alias"))
        super().__init__(owner.get("cls"), name, usual, is_required, schema.get("default", NO_DEFAULT))
        self._schema, self._shapes = schema, shapes
        self._annotation: Any = None
        self.aliases = aliases_of(field)
        config = owner.get("config", {})
        accepted = list(self.aliases) if config.get("validate_by_alias", True) else []
        if not accepted or config.get("validate_by_name"):
            accepted.append((name,))
        self.expected = min(accepted, key=len)

    @property
    def annotation(self) -> Any:
        if self._annotation is None:
            if declared := getattr(self.owner, "__pydantic_fields__", {}).get(self.name):
                self._annotation = declared.annotation
            else:
                written = own_annotations(declarer(self.owner, self.name)).get(self.name, Any)
                self._annotation = resolve(written, self.owner, self.name)
        return self._annotation

    @property
    def shape(self) -> Shape:
        return self._shapes.of(self._schema)


class Items(Shape):
    """A list, a set or a tuple; or a mapping with free keys."""

    def __init__(self, schema: Schema, shapes: Shapes) -> None:
        self.is_mapping = "values_schema" in schema
        inner = schema.get("values_schema") or schema["items_schema"]
        self._inner = inner if isinstance(inner, list) else [inner]
        self._shapes = shapes

    def item(self) -> Shape:
        return self._shapes.of(self._inner[-1]) if self._inner else ANYTHING

    def item_at(self, index: int) -> Shape:
        return self._shapes.of(self._inner[index]) if index < len(self._inner) else self.item()


class Alternatives(Shape):
    """All that any of several shapes allows. It serves for part of a value, which cannot tell them apart."""

    def __init__(self, shapes: Sequence[Shape]) -> None:
        self.shapes = shapes

    @cached_property
    def record(self) -> Record | None:
        records = [shape.record for shape in self.shapes if shape.record]
        namesakes: dict[str, list[Key]] = {}
        for record in records:
            for key in record.keys:
                namesakes.setdefault(key.name, []).append(key)
        return Record([_Namesakes(keys) for keys in namesakes.values()], "allow") if records else None

    def item(self) -> Shape:
        known = [inner for shape in self.shapes if (inner := shape.item()) is not ANYTHING]
        return Alternatives(known) if known else ANYTHING


class _Namesakes(Key):
    __slots__ = ("_keys",)

    def __init__(self, keys: list[Key]) -> None:
        first = keys[0]
        super().__init__(
            first.owner, first.name, first.usual, all(key.is_required for key in keys), first.default
        )
        self.aliases = [alias for key in keys for alias in key.aliases]
        self._keys = keys

    @property
    def annotation(self) -> Any:
        return Union[tuple(key.annotation for key in self._keys)]  # noqa: UP007

    @property
    def shape(self) -> Shape:
        return Alternatives([key.shape for key in self._keys])


class Either(Alternatives):
    """A union, whose members can judge a whole value."""

    def __init__(self, schema: Schema, shapes: Shapes) -> None:
        choices = schema["choices"]
        listed = choices.values() if isinstance(choices, dict) else choices
        self._members = [choice[0] if isinstance(choice, tuple) else choice for choice in listed]
        self._all = shapes
        self._validators: dict[int, SchemaValidator] = {}
        self._goes_in_order = schema.get("mode") == "left_to_right"

    @cached_property
    def shapes(self) -> Sequence[Shape]:  # type: ignore[override]
        return [self._all.of(member) for member in self._members]

    def choose(self, node: Node, respell: Callable[[Shape], tuple[Any, int]]) -> Shape:
        def misfit(index: int) -> tuple[int, ...]:
            shape = self.shapes[index]
            data, unknown = respell(shape)
            errors = self._objections(index, data)
            if errors:  # It is wrong for this member. The nearest miss gives the best hints.
                return 1, errors.count("literal_error"), unknown, len(errors)
            # Where both take it, pydantic prefers a plain mapping to a model.
            return (0,) if self._goes_in_order else (0, unknown, isinstance(shape, Record))

        suited = [index for index, shape in enumerate(self.shapes) if _has_room_for(shape, node)]
        if not suited:
            return ANYTHING
        return self.shapes[suited[0] if len(suited) == 1 else min(suited, key=misfit)].choose(node, respell)

    def _objections(self, index: int, data: Any) -> list[str]:
        """The types of the errors that one member finds in the data."""
        if index not in self._validators:
            member, definitions = self._members[index], self._all.definitions
            self._validators[index] = SchemaValidator(core_schema.definitions_schema(member, definitions))
        try:
            self._validators[index].validate_python(data)
        except ValidationError as error:
            return [detail["type"] for detail in error.errors()]
        return []


def _has_room_for(shape: Shape, node: Node) -> bool:
    if isinstance(shape, Items):
        return shape.is_mapping == (type(node.value) is dict)
    return isinstance(shape, Either) or (isinstance(shape, Record) and type(node.value) is dict)
