"""Write nodes as YAML. No library can put each value's origin in a comment at a dump's speed."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any

from composer.diagnostics import HIDDEN
from composer.documents.nodes import SECRECY_TAGS, TEXT_TAGS, Node
from composer.documents.scalars import is_number_key, reads_as_text

Comment = Callable[[Node], str]
"""Gives what follows a value on its line, if anything: spaces, `#` and a remark."""

_PLAIN = re.compile(r"(?![-?:,\[\]{}#&*!|>'\"%@` ]|\.\.\.)(?:[^:# ]++|:(?=[^ ])|(?<! )#| (?!$))++")
# Text to YAML 1.2, but not to the YAML 1.1 tools that may read a dump.
_AMBIGUOUS = re.compile(
    r"(?i:y|n|yes|no|on|off)|<<|="
    r"|[-+]?(?:\d[\d_]*(?::\d+)*(?:\.[\d_]*)?|\.\d[\d_]*)(?:[eE][-+]\d+)?|[-+]?0[bx][\da-fA-F_]+"
    r"|\d{4}-\d\d?-\d\d?(?:(?:[Tt]| +)\d\d?:\d\d:\d\d.*)?"
).fullmatch
_LONGEST_KEY = 1000
"""YAML looks only about this far for the colon, so a longer key needs `? ` before it."""
# Most values are a few words, which need no quotes.
_WORDS = re.compile(r"(?!(?i:null|true|false)$)[A-Za-z/][A-Za-z0-9_.,/ -]{3,}+(?<! )").fullmatch


def _text(value: str) -> str:
    if _WORDS(value):
        return value
    if not value.isprintable():
        quoted = json.dumps(value, ensure_ascii=False)
        return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in quoted)
    if value == HIDDEN or (_PLAIN.fullmatch(value) and reads_as_text(value) and not _AMBIGUOUS(value)):
        return value
    return "'" + value.replace("'", "''") + "'"


def scalar_text(value: Any) -> str:
    """A scalar, or an empty container, as YAML on one line."""
    kind = type(value)
    if kind is str:
        return _text(value)
    if kind is int:
        return str(value)
    if kind in TEXT_TAGS:
        return f"{TEXT_TAGS[kind]} {_text(str(value))}"
    if kind is float:
        text = str(value)  # YAML 1.1 takes `1e-07` for text, unless it has a point.
        return text if "." in text else text.replace("e", ".0e").replace("inf", ".inf").replace("nan", ".nan")
    if kind is bool:
        return "true" if value else "false"
    return json.dumps(value)


def inline_text(value: Any) -> str:
    """Plain data as YAML on one line."""

    def item(value: Any) -> str:
        if type(value) in TEXT_TAGS:
            return f"{TEXT_TAGS[type(value)]} {item(str(value))}"
        text = inline_text(value)
        needs_quotes = type(value) is str and text == value and re.search(r"[,\[\]{}]|^\?", text)
        return json.dumps(value, ensure_ascii=False) if needs_quotes else text

    def entry(key: Any, inner: Any) -> str:
        text = item(key)
        return f"{'? ' if len(text) > _LONGEST_KEY else ''}{text}: {item(inner)}"

    if isinstance(value, dict):
        return "{" + ", ".join(map(entry, value, value.values())) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(item, value)) + "]"
    return scalar_text(value)


class Emitter:
    """Writes block YAML. It remembers how it has spelt each key and each text."""

    def __init__(self, number_keys: bool = False) -> None:
        """With `number_keys`, a key such as `0` gets quotes only if it had them, as a factory tells the two apart."""
        self._number_keys = number_keys
        self._keys: dict[str, str] = {}
        self._texts: dict[str, str] = {}
        self._lines: list[str] = []
        self._comment: Comment | None = None

    def item(self, node: Node, comment: Comment | None = None) -> str:
        """A node as an item of a top-level list."""
        self._lines, self._comment = [], comment
        self._write(node, "- ", "  ")
        return "\n".join(self._lines)

    def _write(self, node: Node, lead: str, indent: str) -> None:
        """Write a node whose first line starts with `lead`, and whose others start with `indent`."""
        value, lines = node.value, self._lines
        if type(value) is dict and value:
            deeper = indent + "  "
            for key, item in value.items():
                head = self._keys.get(key) or self._key(key, item, indent)
                inner = item.value
                kind = type(inner)
                if (kind is dict or kind is list) and inner:
                    lines.append(lead + head)
                    self._write(item, deeper, deeper)
                elif self._comment or item.source.settled or (kind is str and "\n" in inner):
                    self._scalar(item, f"{lead}{head} ", deeper)
                elif kind is str:
                    lines.append(f"{lead}{head} {self._texts.get(inner) or self._spelt(inner)}")
                else:
                    lines.append(f"{lead}{head} {scalar_text(inner)}")
                lead = indent
        elif type(value) is list and value:
            for item in value:
                inner = item.value
                if type(inner) is not str or self._comment or item.source.settled or "\n" in inner:
                    self._write(item, lead + "- ", indent + "  ")
                else:
                    lines.append(f"{lead}- {self._texts.get(inner) or self._spelt(inner)}")
                lead = indent
        else:
            self._scalar(node, lead, indent)

    def _spelt(self, value: str) -> str:
        text = self._texts[value] = _text(value)
        return text

    def _key(self, key: str, item: Node, indent: str) -> str:
        if self._number_keys and is_number_key(key):
            return f"{_text(key) if item.has_quoted_key else key}:"
        text = _text(key)
        if len(text) > _LONGEST_KEY:
            return f"? {text}\n{indent}:"
        self._keys[key] = f"{text}:"
        return self._keys[key]

    def _scalar(self, node: Node, lead: str, indent: str) -> None:
        value = node.value
        comment = self._comment(node) if self._comment else ""
        if (
            node.source.settled
            and node.settled is not None
            and type(value) not in TEXT_TAGS
            and value != HIDDEN
        ):
            lead += SECRECY_TAGS[node.settled] + " "
        if type(value) is not str:
            self._lines.append(f"{lead}{scalar_text(value)}{comment}")
        elif "\n" in value and _fits_a_block(value):
            self._lines.append(f"{lead}|{'' if value.endswith(chr(10)) else '-'}{comment}")
            self._lines += [line and indent + line for line in value.removesuffix("\n").split("\n")]
        else:
            self._lines.append(f"{lead}{self._texts.get(value) or self._spelt(value)}{comment}")


def one_line(text: str) -> str:
    """Text that cannot break out of a comment."""
    return text if text.isprintable() else ascii(text)


def _fits_a_block(text: str) -> bool:
    return (
        text[0] not in " \n"
        and not text.endswith(("\n\n", " ", " \n"))
        and text.replace("\n", "").isprintable()
    )
