"""Dotted key paths, and `ROW.key=value` as typed on a command line."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from composer.diagnostics import ComposerError, Place, Source
from composer.documents.emitter import scalar_text
from composer.documents.nodes import Node, Position
from composer.documents.reader import MAX_DEPTH, parse
from composer.documents.scalars import reads_as_text

MAX_PATH_LENGTH = 4_000

_TAG = re.compile(r"\s*(?:!!?[A-Za-z]\S*\s*)?")
_YAML_LINES = re.compile(r"""(?:(?:#.*|---)\r?\n\s*)*(?:["'\[{]|[|>][-+0-9]*\r?\n|-\s|[\w.-]+:\s)""")
_UNDECODED = re.compile(r"[\ud800-\udfff]")
"""Bytes of an argument that are not UTF-8. The reader names them."""
_BLOCK_ENTRY = re.compile(r"(?:-|[\w.-]+:) +\S")


class Index(str):
    """A step of a path that was typed as `[0]`. Unlike `.0`, it can never be a new key."""

    __slots__ = ()


def split_path(text: str) -> list[str]:
    r"""`a.b\.c` is `["a", "b.c"]`, and `a[0]` is `["a", Index("0")]`."""
    if len(text) > MAX_PATH_LENGTH:
        message = f"the path of keys is longer than the limit of {MAX_PATH_LENGTH:,} characters"
        raise ComposerError(message, code="limit")
    first, *rest = re.split(r"(?<!\\)\.|(?=\[[0-9]+\])", text)
    return [first.replace("\\.", "."), *map(_step, rest)]


def _step(text: str) -> str:
    return Index(text[1:-1]) if re.fullmatch(r"\[[0-9]+\]", text) else text.replace("\\.", ".")


def join_path(path: Iterable[str | int]) -> str:
    return ".".join(str(key).replace(".", "\\.") for key in path)


def camel(name: str) -> str:
    """A Python name as YAML spells it."""
    first, *rest = name.split("_")
    return first + "".join(word[:1].upper() + word[1:] for word in rest)


class Assignment(NamedTuple):
    row: str
    path: list[str]
    value: Node
    """Tagged `!append` for `+=`."""


def parse_assignment(source: Source) -> Assignment:
    """Read `ROW.key=value` or `ROW.key+=value`."""
    target, equals, _ = source.text.partition("=")
    row, *path = split_path(target.removesuffix("+").strip())
    is_whole = equals and row and path and all(path) and len(path) <= MAX_DEPTH // 2
    if not is_whole or row.startswith(("+", "~")):
        fix = _how_to_assign(target.strip())
        raise ComposerError("expected ROW.key=value", Place(source), fix, code="bad-assignment")
    if found := re.search(r"\[(-[0-9]+)?\]", target):
        place, fix = Place(source, 1, found.start() + 1), "count from 0, as in [0]; `+=` adds an item"
        raise ComposerError(f"{found[0]} picks no item of a list", place, fix, code="bad-assignment")
    value = parse_value(source, len(target) + 1)
    value.key_mark = Position(0, len(row) + 1)
    if target.endswith("+"):
        if value.tag not in (None, "!append"):
            message = f"`+=` adds to a list, so it cannot take {value.tag}"
            raise ComposerError(message, value.place, "write `=` alone", code="bad-assignment")
        value = value if type(value.value) is list else value.holding([value])
        value.tag = "!append"
    return Assignment(row, path, value)


def _how_to_assign(target: str) -> str:
    """People who come from Hydra write `+row.key=value` to add a key, and `~row.key` to delete one."""
    if found := re.fullmatch(r"~([\w-]+)(\.[\w.\[\]-]+)?", target):
        row, path = found.groups()
        return (
            f"to take a key out, write '{row}{path}=!reset'" if path else f'disable the row "{row}" instead'
        )
    if target.startswith("+") and "." in target:
        return "leave out the +, since a new key needs no mark"
    return "for example: db.port=5432"


def parse_value(source: Source, start: int) -> Node:
    """Read the rest of a command-line argument, `KEY=` being what comes before `start`.

    Only a quote, a bracket or a tag makes it more than one scalar, so `*.py`, `#fff` and `:memory:` are text.
    """
    typed = source.text[start:]
    if typed and not typed.strip(" \t"):
        return Node(typed, source, Position(0, start))
    tag = _TAG.match(typed)
    assert tag  # It matches the empty text.
    rest = typed[tag.end() :]
    if "\n" in rest.strip():  # As from `$(cat file)`.
        if _YAML_LINES.match(rest):
            return _parse_yaml(source, start, typed)
    elif _BLOCK_ENTRY.match(rest := rest.strip()):
        message = "this value could be text, or a YAML list or mapping"
        fix = f"write a list as [a, b] and a mapping as {{a: b}}; {_how_to_quote(source, start)}"
        raise ComposerError(message, Place(source, 1, start + tag.end() + 1), fix, code="bad-assignment")
    if rest and rest[0] not in "\"'[{" and reads_as_text(rest) and not _UNDECODED.search(rest):
        rest = scalar_text(rest)
    value = _parse_yaml(source, start, " " * start + tag[0] + rest)
    _refuse_keys_without_values(value, start)
    return value


def _parse_yaml(source: Source, start: int, text: str) -> Node:
    try:
        return parse(source, text=text) or Node(None, source, Position(0, start))
    except ComposerError as error:
        # The reader's advice is for a file, where no shell takes the quotes away.
        note = (_how_to_quote(source, start), None)
        raise ComposerError(
            found._replace(related=(*found.related, note)) for found in error.diagnostics
        ) from None


def _refuse_keys_without_values(value: Node, start: int) -> None:
    """To YAML, Hydra's `{size:1}` and the format string `{message}` each hold one key, whose value is null."""
    for _, node in value.walk():
        if node.value is None and node.key_mark:
            entry = node.source.text[node.key_mark.column : node.mark.column]
            if not entry.rstrip().endswith(":"):
                fix = f"write `key: value`, with a space after the colon; {_how_to_quote(node.source, start)}"
                raise ComposerError("this key has no value", node.key_place, fix, code="bad-assignment")


def _how_to_quote(source: Source, start: int) -> str:
    """The value is left out, since it may be a secret."""
    return f"""text needs quotes that the shell leaves in, as in "{source.text[:start]}'...'\""""
