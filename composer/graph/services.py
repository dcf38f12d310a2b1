"""The names of services."""

from __future__ import annotations

from collections.abc import Iterable

from composer.documents import camel

BUILT_IN = ("loader",)
"""The services of the runtime itself."""
CONTEXT_NAMES = frozenset(
    {
        *("id", "position", "place", "logger", "report"),
        *("get", "need", "provide", "inject", "effect", "enter", "enter_now", "spawn", "hold_reloads"),
        *("on", "emit", "parallel", "serial", "collect", "waterfall"),
    }
)
"""A service with such a name could never be reached as `ctx.NAME`. `ctx.home` and `ctx.selection` give way to one."""


def service_name(name: str) -> str:
    """`read-db`, `read_db` and `ctx.read_db` all mean `readDb`."""
    if name.isalnum():
        return str(name)  # It may be the text of a `!service`.
    plain, at, group = name.removeprefix("ctx.").partition("@")
    return camel(plain.replace("-", "_")) + at + group


def service_names(names: Iterable[str] | str) -> tuple[str, ...]:
    """Each name once. One name needs no list."""
    if isinstance(names, str):
        return (service_name(names),)
    listed = tuple(map(service_name, names))
    return listed if len(listed) < 2 else tuple(dict.fromkeys(listed))


def isolated_name(service: str, group: str) -> str:
    """What the whole composition calls a service that exists only within a group."""
    return f"{service}@{group}"


def split_isolated(name: str) -> tuple[str, str]:
    """The name that the group's rows use, and the group. The group is empty if the service is not isolated."""
    service, _, group = name.partition("@")
    return service, group


RESERVED = frozenset(service_names(CONTEXT_NAMES))
