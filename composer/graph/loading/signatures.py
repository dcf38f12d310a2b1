"""The parameters of a class or function."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any, get_args, get_origin, get_overloads

from composer.graph.loading.annotations import own_annotations, resolve, signature_of, unwrapped
from composer.graph.validation.keys import NO_DEFAULT, Key, Record, Shape

_EMPTY = inspect.Parameter.empty
_VARIADIC = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
_OBJECT_NEW: Any = object.__new__
_UNRESOLVED: Any = object()


class Parameter(Key):
    __slots__ = ("_annotation", "_written", "hint", "is_positional_only")

    def __init__(
        self, owner: Any, name: str, written: Any, default: Any, is_positional_only: bool = False
    ) -> None:
        super().__init__(owner, name, name, default is NO_DEFAULT, default)
        self.is_positional_only = is_positional_only
        self.hint: Any = _EMPTY
        """The annotation that an overload gives it, as written. Other values may work too."""
        self._written = written
        self._annotation = Any if written is _EMPTY else _UNRESOLVED

    @property
    def annotation(self) -> Any:
        if self._annotation is _UNRESOLVED:
            self._annotation = resolve(self._written, self.owner, self.name)
        return self._annotation

    @property
    def likely_type(self) -> Any:
        """For one with no annotation, what an overload or its default suggests."""
        return type(self.default) if self.hint is _EMPTY else resolve(self.hint, self.owner, self.name)

    @property
    def shape(self) -> Shape:
        from composer.graph.validation.conversion import shape_of

        return shape_of(self.annotation)


class Signature(Record):
    def __init__(self, parameters: list[Parameter], returns: Any = Any) -> None:
        super().__init__(parameters, "forbid")
        self.parameters = parameters
        self.positional: list[Parameter] = []
        self.more_positional: Parameter | None = None
        """Its `*args`."""
        self.more_keywords: Parameter | None = None
        """Its `**kwargs`."""
        self.returns = returns
        """As written."""
        self.converts_itself = False
        """Whether it wants its arguments as they are written, as a pydantic model does."""

    def take_more_keywords(self, parameter: Parameter) -> None:
        self.more_keywords, self.extra = parameter, "allow"


def read_signature(target: Callable[..., Any]) -> Signature:
    """One that accepts anything, if Python cannot tell it."""
    return _plain_signature(target) or _inspected_signature(target)


def _plain_signature(target: Any) -> Signature | None:
    """That of an undecorated function or `__init__` with ordinary parameters, in a fifth of `inspect`'s time."""
    function, skipped = target, 0
    is_plain_class = type(target) is type and target.__new__ is _OBJECT_NEW
    if is_plain_class and not hasattr(target, "__signature__"):
        function, skipped = target.__init__, 1
    if type(function) is not FunctionType or vars(function):
        return None
    code = function.__code__
    if code.co_posonlyargcount or code.co_kwonlyargcount or code.co_flags & _VARIADIC:
        return None
    annotations, defaults = own_annotations(function), function.__defaults__ or ()
    names, required = code.co_varnames, code.co_argcount - len(defaults)
    parameters = []
    for at in range(skipped, code.co_argcount):
        default = NO_DEFAULT if at < required else defaults[at - required]
        parameters.append(Parameter(target, names[at], annotations.get(names[at], _EMPTY), default))
    signature = Signature(parameters, annotations.get("return", _EMPTY))
    signature.positional = parameters
    return signature


def _inspected_signature(target: Callable[..., Any]) -> Signature:
    declared = _declared_signature(target)
    signature = Signature([], declared.return_annotation)
    for found in declared.parameters.values():
        default = NO_DEFAULT if found.default is _EMPTY else found.default
        kind = found.kind
        parameter = Parameter(target, found.name, found.annotation, default, kind is found.POSITIONAL_ONLY)
        if kind is found.VAR_POSITIONAL:
            signature.more_positional = parameter
        elif kind is found.VAR_KEYWORD:
            signature.take_more_keywords(parameter)
        else:
            signature.parameters.append(parameter)
            if kind is not found.KEYWORD_ONLY:
                signature.positional.append(parameter)
    if signature.more_keywords:
        _name_more_keywords(signature, signature.more_keywords)
    return signature


def _declared_signature(target: Callable[..., Any]) -> inspect.Signature:
    # A decorator's wrapper that names its own parameters may well supply some of the wrapped function's.
    names_its_own = type(target) is FunctionType and not target.__code__.co_flags & _VARIADIC
    try:
        declared = signature_of(target, follow_wrapped=not names_its_own)
    except (ValueError, TypeError):
        return signature_of(lambda *args, **kwargs: None)
    kinds = [found.kind for found in declared.parameters.values()]
    passes_all_on = kinds == [inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD]
    initializer = _initializer(target)
    if passes_all_on and initializer:  # As the `__new__` or the metaclass of a singleton does.
        return signature_of(MethodType(initializer, target))
    return declared


def _initializer(target: Any) -> FunctionType | None:
    function = target.__init__ if isinstance(target, type) else None  # type: ignore[misc]
    return function if isinstance(function, FunctionType) else None


def _name_more_keywords(signature: Signature, more: Parameter) -> None:
    """Add the keys of `**kwargs` that an `Unpack` lists, or overloads do, as for SQLAlchemy's `create_engine`."""
    named = {parameter.name: parameter for parameter in signature.parameters}
    unpacked = get_args(more.annotation)[0] if _is_unpack(more.annotation) else None
    if unpacked:
        signature.take_more_keywords(Parameter(more.owner, more.name, Any, NO_DEFAULT))
        for name, written in own_annotations(unpacked).items() if isinstance(unpacked, type) else ():
            named.setdefault(name, Parameter(unpacked, name, written, ...))
    function = unwrapped(_initializer(more.owner) or more.owner)
    if more.annotation is Any and isinstance(function, FunctionType):
        for overload in get_overloads(function):
            for found in signature_of(overload).parameters.values():
                if found.kind is found.KEYWORD_ONLY and found.name not in named:
                    named[found.name] = Parameter(more.owner, found.name, _EMPTY, ...)
                    named[found.name].hint = found.annotation
    signature.parameters[:] = named.values()


def _is_unpack(annotation: Any) -> bool:
    """By its name, as typing_extensions has an `Unpack` of its own."""
    return getattr(get_origin(annotation), "__name__", None) == "Unpack"
