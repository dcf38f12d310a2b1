"""The fields that a plugin's `Config` or a factory's signature declares, read from its source."""

from __future__ import annotations

import ast
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from composer.config.patches.fields import split_plugin_name
from composer.config.secrets.modules import Definition, Module, Modules, bindings, dotted_name
from composer.documents import fold
from composer.shipped import SHIPPED

_SECRET_CLASSES = ("SecretStr", "SecretBytes", "Secret")
_MAPPINGS = ("dict", "Dict", "Mapping", "MutableMapping", "OrderedDict", "defaultdict")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Type:
    """What a value is declared to be. A list counts as its items, and a union is several of these."""

    is_secret = False

    def child(self, key: str | int) -> Sequence[Type]:
        return ()

    def children(self, among: Container[str]) -> Iterator[tuple[str, Sequence[Type]]]:
        """Those of its folded keys that are among these, each with its types. The key is empty where any is allowed."""
        return iter(())

    def names_of(self, key: str) -> Iterable[str]:
        """The name and the aliases of the field that a key stands for."""
        return ()


class _Secret(Type):
    is_secret = True


SECRET = _Secret()


class MappingOf(Type):
    def __init__(self, values: Sequence[Type]) -> None:
        self._values = values

    def child(self, key: str | int) -> Sequence[Type]:
        return self._values

    def children(self, among: Container[str]) -> Iterator[tuple[str, Sequence[Type]]]:
        yield "", self._values


class Field(NamedTuple):
    name: str
    aliases: list[str]
    annotation: ast.expr | None
    owner: Definition


class Record(Type):
    """A class or a function, whose keys are its fields and parameters."""

    def __init__(self, definition: Definition, declarations: Declarations) -> None:
        self._definition = definition
        self._declarations = declarations
        self._children: dict[str | int, Sequence[Type]] = {}

    @cached_property
    def lineage(self) -> list[Definition | str]:
        """The definition, then all its bases, and the names that they go by."""
        found: list[Definition | str] = [self._definition]
        for item in found:
            if isinstance(item, Definition) and isinstance(item.node, ast.ClassDef):
                for base in item.node.bases:
                    name = dotted_name(base.value if isinstance(base, ast.Subscript) else base)
                    meanings = (*name[-1:], *self._declarations.modules.resolve(item.module, name))
                    found += [meaning for meaning in meanings if meaning not in found]
        return found

    @cached_property
    def fields(self) -> list[Field]:
        return [field for owner in self.lineage if isinstance(owner, Definition) for field in _fields(owner)]

    def child(self, key: str | int) -> Sequence[Type]:
        if key not in self._children:
            self._children[key] = self._child(key)
        return self._children[key]

    def _child(self, key: str | int) -> Sequence[Type]:
        if key == "_args_":
            return [_Arguments([self._types(field) for field in self.fields])]
        if isinstance(key, int) or key.isdecimal():
            return [self]
        # `pool.size` may stand for a key within `pool`.
        head, _, rest = key.partition(".")
        inner = [found for outer in self.child(head) for found in outer.child(rest)] if rest else []
        return [
            *inner,
            *(found for field in self._by_key.get(fold(key), ()) for found in self._types(field)),
        ]

    def children(self, among: Container[str]) -> Iterator[tuple[str, Sequence[Type]]]:
        return ((key, self.child(key)) for key in self._by_key if key in among)

    def names_of(self, key: str) -> Iterable[str]:
        return (name for field in self._by_key.get(fold(key), ()) for name in (field.name, *field.aliases))

    @cached_property
    def _by_key(self) -> dict[str, list[Field]]:
        found: dict[str, list[Field]] = {}
        for field in self.fields:
            for key in (field.name, *field.aliases):
                found.setdefault(fold(key), []).append(field)
        return found

    def _types(self, field: Field) -> list[Type]:
        return self._declarations.annotated(field.annotation, field.owner) if field.annotation else []


class _Arguments(Type):
    def __init__(self, types: Sequence[Sequence[Type]]) -> None:
        self._types = types

    def child(self, key: str | int) -> Sequence[Type]:
        return self._types[int(key)] if str(key).isdecimal() and int(key) < len(self._types) else ()


class Declarations:
    """Reads only as far as it is asked. `folders` are searched for modules before `sys.path`."""

    def __init__(self, folders: Iterable[Path] = ()) -> None:
        self.modules = Modules(folders)
        self._known: dict[ast.AST, list[Type]] = {}

    def locate(self, name: str) -> tuple[Module | None, Sequence[str]]:
        """The file of a row's `name` or `factory`, and the dotted name of the object in it."""
        module, attribute = split_plugin_name(SHIPPED.plugins.get(name, name))
        attributes = attribute.split(".") if attribute else []
        if Path(module).is_absolute():
            return self.modules.at(Path(module)), attributes
        if not all(map(str.isidentifier, module.split("."))):
            return None, ()
        found, rest = self.modules.locate(module.split("."))
        return found, [*rest, *attributes]

    def config_of(self, name: str, is_factory: bool) -> list[Type]:
        """The type of the config of a row with this `name` or `factory`."""
        module, attributes = self.locate(name)
        return self._named(module, attributes if is_factory else [*attributes, "Config"])

    def annotated(self, node: ast.AST, owner: Definition) -> list[Type]:
        """The types that an annotation, written within `owner`, allows."""
        if node not in self._known:
            self._known[node] = []  # An alias may refer to itself.
            self._known[node] = self._read(node, owner)
        return self._known[node]

    def _read(self, node: ast.AST, owner: Definition) -> list[Type]:
        match node:
            case ast.ClassDef() | ast.FunctionDef() | ast.AsyncFunctionDef():
                return self._defined(Definition(node, owner.module))
            case ast.Constant(str(text)):
                with suppress(SyntaxError, ValueError):
                    return self.annotated(ast.parse(text.strip(), mode="eval").body, owner)
            case ast.BinOp(left, ast.BitOr(), right):
                return self._each([left, right], owner)
            case ast.Subscript(generic, ast.Tuple(arguments)):
                return self._subscripted(generic, arguments, owner)
            case ast.Subscript(generic, argument):
                return self._subscripted(generic, [argument], owner)
            case ast.Call(ast.Name("NewType") | ast.Attribute(attr="NewType"), [_, base]):
                return self.annotated(base, owner)
            case ast.Name() | ast.Attribute() if name := dotted_name(node):
                is_nested = isinstance(owner.node, ast.ClassDef) and name[0] in bindings(owner.node.body)
                nested = (
                    self._named(owner.module, (getattr(owner.node, "name", ""), *name)) if is_nested else []
                )
                return nested + self._named(owner.module, name)
        return []

    def _defined(self, definition: Definition) -> list[Type]:
        record = Record(definition, self)
        if any(name in record.lineage for name in _SECRET_CLASSES):
            return [SECRET]
        if "RootModel" in record.lineage and isinstance(definition.node, ast.ClassDef):
            return [*record.child("root"), *self._each(definition.node.bases, definition)]
        return [record]

    def _subscripted(self, generic: ast.expr, arguments: list[ast.expr], owner: Definition) -> list[Type]:
        name = "".join(dotted_name(generic)[-1:])
        if name in ("Literal", "Callable", "type", "Type", "ClassVar"):
            return []
        if name in _MAPPINGS:
            return [MappingOf(self._each(arguments[-1:], owner))]
        return self._each(arguments[:1] if name == "Annotated" else [generic, *arguments], owner)

    def _each(self, nodes: Iterable[ast.AST], owner: Definition) -> list[Type]:
        return [found for node in nodes for found in self.annotated(node, owner)]

    def _named(self, module: Module | None, name: Sequence[str]) -> list[Type]:
        if name and name[-1] in ("SecretStr", "SecretBytes"):
            return [SECRET]
        meanings = list(self.modules.resolve(module, name))
        definitions = [meaning for meaning in meanings if isinstance(meaning, Definition)]
        if not definitions and any(secret in meanings for secret in _SECRET_CLASSES):
            return [SECRET]
        return [found for definition in definitions for found in self.annotated(definition.node, definition)]


def secret_keys(types: Iterable[Type], among: Container[str]) -> set[str]:
    """The folded keys, at any depth, that hold a secret or a collection of them. Only those `among` are followed."""
    keys: set[str] = set()
    pending, seen = [("", found) for found in types], set()
    while pending:
        key, found = task = pending.pop()
        if found is SECRET:
            keys.add(key)
        elif (mark := task if isinstance(found, MappingOf) else found) not in seen:
            seen.add(mark)
            pending += [
                (inner or key, child) for inner, children in found.children(among) for child in children
            ]
    return keys - {""}


def _fields(owner: Definition) -> Iterator[Field]:
    """The parameters of a function, or those of a class's `__init__` and then its annotated attributes."""
    body = owner.node.body if isinstance(owner.node, ast.ClassDef) else [owner.node]
    for function in body:
        if isinstance(function, _FUNCTIONS) and (
            function is owner.node or function.name in ("__init__", "__new__")
        ):
            arguments = function.args
            for argument in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs):
                if argument.arg not in ("self", "cls"):
                    yield Field(argument.arg, [], argument.annotation, owner)
    for node in body:
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
            yield Field(node.target.id, _aliases(node), node.annotation, owner)


def _aliases(field: ast.AnnAssign) -> list[str]:
    given = (
        part
        for part in ast.walk(field)
        if isinstance(part, ast.keyword) and part.arg in ("alias", "validation_alias")
    )
    constants = (part for keyword in given for part in ast.walk(keyword) if isinstance(part, ast.Constant))
    return [constant.value for constant in constants if isinstance(constant.value, str)]
