"""Find the calls of resolvers, such as `${oc.env:HOME}`, in an expression."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

_MARK = r"""(?s)\\.|\$\{\s*|[{}:'"]"""
"""An escaped character, which means nothing here, or a sign that opens or closes a part of an expression."""
_QUOTES = ("'", '"')


def resolver_names(text: str) -> list[str]:
    """As they are written. A name may itself hold an expression, as in `${${.kind}:NAME}`."""
    return [text[start:end].rstrip() for start, end in _name_spans(text)]


def with_resolvers_renamed(text: str, rename: Callable[[str], str]) -> str:
    """The text with what `rename` makes of each resolver's name, from the inside out."""
    pieces, done = [], 0
    for start, end in sorted(_name_spans(text)):
        if start >= done:
            pieces += [text[done:start], rename(with_resolvers_renamed(text[start:end].rstrip(), rename))]
            done = end
    return "".join(pieces) + text[done:] if pieces else text


def _name_spans(text: str) -> Iterator[tuple[int, int]]:
    # What is open: a quote, a brace, or a `${` that has had no colon yet, which is kept as its offset.
    opened: list[int | str] = []
    for found in re.finditer(_MARK, text):
        mark = found[0]
        if mark.startswith("${"):
            opened.append(found.end())
        elif not opened:
            continue
        elif (inner := opened[-1]) in _QUOTES:
            if mark == inner:
                opened.pop()
        elif mark == "{" or mark in _QUOTES:
            opened.append(mark)
        elif mark == "}":
            opened.pop()
        elif mark == ":" and isinstance(inner, int):
            yield inner, found.start()
            opened[-1] = "{"
