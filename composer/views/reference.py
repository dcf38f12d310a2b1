"""What a row's code says about itself and its config, as plain data, for hovers, completion and forms."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import is_dataclass
from enum import Enum
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

from composer.config.patches.fields import plugin_name
from composer.documents import KeyPath
from composer.graph.loading.annotations import declarer
from composer.graph.step import Step
from composer.graph.typing_rules import type_name, with_item_types
from composer.graph.validation import keys
from composer.graph.validation.keys import Key


class _Absent(Enum):
    NO_DEFAULT = "no default"


NO_DEFAULT = _Absent.NO_DEFAULT
"""Also stands for a default that is not plain data. It is the same object after pickling."""


class SourceLine(NamedTuple):
    path: Path
    line: int
    """Counted from 1."""


class KeyInfo(NamedTuple):
    key: str
    """As YAML usually spells it."""
    type: str
    description: str
    required: bool
    default: Any
    choices: tuple[Any, ...]
    """The values of an enum, a `Literal` or a `bool`."""
    service: str | None
    """The service that is injected there."""
    source: SourceLine | None


def keys_at(step: Step, path: KeyPath = ()) -> list[KeyInfo]:
    """The keys that the mapping at a path of the row's config may have."""
    record = step.spellings.follow(tuple(path))[1].record
    return [_describe(key, step, is_top=not path) for key in record.keys] if record else []


def key_at(step: Step, path: KeyPath) -> KeyInfo | None:
    """The key that a path ends in. The item of a list counts as the key that holds the list."""
    usual = step.spellings.usual(tuple(path))
    while usual and str(usual[-1]).isdecimal():
        usual = usual[:-1]
    record = step.spellings.follow(usual[:-1])[1].record if usual else None
    key = record and record.find(str(usual[-1]))
    return _describe(key, step, is_top=len(usual) == 1) if key else None


def source_of(step: Step) -> SourceLine | None:
    """Where the plugin's `apply`, or the factory, is defined."""
    return _source(step.plugin.apply if step.plugin else step.definition)


def summary_of(step: Step) -> str:
    """The first paragraph of the plugin's or the factory's docstring. A disabled row's code is not imported for it."""
    text = _docstring(step.definition) if step.definition is not None else ""
    return " ".join(text.partition("\n\n")[0].split())


def target_source(step: Step, path: KeyPath) -> SourceLine | None:
    """Where the object that an `!import` or a `_target_` names is defined."""
    node = step.row.config.at(step.spellings.written(tuple(path)))
    return _source(step.plan.find(plugin_name(node))) if node and isinstance(node.value, str) else None


def description_of(key: Key) -> str:
    """From a pydantic `Field`, else from a docstring in Google's, NumPy's or Sphinx's style."""
    field = getattr(key.owner, "__pydantic_fields__", {}).get(key.name)
    notes = get_args(key.annotation)[1:] if get_origin(key.annotation) is Annotated else ()
    for note in (field, *notes):
        if text := getattr(note, "description", None):
            return str(text)
    name = re.escape(key.name)
    opening = rf"(?::param (?:[^:\n]+ )?{name}:|\**{name}\**(?: \([^\n]*?\))?(?::| -)|{name} : [^\n]*)"
    entry = rf"(?m)^( *){opening}(.*(?:\n\1 +\S.*)*)"
    bullet = rf"(?m)^( *)\* {opening}(.*(?:\n *(?![*\s]).+)*)"  # Its further lines need not be indented.
    for source in (declarer(key.owner, key.name), key.owner):
        text = _docstring(source)
        if found := re.search(entry, text) or re.search(bullet, text):
            return " ".join(found[2].split())
    return ""


def _describe(key: Key, step: Step, is_top: bool) -> KeyInfo:
    from composer.views.plain import is_plain, to_plain

    default = key.default
    is_shown = default is not keys.NO_DEFAULT and (
        is_plain(default) or isinstance(default, Enum | Path | dict)
    )
    wants = step.wants if is_top and step.factory else ()
    return KeyInfo(
        key.usual,
        type_name(key.annotation),
        description_of(key),
        key.is_required,
        to_plain(default) if is_shown else NO_DEFAULT,
        tuple(to_plain(list(_choices(key.annotation)))),
        next((want.service for want in wants if want.name in (key.name, key.usual)), None),
        _source(declarer(key.owner, key.name), key.name),
    )


def _choices(annotation: Any) -> Iterator[Any]:
    for member in with_item_types(annotation):
        if get_origin(member) is Literal:
            yield from get_args(member)
        elif member is bool:
            yield from (True, False)
        elif isinstance(member, type) and issubclass(member, Enum):
            yield from member


def _docstring(found: Any) -> str:
    """Its own. One that it inherits, or that `dataclass` makes up, says nothing about it."""
    text = vars(found).get("__doc__") if isinstance(found, type) else getattr(found, "__doc__", None)
    is_made_up = is_dataclass(found) and str(text).startswith(f"{getattr(found, '__name__', '')}(")
    return inspect.cleandoc(text) if isinstance(text, str) and not is_made_up else ""


def _source(found: Any, member: str | None = None) -> SourceLine | None:
    """The line that defines a class or function, or one of its fields or parameters."""
    with suppress(OSError, TypeError, ValueError, SyntaxError):
        found = inspect.unwrap(found.func if isinstance(found, partial) else found)
        file = inspect.getsourcefile(found)
        lines, first = _source_lines(found)
        wanted = rf"(?:^|[(,])\s*{re.escape(member)}\s*[:=,)]" if member else r"^\s*(?:class|def|async def) "
        offset = next((at for at, line in enumerate(lines) if first and re.search(wanted, line)), 0)
        return SourceLine(Path(file), max(first, 1) + offset) if file else None
    return None


_source_lines = lru_cache(maxsize=64)(inspect.getsourcelines)
"""Python parses a whole file to find a class in it, and a completion asks about each of its fields."""
