"""A factory row as a recipe: the call to make, with the arguments that exist only once the row starts."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from composer.documents import KeyPath
    from composer.graph.loading.factory import Factory


class Placeholder:
    """Stands among the arguments for something that is not plain data."""

    __slots__ = ()


class Injected(Placeholder):
    """A service. For a parameter that the config leaves out, the wiring fills in `service`."""

    __slots__ = ("service",)

    def __init__(self, service: str = "") -> None:
        self.service = service


class Imported(Placeholder):
    """What `!import` names."""

    __slots__ = ("name", "value")

    def __init__(self, name: str, value: object) -> None:
        self.name = name
        self.value = value


class Container(Placeholder):
    """A list or a mapping with placeholders in it. `convert` gives it its declared type once they are filled."""

    __slots__ = ("convert", "items")

    def __init__(self, items: Any, convert: Callable[[Any], Any]) -> None:
        self.items = items
        self.convert = convert


class Call(Placeholder):
    """A row's factory, or a `_target_` among its arguments."""

    __slots__ = ("args", "factory", "is_implied", "is_partial", "keywords")

    def __init__(self, factory: Factory, is_partial: bool) -> None:
        self.factory = factory
        self.is_partial = is_partial
        self.is_implied = False
        """Whether the parameter's annotation names the class, and the config does not."""
        self.args: list[Any] = []
        self.keywords: dict[str, Any] = {}


def number_keys(argument: Any, path: KeyPath = ()) -> list[KeyPath]:
    """Where a call's mappings have a number as a key."""
    if isinstance(argument, Call):
        return number_keys([argument.args, argument.keywords], path)
    if isinstance(argument, Container):
        return number_keys(argument.items, path)
    if type(argument) is list:
        return [found for at, item in enumerate(argument) for found in number_keys(item, (*path, at))]
    if type(argument) is not dict:
        return []
    own: list[KeyPath] = [(*path, key) for key in argument if type(key) is int]
    return own + [found for key, item in argument.items() for found in number_keys(item, (*path, key))]
