"""Compare declared types, as far as that can be done without a value."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum
from functools import lru_cache
from inspect import isabstract
from types import FunctionType, NoneType, UnionType
from typing import Annotated, Any, Generic, Literal, NewType, Protocol, TypeVar, Union, get_args, get_origin

_DATA_MODULES = ("builtins", "collections", "collections.abc", "datetime", "decimal", "os", "pathlib", "uuid")
_PROMOTIONS = ((int, float), (bytearray, bytes), (memoryview, bytes))
_DEEPEST_ARGUMENT = 3
_NOT_MEMBERS = ("__init__", "__subclasshook__", "__annotate__", "__annotate_func__")


def members(annotation: Any) -> Iterator[Any]:
    """The alternatives of a union, without their `Annotated` notes and aliases."""
    if type(annotation) is type:
        yield annotation
    elif (origin := get_origin(annotation)) in (Union, UnionType):
        for member in get_args(annotation):
            yield from members(member)
    elif origin is Annotated:
        yield from members(get_args(annotation)[0])
    elif type(annotation).__name__ == "TypeAliasType":
        try:
            meaning = annotation.__value__
        except NameError:  # It is evaluated only now, and names what is there only for type checkers.
            meaning = Any
        yield from members(meaning)
    else:
        yield NoneType if annotation is None else annotation


def only_member(annotation: Any) -> Any:
    """The type less its `| None`. `Any` if it is a union of several."""
    options = [member for member in members(annotation) if member is not NoneType]
    return options[0] if len(options) == 1 else Any


def class_of(member: Any) -> type | None:
    """The class of a type's values, if it has one."""
    while isinstance(member, NewType):
        member = member.__supertype__
    kind = member if type(member) is type else get_origin(member) or member
    return kind if isinstance(kind, type) and kind is not Any and kind is not object else None


def is_service_type(annotation: Any) -> bool:
    """Whether the type says enough to pick a service by. That of a setting, such as `str` or `Path`, does not."""
    return annotation is not Any and any(map(_names_a_service, members(annotation)))


def may_be_setting(annotation: Any) -> bool:
    """Whether plain data can serve for it, as a text does for `str | URL`."""
    return not all(member is NoneType or _names_a_service(member) for member in members(annotation))


def _names_a_service(member: Any) -> bool:
    if isinstance(member, NewType):
        return True
    kind = class_of(member)
    if kind is None or kind.__module__.partition("._")[0] in _DATA_MODULES:
        return False
    return not issubclass(kind, Enum) and not is_secret_class(kind)


def is_secret_class(kind: type) -> bool:
    return hasattr(kind, "get_secret_value")


def holds_secret(annotation: Any) -> bool:
    """Whether it is one of pydantic's secret types, or a collection of them."""
    return any(map(is_secret_class, filter(None, map(class_of, with_item_types(annotation)))))


def with_item_types(annotation: Any) -> list[Any]:
    """The members of a type, and those of the collections among them at any depth. An alias may hold itself."""
    found = list(members(annotation))
    for member in found:
        kind: Any = class_of(member)
        if getattr(kind, "__pydantic_root_model__", False):
            inner = [kind.model_fields["root"].annotation]
        else:
            inner = list(get_args(member)) if kind and kind not in (Callable, type) else []
        found += [item for part in inner for item in members(part) if item not in found]
    return found


def item_annotation(annotation: Any) -> Any:
    """The type of what a list or a mapping holds, if its annotation tells."""
    collection = only_member(annotation)
    kind = class_of(collection)
    arguments = [argument for argument in get_args(collection) if argument is not Ellipsis]
    if kind and issubclass(kind, Mapping):
        return arguments[1] if len(arguments) == 2 else Any
    return arguments[0] if kind and issubclass(kind, Iterable) and len(arguments) == 1 else Any


def fits(declared: Any, wanted: Any, depth: int = 0) -> bool | None:
    """Whether a value of the `declared` type may be passed as `wanted`. None if the types leave it open."""
    if declared is wanted and isinstance(wanted, type) and wanted is not Any:
        return True
    if depth > _DEEPEST_ARGUMENT:
        return None
    offered = [member for member in members(declared) if member is not NoneType] or [NoneType]
    verdicts = {_best([_fits(member, option, depth) for option in members(wanted)]) for member in offered}
    return verdicts.pop() if len(verdicts) == 1 else None


def is_misfit(value: object, wanted: Any) -> bool:
    """Whether an object surely is no `wanted`. A module or a class may fulfil a protocol that its type does not."""
    kinds = filter(None, map(class_of, members(wanted)))
    return not any(map(is_protocol, kinds)) and fits(type(value), wanted) is False


def type_name(annotation: Any) -> str:
    """A type as people write it."""
    if annotation is None or annotation is NoneType:
        return "None"
    if isinstance(annotation, list):
        return f"[{', '.join(map(type_name, annotation))}]"
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return " | ".join(map(type_name, arguments))
    if origin is Annotated:
        return type_name(arguments[0])
    if origin is Literal:
        return " | ".join(map(repr, arguments))
    if origin and arguments:
        return f"{type_name(origin)}[{', '.join(map(type_name, arguments))}]"
    return "..." if annotation is Ellipsis else str(getattr(annotation, "__name__", annotation))


def _best(verdicts: list[bool | None]) -> bool | None:
    if True in verdicts:
        return True
    return None if None in verdicts else False


def _fits(declared: Any, wanted: Any, depth: int) -> bool | None:
    if declared == wanted and declared is not Any:
        return True
    have, need = class_of(declared), class_of(wanted)
    # No file inherits from `typing.TextIO`, and so on: only type checkers know what is one.
    if have is None or need is None or "typing" in (have.__module__, need.__module__):
        return None
    if isinstance(wanted, NewType):  # It means one particular service, so its base class is not enough.
        return False if isinstance(declared, NewType) or _is_subclass(have, need) is False else None
    if need is Callable:  # type: ignore[comparison-overlap]
        return None if issubclass(have, Callable) else False  # type: ignore[arg-type]
    verdict = _is_subclass(have, need)
    if verdict and any(
        fits(own, other, depth + 1) is False
        for own, other in zip(_arguments(declared, need), get_args(wanted), strict=False)
    ):
        return False
    return verdict


def _is_subclass(have: type, need: type) -> bool | None:
    if need in have.__mro__ or (have, need) in _PROMOTIONS:
        return True
    if is_protocol(need):
        methods, attributes = protocol_members(need)
        if not all(hasattr(have, name) for name in methods):
            return None if _is_proxy(have) or is_protocol(have) else False
        # An attribute may well be set in `__init__`, so only methods can tell.
        known = methods or (attributes and all(_declares(have, name) for name in attributes))
        return True if known else None
    try:
        if issubclass(have, need):
            return True
    except TypeError:  # A TypedDict, for one.
        return None
    # What is declared as an interface may well be of that class, and a proxy may pass for it.
    return None if is_protocol(have) or isabstract(have) or _is_proxy(have) else False


def _is_proxy(kind: type) -> bool:
    return hasattr(kind, "__getattr__") and not hasattr(kind, "model_fields")


def _arguments(declared: Any, base: type) -> tuple[Any, ...]:
    """The type arguments that `declared` gives to one of its generic bases: `(User,)` for a `Repository[User]`."""
    kind = class_of(declared)
    if kind is base:
        return get_args(declared)
    if kind is None:
        return ()
    given = dict(zip(getattr(kind, "__parameters__", ()), get_args(declared), strict=False))
    for parent in vars(kind).get("__orig_bases__", kind.__bases__):
        if base in getattr(class_of(parent), "__mro__", ()):
            inherited = _arguments(parent, base)
            return tuple(given.get(each, each) if isinstance(each, TypeVar) else each for each in inherited)
    return ()


def is_protocol(kind: type) -> bool:
    return Protocol in kind.__bases__


def _declares(kind: type, name: str) -> bool:
    return hasattr(kind, name) or any(name in getattr(base, "__annotations__", ()) for base in kind.__mro__)


@lru_cache(maxsize=1024)
def protocol_members(protocol: type) -> tuple[frozenset[str], frozenset[str]]:
    """The names of its methods, and of its other attributes."""
    methods: set[str] = set()
    attributes: set[str] = set()
    for base in protocol.__mro__:
        if base not in (Protocol, Generic, object):
            attributes.update(getattr(base, "__annotations__", ()))
            for name, member in vars(base).items():
                if isinstance(member, property):
                    attributes.add(name)
                elif isinstance(member, FunctionType) and name not in _NOT_MEMBERS:
                    methods.add(name)
    return frozenset(methods), frozenset(attributes)
