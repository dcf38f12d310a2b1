"""libyaml's events for YAML 1.2 text. libyaml reads 1.1, so the text is first repaired where the two differ.

Every token keeps its line and column.
"""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

from yaml import CBaseLoader, ScalarEvent, YAMLError

# Text that libyaml would take for syntax passes through it as a Unicode noncharacter.
_STAND_INS = {
    "?": "\ufdd0",
    "\x85": "\ufdd1",
    "\u2028": "\ufdd2",
    "\u2029": "\ufdd3",
    ":": "\ufdd4",
    "\t": "\ufdd5",
    "\\": "\ufdd7",
}
_ORIGINALS = {ord(stand_in): char for char, stand_in in _STAND_INS.items()}
_ANY_STAND_IN = r"[\ufdd0-\ufdd7]|\\(?:u|U0000)(?i:fdd)[0-7]"
_KEPT_BREAK = "\ufdd6"
"""Ends a line that `>` must not fold, because it starts with a tab that libyaml cannot see."""
_HIGH, _LOW = "u[dD][89abAB][0-9a-fA-F]{2}", "u[dD][c-fC-F][0-9a-fA-F]{2}"
"""JSON escapes a character such as an emoji in these two halves."""
_PAIR = _STAND_INS["\\"] + _HIGH + _STAND_INS["\\"] + _LOW
_MISREAD = (
    ("?", r"\?(?:(?<=[\s\[,{]\?)(?=\S)|(?<=:\?))"),  # `{key: ???}` and `[a:?]` hold no key indicator,
    (":", r":(?:(?<=[\[,]:)|(?<=[\[,:] :))(?=[^\s,\[\]{}])"),  # `[::1]` holds no value indicator,
    ("\x85", "\x85"),  # and these three end no line.
    ("\u2028", "\u2028"),
    ("\u2029", "\u2029"),
    ("\\", rf"\\(?:(?={_HIGH}\\{_LOW})|(?<=\\{_HIGH}\\)(?={_LOW}))"),  # libyaml refuses each half.
)
_ANCHOR = r"""(?<![^\s\[,{])[&*]([^\s,\[\]{}"'\\&*]*[^\s,\[\]{}"'\\&*:])"""


class StandInClash(YAMLError):
    """A text that needs stand-ins holds one of them itself, which would come out as another character."""

    def __init__(self, offset: int) -> None:
        self.offset = offset


class _Repair(NamedTuple):
    """A change that is right between values, and would be wrong within a text."""

    start: int
    end: int
    text: str
    header: int | None = None
    """If the change is meant for the first line of a `|` or `>` text: the offset of that indicator."""


def event_reader(text: str) -> Callable[[], Any]:
    """A function that returns the next event."""
    original = text
    if text.endswith(" ") and re.search(r"[\r\n] +\Z", text[-1000:]):
        text += "\n"  # A last line of spaces counts as a line.
    if re.match(r"(?:\s|#.*)*+(?<![^\r\n])\.\.\.(?:\s++(?:#.*)?)*+\Z", text):
        text = ""  # A document may end without having begun.
    for char, pattern in _MISREAD:
        if char in text:
            text = re.sub(pattern, _STAND_INS[char], text)
    anchors: dict[str, str] = {}
    repairs: list[_Repair] = []
    if "\t" in text:
        text = re.sub(r"(?m)^\t[ \t]*(?=#|\r?$)", "", text)
        repairs += _tabs(text)
    if "&" in text:
        repairs += _anchors(text, anchors)
    if repairs:
        text = _repaired(text, _outside_texts(text, sorted(repairs)))
    if text != original and (clash := re.search(_ANY_STAND_IN, original)):
        raise StandInClash(clash.start())
    parser: Any = CBaseLoader(text)
    read: Callable[[], Any] = parser.get_event

    def read_restored() -> Any:
        event = read()
        if type(event) is ScalarEvent and not event.value.isascii():
            event.value = _restored(event.value, event.style)
        if anchors and getattr(event, "anchor", None) in anchors:
            event.anchor = anchors[event.anchor]
        return event

    return read if text == original else read_restored


def _restored(value: str, style: str | None) -> str:
    if style == ">":
        value = re.sub(rf"{_KEPT_BREAK}(?: |(?=\n+[^ \t\n]))", "\n", value)
    elif style == '"':
        value = re.sub(_PAIR, lambda found: json.loads(f'"{found[0].translate(_ORIGINALS)}"'), value)
    return value.replace(_KEPT_BREAK, "").translate(_ORIGINALS)


def _tabs(text: str) -> Iterator[_Repair]:
    """libyaml refuses a tab that starts a block's text, follows a dash, or stands on an idle line."""
    first_lines = set()
    for found in re.finditer(r"(?<!\S)[|>][-+]?(?:[ \t]+#.*| *)\r?\n(?: *\r?\n)*( +)\t([^\r\n]*)", text):
        first_lines.add(found.start(1))
        yield _Repair(found.end(1), found.end(), _STAND_INS["\t"] + found[2] + _KEPT_BREAK, found.start())
    for found in re.finditer(r"(?m)^ *+(?:(?:[-?:][ \t]++)++|\t[ \t]*+(?=#|\r?$))", text):
        if "\t" in found[0] and found.start() not in first_lines:
            yield _Repair(*found.span(), found[0].replace("\t", " "))


def _anchors(text: str, originals: dict[str, str]) -> Iterator[_Repair]:
    """libyaml takes only ASCII letters, digits, `-` and `_` in a name, so others get one of those for a while."""
    uses = list(re.finditer(_ANCHOR, text))
    taken = {use[1] for use in uses}
    unusual = {use[1] for use in uses if use[0][0] == "&" and not re.fullmatch(r"[\w-]+", use[1], re.ASCII)}
    numbers = count()
    stand_ins = {}
    for name in sorted(unusual, key=len):
        stand_in = next(
            free for number in numbers if (free := f"{number:x}".rjust(len(name), "_")) not in taken
        )
        if len(stand_in) == len(name):
            stand_ins[name], originals[stand_in] = stand_in, name.translate(_ORIGINALS)
    return (_Repair(*use.span(1), stand_ins[use[1]]) for use in uses if use[1] in stand_ins)


def _outside_texts(text: str, repairs: list[_Repair]) -> list[_Repair]:
    """Try all the changes, to learn where the scalars are, and keep those that alter no scalar."""
    same_length = [change._replace(text=change.text.removesuffix(_KEPT_BREAK)) for change in repairs]
    parser: Any = CBaseLoader(_repaired(text, same_length))
    scalars = [(0, 0)]
    with suppress(YAMLError):  # The reader meets it again, and explains it.
        for event in iter(parser.get_event, None):
            if hasattr(event, "value"):
                properties = re.compile(r"(?:[&!]\S*\s+)*").match(text, event.start_mark.index)
                scalars.append((properties.end() if properties else 0, event.end_mark.index))

    def is_wanted(change: _Repair) -> bool:
        start, end = scalars[bisect_right(scalars, (change.start, len(text))) - 1]
        return change.start >= end or start == change.header

    return list(filter(is_wanted, repairs))


def _repaired(text: str, repairs: list[_Repair]) -> str:
    pieces, done = [], 0
    for change in repairs:
        if change.start >= done:
            pieces += [text[done : change.start], change.text]
            done = change.end
    return "".join(pieces) + text[done:]
